import copy
import pickle

import brute_force
import gymnasium
import numpy as np
import pytest
import reference

from oware_agents import make_agent
from oware_agents._solver import solver, tables
from oware_agents.arena import evaluate
from oware_agents.exact import OutOfReachError, build_table, hint, solve
from oware_env import Awari, Kalah, Oware

SMALL = [Awari(seeds=2), Kalah(seeds=2), Kalah(seeds=2, capture_empty=True)]


@pytest.mark.slow(boundscheck=True)
@pytest.mark.parametrize("game", SMALL, ids=str)
def test_perfect_keeps_the_true_result_from_any_position(game):
    agent, states = make_agent("perfect", game, seed=0), reference.random_states(game, 100)
    for state, action in zip(states, agent.act_batch(states), strict=True):
        values = agent.analyse(state).values
        assert sum(state.board) > 10 or values == brute_force.move_results(state), state
        assert values[action] == max(values.values()), state


def test_perfect_plays_oware_endgames_and_refuses_the_rest():
    game = Oware(quiet_limit=4)
    agent = make_agent("perfect:7", game)
    for state in brute_force.endgames(game, 30, range(4, 8), range(4)):
        truth = brute_force.move_results(state)
        assert agent.analyse(state).values == truth
        assert truth[agent.act(state)] == max(truth.values())
    for ask in (agent.act, agent.analyse):
        with pytest.raises(OutOfReachError, match=r"8 seeds are on the board.* up to 7"):
            ask(brute_force.endgames(game, 1, [8])[0])


def test_perfect_is_refused_where_it_has_no_meaning():
    with pytest.raises(OutOfReachError, match="without a quiet limit"):
        make_agent("perfect", "oware:quiet_limit=none")
    with pytest.raises(ValueError, match="perfect:N must be a whole number from 0 to 30"):
        make_agent("perfect:all", "awari")


def test_moves_do_not_depend_on_tables_proofs_batches_or_threads(empty_cache):
    game = Awari(seeds=2)
    states = reference.random_states(game, 60)
    solver._shared_proofs.cache_clear()
    alone = make_agent("perfect:3", game, seed=5)
    expected = [alone.act(state) for state in states]
    for name, threads in ("perfect:3", 1), ("perfect:11", 2):
        actions = make_agent(name, game, seed=5).act_batch(states, threads=threads)
        assert actions.tolist() == expected


def test_copies_play_alike_and_do_not_carry_the_table():
    game = Kalah(seeds=2)
    agent, states = make_agent("perfect", game, seed=1), reference.random_states(game, 20)
    pickled = pickle.dumps(agent)
    assert len(pickled) < 2000
    copies = pickle.loads(pickled), copy.deepcopy(agent), agent
    assert len({tuple(each.act_batch(states)) for each in copies}) == 1


def test_perfect_does_better_against_a_weak_player_than_any_move_of_equal_result():
    game = Awari(seeds=2)
    perfect = make_agent("perfect", game)

    class Indifferent:
        def act(self, state):
            return perfect.analyse(state).best_moves[0]

    def score(agent):
        return evaluate(agent, game, "minimax:2", games=120, opening_moves=4).results[0].score

    assert score(perfect) > score(Indifferent())


def test_stepping_an_environment_builds_no_table(empty_cache, monkeypatch):
    gymnasium.make("oware_env/Awari-v0").reset(seed=0)
    assert not empty_cache.exists()
    env = gymnasium.make("oware_env/Kalah-v0", seeds=2, opponent="perfect", exact_values=True)
    monkeypatch.setattr(tables, "build", None)
    _, info = env.reset(seed=0)
    over = False
    while not over:
        legal = np.flatnonzero(info["action_mask"])
        state = env.unwrapped.position
        truth = solve(state).values if sum(state.board) > 10 else brute_force.move_results(state)
        assert {action: info["exact_values"][action] for action in legal} == truth
        assert np.isnan(info["exact_values"]).sum() == 6 - len(legal)
        _, _, over, _, info = env.step(legal[0])


@pytest.mark.parametrize("game", [Oware(quiet_limit=4), Awari(), Kalah()], ids=str)
def test_a_hint_in_an_endgame_is_exact_and_writes_no_table(game, empty_cache):
    for state in brute_force.endgames(game, 5, [6]):
        found = hint(state, 600)
        assert found.exact
        assert found.values == brute_force.move_results(state)
    assert not empty_cache.exists()


@pytest.mark.parametrize(
    "game", [Oware(), Oware(quiet_limit=None), Kalah(capture_empty=True)], ids=str
)
def test_a_hint_that_cannot_be_solved_in_time_is_an_estimate(game, empty_cache):
    start = game.position([0, 8, *[4] * 10])
    found = hint(start, 0.05)
    assert not found.exact
    assert tuple(found.values) == reference.legal_moves(game, reference.plain(start))
    assert all(-1 < value < 1 for value in found.values.values())


def test_hints_use_a_table_that_was_built_earlier(empty_cache):
    game = Oware(quiet_limit=4)
    state = brute_force.endgames(game, 1, [10])[0]
    assert not hint(state, 0.05).exact
    build_table(game, 10)
    assert hint(state, 600).values == brute_force.move_results(state)
