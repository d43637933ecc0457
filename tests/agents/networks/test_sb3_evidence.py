"""A Stable-Baselines3 model is refused for another game, or if a wrapper changed what it saw."""

import sys
from collections import OrderedDict

import gymnasium
import numpy as np
import pytest
import yaml
from gymnasium import wrappers
from reference import random_states
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from oware_agents import make_agent
from oware_env import States, make_game
from oware_env.sb3 import make_vec_env

YOURSELF = r"feed it yourself, as Policy\("


def environment(game, count=1, wrapper=lambda env: env, kind=DummyVecEnv, **options):
    options |= {"game": game, "opponent": "random", "on_illegal": "random"}
    return kind(
        [lambda: wrapper(gymnasium.make("oware_env:oware_env/Oware-v0", **options))] * count
    )


def trained(env, algorithm=PPO, seed=0, steps=48, callback=None, **options):
    if algorithm is DQN:
        options |= {"buffer_size": 99, "learning_starts": 16}
    elif algorithm is not A2C:
        options |= {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
    model = algorithm("MlpPolicy", env, policy_kwargs={"net_arch": [8]}, seed=seed, **options)
    model.learn(steps * env.num_envs, callback)
    for weights in model.policy.parameters():  # So that its moves depend on what it is fed.
        weights.data.normal_()
    return model


def saved(model, folder):
    model.save(folder / "m.zip")
    if normaliser := model.get_vec_normalize_env():
        normaliser.save(folder / "vecnormalize.pkl")
    return f"ppo:{folder / 'm.zip'}"


def assert_plays_as(agent, model, encoding="onehot"):
    states = States(random_states(agent.game, 100))
    seen = states.observe(encoding)
    if normaliser := model.get_vec_normalize_env():
        seen = normaliser.normalize_obs(seen)
    expected, _ = model.predict(seen, deterministic=True)
    legal = states.masks[np.arange(len(states)), expected]
    assert len(set(expected[legal])) > 1
    assert (agent.act_batch(states) == expected)[legal].all()


@pytest.mark.slow(boundscheck=True)
@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize(
    ("own", "other", "count"),
    [
        ("awari", "oware", 1),
        ("kalah", "oware", 1),
        ("oware:quiet_limit=none", "oware", 1),
        ("kalah:seeds=6", "kalah", 1),
        ("oware", "kalah", 1),
        ("oware", "oware:quiet_limit=none", 1),
        ("oware:quiet_limit=97", "oware", 8),
    ],
)
def test_a_zip_of_another_game_is_refused_and_plays_by_transfer(
    own, other, count, normalised, tmp_path
):
    env = environment(own, count)
    model = trained(VecNormalize(env) if normalised else env)
    name = saved(model, tmp_path)
    assert_plays_as(make_agent(name, own), model)
    with pytest.raises(ValueError, match=f"not for {other}, .* transfer:ppo:") as raised:
        make_agent(name, other)
    assert own in str(raised.value).split("trained for ")[1].split(", not")[0].split(" or ")
    for transferred in f"transfer:{name}", f"transfer:{tmp_path / 'm.zip'}":
        assert_plays_as(make_agent(transferred, other), model)


@pytest.mark.parametrize(
    ("algorithm", "encoding"), [(MaskablePPO, "onehot"), (A2C, "counts"), (DQN, "planes")]
)
@pytest.mark.parametrize(("own", "other"), [("kalah", "oware"), ("oware", "kalah")])
def test_kalah_and_oware_differ_even_by_one_game_at_its_start(
    own, other, algorithm, encoding, tmp_path
):
    model = trained(environment(own, encoding=encoding, seat=0), algorithm)
    model._last_obs = model._last_original_obs = model.env.reset()
    for agent in saved(model, tmp_path), model.policy:
        make_agent(agent, own)
        with pytest.raises(ValueError, match=f"trained for .*{own}.*, not for {other}"):
            make_agent(agent, other)
        if own == "oware":
            break  # A bare policy cannot show that it did not go on from Oware to Kalah.


def test_the_command_names_both_games_in_one_line(oware, tmp_path):
    saved(trained(make_vec_env("awari", 4), MaskablePPO), tmp_path)
    ran = oware("evaluate", tmp_path / "m.zip", "--games", 2)
    assert (ran.status, ran.err.count("\n")) == (1, 1)
    assert "trained for awari" in ran.err
    assert "not for oware" in ran.err
    (advice,) = [word.rstrip(".") for word in ran.err.split() if word.startswith("transfer:")]
    assert oware("evaluate", advice, "--games", 2, "--opponents", "random").status == 0


@pytest.mark.parametrize("make", [environment, make_vec_env])
@pytest.mark.parametrize("own", ["kalah:capture_empty=true", "oware:quiet_limit=30"])
def test_a_live_model_is_refused_for_rules_that_its_observations_do_not_show(make, own):
    model, usual = trained(make(own, 2)), own.partition(":")[0]
    make_agent(model, own)
    with pytest.raises(ValueError, match=f"trained for {own}, not for {usual},"):
        make_agent(model, usual)


class Asking(BaseCallback):
    """Makes an agent of the model at the start of training and at every step."""

    def __init__(self, game):
        super().__init__()
        self.game, self.agents = game, []

    def _on_training_start(self):
        self._on_step()

    def _on_step(self):
        self.agents.append(make_agent(self.model, self.game))
        return True


@pytest.mark.slow(boundscheck=True)
@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_is_accepted_at_every_step_and_after_its_games_go_on(game, algorithm, normalised):
    env, asking = environment(game), Asking(game)
    model = trained(VecNormalize(env) if normalised else env, algorithm, callback=asking)
    assert len(asking.agents) == 49
    for _ in range(3):
        model.env.step(np.array([5]))
        assert_plays_as(make_agent(model, game), model)


@pytest.mark.slow(boundscheck=True)
def test_a_model_may_go_on_to_learn_another_game(tmp_path):
    saved(trained(environment("kalah")), tmp_path)
    model = PPO.load(tmp_path / "m.zip", environment("oware"))
    with pytest.raises(ValueError, match=r"trained for .*kalah"):
        make_agent(model, "oware")
    model.learn(48, Asking("oware"))
    assert_plays_as(make_agent(saved(model, tmp_path), "oware"), model)


def quiet_in_hundreds(seen, _seat):
    seen[-2] *= 0.6


def no_quiet_count(seen, _seat):
    seen[-2] = 0


def seat_last(seen, seat):
    seen[-1] = seat


def rows_swapped(seen, _seat):
    seen[:14] = seen[[*range(6, 12), *range(6), 13, 12]]


def quiet_doubled(seen, _seat):
    seen[-2] *= 2


class Changing(gymnasium.Wrapper):
    """It is no ObservationWrapper, so only its results can show what it does."""

    def __init__(self, env, change):
        super().__init__(env)
        self.change = change

    def reset(self, **options):
        seen, info = self.env.reset(**options)
        self.change(seen, info["seat"])
        return seen, info

    def step(self, action):
        seen, *rest, info = self.env.step(action)
        self.change(seen, info["seat"])
        return seen, *rest, info


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize("change", [quiet_in_hundreds, no_quiet_count, seat_last])
def test_a_wrapper_of_the_last_two_entries_is_refused(change, normalised, tmp_path):
    env = environment("oware", 8, lambda env: Changing(env, change))
    model = trained(VecNormalize(env) if normalised else env)
    for agent in model, saved(model, tmp_path):
        with pytest.raises(ValueError, match=YOURSELF):
            make_agent(agent, "oware")


def test_the_seat_is_refused_though_it_was_1_in_the_last_observation(tmp_path):
    model = trained(environment("kalah", 1, lambda env: Changing(env, seat_last)), steps=160)
    model._last_obs[:, -1] = 1
    with pytest.raises(ValueError, match=YOURSELF):
        make_agent(f"transfer:{saved(model, tmp_path)}", "kalah")


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize("change", [rows_swapped, quiet_doubled])
def test_a_live_model_is_refused_if_it_sees_sound_positions_that_are_not_its_own(
    change, normalised
):
    env = environment("oware", 8, lambda env: Changing(env, change), encoding="counts")
    with pytest.raises(ValueError, match="a wrapper changes what the model PPO sees of"):
        make_agent(trained(VecNormalize(env) if normalised else env, steps=16), "oware")


@pytest.mark.slow
def test_other_processes_show_their_game_and_renumbered_actions():
    def turned(env):
        return wrappers.TransformAction(env, lambda action: 5 - action, env.action_space)

    model = trained(environment("oware:quiet_limit=30", 1, turned, SubprocVecEnv), steps=16)
    try:
        with pytest.raises(ValueError, match="changes the actions"):
            make_agent(model, "oware:quiet_limit=30")
    finally:
        model.env.close()
    model = trained(environment("oware:quiet_limit=30", kind=SubprocVecEnv), steps=16)
    try:
        with pytest.raises(ValueError, match="trained for oware:quiet_limit=30, not for oware"):
            make_agent(model, "oware")
    finally:
        model.env.close()
    make_agent(model, "oware:quiet_limit=30")


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN])
def test_a_model_that_has_lost_its_last_observations_is_still_fed_as_it_was(algorithm, tmp_path):
    normalised = trained(VecNormalize(environment("kalah")), algorithm)
    saved(normalised, tmp_path)
    for agent in normalised.policy, algorithm.load(tmp_path / "m.zip", environment("kalah")):
        with pytest.raises(ValueError, match="statistics are missing"):
            make_agent(agent, "kalah")
    plain = trained(environment("kalah"), algorithm)
    saved(plain, tmp_path)
    for agent in plain.policy, algorithm.load(tmp_path / "m.zip", normalised.env):
        assert_plays_as(make_agent(agent, "kalah"), plain)


