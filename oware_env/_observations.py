"""Observations as new arrays, and their space."""

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from oware_env._checks import one_of
from oware_env._kernels.bits import PITS, Position, Positions, columns, turn_of
from oware_env._kernels.observe import SIZES, Floats, Masks, observe_each, observe_one
from oware_env._threads import Halt, spread

_SECONDS_A_NUMBER = 3e-10
_FLOAT32 = np.dtype(np.float32)


def observation_size(encoding: str) -> int:
    return SIZES[one_of("encoding", encoding, SIZES)]


def observation_space(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


def observe(position: Position, player: int, rules: int, size: int) -> Floats:
    observation = np.empty(size, _FLOAT32)
    observe_one(position, player, rules, observation)
    return observation


def observe_batch(
    positions: Positions, rules: int, size: int, players: NDArray[np.int64] | None = None
) -> tuple[Floats, Masks]:
    """Observations and masks for `players`: by default, whoever is to move."""
    observers = turn_of(columns(positions)) if players is None else players
    observations = np.empty((len(positions), size), np.float32)
    masks = np.empty((len(positions), PITS), np.int8)

    def work(part: slice, _halt: Halt) -> None:
        observe_each(positions[part], observers[part], rules, observations[part], masks[part])  # type: ignore[index]

    spread(work, len(positions), size * _SECONDS_A_NUMBER)
    return observations, masks
