"""Intervals, tests and Bradley-Terry ratings, from counts of paired games.

The two games of a pair share an opening, so the pair is the independent unit. A match is summed
up by five counts: the pairs in which the agent took 0, 1/2, 1, 3/2 and 2 points.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

PairCounts = Sequence[int]

Z = NormalDist().inv_cdf(0.975)
ELO_PER_LOGIT = 400 / math.log(10)
PAIR_SCORES = np.linspace(0, 1, 5)

# Stakes of the sequential test, as shares of the largest that cannot end in debt. Small stakes
# find small differences in the end, and large ones find large differences at once.
_STAKES = 0.9 * 0.6 ** np.arange(9)

Floats = NDArray[np.float64]
Pairing = tuple[int, int, PairCounts]  # Two players' indices, and the first one's pairs.

_DRAWN_PAIRS = 0.5  # Shared among a player's matches: what keeps a clean sweep finite.
_FAR = 4000.0
USUAL_MISFIT = 0.37  # About the chance of more than the expected scatter.
_LEAST_VARIANCE = 0.25  # Keeps one upset in a lopsided match from counting as evidence.


@dataclass(frozen=True)
class Elo:
    """A rating with its interval.

    Attributes:
        elo: The rating. After a clean sweep, the one end that `interval` has.
        interval: 95%. None is an end that the games do not bound.
    """

    elo: float
    interval: tuple[float | None, float | None]

    def __str__(self) -> str:
        low, high = self.interval
        if low is None or high is None:
            if low == high:
                return "unbounded"
            return f"at {'most' if low is None else 'least'} {self.elo:z,.0f}"
        return f"{self.elo:z,.0f} ± {max(self.elo - low, high - self.elo):,.0f}"


@dataclass(frozen=True)
class Share:
    """A proportion with its interval.

    Attributes:
        score: The proportion, from 0 to 1.
        interval: A 95% interval for it.
        trials: How many starts, games or moves it is a share of.
    """

    score: float
    interval: tuple[float, float]
    trials: int


def bound_of(interval: tuple[float | None, float | None]) -> float:
    """The one end that an interval has after a clean sweep, or 0 if it has neither."""
    low, high = interval
    return low or high or 0.0


def without_bounds(data: Any) -> Any:
    """JSON data in which an `elo` that is only a bound is None. Its `interval` keeps the bound."""
    if isinstance(data, list):
        return [without_bounds(each) for each in data]
    if not isinstance(data, dict):
        return data
    data = {key: without_bounds(value) for key, value in data.items()}
    if "elo" in data and isinstance(data.get("interval"), list) and None in data["interval"]:
        data["elo"] = None
    return data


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


def method_half_width(values: Sequence[float], own_half_widths: ArrayLike) -> float:
    """The 95% half-width of the mean of two or more training runs.

    Student's t covers the variance between seeds. But the runs meet the same openings, starts and
    rungs, and sampling error that they share neither shows in their spread nor averages out. So a
    typical run's own half-width is added in quadrature.
    """
    from scipy.special import stdtrit

    standard_error = np.std(values, ddof=1) / math.sqrt(len(values))
    between_seeds = float(stdtrit(len(values) - 1, 0.975) * standard_error)
    return math.hypot(between_seeds, float(np.abs(own_half_widths).mean()))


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
    """Each rating minus the weighted mean of all, and the 95% half-width of that difference."""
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
        self.elo = root(self._z_score, *ends) if len(ends) == 2 else ends[0]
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
        low = root(lambda elo: self._z_score(elo) - deviations, least, most) if won_some else None
        high = root(lambda elo: self._z_score(elo) + deviations, least, most) if lost_some else None
        return low, high

    def _scatter(self, labels: NDArray[np.intp]) -> float:
        """Pearson's chi-square of the groups' points, about what the rating expects."""
        expected = self.expected(self.elo)
        surplus = np.bincount(labels, self._pairs * (self._scores - expected))
        variance = np.bincount(labels, self._pairs * self._dispersions * expected * (1 - expected))
        return float((surplus**2 / np.maximum(variance, _LEAST_VARIANCE)).sum())

    def _z_score(self, elo: float) -> float:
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
