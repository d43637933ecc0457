"""The second promise: what users stored with a release opens whole in every later one.

These are the pickles, snapshots, specs and records. Each other sample is opened beside its code.
"""

import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import reference
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from reference import plain

from oware_env import Awari, GameVectorEnv, Kalah, Oware, States, Termination, records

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


def test_pickled_finished_states_keep_the_reason_that_they_ended():
    sample = unpickled(3)
    reasons = ["repetition", "majority", "no_legal_move", "quiet_limit", "majority"]
    reasons += ["no_legal_move", "empty_row", "majority", "empty_row"]
    assert [state.game.outcome(state) for state in sample["states"]] == sample["outcomes"]
    assert [outcome.reason for outcome in sample["outcomes"]] == reasons
    assert [state for states in sample["many"] for state in states] == sample["states"]
    assert str(sample["states"][0]) == "0-0-0-0-0-0-5-7-N-12"
    assert all(type(states) is States for states in sample["many"])


SMALL = "oware:pits=3,quiet_limit=none,seeds=2"
KALAH = {"game": "kalah", "opponent": {"random": 1, "easy": 2}, "max_episode_steps": 12}


def restored(name, **options):
    env = GameVectorEnv(num_envs=4, opening_moves=2, **options)
    with np.load(SAMPLES / f"snapshot-1-{name}.npz") as snapshot:
        env.restore(snapshot)
    return env


def first_game_after(env, steps):
    for step in range(steps):
        masks = env.action_masks()
        env.step([np.flatnonzero(mask)[step % mask.sum()] if mask.any() else 0 for mask in masks])
    return str(env.states[0])


@pytest.mark.parametrize(
    ("name", "options", "later"),
    [
        ("kalah", KALAH, "7-1-7-1-1-7-7-0-0-6-1-3-3-4-S"),
        ("repetition", {"game": SMALL, "end_on_repetition": True}, "1-4-3-2-2-0-0-0-S-2"),
        ("endless", {"game": SMALL, "end_on_repetition": False}, "0-0-1-0-0-1-6-4-S-64"),
    ],
)
def test_a_snapshot_of_version_1_goes_on_as_it_did_in_its_release(name, options, later):
    assert first_game_after(restored(name, **options), 30) == later


def test_a_snapshot_of_endless_games_goes_on_under_the_repetition_rule():
    env = restored("endless", game=SMALL)
    assert str(env.states[0]) == "0-0-1-0-0-1-6-4-S-4"
    first_game_after(env, 3)
    assert env.game.outcome(env.states[0]).reason == "repetition"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("kalah", KALAH | {"seat": 0}, "learners in seat 1"),
        ("kalah", KALAH | {"opponent": "easy"}, "a mix of 2 opponents or more"),
        ("repetition", {"game": SMALL, "end_on_repetition": False}, "end_on_repetition=True"),
    ],
)
def test_a_snapshot_of_version_1_is_refused_where_it_shows_a_mismatch(name, options, message):
    with pytest.raises(ValueError, match=message):
        restored(name, **options)


def test_a_record_of_version_2_opens_with_its_rules():
    (record,) = records.read(SAMPLES / "record-2.ogn")
    assert record.game == Oware(pits=4, seeds=3, grand_slam="capture")
    assert (record.moves, record.comments) == ((0, 1, 2), {1: "A comment."})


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


def test_a_stored_spec_with_no_quiet_limit_keeps_its_game_and_a_new_one_has_the_rule():
    about = json.loads((SAMPLES / "dataset-endless-v1/data/metadata.json").read_text())
    stored = EnvSpec.from_json(about["env_spec"])
    new = EnvSpec.from_json(gymnasium.make("oware_env/Oware-v0", quiet_limit=None).spec.to_json())
    circling = {"game": "oware:quiet_limit=none", "position": "0-0-0-0-0-1-0-0-0-0-0-1-23-23-S"}
    for given, repeats in (stored, False), (new, True):
        given.kwargs |= circling | {"seat": 0, "opening_moves": 0}
        env = gymnasium.make(given)
        env.reset()
        ends = [env.step(action)[2] for action in (5, 0, 1, 2, 3, 4)]
        assert ends == [False] * 5 + [repeats]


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
