"""Figures that know their sampling error, and means and differences over the runs of methods.

Agents with one seed meet the same openings, so their sampling errors are correlated. The part that
the runs of a method share does not show in their spread, and the part that two methods share
cancels in their difference. The part that is each run's own is already in the spread.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from oware_agents.arena._statistics import (
    Elo,
    Floats,
    Share,
    Z,
    bound_of,
    clustered_interval,
    score_interval,
)

Interval = tuple[float | None, float | None]
Term = tuple[float, Sequence[int]]  # A coefficient, and the runs whose mean it multiplies.

# In trials: the standard error that Wilson's interval gives a clean sweep.
_SMALL_SAMPLE_ERROR = math.sqrt(2)
_TIED = 1e-9  # Of a variance: what rounding leaves of 0.


@dataclass(frozen=True)
class Estimate:
    """A rating or a share, of one agent or as the mean of a method's runs.

    Attributes:
        value: The figure. After a clean sweep, a rating's is the one end that `interval` has.
        interval: 95%.
        errors: For each sample, what each of its openings or positions adds to the figure's error.
            Two estimates met the same opening where both the key and the index agree.
        small_sample_error: The standard error that a small or one-sided sample cannot show.
        trials: For a share, how many games or positions it is a share of. 0 for a rating.
    """

    value: float
    interval: Interval
    errors: Mapping[str, Floats] = field(default_factory=dict)
    small_sample_error: float = 0.0
    trials: int = 0

    def as_elo(self) -> Elo:
        return Elo(self.value, self.interval)

    def as_share(self) -> Share:
        low, high = cast(tuple[float, float], self.interval)
        return Share(self.value, (max(low, 0.0), min(high, 1.0)), self.trials)


@dataclass(frozen=True)
class Difference:
    """How two methods or agents differ in one measure.

    Attributes:
        first: One's name.
        second: The other's.
        measure: From `benchmark`, a key of `Scorecard.figure`, or "head_to_head" for the first's
            score less the second's in their own games. From `evaluate`, an opponent's name. From
            `tournament`, "elo", or "head_to_head" if either won or lost every game.
        difference: The first's mean minus the second's.
        interval: A 95% interval for the difference.
    """

    first: str
    second: str
    measure: str
    difference: float
    interval: tuple[float, float]

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is above or below 0, and otherwise 0."""
        low, high = self.interval
        if low > 0:
            return 1
        return -1 if high < 0 else 0


def share_estimate(sample: str, hits: ArrayLike, trials: ArrayLike = 1) -> Estimate:
    """A share, from the hits and trials of each independent cluster."""
    hits = np.asarray(hits, float)
    trials = np.broadcast_to(trials, hits.shape)
    total = int(trials.sum())
    share = float(hits.sum()) / total
    errors = {sample: (hits - share * trials) / total}
    return Estimate(
        share, clustered_interval(hits, trials), errors, _SMALL_SAMPLE_ERROR / total, total
    )


def score_estimate(sample: str, pair_scores: Floats) -> Estimate:
    """A match's score, with the interval that its `MatchResult` has."""
    found = share_estimate(sample, 2 * pair_scores, 2)
    counts = np.bincount(np.rint(4 * pair_scores).astype(int), minlength=5).tolist()
    return Estimate(
        found.value, score_interval(counts), found.errors, found.small_sample_error, found.trials
    )


def mean_of(runs: Sequence[Estimate]) -> Estimate:
    """A method's figure. Where a run has only a bound, the mean has only that end."""
    if len(runs) == 1:
        return runs[0]
    mean, half_width = _contrast_of([(1.0, runs)])
    lows, highs = zip(*(run.interval for run in runs), strict=True)
    low = None if None in lows else mean - half_width
    high = None if None in highs else mean + half_width
    value = bound_of((low, high)) if None in (low, high) else mean
    return Estimate(value, (low, high), trials=sum(run.trials for run in runs))


def difference_of(
    first: Sequence[Estimate], second: Sequence[Estimate]
) -> tuple[float, tuple[float, float]] | None:
    """The first method's mean minus the second's, unless a run has only a bound."""
    if any(None in run.interval for run in (*first, *second)):
        return None
    gap, half_width = _contrast_of([(1.0, first), (-1.0, second)])
    most = 1.0 if first[0].trials else math.inf
    return gap, (max(gap - half_width, -most), min(gap + half_width, most))


