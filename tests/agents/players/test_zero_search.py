import time

import brute_force
import numpy as np
import pytest
from reference import legal_moves, plain, random_states

from oware_agents import make_agent
from oware_agents._networks.network import Layer, Network
from oware_agents._players.zero import Searcher
from oware_agents._search import Budget, think
from oware_env import Awari, Kalah, Oware, make_game
from oware_env._support.threads import time_limit


def searcher(network, simulations):
    return Searcher(network, Budget(nodes=simulations), "zero")


def endgames(name):
    game = make_game(name)
    states = [s for s in random_states(game, 600) if not s.over and sum(s.board) <= 7]
    if game.name == "oware":
        rng = np.random.default_rng(0)
        boards = [rng.multinomial(5, [1 / 12] * 12) for _ in range(60)]
        states = [game.position(board, (22, 21), n % 2) for n, board in enumerate(boards)]
    return game, [state for state in states if not state.over][:60]


@pytest.mark.parametrize("name", ["awari:seeds=1", "kalah:seeds=1", "oware:quiet_limit=4"])
def test_search_finds_the_true_result_whatever_the_network_believes(untrained, name):
    game, states = endgames(name)
    agent, results = searcher(untrained(game), 100_000), set()
    for state in states:
        truth, found = brute_force.move_results(state), agent.analyse(state).values
        assert max(found.values()) == max(truth.values()) == truth[agent.act(state)]
        assert all(truth[action] == value for action, value in found.items() if abs(value) == 1)
        results.add(max(truth.values()))
    assert results == {-1, 0, 1}


@pytest.mark.parametrize("game", [Awari(), Kalah()])
def test_a_value_keeps_its_sign_across_an_extra_move(game):
    bias = np.array([0] * 6 + [np.arctanh(0.5)], np.float32)
    optimist = Network("zero", game, "slots", "relu", [Layer(np.zeros((7, 600), "f"), bias)])
    extra_move = 6 - game.seeds
    expected = {action: 0.5 if action == extra_move else -0.5 for action in range(6)}
    assert searcher(optimist, 6).analyse(game.initial_state()).values == pytest.approx(expected)


def test_the_budget_counts_simulations():
    start = Oware().initial_state()
    few, many = (make_agent(f"zero:{n}", "oware").analyse(start) for n in (1, "800nodes"))
    assert (few.nodes, many.nodes) == (6, 800)
    assert few.depth == 1 < many.depth


def test_a_timed_search_uses_its_time():
    agent, start = make_agent("zero:30ms", "oware"), Oware().initial_state()
    agent.analyse(start)
    began = time.perf_counter()
    assert 6 < agent.analyse(start).nodes < 30 * 4000
    assert time.perf_counter() - began >= 0.03


def test_a_long_search_can_be_stopped():
    agent = make_agent("zero:600000ms", "oware")
    with pytest.raises(TimeoutError), time_limit(0.05):
        agent.act(Oware().initial_state())


def test_a_batch_on_any_threads_equals_single_moves(game):
    agent = make_agent("zero:200", game)
    states = random_states(game, 80)
    singly = [agent.act(state) for state in states]
    assert all(a in legal_moves(game, plain(s)) for a, s in zip(singly, states, strict=True))
    for threads in 1, 3:
        assert agent.act_batch(states, threads=threads).tolist() == singly


def test_a_uci_go_can_only_lower_a_count_and_a_stop_still_gets_a_move():
    agent, start = make_agent("zero:50", "oware"), Oware().initial_state()
    *_, own = think(agent, start, Budget())
    assert (own.action, own.nodes) == (agent.act(start), 50)
    for budget, nodes in (Budget(nodes=20), 20), (Budget(nodes=300), 50), (Budget(9000), 50):
        assert list(think(agent, start, budget))[-1].nodes == nodes
    assert list(think(make_agent("zero:1ms", "oware"), start, Budget(nodes=9000)))[-1].nodes == 9000
    with time_limit(0):
        thoughts = think(agent, start, Budget(infinite=True))
        assert next(thoughts).action == make_agent("zero:1", "oware").act(start)
        with pytest.raises(TimeoutError):
            next(thoughts)
