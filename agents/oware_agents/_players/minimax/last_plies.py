"""The last two moves of a search, where nearly all its nodes are. Calm moves are seldom played."""

import itertools

import numpy as np

from oware_agents._players.minimax.memory import INFINITY
from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    EMPTY_RANKING,
    MOST_PITS,
    NO_MOVES,
    Position,
    Positions,
    is_over,
    pack_side,
    position_at,
    ranking_among,
    seeds_in,
    take_best,
    take_first,
    turn_of,
)
from oware_env.kernels.calm import calm_moves
from oware_env.kernels.chance import Words
from oware_env.kernels.hashing import below
from oware_env.kernels.options import specialised
from oware_env.kernels.rules import legal_moves, margin, margin_for, play

DEEPEST = 2
_PLACES = 8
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
    calm = calm_moves(position, rules, 1) if pruning else NO_MOVES
    best, tried = -INFINITY if calm == NO_MOVES else margin(position), 0
    moves = legal_moves(position, rules) - calm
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
    again, value, leaves = turn_of(child) == turn_of(position), margin(child), 0
    if depth == 2 and not is_over(child):
        value, leaves = one_ahead(child, beta if again else -alpha, rules, True)
    return value if again else -value, 1 + leaves


@inline
def two_ahead(position: Position, alpha: int, beta: int, rules: int) -> tuple[int, int]:
    """The value of a live position at depth 2, and the nodes below it."""
    calm, best, nodes = calm_moves(position, rules, 2), -INFINITY, 0
    moves = legal_moves(position, rules) - calm
    while best < beta:
        if moves == NO_MOVES:
            # A calm move can at best keep the margin.
            if calm == NO_MOVES or margin(position) <= best:
                break
            if margin(position) <= alpha:
                return margin(position), nodes
            action, calm = take_first(calm)
        else:
            action, moves = take_first(moves)
        value, visited = _move_value(position, action, 2, max(alpha, best), beta, rules)
        best, nodes = max(best, value), nodes + visited
    return best, nodes


@inline
def _choice(rules: int, position: Position, noise: int, depth: int) -> tuple[int, int]:
    """The move at depth 1 or 2, and the nodes visited. Value counts first, then the shuffle."""
    shuffle, calm = shuffle_from(noise), calm_moves(position, rules, depth)
    moves, waiting = legal_moves(position, rules) - calm, ranking_among(shuffle, calm)
    best, choice, nodes = -_PLACES * INFINITY, 0, 1
    while moves != NO_MOVES or waiting != EMPTY_RANKING:
        if moves != NO_MOVES:
            action, moves = take_first(moves)
        else:
            action, waiting = take_best(waiting)
            if _PLACES * margin(position) + seeds_in(shuffle, action) < best:
                break
        value, visited = _move_value(position, action, depth, -INFINITY, INFINITY, rules)
        merit, nodes = _PLACES * value + seeds_in(shuffle, action), nodes + visited
        choice, best = action if merit > best else choice, max(best, merit)
    return choice, nodes


@kernel_with(nogil=False)
def choose_one(position: Position, noise: int, depth: int, rules: int) -> tuple[int, int]:
    return _choice(rules, position, noise, depth)


@kernel
def choose_each(
    positions: Positions, noise: Words, depth: int, rules: int, actions: Numbers
) -> int:
    nodes = 0
    for row in range(len(positions)):
        actions[row], visited = _choice(rules, position_at(positions, row), noise[row], depth)
        nodes += visited
    return nodes


@kernel_with(no_cfunc_wrapper=False)
def compiled_move(position: Position, noise: int, rules: int, parameters: Numbers) -> int:
    """Its one parameter is the depth."""
    return specialised(_choice, rules, position, noise, parameters[0])[0]