def test_named_statistics_of_another_seed_or_another_game_are_refused(tmp_path):
    name = saved(trained(VecNormalize(environment("kalah", 2))), tmp_path)
    for game, reason in ("kalah", "another model's"), ("awari", YOURSELF):
        trained(VecNormalize(environment(game, 2)), seed=7).env.save(tmp_path / "other.pkl")
        with pytest.raises(ValueError, match=reason):
            make_agent(f"{name}+{tmp_path / 'other.pkl'}", "kalah")


def test_named_statistics_are_refused_if_a_wrapper_came_after_them(tmp_path):
    class Negated(VecEnvWrapper):
        def reset(self):
            return -self.venv.reset()

        def step_wait(self):
            seen, *rest = self.venv.step_wait()
            return -seen, *rest

    name = saved(trained(Negated(VecNormalize(environment("kalah")))), tmp_path)
    with pytest.raises(ValueError, match="a wrapper changed the normalised observations"):
        make_agent(f"{name}+{tmp_path / 'vecnormalize.pkl'}", "kalah")


def test_frames_that_gymnasium_stacked_are_refused_in_mid_game_too(tmp_path):
    def stacked(env):
        return wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 2))

    model = trained(environment("oware", 1, stacked), steps=16)
    assert not np.array_equal(*np.split(model._last_obs[0], 2))
    with pytest.raises(ValueError, match=YOURSELF):
        make_agent(saved(model, tmp_path), "oware")


