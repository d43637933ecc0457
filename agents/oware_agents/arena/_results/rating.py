"""An agent's rating on a ladder."""

from dataclasses import dataclass
from typing import Any

from oware_agents.arena._results.findings import Findings
from oware_agents.arena._statistics.scores import dispersion

_MISFIT_CHANCE = 0.001


@dataclass(frozen=True)
class Rating(Findings):
    """`results` has an entry for each rung that the rating rests on."""

    elo: float
    """After a clean sweep, the one end that `interval` has."""
    interval: tuple[float | None, float | None]
    """95%, on the ladder's published scale. None is an end that the games do not bound."""
    anchored_interval: tuple[float | None, float | None]
    """95%, for the distance from `random`: this adds the ladder's own uncertainty."""
    depth: float | None
    """The minimax depth that plays at `elo`, with `random` as 0. None beyond the ladder."""
    depth_interval: tuple[float | None, float | None]
    """The depths at the ends of `interval`. None is an end beyond the ladder."""
    rung_elos: tuple[float, ...]
    """The ladder's ratings, by depth."""
    expected_scores: tuple[float, ...]
    """What `elo` predicts for each of `results`."""

    @property
    def summary(self) -> str:
        """Such as "1,430 ± 40 Elo, plays like depth 5.3"."""
        low, high = self.interval
        if high is None:
            return f"at least {self.elo:,.0f} Elo, having won every game"
        if low is None:
            return f"at most {self.elo:,.0f} Elo, having lost every game"
        below, above = self.elo - low, high - self.elo
        elo = f"{self.elo:,.0f} ± {max(below, above):,.0f} Elo"
        if max(below, above) > 1.25 * min(below, above):
            elo = f"{self.elo:,.0f} Elo ({low:,.0f} to {high:,.0f})"
        if self.depth is not None:
            like = f"plays like depth {self.depth:.1f}"
            return f"{elo}, {like}" + " (random is 0)" * (self.depth < 1)
        top = len(self.rung_elos) - 1
        return f"{elo}, " + (f"above depth {top}, the top rung" if self.elo > 0 else "below random")

    @property
    def warnings(self) -> list[str]:
        misfit = (
            "no one rating explains these scores: the agent does better against some rungs than "
            "others would suggest. Quote the scores beside the rating."
        )
        return super().warnings + [misfit] * self._fits_badly()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"summary": self.summary}

    def _fits_badly(self) -> bool:
        from scipy.special import chdtrc

        if len(self.results) < 2 or None in self.interval:
            return False
        misfit = 0.0
        for result, expected in zip(self.results, self.expected_scores, strict=True):
            pairs = sum(result.pairs)
            # The extra term keeps one upset in a lopsided match from counting as evidence.
            variance = dispersion(result.pairs) * (expected * (1 - expected) + 1 / pairs) / pairs
            misfit += (result.score - expected) ** 2 / variance
        return bool(chdtrc(len(self.results) - 1, misfit) < _MISFIT_CHANCE)


def depth_in(name: str) -> int | None:
    """The rung that an agent's name stands for, if any."""
    family, _, depth = name.partition(":")
    if family == "minimax" and depth.isascii() and depth.isdigit():
        return int(depth)
    return {"random": 0, "easy": 1, "ruthless": 6}.get(name)
