"""The rules over whole arrays of positions, for `States`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel
from oware_env.kernels import bits
from oware_env.kernels.bits import (
    MOST_PITS,
    NO_MOVES,
    Position,
    Positions,
    as_usual,
    position_at,
    set_position,
)
from oware_env.kernels.numbering import key_of
from oware_env.kernels.observe import write_mask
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


@kernel
def first_unsound(positions: Positions, most_quiet: int, rules: int) -> int:
    """The first row that is no position of this game."""
    for row in range(len(positions)):
        own, other, _ = position = position_at(positions, row)
        turn, quiet, seeds = bits.turn_of(position), bits.quiet_of(position), 0
        for byte in range(8):
            seeds += bits.seeds_in(own, byte) + bits.seeds_in(other, byte)
        in_range = 0 <= bits.store(own | other) < 256 and 0 <= quiet <= most_quiet
        off_board = bits.occupied_pits(own | other) >> bits.pits_of(rules)
        if not in_range or off_board or seeds != bits.total_seeds(rules):
            return row
        # A bare board does not show that a repetition, or a grand slam's majority, ended its game.
        ending = bits.ending_of(position)
        unseen = ending == bits.REPETITION or (
            ending == bits.MAJORITY and has_majority(own, other, rules)
        )
        whole = position == bits.make_position(own, other, turn, quiet, ending)
        if not (unseen and whole and bits.row(own | other) == 0) and position != settle(
            own, other, turn, quiet, rules
        ):
            return row
    return NONE_FOUND


@kernel
def write_masks(positions: Positions, rules: int, masks: Flags) -> None:
    if rules == as_usual(rules):
        _write_masks(positions, as_usual(rules), masks)
    else:
        _write_masks(positions, rules, masks)


@inline
def _write_masks(positions: Positions, rules: int, masks: Flags) -> None:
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
    if rules == as_usual(rules):
        _expand_each(positions, as_usual(rules), children, parents, actions)
    else:
        _expand_each(positions, rules, children, parents, actions)


@inline
def _expand_each(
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
