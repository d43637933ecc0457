import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_serve_listens_on_loopback_with_ones_own_agent_until_ctrl_c(tmp_path):
    (tmp_path / "mine.py").write_text("def last(observation, mask):\n    return 5\n")
    command = [sys.executable, "-m", "oware_cli", "serve", "--port", "0", "--agent", "mine:last"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--game", "kalah:seeds=3"], cwd=tmp_path, **pipes) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                assert "<title>Oware</title>" in client.get("/").text
                [game] = client.get("/api/games").json()["games"]
                asked = {"game": game["game"], "opponent": game["opponents"][0]["name"]}
                assert asked == {"game": "kalah:seeds=3", "opponent": "mine:last"}
                while (reply := client.post("/api/reply", json=asked)).status_code == 202:
                    pass  # The server itself waits a second before it says "not yet".
                assert reply.json()["action"] == 5
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=120)[1]
            assert process.returncode == 0
        finally:
            process.kill()


ENDLESS_BUILD = """
import threading
from oware_cli.server import opponents
from oware_env._support.threads import stoppable

opponents.warm_up = lambda *_: stoppable(lambda _halt: threading.Event().wait(), 1e9)

def play(observation, mask): ...
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_sigterm_does_not_wait_for_a_table_to_be_built(tmp_path):
    (tmp_path / "mine.py").write_text(ENDLESS_BUILD)
    command = [sys.executable, "-m", "oware_cli", "serve", "--port", "0", "--agent", "mine:play"]
    pipes = {"stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--game", "kalah:seeds=3"], cwd=tmp_path, **pipes) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            asked = {"game": "kalah:seeds=3", "opponent": "mine:play"}
            reply = httpx.post(f"{url}api/reply", json=asked, timeout=300, trust_env=False)
            assert reply.status_code == 202
            process.terminate()
            assert process.wait(120) == 0
        finally:
            process.kill()


def test_a_port_in_use_is_one_line(oware):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = oware("serve", "--port", taken.getsockname()[1])
    assert result.status == 1
    assert re.fullmatch(r"oware: cannot listen on 127.0.0.1, port \d+: .*--port\n", result.err)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--agent", "minimax:26"], "from 1 to 25, not 26"),
        (["--game", "chess"], "unknown game 'chess'"),
        (["--think-seconds", "0"], "--think-seconds"),
        (["--host", ""], "--host must be"),
    ],
)
def test_a_bad_option_is_refused_before_serving(oware, arguments, reason):
    result = oware("serve", "--port", 0, *arguments)
    assert result.status != 0
    assert reason in result.err
    assert not result.out


def test_a_missing_extra_is_named(oware, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "needs the [serve] extra" in oware("serve", "--port", 0).err
