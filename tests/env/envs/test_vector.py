import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from oware_env import IllegalMoveError

MIX = {"random": 1, "minimax:2": 2}


def make(game="oware", count=8, **options):
    return gymnasium.make_vec(f"oware_env/{str(game).title()}-v0", count, **options)


def choose(masks, rng, slips=0.0):
    """Random legal actions, and a share of `slips` that ignore the mask."""
    masks = np.where(rng.random((len(masks), 1)) < slips, 1, masks)
    return (rng.random(masks.shape) * masks).argmax(axis=1)


def assert_same(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = ours.values(), [theirs[key] for key in ours]
    elif ours is None or (isinstance(ours, np.ndarray) and ours.dtype != object):
        assert ours is theirs or np.allclose(ours, theirs, atol=1e-6)
        return
    for our_part, their_part in zip(ours, theirs, strict=True):
        assert_same(our_part, their_part)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_batch_equals_gymnasiums_own_vector_of_single_environments(game, mode):
    options = {"opponent": MIX, "capture_reward": 0.1, "opening_moves": 3}
    ours = make(game, autoreset_mode=mode, **options)
    theirs = make(
        game, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options
    )
    assert ours.metadata["autoreset_mode"] is mode
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    rng, endings = np.random.default_rng(0), 0
    assert_same(result := ours.reset(seed=list(range(5, 13))), theirs.reset(seed=5))
    for _ in range(150):
        actions = choose(result[-1]["action_mask"], rng, slips=0.03)
        assert_same(result := ours.step(actions), theirs.step(actions))
        assert ours.positions == theirs.get_attr("position")
        assert (ours.action_masks() == result[-1]["action_mask"]).all()
        endings += result[2].sum()
        if mode is AutoresetMode.DISABLED and result[2].any():
            expected, _ = theirs.reset(options={"reset_mask": result[2]})
            result = ours.reset(options={"reset_mask": result[2]})
            assert_same(result[0], expected)
    assert endings >= 15


def test_the_same_seed_gives_the_same_games_on_any_number_of_threads(game):
    def run(threads):
        env = make(game, 600, opponent=["minimax:4", "random"], threads=threads)
        rng = np.random.default_rng(0)
        _, info = env.reset(seed=1)
        for _ in range(30):
            observations, *_, info = env.step(choose(info["action_mask"], rng))
        return observations

    assert data_equivalence([run(2), run(7)], [run(1)] * 2, exact=True)


def test_returned_arrays_are_never_reused():
    env, rng = make(), np.random.default_rng(0)
    _, info = env.reset(seed=0)
    first = env.step(choose(info["action_mask"], rng))
    kept, info = copy.deepcopy(first), first[-1]
    for _ in range(60):
        info = env.step(choose(info["action_mask"], rng))[-1]
    assert data_equivalence(first, kept, exact=True)


def test_gymnasiums_vector_wrappers_work():
    env, rng = DictInfoToList(RecordEpisodeStatistics(make())), np.random.default_rng(0)
    _, infos = env.reset(seed=0)
    returns = []
    for _ in range(100):
        infos = env.step(choose(np.array([info["action_mask"] for info in infos]), rng))[-1]
        returns += [info["episode"]["r"] for info in infos if "episode" in info]
    assert np.mean(returns) < -0.8


def test_each_game_can_have_its_own_start_and_seed():
    env = make(count=2, seat=0)
    starts = ["1-0-3-0-2-0-0-0-0-0-0-0-21-21-S", "3-0-0-0-0-1-1-4-0-0-0-0-23-16-S"]
    env.reset(options={"position": starts})
    assert list(map(str, env.positions)) == starts
    env = make(count=3, opening_moves=8)
    env.reset(seed=[7, 8, 7])
    assert env.positions[0] == env.positions[2] != env.positions[1]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1, 1], r"shape \(3,\), not \(2,\)"),
        ([[1], [1], [1]], r"shape \(3,\), not \(3, 1\)"),
        ([1.0, 1.0, 1.0], "whole numbers from 0 to 5, not float64"),
        ([True, True, True], "not bool"),
        ([1, 6, 1], "environment 1 must be a whole number from 0 to 5, not 6"),
        ([1, 1, -1], "environment 2 .* not -1"),
        (np.array([1, 1, 2**64 - 1], np.uint64), "not 18446744073709551615"),
        ([1, 0, 1], "environment 1: action 0 is illegal"),
    ],
)
def test_a_refused_step_leaves_every_game_as_it_was(actions, message):
    options = {"seat": 0, "on_illegal": "raise", "position": "0-8-4-4-4-4-4-4-4-4-4-4-0-0-S"}
    env, twin = make(count=3, **options), make(count=3, **options)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        env.step(actions)
    assert data_equivalence(env.step([1, 2, 3]), twin.step([1, 2, 3]), exact=True)


def test_an_opponent_that_plays_illegally_leaves_every_game_as_it_was():
    env = make(opponent=lambda _observation, _mask: 77, seat=0)
    env.reset()
    with pytest.raises(IllegalMoveError, match=r"played illegally .* not 77"):
        env.step(np.zeros(8, int))
    assert set(env.positions) == {env.game.initial_state()}


def test_steps_out_of_order_are_refused():
    env = make(autoreset_mode="Disabled", seat=0, position="0-8-4-4-4-4-4-4-4-4-4-4-0-0-S")
    with pytest.raises(ResetNeeded, match="before step"):
        env.step(np.ones(8, int))
    with pytest.raises(ResetNeeded, match="partial reset"):
        env.reset(options={"reset_mask": np.arange(8) < 2})
    env.reset()
    env.step([1, 1, 0, 1, 1, 1, 1, 1])
    with pytest.raises(ResetNeeded, match="environment 2 has finished"):
        env.step(np.ones(8, int))
    with pytest.raises(ValueError, match="reset_mask must be booleans"):
        env.reset(options={"reset_mask": [2]})


def test_a_failed_first_reset_leaves_the_batch_unstarted():
    env = make(opponent=lambda _observation, _mask: 77, seat=1)
    with pytest.raises(IllegalMoveError):
        env.reset()
    with pytest.raises(ResetNeeded):
        env.step(np.ones(8, int))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"autoreset_mode": "later"}, "NextStep, SameStep, Disabled"),
        ({"count": 0}, "number of environments .* not 0"),
        ({"threads": 0}, "threads .* not 0"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)
