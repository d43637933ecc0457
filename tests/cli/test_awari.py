import io
import random
import re

import pytest

from oware_cli import awari
from oware_env import Awari

AFTER_TYPING_1 = """\
PLAYER> 1
________________________________________________

        |  3 |  3 |  3 |  3 |  3 |  3 |
     0  |====|====|====|====|====|====|   0
        |  0 |  4 |  4 |  4 |  3 |  3 |

          (1)  (2)  (3)  (4)  (5)  (6)

CPU[n]> 3
________________________________________________

        |  4 |  4 |  0 |  3 |  3 |  3 |
     1  |====|====|====|====|====|====|   0
        |  0 |  4 |  4 |  4 |  3 |  3 |

          (1)  (2)  (3)  (4)  (5)  (6)

CPU[n]> 6
________________________________________________

        |  4 |  4 |  0 |  4 |  4 |  0 |
     6  |====|====|====|====|====|====|   0
        |  0 |  4 |  0 |  4 |  3 |  3 |

          (1)  (2)  (3)  (4)  (5)  (6)

PLAYER> \n"""


@pytest.fixture
def run(monkeypatch, capsys):
    def run(arguments, typed=b""):
        stdin = io.TextIOWrapper(io.BytesIO(typed), "utf-8") if isinstance(typed, bytes) else typed
        monkeypatch.setattr("sys.stdin", stdin)
        with pytest.raises(SystemExit) as stopped:
            awari.main(arguments.split())
        return stopped.value.code, *capsys.readouterr()

    return run


def test_the_layout_is_the_classic_one_and_the_end_of_input_leaves_cleanly(run):
    status, out, _ = run("10 1", b"1\n")
    assert status == 0
    assert re.sub(r"CPU\[[1-9]\d*\]", "CPU[n]", out).endswith(AFTER_TYPING_1)


@pytest.mark.parametrize("arguments", ["", "5", "0 1", "26 1", "5 2", "x 1", "5 1 1", "-1 0"])
def test_wrong_arguments_print_the_usage(run, arguments):
    status, out, err = run(arguments)
    assert (status, out) == (2, "")
    assert err.startswith("Usage: awari <level> <initial player>\n")


def test_bad_typing_gets_a_reason_and_the_prompt_again(run):
    _, out, _ = run("1 1", b"\nx\n7\n\xff\xfe\n1 2\n 4 \r\n4\n")
    assert out.count("Type a column from 1 to 6.\nPLAYER> ") == 5
    assert "House 4 is empty.\nPLAYER> " in out
    assert "CPU[" not in out  # Column 4 ends in the store.


def test_ctrl_c_leaves_without_a_traceback(run):
    class Interrupted(io.StringIO):
        def readline(self):
            raise KeyboardInterrupt

    status, _, err = run("1 1", Interrupted())
    assert (status, err.splitlines()[-1]) == (130, "awari: interrupted")


def test_whole_games_announce_the_result_of_the_moves_shown(run, monkeypatch):
    from oware_agents._players.minimax import agent

    game, rng, seen, minimax = Awari(), random.Random(0), set(), agent.Minimax
    monkeypatch.setattr(agent, "Minimax", lambda game, level: minimax(game, level, seed=0))
    for starter in [0, 1] * 500:
        typed = "\n".join(rng.choices("123456", k=500)).encode()
        status, out, _ = run(f"1 {starter}", typed)
        state = game.position(game.initial_state().board, turn=1 - starter)
        for who, column in re.findall(r"(PLAYER|CPU)\S*> (\d)\n_", out):
            assert state.turn == (who == "CPU")
            state = game.play(state, 6 - int(column) if state.turn else int(column) - 1)
        verdict = {0: "PLAYER wins", 1: "CPU wins", None: "Draw"}[game.outcome(state).winner]
        assert status == 0
        assert out.endswith(f"{verdict}, {max(state.stores)} to {min(state.stores)}.\n")
        seen.add(verdict)
        if len(seen) == 3:
            break
    assert len(seen) == 3
