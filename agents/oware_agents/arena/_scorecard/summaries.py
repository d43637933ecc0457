"""From the scorecards of runs to those of methods, and the differences between methods."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from oware_agents.arena._results.estimates import Elo, Share, bound_of
from oware_agents.arena._results.scorecard import SHARES, Difference, Scorecard
from oware_agents.arena._statistics.seeds import method_margin


def summary(name: str, runs: Sequence[Sequence[Scorecard]]) -> Scorecard:
    """A method's card, from each run's checkpoints in order."""
    by_steps = [{card.steps: card for card in run} for run in runs]
    shared = [n for n in by_steps[0] if n is not None and all(n in run for run in by_steps)]
    points = (_mean(name, [run[n] for run in by_steps]) for n in shared if len(shared) > 1)
    finals = [replace(run[-1], curve=tuple(run) if len(run) > 1 else ()) for run in runs]
    return replace(_mean(name, finals), name=name, curve=tuple(replace(p, runs=()) for p in points))


def differences(cards: Sequence[Scorecard]) -> Iterator[Difference]:
    for first, second in itertools.combinations(cards, 2):
        for measure in ("overall", *SHARES) if first.runs or second.runs else ():
            one, other = _centred(first, measure), _centred(second, measure)
            if one and other:
                gap, margin = one[0] - other[0], math.hypot(one[1], other[1])
                most = 1.0 if measure in SHARES else math.inf
                interval = max(gap - margin, -most), min(gap + margin, most)
                yield Difference(first.name, second.name, measure, gap, interval)


def _centred(card: Scorecard, measure: str) -> tuple[float, float] | None:
    """A figure and its longer margin, if both ends are known."""
    figure: Any = card.figure(measure)
    if figure is None or None in figure.interval:
        return None
    unit = "score" if measure in SHARES else "elo"
    value, ends = getattr(figure, unit), figure.interval
    if runs := [run.figure(measure) for run in card.runs]:
        _, ends = _spanned([getattr(r, unit) for r in runs], [r.interval for r in runs if r])
    return value, max(abs(end - value) for end in ends)


def _mean(name: str, cards: list[Scorecard]) -> Scorecard:
    """A figure that one run lacks, the method lacks too."""
    if len(cards) == 1:
        return cards[0]
    figures: dict[str, Any] = {}
    if len(rated := [card.ratings for card in cards if card.ratings]) == len(cards):
        figures["ratings"] = {key: _mean_elo([each[key] for each in rated]) for key in rated[0]}
        endings = [card.endings or {} for card in cards]
        ways = dict.fromkeys(itertools.chain(*endings))
        figures["endings"] = {way: fmean(each.get(way, 0) for each in endings) for way in ways}
    for measure in SHARES:
        if all(shares := [getattr(card, measure) for card in cards]):
            figures[measure] = _mean_share(shares)
    left_out = {measure: why for card in cards for measure, why in card.left_out.items()}
    steps = cards[0].steps if len({card.steps for card in cards}) == 1 else None
    return Scorecard(name, **figures, left_out=left_out, steps=steps, runs=tuple(cards))


def _mean_elo(ratings: list[Elo]) -> Elo:
    """Where one run has only a bound, the mean has only that end."""
    mean, (low, high) = _spanned([r.elo for r in ratings], [r.interval for r in ratings])
    return Elo(bound_of((low, high)) if None in (low, high) else mean, (low, high))


def _mean_share(shares: list[Share]) -> Share:
    mean, (low, high) = _spanned([s.score for s in shares], [s.interval for s in shares])
    return Share(mean, (max(low, 0.0), min(high, 1.0)), sum(share.trials for share in shares))


def _spanned(values: list[float], intervals: list[Any]) -> tuple[float, list[Any]]:
    """The mean of some runs, and the ends of its interval before any clipping."""
    mean = fmean(values)
    return mean, [
        None if None in ends else mean + sign * method_margin(values, np.subtract(ends, values))
        for sign, ends in zip((-1, 1), zip(*intervals, strict=True), strict=True)
    ]
