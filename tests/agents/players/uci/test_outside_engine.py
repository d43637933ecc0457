import gc
import os
import pickle
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from repeats import ENDLESS, FEN, MOVES, TRAP

from oware_agents import make_agent
from oware_agents._players.uci import LimitWatch
from oware_agents._search import Budget
from oware_agents.arena import evaluate
from oware_env import Oware
from oware_env._support.threads import time_limit

GAME = Oware()
START = GAME.initial_state()


class Fake:
    def __init__(self, folder):
        self.log = folder / "a log; $(with) spaces"

    def name(self, *behaviour, limit=""):
        script = Path(__file__).with_name("fake_engine.py")
        return f"uci:{limit}" + shlex.join(
            map(str, [sys.executable, "-S", script, self.log, *behaviour])
        )

    def agent(self, *behaviour, limit=""):
        return make_agent(self.name(*behaviour, limit=limit), GAME)

    def heard(self, start=""):
        return [line for line in self.log.read_text().splitlines() if line.startswith(start)]

    def left_nothing_running(self):
        pids = ",".join(line.split()[1] for line in self.heard("pid"))
        assert pids
        for _ in range(200):
            listed = subprocess.run(
                ["ps", "-o", "stat=", "-p", pids], capture_output=True, text=True
            )
            if all(state.startswith("Z") for state in listed.stdout.split()):
                return True
            time.sleep(0.02)
        return False


@pytest.fixture
def fake(tmp_path):
    return Fake(tmp_path)


def test_the_engine_is_sent_the_position_alone_and_asked_to_quit(fake):
    with fake.agent("plays") as agent:
        assert agent.act(GAME.play(START, 5)) == 5
    assert fake.heard()[1:] == [
        "uci",
        "isready",
        "ucinewgame",
        "position fen 4-4-4-4-4-0-5-5-5-5-4-4-0-0-N",
        "isready",
        "go movetime 100",
        "quit",
    ]
    assert fake.left_nothing_running()


@pytest.mark.parametrize(
    ("limit", "go"),
    [("20ms:", "go movetime 20"), ("depth7:", "go depth 7"), ("900nodes:", "go nodes 900")],
)
def test_a_limit_can_stand_before_the_command(fake, limit, go):
    with fake.agent("info nodes 900", limit=limit) as agent:
        agent.act(START)
    assert fake.heard("go") == [go]


def test_an_outside_engine_plays_in_the_arena_and_hears_of_each_new_game(fake):
    [result] = evaluate(fake.name("plays"), GAME, "minimax:2", games=4, threads=1).results
    assert result.wins + result.draws + result.losses == 4
    assert len(fake.heard("ucinewgame")) == 4
    assert fake.left_nothing_running()


@pytest.mark.parametrize("behaviour", ["chatters", "repeats", "stays", "plays-with-child"])
def test_bad_manners_do_not_stop_play_or_outlive_the_agent(fake, behaviour):
    with fake.agent(behaviour) as agent:
        assert agent.act_batch([START] * 3).tolist() == [5] * 3
    assert fake.left_nothing_running()


@pytest.mark.parametrize(
    ("behaviour", "complaint"),
    [
        (["hangs"], "did not say 'bestmove' within 0.4 s"),
        (["hangs-with-child"], "did not say 'bestmove'"),
        (["floods"], "did not say 'bestmove'.*last words were 'info xxx"),
        (["dies"], r"exited with status 1 before it said 'bestmove'.*out of \\x1b\[31mmemory"),
        (["dies-with-child"], "exited with status 1"),
        (["plays", "banana"], "answered 'banana' in 4-4-4.*-S: 'banana' is not a move"),
        (["plays", ""], "answered ''"),
        (["plays", "a"], "it is South's turn"),
    ],
)
def test_a_broken_engine_gives_a_clear_error_and_is_ended(fake, monkeypatch, behaviour, complaint):
    agent = fake.agent(*behaviour)
    if "did not say" in complaint:
        monkeypatch.setenv("OWARE_UCI_TIMEOUT", "0.3")
    with pytest.raises(RuntimeError, match=complaint):
        agent.act(START)
    assert fake.left_nothing_running()


def test_an_illegal_move_is_an_error_and_the_next_move_starts_the_engine_again(fake):
    with fake.agent("plays", "F") as agent:
        with pytest.raises(RuntimeError, match="that pit is empty"):
            agent.act(GAME.position("4-4-4-4-4-0-5-5-5-5-4-4-0-0-S"))
        assert agent.act(START) == 5
    assert len(fake.heard("pid")) == 2
    assert fake.left_nothing_running()


