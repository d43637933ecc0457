"""Output that nobody reads, or that cannot hold every character."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from oware_agents.arena import evaluate, rate
from oware_env import records

OWARE = [sys.executable, "-m", "oware_cli"]
EVALUATE = ["evaluate", "easy", "--opponents", "random", "--games", "4"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")


def into_a_closed_pipe(folder, *words):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
        subprocess.run([*OWARE, *words], stdout=pipe, stderr=pipe, cwd=folder, env=unbuffered)


@pytest.mark.slow
def test_a_closed_pipe_costs_no_file_even_if_an_agent_prints(tmp_path):
    agent = "def act(observation, mask):\n    print('hmm')\n    return int(mask.argmax())\n"
    (tmp_path / "chatty.py").write_text(agent)
    outputs = "--csv", "p.csv", "--ogn", "p.ogn"
    into_a_closed_pipe(tmp_path, "evaluate", "chatty:act", *EVALUATE[2:], *outputs)
    assert "chatty:act" in (tmp_path / "p.csv").read_text("utf-8")
    assert len(records.read(tmp_path / "p.ogn")) == 4


@pytest.mark.slow
def test_a_closed_pipe_does_not_cost_the_annotated_games(tmp_path):
    (tmp_path / "in.ogn").write_text('[Variant "Kalah"] [Seeds "1"] A a')
    into_a_closed_pipe(tmp_path, "analyse", "in.ogn", "--out", "out.ogn")
    assert len(records.read(tmp_path / "out.ogn")) == 1


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("closing", [">&-", "2>&-"])
def test_a_command_runs_with_a_stream_closed(tmp_path, closing):
    command = ["sh", "-c", f'"$@" {closing}', "sh", *OWARE, *EVALUATE, "--csv", "p.csv"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    assert (tmp_path / "p.csv").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_stdout_gives_one_line():
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*OWARE, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No space left" in done.stderr


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "cp932", "ascii"])
def test_results_print_readably_in_any_encoding(encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    with redirect_stdout(stream):
        print(evaluate("easy", "oware", {"Kɔfi": "random"}, games=4))
        print(rate("easy", "oware", games=40))
    stream.seek(0)
    text = stream.read()
    assert all(part in text for part in ("-" * 40, "K\\u0254fi", " Elo"))
    assert text.count("\\") == text.count("\\u0254")


def test_a_result_can_go_to_a_windows_file_whatever_stdout_is():
    assert b"-" * 40 in str(evaluate("easy", "oware", ["random"], games=4)).encode("cp1252")
