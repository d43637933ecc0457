"""The top of the search: choosing among the best moves, or valuing every move."""

from oware_agents._players.minimax.last_plies import shuffle_from
from oware_agents._players.minimax.leaves import leaf_score
from oware_agents._players.minimax.memory import INFINITY, NO_HINT, Search, Table
from oware_agents._players.minimax.search import alpha_beta, shallow_search
from oware_env._support.jit import inline, kernel, kernel_with
from oware_env._support.threads import Halt
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    MOST_PITS,
    NO_MOVES,
    TOP_PRIORITY,
    Position,
    Positions,
    first_move,
    move_count,
    position_at,
    ranked,
    seeds_in,
    take_best,
    take_first,
    turn_of,
)
from oware_env.kernels.chance import Words
from oware_env.kernels.rules import legal_moves, margin, margin_for, play, sign_between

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


@kernel
def _best_move(
    position: Position, noise: int, depth: int, search: Search, table: Table, halt: Halt
) -> int:
    """Of the best moves, the one that a random shuffle puts highest: a uniform choice.

    A move that would lose the tie only has to be shown no better, which is far cheaper than
    finding every tie. With `search.all_values`, `search.values` gets each move's exact value.
    """
    shuffle, best, choice = shuffle_from(noise), leaf_score(position, search.positional), NO_HINT
    first = depth if depth <= _DEEP or not search.pruning else _DEEP - 2 + depth % 2
    for horizon in range(first, depth + 1, 2):
        ranking = _ranked_for_search(position, shuffle, choice, search.rules)
        guess, best = best, -INFINITY
        while ranking != EMPTY_RANKING:
            action, ranking = take_best(ranking)
            wins_tie = best == -INFINITY or seeds_in(shuffle, action) > seeds_in(shuffle, choice)
            needed = best if wins_tie else best + 1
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
    noise: Words,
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
        wins_tie = best == -INFINITY or seeds_in(shuffle, action) > seeds_in(shuffle, choice)
        needed = best if wins_tie else best + 1
        child = play(position, action, rules)
        sign = sign_between(position, child)
        low, high = (needed - 1, INFINITY) if sign == 1 else (-INFINITY, 1 - needed)
        value = sign * shallow_search(child, depth - 1, low, high, rules, positional, True)[0]
        if value >= needed:
            best, choice = value, action
    return choice
