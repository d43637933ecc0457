"""The `slots` encoding, which zero networks read: fifteen fields, each one-hot over forty slots.

The fields are the mover's pits and store, the opponent's pits and store, and the moves left
before the quiet limit. With one input a field, the first layer is a sum of fifteen rows. A
narrower board has the same fields, with some always empty.
"""

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline
from oware_env.kernels.bits import STORE, Position, other_side, own_side, seeds_in
from oware_env.kernels.rules import quiet_moves_left

Rows = NDArray[np.int64]

_SIDE = STORE + 1
FIELDS = 2 * _SIDE + 1
SLOTS = 40
SLOTS_SIZE = FIELDS * SLOTS
SLOTS_CODE = -1  # No environment's encoding has it.
_COUNTED_SINGLY = 20  # Further from the quiet limit than this, two counts share a slot.


@inline
def _row(field: int, count: int) -> int:
    return field * SLOTS + min(count, SLOTS - 1)


@inline
def _clock(position: Position, rules: int) -> int:
    left = quiet_moves_left(position, rules, 2 * SLOTS)
    return min(left, (left + _COUNTED_SINGLY) // 2)


@inline
def write_slots(position: Position, rules: int, rows: Rows) -> None:
    """Write the index of each field's one input that is set."""
    for pit in range(_SIDE):
        rows[pit] = _row(pit, seeds_in(own_side(position), pit))
        rows[_SIDE + pit] = _row(_SIDE + pit, seeds_in(other_side(position), pit))
    rows[FIELDS - 1] = _row(FIELDS - 1, _clock(position, rules))
