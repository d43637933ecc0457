"""The value of a position at a glance: a network of one hidden layer, in whole numbers.

Whole numbers make the value the same on every machine, which is what lets a node budget repeat.
"""

from typing import Any

import numpy as np

from oware_agents._players.engine.features import FEATURES, Features, describe, phase_of
from oware_agents._players.engine.lanes import rectified_dot
from oware_env._support.jit import inline
from oware_env.kernels.bits import Position
from oware_env.kernels.rules import margin

UNITS = 64
POINTS_A_LOGIT = 200  # A value of 200 is odds of e to 1.
POINTS_A_SEED = 50  # About what a captured seed is worth in an even middle game.
MOST_POINTS = 5000

# The fixed-point scales, and the largest weights for which no sum can overflow.
ROW_SCALE = 256
LARGEST_ROW_WEIGHT = np.iinfo(np.int16).max // FEATURES
LARGEST_OUTPUT_WEIGHT = np.iinfo(np.int32).max // (UNITS * np.iinfo(np.int16).max)
_SUM_A_POINT = 1024
OUTPUT_SCALE = _SUM_A_POINT * POINTS_A_LOGIT // ROW_SCALE


@inline
def fitted_value(
    position: Position, rules: int, weights: Any, features: Features, most_quiet: int = 0
) -> int:
    """The mover's log-odds of winning a live position, in points. `features` is scratch space."""
    describe(position, rules, features, most_quiet)
    phase = np.uint8(phase_of(position))
    total = rectified_dot(weights.rows, features, weights.outputs, phase)
    points = total // _SUM_A_POINT + weights.seed_values[phase] * margin(position)
    return min(max(points, -MOST_POINTS), MOST_POINTS)
