"""An agent's rating on a ladder."""

from dataclasses import dataclass, field
from typing import Any

from oware_agents.arena._results.estimates import Elo
from oware_agents.arena._results.findings import Findings

MISFIT_CHANCE = 0.001  # Below this, a rating comes with a warning.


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
    opponent_elos: tuple[float, ...] = ()
    """The rating of the rung in each of `results`."""
    misfit: float = 1.0
    """The chance that one rating would give scores as scattered as these."""
    families: dict[str, Elo] = field(default_factory=dict)
    """On a wide ladder, the rating against each family of rungs alone."""

    @property
    def summary(self) -> str:
        """Such as "1,430 ± 40 Elo, plays like depth 5.3"."""
        forfeits = sum(result.illegal_moves for result in self.results)
        return self._strength + f" ({forfeits:,} forfeited by illegal moves)" * bool(forfeits)

    @property
    def _strength(self) -> str:
        low, high = self.interval
        if high is None:
            return f"at least {self.elo:z,.0f} Elo, having won every game"
        if low is None:
            return f"at most {self.elo:z,.0f} Elo, having lost every game"
        below, above = self.elo - low, high - self.elo
        elo = f"{self.elo:z,.0f} ± {max(below, above):,.0f} Elo"
        if max(below, above) > 1.25 * min(below, above):
            elo = f"{self.elo:z,.0f} Elo ({low:z,.0f} to {high:z,.0f})"
        if self.depth is not None:
            like = f"plays like depth {self.depth:.1f}"
            return f"{elo}, {like}" + " (random is 0)" * (self.depth < 1)
        top = len(self.rung_elos) - 1
        return f"{elo}, " + (f"above depth {top}, the top rung" if self.elo > 0 else "below random")

    @property
    def warnings(self) -> list[str]:
        misfit = (
            "no one rating explains these scores: the agent does better against some rungs than "
            "others would suggest. The interval is widened to match."
        )
        return super().warnings + [misfit] * (self.misfit < MISFIT_CHANCE)

    def to_dict(self) -> dict[str, Any]:
        whole = super().to_dict() | {"summary": self.summary}
        if None in self.interval:
            whole["expected_scores"] = [None] * len(self.results)
        return whole
