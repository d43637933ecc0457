"""The examples for other trainers. Their environments raise on any illegal move."""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "scripts" / "examples"


@pytest.mark.stacks
@pytest.mark.parametrize(("stack", "rounds"), [("rllib", 2), ("tianshou", 5), ("torchrl", 20)])
def test_a_trainer_takes_steps_with_no_illegal_move(stack, rounds, tmp_path, ray_environment):
    script = EXAMPLES / f"with_{stack}.py"
    assert 'on_illegal="raise"' in script.read_text()
    done = subprocess.run(
        [sys.executable, script, str(rounds)],
        env=os.environ | ray_environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "IllegalMoveError" not in done.stdout + done.stderr
    progress = re.findall(r"^(\d+) steps, loss (\S+)$", done.stdout, re.MULTILINE)
    assert len(progress) == rounds
    assert int(progress[-1][0]) > 500
    assert all(math.isfinite(float(loss)) for _, loss in progress)


@pytest.mark.stacks
def test_rl_zoo3_trains_by_id_and_its_run_folder_is_rated_as_it_was_trained(oware, tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

    from oware_agents.arena import rate

    env_id = "oware_env/Kalah-Random-v0"
    settings = "{policy: MlpPolicy, n_timesteps: 512, n_steps: 64, normalize: true, frame_stack: 2}"
    (tmp_path / "zoo.yml").write_text(f"{env_id}: {settings}")
    flags = ["--algo", "ppo", "--env", env_id, "--gym-packages", "oware_env", "--conf", "zoo.yml"]
    command = [sys.executable, "-m", "rl_zoo3.train", *flags, "--eval-freq", "256", "--seed", "0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    (folder,), name = (tmp_path / "logs" / "ppo").iterdir(), env_id.replace("/", "-")

    env = VecNormalize.load(folder / name / "vecnormalize.pkl", make_vec_env(env_id))
    expected = rate(PPO.load(folder / f"{name}.zip", VecFrameStack(env, 2)), "kalah", games=100)
    for agent in folder, f"ppo:{folder}":
        rated = json.loads(oware("rate", agent, "--game", "kalah", "--games", 100, "--json").out)
        assert [r["pairs"] for r in rated["results"]] == [list(r.pairs) for r in expected.results]
    assert oware("rate", folder / "best_model.zip", "-g", "kalah", "--games", 10).status == 0
    assert "was trained for kalah, not for oware" in oware("rate", folder).err


@pytest.mark.stacks
def test_a_jitted_jax_function_plays_as_numpy_does_and_compiles_for_few_sizes():
    import jax
    import numpy as np

    from oware_agents import Policy
    from oware_agents.arena import evaluate

    weights, sizes = np.random.default_rng(0).integers(99, size=(208, 6)).astype("f"), []
    weights[192:] = 0  # Whole numbers add up alike in any order.

    @jax.jit
    def network(observations):
        sizes.append(len(observations))
        return observations @ weights

    ours, theirs = (
        evaluate(
            Policy(function, "oware", temperature=50, name="net"), "oware", "random", games=200
        )
        for function in (lambda seen: seen @ weights, network)
    )
    assert ours == theirs
    assert len(sizes) <= 10
