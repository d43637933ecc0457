"""Intervals, tests and Bradley-Terry ratings, from counts of paired games.

The two games of a pair share an opening, so the pair is the independent unit. A match is summed
up by five counts: the pairs in which the agent took 0, 1/2, 1, 3/2 and 2 points.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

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


class Fit(NamedTuple):
    elos: Floats
    covariance: Floats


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
        trials: How many starts, games or positions it is a share of.
    """

    score: float
    interval: tuple[float, float]
    trials: int


@dataclass(frozen=True)
class Median:
    """The median of some counts, where a trial that reached its limit has none.

    Attributes:
        median: None if half of the trials or more reached the limit.
        interval: 95%. The upper end is None where it lies beyond the limit.
        trials: How many there were.
        limit: The highest count that a trial was allowed.
    """

    median: float | None
    interval: tuple[float, float | None]
    trials: int
    limit: int

    def __str__(self) -> str:
        if self.median is None:
            return f"over {self.limit:,}"
        low, high = self.interval
        upper = " or more" if high is None else f"-{high:,.0f}"
        return f"{self.median:,.0f} ({low:,.0f}{upper})"


def median_of(counts: Floats, limit: int) -> Median:
    """With the interval between two order statistics. A trial that reached the limit is inf."""
    from scipy.stats import binom

    ordered = np.concatenate([[0], np.sort(counts), [math.inf]])
    rank = int(binom.ppf(0.025, len(counts), 0.5))
    median, high = float(np.median(counts)), float(ordered[-1 - rank])
    interval = min(float(ordered[rank]), limit), None if math.isinf(high) else high
    return Median(None if math.isinf(median) else median, interval, len(counts), limit)


def median_of_runs(runs: Sequence[Median]) -> Median:
    """The middle run's median, with an interval that spans all the runs' own."""
    median = float(np.median([math.inf if run.median is None else run.median for run in runs]))
    highs = [run.interval[1] for run in runs if run.interval[1] is not None]
    interval = min(run.interval[0] for run in runs), max(highs) if len(highs) == len(runs) else None
    trials = sum(run.trials for run in runs)
    return Median(None if math.isinf(median) else median, interval, trials, runs[0].limit)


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


def fit(players: int, pairings: Sequence[Pairing], known: Fit | None = None) -> Fit:
    """Bradley-Terry ratings, with a sandwich covariance. Matches must link all the players.

    The first players keep the ratings that are `known`. Without any, the first is held at 0.
    """
    from scipy.optimize import minimize

    held, held_covariance = known or Fit(np.zeros(1), np.zeros((1, 1)))
    design = np.zeros((len(pairings), players))
    for row, (first, second, _) in enumerate(pairings):
        design[row, [first, second]] = 1, -1
    fixed, free = design[:, : len(held)], design[:, len(held) :]
    offsets = fixed @ held / ELO_PER_LOGIT
    rows = [(sum(counts), mean_score(counts), dispersion(counts)) for _, _, counts in pairings]
    pairs, scores, dispersions = np.array(rows, float).T
    drawn = _DRAWN_PAIRS * players / (2 * len(pairings))
    points, pairs = pairs * scores + drawn / 2, pairs + drawn

    def loss(logits: Floats) -> tuple[float, Floats]:
        leads = free @ logits + offsets
        value = pairs @ np.logaddexp(0, leads) - points @ leads
        return value, free.T @ (pairs * logistic(leads) - points)

    def information(logits: Floats, weights: Floats, columns: Floats = free) -> Floats:
        expected = logistic(free @ logits + offsets)
        return (free.T * (weights * expected * (1 - expected))) @ columns

    start = np.zeros(free.shape[1])
    logits = minimize(
        loss, start, method="trust-exact", jac=True, hess=lambda x: information(x, pairs)
    ).x
    inverse = np.linalg.inv(information(logits, pairs))
    # An error in the known ratings moves the others with it.
    slopes = np.vstack([np.eye(len(held)), -inverse @ information(logits, pairs, fixed)])
    covariance = slopes @ held_covariance @ slopes.T
    own = inverse @ information(logits, pairs * dispersions) @ inverse
    covariance[len(held) :, len(held) :] += ELO_PER_LOGIT**2 * own
    return Fit(np.concatenate([held, ELO_PER_LOGIT * logits]), covariance)


def logistic(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
