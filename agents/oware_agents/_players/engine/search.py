"""The engine's search: fail-soft principal variation search, with iterative deepening.

The evaluation is good enough to steer: it orders the moves, decides which of them deserve less
depth, and ends lines that are far outside the window. None of that can invent a proven value.

Importing this module compiles it, so the agent does that only when an engine is made.
"""

import zlib
from typing import Any

import numpy as np
from numba import from_dtype, int64, types

from oware_agents._players.engine import LONGEST_HISTORY, MOST_PLIES, PARTS, PROVEN, WIN
from oware_agents._players.engine.evaluation import (
    FEATURES,
    POINTS_A_SEED,
    WEIGHTS,
    fitted_value,
)
from oware_agents._players.minimax.shallow import positional_score
from oware_env._support.hardware import now
from oware_env._support.jit import inline, kernel_with
from oware_env._support.threads import HALT, Halt
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    MOST_PITS,
    NO_MOVES,
    POSITION_TYPE,
    TOP_PRIORITY,
    Position,
    Positions,
    first_move,
    has_move,
    other_side,
    own_side,
    position_at,
    quiet_of,
    ranked,
    set_position,
    take_best,
    take_first,
    turn_of,
    with_move,
    without_move,
)
from oware_env.kernels.history import can_repeat, ended_by_repetition, is_among
from oware_env.kernels.options import NO_QUIET_LIMIT, quiet_limit
from oware_env.kernels.rng import below, hash_sides
from oware_env.kernels.rules import is_decided, legal_moves, margin, play, result_for, sign_between

# One thread's settings, counters and weights, and its transposition table


INFINITY = WIN + 1
NO_HINT = -1
LOWER_BOUND, EXACT, UPPER_BOUND = range(3)
SLOTS = 4096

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

Search = Any
Table = Any
Entry = Any


@inline
def _new_generation(search: Search, table: Table) -> None:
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
def _matches(entry: Entry, key: int, search: Search) -> bool:
    return entry.key == key and (entry.age == search.age or not search.forgets)


@inline
def _worth(entry: Entry, search: Search) -> int:
    return entry.depth if entry.age == search.age else 0


