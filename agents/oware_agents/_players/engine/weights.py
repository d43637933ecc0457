"""The fitted weights of the evaluation, and the files that hold them."""

import functools
from pathlib import Path

import numpy as np

from oware_agents._players.engine.evaluation import LARGEST_OUTPUT_WEIGHT, LARGEST_ROW_WEIGHT
from oware_agents._players.engine.memory import WEIGHTS, Weights
from oware_env._support.formats import read_tensors

FORMAT = "oware-env engine weights"
VERSION = 1
LARGEST = {"rows": LARGEST_ROW_WEIGHT, "outputs": LARGEST_OUTPUT_WEIGHT, "seed_values": 1000}


@functools.cache
def shipped_weights(game_name: str) -> Weights:
    return read_weights(Path(__file__).parent / "fitted" / f"{game_name}.safetensors")


def read_weights(path: Path) -> Weights:
    _, weights = read_tensors(path, FORMAT, VERSION)
    for name, kind, shape in WEIGHTS:
        found = weights.get(name)
        if found is None or (found.dtype, found.shape) != (kind, shape):
            raise ValueError(f"{path} is damaged: {name} must be int16 of shape {shape}")
        if np.abs(found.astype(np.int64)).max() > LARGEST[name]:
            raise ValueError(f"{path} is damaged: {name} must be within ±{LARGEST[name]}")
    return weights
