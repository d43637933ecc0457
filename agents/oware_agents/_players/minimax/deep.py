"""Minimax at any depth: fail-soft alpha-beta with a transposition table.

Importing this module compiles it, so the agent does that only when it first needs it.
"""

from typing import Any

import numpy as np
from numba import boolean, from_dtype, int64
from numba.types import UniTuple

from oware_agents._players.minimax.shallow import (
    DEEPEST_WITHOUT_TABLE,
    INFINITY,
    leaf_score,
    one_ahead,
    positional_one_ahead,
    positional_score,
    shuffle_from,
    two_ahead,
)
from oware_env._support.jit import inline, kernel, kernel_with
from oware_env._support.threads import HALT, Halt
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    MOST_PITS,
    NO_MOVES,
    POSITION_TYPE,
    TOP_PRIORITY,
    Position,
    Positions,
    first_move,
    is_over,
    move_count,
    other_side,
    own_side,
    position_at,
    ranked,
    seeds_in,
    take_best,
    take_first,
    turn_of,
)
from oware_env.kernels.rng import RandomBits, below, hash_sides
from oware_env.kernels.rules import (
    legal_moves,
    margin,
    margin_for,
    play,
    quiet_moves_left,
    sign_between,
)

# One thread's counters, and its transposition table


NO_HINT = -1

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
def _probe(table: Table, position: Position) -> Entry:
    return table[below(hash_sides(own_side(position), other_side(position)), len(table))]


@inline
def _is_same_position(entry: Entry, position: Position) -> bool:
    return entry.own == own_side(position) and entry.other == other_side(position)


@inline
def _clock(position: Position, depth: int, rules: int) -> int:
    """Moves until the quiet limit, capped where the search could no longer reach it."""
    return quiet_moves_left(position, rules, depth + 1)


@inline
def _is_same_search(entry: Entry, position: Position, depth: int, rules: int) -> bool:
    """Whether the bounds are for this very search. A deeper one would be another baseline's."""
    same_horizon = entry.depth == depth and entry.clock == _clock(position, depth, rules)
    return _is_same_position(entry, position) and same_horizon


@inline
def _reset_entry(entry: Entry, position: Position, depth: int, rules: int) -> None:
    """Make the entry this search's, with nothing yet known about its value."""
    if not _is_same_position(entry, position):
        entry.own, entry.other, entry.best = own_side(position), other_side(position), NO_HINT
    entry.depth, entry.clock = depth, _clock(position, depth, rules)
    entry.lower, entry.upper = -INFINITY, INFINITY


# Alpha-beta


_NODE = (POSITION_TYPE, int64, int64, int64, from_dtype(SEARCH))
_NEUTRAL_PRIORITY = TOP_PRIORITY // 2
_EXTRA_MOVE_PRIORITY = 12


@inline
def _ranked_by_gain(position: Position, rules: int, positional: bool) -> int:
    """Captures and extra moves first, then moves that leave the fewest replies to search."""
    ranking, moves = EMPTY_RANKING, legal_moves(position, rules)
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        child = play(position, action, rules)
        gain = margin_for(child, turn_of(position)) - margin(position)
        if turn_of(child) == turn_of(position):
            tempo = _EXTRA_MOVE_PRIORITY
        else:
            tempo = -move_count(legal_moves(child, rules))
        if positional:
            after = sign_between(position, child) * positional_score(child)
            worth = after - positional_score(position)
        else:
            worth = 4 * gain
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
        if turn_of(child) == turn_of(position):
            tempo = _EXTRA_MOVE_PRIORITY + 2 * threat
        else:
            tempo = -2 * threat - replies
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
    if depth <= DEEPEST_WITHOUT_TABLE or is_over(position) or halt.requested:
        depth = 0 if halt.requested else depth
        value, nodes = shallow_search(
            position, depth, alpha, beta, search.rules, search.positional, search.pruning
        )
        search.nodes += nodes
        return value
    search.nodes += 1
    rules, entry = search.rules, _probe(table, position)
    if not search.pruning:
        alpha, beta = -INFINITY, INFINITY
    elif _is_same_search(entry, position, depth, rules):
        if entry.lower >= beta or entry.lower == entry.upper:
            return entry.lower
        if entry.upper <= alpha:
            return entry.upper

    ranking = _ranked_by_reply(
        position, entry.best if _is_same_position(entry, position) else NO_HINT, rules
    )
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

    if not _is_same_search(entry, position, depth, rules):
        _reset_entry(entry, position, depth, rules)
    if best < beta:
        entry.upper = best
    if best > alpha:
        entry.lower, entry.best = best, best_action
    return best


# The root: choosing among the best moves, or valuing every move


_DEEP = 8  # From here on, deepening by steps and null windows save more than they repeat.


