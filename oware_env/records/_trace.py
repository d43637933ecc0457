"""Playing through a whole game in one call, which is what makes large files quick."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import kernel
from oware_env.kernels.bits import Position, Positions, has_move, new_positions, set_position
from oware_env.kernels.rules import legal_moves, play


def trace(start: Position, actions: Sequence[int], rules: int) -> Positions:
    """The start and the position after each action (0-5), as far as they are legal."""
    positions = new_positions(len(actions) + 1)
    played = _play_through(start, np.frombuffer(bytes(actions), np.uint8), rules, positions)
    return positions[: played + 1]


@kernel
def _play_through(
    position: Position, actions: NDArray[np.uint8], rules: int, positions: Positions
) -> int:
    set_position(positions, 0, position)
    for index in range(len(actions)):
        action = np.int64(actions[index]).item()
        if not has_move(legal_moves(position, rules), action):
            return index
        position = play(position, action, rules)
        set_position(positions, index + 1, position)
    return len(actions)
