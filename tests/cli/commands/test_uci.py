import io
import os
import random
import shlex
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from repeats import FEN, MOVES, TRAP

from oware_agents import make_agent
from oware_agents._search import warm_up
from oware_env import Kalah, Oware
from oware_env.notation import move_letter, portable_text, read_move

GAME = Oware()
START = GAME.initial_state()


@pytest.fixture
def uci(oware, monkeypatch):
    """Run `oware uci` on some lines, where a number is a pause, and return what it said."""

    def run(agent, *script, options=()):
        def lines():
            for line in script:
                yield line if isinstance(line, str) else time.sleep(line) or ""

        if not agent.startswith("hosted"):  # Or a stand-in might play while it compiles.
            warm_up(make_agent(agent, GAME))
        make_agent(lambda _observation, mask: mask.argmax(), GAME).act(START)
        monkeypatch.setattr(sys, "stdin", lines())
        done = oware("uci", agent, *options)
        assert done.status == 0, done.err
        return done.out.splitlines()

    return run


def answers(said):
    return [line.split()[1] for line in said if line.startswith("bestmove")]


def last_info(said, field):
    words = [line for line in said if line.startswith("info")][-1].split()
    return int(words[words.index(field) + 1])


def test_the_handshake_names_the_agent(uci):
    said = uci("ruthless", "uci", "setoption name Hash value 9", "", "isready", "quit", "isready")
    assert said[0].startswith("id name oware-env")
    assert said[0].endswith("ruthless")
    assert said[2:] == ["uciok", "readyok"]


@pytest.mark.parametrize("agent", ["random", "easy", "engine:2ms", "engine:900nodes", "mcts:50"])
@pytest.mark.parametrize("go", ["go", "go movetime 5", "go depth 3", "go wtime 90 btime 60"])
def test_any_agent_answers_any_go_with_a_legal_move(uci, agent, go):
    [letter] = answers(uci(agent, "position startpos moves F", go))
    read_move(GAME.play(START, 5), letter)


def test_moves_may_be_joined_or_spaced_and_follow_a_position(uci):
    state = START
    for letter in "FfBe":
        state = GAME.play(state, read_move(state, letter))
    expected = move_letter(0, make_agent("engine:4000nodes", GAME).act(state))
    origins = "startpos moves FfBe", "startpos moves F f Be"
    origins += ("fen 4-4-4-4-4-0-5-5-5-5-4-4-0-0-N moves fBe",)
    said = uci("engine:4000nodes", *(x for o in origins for x in (f"position {o}", "go")))
    assert answers(said) == [expected] * 3


def test_a_game_may_run_past_the_quiet_limit(uci):
    endless, rng = Oware(quiet_limit=None), random.Random(0)
    origin = state = endless.position("0-0-0-0-0-1-0-0-0-0-0-1-23-23-S")
    letters = ""
    while state.quiet < 130:
        action = rng.choice(endless.legal_moves(state))
        letters, state = letters + move_letter(state.turn, action), endless.play(state, action)
    [letter] = answers(uci("engine:1ms", f"position fen {origin} moves {letters}", "go"))
    read_move(state, letter)


def test_extra_moves_keep_the_turn_in_kalah(uci):
    said = uci("easy", "position startpos moves C", "go", options=["--game", "kalah"])
    read_move(Kalah().play(Kalah().initial_state(), 2), *answers(said))


@pytest.mark.parametrize("agent", ["engine:1ms", "minimax:9"])
def test_go_depth_is_honoured(uci, agent):
    assert last_info(uci(agent, "go depth 7"), "depth") == 7


def test_go_does_not_make_a_fixed_strength_stronger(uci):
    assert last_info(uci("minimax:2", "go depth 7"), "depth") == 2
    assert last_info(uci("mcts:40", "go movetime 9000"), "nodes") == 40
    assert last_info(uci("engine:500nodes", "go nodes 90000"), "nodes") < 550


def test_go_movetime_replaces_the_engines_own_time(uci):
    assert last_info(uci("engine:1ms", "go movetime 80"), "time") >= 80


