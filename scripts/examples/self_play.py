"""PPO with one policy on both seats of the two-player batch: python self_play.py [STEPS]"""

import sys

import torch
from torch import nn
from torch.distributions import Categorical

from oware_agents import Policy, arena
from oware_env import Batch, advantages

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
GAMES, HORIZON, CLIP = 512, 16, 0.2

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(208, 128), nn.ReLU(), nn.Linear(128, 6 + 1))  # Logits, and a value.
optimizer = torch.optim.Adam(net.parameters(), lr=4e-3)


def forward(observations: torch.Tensor, masks: torch.Tensor) -> tuple[Categorical, torch.Tensor]:
    outputs = net(observations)
    return Categorical(logits=outputs[:, :6].masked_fill(masks == 0, -1e8)), outputs[:, 6]


batch = Batch("kalah", GAMES, capture_reward=0.1, opening_moves=4)
steps = [batch.reset(seed=0)]
for done in range(0, STEPS, GAMES * HORIZON):
    steps, moves, values = steps[-1:], [], []
    with torch.no_grad():
        for _ in range(HORIZON):
            seen = torch.from_numpy(steps[-1].observations), torch.from_numpy(steps[-1].masks)
            policy, value = forward(*seen)
            action = policy.sample()
            steps.append(batch.step(action.numpy()))
            moves.append((*seen, action, policy.log_prob(action)))
            values.append(value)
        values.append(net(torch.from_numpy(steps[-1].observations))[:, 6])

    # Each move's advantage is its mover's, whether the turn passed or the move earned another.
    gains = torch.from_numpy(advantages(steps, values, gamma=0.99, gae_lambda=0.6)).flatten()
    columns = [*map(torch.cat, zip(*moves, strict=True)), gains, gains + torch.cat(values[:-1])]
    optimizer.param_groups[0]["lr"] = 4e-3 * (1 - done / STEPS)
    for rows in torch.cat([torch.randperm(GAMES * HORIZON) for _ in range(2)]).split(1024):
        observations, masks, actions, old_log_probs, gain, returns = (c[rows] for c in columns)
        policy, value = forward(observations, masks)
        ratio = (policy.log_prob(actions) - old_log_probs).exp()
        gain = (gain - gain.mean()) / (gain.std() + 1e-8)
        objective = torch.minimum(gain * ratio, gain * ratio.clamp(1 - CLIP, 1 + CLIP))
        optimizer.zero_grad()
        ((value - returns) ** 2 - objective - 0.02 * policy.entropy()).mean().backward()
        optimizer.step()

trained = Policy(lambda observations: net(observations)[:, :6], "kalah", name="self-play")
print(arena.evaluate(trained, "kalah", ["random", "easy", "minimax:2"], games=1000))
