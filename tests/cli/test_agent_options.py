"""The options that every command that takes an agent shares."""

import io
import json
import sys

import pytest

from oware_cli.server.opponents import Roster
from oware_env import Awari

NEEDS_A_DICT = "def play(observation, mask):\n    return observation['action_mask'].argmax()\n"
COMMANDS = [
    "analyse shown:play -g awari:seeds=1 --games 2 --opening-moves 0",
    "label awari:seeds=1 l.npz --positions 5 --agent shown:play",
    "play shown:play easy -g awari",
    "uci shown:play",
]


@pytest.fixture(autouse=True)
def agents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "shown", raising=False)
    (tmp_path / "shown.py").write_text(NEEDS_A_DICT + "def cheat(*_):\n    return 9\n")


@pytest.mark.parametrize("typed", COMMANDS)
def test_a_function_can_be_shown_the_mask_in_its_observation(oware, monkeypatch, typed):
    def plays(*options):
        monkeypatch.setattr("sys.stdin", io.StringIO("position startpos\ngo depth 1\n"))
        ran = oware(*typed.split(), *options)
        return ran.status == 0 and "bestmove 0000" not in ran.out

    assert not plays()
    assert plays("--mask-in-observation", "--threads", 1)


def test_the_server_shows_a_function_the_mask_in_its_observation():
    roster = Roster([Awari()], ["shown:play"], mask_in_observation=True)
    assert roster.opponent(Awari(), "shown:play").made.act(Awari().initial_state()) == 0


@pytest.mark.parametrize("typed", [*COMMANDS, "serve --port 0"])
def test_the_number_of_threads_is_checked(oware, typed):
    assert "threads must be" in oware(*typed.split(), "--threads", 0).err


def test_analyse_treats_an_illegal_move_as_it_is_told(oware):
    line = ["analyse", "shown:cheat", "-g", "awari:seeds=1", "--games", 2, "--opening-moves", 0]
    assert "forfeit" in oware(*line).err
    assert oware(*line, "--on-illegal", "raise").status == 1
    report = json.loads(oware(*line, "--on-illegal", "random", "--json").out)
    assert "forfeit" not in "".join(report["warnings"])
