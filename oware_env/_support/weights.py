"""A plain network's weights, and their file: safetensors, with metadata that says what it plays.

`oware_agents` reads the file, and plays it.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from oware_env._core.game import Game

FORMAT = "oware-env-weights"
VERSION = 2  # Version 1 is the same, but has no scaling, and no value for ppo.

Floats = NDArray[np.float32]


class NotExportableError(ValueError):
    """A policy that is not a plain stack of linear layers."""


class Layer(NamedTuple):
    """As in `torch.nn.Linear`, `weight` has a row for each output."""

    weight: Floats
    bias: Floats


class Weights(NamedTuple):
    """All that a weights file holds. The fields are the arguments of `Network`."""

    agent: str
    game: "Game"
    encoding: str
    activation: str
    layers: Sequence[Layer]
    scaling: Floats | None

    def to_bytes(self) -> bytes:
        import safetensors.numpy  # Late, so that importing the environments does not wait for it.

        tensors = {
            f"layers.{depth}.{part}": np.ascontiguousarray(array, np.float32)
            for depth, layer in enumerate(self.layers)
            for part, array in layer._asdict().items()
        }
        if self.scaling is not None:
            tensors["scaling"] = self.scaling
        metadata = {
            "format": FORMAT,
            "version": str(VERSION),
            "agent": self.agent,
            "game": self.game.name,
            "rules": json.dumps(self.game.options),
            "encoding": self.encoding,
            "activation": self.activation,
        }
        metadata["sha256"] = checksum(metadata, tensors)
        return safetensors.numpy.save(tensors, metadata)


def checksum(metadata: dict[str, str], tensors: dict[str, Floats]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode() + tensor.tobytes())
    return digest.hexdigest()
