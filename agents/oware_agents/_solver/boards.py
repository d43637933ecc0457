"""Boards without their stores: numbering them, listing them, and playing them out."""

import functools

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    LIVE,
    MOST_SEEDS,
    Position,
    add_seeds,
    make_position,
    other_side,
    own_side,
    quiet_of,
    row,
    row_total,
)
from oware_env.kernels.options import with_total_seeds

Sides = NDArray[np.int64]
Gains = NDArray[np.int8]

NO_GAIN = -100  # Below every real gain.
CHECKPOINT = 10  # Oware's tables keep the quiet counts that are multiples of this.


@inline
def seeds_on(position: Position) -> int:
    """The seeds that are still in the pits."""
    return row_total(own_side(position) + other_side(position))


@inline
def without_stores(position: Position) -> Position:
    """A live position with empty stores and player 0 to move, so that margins are gains."""
    own, other = row(own_side(position)), row(other_side(position))
    return make_position(own, other, 0, quiet_of(position), LIVE)


def played_out(rules: int) -> int:
    """The rules with so many seeds in all that no store ever holds a majority."""
    return with_total_seeds(rules, 2 * MOST_SEEDS)


@functools.cache
def rows_of(seeds: int, pits: int) -> Sides:
    """Every row of `seeds` seeds. Moving seeds forward in a row leads to an earlier one."""
    if pits == 1:
        return np.array([seeds], np.int64)
    return np.concatenate(
        [
            add_seeds(rows_of(seeds - last, pits - 1), pits - 1, last)  # type: ignore[arg-type]
            for last in range(seeds, -1, -1)
        ]
    )
