"""Bradley-Terry ratings on the Elo scale, from matches of paired games."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from oware_agents.arena._statistics.scores import (
    ELO_PER_LOGIT,
    PairCounts,
    Z,
    dispersion,
    mean_score,
    root,
)

Floats = NDArray[np.float64]
Pairing = tuple[int, int, PairCounts]  # Two players' indices, and the first one's pairs.

_DRAWN_PAIRS = 0.5  # Shared among a player's matches: what keeps a clean sweep finite.
_FAR = 4000.0
USUAL_MISFIT = 0.37  # About the chance of more than the expected scatter.
_LEAST_VARIANCE = 0.25  # Keeps one upset in a lopsided match from counting as evidence.


def fit(players: int, pairings: Sequence[Pairing]) -> tuple[Floats, Floats]:
    """Ratings with a mean of 0, and their covariance. Matches must link all the players."""
    from scipy.optimize import minimize

    design = np.zeros((len(pairings), players))
    for row, (first, second, _) in enumerate(pairings):
        design[row, [first, second]] = 1, -1
    pairs, scores, dispersions = _summaries([counts for _, _, counts in pairings])
    drawn = _DRAWN_PAIRS * players / (2 * len(pairings))
    points, pairs = pairs * scores + drawn / 2, pairs + drawn

    def loss(logits: Floats) -> tuple[float, Floats]:
        leads = design @ logits
        value = pairs @ np.logaddexp(0, leads) - points @ leads + logits.sum() ** 2 / 2
        return value, design.T @ (pairs * _logistic(leads) - points) + logits.sum()

    def information(logits: Floats, weights: Floats) -> Floats:
        expected = _logistic(design @ logits)
        return (design.T * (weights * expected * (1 - expected))) @ design

    # The term in logits.sum() pins the mean, which the matches leave free.
    logits = minimize(
        loss,
        np.zeros(players),
        method="trust-exact",
        jac=True,
        hess=lambda x: information(x, pairs) + 1,
    ).x
    inverse = np.linalg.inv(information(logits, pairs) + 1)
    covariance = inverse @ information(logits, pairs * dispersions) @ inverse
    return ELO_PER_LOGIT * logits, ELO_PER_LOGIT**2 * covariance


def relative_to(weights: Floats, ratings: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Each rating less the weighted mean of all, and the 95% margin of that difference."""
    contrast = np.eye(len(ratings)) - weights
    variances = np.diag(contrast @ covariance @ contrast.T)
    return contrast @ ratings, Z * np.sqrt(np.maximum(variances, 0))


class Performance:
    """One player's rating, from its matches against opponents whose ratings are taken as given.

    The interval holds the ratings that a score test does not reject. After a clean sweep it has
    one end only, and `elo` is that end. Where the matches disagree by more than chance expects,
    the test takes their scatter for its variance, and is Student's. With `groups`, which has a
    label for each match, the groups must agree too, and the wider interval stands. `misfit` is the
    chance of such scatter, or the lesser of the two chances.
    """

    def __init__(
        self, opponents: Sequence[float], matches: Sequence[PairCounts], groups: Sequence[str] = ()
    ) -> None:
        from scipy.special import chdtrc, stdtrit

        self._opponents = np.array(opponents, float)
        self._pairs, self._scores, self._dispersions = _summaries(matches)
        self.interval, self.misfit = self._plausible(Z), 1.0
        ends = [end for end in self.interval if end is not None]
        self.elo = root(self._surprise, *ends) if len(ends) == 2 else ends[0]
        deviations = Z
        for named in (range(len(matches)), groups) if len(ends) == 2 else ():
            kinds, labels = np.unique(named, return_inverse=True)
            if (freedom := len(kinds) - 1) > 0:
                chance = float(chdtrc(freedom, scatter := self._scatter(labels)))
                self.misfit = min(self.misfit, chance)
                if chance < USUAL_MISFIT:
                    student = float(stdtrit(freedom, 0.975))
                    deviations = max(deviations, student * math.sqrt(scatter / freedom))
        self.interval = self._plausible(deviations)

    def expected(self, elo: float) -> Floats:
        return _logistic((elo - self._opponents) / ELO_PER_LOGIT)

    def influence(self) -> Floats:
        """How far the rating moves with each opponent's. The shares add up to 1."""
        expected = self.expected(self.elo)
        slopes = self._pairs * expected * (1 - expected)
        return slopes / slopes.sum()

    def _plausible(self, deviations: float) -> tuple[float | None, float | None]:
        least, most = self._opponents.min() - _FAR, self._opponents.max() + _FAR
        won_some, lost_some = self._scores.max() > 0, self._scores.min() < 1
        low = root(lambda elo: self._surprise(elo) - deviations, least, most) if won_some else None
        high = (
            root(lambda elo: self._surprise(elo) + deviations, least, most) if lost_some else None
        )
        return low, high

    def _scatter(self, labels: NDArray[np.intp]) -> float:
        """Pearson's chi-square of the groups' points, about what the rating expects."""
        expected = self.expected(self.elo)
        surplus = np.bincount(labels, self._pairs * (self._scores - expected))
        variance = np.bincount(labels, self._pairs * self._dispersions * expected * (1 - expected))
        return float((surplus**2 / np.maximum(variance, _LEAST_VARIANCE)).sum())

    def _surprise(self, elo: float) -> float:
        """The points taken beyond those that `elo` expects, in standard deviations."""
        expected = self.expected(elo)
        variance = self._pairs @ (self._dispersions * expected * (1 - expected))
        return float(self._pairs @ (self._scores - expected)) / math.sqrt(variance)


def _summaries(matches: Sequence[PairCounts]) -> tuple[Floats, Floats, Floats]:
    rows = [(sum(counts), mean_score(counts), dispersion(counts)) for counts in matches]
    pairs, scores, dispersions = np.array(rows, float).T
    return pairs, scores, dispersions


def _logistic(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
