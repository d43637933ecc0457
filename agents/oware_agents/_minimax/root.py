"""The top of the search: finding every best move, or every move's exact value."""

import numpy as np

from oware_agents._minimax.memory import INFINITY, Search, Table
from oware_agents._minimax.search import alpha_beta, ranked_by_gain
from oware_env._agent import Actions
from oware_env._kernels.bits import (
    EMPTY_RANKING,
    NO_MOVES,
    TOP_PRIORITY,
    Position,
    Positions,
    move_count,
    position_at,
    ranked,
    take_best,
    turn_of,
    with_move,
)
from oware_env._kernels.chance import Words, any_move
from oware_env._kernels.jit import inline, kernel
from oware_env._kernels.rules import legal_moves, margin, play
from oware_env._threads import Halt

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
    sign = 1 if turn_of(child) == turn_of(position) else -1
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


@kernel
def _best_moves(
    position: Position, depth: int, all_values: bool, search: Search, table: Table, halt: Halt
) -> int:
    """The set of best moves. With `all_values`, `search.values` is exact for the others too."""
    ranking, guess, best_moves = ranked_by_gain(position, search.rules), margin(position), NO_MOVES
    first = depth if depth <= _DEEP or not search.pruning else _DEEP - 2 + depth % 2
    for horizon in range(first, depth + 1, 2):
        best, waiting, ranking = -INFINITY, ranking, EMPTY_RANKING
        while waiting != EMPTY_RANKING:
            action, waiting = take_best(waiting)
            floor = -INFINITY if all_values else best
            start = guess if floor == -INFINITY else floor
            value = _move_value(position, action, horizon, floor, start, search, table, halt)
            search.values[action] = value
            ranking = ranked(ranking, action, TOP_PRIORITY // 2 + value)
            if value > best:
                best, best_moves = value, NO_MOVES
            if value == best:
                best_moves = with_move(best_moves, action)
        guess = best
    return best_moves


@inline
def _choose(
    position: Position, noise: int, depth: int, search: Search, table: Table, halt: Halt
) -> int:
    moves = legal_moves(position, search.rules)
    if move_count(moves) > 1:
        moves = _best_moves(position, depth, np.bool_(False), search, table, halt)  # type: ignore[arg-type]
    return any_move(moves, noise)


@kernel
def choose_each(
    positions: Positions,
    noise: Words,
    depth: int,
    search: Search,
    table: Table,
    halt: Halt,
    actions: Actions,
) -> None:
    for index in range(len(positions)):
        position = position_at(positions, index)
        actions[index] = _choose(position, noise[index], depth, search[0], table, halt[0])


@kernel
def search_one(
    position: Position,
    noise: int,
    depth: int,
    all_values: bool,
    search: Search,
    table: Table,
    halt: Halt,
) -> int:
    """A best move, searched for even when it is forced, so that the counters mean something."""
    return any_move(_best_moves(position, depth, all_values, search[0], table, halt[0]), noise)
