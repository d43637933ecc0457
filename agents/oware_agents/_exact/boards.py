"""Boards without their stores: numbering them, listing them, and playing them out."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from oware_env._kernels.bits import (
    LIVE,
    MOST_SEEDS,
    PITS,
    Position,
    add_seeds,
    captures_empty,
    kind_of,
    make_position,
    other_side,
    own_side,
    pack_rules,
    quiet_of,
    row,
    row_total,
    seeds_in,
)
from oware_env._kernels.jit import inline

Sides = NDArray[np.int64]
Gains = NDArray[np.int8]

NO_GAIN = -100  # Below every real gain.
CHECKPOINT = 10  # Oware's tables keep the quiet counts that are multiples of this.

_RANKS = np.array(
    [
        [math.comb(seeds + pit, pit + 1) for seeds in range(MOST_SEEDS + 1)]
        for pit in range(2 * PITS)
    ]
)


def boards_up_to(seeds: int) -> int:
    """How many boards hold at most `seeds` seeds."""
    return math.comb(seeds + 2 * PITS, 2 * PITS)


@inline
def board_number(own: int, other: int) -> int:
    """The board's place in the combinatorial number system: no gaps, and fewer seeds first."""
    number, so_far = 0, 0
    for pit in range(PITS):
        so_far += seeds_in(own, pit)
        number += _RANKS[pit, np.uint8(so_far)]
    for pit in range(PITS):
        so_far += seeds_in(other, pit)
        number += _RANKS[PITS + pit, np.uint8(so_far)]
    return number


@inline
def number_of(position: Position) -> int:
    return board_number(own_side(position), other_side(position))


@inline
def seeds_on(position: Position) -> int:
    """The seeds that are still in the pits."""
    return row_total(own_side(position) + other_side(position))


@inline
def without_stores(position: Position) -> Position:
    """A live position with empty stores and player 0 to move, so that margins are gains."""
    own, other = row(own_side(position)), row(other_side(position))
    return make_position(own, other, 0, quiet_of(position), LIVE)


def played_out(rules: int, quiet_limit: int) -> int:
    """The rules with so many seeds in all that no store ever holds a majority."""
    return pack_rules(kind_of(rules), 2 * MOST_SEEDS, quiet_limit, captures_empty(rules))


@functools.cache
def rows_of(seeds: int, pits: int = PITS) -> Sides:
    """Every row of `seeds` seeds. Moving seeds forward in a row leads to an earlier one."""
    if pits == 1:
        return np.array([seeds], np.int64)
    return np.concatenate(
        [
            add_seeds(rows_of(seeds - last, pits - 1), pits - 1, last)  # type: ignore[arg-type]
            for last in range(seeds, -1, -1)
        ]
    )
