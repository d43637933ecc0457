"""What a search makes of the position where it stops."""

from oware_agents._players.minimax.memory import INFINITY
from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    NO_MOVES,
    Position,
    is_over,
    move_count,
    occupied_pits,
    other_side,
    own_side,
    row_total,
    take_first,
)
from oware_env.kernels.rules import legal_moves, margin, play, sign_between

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
    """A live position's value at depth 1, and the moves tried. None is calm: all change a row."""
    best, tried, moves = -INFINITY, 0, legal_moves(position, rules)
    while moves != NO_MOVES and best < beta:
        action, moves = take_first(moves)
        child = play(position, action, rules)
        best, tried = max(best, sign_between(position, child) * positional_score(child)), tried + 1
    return best, tried
