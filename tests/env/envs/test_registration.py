"""Users' own IDs mean the same in every form, in another process and after JSON."""

import subprocess
import sys
from dataclasses import dataclass

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import FrameStackObservation

import oware_env
from oware_agents import Minimax, make_agent
from oware_env import Kalah, Oware
from oware_env.sb3 import make_vec_env

GAME = Kalah(seeds=3)
OBJECTS = {
    "game": GAME,
    "position": GAME.play(GAME.initial_state(), 0),
    "opponent": {
        Minimax(GAME, 3): np.float32(2),
        make_agent("noisy:0.5:easy", GAME): 1,
        "random": 1,
    },
    "opening_moves": np.int64(2),
    "on_illegal": "random",
    "max_episode_steps": 4,
}


def episode(env, seed=5):
    """Each observation, and whether it ran out of time, until the first game ends."""
    if isinstance(env, gymnasium.Env):
        seen = [env.reset(seed=seed)[0].tolist()]
        while not any((step := env.step(len(seen)))[2:4]):
            seen.append(step[0].tolist())
        return [*seen, step[0].tolist(), bool(step[3])]
    seen = [env.reset(seed=[seed] * env.num_envs)[0][0].tolist()]
    while not ((step := env.step([len(seen)] * env.num_envs))[2][0] or step[3][0]):
        seen.append(step[0][0].tolist())
    return [*seen, step[0][0].tolist(), bool(step[3][0])]


def sb3_episode(env):
    env.seed([5])
    seen = [env.reset()[0].tolist()]
    while not (step := env.step(np.array([len(seen)])))[2][0]:
        seen.append(step[0][0].tolist())
    return [*seen, step[3][0]["terminal_observation"].tolist(), step[3][0]["TimeLimit.truncated"]]


@pytest.mark.parametrize("env_id", ["lab/Hard-v0", "Mine-v0", "Plain"])
def test_one_call_gives_every_form_the_same_games(env_id):
    oware_env.register(env_id, **OBJECTS)
    expected = episode(gymnasium.make("oware_env/Oware-v0", **OBJECTS))
    assert (len(expected), expected[-1]) == (6, True)
    assert episode(gymnasium.make(env_id)) == episode(gymnasium.make_vec(env_id, 3)) == expected
    assert (
        sb3_episode(make_vec_env(env_id))
        == sb3_episode(make_vec_env(gymnasium.spec(env_id)))
        == expected
    )


def test_a_spec_made_from_objects_survives_json_and_another_process():
    oware_env.register("lab/Hard-v0", **OBJECTS)
    single, batch = (
        make("oware_env/Oware-v0", **OBJECTS) for make in (gymnasium.make, gymnasium.make_vec)
    )
    expected = episode(single)
    for spec in single.spec, gymnasium.spec("lab/Hard-v0"):
        assert episode(gymnasium.make(EnvSpec.from_json(spec.to_json()))) == expected
    again = EnvSpec.from_json(batch.spec.to_json())
    assert episode(gymnasium.make_vec(again)) == sb3_episode(make_vec_env(again)) == expected
    code = (
        "import sys, gymnasium as g\n"
        "env = g.make(g.envs.registration.EnvSpec.from_json(sys.argv[1]))\n"
        "print([env.reset(seed=5)[0].tolist(), env.step(1)[0].tolist()])"
    )
    command = [sys.executable, "-c", code, gymnasium.spec("lab/Hard-v0").to_json()]
    assert subprocess.run(command, capture_output=True, text=True).stdout == f"{expected[:2]}\n"


def test_an_agent_that_its_name_does_not_describe_is_never_replaced_by_that_name():
    agent = make_agent("ppo", "oware")
    agent.temperature = 5.0
    env = gymnasium.make("oware_env/Oware-v0", opponent=agent)
    assert env.unwrapped.spec.kwargs["opponent"] is agent
    with pytest.raises(TypeError):
        env.spec.to_json()


def test_wrappers_are_honoured_or_refused_with_the_way_that_works():
    stack = FrameStackObservation.wrapper_spec(stack_size=3)
    oware_env.register(
        "lab/Stack-v0", additional_wrappers=[stack], max_episode_steps=3, on_illegal="random"
    )
    expected = episode(gymnasium.make("lab/Stack-v0"))
    assert (np.shape(expected[0]), len(expected)) == ((3, 208), 5)
    assert episode(gymnasium.make_vec("lab/Stack-v0", 2)) == expected
    for env_id in "lab/Stack-v0", "CartPole-v1":
        with pytest.raises(ValueError, match=r"use stable_baselines3.*make_vec_env"):
            make_vec_env(env_id)


def test_the_aec_form_can_be_registered():
    oware_env.register_aec("lab/small-v0", GAME, position=OBJECTS["position"], max_cycles=1)
    env = pettingzoo.make("aec", "lab/small-v0")
    env.reset()
    assert env.position == OBJECTS["position"]
    env.step(0), env.step(1)
    assert all(env.truncations.values())


@pytest.mark.parametrize(
    ("register", "env_id", "options", "message"),
    [
        (oware_env.register, "oware_env/Mine-v0", {}, "of your own"),
        (oware_env.register, "a/B-v0", {"oponent": "easy"}, "did you mean 'opponent'"),
        (oware_env.register, "a/B-v0", {"game": "kalah", "seeds": 9}, "from 1 to 6"),
        (oware_env.register, "a/B-v0", {"threads": 2}, "pass it to gymnasium.make_vec"),
        (oware_env.register, "a/B-v0", {"max_episode_steps": 0}, "at least 1"),
        (oware_env.register, "a/B-v0", {"opponent": {"easy": -1}}, "weight"),
        (
            oware_env.register,
            "a/B-v0",
            {"additional_wrappers": [FrameStackObservation]},
            "wrapper_spec",
        ),
        (oware_env.register_aec, "a/b-v0", {"opponent": "easy"}, "for gymnasium.make"),
        (oware_env.register_aec, "a/b-v0", {"max_episode_steps": 9}, "max_cycles"),
    ],
)
def test_a_slip_is_refused_at_once_and_registers_nothing(register, env_id, options, message):
    with pytest.raises(ValueError, match=message):
        register(env_id, **options)
    assert env_id not in {*gymnasium.registry, *pettingzoo.aec_registry}


@pytest.mark.filterwarnings("error")
def test_an_id_can_be_registered_again_but_never_changes_its_meaning():
    for _ in range(2):
        oware_env.register("lab/Hard-v0", **OBJECTS)
    with pytest.raises(ValueError, match="give these a new version"):
        oware_env.register("lab/Hard-v0", **OBJECTS | {"max_episode_steps": 5})


def test_a_subclass_of_a_game_is_that_game_unless_it_would_change_the_rules():
    class Plain(Oware):
        pass

    @dataclass(frozen=True)
    class Decorated(Oware):
        pass

    for game in Plain(), Decorated():
        assert (game, hash(game)) == (Oware(), hash(Oware()))
        assert make_agent("ppo", game).act(game.initial_state()) == make_agent("ppo", "oware").act(
            Oware().initial_state()
        )
    assert Plain(30) != Oware()
    with pytest.raises(TypeError, match="Picky cannot replace legal_moves"):

        class Picky(Oware):
            def legal_moves(self, state):
                return super().legal_moves(state)[:1]


def test_a_bad_limit_is_refused_when_it_is_registered():
    with pytest.raises(ValueError, match="max_cycles must be a whole number"):
        oware_env.register_aec("lab/short-v0", max_cycles=0)
