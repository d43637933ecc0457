"""A ladder: the rated rungs that define a game's Elo scale."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from oware_agents.arena._results.estimates import bound_of, without_bounds
from oware_agents.arena._results.match import MatchResult
from oware_agents.arena._results.rating import Rating
from oware_agents.arena._results.rungs import depth_in
from oware_agents.arena._statistics.elo import Floats, Pairing, fit
from oware_agents.arena._statistics.scores import Z
from oware_env import Game, make_game

FORMAT = "oware-ladder"
VERSION = 2  # Of a wide ladder. A minimax ladder is written as version 1.


@dataclass(frozen=True)
class Rung:
    """A rated agent. `depth` is the minimax depth that it plays like, None if off the ladder."""

    name: str
    depth: float | None
    elo: float
    interval: tuple[float | None, float | None]
    """95%, for the distance from `random`. After a clean sweep one end is None."""


@dataclass(frozen=True)
class LadderMatch:
    agent: str
    opponent: str
    wins: int
    draws: int
    losses: int
    pairs: tuple[int, ...]

    @classmethod
    def of(cls, result: MatchResult) -> Self:
        return cls(*(getattr(result, field.name) for field in dataclasses.fields(cls)))


@dataclass(frozen=True)
class Ladder:
    """`rungs` begin with `random`; `agents` were rated against them afterwards."""

    settings: dict[str, Any]
    rungs: tuple[Rung, ...]
    matches: tuple[LadderMatch, ...]
    agents: tuple[Rung, ...] = ()
    ratings: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    """For each of `agents`, the settings, the matches and any warnings of its rating."""

    @property
    def game(self) -> Game:
        return make_game(self.settings["game"])

    @property
    def is_wide(self) -> bool:
        """Whether it holds the positional and engine families beside the minimax depths."""
        return bool(self.settings.get("wide"))

    @property
    def edition(self) -> str:
        """The name to cite. It changes with the rungs, and not when agents are added."""
        scale = [self.settings["opening_moves"], [(rung.name, rung.elo) for rung in self.rungs]]
        digest = hashlib.sha256(json.dumps(scale).encode()).hexdigest()[:6]
        return f"{self.game}{'-wide' * self.is_wide}-{digest}"

    @property
    def warnings(self) -> list[str]:
        """Those that the ratings of `agents` came with."""
        kept = ((name, rating.get("warnings", ())) for name, rating in self.ratings.items())
        return [
            f"when {name} was rated, {warning}" for name, warnings in kept for warning in warnings
        ]

    def depth_of(self, elo: float) -> float | None:
        """The depth that plays at `elo`, with `random` as 0. None beyond either end."""
        # Where a rung is no stronger than a shallower one, the shallower one answers.
        elos = np.maximum.accumulate([rung.elo for rung in by_depth(self)])
        if not elos[0] <= elo <= elos[-1]:
            return None
        above = max(int(np.searchsorted(elos, elo)), 1)
        return float(np.interp(elo, elos[above - 1 : above + 1], [above - 1, above]))

    def with_rating(self, rating: Rating) -> Self:
        """This ladder with the rated agent added, or replaced. The rungs do not move."""
        name = rating.settings["agent"]
        if rating.settings["ladder"] != self.edition:
            raise ValueError(f"{name} was rated on {rating.settings['ladder']}, not {self.edition}")
        if name in [rung.name for rung in self.rungs]:
            raise ValueError(f"{name} is already a rung of the ladder")
        low, high = (None if end is None else round(end, 1) for end in rating.anchored_interval)
        depth = None if rating.depth is None else round(rating.depth, 2)
        agents = [agent for agent in self.agents if agent.name != name]
        elo = bound_of((low, high)) if None in (low, high) else round(rating.elo, 1)
        agents.append(Rung(name, depth, elo, (low, high)))
        matches = [dataclasses.asdict(LadderMatch.of(result)) for result in rating.results]
        doubts = {"warnings": rating.warnings} if rating.warnings else {}
        evidence = json.loads(
            json.dumps({"settings": rating.settings, "matches": matches} | doubts)
        )
        ranked = tuple(sorted(agents, key=lambda agent: agent.elo))
        return dataclasses.replace(self, agents=ranked, ratings=self.ratings | {name: evidence})

    def with_agents_of(self, other: "Ladder") -> Self:
        """This ladder with the agents that were added to another of the same edition."""
        by_name = {agent.name: agent for agent in (*self.agents, *other.agents)}
        ranked = tuple(sorted(by_name.values(), key=lambda agent: agent.elo))
        return dataclasses.replace(self, agents=ranked, ratings=self.ratings | other.ratings)

    def to_dict(self) -> dict[str, Any]:
        head = {
            "format": FORMAT,
            "version": VERSION if self.is_wide else 1,
            "edition": self.edition,
        }
        whole = head | dataclasses.asdict(self)
        return without_bounds(json.loads(json.dumps(whole, allow_nan=False)))


def by_depth(ladder: Ladder) -> list[Rung]:
    """`random` and the minimax depths, in order."""
    plain = (rung for rung in ladder.rungs if depth_in(rung.name) is not None)
    return sorted(plain, key=lambda rung: depth_in(rung.name) or 0)


def margin_of(ladder: Ladder, weights: Floats) -> float:
    """The 95% margin of a weighted sum of the rungs' ratings, whose weights add up to 0."""
    names = [rung.name for rung in ladder.rungs]
    _, covariance = fit(len(names), pairings(names, ladder.matches))
    return Z * math.sqrt(max(float(weights @ covariance @ weights), 0))


def pairings(names: list[str], matches: Sequence[LadderMatch | MatchResult]) -> list[Pairing]:
    return [(names.index(m.agent), names.index(m.opponent), m.pairs) for m in matches]