@pytest.mark.parametrize("agent", ["engine:3600000ms", "minimax:25", "mcts:10000000"])
@pytest.mark.parametrize(
    "script", [["go movetime 20"], ["go", "stop"], ["go infinite", 0.05, "stop"], ["go", "quit"]]
)
def test_a_long_search_is_cut_short_with_its_best_move_so_far(uci, agent, script):
    said = uci(agent, *script)
    read_move(START, *answers(said))
    assert last_info(said, "time") < 5000


def test_an_infinite_search_holds_its_answer_until_stop(uci):
    said = uci("random", "go infinite", 0.1, "isready", "stop")
    assert said[-2] == "readyok"
    assert said[-1].startswith("bestmove")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("position startpos moves FF", "move 2, 'F', is illegal: it is North's turn"),
        ("position startpos moves F\x1b", "is not a move"),
        ("position fen 1-2-3", "cannot read the position"),
        ("position fen 9-9-9-9-9-9-9-9-9-9-9-9-0-0-S", "holds 108 seeds"),
        ("position", "takes 'startpos' or 'fen POSITION'"),
        ("position fen 1-0-0-0-0-0-1-0-0-0-0-0-25-21-S", "the game is over"),
    ],
)
def test_a_bad_position_is_reported_and_never_answered_for(uci, line, complaint):
    said = uci("easy", line, "go", "position startpos", "go")
    assert complaint in said[0]
    assert all(line.isprintable() for line in said)
    assert answers(said)[0] == "0000"
    read_move(START, answers(said)[1])


def test_bad_commands_are_reported_and_play_goes_on(uci):
    said = uci("easy", "dance", "go movetime soon", "go depth", "isready")
    assert "unknown command 'dance'" in said[0]
    assert "the movetime of go must be a whole number" in said[1]
    assert answers(said) == ["0000", "0000"]
    assert said[-1] == "readyok"


