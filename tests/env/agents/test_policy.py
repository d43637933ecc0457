"""Any function from observations to scores, as an agent."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from reference import random_states

from oware_agents import Policy, make_agent
from oware_agents.arena import evaluate
from oware_env import IllegalMoveError, Kalah, Oware, States

GAME = Oware()
START = GAME.initial_state()
STATES = States(random_states(GAME, 300))
WEIGHTS = np.random.default_rng(0).normal(size=(208, 6)).astype(np.float32)
NO_FIRST_PIT = GAME.position("0-8-4-4-4-4-4-4-4-4-4-4-0-0-S")


def linear(observations):
    return observations @ WEIGHTS


def constant(*scores):
    return lambda observations: np.tile(scores, (len(observations), 1))


def module(dtype=torch.float32):
    layer = torch.nn.Linear(208, 6, bias=False)
    layer.weight.data = torch.from_numpy(WEIGHTS.T.copy())
    return torch.nn.Sequential(torch.nn.Dropout(0.5), layer).to(dtype)


def best_legal(state):
    return max(GAME.legal_moves(state), key=linear(GAME.observe(state)).__getitem__)


@pytest.mark.parametrize(
    "network",
    [
        linear,
        lambda seen: linear(seen).tolist(),
        lambda seen: torch.from_numpy(seen) @ torch.from_numpy(WEIGHTS),
        lambda seen: torch.nn.functional.linear(seen, torch.from_numpy(WEIGHTS).T),
        lambda seen: seen.float().matmul(torch.from_numpy(WEIGHTS).requires_grad_()),
        module(),
        module().forward,
        module(torch.float64),
    ],
)
def test_a_function_of_arrays_or_of_tensors_plays_its_best_legal_move(network):
    assert Policy(network, GAME).act_batch(STATES).tolist() == [best_legal(s) for s in STATES]


def test_a_module_is_left_in_training_and_its_batch_statistics_as_they_were():
    network = torch.nn.Sequential(torch.nn.Linear(16, 6), torch.nn.BatchNorm1d(6))
    policy = Policy(network, GAME, "counts")
    assert policy.act_batch(STATES).tolist() == [policy.act(state) for state in STATES]
    assert network[1].training
    assert not network[1].running_mean.any()


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_moves_are_drawn_from_the_softmax_over_legal_moves(temperature):
    scores = np.array([9, 0, 1, -np.inf, 0.5, -1])
    policy = Policy(constant(*scores), GAME, temperature=temperature, seed=0)
    shares = np.bincount(policy.act_batch([NO_FIRST_PIT] * 40_000), minlength=6) / 40_000
    weights = np.exp(scores / temperature) * [0, 1, 1, 1, 1, 1]
    assert shares == pytest.approx(weights / weights.sum(), abs=0.01)
    assert shares[0] == shares[3] == 0


def test_extreme_scores_and_temperatures_still_give_the_best_move():
    for scores, temperature in ((0, 0, np.inf, 0, 0, 0), 1), ((0, 1, 1e300, 0, 0, 0), 1e-300):
        policy = Policy(constant(*scores), GAME, temperature=temperature)
        assert set(policy.act_batch([START] * 50)) == {2}


def test_a_stochastic_policy_follows_the_seed_of_the_match_on_any_threads():
    def run(own_seed, **options):
        policy = Policy(linear, GAME, temperature=3, seed=own_seed)
        return evaluate(policy, GAME, "easy", games=300, opening_moves=0, **options).results[0]

    assert run(1, threads=1) == run(2, threads=3) != run(1, seed=1)
    assert run(1).distinct_games > 290


def test_a_stochastic_opponent_plays_alike_in_a_batch_and_alone():
    opponent = Policy(linear, GAME, temperature=3)
    batch = gymnasium.make_vec("oware_env/Oware-v0", 20, opponent=opponent, seat=1)
    batch.reset(seed=list(range(5, 25)))
    single = gymnasium.make("oware_env/Oware-v0", opponent=opponent, seat=1).unwrapped
    for index, state in enumerate(batch.states):
        single.reset(seed=5 + index)
        assert single.position == state
    assert len(set(batch.states)) > 2


def test_the_result_says_how_often_the_mask_was_needed():
    seen = []

    def first_pit(observations):
        seen.extend(observations[:, 0] == 0)
        return constant(6, 5, 4, 3, 2, 1)(observations)

    found = evaluate(Policy(first_pit, "kalah", "counts"), "kalah", "easy", games=40)
    (result,) = found.results
    assert 0 < result.unmasked_illegal == np.mean(seen) < 1
    assert (result.illegal_moves, result.opponent_unmasked_illegal) == (0, None)
    assert f"{np.mean(seen):.0%}" in str(found).split("Unmasked")[-1]


def test_without_the_mask_an_illegal_choice_forfeits():
    policy = Policy(constant(6, 5, 4, 3, 2, 1), GAME, masked=False)
    with pytest.raises(IllegalMoveError, match="that pit is empty"):
        policy.act(NO_FIRST_PIT)
    assert evaluate(policy, GAME, "random", games=10).results[0].illegal_moves == 10


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (constant(np.nan, 0, 0, 0, 0, 0), "gave NaN"),
        (constant(1, *[-np.inf] * 5), "-inf for every legal move"),
        (constant(0, 0, 0, 0, 0, 0, 0), r"shape \(1, 6\), but gave int64 of shape \(1, 7\)"),
        (lambda seen: np.zeros(6), r"of shape \(6,\)"),
        (lambda seen: (linear(seen), -linear(seen)), "one array of scores"),
        (lambda seen: None, "but gave None"),
        (constant(*"abcdef"), "<U1"),
    ],
)
@pytest.mark.parametrize("temperature", [0, 1])
def test_bad_scores_stop_the_run_with_the_position(network, message, temperature):
    with pytest.raises(ValueError, match=message) as raised:
        Policy(network, GAME, temperature=temperature).act(NO_FIRST_PIT)
    assert str(NO_FIRST_PIT) in str(raised.value)


def test_one_nan_in_a_match_stops_it_and_names_that_position():
    def failing(observations):
        return np.where(observations[:, [12]] > 0.2, np.nan, np.zeros((1, 6)))

    with pytest.raises(ValueError, match="gave NaN in") as raised:
        evaluate(Policy(failing, GAME, "counts"), GAME, "random", games=40)
    state = GAME.position(str(raised.value).split(" in ")[1].split(":")[0])
    assert state.stores[state.turn] > 0.2 * 48


@pytest.mark.parametrize("network", [module(), linear])
def test_a_bare_network_is_told_to_become_a_policy(network):
    with pytest.raises(ValueError, match=r"Policy\(network, game\)"):
        make_agent(network, GAME)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3, GAME), "a function or a network"),
        ((torch.nn.Linear, GAME), "a function or a network"),
        ((linear, GAME, "pixels"), "unknown encoding"),
        ((linear, GAME, "onehot", -1), "temperature"),
        ((linear, GAME, "onehot", np.nan), "temperature"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Policy(*arguments)


def test_a_copy_plays_the_same():
    policy = Policy(module(), GAME, temperature=1, seed=0)
    twins = copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))
    expected = policy.act_batch(STATES).tolist()
    assert [twin.act_batch(STATES).tolist() for twin in twins] == [expected] * 2


class Counter(Policy):
    """It prefers the pit whose number is that of its moves so far."""

    remembers = True

    def __init__(self, game):
        super().__init__(None, game, name="counter")
        self.moves = {}

    def scores(self, view):
        for game, first in zip(view.games, view.first, strict=True):
            self.moves[game] = 0 if first else self.moves[game] + 1
        return np.eye(6)[[self.moves[game] % 6 for game in view.games]]


def test_memory_lasts_through_act_in_each_game_and_seat():
    game, agent = Kalah(), Counter(Kalah())
    for _ in range(2):
        state, moves = game.initial_state(), [0, 0]
        while not state.over:
            legal, wanted = game.legal_moves(state), moves[state.turn] % 6
            action = agent.act(state)
            assert action == (wanted if wanted in legal else legal[0])
            moves[state.turn] += 1
            state = game.play(state, action)
    assert len(agent.moves) == 4


def test_memory_misses_no_turn_when_labelling_explores(tmp_path):
    from oware_agents.exact import export_labels, load_labels

    export_labels(tmp_path / "l.npz", Kalah(1), 50, agent=Counter(Kalah(1)), exploration=0.5)
    assert len(load_labels(tmp_path / "l.npz")["boards"]) == 50
