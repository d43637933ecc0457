"""How often the arena's intervals and verdicts are right, on simulated players of known strength.

python scripts/benchmarks/arena_statistics.py [TRIALS]
"""

import itertools
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from oware_agents.arena import load_ladder
from oware_agents.arena._compare import judge, looks
from oware_agents.arena._rate import choose_rungs
from oware_agents.arena._statistics import (
    Performance,
    Z,
    expected_score,
    fit,
    method_half_width,
    relative_to,
    score_interval,
)

# The shares of pairs that the opening decides, one game each, and of other games that are drawn.
PAIRINGS = {"independent": (0.0, 0.0), "drawish": (0.0, 0.3), "opening decides": (0.6, 0.1)}


class Simulation:
    def __init__(self, pairing: str, seed: int = 0) -> None:
        self._decided, self._drawn = PAIRINGS[pairing]
        self._random = np.random.default_rng(seed)

    def play(self, score: float, pairs: int) -> list[int]:
        """Pair counts from a match whose true score is exactly `score`."""
        decided = self._decided * 2 * min(score, 1 - score)
        rest = (score - decided / 2) / (1 - decided)
        drawn = self._drawn * 2 * min(rest, 1 - rest)
        game = [1 - rest - drawn / 2, drawn, rest - drawn / 2]
        chances = (1 - decided) * np.convolve(game, game)
        chances[2] += decided
        return self._random.multinomial(pairs, chances).tolist()

    def score_coverage(self, score: float, games: int, trials: int) -> float:
        intervals = (score_interval(self.play(score, games // 2)) for _ in range(trials))
        return sum(low <= score <= high for low, high in intervals) / trials

    def rating_coverage(self, elos: list[float], games: int, trials: int) -> float:
        """Of `rate`, its choice of rungs included, for strengths all along the ladder."""
        truths = self._random.uniform(0, elos[-1], trials)
        found = (self._rated(np.full(len(elos), truth), elos, games // 2) for truth in truths)
        return sum(_covers(Performance(*f), t) for f, t in zip(found, truths, strict=True)) / trials

    def misfit_coverage(self, elos: list[float], spread: float, trials: int) -> float:
        """Of `rate`, for players whose strength against each rung is off by about `spread` Elo."""
        truths = self._random.uniform(elos[2], elos[-3], trials)
        offsets = self._random.normal(0, spread, (trials, len(elos)))
        found = (self._rated(t + o, elos, 500) for t, o in zip(truths, offsets, strict=True))
        return float(
            np.mean([_covers(Performance(*f), t) for f, t in zip(found, truths, strict=True)])
        )

    def family_coverage(
        self, spread: float, trials: int, lone: bool = False, by_rung: float = 0
    ) -> tuple[float, float]:
        """Of a scorecard's overall rating, and of its ratings against each family.

        A player's strength against each family is off by about `spread` Elo, or with `lone`,
        against the first by just that. The overall truth is then the mean of the three. Against
        each rung it is off by about `by_rung` more.
        """
        elos, covered = list(np.arange(0.0, 3000, 130)), []
        for truth in self._random.uniform(800, 2200, trials):
            offsets = spread * (np.array([2, -1, -1]) / 3 if lone else self._random.normal(size=3))
            more = self._random.normal(0, by_rung, (3, len(elos))) if by_rung else np.zeros((3, 1))
            strengths = np.broadcast_to(truth + offsets[:, None] + more, (3, len(elos)))
            parts = [self._rated(family, elos, 200) for family in strengths]
            groups = [str(family) for family, (rungs, _) in enumerate(parts) for _ in rungs]
            rungs, matches = (list(itertools.chain(*column)) for column in zip(*parts, strict=True))
            apart = [
                _covers(Performance(*p), truth + o) for p, o in zip(parts, offsets, strict=True)
            ]
            covered.append((_covers(Performance(rungs, matches, groups), truth), np.mean(apart)))
        overall, families = np.array(covered).mean(0)
        return overall, families

    def seed_coverage(self, runs: int, trials: int, training: float, shared: float) -> float:
        """Of a method's mean. A run's own games have a deviation of 1, of whose variance the runs
        have the part `shared` in common. `training` is the deviation of the runs' true strengths.
        """
        own = np.sqrt(training**2 + 1 - shared) * self._random.normal(size=(trials, runs))
        methods = own + np.sqrt(shared) * self._random.normal(size=(trials, 1))
        return float(np.mean([abs(m.mean()) <= method_half_width(m, [Z]) for m in methods]))

    def fit_coverage(
        self, elos: Sequence[float], reach: int, anchored: bool, games: int, trials: int
    ) -> float:
        """Of a fit to matches between players up to `reach` apart in the list."""
        count, truths = len(elos), np.array(elos)
        weights = np.eye(count)[0] if anchored else np.full(count, 1 / count)
        matches = [(a, b) for a in range(count) for b in range(max(a - reach, 0), a)]
        covered = []
        for _ in range(trials):
            scores = (expected_score(elos[a] - elos[b]) for a, b in matches)
            played = [self.play(score, games // 2) for score in scores]
            pairings = [(a, b, counts) for (a, b), counts in zip(matches, played, strict=True)]
            found, margins = relative_to(weights, *fit(count, pairings))
            covered.append((abs(found - truths + weights @ truths) <= margins)[int(anchored) :])
        return float(np.mean(covered))

    def verdicts(self, lead: float, trials: int, margin: float = 20) -> tuple[Counter[str], float]:
        """How often `compare` says what, at an error rate of 5%, and its median of games."""
        verdicts: Counter[str] = Counter()
        games = []
        for _ in range(trials):
            counts = np.zeros(5, int)
            for pairs in looks(10_000):
                counts += self.play(expected_score(lead), pairs - counts.sum())
                if (verdict := judge(counts.tolist(), margin, 0.05)[0]) != "undecided":
                    break
            verdicts[verdict] += 1
            games.append(2 * pairs)
        return verdicts, float(np.median(games))

    def _rated(self, strengths: Any, elos: list[float], pairs: int) -> tuple[list[Any], list[Any]]:
        """The rungs that `rate` would choose and their matches, given a strength against each."""

        def play(rung: int, count: int) -> list[int]:
            return self.play(expected_score(strengths[rung] - elos[rung]), count)

        plan = choose_rungs(elos, pairs, play)
        return [elos[rung] for rung in plan], [play(rung, count) for rung, count in plan.items()]


def _covers(performance: Performance, truth: float) -> bool:
    low, high = performance.interval
    return (low is None or low <= truth) and (high is None or truth <= high)


def main(trials: int) -> None:
    elos = [rung.elo for rung in load_ladder("kalah").rungs]
    for pairing in PAIRINGS:
        run = Simulation(pairing)
        print(f"{pairing}: coverage")
        for games in 100, 400, 2000:
            rates = (
                f"{s}: {run.score_coverage(s, games, 4 * trials):.1%}" for s in (0.5, 0.75, 0.9)
            )
            print(f"  score over {games} games, at", ", ".join(rates))
        print(f"  rate: {run.rating_coverage(elos, 1000, trials):.1%}")
        field = [0, 50, 150, 300, 500]
        print(f"  tournament: {run.fit_coverage(field, 4, False, 200, trials // 2):.1%}")
        print(f"  ladder: {run.fit_coverage(elos, 2, True, 1000, trials // 2):.1%}")
        for lead in 0, 20, 100:
            verdicts, median = run.verdicts(lead, trials // 5)
            print(f"  compare at a lead of {lead}: {dict(verdicts)}, median {median:.0f} games")
    run = Simulation("drawish")
    print("players that no one rating fits: coverage")
    for spread in 0, 25, 50, 100, 200:
        overall, families = run.family_coverage(spread, trials)
        rungs = run.misfit_coverage(list(np.arange(0.0, 2000, 130)), spread, trials)
        print(
            f"  off by {spread}: rate {rungs:.1%}, overall {overall:.1%}, a family {families:.1%}"
        )
    print(
        "  200 better against one family: overall {:.1%}, a family {:.1%}".format(
            *run.family_coverage(200, trials, lone=True)
        )
    )
    for spread in 25, 50, 100, 200:
        overall, families = run.family_coverage(0, trials, by_rung=spread)
        print(
            f"  off by {spread} against each rung: overall {overall:.1%}, a family {families:.1%}"
        )
    for training, shared in itertools.product((0, 1, 10), (0, 1)):
        found = {runs: run.seed_coverage(runs, trials, training, shared) for runs in (2, 3, 5, 10)}
        print(f"means over seeds {training} deviations apart, sharing {shared}: {found}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