@inline
def _probe(key: int, search: Search, table: Table) -> Entry:
    """Of the two places where `key` may be, the one that holds it, or else the cheaper to lose."""
    first = np.uint64(2 * below(key, len(table) // 2))
    one, two = table[first], table[first + np.uint64(1)]
    if _matches(one, key, search):
        return one
    if _matches(two, key, search) or _worth(two, search) < _worth(one, search):
        return two
    return one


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
def _is_cutoff(entry: Entry, depth: int, alpha: int, beta: int, ply: int) -> bool:
    """Whether the stored value settles a search of this depth and window."""
    value = stored_value(entry, ply)
    if value >= beta:
        return entry.bound != UPPER_BOUND and (entry.depth >= depth or value > PROVEN)
    if value <= alpha:
        return entry.bound != LOWER_BOUND and (entry.depth >= depth or value < -PROVEN)
    return entry.bound == EXACT and entry.depth >= depth


@inline
def _store(
    entry: Entry, key: int, depth: int, value: int, bound: int, best: int, ply: int, age: int
) -> None:
    entry.key, entry.age, entry.depth = key, age, depth
    entry.value, entry.bound, entry.best = _shifted(value, ply), bound, best


# The repetition rule. `search.line` holds the game's `played` positions, which end with the root,
# and then the search's own. `played` is 0 where the rule is not in force. `search.earliest` says,
# by hash, where in the line to start looking. It is checked against the line, so it needs no
# clearing and no undoing. The table does not tell apart two lines of one search that reach the same
# position, so under this rule a proven value can be wrong.


def set_history(searches: Search, line: Positions) -> None:
    """Tell the next search how its root was reached. An empty line switches the rule off."""
    line = line[-LONGEST_HISTORY:]
    searches["played"] = len(line)
    searches["line"][0, : len(line)] = line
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
def _push(position: Position, ply: int, search: Search) -> None:
    """Put `position` in the line, before its moves are tried."""
    if search.played:
        index, slot = search.played - 1 + ply, _slot(position)
        search.earliest[slot] = _earliest(slot, index, search)
        set_position(search.line, index, position)


@inline
def _push_history(search: Search) -> None:
    for index in range(search.played):
        _push(position_at(search.line, index), index + 1 - search.played, search)


@inline
def child_of(position: Position, action: int, ply: int, search: Search) -> Position:
    """The position after a move from the one entered at `ply`: finished, if it is a repeat."""
    child = play(position, action, search.rules)
    if search.played and can_repeat(child):
        length = search.played + ply
        if is_among(child, search.line, _earliest(_slot(child), length, search), length):
            return ended_by_repetition(child)
    return child


# Principal variation search


_NODES_BETWEEN_CHECKS = 1024
_POINTS_A_PRIORITY = 6
_POINTS_A_POSITIONAL_POINT = POINTS_A_SEED // 10
_FUTILE_DEPTH = 6
# Both chosen by self-play at Oware.
_POINTS_A_MOVE = 30
_POINTS_A_REDUCTION = 32

_SEARCH = from_dtype(SEARCH)


@kernel_with(int64(POSITION_TYPE, int64, _SEARCH), no_cpython_wrapper=True)
def _evaluate(position: Position, ply: int, search: Search) -> int:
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
def _child_window(alpha: int, beta: int, sign: int) -> tuple[int, int]:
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
    return sign_between(position, child) * _evaluate(child, ply + 1, search)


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
    """Rank `moves` by evaluating where they lead, which is kept in `search.estimates[ply]`."""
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

    `estimate` is this position's static evaluation. Once `search.stopped`, the value means nothing.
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
    _push(position, ply, search)
    if depth == 1:
        return _last_move(position, beta, ply, search)

    key, hint = key_of(position, search), NO_HINT
    entry = _probe(key, search, table)
    if _matches(entry, key, search):
        if _is_cutoff(entry, depth, alpha, beta, ply):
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
        child_estimate = sign * value
        full_depth = depth - 1
        if search.extension and sign == 1 and ply < MOST_PLIES:
            full_depth = depth

        # A later move must beat the best so far in a cheap search to earn a full one.
        reduction = _reduction(floor - value, depth, tried, search)
        ceiling = beta if tried == 0 else floor + 1
        while True:
            low, high = _child_window(floor, ceiling, sign)
            value = sign * alpha_beta(
                child,
                child_estimate,
                full_depth - reduction,
                low,
                high,
                ply + 1,
                search,
                table,
                halt,
            )
            if search.stopped:
                return estimate
            if value > floor and reduction > 0:
                reduction = 0
            elif ceiling <= value < beta:
                ceiling = beta
            else:
                break
        if value > floor:
            best_action = action
        best, tried = max(best, value), tried + 1

    if search.table:
        bound = UPPER_BOUND
        if best >= beta:
            bound = LOWER_BOUND
        elif best > alpha:
            bound = EXACT
        entry = _probe(key, search, table)
        _store(entry, key, depth, best, bound, best_action, ply, search.age)
    return best


# The root: iterative deepening, for the best move or every move's value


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
    _new_generation(search, table)
    _push_history(search)
    search.nodes, search.next_check, search.stopped, search.depth = 0, 0, False, 1
    for ply in range(len(search.killers)):
        search.killers[ply] = 0
    moves = legal_moves(position, search.rules)
    ranking = rank_moves(position, moves, _evaluate(position, 0, search), 0, search)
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
    child_estimate = sign * search.estimates[0, action]
    ceiling = INFINITY if floor == -INFINITY else floor + 1
    while True:
        low, high = _child_window(floor, ceiling, sign)
        value = sign * alpha_beta(
            child, child_estimate, depth - 1, low, high, 1, search, table, halt
        )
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
