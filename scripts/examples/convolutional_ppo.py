"""MaskablePPO with a small convolutional network, on the `planes` encoding."""

import sys

import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from oware_agents.arena import evaluate
from oware_env.sb3 import make_vec_env


class Convolutions(BaseFeaturesExtractor):
    def __init__(self, space: spaces.Box) -> None:
        super().__init__(space, features_dim=128)
        rows, pits, channels = space.shape
        self.layers = nn.Sequential(
            nn.Conv2d(channels, 16, (1, 3), padding="same"),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(16 * rows * pits, 128),
            nn.ReLU(),
        )

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return self.layers(planes.permute(0, 3, 1, 2))  # Torch wants the channels first.


steps = int(sys.argv[1]) if sys.argv[1:] else 200_000
options = {"encoding": "planes", "capture_reward": 0.2, "opening_moves": 4}
env = make_vec_env("oware_env/Oware-Easy-v0", n_envs=256, seed=0, env_kwargs=options)
model = MaskablePPO(
    "MlpPolicy",
    env,
    learning_rate=3e-3,
    n_steps=16,
    batch_size=512,
    n_epochs=2,
    gamma=0.98,
    gae_lambda=0.6,
    ent_coef=0.02,
    policy_kwargs={"features_extractor_class": Convolutions, "net_arch": []},
    seed=0,
    device="cpu",
)
model.learn(steps)
print(evaluate(model, "oware", "easy", games=1000, seed=1))
