"""What a search can know of Oware's moves without playing them.

These only ever rule moves out. Whatever might capture or end the game is played by the rules.
"""

from typing import Any

import numpy as np

from oware_env._support.jit import inline
from oware_env.kernels import bits
from oware_env.kernels.bits import MOST_PITS, MOST_SEEDS, NO_MOVES, WIDTHS, Position
from oware_env.kernels.options import OWARE, kind_of, missing_pits
from oware_env.kernels.rules import OTHER_ROW, SOWING, quiet_moves_left

_ANY_PIT = bits.with_move(NO_MOVES, MOST_PITS)  # A seventh pit, which always counts as thin.


def _landings() -> np.ndarray:
    """For each sowing, the opponent's pit where it ends, as a set, in the byte of its own pit."""
    table = np.zeros((len(WIDTHS), MOST_PITS, MOST_SEEDS + 1), np.int64)
    for missing, pit in np.ndindex(table.shape[:2]):
        _, gains, last = SOWING[missing, OWARE, pit].T
        target = (last - OTHER_ROW).clip(0)
        lapped = bits.seeds_in(gains, target) > 1  # It may then have held no seed before.
        landing: Any = np.where(lapped, _ANY_PIT, bits.with_move(NO_MOVES, target))
        table[missing, pit] = bits.add_seeds(0, pit, landing * (last >= OTHER_ROW))
    return table


_LANDINGS = _landings()


@inline
def _has_two_pits(side: int) -> bool:
    return bits.take_first(bits.occupied_pits(side))[1] != NO_MOVES


@inline
def non_capturing_moves(position: Position, rules: int, plies: int) -> int:
    """Legal moves of a live position that capture nothing, and after which the game goes on.

    With `plies` of 2, no reply to one can add to the mover's store either.
    """
    if kind_of(rules) != OWARE:
        return NO_MOVES
    own, other = bits.own_side(position), bits.other_side(position)
    # A side with two pits in play keeps a seed whatever it sows, so nobody is left to be fed.
    fed = _has_two_pits(other) if plies == 2 else bits.row(other) != 0
    if not (fed & _has_two_pits(own) & (quiet_moves_left(position, rules, plies + 1) > plies)):
        return NO_MOVES
    landings, board = 0, np.uint8(missing_pits(rules))
    for pit in range(MOST_PITS):
        landings += _LANDINGS[board, pit, np.uint8(bits.seeds_in(own, pit))]
    threats = bits.in_both(landings, bits.in_each_pit(bits.thin_pits(other) + _ANY_PIT))
    return bits.in_both(bits.occupied_pits(own), bits.empty_pits(threats))
