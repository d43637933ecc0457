"""How often the arena's intervals and verdicts are right, on simulated players of known strength.

python scripts/benchmarks/arena_statistics.py [TRIALS]
"""

import itertools
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oware_agents.arena import load_ladder
from oware_agents.arena._compare import judge, looks
from oware_agents.arena._estimates import (
    Estimate,
    contrast,
    difference_of,
    mean_of,
    score_between,
    score_estimate,
)
from oware_agents.arena._ladder import panel_of
from oware_agents.arena._panel import Panel
from oware_agents.arena._rate import GAMES
from oware_agents.arena._statistics import (
    ELO_PER_LOGIT,
    Floats,
    expected_score,
    fit,
    logistic,
    root,
    score_interval,
)

# The shares of pairs that the opening decides, one game each, and of other games that are drawn.
PAIRINGS = {"independent": (0.0, 0.0), "drawish": (0.0, 0.3), "opening decides": (0.6, 0.1)}

# From a player's lead in Elo over each rung, the lead that its scores there show.
CURVES: dict[str, Callable[[Floats], Floats]] = {
    "Elo": lambda leads: leads,
    "flat": lambda leads: 0.4 * leads,
    "steep": lambda leads: 2 * leads,
    "zigzag": lambda leads: leads + 150 * (-1.0) ** np.arange(len(leads)),
}


