"""Fail-soft principal variation search. Importing this module compiles it.

The evaluation is good enough to steer: it orders the moves, decides which of them deserve less
depth, and ends lines that are far outside the window. None of that can invent a proven value.
"""

from numba import from_dtype, int64

from oware_agents._players.engine.evaluation import POINTS_A_SEED, fitted_value
from oware_agents._players.engine.memory import (
    ENTRY,
    EXACT,
    INFINITY,
    LOWER_BOUND,
    MOST_PLIES,
    NO_HINT,
    PROVEN,
    SEARCH,
    UPPER_BOUND,
    WIN,
    Search,
    Table,
    answers,
    entry_for,
    holds,
    key_of,
    remember,
    stored_value,
)
from oware_agents._players.engine.repeats import child_of, enter
from oware_agents._players.minimax.leaves import positional_score
from oware_agents._search.clock import now
from oware_env._support.jit import inline, kernel_with
from oware_env._support.threads import HALT, Halt
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    NO_MOVES,
    POSITION_TYPE,
    TOP_PRIORITY,
    Position,
    first_move,
    has_move,
    ranked,
    take_best,
    take_first,
    turn_of,
    with_move,
    without_move,
)
from oware_env.kernels.rules import is_decided, legal_moves, margin, result_for, sign_between

_NODES_BETWEEN_CHECKS = 1024
_POINTS_A_PRIORITY = 6
_POINTS_A_POSITIONAL_POINT = POINTS_A_SEED // 10
_FUTILE_DEPTH = 6
# Both chosen by self-play at Oware.
_POINTS_A_MOVE = 30
_POINTS_A_REDUCTION = 32

_SEARCH = from_dtype(SEARCH)


@kernel_with(int64(POSITION_TYPE, int64, _SEARCH), no_cpython_wrapper=True)
def glance(position: Position, ply: int, search: Search) -> int:
    """The mover's value without looking ahead. Each call is one node."""
    search.nodes += 1
    if is_decided(position, search.rules):
        return result_for(position, turn_of(position)) * (WIN - ply)
    if search.positional:
        return _POINTS_A_POSITIONAL_POINT * positional_score(position)
    if search.network:
        most_quiet = search.most_quiet if search.played else 0
        return fitted_value(position, search.rules, search, search.features, most_quiet)
    return POINTS_A_SEED * margin(position)


@inline
def window(alpha: int, beta: int, sign: int) -> tuple[int, int]:
    return (alpha, beta) if sign == 1 else (-beta, -alpha)


@inline
def _must_stop(search: Search, halt: Halt) -> bool:
    if search.nodes >= search.next_check:
        search.next_check = min(search.nodes + _NODES_BETWEEN_CHECKS, search.most_nodes)
        if search.nodes >= search.most_nodes or halt.requested or now() >= search.deadline:
            search.stopped = True
    return search.stopped


@inline
def _estimate(position: Position, action: int, ply: int, search: Search) -> int:
    child = child_of(position, action, ply, search)
    return sign_between(position, child) * glance(child, ply + 1, search)


@inline
def _last_move(position: Position, beta: int, ply: int, search: Search) -> int:
    """The value at depth 1. The move that last refuted a line at this ply is tried first."""
    best, moves, action = -INFINITY, legal_moves(position, search.rules), search.killers[ply]
    while moves != NO_MOVES:
        if not (search.ordering and has_move(moves, action)):
            action = first_move(moves)
        moves = without_move(moves, action)
        best = max(best, _estimate(position, action, ply, search))
        if best >= beta:
            search.killers[ply] = action
            break
    return best


