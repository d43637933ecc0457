"""Pickles and specs that earlier releases stored."""

import pickle
from pathlib import Path

import gymnasium
import pytest
import reference
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from reference import plain

from oware_env import Awari, Kalah, Oware, Termination

SAMPLES = Path(__file__).parents[1] / "data" / "formats"
GAMES = [Oware(), Oware(None), Awari(2), Kalah(3, True)]
STATES = [
    Oware().position("4-4-4-4-4-0-5-5-5-5-4-4-0-0-N-1"),
    Oware(None).position("4-4-4-4-4-0-5-5-5-5-4-4-0-0-N-1"),
    Awari(2).position("2-2-2-2-2-0-3-2-2-2-2-2-1-0-N"),
    Kalah(3, True).position("3-3-3-3-3-0-4-4-3-3-3-3-1-0-N"),
    Oware().position("3-0-0-0-0-0-0-4-0-0-0-0-25-16-N"),
]


def unpickled(number):
    return pickle.loads((SAMPLES / f"games-and-states-{number}.pickle").read_bytes())


def spec(name):
    return EnvSpec.from_json((SAMPLES / name).read_text())


@pytest.mark.parametrize("number", [1, 2])
def test_pickled_games_and_states_open_and_play_to_the_end(number):
    sample = unpickled(number)
    assert (list(sample["games"]), list(sample["states"])) == (GAMES, STATES)
    assert {*sample["games"], *sample["states"]} == {*GAMES, *STATES}
    assert Oware().outcome(sample["states"][-1]).reason is Termination.MAJORITY
    for game, state in zip(sample["games"], sample["states"], strict=False):
        assert game.play(game.initial_state(), 5) == state
        expected = plain(state)
        for turn in range(300):
            legal = reference.legal_moves(game, expected)
            assert game.legal_moves(state) == legal
            if legal:
                action = legal[turn % len(legal)]
                state, expected = game.play(state, action), reference.play(game, expected, action)
        assert plain(state) == expected
        assert state.over


def test_pickled_batches_of_states_open_and_expand():
    for states, second in zip(unpickled(2)["many"], STATES, strict=True):
        game = second.game
        assert list(states) == [game.initial_state(), second]
        assert list(map(plain, states.expand()[0])) == [
            reference.play(game, state, action)
            for state in map(plain, states)
            for action in reference.legal_moves(game, state)
        ]


def test_a_stored_spec_makes_the_environment_that_it_names():
    stored = gymnasium.make(spec("spec-1.json"))
    named = gymnasium.make("oware_env/Kalah-Minimax4-v0", seeds=3, encoding="counts", seat=1)
    observation, info = stored.reset(seed=0)
    assert (stored.unwrapped.game, observation.shape, info["seat"]) == (Kalah(3), (16,), 1)
    assert data_equivalence((observation, info), named.reset(seed=0))
    over = False
    while not over:
        action = info["action_mask"].argmax()
        _, reward, over, _, info = result = stored.step(action)
        assert data_equivalence(result, named.step(action))
    assert reward == reference.result(plain(stored.unwrapped.position), 1) == -1


def test_a_stored_vector_spec_makes_the_environments_that_it_names():
    stored = gymnasium.make_vec(spec("vector-spec-1.json"))
    named = gymnasium.make_vec("oware_env/Awari-v0", 3, opponent={"easy": 1, "random": 2})
    assert (stored.game, stored.num_envs) == (Awari(), 3)
    assert data_equivalence(stored.reset(seed=0), named.reset(seed=0))
    opponents = set()
    for _ in range(60):
        actions = stored.action_masks().argmax(1)
        result = stored.step(actions)
        assert data_equivalence(result, named.step(actions))
        opponents.update(result[-1]["opponent"][result[2]])
    assert opponents == {0, 1}
