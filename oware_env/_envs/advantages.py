"""Generalised advantage estimation for one policy that plays both seats of a Batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.torch_modules import as_array
from oware_env._envs.batch import BatchStep
from oware_env._support.checks import real_number


def advantages(
    steps: Sequence[BatchStep], values: Any, *, gamma: float = 0.99, gae_lambda: float = 0.95
) -> NDArray[np.float32]:
    """The advantage of each move in a rollout, for the player who made it.

    The next position's value counts for the mover after an extra move, and otherwise against. A
    game that ended has no next value. The move at which a game was truncated gets an advantage of
    0, since a Batch does not show the position that it led to. Add `values[:-1]` for the targets
    of the value function.

    Args:
        steps: T + 1 steps of a Batch: the one before the first move, and the one after each move.
        values: Shape (T + 1, games), as an array, a tensor or a list of rows: each step's value for
            the player to move there.
        gamma: The discount for each move, of either player.
        gae_lambda: GAE's lambda, likewise.

    Returns:
        Shape (T, games).

    Raises:
        ValueError: If the shapes do not fit, or `gamma` or `gae_lambda` is not from 0 to 1.
    """
    for name, share in ("gamma", gamma), ("gae_lambda", gae_lambda):
        if real_number(name, share, 0) > 1:
            raise ValueError(f"{name} must be from 0 to 1, not {share}")
    if len(steps) < 2:
        raise ValueError(f"a rollout has at least two steps, with a move between, not {len(steps)}")
    values = np.array([as_array(row) for row in values], np.float64)
    games = np.arange(len(steps[0].turns))
    if values.shape != (len(steps), len(games)):
        raise ValueError(
            f"{len(steps)} steps of {len(games)} games need values of shape "
            f"{len(steps), len(games)}, the last step's too, not {values.shape}"
        )

    found, following = np.empty((len(steps) - 1, len(games)), np.float32), np.zeros(len(games))
    for move in reversed(range(len(found))):
        movers, after = steps[move].turns, steps[move + 1]
        sign = np.where(after.turns == movers, 1.0, -1.0)
        future = sign * (values[move + 1] + gae_lambda * following)
        future[after.terminated] = 0
        following = after.rewards[games, movers] + gamma * future - values[move]
        following[after.truncated & ~after.terminated] = 0
        found[move] = following
    return found
