import copy
import pickle
from collections import Counter

import pytest
import reference

from oware_agents import make_agent
from oware_agents.arena import evaluate
from oware_env import Kalah, Oware


@pytest.mark.parametrize("game", reference.VARIANTS, ids=str)
@pytest.mark.parametrize("simulations", [1, 60])
def test_every_move_is_legal_and_every_legal_move_has_a_value(game, simulations):
    agent = make_agent(f"mcts:{simulations}", game, seed=0)
    for state in reference.random_states(game, 30):
        analysis, legal = agent.analyse(state), reference.legal_moves(game, reference.plain(state))
        assert agent.act(state) in legal
        assert tuple(analysis.values) == legal
        assert all(-1 <= value <= 1 for value in analysis.values.values())
        assert analysis.nodes == max(simulations, len(analysis.values))


def test_a_seed_repeats_however_the_moves_are_batched_or_analysed(game):
    states, agent = reference.random_states(game, 60), make_agent("mcts:100", game, seed=3)
    twins = copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    one_by_one = [agent.analyse(state) and agent.act(state) for state in states]
    for threads, twin in enumerate(twins, 1):
        assert twin.act_batch(states, threads=threads).tolist() == one_by_one
    assert make_agent("mcts:100", game, seed=4).act_batch(states).tolist() != one_by_one


def test_one_simulation_favours_no_move():
    game = Oware()
    counts = Counter(make_agent("mcts:1", game, seed=0).act_batch([game.initial_state()] * 3000))
    assert all(400 < counts[action] < 600 for action in range(6))


def test_one_simulation_of_each_move_averages_to_the_result_of_random_play():
    game = Kalah(seeds=1)

    def expected(state, player):
        if state.over:
            return reference.result(state, player)
        moves = reference.legal_moves(game, state)
        return sum(expected(reference.play(game, state, a), player) for a in moves) / len(moves)

    state = game.position("0-1-0-1-1-0-0-0-1-0-1-1-3-3-N")
    analyses = [make_agent("mcts:1", game, seed).analyse(state) for seed in range(1000)]
    for action in game.legal_moves(state):
        mean = sum(analysis.values[action] for analysis in analyses) / len(analyses)
        after = reference.play(game, reference.plain(state), action)
        assert mean == pytest.approx(expected(after, 1), abs=0.1)


def test_more_simulations_play_better(game):
    [result] = evaluate("mcts:200", game, "mcts:10", games=40).results
    assert result.score > 0.75


def test_the_tree_deepens_with_more_simulations(game):
    few, many = (make_agent(f"mcts:{n}", game, 0).analyse(game.initial_state()) for n in (6, 3000))
    assert few.depth == 1
    assert many.depth > 4


def test_a_game_that_can_never_end_does_not_trap_a_playout():
    game = Oware(quiet_limit=None)
    state = game.position("0-0-0-0-0-1-0-0-0-0-0-1-23-23-S")
    assert make_agent("mcts:50", game).analyse(state).values == {5: 0}


@pytest.mark.parametrize("name", ["mcts", "mcts:0", "mcts:many", "mcts:100ms", "mcts:10000001"])
def test_a_bad_count_is_refused_with_what_is_allowed(name):
    with pytest.raises(ValueError, match="from 1 to 10000000"):
        make_agent(name, "oware")