@inline
def _move_value(
    position: Position,
    action: int,
    depth: int,
    floor: int,
    guess: int,
    search: Search,
    table: Table,
    halt: Halt,
) -> int:
    """The exact value of a move if that is at least `floor`, and otherwise a number below it."""
    child = play(position, action, search.rules)
    sign = sign_between(position, child)
    lower, upper, value = -INFINITY, INFINITY, guess
    while lower < upper and upper >= floor and not halt.requested:
        # The window opens one below the floor, so that a tie is a value and not a bound.
        alpha, beta = floor - 1, INFINITY
        if depth >= _DEEP and search.pruning:
            beta = max(value, lower + 1, floor)
            alpha = beta - 1
        low, high = (alpha, beta) if sign == 1 else (-beta, -alpha)
        value = sign * alpha_beta(child, depth - 1, low, high, search, table, halt)
        if value > alpha:
            lower = value
        if value < beta:
            upper = value
    return value


@inline
def _ranked_for_search(position: Position, shuffle: int, leader: int, rules: int) -> int:
    """The last iteration's choice first, then captures, then the order that breaks ties."""
    ranking, moves = EMPTY_RANKING, legal_moves(position, rules)
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        child = play(position, action, rules)
        gain = margin_for(child, turn_of(position)) - margin(position)
        priority = min(MOST_PITS * gain + seeds_in(shuffle, action), TOP_PRIORITY - 1)
        ranking = ranked(ranking, action, TOP_PRIORITY if action == leader else priority)
    return ranking


@inline
def _value_to_lead(action: int, leader: int, best: int, shuffle: int) -> int:
    """The value that a move needs to displace the leader. The shuffle breaks a tie."""
    if best == -INFINITY or seeds_in(shuffle, action) > seeds_in(shuffle, leader):
        return best
    return best + 1


@kernel
def _best_move(
    position: Position, noise: int, depth: int, search: Search, table: Table, halt: Halt
) -> int:
    """Of the best moves, the one that a random shuffle puts highest: a uniform choice.

    A move that would lose the tie only has to be shown no better, which is far cheaper than
    finding every tie. With `search.all_values`, `search.values` gets each move's exact value.
    """
    shuffle = shuffle_from(noise)
    best, choice = leaf_score(position, search.positional), NO_HINT
    first = depth
    if depth > _DEEP and search.pruning:
        first = _DEEP - 2 + depth % 2  # Steps of two from here end at `depth`.
    for horizon in range(first, depth + 1, 2):
        ranking = _ranked_for_search(position, shuffle, choice, search.rules)
        guess, best = best, -INFINITY
        while ranking != EMPTY_RANKING:
            action, ranking = take_best(ranking)
            needed = _value_to_lead(action, choice, best, shuffle)
            floor = -INFINITY if search.all_values else needed
            start = guess if floor == -INFINITY else floor
            value = _move_value(position, action, horizon, floor, start, search, table, halt)
            search.values[action] = value
            if value >= needed:
                best, choice = value, action
    return choice


@kernel
def choose_each(
    positions: Positions,
    noise: RandomBits,
    depth: int,
    search: Search,
    table: Table,
    halt: Halt,
    actions: Numbers,
) -> None:
    for index in range(len(positions)):
        position = position_at(positions, index)
        moves = legal_moves(position, search[0].rules)
        if move_count(moves) == 1:
            actions[index] = first_move(moves)
        else:
            actions[index] = _best_move(position, noise[index], depth, search[0], table, halt[0])


@kernel
def search_one(
    position: Position, noise: int, depth: int, search: Search, table: Table, halt: Halt
) -> int:
    """A best move, searched for even when it is forced, so that the counters mean something."""
    return _best_move(position, noise, depth, search[0], table, halt[0])


@kernel_with(no_cfunc_wrapper=False)
def compiled_move(position: Position, noise: int, rules: int, parameters: Numbers) -> int:
    """`_best_move` for a depth that needs no table. The parameters are it, and `positional`."""
    depth, positional = parameters[0], parameters[1] != 0
    shuffle, best, choice = shuffle_from(noise), -INFINITY, NO_HINT
    moves = legal_moves(position, rules)
    if move_count(moves) == 1:
        return first_move(moves)
    ranking = _ranked_for_search(position, shuffle, NO_HINT, rules)
    while ranking != EMPTY_RANKING:
        action, ranking = take_best(ranking)
        needed = _value_to_lead(action, choice, best, shuffle)
        child = play(position, action, rules)
        sign = sign_between(position, child)
        low, high = (needed - 1, INFINITY) if sign == 1 else (-INFINITY, 1 - needed)
        value = sign * shallow_search(child, depth - 1, low, high, rules, positional, True)[0]
        if value >= needed:
            best, choice = value, action
    return choice
