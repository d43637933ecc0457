"""Numbering boards and positions, with no two alike."""

import math

import numpy as np

from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    MOST_PITS,
    MOST_SEEDS,
    WIDTHS,
    Position,
    other_side,
    own_side,
    quiet_of,
    seeds_in,
    store,
    turn_of,
)
from oware_env.kernels.options import missing_pits, pack_rules

_SIX_PITS = pack_rules("oware", 0, MOST_PITS)  # Its numbers tell narrower boards apart too.
_QUIETS = 512  # As many as fit in a word beside the rest.


def _ranks() -> np.ndarray:
    """For each board, pit and running total. A pit that the board lacks adds nothing."""
    counts = [
        [math.comb(n + pit, pit + 1) for n in range(MOST_SEEDS + 1)] for pit in range(2 * MOST_PITS)
    ]
    table = np.zeros((len(WIDTHS), 2, MOST_PITS, MOST_SEEDS + 1), np.int64)
    for missing, pits in enumerate(WIDTHS):
        table[missing, :, :pits] = counts[:pits], counts[pits : 2 * pits]
    return table


_RANKS = _ranks()


def boards_up_to(seeds: int, pits: int) -> int:
    """How many boards of `pits` a side hold at most `seeds` seeds."""
    return math.comb(seeds + 2 * pits, 2 * pits)


@inline
def board_number(own: int, other: int, rules: int) -> int:
    """The board's place in the combinatorial number system: no gaps, and fewer seeds first."""
    number, so_far, board = 0, 0, np.uint8(missing_pits(rules))
    for pit in range(MOST_PITS):
        so_far += seeds_in(own, pit)
        number += _RANKS[board, 0, pit, np.uint8(so_far)]
    for pit in range(MOST_PITS):
        so_far += seeds_in(other, pit)
        number += _RANKS[board, 1, pit, np.uint8(so_far)]
    return number


@inline
def number_of(position: Position, rules: int) -> int:
    return board_number(own_side(position), other_side(position), rules)


@inline
def key_of(position: Position) -> int:
    """A number that no other position of the game has. Quiet counts past 511 count as 511."""
    stored = number_of(position, _SIX_PITS) * (MOST_SEEDS + 1) + store(own_side(position))
    return (2 * stored + turn_of(position)) * _QUIETS + min(quiet_of(position), _QUIETS - 1)
