import collections
import functools
import subprocess
import sys

import pytest
import reference
from reference import VARIANTS, plain, random_states

from oware_agents import Minimax, make_agent
from oware_env import Awari, Oware

SEQUENCES_OF_7_AND_8 = {
    "oware": (139157, 711414),
    "awari": (87103, 387726),
    "kalah": (114430, 563055),
}


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_values_equal_plain_unpruned_minimax(variant, depth):
    agent = Minimax(variant, depth)
    for state in random_states(variant, 15, seed=depth):
        assert agent.analyse(state).values == reference.move_values(variant, plain(state), depth)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("depth", [1, 3, 6, 7, 8, 9])
def test_it_plays_exactly_the_best_moves_of_the_unpruned_search(variant, depth):
    agent, unpruned = Minimax(variant, depth, seed=0), Minimax(variant, depth, pruning=False)
    for state in random_states(variant, 12, seed=depth):
        expected = unpruned.analyse(state)
        assert agent.analyse(state).values == expected.values
        assert set(agent.act_batch([state] * 60)) == set(expected.best_moves)


@pytest.mark.parametrize("limit", [6, 11, 60])
def test_deep_searches_with_many_transpositions_and_a_near_quiet_limit_are_exact(limit):
    game = Oware(quiet_limit=limit)

    @functools.cache
    def values(state, depth):
        found = {}
        for move in game.legal_moves(state):
            after = game.play(state, move)
            lead = after.stores[state.turn] - after.stores[after.turn]
            found[move] = (
                lead if after.over or depth == 1 else -max(values(after, depth - 1).values())
            )
        return found

    endings = [state for state in random_states(game, 600) if 3 <= sum(state.board) <= 5][:6]
    assert len(endings) == 6
    for state in endings:
        for depth in 14, 17:
            assert Minimax(game, depth).analyse(state).values == values(state, depth)


def test_an_unpruned_search_visits_every_move_sequence(game):
    nodes = [Minimax(game, d, pruning=False).analyse(game.initial_state()).nodes for d in (6, 7, 8)]
    assert (nodes[1] - nodes[0], nodes[2] - nodes[1]) == SEQUENCES_OF_7_AND_8[game.name]
    assert Minimax(game, 8).analyse(game.initial_state()).nodes < nodes[2] / 10


def test_the_known_line_of_awari_at_depth_ten():
    game, agent = Awari(), make_agent("minimax:10", Awari())
    state = game.play(game.initial_state(), 0)
    for move, value in (3, 6), (0, 7):
        analysis = agent.analyse(state)
        assert (analysis.best_moves, analysis.values[move], analysis.depth) == ((move,), value, 10)
        assert agent.act(state) == move
        state = game.play(state, move)


@pytest.mark.parametrize("name", ["easy", "random"])
def test_ties_are_broken_uniformly(name):
    played = make_agent(name, "oware", seed=0).act_batch([Oware().initial_state()] * 12_000)
    counts = collections.Counter(played.tolist())
    assert [counts[move] for move in range(6)] == pytest.approx([2000] * 6, abs=150)


@pytest.mark.parametrize("name", ["random", "minimax:5", "minimax:9"])
def test_a_batch_equals_acting_in_turn_on_any_number_of_threads(game, name):
    states, agent = random_states(game, 300), make_agent(name, game, seed=1)
    expected = [agent.act(state) for state in states]
    for threads in 1, 3:
        assert (
            make_agent(name, game, seed=1).act_batch(states, threads=threads).tolist() == expected
        )


def test_the_nicknames_are_depths_one_and_six():
    assert [make_agent(name, "oware").depth for name in ("easy", "ruthless")] == [1, 6]


def test_the_deepest_search_finishes():
    agent = make_agent("minimax:25", "awari")
    assert agent.act(Awari().initial_state()) == 3
    assert agent.nodes > 100_000


def test_a_shallow_opponent_starts_without_the_deep_search():
    code = """
import sys, gymnasium, oware_env
def deep(): print("oware_agents._players.minimax.deep" in sys.modules)
envs = gymnasium.make_vec("oware_env/Oware-Minimax2-v0", 2)
envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(1))
deep()
oware_env.make_agent("minimax:3", "oware").act(oware_env.Oware().initial_state())
deep()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "True"], done.stderr
