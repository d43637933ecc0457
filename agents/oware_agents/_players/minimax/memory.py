"""What one thread's search remembers: its counters and its transposition table."""

from typing import Any

import numpy as np

from oware_env._support.jit import inline
from oware_env.kernels.bits import MOST_PITS, Position, other_side, own_side
from oware_env.kernels.hashing import below, hash_sides
from oware_env.kernels.rules import quiet_moves_left

INFINITY = 2000
NO_HINT = -1
SHALLOW = 5  # Searches this deep or less are over sooner than a table lookup could repay.

SEARCH = np.dtype(
    [
        ("rules", np.int64),
        ("nodes", np.int64),
        ("values", np.int64, MOST_PITS),
        ("pruning", np.bool_),
        ("all_values", np.bool_),
        ("positional", np.bool_),
    ],
    align=True,
)
# Entries hold the whole position, not a hash of it, so no collision can change a value.
ENTRY = np.dtype(
    [
        ("own", np.int64),
        ("other", np.int64),
        ("lower", np.int16),
        ("upper", np.int16),
        ("depth", np.int8),
        ("clock", np.int8),
        ("best", np.int8),
    ],
    align=True,
)
Search = Any
Table = Any
Entry = Any


def new_search(
    rules: int, depth: int, positional: bool, pruning: bool, all_values: bool
) -> tuple[Search, Table]:
    search = np.zeros(1, SEARCH)
    search["rules"], search["pruning"], search["all_values"] = rules, pruning, all_values
    search["positional"] = positional
    return search, np.zeros(2 ** min(depth - 1, 22), ENTRY)


@inline
def entry_for(table: Table, position: Position) -> Entry:
    return table[below(hash_sides(own_side(position), other_side(position)), len(table))]


@inline
def holds(entry: Entry, position: Position) -> bool:
    return entry.own == own_side(position) and entry.other == other_side(position)


@inline
def _clock(position: Position, depth: int, rules: int) -> int:
    """Moves until the quiet limit, capped where the search could no longer reach it."""
    return quiet_moves_left(position, rules, depth + 1)


@inline
def answers(entry: Entry, position: Position, depth: int, rules: int) -> bool:
    """Whether the bounds are for this very search. A deeper one would be another baseline's."""
    same_horizon = entry.depth == depth and entry.clock == _clock(position, depth, rules)
    return holds(entry, position) and same_horizon


@inline
def claim(entry: Entry, position: Position, depth: int, rules: int) -> None:
    """Make the entry this search's, with nothing yet known about its value."""
    if not holds(entry, position):
        entry.own, entry.other, entry.best = own_side(position), other_side(position), NO_HINT
    entry.depth, entry.clock = depth, _clock(position, depth, rules)
    entry.lower, entry.upper = -INFINITY, INFINITY
