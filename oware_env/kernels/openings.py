"""Random openings."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline
from oware_env.kernels.bits import Position, is_over
from oware_env.kernels.rng import Words, any_move
from oware_env.kernels.rules import is_decided, legal_moves, play

MOST_OPENING_MOVES = 100


@inline
def random_opening(
    position: Position,
    length: int,
    rules: int,
    draw: Callable[[Words, int], int],
    streams: Words,
    game: int,
    moves: NDArray[np.uint8] | None = None,
    undecided: bool = False,
) -> tuple[Position, int]:
    """Play `length` random moves, stopping short of one that ends the game. Gives how many.

    Environments and matches `draw` in different ways, and people cite the seeded games of both.
    The actions go into `moves`. With `undecided`, it stops short of a majority too.
    """
    for played in range(length):
        action = any_move(legal_moves(position, rules), draw(streams, game))
        after = play(position, action, rules)
        if is_decided(after, rules) if undecided else is_over(after):
            return position, played
        if moves is not None:
            moves[played] = action
        position = after
    return position, length
