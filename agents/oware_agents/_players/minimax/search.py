"""Fail-soft alpha-beta. Importing this module compiles it."""

from numba import boolean, from_dtype, int64
from numba.types import UniTuple

from oware_agents._players.minimax.last_plies import one_ahead, two_ahead
from oware_agents._players.minimax.leaves import leaf_score, positional_one_ahead, positional_score
from oware_agents._players.minimax.memory import (
    ENTRY,
    INFINITY,
    NO_HINT,
    SEARCH,
    SHALLOW,
    Search,
    Table,
    answers,
    claim,
    entry_for,
    holds,
)
from oware_env._support.jit import inline, kernel_with
from oware_env._support.threads import HALT, Halt
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    NO_MOVES,
    POSITION_TYPE,
    TOP_PRIORITY,
    Position,
    is_over,
    move_count,
    ranked,
    take_best,
    take_first,
    turn_of,
)
from oware_env.kernels.rules import legal_moves, margin, margin_for, play, sign_between

_NODE = (POSITION_TYPE, int64, int64, int64, from_dtype(SEARCH))
_NEUTRAL_PRIORITY = TOP_PRIORITY // 2


@inline
def _ranked_by_gain(position: Position, rules: int, positional: bool) -> int:
    """Captures and extra moves first, then moves that leave the fewest replies to search."""
    ranking, moves = EMPTY_RANKING, legal_moves(position, rules)
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        child = play(position, action, rules)
        gain = margin_for(child, turn_of(position)) - margin(position)
        tempo = (
            12 if turn_of(child) == turn_of(position) else -move_count(legal_moves(child, rules))
        )
        worth = 4 * gain
        if positional:
            worth = sign_between(position, child) * positional_score(child) - positional_score(
                position
            )
        ranking = ranked(ranking, action, _NEUTRAL_PRIORITY + worth + tempo)
    return ranking


@inline
def _ranked_by_reply(position: Position, hint: int, rules: int) -> int:
    """The table's move first, then by what is left after the best capture that follows."""
    ranking, moves = EMPTY_RANKING, legal_moves(position, rules)
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        child = play(position, action, rules)
        gain = margin_for(child, turn_of(position)) - margin(position)
        threat, replies = 0, 0
        if not is_over(child):
            threat = one_ahead(child, INFINITY, rules, True)[0] - margin(child)
            replies = move_count(legal_moves(child, rules))
        tempo = 12 + 2 * threat if turn_of(child) == turn_of(position) else -2 * threat - replies
        priority = min(_NEUTRAL_PRIORITY + 4 * gain + tempo, TOP_PRIORITY - 1)
        ranking = ranked(ranking, action, TOP_PRIORITY if action == hint else priority)
    return ranking


@kernel_with(
    UniTuple(int64, 2)(POSITION_TYPE, *[int64] * 4, boolean, boolean), no_cpython_wrapper=True
)
def shallow_search(
    position: Position,
    depth: int,
    alpha: int,
    beta: int,
    rules: int,
    positional: bool,
    pruning: bool,
) -> tuple[int, int]:
    """Alpha-beta with no table, for the last few moves. Gives the value and the nodes visited."""
    if depth == 0 or is_over(position):
        return leaf_score(position, positional), 1
    if not pruning:
        alpha, beta = -INFINITY, INFINITY
    if depth == 1:
        if positional:
            best, nodes = positional_one_ahead(position, beta, rules)
        else:
            best, nodes = one_ahead(position, beta, rules, pruning)
        return best, 1 + nodes
    if depth == 2 and pruning and not positional:
        best, nodes = two_ahead(position, alpha, beta, rules)
        return best, 1 + nodes
    best, nodes, ranking = -INFINITY, 1, _ranked_by_gain(position, rules, positional)
    while ranking != EMPTY_RANKING and best < beta:
        action, ranking = take_best(ranking)
        child, floor = play(position, action, rules), max(alpha, best)
        sign = sign_between(position, child)
        low, high = (floor, beta) if sign == 1 else (-beta, -floor)
        value, visited = shallow_search(child, depth - 1, low, high, rules, positional, pruning)
        best, nodes = max(best, sign * value), nodes + visited
    return best, nodes


@kernel_with(int64(*_NODE, from_dtype(ENTRY)[::1], from_dtype(HALT)), no_cpython_wrapper=True)
def alpha_beta(
    position: Position, depth: int, alpha: int, beta: int, search: Search, table: Table, halt: Halt
) -> int:
    """The mover's value: exact inside (alpha, beta), and otherwise a bound on that side."""
    if depth <= SHALLOW or is_over(position) or halt.requested:
        depth = 0 if halt.requested else depth
        value, nodes = shallow_search(
            position, depth, alpha, beta, search.rules, search.positional, search.pruning
        )
        search.nodes += nodes
        return value
    search.nodes += 1
    rules, entry = search.rules, entry_for(table, position)
    if not search.pruning:
        alpha, beta = -INFINITY, INFINITY
    elif answers(entry, position, depth, rules):
        if entry.lower >= beta or entry.lower == entry.upper:
            return entry.lower
        if entry.upper <= alpha:
            return entry.upper

    ranking = _ranked_by_reply(position, entry.best if holds(entry, position) else NO_HINT, rules)
    best, best_action = -INFINITY, NO_HINT
    while ranking != EMPTY_RANKING and best < beta:
        action, ranking = take_best(ranking)
        child, floor = play(position, action, rules), max(alpha, best)
        if turn_of(child) == turn_of(position):
            value = alpha_beta(child, depth - 1, floor, beta, search, table, halt)
        else:
            value = -alpha_beta(child, depth - 1, -beta, -floor, search, table, halt)
        if value > best:
            best, best_action = value, action

    if not answers(entry, position, depth, rules):
        claim(entry, position, depth, rules)
    if best < beta:
        entry.upper = best
    if best > alpha:
        entry.lower, entry.best = best, best_action
    return best