class Simulation:
    def __init__(self, pairing: str, seed: int = 0) -> None:
        self._decided, self._drawn = PAIRINGS[pairing]
        self._random = np.random.default_rng(seed)

    def chances(self, score: float) -> Floats:
        """Of each outcome of a pair, in a match whose true score is exactly `score`."""
        decided = self._decided * 2 * min(score, 1 - score)
        rest = (score - decided / 2) / (1 - decided)
        drawn = self._drawn * 2 * min(rest, 1 - rest)
        game = [1 - rest - drawn / 2, drawn, rest - drawn / 2]
        chances = (1 - decided) * np.convolve(game, game)
        chances[2] += decided
        return chances

    def play(self, score: float, pairs: int) -> list[int]:
        return self._random.multinomial(pairs, self.chances(score)).tolist()

    def pair_scores(self, score: float, openings: Floats, shared: float = 0) -> Floats:
        """A pair for each opening, a random fraction that decides the share `shared` of them."""
        by_opening = self._random.random(len(openings)) < shared
        fractions = np.where(by_opening, openings, self._random.random(len(openings)))
        return np.searchsorted(np.cumsum(self.chances(score))[:-1], fractions) / 4

    def score_coverage(self, score: float, games: int, trials: int) -> float:
        intervals = (score_interval(self.play(score, games // 2)) for _ in range(trials))
        return sum(low <= score <= high for low, high in intervals) / trials

    def rated(self, panel: Panel, scores: Floats, openings: Floats, shared: float = 0) -> Estimate:
        """As `rate` does it, with a pair for each column of `openings`, which has a row a rung."""
        drawn: dict[str, Floats] = {name: np.empty(0) for name in panel.names}

        def play(counts: dict[str, int]) -> dict[str, Floats]:
            for name, count in counts.items():
                rung = panel.names.index(name)
                if count > len(drawn[name]):
                    new = openings[rung, len(drawn[name]) : count]
                    more = self.pair_scores(scores[rung], new, shared)
                    drawn[name] = np.concatenate([drawn[name], more])
            return {name: drawn[name] for name in counts}

        return panel.rating(panel.play_gauntlet(openings.shape[1], play))

    def rating_coverage(self, panel: Panel, curve: str, games: int, trials: int) -> float:
        """Of `rate`, for strengths all along the ladder."""
        covered = 0
        for strength in self._random.uniform(0, panel.elos[-1], trials):
            scores = logistic(CURVES[curve](strength - panel.elos) / ELO_PER_LOGIT)
            found = self.rated(panel, scores, np.zeros((len(scores), games // 2)))
            covered += covers(found.interval, true_rating(panel, scores))
        return covered / trials

    def methods(
        self, panel: Panel, lead: float, runs: int, spread: float, shared: float, trials: int
    ) -> dict[str, float]:
        """For two methods `lead` Elo apart, whose runs' strengths have the deviation `spread`."""
        counts = Counter[str]()
        for strength in self._random.uniform(panel.elos[1], panel.elos[-3], trials):
            openings = self._random.random((len(panel.names), GAMES // 2))
            first, second = (
                [
                    self.rated(panel, panel.expected(elo), openings, shared)
                    for elo in self._random.normal(mean, spread, runs)
                ]
                for mean in (strength + lead, strength)
            )
            gap = difference_of(first, second)
            assert gap
            counts["mean covers"] += covers(mean_of(second).interval, strength)
            counts["difference covers"] += covers(gap[1], lead)
            counts["told apart"] += not covers(gap[1], 0)
        return {name: count / trials for name, count in counts.items()}

    def head_to_head_coverage(self, runs: int, spread: float, trials: int) -> float:
        """Of the score between two equal methods."""
        openings, covered = np.zeros(GAMES // 2 // runs**2), 0
        for first, second in self._random.normal(0, spread, (trials, 2, runs)):
            table = [
                [
                    score_estimate("", self.pair_scores(expected_score(a - b), openings))
                    for b in second
                ]
                for a in first
            ]
            covered += covers(score_between(table).interval, 0.5)
        return covered / trials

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
            fitted = fit(count, [(a, b, c) for (a, b), c in zip(matches, played, strict=True)])
            for row in (np.eye(count) - weights)[int(anchored) :]:
                found, half_width = contrast(*fitted, [(w, [n]) for n, w in enumerate(row)])
                covered.append(abs(found - row @ truths) <= half_width)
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


def true_rating(panel: Panel, scores: Floats) -> float:
    """The definition, from the true score against every rung."""

    def surplus(elo: float) -> float:
        return float(panel.weights @ (scores - logistic((elo - panel.elos) / ELO_PER_LOGIT)))

    return root(surplus, -5000, 9000)


def covers(interval: Any, truth: float) -> bool:
    low, high = interval
    return (low is None or low <= truth) and (high is None or truth <= high)


def main(trials: int) -> None:
    oware, kalah = (panel_of(load_ladder(game), "minimax") for game in ("oware", "kalah"))
    for pairing in PAIRINGS:
        run = Simulation(pairing)
        print(f"{pairing}: coverage")
        for games in 100, 400, 2000:
            rates = (f"{run.score_coverage(s, games, 4 * trials):.1%}" for s in (0.5, 0.75, 0.9))
            print(f"  score over {games} games, at 0.5, 0.75 and 0.9:", ", ".join(rates))
        for games in GAMES, 200:
            rates = (f"{c} {run.rating_coverage(oware, c, games, trials):.1%}" for c in CURVES)
            print(f"  rate over {games} games:", ", ".join(rates), flush=True)
        field = [0, 50, 150, 300, 500]
        print(f"  tournament: {run.fit_coverage(field, 4, False, 200, trials // 4):.1%}")
        print(f"  ladder: {run.fit_coverage(list(kalah.elos), 2, True, 1000, trials // 4):.1%}")
        for lead in 0, 20, 100:
            verdicts, median = run.verdicts(lead, trials // 10)
            print(f"  compare at a lead of {lead}: {dict(verdicts)}, median {median:.0f} games")
    run = Simulation("drawish")
    print("two methods 40 Elo apart, on the minimax rungs alone")
    for runs, spread, shared in itertools.product((3, 5, 10), (0, 30), (0.0, 0.5)):
        found = run.methods(oware, 40, runs, spread, shared, trials // 2)
        print(f"  {runs} runs {spread} Elo apart, sharing {shared} of pairs: {found}", flush=True)
    for runs, spread in itertools.product((3, 5, 10), (0, 30)):
        coverage = run.head_to_head_coverage(runs, spread, trials // 2)
        print(f"head to head, {runs} runs {spread} Elo apart: {coverage:.1%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
