"""A plain network's weights, and their file: safetensors, with metadata that says what it plays.

`oware_agents` reads the file, and plays it. A league's file holds its snapshots in the same way.
"""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._support.files import read_tensors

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
        tensors = layer_tensors(self.layers, "layers.")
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
        return with_checksum(metadata, tensors)


def layer_tensors(layers: Sequence[Layer], prefix: str) -> dict[str, Floats]:
    """Each weight and bias by its name in a file, such as PREFIX0.bias."""
    return {
        f"{prefix}{depth}.{part}": np.ascontiguousarray(array, np.float32)
        for depth, layer in enumerate(layers)
        for part, array in layer._asdict().items()
    }


def layers_in(tensors: dict[str, Floats], prefix: str, count: int) -> list[Layer]:
    """This undoes `layer_tensors`."""
    return [
        Layer(*(np.asarray(tensors[f"{prefix}{depth}.{part}"]) for part in Layer._fields))
        for depth in range(count)
    ]


def with_checksum(metadata: dict[str, str], tensors: dict[str, Floats]) -> bytes:
    """The contents of a safetensors file, for `read_checked`."""
    import safetensors.numpy  # Late, so that importing the environments does not wait for it.

    return safetensors.numpy.save(tensors, metadata | {"sha256": checksum(metadata, tensors)})


def read_checked(path: Path, kind: str, newest: int) -> tuple[dict[str, str], dict[str, Floats]]:
    """As `read_tensors`, for a file that must match its checksum."""
    metadata, tensors = read_tensors(path, kind, newest)
    if metadata.pop("sha256", None) != checksum(metadata, tensors):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    return metadata, tensors


def checksum(metadata: dict[str, str], tensors: dict[str, Floats]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode() + tensor.tobytes())
    return digest.hexdigest()
