import copy
import pickle
import random
import threading
import time

import brute_force
import pytest
import reference

from oware_agents import make_agent
from oware_agents._players.engine import PARTS
from oware_agents._players.engine.agent import Engine
from oware_agents._search import Budget
from oware_agents.arena import evaluate
from oware_env import Awari, Kalah, Oware
from oware_env._support.threads import time_limit


def live_states(game, count, seed=0):
    rng, states, state = random.Random(seed), [], game.initial_state()
    while len(states) < count:
        state = game.play(state, rng.choice(game.legal_moves(state)))
        if state.over:
            state = game.initial_state()
        elif rng.random() < 0.2:
            states.append(state)
    return states


def endgames(game, count, seeds):
    """Close positions with few seeds, in Oware also few moves from the quiet limit."""
    rng, states = random.Random(1), []
    while len(states) < count:
        board = [0] * 12
        for _ in range(seeds):
            board[rng.randrange(12)] += 1
        south = (game.total_seeds - seeds) // 2 + rng.choice((-1, 0, 1))
        stores = south, game.total_seeds - seeds - south
        quiet = rng.randrange(game.quiet_limit) if game.name == "oware" else 0
        state = game.position(board, stores, rng.randrange(2), quiet)
        if not state.over:
            states.append(state)
    return states


@pytest.mark.parametrize("game", reference.VARIANTS, ids=str)
@pytest.mark.parametrize("budget", ["1nodes", "700nodes", "1ms"])
def test_every_budget_gives_a_legal_move_and_a_value_for_each(game, budget):
    engine = make_agent(f"engine:{budget}", game)
    for state in live_states(game, 15):
        analysis, legal = engine.analyse(state), reference.legal_moves(game, reference.plain(state))
        assert engine.act(state) in legal
        assert tuple(analysis.values) == legal
        assert all(-1 <= value <= 1 for value in analysis.values.values())
        assert analysis.depth >= 1


@pytest.mark.parametrize("game", [Oware(quiet_limit=6), Awari(), Kalah(3, True), Kalah()], ids=str)
def test_endgames_searched_to_the_end_have_their_true_results(game):
    engine, seen = make_agent("engine:300000nodes", game), set()
    for state in endgames(game, 40, 6):
        truth = brute_force.move_results(state)
        assert engine.analyse(state).values == truth, state
        assert truth[engine.act(state)] == max(truth.values()), state
        seen |= set(truth.values())
    assert seen == {-1, 0, 1}


@pytest.mark.parametrize("game", [Oware(quiet_limit=8), Awari(), Kalah()], ids=str)
@pytest.mark.parametrize("budget", ["40nodes", "400nodes", "1ms"])
def test_a_short_search_claims_only_results_that_are_true(game, budget):
    engine, claims = make_agent(f"engine:{budget}", game), 0
    for state in endgames(game, 40, 7):
        truth = brute_force.move_results(state)
        for action, value in engine.analyse(state).values.items():
            if abs(value) == 1:
                claims += 1
                assert value == truth[action], state
    assert claims > 0


def test_a_win_now_is_worth_more_than_a_larger_lead_later():
    game = Oware()
    state = game.position("0-0-0-3-9-1-1-0-2-2-2-0-23-5-S")
    assert (
        game.outcome(game.play(state, make_agent("engine:5000nodes", game).act(state))).winner == 0
    )


def test_a_node_budget_repeats_whatever_came_before_and_however_it_is_batched(game):
    states = live_states(game, 40)
    fresh = [make_agent("engine:3000nodes", game, seed=n).act(s) for n, s in enumerate(states)]
    engine = make_agent("engine:3000nodes", game)
    first = engine.analyse(states[0])
    assert [engine.act(state) for state in reversed(states)] == fresh[::-1]
    for threads in 1, 3:
        assert engine.act_batch(states, threads=threads).tolist() == fresh
    for twin in copy.deepcopy(engine), pickle.loads(pickle.dumps(engine)):
        assert twin.act_batch(states).tolist() == fresh
    assert engine.analyse(states[0]) == first


def test_a_node_budget_still_repeats_after_the_tables_age_wraps_round():
    game = Oware()
    engine, state = make_agent("engine:60nodes", game), game.initial_state()
    first = engine.analyse(state)
    # Forced moves leave the table untouched, so its entries are as old as an age can count.
    forced = game.position("0-0-0-0-0-9-1-1-1-1-1-4-15-15-S")
    engine.act_batch([forced] * (2**16 - 2), threads=1)
    assert [engine.analyse(state) for _ in range(3)] == [first] * 3


def test_a_node_budget_is_spent_and_hardly_passed(game):
    shallow, deep = (
        make_agent(f"engine:{nodes}nodes", game).analyse(game.initial_state())
        for nodes in (1000, 50_000)
    )
    assert 1000 <= shallow.nodes < 1050
    assert 50_000 <= deep.nodes < 50_050
    assert deep.depth > shallow.depth


def test_a_time_budget_is_used_and_ends_the_search():
    engine = make_agent("engine:30ms", "oware")
    started = time.perf_counter()
    with time_limit(20):
        engine.act(engine.game.initial_state())
    assert time.perf_counter() - started >= 0.03


def test_a_long_search_can_be_stopped_and_the_engine_plays_on():
    engine, stop = make_agent("engine:3600000ms", "oware"), threading.Event()
    threading.Timer(0.05, stop.set).start()
    with pytest.raises(TimeoutError), time_limit(3600, stop):
        engine.act(engine.game.initial_state())
    assert engine.act(engine.game.position("0-0-0-0-1-1-1-4-0-0-0-0-24-17-S")) == 5


@pytest.mark.slow(boundscheck=True)
@pytest.mark.parametrize(
    ("game", "bound"), [("oware", 0.95), ("awari", 0.6), ("kalah", 0.72), ("kalah:seeds=6", 0.92)]
)
def test_a_small_budget_beats_the_fixed_depth_baseline(game, bound):
    [result] = evaluate("engine:3000nodes", game, "minimax:6", games=200, opening_moves=2).results
    assert result.interval[0] > bound


@pytest.mark.parametrize("part", PARTS)
def test_each_part_can_be_switched_off_and_changes_the_search(part):
    game = Kalah()
    whole, maimed = (Engine(game, Budget(nodes=2000), without=off) for off in ((), [part]))
    states = live_states(game, 200)
    assert whole.act_batch(states).tolist() != maimed.act_batch(states).tolist()


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("engine", "as in engine:100ms or engine:50000nodes"),
        ("engine:100", "not '100'"),
        ("engine:1.5ms", "whole milliseconds"),
        ("engine:2s", "not '2s'"),
        ("engine:0ms", "from 1 to 86400000, not 0"),
        ("engine:-5nodes", "not -5"),
        (f"engine:{10**40}nodes", "must be a whole number from 1"),
    ],
)
def test_a_bad_budget_is_refused_with_what_is_allowed(name, complaint):
    with pytest.raises(ValueError, match=complaint):
        make_agent(name, "oware")


def test_a_finished_game_has_nothing_to_analyse():
    game = Oware()
    with pytest.raises(ValueError, match="the game is over"):
        make_agent("engine:1ms", game).analyse(game.position("1-0-0-0-0-0-1-0-0-0-0-0-25-21-S"))
