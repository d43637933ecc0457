"""Guessing which move to try first. Importing this module compiles it.

No guess can change a value, only the time that it takes. The weights were tuned for the size of
proofs, which is why choice counts for so much: a player with few moves is quickly refuted.
"""

from numba import int64

from oware_agents._solver.boards import seeds_on
from oware_env._support.jit import inline, kernel_with
from oware_env.kernels.bits import (
    MOST_PITS,
    POSITION_TYPE,
    TOP_PRIORITY,
    Position,
    has_move,
    is_over,
    move_count,
    occupied_pits,
    other_side,
    own_side,
    row_total,
    seeds_in,
    turn_of,
)
from oware_env.kernels.rules import legal_moves, margin, play

POINTS_A_SEED = 8
UNBOUNDED = 10_000

_POINTS_A_MOVE = 10
_EXTRA_MOVE = 48  # Where no search shows what it brings.
_NEUTRAL_PRIORITY = 110
_SEEDS_WITHOUT_A_GLANCE = 5  # This close to the table, trying a move is cheaper than judging it.
_SEEDS_A_PLY = 4
_DEEPEST = 6


@inline
def _standing(side: int) -> int:
    at_the_back = seeds_in(side, 0) + seeds_in(side, 1)
    return _POINTS_A_MOVE * move_count(occupied_pits(side)) - row_total(side) - at_the_back


@kernel_with(int64(POSITION_TYPE, int64, int64, int64, int64), no_cpython_wrapper=True)
def glance(position: Position, depth: int, alpha: int, beta: int, rules: int) -> int:
    """A short alpha-beta search, in points, in which an extra move costs no depth."""
    lead = POINTS_A_SEED * margin(position)
    if is_over(position):
        return lead
    if depth <= 0:
        return lead + _standing(own_side(position)) - _standing(other_side(position))
    best, moves = -UNBOUNDED, legal_moves(position, rules)
    for action in range(MOST_PITS - 1, -1, -1):
        if has_move(moves, action) and best < beta:
            child, floor = play(position, action, rules), max(alpha, best)
            if turn_of(child) == turn_of(position):
                best = max(best, glance(child, depth, floor, beta, rules))
            else:
                best = max(best, -glance(child, depth - 1, -beta, -floor, rules))
    return best


@inline
def promise(after: Position, action: int, table_seeds: int, rules: int) -> int:
    """The priority of player 0's move. The further from the table, the more thought it gets."""
    depth = min((seeds_on(after) - table_seeds - _SEEDS_WITHOUT_A_GLANCE) // _SEEDS_A_PLY, _DEEPEST)
    points = glance(after, depth, -UNBOUNDED, UNBOUNDED, rules)
    if turn_of(after) == 0:
        # Of several extra moves, the one nearest the store disturbs none of the others.
        points += (POINTS_A_SEED if depth > 0 else _EXTRA_MOVE) + 6 * action
    else:
        points = 3 * action - points
    return min(_NEUTRAL_PRIORITY + points // 2, TOP_PRIORITY - 1)
