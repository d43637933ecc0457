"""On a real cluster, which lives in a process of its own and listens on loopback only."""

import json
import os
import socket
import subprocess
import sys
import tempfile

import pytest

pytestmark = pytest.mark.stacks

CLUSTER = """
import ray, sys
cluster = ray.init(
    "local", num_cpus=2, include_dashboard=False, object_store_memory=10**8, _temp_dir=sys.argv[1]
)
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
AGENTS = """
import os, pathlib, signal
import numpy as np
from oware_agents import Policy

FUSE = pathlib.Path({fuse!r})
calls = 0

def mortal(observation, mask):
    global calls
    calls += 1
    if calls == 200 and FUSE.exists():
        FUSE.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return np.random.choice(np.flatnonzero(mask))

def broken(observation, mask):
    raise KeyError("oops")

def scores(observations):
    return 9 * observations[:, :6]

policy = Policy(scores, "awari", "counts", temperature=1)
"""
BLOCKS = """
import torch
from stable_baselines3.common.torch_layers import FlattenExtractor

class Block(torch.nn.Module):
    def forward(self, seen):
        return seen[:, :6] ** 2

class Features(FlattenExtractor):
    def forward(self, seen):
        return seen**2

def scaled(factor, seen):
    return factor * seen[:, :6]
"""
NESTED = """
import functools, gymnasium, torch
from stable_baselines3 import PPO
import blocks
from oware_agents import Policy

sequential = Policy(torch.nn.Sequential(blocks.Block()), "awari", "counts")
partial = Policy(functools.partial(blocks.scaled, -1), "awari", "counts")
features = {"features_extractor_class": blocks.Features}
model = PPO("MlpPolicy", gymnasium.make("oware_env/Awari-v0"), policy_kwargs=features, seed=0)
"""


@pytest.fixture(scope="module")
def address(ray_environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    # Not tmp_path, which is too long for the names of Ray's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        command = [sys.executable, "-c", CLUSTER, folder]
        with subprocess.Popen(command, env=os.environ | ray_environment, **pipes) as cluster:
            found = cluster.stdout.readline().strip()
            assert found.startswith("127.0.0.1:")
            yield found


@pytest.fixture
def run(tmp_path, ray_environment):
    (tmp_path / "mine.py").write_text(AGENTS.format(fuse=str(tmp_path / "fuse")))

    def run(typed):
        command = [sys.executable, "-m", "oware_cli", *typed.split(), "--game", "awari", "--json"]
        options = {"cwd": tmp_path, "env": os.environ | ray_environment, "timeout": 300}
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


def untimed(ran):
    assert ran.returncode == 0, ran.stderr
    return json.loads(
        ran.stdout, object_hook=lambda part: {k: v for k, v in part.items() if "seconds" not in k}
    )


def test_a_killed_worker_changes_nothing_and_the_store_resumes_without_ray(address, run, tmp_path):
    typed = "evaluate mine:mortal --opponents random minimax:3 --games 200 --agent-version 1"
    local = untimed(run(typed))
    (tmp_path / "fuse").touch()
    assert untimed(run(f"{typed} --store run.db --ray {address}")) == local
    assert not (tmp_path / "fuse").exists()
    assert untimed(run(f"{typed} --store run.db")) == local


def test_a_rating_is_the_same_as_on_local_cores(address, run):
    assert untimed(run(f"rate minimax:5 --ray {address}")) == untimed(run("rate minimax:5"))


def test_an_agent_that_raises_on_a_worker_is_reported_with_the_position(address, run):
    ran = run(f"evaluate mine:broken --opening-moves 0 --ray {address}")
    assert ran.returncode == 1
    assert "KeyError: 'oops'" in ran.stderr
    assert "3-3-3-3-3-3-3-3-3-3-3-3-0-0-S" in ran.stderr


def test_an_address_with_no_cluster_gets_one_line(run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ran = run(f"evaluate easy --ray 127.0.0.1:{deaf.getsockname()[1]}")
    assert ran.returncode == 1
    assert ran.stderr.splitlines()[-1].startswith("oware: cannot reach a Ray cluster")


def test_a_stochastic_policy_plays_the_same_games_there(address, run):
    typed = "evaluate noisy:0.1:mine:policy --opponents sample:1:ppo --games 600 --opening-moves 0"
    local = untimed(run(typed))
    assert untimed(run(f"{typed} --ray {address}")) == local
    assert local["results"][0]["distinct_games"] > 500


def test_a_scorecard_is_the_same_as_on_local_cores(address, run):
    typed = "benchmark ppo --games 30 --starts 10 --budget 500"
    local = untimed(run(typed))
    assert untimed(run(f"{typed} --ray {address}")) == local
    assert local["scorecards"][0]["exploits"]


@pytest.mark.parametrize("agent", ["sequential", "partial", "model"])
def test_code_from_another_module_of_the_users_travels(agent, address, run, tmp_path):
    (tmp_path / "blocks.py").write_text(BLOCKS)
    (tmp_path / "nested.py").write_text(NESTED)
    typed = f"evaluate nested:{agent} --opponents random --games 40"
    assert untimed(run(f"{typed} --ray {address}")) == untimed(run(typed))
