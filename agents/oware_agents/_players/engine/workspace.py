"""Setting up the memory of one thread's search."""

from collections.abc import Collection

from oware_agents._players.engine.memory import (
    ENTRY,
    MAX_DEPTH,
    PARTS,
    SEARCH,
    WEIGHTS,
    Search,
    Table,
)
from oware_agents._players.engine.weights import Weights
from oware_agents._search.aligned import aligned_zeros
from oware_agents._search.budget import Budget
from oware_agents._search.clock import NEVER

NODES_A_MILLISECOND = 10_000  # Roughly: it sizes tables and plans threads, and ends no search.
MOST_ENTRIES = 2**22  # 64 MiB.
_FEWEST_ENTRIES = 2**8
_NODES_AN_ENTRY = 8


def expected_nodes(budget: Budget) -> int:
    return budget.nodes or NODES_A_MILLISECOND * (budget.milliseconds or 0)


def new_workspace(
    rules: int, budget: Budget, weights: Weights, without: Collection[str] = ()
) -> tuple[Search, Table]:
    """A search record and an empty table. `without` names `PARTS` to switch off."""
    search = aligned_zeros(1, SEARCH)
    for name, *_ in WEIGHTS:
        search[name] = weights[name]
    for part in PARTS:
        search[part] = part not in without
    search["rules"], search["most_depth"], search["deadline"] = rules, MAX_DEPTH, NEVER
    search["most_nodes"] = budget.nodes or NEVER
    # To repeat exactly, a search under a node budget must not see what earlier ones found.
    search["forgets"] = budget.nodes is not None
    entries = min(max(expected_nodes(budget) // _NODES_AN_ENTRY, _FEWEST_ENTRIES), MOST_ENTRIES)
    return search, aligned_zeros(entries, ENTRY)