def lead_of(first: str, second: str, share: Share) -> Difference:
    """The first's score against the second, less the second's."""
    low, high = share.interval
    return Difference(
        first, second, "head_to_head", 2 * share.score - 1, (2 * low - 1, 2 * high - 1)
    )


def score_between(table: Sequence[Sequence[Estimate]]) -> Estimate:
    """One method's score against another, from that of each run against each of the other's.

    Both the rows and the columns are samples of seeds, so this is a two-way analysis of variance.
    """
    cells = list(chain(*table))
    rows, columns = len(table), len(table[0])
    if 1 in (rows, columns):
        return mean_of(cells)
    scores = np.reshape([cell.value for cell in cells], (rows, columns))
    mean, by_row, by_column = float(scores.mean()), scores.mean(1), scores.mean(0)
    freedom = (rows - 1) * (columns - 1)
    residuals = scores - by_row[:, None] - by_column + mean
    residual = float((residuals**2).sum()) / freedom / scores.size
    spreads = [(float(m.var(ddof=1)) / len(m), len(m) - 1) for m in (by_row, by_column)]
    # Each of the two spreads holds the residual, which therefore is at most half of their sum.
    both = sum(variance for variance, _ in spreads)
    variance = both - min(residual, both / 2)
    trials = sum(cell.trials for cell in cells)
    half_width = math.hypot(
        _student(spreads) * math.sqrt(variance), Z * _SMALL_SAMPLE_ERROR / trials
    )
    return Estimate(mean, (mean - half_width, mean + half_width), trials=trials)


def contrast(values: Floats, covariance: Floats, terms: Sequence[Term]) -> tuple[float, float]:
    """A weighted sum of methods' means, and its 95% half-width.

    `covariance` is that of the values' sampling errors. The spread of each method's runs counts by
    Welch's t. Of the sampling error, only what that spread cannot show is added.
    """
    weights = np.zeros(len(values))
    for coefficient, runs in terms:
        weights[list(runs)] += coefficient / len(runs)
    shared, spreads = float(weights @ covariance @ weights), []
    for coefficient, runs in terms:
        if (count := len(runs)) > 1:
            block = covariance[np.ix_(runs, runs)]
            each_runs_own = (np.trace(block) - count * block.mean()) / (count - 1)
            shared -= coefficient**2 * each_runs_own / count
            spread = float(values[list(runs)].var(ddof=1))
            if spread < _TIED * each_runs_own:  # Runs that tie by chance show none of their error.
                spread = each_runs_own
            spreads.append((coefficient**2 * spread / count, count - 1))
    between_runs = _student(spreads) * math.sqrt(sum(variance for variance, _ in spreads))
    return float(weights @ values), math.hypot(between_runs, Z * math.sqrt(max(shared, 0)))


def _student(spreads: Sequence[tuple[float, int]]) -> float:
    """The 97.5% point of t for a sum of variances, each with its degrees of freedom."""
    from scipy.special import stdtrit

    if not (total := sum(variance for variance, _ in spreads)):
        return Z
    satterthwaite = 1 / sum((variance / total) ** 2 / freedom for variance, freedom in spreads)
    return float(stdtrit(satterthwaite, 0.975))


def _contrast_of(methods: Sequence[tuple[float, Sequence[Estimate]]]) -> tuple[float, float]:
    runs = [run for _, own in methods for run in own]
    covariance = np.array([[_covariance(one, other) for other in runs] for one in runs])
    terms: list[Term] = []
    start = 0
    for coefficient, own in methods:
        rows = range(start, start + len(own))
        start = rows.stop
        corrections = [run.small_sample_error for run in own]
        covariance[np.ix_(rows, rows)] += np.outer(corrections, corrections)
        terms.append((coefficient, rows))
    return contrast(np.array([run.value for run in runs]), covariance, terms)


def _covariance(one: Estimate, other: Estimate) -> float:
    total = 0.0
    for sample, errors in one.errors.items():
        if sample in other.errors:
            both = min(len(errors), len(other.errors[sample]))
            total += float(errors[:both] @ other.errors[sample][:both])
    return total
