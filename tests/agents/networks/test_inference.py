import numpy as np
import pytest
from reference import legal_moves, observation, plain, random_states

from oware_agents._networks.forward import forward
from oware_agents._networks.network import ENCODINGS
from oware_agents._players.network import NetworkAgent
from oware_env import Kalah, Oware


def inputs(state, encoding):
    """The inputs as docs/formats.md states them."""
    if encoding != "slots":
        return np.array(observation(state.game, plain(state), encoding, state.turn))
    sides = [[*state.board[6 * p : 6 * p + 6], state.stores[p]] for p in (0, 1)]
    limit = getattr(state.game, "quiet_limit", None)
    left = limit - state.quiet if limit else 1000
    counts = [*sides[state.turn], *sides[1 - state.turn], left if left < 20 else left // 2 + 10]
    return np.eye(40)[np.minimum(counts, 39)].ravel()


def plain_forward(network, state):
    units = inputs(state, network.encoding).astype(float)
    for weight, bias in network.layers[:-1]:
        units = weight @ units + bias
        units = np.tanh(units) if network.activation == "tanh" else np.maximum(units, 0)
    return network.layers[-1].weight @ units + network.layers[-1].bias


@pytest.mark.parametrize("hidden", [(), (1,), (64, 64), (65, 700, 3)])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_compiled_inference_equals_matrix_products(untrained, encoding, activation, hidden):
    for game in Oware(), Oware(quiet_limit=None), Oware(quiet_limit=25), Kalah(seeds=6):
        network = untrained(game, "zero", encoding, activation, hidden)
        net = network.evaluator()
        net.units[:] = np.inf  # What was in the scratch space must not matter.
        for state in random_states(game, 25):
            forward(net, state.packed)
            assert net.units[:7] == pytest.approx(plain_forward(network, state), abs=1e-4)


def test_counts_past_the_last_slot_share_it(untrained):
    game = Kalah(seeds=6)
    network, state = untrained(game), game.position([1] + [0] * 10 + [71])
    forward(net := network.evaluator(), state.packed)
    assert net.units[:7] == pytest.approx(plain_forward(network, state), abs=1e-4)


def test_a_policy_plays_its_likeliest_legal_move(untrained, game):
    network, states = untrained(game), random_states(game, 200)
    expected = [
        max(legal_moves(game, plain(s)), key=plain_forward(network, s).__getitem__) for s in states
    ]
    assert NetworkAgent(network, "zero").act_batch(states).tolist() == expected
