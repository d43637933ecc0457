import functools

import gymnasium
import numpy as np
import pytest
import reference
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from reference import plain, random_states

from oware_env import Batch, Oware, States

START = Oware().initial_state()
FINISHED = Oware().position("3-0-0-0-0-0-0-4-0-0-0-0-25-16-N")


def vector(game, count, **options):
    return gymnasium.make_vec(f"oware_env/{str(game).title()}-v0", count, **options)


@pytest.fixture(params=[Batch, functools.partial(vector, seat=0)], ids=["batch", "vector"])
def make(request):
    return request.param


def souths(game, count):
    return [state for state in random_states(game, 8 * count) if state.turn == 0][:count]


def test_games_start_from_states_given_at_a_reset(make, game):
    listed, env = souths(game, 12), make(game, 12)
    env.reset(seed=0, options={"position": States(listed)})
    assert (env.states, env.positions) == (States(listed), tuple(listed))
    env.reset(seed=0)
    assert list(env.states) == [game.initial_state()] * 12


def test_games_start_from_states_given_when_they_were_made(make, game):
    listed = souths(game, 12)
    env = make(game, 12, position=States(listed))
    env.reset(seed=0)
    env.step(env.states.masks.argmax(1))
    env.reset()
    assert list(env.states) == listed


def test_each_game_of_a_batch_starts_again_from_its_own_row(game):
    listed = random_states(game, 12)
    batch, expected, endings = Batch(game, 12, position=States(listed)), map(plain, listed), 0
    step = batch.reset(seed=0)
    for _ in range(60):
        actions = step.masks.argmax(1).tolist()
        after = list(map(functools.partial(reference.play, game), expected, actions))
        expected = [plain(listed[row]) if s.over else s for row, s in enumerate(after)]
        step = batch.step(actions)
        assert list(map(plain, batch.states)) == expected
        endings += step.terminated.sum()
    assert endings > 0


def test_a_partial_reset_takes_only_its_own_rows():
    listed, env = souths(Oware(), 3), vector("oware", 3, seat=0)
    env.reset(seed=0)
    env.reset(options={"position": States(listed), "reset_mask": np.array([False, False, True])})
    assert list(env.states) == [START, START, listed[2]]


def test_states_that_were_handed_out_or_in_never_change(make, game):
    env, given, kept = make(game, 6), States(souths(game, 6)), []
    env.reset(seed=0, options={"position": given})
    for _ in range(60):
        kept.append((env.states, list(env.states)))
        env.step(env.states.masks.argmax(1))
    env.reset(seed=1)
    assert all(list(states) == listed for states, listed in kept)
    assert list(given) == souths(game, 6)


def test_there_are_no_states_before_a_reset(make):
    with pytest.raises(ResetNeeded):
        _ = make("oware", 2).states


@pytest.mark.parametrize(
    ("states", "message"),
    [
        (States([START, FINISHED]), "cannot start from row 1: the game is over"),
        (States([START] * 3), "expected 2 positions, one an environment, not 3"),
        (States.initial("kalah", 2), "row 0: .* belongs to kalah, not to oware"),
    ],
)
def test_bad_starts_are_refused_and_change_nothing(make, states, message):
    with pytest.raises(ValueError, match=message):
        make("oware", 2, position=states)
    env = make("oware", 2)
    env.reset(seed=0)
    env.step([1, 2])
    before = list(env.states)
    with pytest.raises(ValueError, match=message):
        env.reset(options={"position": states})
    assert list(env.states) == before


def play_on(env, steps):
    rng, results = np.random.default_rng(0), []
    for _ in range(steps):
        masks = env.action_masks() | (rng.random((env.num_envs, 1)) < 0.2)  # Some forfeit.
        results.append(env.step((rng.random(masks.shape) * masks).argmax(1)))
        if env.metadata["autoreset_mode"] is AutoresetMode.DISABLED and results[-1][2].any():
            env.reset(options={"reset_mask": results[-1][2]})
    return tuple(results)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_restored_environment_goes_on_as_the_original_does(game, mode, tmp_path):
    options = {"opponent": {"random": 1, "easy": 2}, "opening_moves": 2, "autoreset_mode": mode}
    original, fresh = vector(game, 64, **options), vector(game, 64, **options)
    original.reset(seed=3)
    play_on(original, 15)
    snapshot, states, masks = original.snapshot(), original.states, original.action_masks()
    expected = play_on(original, 30)
    np.savez(tmp_path / "saved.npz", **snapshot)
    with np.load(tmp_path / "saved.npz") as loaded:
        for env, saved in (fresh, loaded), (original, snapshot), (original, snapshot):
            observations, infos = env.restore(saved)
            assert env.states == states
            assert (infos["action_mask"] == masks).all()
            seen = [
                reference.observation(game, plain(state), "onehot", seat)
                for state, seat in zip(states, infos["seat"], strict=True)
            ]
            np.testing.assert_allclose(observations, seen, atol=1e-6)
            assert data_equivalence(play_on(env, 30), expected, exact=True)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("positions", np.zeros_like, "row 0 is not a position of oware"),
        ("positions", lambda saved: saved[:2], "the saved positions must be int64 of shape"),
        ("streams", lambda saved: saved.astype(float), "the saved streams must be int64"),
        ("streams", lambda _saved: None, "the saved streams must be int64"),
        ("seats", lambda saved: 1 - saved, "is damaged"),
        ("seats", lambda saved: saved + 2, "is damaged"),
    ],
)
def test_a_damaged_snapshot_is_refused_and_changes_nothing(name, damage, message):
    env = vector("oware", 4)
    with pytest.raises(ResetNeeded):
        env.snapshot()
    env.reset(seed=0)
    saved = env.snapshot()
    play_on(env, 3)
    before = env.snapshot()
    with pytest.raises(ValueError, match=message):
        env.restore(saved | {name: damage(saved[name])})
    np.testing.assert_equal(env.snapshot(), before)
