"""The rules as kernels that Python calls: over arrays for `States`, and singly for `Game`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels import bits
from oware_env.kernels.bits import (
    MOST_PITS,
    NO_MOVES,
    Position,
    Positions,
    position_at,
    set_position,
)
from oware_env.kernels.numbering import key_of
from oware_env.kernels.observe import Masks, write_mask
from oware_env.kernels.options import pits_of, total_seeds
from oware_env.kernels.rules import has_majority, legal_moves, play, settle

Flags = NDArray[np.bool_]
Numbers = NDArray[np.int64]

NONE_FOUND = ILLEGAL = -1


@kernel
def settle_each(
    sides: Numbers, turns: Numbers, quiet: Numbers, rules: int, positions: Positions
) -> None:
    for row, turn in enumerate(turns):
        settled = settle(sides[row, turn], sides[row, 1 - turn], turn, quiet[row], rules)
        set_position(positions, row, settled)


@inline
def _ended_unseen(position: Position, rules: int) -> bool:
    """Whether it is a bare board, which cannot show that a repeat or a grand slam ended it."""
    own, other, ending = (
        bits.own_side(position),
        bits.other_side(position),
        bits.ending_of(position),
    )
    turn, quiet = bits.turn_of(position), bits.quiet_of(position)
    if bits.row(own | other) or position != bits.make_position(own, other, turn, quiet, ending):
        return False
    return has_majority(own, other, rules) if ending == bits.MAJORITY else ending == bits.REPETITION


@kernel
def first_unsound(positions: Positions, most_quiet: int, rules: int) -> int:
    """The first row that is no position of this game."""
    for row in range(len(positions)):
        own, other, _ = position = position_at(positions, row)
        turn, quiet, seeds = bits.turn_of(position), bits.quiet_of(position), 0
        for byte in range(8):
            seeds += bits.seeds_in(own, byte) + bits.seeds_in(other, byte)
        in_range = 0 <= bits.store(own | other) < 256 and 0 <= quiet <= most_quiet
        off_board = bits.occupied_pits(own | other) >> pits_of(rules)
        if not in_range or off_board or seeds != total_seeds(rules):
            return row
        if position != settle(own, other, turn, quiet, rules) and not _ended_unseen(
            position, rules
        ):
            return row
    return NONE_FOUND


@kernel
def write_masks(positions: Positions, rules: int, masks: Masks) -> None:
    for row in range(len(positions)):
        write_mask(legal_moves(position_at(positions, row), rules), rules, masks[np.uint64(row)])


@kernel
def write_keys(positions: Positions, keys: Numbers) -> None:
    for row in range(len(positions)):
        keys[row] = key_of(position_at(positions, row))


@kernel
def strike_illegal(positions: Positions, rules: int, actions: Numbers) -> bool:
    """Replace the illegal actions of live positions with ILLEGAL, and say if there were any."""
    found = False
    for row in range(len(positions)):
        moves, action = legal_moves(position_at(positions, row), rules), actions[np.uint64(row)]
        if not (0 <= action < MOST_PITS and bits.has_move(moves, action)) and moves != NO_MOVES:
            actions[row], found = ILLEGAL, True
    return found


@kernel
def play_each(positions: Positions, actions: Numbers, rules: int, after: Positions) -> None:
    for row in range(len(positions)):
        position = position_at(positions, row)
        if not bits.is_over(position):
            position = play(position, actions[row], rules)
        set_position(after, row, position)


@kernel
def expand_each(
    positions: Positions, rules: int, children: Positions, parents: Numbers, actions: Numbers
) -> None:
    count = 0
    for row in range(len(positions)):
        position = position_at(positions, row)
        moves = legal_moves(position, rules)
        while moves != NO_MOVES:
            action, moves = bits.take_first(moves)
            set_position(children, count, play(position, action, rules))
            parents[np.uint64(count)], actions[np.uint64(count)] = row, action
            count += 1


def trace(start: Position, actions: Sequence[int], rules: int) -> Positions:
    """The start and the position after each action (0-7), as far as they are legal."""
    positions = bits.new_positions(len(actions) + 1)
    played = _play_through(start, np.frombuffer(bytes(actions), np.uint8), rules, positions)
    return positions[: played + 1]


@kernel
def _play_through(
    position: Position, actions: NDArray[np.uint8], rules: int, positions: Positions
) -> int:
    set_position(positions, 0, position)
    for index in range(len(actions)):
        action = np.int64(actions[index]).item()
        if not bits.has_move(legal_moves(position, rules), action):
            return index
        position = play(position, action, rules)
        set_position(positions, index + 1, position)
    return len(actions)


# One position, for `Game`


@kernel_with(nogil=False)  # Releasing the GIL would take longer than the move.
def play_one(position: Position, action: int, rules: int) -> tuple[Position, int]:
    """The position after a legal move, and the move set open there."""
    after = play(position, action, rules)
    return after, legal_moves(after, rules)


@kernel
def settle_one(own: int, other: int, turn: int, quiet: int, rules: int) -> tuple[Position, int]:
    position = settle(own, other, turn, quiet, rules)
    return position, legal_moves(position, rules)
