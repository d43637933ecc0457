"""The bit layouts. Every shift and mask lives here, behind a name.

A *side* is one player's half of the board in a word: pits 0-5 in bytes 0-5, the store in byte 6.
On a narrower board the last pits stay empty.
No count passes 72, so bytes never carry, and adding two sides adds them pit by pit.

A *position* is three words, seen by the player to move: that player's side, the other side, and
a status that holds the turn, how the game ended, and the quiet count.

A *move set* has one bit an action. A *ranking* has one byte an action, for ordering moves.
*Rules* are a game and its options in one word.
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
OWARE, AWARI, KALAH = range(3)
KINDS = {"oware": OWARE, "awari": AWARI, "kalah": KALAH}
LIVE, MAJORITY, QUIET_LIMIT, NO_LEGAL_MOVE, EMPTY_ROW, REPETITION = range(6)
NO_QUIET_LIMIT = 0
GRAND_SLAMS = ("void", "capture", "forbidden")
VOID, CAPTURE, FORBIDDEN = range(len(GRAND_SLAMS))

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
def crossing_pits(side: int, rules: int) -> int:
    """The move set of pits whose seeds reach past the end of the row."""
    return occupied_pits(side) & _pits_holding(side, _SEEDS_TO_CROSS >> 8 * missing_pits(rules))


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


# Rules


def pack_rules(
    name: str,
    total_seeds: int,
    pits: int,
    quiet_limit: int | None = None,
    capture_empty: bool = False,
    grand_slam: str = "void",
) -> int:
    """Each option of a game is a parameter here, and has a byte."""
    options = [KINDS[name], total_seeds, quiet_limit or NO_QUIET_LIMIT, capture_empty]
    options += [MOST_PITS - pits, GRAND_SLAMS.index(grand_slam)]
    return int.from_bytes(bytes(options), "little")


def with_total_seeds(rules: int, seeds: int) -> int:
    return rules & ~(0xFF << 8) | seeds << 8


def without_quiet_limit(rules: int) -> int:
    return rules & ~(0xFF << 16)


@inline
def kind_of(rules: int) -> int:
    return rules & 0xFF


@inline
def total_seeds(rules: int) -> int:
    return (rules >> 8) & 0xFF


@inline
def quiet_limit(rules: int) -> int:
    return (rules >> 16) & 0xFF


@inline
def captures_empty(rules: int) -> bool:
    return (rules >> 24) & 0xFF != 0


@inline
def missing_pits(rules: int) -> int:
    """How many fewer than six a side has."""
    return (rules >> 32) & 0xFF


@inline
def pits_of(rules: int) -> int:
    return MOST_PITS - missing_pits(rules)


@inline
def grand_slam_rule(rules: int) -> int:
    return (rules >> 40) & 0xFF


@inline
def as_usual(rules: int) -> int:
    """The rules with six pits and void grand slams, in a way that the compiler can see.

    The tightest loops are compiled twice, once for these, so that other rules cost them nothing.
    """
    return rules & 0xFFFF_FFFF


# Hashing


@inline
def scramble(word: int) -> int:
    """SplitMix64's output function: each input bit moves every output bit. Compiled code only."""
    x: Any = np.uint64(word)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]


@inline
def hash_sides(own: int, other: int) -> int:
    return scramble(own * 0x2545_F491_4F6C_DD1D + scramble(other))


@inline
def below(word: int, limit: int) -> int:
    """Map an evenly spread word to 0..limit-1, for a limit under 2**31."""
    return (((word >> 32) & 0xFFFF_FFFF) * limit) >> 32


@inline
def fraction(word: int) -> float:
    """Map an evenly spread word to [0, 1)."""
    return ((word >> 11) & 0x1F_FFFF_FFFF_FFFF) / 2.0**53


# Proofs: what the exact solver knows of a board, in one word, so that threads can share them
# without locks. The word 0 knows nothing.


@inline
def make_proof(tag: int, lower: int, upper: int, best: int, effort: int) -> int:
    """`tag` is under 2**31, `best` is an action or -1, and `effort` is under 256."""
    bounds = (MOST_SEEDS + lower) | ((MOST_SEEDS - upper) << 8)
    return (tag << 32) | (effort << 24) | ((best + 1) << 16) | bounds


@inline
def proof_tag(proof: int) -> int:
    return proof >> 32


@inline
def proof_bounds(proof: int) -> tuple[int, int]:
    return (proof & 0xFF) - MOST_SEEDS, MOST_SEEDS - ((proof >> 8) & 0xFF)


@inline
def proof_move(proof: int) -> int:
    return ((proof >> 16) & 0xFF) - 1


@inline
def proof_effort(proof: int) -> int:
    return (proof >> 24) & 0xFF


# Sets of pits, laid out as move sets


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


# Tickets: what an agent is told of its episode. Above two flags, which say whether the mover and
# the other player have moved yet, is an ID whose lowest bit tells the two seats apart.

MOVED = 1


@inline
def make_ticket(identifier: Any, moved: Any) -> Any:
    return (identifier << 2) | moved


@inline
def ticket_id(ticket: Any) -> Any:
    return ticket >> 2


@inline
def has_moved(ticket: Any) -> Any:
    return ticket & MOVED != 0


@inline
def next_ticket(ticket: int, turn_passes: bool) -> int:
    """The ticket of whoever is to move, once this one's holder has."""
    passed = make_ticket(ticket_id(ticket) ^ 1, 2 | (ticket >> 1) & 1)
    return passed if turn_passes else ticket | MOVED
