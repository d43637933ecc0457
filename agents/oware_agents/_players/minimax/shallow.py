"""Minimax's static evaluation and its last two plies, which are all of `minimax:1` and `:2`.

It is apart from `deep.py` so that those opponents start without compiling the full search.
"""

import itertools

import numpy as np

from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    MOST_PITS,
    NO_MOVES,
    Position,
    Positions,
    is_over,
    move_count,
    occupied_pits,
    other_side,
    own_side,
    pack_side,
    position_at,
    ranking_among,
    row_total,
    seeds_in,
    take_best,
    take_first,
    turn_of,
)
from oware_env.kernels.non_capturing import non_capturing_moves
from oware_env.kernels.rng import RandomBits, below
from oware_env.kernels.rules import legal_moves, margin, margin_for, play, sign_between

INFINITY = 2000
LAST_PLIES = 2
DEEPEST_WITHOUT_TABLE = 5  # Such a search is over sooner than a table lookup could repay.


# Static evaluation


_POINTS_A_STORED_SEED = 10
_POINTS_AN_OCCUPIED_PIT = 2
_POINTS_A_WIN = 1000


@inline
def _worth_of_row(side: int) -> int:
    return row_total(side) + _POINTS_AN_OCCUPIED_PIT * move_count(occupied_pits(side))


@inline
def positional_score(position: Position) -> int:
    """For the player to move: the stores, and then the seeds and pits that each row has in play."""
    stored = _POINTS_A_STORED_SEED * margin(position)
    if is_over(position):
        return stored + _POINTS_A_WIN * min(max(stored, -1), 1)
    return stored + _worth_of_row(own_side(position)) - _worth_of_row(other_side(position))


@inline
def leaf_score(position: Position, positional: bool) -> int:
    return positional_score(position) if positional else margin(position)


@inline
def positional_one_ahead(position: Position, beta: int, rules: int) -> tuple[int, int]:
    """A live position's value at depth 1, and the moves tried. Each one changes the score."""
    best, tried, moves = -INFINITY, 0, legal_moves(position, rules)
    while moves != NO_MOVES and best < beta:
        action, moves = take_first(moves)
        child = play(position, action, rules)
        best = max(best, sign_between(position, child) * positional_score(child))
        tried += 1
    return best, tried


# The last two plies, where nearly all nodes are. Non-capturing moves are seldom played.


_PLACES = 8  # A move's merit is its value times this, plus its place in the shuffle.
# Every order of the actions, as a ranking. Among the best moves, the one ranked highest is played.
_SHUFFLES = np.array(
    [pack_side(order, 0) for order in itertools.permutations(range(1, MOST_PITS + 1))]
)


@inline
def shuffle_from(noise: int) -> int:
    return _SHUFFLES[np.uint64(below(noise, len(_SHUFFLES)))]


@inline
def one_ahead(position: Position, beta: int, rules: int, pruning: bool) -> tuple[int, int]:
    """The value of a live position at depth 1, and the moves that it took to find."""
    non_capturing = non_capturing_moves(position, rules, 1) if pruning else NO_MOVES
    best = -INFINITY if non_capturing == NO_MOVES else margin(position)
    tried = 0
    moves = legal_moves(position, rules) - non_capturing
    while moves != NO_MOVES and best < beta:
        action, moves = take_first(moves)
        best = max(best, margin_for(play(position, action, rules), turn_of(position)))
        tried += 1
    return best, tried


@inline
def _move_value(
    position: Position, action: int, depth: int, alpha: int, beta: int, rules: int
) -> tuple[int, int]:
    """A move's value at depth 1 or 2, or a bound outside (alpha, beta), and the nodes visited."""
    child = play(position, action, rules)
    again = turn_of(child) == turn_of(position)
    value, leaves = margin(child), 0
    if depth == 2 and not is_over(child):
        value, leaves = one_ahead(child, beta if again else -alpha, rules, True)
    return value if again else -value, 1 + leaves


@inline
def two_ahead(position: Position, alpha: int, beta: int, rules: int) -> tuple[int, int]:
    """The value of a live position at depth 2, and the nodes below it."""
    non_capturing = non_capturing_moves(position, rules, 2)
    best, nodes = -INFINITY, 0
    moves = legal_moves(position, rules) - non_capturing
    while best < beta:
        if moves == NO_MOVES:
            # A non-capturing move can at best keep the margin.
            if non_capturing == NO_MOVES or margin(position) <= best:
                break
            if margin(position) <= alpha:
                return margin(position), nodes
            action, non_capturing = take_first(non_capturing)
        else:
            action, moves = take_first(moves)
        value, visited = _move_value(position, action, 2, max(alpha, best), beta, rules)
        best, nodes = max(best, value), nodes + visited
    return best, nodes


@inline
def _choice(rules: int, position: Position, noise: int, depth: int) -> tuple[int, int]:
    """The move at depth 1 or 2, and the nodes visited. Value counts first, then the shuffle."""
    shuffle = shuffle_from(noise)
    non_capturing = non_capturing_moves(position, rules, depth)
    moves = legal_moves(position, rules) - non_capturing
    waiting = ranking_among(shuffle, non_capturing)
    best, choice, nodes = -_PLACES * INFINITY, 0, 1
    while moves != NO_MOVES or waiting != EMPTY_RANKING:
        if moves != NO_MOVES:
            action, moves = take_first(moves)
        else:
            action, waiting = take_best(waiting)
            if _PLACES * margin(position) + seeds_in(shuffle, action) < best:
                break
        value, visited = _move_value(position, action, depth, -INFINITY, INFINITY, rules)
        nodes += visited
        merit = _PLACES * value + seeds_in(shuffle, action)
        choice = action if merit > best else choice
        best = max(best, merit)
    return choice, nodes


@kernel_with(nogil=False)
def choose_one(position: Position, noise: int, depth: int, rules: int) -> tuple[int, int]:
    return _choice(rules, position, noise, depth)


@kernel
def choose_each(
    positions: Positions, noise: RandomBits, depth: int, rules: int, actions: Numbers
) -> int:
    nodes = 0
    for row in range(len(positions)):
        actions[row], visited = _choice(rules, position_at(positions, row), noise[row], depth)
        nodes += visited
    return nodes


@kernel_with(no_cfunc_wrapper=False)
def compiled_move(position: Position, noise: int, rules: int, parameters: Numbers) -> int:
    """Its one parameter is the depth."""
    return _choice(rules, position, noise, parameters[0])[0]
