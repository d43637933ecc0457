"""One integer gives a batch games of its own. A list gives each game a single environment's."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from oware_env import Batch, GameEnv
from oware_env.sb3 import make_vec_env

ID, OPTIONS = "oware_env/Oware-v0", {"opening_moves": 16}


def in_a_vector(seed):
    env = gymnasium.make_vec(ID, 256, **OPTIONS)
    env.reset(seed=seed)
    return env.positions


def in_a_batch(seed):
    batch = Batch("oware", 256, **OPTIONS)
    batch.reset(seed=seed)
    return batch.positions


def in_sb3(seed):
    env = make_vec_env(ID, 256, seed=seed, **OPTIONS)
    env.reset()
    return tuple(env.get_attr("position"))


def in_a_model(seed):
    env = MaskablePPO("MlpPolicy", make_vec_env(ID, 256, **OPTIONS), n_steps=2, seed=seed).env
    env.reset()
    return tuple(env.get_attr("position"))


@pytest.mark.parametrize("games", [in_a_vector, in_a_batch, in_sb3, in_a_model])
def test_nearby_seeds_share_no_game_and_each_repeats(games):
    assert len({state for seed in (0, 1, 2, 256) for state in games(seed)}) == 4 * 256
    assert games(1) == games(1)


def test_sb3_and_gymnasium_play_the_same_games_from_one_seed():
    assert in_sb3(3) == in_a_model(3) == in_a_vector(np.int64(3))


def test_seeds_that_differ_only_in_high_bits_share_no_game():
    assert len({*in_a_batch(5), *in_a_batch(5 + 2**32), *in_a_batch(5 + 2**64)}) == 3 * 256


def test_the_seeds_that_sb3_reports_are_those_of_single_environments():
    env, single = make_vec_env(ID, 4, **OPTIONS), GameEnv("oware", **OPTIONS)
    seeds = env.seed(7)
    env.reset()
    for seed, state in zip(seeds, env.get_attr("position"), strict=True):
        single.reset(seed=seed)
        assert single.position == state


@pytest.mark.parametrize(("seed", "message"), [(-1, "not -1"), ([1, 2], "expected 4 seeds")])
def test_a_bad_seed_is_refused_at_once(seed, message):
    with pytest.raises(ValueError, match=message):
        make_vec_env(ID, 4, seed=seed)
