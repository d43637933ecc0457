"""Intervals and tests for scores over pairs of games.

The two games of a pair share an opening, so the pair is the independent unit. A match is summed
up by five counts: the pairs in which the agent took 0, 1/2, 1, 3/2 and 2 points.
"""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

PairCounts = Sequence[int]

Z = NormalDist().inv_cdf(0.975)
ELO_PER_LOGIT = 400 / math.log(10)
PAIR_SCORES = np.linspace(0, 1, 5)

# Stakes of the sequential test, as shares of the largest that cannot end in debt. Small stakes
# find small differences in the end, and large ones find large differences at once.
_STAKES = 0.9 * 0.6 ** np.arange(9)


def mean_score(counts: PairCounts) -> float:
    return float(np.dot(counts, np.arange(5)) / (4 * sum(counts)))


def dispersion(counts: PairCounts) -> float:
    """The variance of a pair's score, as a share of score * (1 - score).

    Two independent games without draws give 1/2. Draws, and openings that decide both games, give
    less. The estimate leans towards 1/2 by one unit of variance, so it is never 0 or undefined.
    """
    score = mean_score(counts)
    squares = float(np.dot(counts, (PAIR_SCORES - score) ** 2))
    return (squares + 0.5) / (sum(counts) * score * (1 - score) + 1)


def score_interval(counts: PairCounts) -> tuple[float, float]:
    """Wilson's 95% interval, for the number of independent games that the pairs are worth."""
    return wilson_interval(mean_score(counts), sum(counts) / dispersion(counts))


def wilson_interval(score: float, trials: float) -> tuple[float, float]:
    slack = Z**2 / trials
    centre = (score + slack / 2) / (1 + slack)
    radius = math.sqrt(slack * score * (1 - score) + slack**2 / 4) / (1 + slack)
    return (0.0 if score == 0 else centre - radius), (1.0 if score == 1 else centre + radius)


def clustered_interval(hits: ArrayLike, trials: ArrayLike) -> tuple[float, float]:
    """Wilson's interval for a share, from each cluster's counts: on fewer trials if hits bunch."""
    hits, trials = np.asarray(hits), np.asarray(trials)
    total = float(trials.sum())
    share = float(hits.sum()) / total
    if variance := float(((hits - share * trials) ** 2).sum()) / total**2:
        total = min(total, share * (1 - share) / variance)
    return wilson_interval(share, total)


def running_interval(counts: PairCounts, error_rate: float) -> tuple[float, float]:
    """An interval that holds the true score at every look at once, but for `error_rate`.

    A score is ruled out once betting against it has multiplied a stake by 2 / error_rate. Against
    the true score the bets are fair, so by Ville's inequality that is rare however long they run.
    """
    low = _lowest_plausible(counts, error_rate / 2)
    return low, 1 - _lowest_plausible(counts[::-1], error_rate / 2)


def _lowest_plausible(counts: PairCounts, error_rate: float) -> float:
    def evidence_against(score: float) -> float:
        gains = np.log1p(np.outer(_STAKES, PAIR_SCORES / score - 1)) @ counts
        return float(np.logaddexp.reduce(gains) + math.log(error_rate / len(_STAKES)))

    least, score = 1e-9, mean_score(counts)
    if score <= least or evidence_against(least) <= 0:
        return 0.0
    return root(evidence_against, least, score)


def root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(function, low, high))


def expected_score(elo_lead: float) -> float:
    return 0.5 + 0.5 * math.tanh(elo_lead / ELO_PER_LOGIT / 2)


def elo_lead(score: float) -> float | None:
    """The lead in Elo that a score stands for: None for 0 and 1, which no finite lead gives."""
    return ELO_PER_LOGIT * math.log(score / (1 - score)) if 0 < score < 1 else None
