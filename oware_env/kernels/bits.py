"""The board in bits. Each of its shifts and masks lives here, behind a name.

A *side* is one player's half of the board in a word: pits 0-5 in bytes 0-5, the store in byte 6.
On a narrower board the last pits stay empty.
No count passes 72, so bytes never carry, and adding two sides adds them pit by pit.

A *position* is three words, seen by the player to move: that player's side, the other side, and
a status that holds the turn, how the game ended, and the quiet count.

A *move set* has one bit an action, and so has any other set of pits. A *ranking* has one byte an
action, for ordering moves.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from oware_env._support.jit import inline

Position = tuple[int, int, int]
POSITION_TYPE = types.UniTuple(types.int64, 3)  # For the signature of a kernel.
Positions = NDArray[np.int64]  # Shape (n, 3): a position a row.

FEWEST_PITS, MOST_PITS = 2, 6
WIDTHS = range(MOST_PITS, FEWEST_PITS - 1, -1)  # Tables list the boards by how many pits they lack.
STORE = 6  # The store's place in a side, as if it were a seventh pit.
MOST_SEEDS = 72
LIVE, MAJORITY, QUIET_LIMIT, NO_LEGAL_MOVE, EMPTY_ROW, REPETITION = range(6)

_ONE_IN_EACH_PIT = 0x0101_0101_0101
_ROW = 0xFF * _ONE_IN_EACH_PIT
_GATHER = 0x0102_0408_1020_4080  # Multiplying moves bit 0 of byte i to bit 56 + i.
_SEEDS_TO_CROSS = 0x0102_0304_0506  # Pit i of six needs 6 - i seeds to leave its row.


# Sides


@inline
def seeds_in(side: int, pit: int) -> int:
    return (side >> (8 * pit)) & 0xFF


@inline
def store(side: int) -> int:
    return side >> (8 * STORE)


@inline
def row(side: int) -> int:
    """The side without its store: zero when the row is empty."""
    return side & _ROW


@inline
def row_total(side: int) -> int:
    low_three = (side + (side >> 24)) & 0xFF_FFFF
    return ((low_three * 0x01_0101) >> 16) & 0xFF


@inline
def add_seeds(side: int, pit: int, seeds: int) -> int:
    return side + (seeds << (8 * pit))


@inline
def emptied(side: int, pit: int) -> int:
    return side & ~(0xFF << (8 * pit))


@inline
def swept(side: int) -> int:
    """The side with its row added to its store."""
    return add_seeds(side - row(side), STORE, row_total(side))


@inline
def _pits_holding(side: int, least: int) -> int:
    reached = ((row(side) + 0x80 * _ONE_IN_EACH_PIT - least) >> 7) & _ONE_IN_EACH_PIT
    return ((reached * _GATHER) >> 56) & 0x3F


@inline
def occupied_pits(side: int) -> int:
    """The move set of pits that hold a seed."""
    return _pits_holding(side, _ONE_IN_EACH_PIT)


@inline
def crossing_pits(side: int, missing: int) -> int:
    """The move set of pits whose seeds reach past the end of a row that lacks `missing` pits."""
    return occupied_pits(side) & _pits_holding(side, _SEEDS_TO_CROSS >> 8 * missing)


@inline
def empty_pits(side: int) -> int:
    return occupied_pits(side) ^ 0x3F


@inline
def thin_pits(side: int) -> int:
    """The pits that hold one seed or two."""
    return occupied_pits(side) ^ _pits_holding(side, 3 * _ONE_IN_EACH_PIT)


@inline
def in_each_pit(count: int) -> int:
    """A side with `count`, which is under 128, in every pit."""
    return count * _ONE_IN_EACH_PIT


@inline
def in_both(pits: int, others: int) -> int:
    return pits & others


def pack_side(pits: Sequence[int], stored: int) -> int:
    return int.from_bytes(bytes(pits), "little") | stored << 8 * STORE


def unpack_row(side: int, pits: int) -> tuple[int, ...]:
    return tuple(row(side).to_bytes(pits, "little"))


# Positions


@inline
def make_position(own: int, other: int, turn: int, quiet: int, ending: int) -> Position:
    return own, other, turn | (ending << 1) | (quiet << 8)


@inline
def own_side(position: Position) -> int:
    return position[0]


@inline
def other_side(position: Position) -> int:
    return position[1]


@inline
def turn_of(position: Position) -> int:
    """The player to move, 0 or 1. After an extra move it is the same player."""
    return position[2] & 1


@inline
def ending_of(position: Position) -> int:
    return (position[2] >> 1) & 0x7


@inline
def is_over(position: Position) -> bool:
    """Whether the game has ended."""
    return ending_of(position) != LIVE


@inline
def quiet_of(position: Position) -> int:
    return position[2] >> 8


@inline
def sides_for(position: Position, player: int) -> tuple[int, int]:
    """`player`'s side, then the opponent's."""
    if turn_of(position) == player:
        return own_side(position), other_side(position)
    return other_side(position), own_side(position)


@inline
def position_at(positions: Positions, index: int) -> Position:
    """One row of `states.packed`. As in all Numba code, the index is not checked."""
    at = np.uint64(index)  # An unsigned index spares Numba's test for a negative one.
    return positions[at, 0], positions[at, 1], positions[at, 2]


@inline
def set_position(positions: Positions, index: int, position: Position) -> None:
    """Write one row of an array shaped like `states.packed`. The index is not checked."""
    at = np.uint64(index)
    positions[at, 0], positions[at, 1], positions[at, 2] = position


def new_positions(count: int) -> Positions:
    return np.empty((count, 3), np.int64)


def pack_positions(positions: Sequence[Position]) -> Positions:
    return np.array(positions, np.int64).reshape(-1, 3)


def unpack_position(words: NDArray[np.int64]) -> Position:
    """One row of an array of positions, as Python integers."""
    own, other, status = words.tolist()
    return own, other, status


def pack_sides(seeds: NDArray[np.int64]) -> NDArray[np.int64]:
    """Sides from an array whose last axis is the pits and then the store."""
    return seeds @ (1 << 8 * np.append(np.arange(seeds.shape[-1] - 1), STORE))


def unpack_sides(positions: Positions) -> NDArray[np.uint8]:
    """Shape (n, 2, 7): player 0's pits and store, then player 1's."""
    turned = np.equal(turn_of(columns(positions)), 1)[:, None]
    sides = np.where(turned, positions[:, 1::-1], positions[:, :2]).astype("<i8", order="C")
    return sides.view(np.uint8).reshape(-1, 2, 8)[:, :, : STORE + 1]


def columns(positions: Positions) -> Any:
    """A view on which `turn_of`, `is_over`, `quiet_of` and the like give whole arrays."""
    return positions.T


# Move sets

NO_MOVES = 0
MOVES_IN_SET = tuple(
    tuple(a for a in range(MOST_PITS) if moves >> a & 1) for moves in range(2**MOST_PITS)
)
_NTH_MOVE = np.array([(moves + (0,) * 8)[:8] for moves in MOVES_IN_SET], np.int8)
_MOVE_COUNT = np.array([len(moves) for moves in MOVES_IN_SET], np.int8)


@inline
def has_move(moves: int, action: int) -> bool:
    return (moves >> action) & 1 == 1


@inline
def with_move(moves: int, action: int) -> int:
    return moves | (1 << action)


@inline
def without_move(moves: int, action: int) -> int:
    return moves & ~(1 << action)


@inline
def move_count(moves: int) -> int:
    return np.int64(_MOVE_COUNT[np.uint8(moves)])  # type: ignore[return-value]


@inline
def nth_move(moves: int, n: int) -> int:
    return np.int64(_NTH_MOVE[np.uint8(moves), np.uint8(n)])  # type: ignore[return-value]


@inline
def first_move(moves: int) -> int:
    """The lowest action of a set that is not empty. For compiled code only."""
    return trailing_zeros(moves)


@inline
def take_first(moves: int) -> tuple[int, int]:
    """That action, and the set without it."""
    return first_move(moves), moves & (moves - 1)


# Rankings

EMPTY_RANKING = 0
TOP_PRIORITY = 255
_BYTES_OF_SET = np.array([sum(0xFF << 8 * action for action in moves) for moves in MOVES_IN_SET])


@inline
def ranked(ranking: int, action: int, priority: int) -> int:
    """The ranking with `action` added. Priorities are clamped to 1..TOP_PRIORITY."""
    return add_seeds(ranking, action, min(max(priority, 1), TOP_PRIORITY))


@inline
def ranking_among(ranking: int, moves: int) -> int:
    """The ranking without the actions that are not in the move set."""
    return ranking & _BYTES_OF_SET[np.uint8(moves)]


@inline
def take_best(ranking: int) -> tuple[int, int]:
    """The action of highest priority, the later pit among equals, and the ranking without it."""
    best = 0
    for action in range(MOST_PITS):
        best = max(best, (seeds_in(ranking, action) << 3) | action)
    return best & 0x7, emptied(ranking, best & 0x7)
