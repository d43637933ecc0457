"""An agent's memory lasts through each game, and does not grow with the games that have ended."""

import pickle
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from oware_agents import Agent, Policy

MANUAL = Path(__file__).parents[3] / "docs" / "policies.md"


class Counting(Agent):
    remembers = True

    def choose(self, view):
        self.moves = self.load_memory(view, 1) + 1
        self.save_memory(view, self.moves)
        return view.masks.argmax(1)


def started(opponent, count, **options):
    options |= {"opponent": opponent, "seat": 1, "autoreset_mode": "SameStep"}
    env = gymnasium.make_vec("oware_env/Oware-v0", count, **options).unwrapped
    env.reset(seed=0)
    return env


def play(env, steps):
    for _ in range(steps):
        env.step(env.action_masks().argmax(1))


def test_the_manuals_recurrent_policy_has_flat_memory_as_an_opponent(monkeypatch):
    monkeypatch.setattr("oware_env._agents.agent._FEWEST_MOVES_KEPT", 1)
    manual = {"Policy": Policy, "torch": torch}
    exec(re.search(r"class Recurrent.*?\n\n\n", MANUAL.read_text(), re.DOTALL)[0], manual)
    torch.manual_seed(0)
    policy = manual["Recurrent"](torch.nn.GRUCell(208, 32), torch.nn.Linear(32, 6))
    env, weights, sizes = (
        started(policy, 128, opening_moves=20),
        len(pickle.dumps(vars(policy))),
        [],
    )
    for _ in range(3):
        play(env, 200)
        sizes.append(len(pickle.dumps(vars(policy))) - weights)
    assert 0 < sizes[2] < 1.3 * sizes[0]


def test_no_live_game_is_forgotten_when_many_environments_share_an_agent():
    agent = Counting("oware", "counting")
    envs = [started(agent, 1024) for _ in range(24)]
    for moves in 2, 3:
        for env in envs:
            play(env, 1)
            assert np.all(agent.moves == moves)


def test_a_game_that_waited_too_long_is_an_error_and_not_a_blank_memory(monkeypatch):
    monkeypatch.setattr("oware_env._agents.agent._FEWEST_MOVES_KEPT", 1)
    agent = Counting("oware", "counting")
    waiting = started(agent, 2)
    play(started(agent, 2), 100)
    with pytest.raises(RuntimeError, match="has not seen in its last 128 moves"):
        play(waiting, 1)
