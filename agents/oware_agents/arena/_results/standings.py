"""What a round robin found."""

from dataclasses import dataclass
from typing import Any

from oware_agents.arena._results.findings import Findings

_FEWEST_POINTS = 5


@dataclass(frozen=True)
class Standing:
    """One agent over all its games. Ratings are relative to the mean of the field, which is 0."""

    agent: str
    elo: float
    interval: tuple[float, float]
    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class Tournament(Findings):
    """`results` has an entry for each two agents."""

    standings: tuple[Standing, ...]
    """Strongest first."""

    @property
    def cross_table(self) -> dict[str, dict[str, float]]:
        """`cross_table[a][b]` is a's score against b."""
        scores = {(r.agent, r.opponent): r.score for r in self.results}
        scores |= {(r.opponent, r.agent): 1 - r.score for r in self.results}
        names = [standing.agent for standing in self.standings]
        return {a: {b: scores[a, b] for b in names if b != a} for a in names}

    @property
    def warnings(self) -> list[str]:
        names, scores = [standing.agent for standing in self.standings], self.cross_table
        warnings = super().warnings
        for cut in range(1, len(names)):
            across = (scores[low][high] for high in names[:cut] for low in names[cut:])
            points = round(sum(across) * self.settings["games"], 1)
            if points < _FEWEST_POINTS:
                warnings.append(
                    f"the agents below {names[cut - 1]} took {points:g} points from those above "
                    "them, too few to measure that gap: it may be wider than the intervals say."
                )
        return warnings

    def to_dict(self) -> dict[str, Any]:
        whole: dict[str, Any] = super().to_dict() | {"cross_table": self.cross_table}
        for row, standing in zip(whole["standings"], self.standings, strict=True):
            elo, interval = measured(standing)
            row |= {"elo": elo, "interval": list(interval)}
        return whole


def measured(standing: Standing) -> tuple[float | None, tuple[float | None, float | None]]:
    """The rating and interval to show. An agent that won or lost every game has only a bound."""
    low, high = standing.interval
    if standing.score == 0:
        return None, (None, high)
    if standing.score == 1:
        return None, (low, None)
    return standing.elo, (low, high)
