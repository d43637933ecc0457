"""Masked PPO in one file, on the Gymnasium vector environment: python single_file_ppo.py [STEPS]"""

import sys

import gymnasium
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from oware_agents.arena import evaluate

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
GAMES, HORIZON, GAMMA, LAMBDA, CLIP = 512, 16, 0.98, 0.6, 0.2

# In SameStep mode every step is a real transition, so none has to be left out of the rollout.
envs = gymnasium.make_vec(
    "oware_env/Oware-Easy-v0", GAMES, autoreset_mode="SameStep", capture_reward=0.2
)
torch.manual_seed(0)
net = nn.Sequential(nn.Linear(208, 128), nn.ReLU(), nn.Linear(128, 6 + 1))
optimizer = torch.optim.Adam(net.parameters(), lr=4e-3)


def forward(observations: torch.Tensor, masks: torch.Tensor) -> tuple[Categorical, torch.Tensor]:
    outputs = net(observations)
    return Categorical(logits=outputs[..., :6].masked_fill(masks == 0, -1e8)), outputs[..., 6]


observation, info = envs.reset(seed=0)
for _ in range(STEPS // (GAMES * HORIZON)):
    rollout = []
    with torch.no_grad():
        for _ in range(HORIZON):
            seen = torch.from_numpy(observation), torch.from_numpy(info["action_mask"])
            policy, value = forward(*seen)
            action = policy.sample()
            observation, reward, ended, _, info = envs.step(action.numpy())
            outcome = torch.from_numpy(reward), torch.from_numpy(~ended)
            rollout.append((*seen, action, policy.log_prob(action), value, *outcome))
        *inputs, values, rewards, going_on = map(torch.stack, zip(*rollout, strict=True))
        advantages, advantage = torch.zeros_like(rewards), torch.zeros(GAMES)
        next_value = net(torch.from_numpy(observation))[:, 6]
        for t in reversed(range(HORIZON)):
            future = GAMMA * going_on[t] * (next_value + LAMBDA * advantage)
            advantages[t] = advantage = rewards[t] + future - values[t]
            next_value = values[t]

    columns = [column.flatten(0, 1) for column in (*inputs, advantages, advantages + values)]
    for rows in torch.cat([torch.randperm(GAMES * HORIZON) for _ in range(2)]).split(1024):
        observations, masks, actions, old_log_probs, gains, returns = (c[rows] for c in columns)
        policy, value = forward(observations, masks)
        ratio = (policy.log_prob(actions) - old_log_probs).exp()
        gains = (gains - gains.mean()) / (gains.std() + 1e-8)
        objective = torch.minimum(gains * ratio, gains * ratio.clamp(1 - CLIP, 1 + CLIP))
        optimizer.zero_grad()
        ((value - returns) ** 2 - objective - 0.02 * policy.entropy()).mean().backward()
        optimizer.step()


@torch.no_grad()
def trained(observation: np.ndarray, mask: np.ndarray) -> int:
    return int(np.where(mask, net(torch.from_numpy(observation))[:6], -np.inf).argmax())


print(evaluate(trained, "oware", ["random", "easy"], games=100))
