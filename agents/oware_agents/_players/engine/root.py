"""Iterative deepening: the best move, or every move's value. Importing this module compiles it."""

from numba import from_dtype, types

from oware_agents._players.engine.memory import (
    ENTRY,
    INFINITY,
    PROVEN,
    SEARCH,
    Search,
    Table,
    begin_age,
)
from oware_agents._players.engine.repeats import child_of, enter_history
from oware_agents._players.engine.search import alpha_beta, glance, rank_moves, window
from oware_env._support.jit import inline, kernel_with
from oware_env._support.threads import HALT, Halt
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    MOST_PITS,
    POSITION_TYPE,
    TOP_PRIORITY,
    Position,
    has_move,
    ranked,
    take_best,
)
from oware_env.kernels.rules import legal_moves, sign_between


@inline
def _promoted(ranking: int, first: int) -> int:
    """The same order of moves, but with `first` at its head."""
    promoted, priority = ranked(EMPTY_RANKING, first, TOP_PRIORITY), TOP_PRIORITY
    while ranking != EMPTY_RANKING:
        action, ranking = take_best(ranking)
        if action != first:
            priority -= 1
            promoted = ranked(promoted, action, priority)
    return promoted


@inline
def _begin(position: Position, search: Search, table: Table) -> int:
    """Reset the counters, search to depth 1, which no budget stops, and rank the moves."""
    begin_age(search, table)
    enter_history(search)
    search.nodes, search.next_check, search.stopped, search.depth = 0, 0, False, 1
    for ply in range(len(search.killers)):
        search.killers[ply] = 0
    moves = legal_moves(position, search.rules)
    ranking = rank_moves(position, moves, glance(position, 0, search), 0, search)
    search.value = -INFINITY
    for action in range(MOST_PITS):
        search.values[action] = value = search.estimates[0, action]
        if has_move(moves, action) and value >= search.value:
            search.best, search.value = action, value
    return _promoted(ranking, search.best)


@inline
def _move_value(
    position: Position,
    action: int,
    depth: int,
    floor: int,
    search: Search,
    table: Table,
    halt: Halt,
) -> int:
    """The value of a move if that is above `floor`, and otherwise a bound that is not."""
    child = child_of(position, action, 0, search)
    sign = sign_between(position, child)
    seen = sign * search.estimates[0, action]
    ceiling = INFINITY if floor == -INFINITY else floor + 1
    while True:
        low, high = window(floor, ceiling, sign)
        value = sign * alpha_beta(child, seen, depth - 1, low, high, 1, search, table, halt)
        if search.stopped or value < ceiling:
            return value
        if search.partial and ceiling != INFINITY:
            search.best = action  # Known to be better, even if time ends before by how much.
        ceiling = INFINITY


@inline
def _is_settled(ranking: int, all_values: bool, search: Search) -> bool:
    """Whether searching deeper could change nothing that was asked for."""
    if not all_values:
        return abs(search.value) > PROVEN or take_best(ranking)[1] == EMPTY_RANKING
    while ranking != EMPTY_RANKING:
        action, ranking = take_best(ranking)
        if abs(search.values[action]) <= PROVEN:
            return False
    return True


@kernel_with(
    types.none(
        POSITION_TYPE,
        types.boolean,
        from_dtype(SEARCH)[::1],
        from_dtype(ENTRY)[::1],
        from_dtype(HALT)[::1],
    )
)
def deepen(
    position: Position, all_values: bool, searches: Search, table: Table, halt: Halt
) -> None:
    """Search until the budget ends, and leave `best`, `value` and `depth` in the search.

    With `all_values`, `values` holds each legal move's value, to `depth` or one move deeper.
    """
    search = searches[0]
    ranking = _begin(position, search, table)
    while search.depth < search.most_depth and not _is_settled(ranking, all_values, search):
        waiting, best, best_action = ranking, -INFINITY, 0
        while waiting != EMPTY_RANKING:
            action, waiting = take_best(waiting)
            floor = -INFINITY if all_values else best
            value = _move_value(position, action, search.depth + 1, floor, search, table, halt[0])
            if search.stopped:
                return
            search.values[action] = value
            if value > best:
                best, best_action = value, action
                if search.partial:
                    search.best, search.value = action, value
        ranking = _promoted(ranking, best_action)
        search.best, search.value, search.depth = best_action, best, search.depth + 1
