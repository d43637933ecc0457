"""Q-learning by self-play on the two-player batch: python self_play.py [STEPS]"""

import sys

import numpy as np
import torch
from torch import nn

from oware_agents.arena import evaluate
from oware_env import Batch, BatchStep

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
GAMES, GAMMA, EXPLORATION = 256, 0.9, 0.2

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(208, 128), nn.ReLU(), nn.Linear(128, 6))
optimizer = torch.optim.Adam(net.parameters(), lr=3e-3)


def move_values(step: BatchStep) -> torch.Tensor:
    values = net(torch.from_numpy(step.observations))
    return values.masked_fill(torch.from_numpy(step.masks == 0), -torch.inf)


batch, games = Batch("kalah", GAMES, capture_reward=0.1), np.arange(GAMES)
before = batch.reset(seed=0)
for _ in range(STEPS // GAMES):
    values = move_values(before)
    any_legal = torch.multinomial(torch.from_numpy(before.masks).float(), 1)[:, 0]
    actions = torch.where(torch.rand(GAMES) < EXPLORATION, any_legal, values.argmax(1))
    after = batch.step(actions.numpy())

    # The next value is the next mover's: the same player's after an extra move, else the rival's.
    sign = np.where(after.turns == before.turns, 1, -1) * ~after.terminated
    future = move_values(after).detach().max(1).values.numpy()
    target = after.rewards[games, before.turns] + GAMMA * sign * future
    optimizer.zero_grad()
    nn.functional.mse_loss(values[games, actions], torch.from_numpy(target).float()).backward()
    optimizer.step()
    before = after


@torch.no_grad()
def trained(observation: np.ndarray, mask: np.ndarray) -> int:
    return int(np.where(mask, net(torch.from_numpy(observation)), -np.inf).argmax())


print(evaluate(trained, "kalah", ["random", "easy"], games=100))
