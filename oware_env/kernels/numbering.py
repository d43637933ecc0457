"""Numbering boards and positions, with no two alike."""

import math

import numpy as np

from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    MOST_SEEDS,
    PITS,
    Position,
    other_side,
    own_side,
    quiet_of,
    seeds_in,
    store,
    turn_of,
)

_QUIETS = 512  # As many as fit in a word beside the rest.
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
def key_of(position: Position) -> int:
    """A number that no other position of the game has. Quiet counts past 511 count as 511."""
    stored = number_of(position) * (MOST_SEEDS + 1) + store(own_side(position))
    return (2 * stored + turn_of(position)) * _QUIETS + min(quiet_of(position), _QUIETS - 1)
