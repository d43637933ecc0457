"""The definition of a rating: a score against a fixed panel of rungs.

The rating is the Elo R at which the sum of weight * (score - expected(R - elo)) over the rungs
is 0. That is one number for every agent, however badly one Elo curve fits its scores, so its
interval is sampling error alone.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oware_agents.arena._estimates import Estimate
from oware_agents.arena._statistics import ELO_PER_LOGIT, Floats, logistic, root, wilson_interval
from oware_env.kernels.arrays import Numbers

PairScores = Mapping[str, Floats]  # By rung, the agent's score in each pair of games.

_FAR = 6000.0
_LEAST_VARIANCE = 0.25  # Keeps one upset in a lopsided match from counting as a misfit.
# An agent plays no higher once it has taken no point from so many rungs, and pairs, in a row.
_HOPELESS_RUNGS, _HOPELESS_PAIRS = 2, 25


@dataclass(frozen=True)
class Panel:
    """Rungs from weak to strong, with their ratings and their weights."""

    names: Sequence[str]
    elos: Floats
    weights: Floats

    def expected(self, elo: float) -> Floats:
        """The score that a rating predicts against each rung."""
        return logistic((elo - self.elos) / ELO_PER_LOGIT)

    def elo_at(self, score: float) -> float:
        """The rating that a weighted mean score stands for."""

        def surplus(elo: float) -> float:
            return float(np.average(self.expected(elo), weights=self.weights)) - score

        return root(surplus, self.elos.min() - _FAR, self.elos.max() + _FAR)

    def influence(self, elo: float) -> Floats:
        """How far a rating moves with each rung's. The shares add up to 1."""
        slopes = self._slopes(elo)
        return slopes / slopes.sum()

    def pairs_for(self, pairs: int) -> int:
        """How many pairs a rating plays when it is asked for `pairs`: at least one a rung."""
        return max(pairs, len(self.names))

    def play_gauntlet(self, pairs: int, play: Callable[[dict[str, int]], PairScores]) -> PairScores:
        """Play the rungs in turn, with the pairs shared out by weight.

        `play` brings the match against each given rung up to that many pairs. Rungs far above the
        agent are skipped, and their pairs go to the others.
        """
        counts = 1 + _shared_out(self.pairs_for(pairs) - len(self.names), self.weights)
        lost: list[int] = []
        for played, (name, count) in enumerate(zip(self.names, counts.tolist(), strict=True), 1):
            lost = [] if play({name: count})[name].any() else [*lost, count]
            if len(lost) >= _HOPELESS_RUNGS and sum(lost) >= _HOPELESS_PAIRS:
                spare = int(counts[played:].sum())
                counts = counts[:played] + _shared_out(spare, self.weights[:played])
                break
        return play(dict(zip(self.names, counts.tolist(), strict=False)))

    def rating(self, played: PairScores) -> Estimate:
        """The rating, with Wilson's interval for the weighted score carried over into Elo.

        A rung that was skipped counts as lost. After a clean sweep the interval has one end.
        """
        shares = dict(zip(self.names, self.weights / self.weights.sum(), strict=True))
        met = {name: played[name] for name in self.names if name in played}
        pairs = sum(map(len, met.values()))
        if all((scores == 1).all() for scores in met.values()):
            return self._swept(1.0, pairs)
        score = sum(shares[name] * scores.mean() for name, scores in met.items())
        if score == 0:
            return self._swept(0.0, pairs)

        elo = self.elo_at(score)
        errors = {n: shares[n] * (s - s.mean()) / len(s) for n, s in met.items()}
        # Each match's variance is as if it had one more pair, of two independent games on the
        # curve. That stands in for the degree of freedom that its mean takes, and is never 0.
        expected = dict(zip(self.names, self.expected(elo), strict=True))
        correction = sum(
            (shares[n] / len(s)) ** 2 * expected[n] * (1 - expected[n]) / 2 for n, s in met.items()
        )
        variance = correction + sum(float(each @ each) for each in errors.values())
        low, high = wilson_interval(score, score * (1 - score) / variance)
        elo_per_point = ELO_PER_LOGIT * self.weights.sum() / self._slopes(elo).sum()
        return Estimate(
            elo,
            (self.elo_at(low), self.elo_at(high)),
            {name: elo_per_point * each for name, each in errors.items()},
            elo_per_point * math.sqrt(correction),
        )

    def misfit(self, played: PairScores, elo: float) -> float:
        """The chance that an agent on the curve of `elo` would give scores as far from it."""
        from scipy.special import chdtrc

        terms = []
        for name, expected in zip(self.names, self.expected(elo), strict=True):
            if name in played:
                scores = played[name]
                on_the_curve = len(scores) * expected * (1 - expected) / 2
                variance = max(on_the_curve, len(scores) * scores.var(), _LEAST_VARIANCE)
                terms.append((scores - expected).sum() ** 2 / variance)
        return float(chdtrc(len(terms) - 1, sum(terms)))

    def _swept(self, score: float, pairs: int) -> Estimate:
        low, high = wilson_interval(score, 2 * pairs)
        if score == 1:
            return Estimate(self.elo_at(low), (self.elo_at(low), None))
        return Estimate(self.elo_at(high), (None, self.elo_at(high)))

    def _slopes(self, elo: float) -> Floats:
        expected = self.expected(elo)
        return self.weights * expected * (1 - expected)


def _shared_out(count: int, weights: Floats) -> Numbers:
    """Whole numbers in proportion to the weights, which add up to `count`."""
    running = np.rint(count * np.cumsum(weights) / weights.sum()).astype(np.int64)
    return np.diff(running, prepend=0)
