"""What the evaluation is told about a position. Each feature picks one row of the weights.

Nothing here depends on how many seeds a game starts with, so one set of weights serves every
option of a game of six pits. A change to this file needs new weights, and a new `weights.VERSION`.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    MOST_PITS,
    MOST_SEEDS,
    Position,
    add_seeds,
    empty_pits,
    in_both,
    occupied_pits,
    other_side,
    own_side,
    quiet_of,
    row_total,
    seeds_in,
    thin_pits,
)
from oware_env.kernels.options import AWARI, KALAH, OWARE, kind_of
from oware_env.kernels.rules import margin, quiet_moves_left
from oware_env.kernels.sowing import OTHER_ROW, SOWING

# Larger counts than these are too rare to learn apart.
_PIT_ROWS = 28
_FULLEST_ROW = 35
_WIDEST_LEAD = 24
_LONGEST_CLOCK = 60
_CLOCK_STEP = 3

# Where each kind of feature starts among one side's rows, and then among those that both share.
_KEPT = MOST_PITS * _PIT_ROWS
_MOBILITY = _KEPT + _FULLEST_ROW + 1
_THREATS = _MOBILITY + 2**MOST_PITS
_ROWS_A_SIDE = _THREATS + 2**MOST_PITS
_LEAD = 2 * _ROWS_A_SIDE
_CLOCK = _LEAD + 2 * _WIDEST_LEAD + 1

ROWS = _CLOCK + _LONGEST_CLOCK // _CLOCK_STEP + 1
_FEATURES_A_SIDE = MOST_PITS + 3
FEATURES = 2 * _FEATURES_A_SIDE + 2
PHASES = 12
_SEEDS_A_PHASE = 4

Features = NDArray[np.uint16]


def _aim_table() -> np.ndarray:
    """For each sowing, a side with one seed where it ends, if a capture could start there."""
    table = np.zeros((3, MOST_PITS, MOST_SEEDS + 1), np.int64)
    for kind, pit, seeds in itertools.product(
        (OWARE, AWARI, KALAH), range(MOST_PITS), range(1, MOST_SEEDS + 1)
    ):
        last = int(SOWING[0, kind, pit, seeds, 2])
        target = last - OTHER_ROW if kind == OWARE else last
        if 0 <= target < MOST_PITS:
            table[kind, pit, seeds] = add_seeds(0, target, 1)
    return table


_AIM = _aim_table()


@inline
def _threats(side: int, facing: int, kind: int) -> int:
    """The pits where a move of `side` would end and, as they stand, probably capture."""
    aimed = 0
    for pit in range(MOST_PITS):
        aimed += _AIM[np.uint8(kind), pit, np.uint8(seeds_in(side, pit))]
    return in_both(occupied_pits(aimed), thin_pits(facing) if kind == OWARE else empty_pits(side))


@inline
def _describe_side(side: int, facing: int, kind: int, seat: int, features: Features) -> None:
    row, slot = seat * _ROWS_A_SIDE, seat * _FEATURES_A_SIDE
    for pit in range(MOST_PITS):
        features[slot + pit] = row + pit * _PIT_ROWS + min(seeds_in(side, pit), _PIT_ROWS - 1)
    features[slot + MOST_PITS] = row + _KEPT + min(row_total(side), _FULLEST_ROW)
    features[slot + MOST_PITS + 1] = row + _MOBILITY + occupied_pits(side)
    features[slot + MOST_PITS + 2] = row + _THREATS + _threats(side, facing, kind)


@inline
def describe(position: Position, rules: int, features: Features, most_quiet: int = 0) -> None:
    """Fill `features` with the rows for a live position, as the player to move sees it.

    Where no quiet limit is near, the clock still runs for `most_quiet` moves after a capture.
    """
    own, other, kind = own_side(position), other_side(position), kind_of(rules)
    lead = min(max(margin(position), -_WIDEST_LEAD), _WIDEST_LEAD)
    longest = _LONGEST_CLOCK - min(quiet_of(position), most_quiet)
    clock = np.uint8(quiet_moves_left(position, rules, longest)) // np.uint8(_CLOCK_STEP)
    _describe_side(own, other, kind, 0, features)
    _describe_side(other, own, kind, 1, features)
    features[FEATURES - 2] = _LEAD + _WIDEST_LEAD + lead
    features[FEATURES - 1] = _CLOCK + np.int64(clock)


@inline
def phase_of(position: Position) -> int:
    """How full the board still is, from 0 to PHASES - 1."""
    seeds = row_total(own_side(position)) + row_total(other_side(position))
    return min(seeds // _SEEDS_A_PHASE, PHASES - 1)