def test_frames_with_the_newest_first_are_refused(tmp_path):
    model = trained(VecFrameStack(environment("oware"), 2), steps=16)
    make_agent(saved(model, tmp_path), "oware")
    model._last_obs = np.roll(model._last_obs, 208)
    with pytest.raises(ValueError, match=YOURSELF):
        make_agent(saved(model, tmp_path), "oware")


def test_observations_of_finished_games_are_accepted(game, tmp_path):
    model, states = trained(environment(game), steps=16), States.initial(game, 60)
    moves = np.random.default_rng(0)
    while not states.over.all():
        states = states.play((states.masks * moves.uniform(1, 2, (60, 6))).argmax(1))
    model._last_obs = states.observe(player=np.arange(60) % 2)
    assert_plays_as(make_agent(saved(model, tmp_path), game), model)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_observations_that_are_blank_or_not_numbers_are_refused(value):
    model = trained(environment("oware", encoding="planes"), steps=16)
    model._last_obs[:] = value
    with pytest.raises(ValueError, match=YOURSELF):
        make_agent(model, "oware")


def zoo_run(folder, title, game, args=None, config=None):
    """A run folder as rl-zoo3 lays it out."""
    settings = folder / f"oware_env-{title}-v0"
    settings.mkdir()
    arguments = OrderedDict(algo="ppo", env_kwargs=args, shape=(1, 2), hook=sys.exit)
    (settings / "args.yml").write_text(yaml.dump(arguments))
    (settings / "config.yml").write_text(yaml.dump(OrderedDict(env_kwargs=config or {})))
    model = trained(VecNormalize(environment(game)), callback=CheckpointCallback(32, folder))
    model.save(folder / f"{settings.name}.zip")
    model.env.save(settings / "vecnormalize.pkl")
    return model