def test_a_program_that_does_not_speak_uci_is_refused_at_once(fake, monkeypatch):
    monkeypatch.setenv("OWARE_UCI_TIMEOUT", "0.2")
    with pytest.raises(RuntimeError, match="did not say 'uciok'"):
        fake.agent("mute")
    assert fake.left_nothing_running()


def test_a_wait_that_is_cut_short_ends_the_engine(fake):
    agent = fake.agent("hangs")
    with pytest.raises(TimeoutError), time_limit(0.1):
        agent.act(START)
    assert fake.left_nothing_running()


def test_a_copy_runs_its_own_engine_and_a_dropped_agent_ends_its_own(fake):
    agent = fake.agent("stays")
    twin = pickle.loads(pickle.dumps(agent))
    assert twin.act(START) == agent.act(START) == 5
    del agent, twin
    gc.collect()
    assert len(fake.heard("pid")) == 2
    assert fake.left_nothing_running()


@pytest.mark.parametrize(
    ("name", "error", "complaint"),
    [
        ("uci", ValueError, "needs a command"),
        ("uci:20ms: ", ValueError, "needs a command"),
        ("uci:0ms:engine", ValueError, "from 1 to"),
        ("uci:depth0:engine", ValueError, "from 1 to"),
        ("uci:'unclosed", ValueError, "No closing quotation"),
        ("uci:./no-such-engine", RuntimeError, "cannot run './no-such-engine': No such file"),
    ],
)
def test_a_bad_command_is_refused(name, error, complaint):
    with pytest.raises(error, match=complaint):
        make_agent(name, GAME)


def test_a_bad_timeout_is_refused_by_name(fake, monkeypatch):
    monkeypatch.setenv("OWARE_UCI_TIMEOUT", "soon")
    with pytest.raises(ValueError, match=r"OWARE_UCI_TIMEOUT.*'soon'"):
        fake.agent("plays")


def test_the_engine_stays_in_our_session_and_so_gets_the_same_share_of_the_processor(fake):
    with fake.agent("plays"):
        assert os.getsid(int(fake.heard("pid")[0].split()[1])) == os.getsid(0)


def test_under_the_repetition_rule_the_engine_is_sent_the_moves_since_the_last_capture(fake):
    before = ENDLESS.position("0-0-0-0-0-1-1-3-3-3-0-0-19-18-S")
    captured = ENDLESS.play(before, 5)
    with make_agent(fake.name("plays", "d"), ENDLESS) as agent:
        agent.act(captured, [before, captured])
    with make_agent(fake.name("plays", "f"), ENDLESS) as agent:
        agent.act(TRAP[-1], TRAP)
        with pytest.raises(ValueError, match="the history has a gap"):
            agent.act(TRAP[-1], TRAP[::2])
    assert fake.heard("position") == [
        "position fen 0-0-0-0-0-0-0-3-3-3-0-0-21-18-N",
        f"position fen {FEN} moves {MOVES}",
    ]


@pytest.mark.parametrize(
    ("limit", "says", "warning"),
    [
        ("100nodes:", "info depth 13 score cp 52", "may be ignoring 'go nodes 100'"),
        ("100nodes:", "info string nodes 100", "may be ignoring 'go nodes 100'"),
        ("100nodes:", "info depth 9 nodes 2500000", "ignores 'go nodes 100'.*2,500,000 nodes"),
        ("depth3:", "info depth 13", "ignores 'go depth 3'.*depth 13"),
        ("100nodes:", "info depth 9 nodes 1024", None),
        ("depth3:", "info depth 3 seldepth 20 nodes 99999", None),
    ],
)
def test_an_engine_that_ignores_its_limit_is_warned_of_once(fake, recwarn, limit, says, warning):
    with fake.agent(says, limit=limit) as agent:
        agent.act(GAME.position("0-0-0-0-0-1-0-0-0-0-0-1-23-23-S"))
        assert warning != "may be ignoring 'go nodes 100'" or not recwarn  # The move was forced.
        agent.act_batch([START] * 2)
    messages = [str(found.message) for found in recwarn if found.category is RuntimeWarning]
    assert [bool(re.search(warning, text)) for text in messages] == [True] * bool(warning)


def test_an_engine_ignores_its_time_only_if_it_is_late_again_and_again():
    watch = LimitWatch(Budget(100))
    breaches = [watch.breach(seconds, False) for seconds in (2, 2, 0.1, 2, 2, 2)]
    assert breaches == [None] * 5 + ["ignores 'go movetime 100': it took 2.0 s"]


def test_a_stand_in_is_never_asked_for_a_move(fake):
    with fake.agent("compiles") as agent:
        agent.act(START)
    assert fake.heard()[1:6] == ["uci", "isready", "isready", "isready", "ucinewgame"]
