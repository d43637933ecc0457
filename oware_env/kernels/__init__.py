"""The rules for your own Numba code. The functions also run from Python.

They take these values, of which the first four are opaque: their layout may change.

- `position` is `state.packed`, or what `position_at` or `play` returns.
- `positions` is `states.packed`, or an array shaped like it.
- `rules` is `game.rules`, of the game that the position came from.
- `moves` is a set of actions from `legal_moves`, for `has_move` to read.
- `noise` is 64 random bits in an int64, from `view.noise` or `next_noise`. A small integer such as
  a seed is not random until it has been through `next_noise`.
- `player` is 0 or 1, and `action` is a pit of the mover's row, counted from 0 in sowing order.

A row's index must not be negative. These functions see no repetition, so with `quiet_limit=None`,
limit your playouts. The modules inside this package are internal, and check nothing.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from oware_env._support.jit import kernel_with
from oware_env.kernels import bits, numbering, rng, rules
from oware_env.kernels.bits import MOST_PITS, Position

__all__ = [
    "has_move",
    "is_over",
    "key_of",
    "legal_moves",
    "margin_for",
    "next_noise",
    "play",
    "position_at",
    "random_move",
    "result_for",
    "seeds_at",
    "set_position",
    "turn_of",
]

F = TypeVar("F", bound=Callable[..., Any])


def _public(function: F) -> F:
    return kernel_with(forceinline=True, nogil=False)(function)


position_at = _public(bits.position_at)
set_position = _public(bits.set_position)
turn_of = _public(bits.turn_of)
is_over = _public(bits.is_over)
legal_moves = _public(rules.legal_moves)
margin_for = _public(rules.margin_for)
key_of = _public(numbering.key_of)
next_noise = _public(rng.next_noise)
_play, _result_for = rules.play, rules.result_for


@_public
def has_move(moves: int, action: int) -> bool:
    """Whether `action` is in a set that `legal_moves` gave."""
    return 0 <= action < MOST_PITS and bits.has_move(moves, action)


@_public
def play(position: Position, action: int, rules: int) -> Position:
    """The position after a move. An illegal one raises ValueError."""
    if not has_move(legal_moves(position, rules), action):
        raise ValueError("kernels.play was given an illegal action: ask has_move first")
    return _play(position, np.int64(action), rules)  # type: ignore[arg-type]


@_public
def random_move(position: Position, noise: int, rules: int) -> int:
    """A uniform choice among the legal actions, by `noise`. A finished game raises ValueError."""
    if is_over(position):
        raise ValueError("kernels.random_move was given a finished game: ask is_over first")
    return rng.any_move(legal_moves(position, rules), noise)


@_public
def result_for(position: Position, player: int) -> int:
    """+1 if `player` has won, -1 if the other has, and 0 for a draw or a game that goes on."""
    return _result_for(position, player) if is_over(position) else 0


@_public
def seeds_at(position: Position, player: int, pit: int) -> int:
    """The seeds in `player`'s pit, numbered as actions are. Pit 6 is the store on any board.

    Any other pit or player raises ValueError.
    """
    if not (0 <= pit <= bits.STORE and 0 <= player <= 1):
        raise ValueError("kernels.seeds_at takes a pit from 0 to 5, or 6, of player 0 or 1")
    return bits.seeds_in(bits.sides_for(position, player)[0], pit)