def test_a_users_function_can_print_or_fail_without_breaking_the_protocol(
    uci, tmp_path, monkeypatch
):
    source = "def talk(o, m):\n    print('bestmove A')\n    return 3\ndef fail(o, m):\n    1 / 0\n"
    (tmp_path / "hosted_functions.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert answers(uci("hosted_functions:talk", "go")) == ["D"]
    said = uci("hosted_functions:fail", "go")
    assert said == ["info string error: division by zero", "bestmove 0000"]


def test_an_unknown_agent_is_one_line_of_error(oware, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    done = oware("uci", "engin:1ms")
    assert (done.status, done.out) == (1, "")
    assert "did you mean 'engine'" in done.err


@pytest.mark.slow
def test_our_engine_plays_the_same_through_uci_as_directly():
    direct, state = make_agent("engine:2000nodes", GAME), START
    command = shlex.join([sys.executable, "-m", "oware_cli", "uci", "engine:2000nodes"])
    with make_agent(f"uci:60000ms:{command}", GAME) as hosted:
        while not state.over:
            action = hosted.act(state)
            assert action == direct.act(GAME.position(state.board, state.stores, state.turn))
            state = GAME.play(state, action)


@pytest.mark.parametrize("agent", ["engine:20000nodes", "zero:800", "noisy:0:engine:20000nodes"])
@pytest.mark.parametrize("game", ["oware", "oware:quiet_limit=none"])
def test_a_search_knows_the_moves_it_was_sent_and_forgets_them_with_the_position(uci, agent, game):
    alone = f"position fen {portable_text(TRAP[-1])}"
    agent = agent if game == "oware" else agent.replace("zero", "transfer:zero")
    script = f"position fen {FEN} moves {MOVES}", "go", alone, "go"
    known, unknown = answers(uci(agent, *script, options=["--game", game]))
    assert known in "adf"  # Each of which draws, where b loses.
    if (agent, game) == ("engine:20000nodes", "oware"):
        assert (known, unknown) == ("f", "b")
    if game == "oware":
        state = GAME.position(portable_text(TRAP[-1]))
        assert unknown == move_letter(1, make_agent(agent, GAME).act(state))


@pytest.mark.parametrize(
    ("position", "game", "length"),
    [
        ("startpos moves Ff", "oware", 3),
        (f"fen {FEN} moves {MOVES}", "oware", len(TRAP)),
        ("fen 0-0-0-0-0-1-1-3-3-3-0-0-19-18-S moves Fd", "oware", 2),
        ("startpos", "oware:quiet_limit=none", 1),
        ("startpos", "oware", 0),
        (f"fen {FEN}-7 moves dD", "oware", 0),
        ("fen 1-0-0-0-0-0-1-0-0-0-0-0-23-23-S moves AaBbCcDdEeFfA", "oware", 0),
        ("startpos moves A", "kalah", 0),
    ],
)
def test_the_position_command_shows_whether_the_repetition_rule_is_in_force(
    uci, tmp_path, monkeypatch, position, game, length
):
    (tmp_path / "hosted_reader.py").write_text(
        "class Reader:\n"
        "    def choose(self, view):\n"
        "        raise ValueError(len(view.history[0]) if view.history else 0)\n"
        "reader = Reader()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    said = uci("hosted_reader:reader", f"position {position}", "go", options=["--game", game])
    assert said[0] == f"info string error: {length}"


# The compiler is held, as it is during a long compilation, until the test makes the file `go-on`.
HELD = """
import pathlib, time, numba
from numba.core import event

class Hold(event.Listener):
    def on_start(self, _):
        while not pathlib.Path("go-on").exists():
            time.sleep(0.01)
    def on_end(self, _):
        pass

event.register("numba:run_pass", Hold())
numba.njit(lambda: 0)()

def last(observation, mask):
    return int(mask.nonzero()[0][-1])
"""


class Cold:
    """`oware uci` in a process of its own, with nothing compiled."""

    def __init__(self, folder, *arguments):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "oware_cli", "uci", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=os.environ | {"OWARE_CACHE_DIR": str(folder / "cache"), "NUMBA_CACHE_DIR": ""},
        )
        self.watchdog = threading.Timer(180, self.process.kill)
        self.watchdog.start()

    def ask(self, commands, answer):
        print(commands, file=self.process.stdin, flush=True)
        said = []
        for line in self.process.stdout:
            said.append(line.strip())
            if line.startswith(answer):
                return said
        pytest.fail(f"no {answer} after {said}")

    def close(self):
        self.watchdog.cancel()
        self.process.kill()
        self.process.communicate()


@pytest.mark.slow
def test_with_nothing_compiled_a_stand_in_answers_until_the_agent_is_ready(tmp_path):
    (tmp_path / "held.py").write_text(HELD)
    with closing(Cold(tmp_path, "held:last")) as cold:
        cold.ask("uci", "uciok")
        assert "not ready" in cold.ask("ucinewgame\nisready", "readyok")[0]
        for go in "go movetime 50", "go depth 9 movetime 1", "go btime 900", "go ponder\nstop":
            said = cold.ask(f"position fen {FEN} moves {MOVES}\n{go}", "bestmove")
            assert "stand-in" in said[0]
            assert read_move(TRAP[-1], *answers(said)) != 1  # Which repeats, and loses.
        assert not answers(cold.ask("position startpos\ngo\nisready", "readyok"))
        (tmp_path / "go-on").touch()
        said = cold.ask("", "bestmove")
        assert answers(said) == ["F"]
        assert "stand-in" not in said[0]
        assert cold.ask("isready", "readyok") == ["readyok"]


@pytest.mark.slow
def test_the_engine_moves_before_its_search_is_compiled_and_can_be_told_to_quit(tmp_path):
    with closing(Cold(tmp_path)) as cold:
        cold.ask("uci", "uciok")
        at_uciok = set(tmp_path.glob("cache/kernels/*/*.nbc"))
        cold.ask("isready", "readyok")
        rules = set(tmp_path.glob("cache/kernels/*kernels.arrays*/*.nbc"))
        assert rules - at_uciok  # The handshake did not wait for them.
        said = cold.ask("position startpos moves F\ngo movetime 20", "bestmove")
        assert not list(tmp_path.glob("cache/kernels/*engine.search*/*.nbc"))
        read_move(GAME.play(START, 5), *answers(said))
        cold.process.communicate("quit\n")
        assert cold.process.returncode == 0
