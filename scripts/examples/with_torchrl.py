"""Masked policy gradients in TorchRL, by self-play: python with_torchrl.py [ROUNDS]"""

import sys

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor

from oware_env import kalah_v0

env = PettingZooWrapper(
    kalah_v0.env(on_illegal="raise"),
    group_map={"players": ["player_0", "player_1"]},
    use_mask=True,
    categorical_actions=True,
    seed=0,
)
net = nn.Sequential(nn.Linear(208, 128), nn.ReLU(), nn.Linear(128, 6))
actor = ProbabilisticActor(
    TensorDictModule(net, [("players", "observation", "observation")], [("players", "logits")]),
    in_keys={"logits": ("players", "logits"), "mask": ("players", "action_mask")},
    out_keys=[("players", "action")],
    distribution_class=MaskedCategorical,
    default_interaction_type="random",
)
optimizer = torch.optim.Adam(net.parameters(), lr=1e-3)

steps = 0
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 200):
    with torch.no_grad():
        game = env.rollout(1000, actor)
    results = game["next", "players", "reward"].sum(0)[:, 0]
    log_probs = actor.get_dist(game).log_prob(game["players", "action"])
    # Both players choose on every step; "mask" marks the one whose choice was played.
    loss = -(log_probs * results)[game["players", "mask"]].mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    steps += len(game)
    print(f"{steps} steps, loss {loss:.3f}")