@pytest.mark.parametrize(
    ("game", "args", "config"),
    [
        ("kalah:capture_empty=true", {"game": "kalah", "capture_empty": True}, None),
        ("awari", None, {"game": "awari", "opponent": "random"}),
        ("oware:quiet_limit=none", {"quiet_limit": None}, {"seeds": 3}),
    ],
)
def test_an_rl_zoo3_run_plays_the_game_of_its_env_kwargs(game, args, config, tmp_path):
    model = zoo_run(tmp_path, "Oware", game, args, config)
    assert_plays_as(make_agent(tmp_path, game), model)
    with pytest.raises(ValueError, match=f"trained for {make_game(game)}, not for oware: .*transf"):
        make_agent(tmp_path, "oware")
    assert_plays_as(make_agent(f"transfer:{tmp_path}", "oware"), model)


def test_an_rl_zoo3_checkpoint_takes_its_runs_statistics(tmp_path):
    final, checkpoint = zoo_run(tmp_path, "Kalah", "kalah"), tmp_path / "rl_model_32_steps.zip"
    assert_plays_as(make_agent(checkpoint, "kalah"), PPO.load(checkpoint, final.env))


def test_a_schedule_from_an_absent_module_is_not_needed(tmp_path, monkeypatch):
    (tmp_path / "my_schedules.py").write_text("def linear(left):\n    return 3e-4 * left\n")
    with monkeypatch.context() as patched:
        patched.syspath_prepend(tmp_path)
        from my_schedules import linear

        model = trained(environment("kalah"), learning_rate=linear, clip_range=linear)
        name = saved(model, tmp_path)
        del sys.modules["my_schedules"]
    assert_plays_as(make_agent(name, "kalah"), model)


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("oware:grand_slam=capture", "oware"),
        ("oware:quiet_limit=30", "oware"),
        ("kalah:capture_empty=true", "kalah"),
        ("awari:seeds=4", "kalah"),
    ],
)
def test_a_zip_names_rules_that_its_observations_cannot_show(own, other, tmp_path):
    name = saved(trained(make_vec_env(own, 2, seed=0, on_illegal="random")), tmp_path)
    assert str(make_agent(name, own).game) == own
    with pytest.raises(ValueError, match=f"trained for {own}, not for {other}.* transfer:"):
        make_agent(name, other)


@pytest.mark.parametrize("resets", [True, False])
@pytest.mark.parametrize(
    ("first", "second"),
    [("oware", "kalah"), ("oware", "awari"), ("kalah", "kalah:capture_empty=true")],
)
def test_a_model_that_was_trained_further_plays_its_last_game(first, second, resets, tmp_path):
    options = {"n_envs": 32, "seed": 0, "on_illegal": "random", "opponent": "random"}
    saved(trained(make_vec_env(first, **options), steps=16), tmp_path)
    model = PPO.load(tmp_path / "m.zip", env=make_vec_env(second, **options))
    name = saved(model.learn(16 * 32, reset_num_timesteps=resets), tmp_path)
    assert [str(make_agent(each, second).game) for each in (name, model.policy)] == [second] * 2
    with pytest.raises(ValueError, match="not for oware"):
        make_agent(name, "oware")
