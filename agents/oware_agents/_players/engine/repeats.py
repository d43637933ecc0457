"""How the search keeps the repetition rule: the line of positions that leads to each node.

`search.line` holds the game's `played` positions, which end with the root, and then the search's
own. `played` is 0 where the rule is not in force. `search.earliest` says, by hash, where in the
line to start looking. It is checked against the line, so it needs no clearing and no undoing.
"""

import zlib

import numpy as np

from oware_agents._players.engine.memory import LONGEST_HISTORY, SLOTS, Search
from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    Position,
    Positions,
    other_side,
    own_side,
    position_at,
    set_position,
)
from oware_env.kernels.hashing import below, hash_sides
from oware_env.kernels.repetition import can_repeat, ended_by_repetition, is_among
from oware_env.kernels.rules import play


def recall(searches: Search, line: Positions) -> None:
    """Tell the next search how its root was reached. An empty line switches the rule off."""
    line = line[-LONGEST_HISTORY:]
    searches["played"], searches["line"][0, : len(line)] = len(line), line
    # A value found after one history is no answer after another, so each has keys of its own.
    searches["salt"] = zlib.crc32(line.tobytes())


@inline
def _slot(position: Position) -> np.uint64:
    return np.uint64(below(hash_sides(own_side(position), other_side(position)), SLOTS))


@inline
def _earliest(slot: np.uint64, length: int, search: Search) -> int:
    """The first of the line's `length` positions that has this slot, or else `length`."""
    index: int = np.int64(search.earliest[slot])  # type: ignore[assignment]
    return index if index < length and _slot(position_at(search.line, index)) == slot else length


@inline
def enter(position: Position, ply: int, search: Search) -> None:
    """Put `position` in the line, before its moves are tried."""
    if search.played:
        index, slot = search.played - 1 + ply, _slot(position)
        search.earliest[slot] = _earliest(slot, index, search)
        set_position(search.line, index, position)


@inline
def enter_history(search: Search) -> None:
    for index in range(search.played):
        enter(position_at(search.line, index), index + 1 - search.played, search)


@inline
def child_of(position: Position, action: int, ply: int, search: Search) -> Position:
    """The position after a move from the one entered at `ply`: finished, if it is a repeat."""
    child = play(position, action, search.rules)
    if search.played and can_repeat(child):
        length = search.played + ply
        if is_among(child, search.line, _earliest(_slot(child), length, search), length):
            return ended_by_repetition(child)
    return child
