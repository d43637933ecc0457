"""Observations as new arrays, and their space."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from oware_env._support.checks import one_of
from oware_env._support.limits import require_memory
from oware_env._support.threads import Halt, spread
from oware_env.kernels.bits import MOST_PITS, WIDTHS, Position, Positions
from oware_env.kernels.observe import (
    ENCODINGS,
    Encoding,
    Floats,
    Masks,
    layout_of,
    observe_each,
    observe_one,
)
from oware_env.kernels.options import pits_of

_SECONDS_A_NUMBER = 3e-10
_FLOAT32 = np.dtype(np.float32)
_LAYOUTS = {(name, pits): layout_of(name, pits) for name in ENCODINGS for pits in WIDTHS}


def encoding_named(name: str, pits: int = MOST_PITS) -> Encoding:
    return _LAYOUTS[one_of("encoding", name, ENCODINGS), pits]


def observation_space(encoding: Encoding) -> spaces.Box:
    return spaces.Box(0.0, 1.0, encoding.shape, np.float32)


def with_mask(observation: Any, mask: Any) -> dict[str, Any]:
    return {"observation": observation, "action_mask": mask}


def space_with_mask(space: spaces.Box, pits: int) -> spaces.Dict:
    return spaces.Dict(with_mask(space, spaces.Box(0, 1, (pits,), np.int8)))


def observe(position: Position, player: int, rules: int, encoding: Encoding) -> Floats:
    observation = np.empty(encoding.size, _FLOAT32)
    observe_one(position, player, rules, encoding.code, observation)
    return observation if len(encoding.shape) == 1 else observation.reshape(encoding.shape)


def observe_batch(
    positions: Positions, rules: int, encoding: Encoding, players: NDArray[np.int64]
) -> tuple[Floats, Masks]:
    """Observations and masks for `players`."""
    code, size, shape = encoding
    require_memory("these observations", 4 * size * len(positions))
    observations = np.empty((len(positions), size), np.float32)
    masks = np.empty((len(positions), pits_of(rules)), np.int8)

    def work(part: slice, _halt: Halt) -> None:
        observe_each(positions[part], players[part], rules, code, observations[part], masks[part])

    spread(work, len(positions), size * _SECONDS_A_NUMBER)
    return observations.reshape(-1, *shape), masks
