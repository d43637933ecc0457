import functools
import warnings

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import VecNormalize

from oware_env.sb3 import make_vec_env


def test_sb3s_checker_passes_without_warnings(game):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(f"oware_env/{game.name.title()}-v0"))


def test_the_native_batch_equals_sb3s_own_vector_of_single_environments(game):
    env_id, options = f"oware_env/{game.name.title()}-Minimax3-v0", {"capture_reward": 0.25}
    ours = make_vec_env(env_id, 6, seed=[4, 5, 6, 7, 8, 9], env_kwargs=options)
    theirs = env_util.make_vec_env(env_id, 6, seed=4, env_kwargs=options)
    assert (ours.reset() == theirs.reset()).all()
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(80):
        masks = get_action_masks(ours)
        assert (masks == get_action_masks(theirs)).all()
        actions = (rng.random(masks.shape) * masks).argmax(axis=1)
        (*arrays, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, arrays, expected))
        for info, their_info in zip(infos, their_infos, strict=True):
            if their_info.pop("TimeLimit.truncated") is False and "episode" in their_info:
                episodes += 1
                assert info.pop("TimeLimit.truncated") is False
                info["episode"]["t"] = their_info["episode"]["t"]
            np.testing.assert_equal(info, their_info)
    assert episodes >= 6


def test_maskable_ppo_trains_and_is_evaluated_with_no_illegal_move():
    env = VecNormalize(make_vec_env("oware", 16, seed=0, opponent="easy", on_illegal="raise"))
    assert is_masking_supported(env)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = MaskablePPO("MlpPolicy", env, n_steps=64, batch_size=512, n_epochs=1).learn(1024)
        returns, _ = evaluate_policy(model, env, 16, return_episode_rewards=True)
    assert len(returns) == 16
    assert set(returns) <= {-1, 0, 1}
    assert len(model.ep_info_buffer) > 0


def test_a_model_can_be_the_opponent():
    model = MaskablePPO("MlpPolicy", make_vec_env("awari", 2, encoding="counts"), seed=0)
    env = make_vec_env("awari", num_envs=4, opponent=model, seat=1)
    env.reset()
    assert (env.num_envs, len(set(env.get_attr("position")))) == (4, 1)
    assert env.get_attr("position", 0)[0].turn == 1


def test_options_reach_reset_and_the_opponent_can_be_changed():
    env, start = make_vec_env("oware", 2, seat=0), "4-4-4-4-4-4-0-8-4-4-4-4-0-0-S"
    env.set_options([{"position": start}, {}])
    env.env_method("set_opponent", functools.partial(lambda pit, *_: pit, 5))
    env.reset()
    assert list(map(str, env.get_attr("position"))) == [start, "4-" * 12 + "0-0-S"]
    env.step(np.zeros(2, int))
    assert [state.board[11] for state in env.get_attr("position")] == [0, 0]


def test_what_a_batch_cannot_do_is_refused():
    env = make_vec_env("oware", 2)
    assert not env.has_attr("no_such_thing")
    with pytest.raises(AttributeError, match="share their options"):
        env.set_attr("seat", 1)
    with pytest.raises(AttributeError, match="cannot call 'reset'"):
        env.env_method("reset")
