"""A mean over training seeds."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 10_000


def bootstrap_margin(values: Sequence[float]) -> float:
    """The 95% margin of the mean of two or more runs: Student's t on the bootstrap's deviation.

    The bootstrap's own percentiles cannot leave the range of the runs, and so cover too seldom
    with the few seeds that people can afford: 75% at best with three.
    """
    from scipy.special import stdtrit

    count = len(values)
    means = np.random.default_rng(0).choice(np.sort(values), (_RESAMPLES, count)).mean(1)
    return float(stdtrit(count - 1, 0.975) * means.std() * math.sqrt(count / (count - 1)))


def method_margin(values: Sequence[float], own_margins: ArrayLike) -> float:
    """The same, with the uncertainty of a typical run added.

    Runs meet the same openings, starts and rungs. What luck they share neither shows in their
    spread nor averages out, and it can be all of a run's own margin.
    """
    return math.hypot(bootstrap_margin(values), float(np.abs(own_margins).mean()))
