"""The fitted weights of the evaluation, and the files that hold them."""

import functools
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from oware_agents._engine.evaluation import LARGEST_OUTPUT_WEIGHT, LARGEST_ROW_WEIGHT
from oware_agents._engine.memory import WEIGHTS
from oware_env._files import replacing

FORMAT = "oware-env engine weights"
VERSION = 1
LARGEST = {"rows": LARGEST_ROW_WEIGHT, "outputs": LARGEST_OUTPUT_WEIGHT, "seed_values": 1000}

Weights = dict[str, NDArray[np.int16]]


def shipped_path(game_name: str) -> Path:
    return Path(__file__).parent / "fitted" / f"{game_name}.safetensors"


@functools.cache
def shipped_weights(game_name: str) -> Weights:
    return read_weights(shipped_path(game_name))


def write_weights(path: Path, weights: Weights, **notes: str) -> None:
    metadata = notes | {"format": FORMAT, "version": str(VERSION)}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(weights, metadata))


def read_weights(path: Path) -> Weights:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata, weights = file.metadata() or {}, {k: file.get_tensor(k) for k in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged, or does not hold {FORMAT}: {error}") from None
    if metadata.get("format") != FORMAT:
        raise ValueError(f"{path} does not hold {FORMAT}")
    if metadata.get("version") != str(VERSION):
        raise ValueError(
            f"{path} holds version {metadata.get('version')} of the {FORMAT}, "
            f"but this release reads version {VERSION}"
        )
    for name, kind, shape in WEIGHTS:
        found = weights.get(name)
        if found is None or (found.dtype, found.shape) != (kind, shape):
            raise ValueError(f"{path} is damaged: {name} must be int16 of shape {shape}")
        if np.abs(found.astype(np.int64)).max() > LARGEST[name]:
            raise ValueError(f"{path} is damaged: {name} must be within ±{LARGEST[name]}")
    return weights
