from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest

from oware_agents import make_agent
from oware_env import Awari, awari_v0
from oware_env.sb3 import make_vec_env

GAME = Awari(seeds=2)


def expected(state):
    values = {} if state.over else make_agent("perfect", GAME).analyse(state).values
    return np.float32([values.get(action, np.nan) for action in range(6)])


def test_exact_values_are_left_out_unless_asked_for():
    assert "exact_values" not in gymnasium.make("oware_env/Awari-v0").reset()[1]


def test_the_agent_to_move_is_told_each_moves_true_result():
    env = awari_v0.env(seeds=2, exact_values=True)
    env.reset()
    while not env.position.over:
        turn, values = env.position.turn, expected(env.position)
        np.testing.assert_array_equal(env.infos[f"player_{turn}"]["exact_values"], values)
        assert np.isnan(env.infos[f"player_{1 - turn}"]["exact_values"]).all()
        env.step(np.nanargmin(values))
    assert np.isnan(env.infos["player_0"]["exact_values"]).all()


def test_a_learner_that_follows_them_gets_the_result_that_they_promise():
    options = {"seeds": 2, "exact_values": True, "opening_moves": 3, "opponent": "perfect"}
    env = gymnasium.make_vec("oware_env/Awari-v0", 64, **options)
    _, infos = env.reset(seed=0)
    promises, results = np.nanmax(infos["exact_values"], axis=1), np.full(64, np.nan)
    while np.isnan(results).any():
        actions = np.nan_to_num(infos["exact_values"], nan=-2).argmax(axis=1)
        _, rewards, ended, _, infos = env.step(actions)
        results = np.where(ended & np.isnan(results), rewards, results)
    assert (results == promises).all()
    assert len(set(promises)) > 1


def test_they_reach_sb3s_infos():
    env = make_vec_env("awari", 3, seed=0, seeds=2, exact_values=True, opening_moves=3)
    env.reset()
    for info, state in zip(env.reset_infos, env.get_attr("position"), strict=True):
        np.testing.assert_array_equal(info["exact_values"], expected(state))


def test_interrupting_the_solver_leaves_the_game_as_it_was(monkeypatch):
    env = awari_v0.env(seeds=2, exact_values=True)
    env.reset()
    perfect = type(make_agent("perfect", GAME))
    monkeypatch.setattr(perfect, "exact_values", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        env.step(0)
    assert (env.position, env.agent_selection) == (GAME.initial_state(), "player_0")


def test_they_are_a_plain_array_whose_nans_mark_the_illegal_moves():
    env = gymnasium.make("oware_env/Awari-v0", seeds=1, exact_values=True, seat=0)
    _, info = env.reset(seed=0, options={"position": "0-1-1-1-1-2-1-1-1-1-1-1-0-0-S"})
    values = info["exact_values"]
    assert type(values) is np.ndarray
    assert (values == values).tolist() == [False, True, True, True, True, True]


@pytest.mark.parametrize("options", [{"end_on_repetition": True}, {"quiet_limit": None}])
def test_they_are_refused_under_the_repetition_rule(options):
    with pytest.raises(ValueError, match="not for end_on_repetition"):
        gymnasium.make("oware_env/Oware-v0", exact_values=True, **options)