@inline
def rank_moves(position: Position, moves: int, estimate: int, ply: int, search: Search) -> int:
    """Rank `moves` by a glance at where they lead, which is kept in `search.estimates[ply]`."""
    ranking = EMPTY_RANKING
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        search.estimates[ply, action] = value = _estimate(position, action, ply, search)
        gain = (value - estimate) // _POINTS_A_PRIORITY if search.ordering else 0
        ranking = ranked(ranking, action, TOP_PRIORITY // 2 + gain)
    return ranking


@inline
def _next_batch(moves: int, hint: int) -> tuple[int, int]:
    """The moves to rank now, and the rest. The table's goes alone: it often spares the others."""
    if hint != NO_HINT and has_move(moves, hint):
        return with_move(NO_MOVES, hint), without_move(moves, hint)
    return moves, NO_MOVES


@inline
def _is_futile(estimate: int, depth: int, alpha: int, beta: int, search: Search) -> bool:
    """Whether so few moves are left that the value is unlikely to come back into the window."""
    if not search.futility or depth > _FUTILE_DEPTH:
        return False
    reach = _POINTS_A_MOVE * (depth + 1)
    return -PROVEN < beta <= estimate - reach or estimate + reach <= alpha < PROVEN


@inline
def _reduction(shortfall: int, depth: int, tried: int, search: Search) -> int:
    """The depth to spare on a later move that looks `shortfall` points too weak."""
    if not search.reductions or tried == 0:
        return 0
    return min(1 + max(shortfall, 0) // _POINTS_A_REDUCTION, depth // 2)


@kernel_with(
    int64(POSITION_TYPE, *[int64] * 5, _SEARCH, from_dtype(ENTRY)[::1], from_dtype(HALT)),
    no_cpython_wrapper=True,
)
def alpha_beta(
    position: Position,
    estimate: int,
    depth: int,
    alpha: int,
    beta: int,
    ply: int,
    search: Search,
    table: Table,
    halt: Halt,
) -> int:
    """The mover's value inside (alpha, beta), and otherwise a bound on that side.

    `estimate` is the `glance` at this position. Once `search.stopped`, the value means nothing.
    """
    rules = search.rules
    if (
        depth <= 0
        or is_decided(position, rules)
        or _is_futile(estimate, depth, alpha, beta, search)
    ):
        return estimate
    if _must_stop(search, halt):
        return estimate
    enter(position, ply, search)
    if depth == 1:
        return _last_move(position, beta, ply, search)

    key, hint = key_of(position, search), NO_HINT
    entry = entry_for(key, search, table)
    if holds(entry, key, search):
        if answers(entry, depth, alpha, beta, ply):
            return stored_value(entry, ply)
        hint = entry.best if search.ordering else NO_HINT

    unranked, ranking = legal_moves(position, rules), EMPTY_RANKING
    best, best_action, tried = -INFINITY, hint, 0
    while best < beta and (unranked != NO_MOVES or ranking != EMPTY_RANKING):
        if ranking == EMPTY_RANKING:
            batch, unranked = _next_batch(unranked, hint)
            ranking = rank_moves(position, batch, estimate, ply, search)
        action, ranking = take_best(ranking)
        child, floor = child_of(position, action, ply, search), max(alpha, best)
        sign, value = sign_between(position, child), search.estimates[ply, action]
        seen, full = sign * value, depth - 1
        if search.extension and sign == 1 and ply < MOST_PLIES:
            full = depth

        # A later move must beat the best so far in a cheap search to earn a full one.
        spared = _reduction(floor - value, depth, tried, search)
        ceiling = beta if tried == 0 else floor + 1
        while True:
            low, high = window(floor, ceiling, sign)
            value = sign * alpha_beta(
                child, seen, full - spared, low, high, ply + 1, search, table, halt
            )
            if search.stopped:
                return estimate
            if value > floor and spared > 0:
                spared = 0
            elif ceiling <= value < beta:
                ceiling = beta
            else:
                break
        if value > floor:
            best_action = action
        best, tried = max(best, value), tried + 1

    if search.table:
        bound = LOWER_BOUND if best >= beta else EXACT if best > alpha else UPPER_BOUND
        entry = entry_for(key, search, table)
        remember(entry, key, depth, best, bound, best_action, ply, search.age)
    return best
