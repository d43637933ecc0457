"""From a score for each action to a move."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel
from oware_env.kernels.arrays import NONE_FOUND, Numbers
from oware_env.kernels.bits import (
    MOST_PITS,
    MOVES_IN_SET,
    Positions,
    first_move,
    has_move,
    position_at,
)
from oware_env.kernels.options import missing_pits
from oware_env.kernels.rng import RandomBits, fraction
from oware_env.kernels.rules import legal_moves

Scores = NDArray[np.float64]

_EVERY_MOVE = len(MOVES_IN_SET) - 1


@inline
def best_of(scores: Any, moves: int) -> int:
    """The move of highest score, the first among equals. It is legal whatever the scores are."""
    best = first_move(moves)
    for action in range(MOST_PITS):
        if has_move(moves, action) and scores[action] > scores[best]:
            best = action
    return best


@inline
def _weight(score: float, top: float, temperature: float) -> float:
    return 1.0 if score == top else math.exp((score - top) / temperature)  # Either may be infinite.


@inline
def picked(scores: Scores, moves: int, temperature: float, noise: int) -> int:
    """The best move, or above temperature 0 the one whose share of the softmax holds the noise."""
    best = best_of(scores, moves)
    if temperature == 0:
        return best
    total = 0.0
    for action in range(MOST_PITS):
        if has_move(moves, action):
            total += _weight(scores[action], scores[best], temperature)
    left = total * fraction(noise)
    for action in range(MOST_PITS):
        if has_move(moves, action):
            left -= _weight(scores[action], scores[best], temperature)
            if left < 0:
                return action
    return best


@kernel
def pick_each(
    scores: Scores,
    positions: Positions,
    noise: RandomBits,
    rules: int,
    temperature: float,
    masked: bool,
    actions: Numbers,
) -> tuple[int, int]:
    """Choose for each row. Returns the first row that cannot, and how many need their mask."""
    corrected = 0
    for row in range(len(positions)):
        moves, own = legal_moves(position_at(positions, row), rules), scores[row]
        for score in own:
            if math.isnan(score):
                return row, corrected
        if own[best_of(own, moves)] == -math.inf and masked:
            return row, corrected
        unmasked = picked(own, _EVERY_MOVE >> missing_pits(rules), temperature, noise[row])
        corrected += not has_move(moves, unmasked)
        actions[row] = picked(own, moves, temperature, noise[row]) if masked else unmasked
    return NONE_FOUND, corrected
