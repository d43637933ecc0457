"""Playing moves in whole arrays of positions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import kernel
from oware_env.kernels.arrays import Flags, Numbers
from oware_env.kernels.bits import Positions, columns, has_move, position_at, set_position, turn_of
from oware_env.kernels.options import pits_of
from oware_env.kernels.rules import legal_moves, play


class Moves(NamedTuple):
    """All the actions of n positions. `sign` is 1 where the same player moves again, else -1."""

    legal: Flags  # (n, pits)
    after: NDArray[np.int64]  # (n, pits, 3)
    sign: Numbers  # (n, pits)


@kernel
def _play_all(positions: Positions, rules: int, legal: Flags, after: Positions) -> None:
    for index in range(len(positions)):
        position = position_at(positions, index)
        for action in range(legal.shape[1]):
            legal[index, action] = has_move(legal_moves(position, rules), action)
            child = play(position, action, rules) if legal[index, action] else position
            set_position(after, index * legal.shape[1] + action, child)


def moves_from(positions: Positions, rules: int) -> Moves:
    pits = pits_of(rules)
    legal = np.empty((len(positions), pits), np.bool_)
    after = np.empty((len(positions) * pits, 3), np.int64)
    _play_all(positions.copy(), rules, legal, after)
    again = np.equal(turn_of(columns(after)), np.repeat(turn_of(columns(positions)), pits))
    return Moves(legal, after.reshape(-1, pits, 3), np.where(again, 1, -1).reshape(-1, pits))
