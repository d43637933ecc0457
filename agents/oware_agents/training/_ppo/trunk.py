"""The layers that the policy and the value share.

Saved models name this class by its path, so it must keep its place and its arguments.
"""

import itertools
import math
from collections.abc import Sequence

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class Trunk(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Box, hidden: Sequence[int]) -> None:
        super().__init__(observation_space, hidden[-1])
        self.layers = nn.Sequential()
        for inputs, outputs in itertools.pairwise([math.prod(observation_space.shape), *hidden]):
            self.layers.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations.flatten(1))
