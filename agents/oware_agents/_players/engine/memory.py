"""What one thread's search works with: settings, counters, weights and a transposition table."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_agents._players.engine.evaluation import UNITS
from oware_agents._players.engine.features import FEATURES, PHASES, ROWS
from oware_agents._search.aligned import aligned_zeros
from oware_agents._search.budget import Budget
from oware_agents._search.clock import NEVER
from oware_env._support.jit import inline
from oware_env.kernels.bits import MOST_PITS, Position, other_side, own_side, quiet_of
from oware_env.kernels.hashing import below, hash_sides
from oware_env.kernels.options import NO_QUIET_LIMIT, pits_of, quiet_limit

MOST_PLIES = 120
WIN = 30_000  # Less one for each move until the game is decided.
PROVEN = WIN - 2 * MOST_PLIES  # Values beyond this are results, not estimates.
INFINITY = WIN + 1
NO_HINT = -1
LOWER_BOUND, EXACT, UPPER_BOUND = range(3)
LONGEST_HISTORY = 8192  # Of a longer run without a capture, the search knows the latest positions.
SLOTS = 4096

WEIGHTS = [
    ("rows", np.int16, (ROWS, UNITS)),
    ("outputs", np.int16, (PHASES, UNITS)),
    ("seed_values", np.int16, (PHASES,)),
]
PARTS = ["network", "table", "ordering", "reductions", "futility", "extension", "partial"]
_SETTINGS = [
    "rules",
    "most_nodes",
    "most_depth",
    "deadline",
    "forgets",
    "positional",
    "played",
    "salt",
    "most_quiet",
]
_COUNTERS = ["nodes", "next_check", "stopped", "age", "depth", "best", "value"]
SEARCH = np.dtype(
    [
        *WEIGHTS,
        *[(name, np.bool_) for name in PARTS],
        *[(name, np.int64) for name in _SETTINGS + _COUNTERS],
        ("features", np.uint16, (FEATURES,)),
        ("values", np.int64, (MOST_PITS,)),
        ("estimates", np.int64, (2 * MOST_PLIES, MOST_PITS)),
        ("killers", np.int64, (2 * MOST_PLIES,)),
        ("earliest", np.uint16, (SLOTS,)),
        ("line", np.int64, (LONGEST_HISTORY + 2 * MOST_PLIES, 3)),
    ],
    align=True,
)
ENTRY = np.dtype(
    [
        ("key", np.int64),
        ("value", np.int16),
        ("age", np.uint16),
        ("depth", np.int8),
        ("bound", np.int8),
        ("best", np.int8),
    ],
    align=True,
)
_OLDEST = np.iinfo(np.uint16).max

NODES_A_MILLISECOND = 10_000  # Roughly: it sizes tables and plans threads, and ends no search.
MOST_ENTRIES = 2**22  # 64 MiB.
_FEWEST_ENTRIES = 2**8
_NODES_AN_ENTRY = 8
# The weights were fitted under the quiet limit, where a full clock means a capture just made. So
# under the repetition rule it runs for this many quiet moves, and then stands. Chosen by self-play.
_MOST_QUIET = 9
Search = Any
Table = Any
Entry = Any
Weights = dict[str, NDArray[np.int16]]


def has_weights(rules: int) -> bool:
    return pits_of(rules) == MOST_PITS


def expected_nodes(budget: Budget) -> int:
    return budget.nodes or NODES_A_MILLISECOND * (budget.milliseconds or 0)


def new_workspace(
    rules: int, budget: Budget, weights: Weights, without: Collection[str] = ()
) -> tuple[Search, Table]:
    """A search record and an empty table. `without` names `PARTS` to switch off, or "clock"."""
    search = aligned_zeros(1, SEARCH)
    for name, *_ in WEIGHTS:
        search[name] = weights[name]
    for part in PARTS:
        search[part] = part not in without
    search["rules"], search["most_depth"], search["deadline"] = rules, MOST_PLIES, NEVER
    search["positional"] = not has_weights(rules)
    search["most_quiet"] = 0 if "clock" in without else _MOST_QUIET
    search["most_nodes"] = budget.nodes or NEVER
    # To repeat exactly, a search under a node budget must not see what earlier ones found.
    search["forgets"] = budget.nodes is not None
    entries = min(max(expected_nodes(budget) // _NODES_AN_ENTRY, _FEWEST_ENTRIES), MOST_ENTRIES)
    return search, aligned_zeros(entries, ENTRY)


@inline
def begin_age(search: Search, table: Table) -> None:
    """Mark what is in the table as from earlier moves, which is cheaper than clearing it."""
    if search.age == _OLDEST:
        search.age = 0
        for index in range(len(table)):
            table[index].key, table[index].age = 0, 0
    search.age += 1


@inline
def key_of(position: Position, search: Search) -> int:
    quiet = 0 if quiet_limit(search.rules) == NO_QUIET_LIMIT else quiet_of(position)
    return (hash_sides(own_side(position), other_side(position)) + quiet) ^ search.salt


@inline
def holds(entry: Entry, key: int, search: Search) -> bool:
    return entry.key == key and (entry.age == search.age or not search.forgets)


@inline
def _worth(entry: Entry, search: Search) -> int:
    return entry.depth if entry.age == search.age else 0


@inline
def entry_for(key: int, search: Search, table: Table) -> Entry:
    """Of the two places where `key` may be, the one that holds it, or else the cheaper to lose."""
    first = np.uint64(2 * below(key, len(table) // 2))
    one, two = table[first], table[first + np.uint64(1)]
    if holds(one, key, search):
        return one
    return two if holds(two, key, search) or _worth(two, search) < _worth(one, search) else one


@inline
def _shifted(value: int, moves: int) -> int:
    """A proven value as seen `moves` later. The table counts from its own position, not a root."""
    if value > PROVEN:
        return value + moves
    return value - moves if value < -PROVEN else value


@inline
def stored_value(entry: Entry, ply: int) -> int:
    return _shifted(np.int64(entry.value), -ply)  # type: ignore[arg-type]


@inline
def answers(entry: Entry, depth: int, alpha: int, beta: int, ply: int) -> bool:
    """Whether the stored value settles a search of this depth and window."""
    value = stored_value(entry, ply)
    if value >= beta:
        return entry.bound != UPPER_BOUND and (entry.depth >= depth or value > PROVEN)
    if value <= alpha:
        return entry.bound != LOWER_BOUND and (entry.depth >= depth or value < -PROVEN)
    return entry.bound == EXACT and entry.depth >= depth


@inline
def remember(
    entry: Entry, key: int, depth: int, value: int, bound: int, best: int, ply: int, age: int
) -> None:
    entry.key, entry.age, entry.depth = key, age, depth
    entry.value, entry.bound, entry.best = _shifted(value, ply), bound, best
