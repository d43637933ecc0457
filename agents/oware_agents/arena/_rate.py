"""An agent's rating on a ladder."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from oware_agents.arena._elo import Performance
from oware_agents.arena._findings import Findings
from oware_agents.arena._ladder import Ladder, resolve_ladder
from oware_agents.arena._session import Options, Session, pairs_in
from oware_agents.arena._statistics import PairCounts, dispersion
from oware_agents.arena._store import PathLike
from oware_agents.arena._tables import Table, detail_table, span
from oware_agents.arena._tally import MatchResult
from oware_env._game import Game
from oware_env._names import AgentLike

_FIRST_RUNG = 3
_LONGEST_CLIMB = 4  # Deep rungs are slow, so scouting reaches them only by beating others.
_REACH = 2
_MISFIT_CHANCE = 0.001


@dataclass(frozen=True)
class Rating(Findings):
    """What `rate` returns. `results` has an entry for each rung that the rating rests on."""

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

    def _headline(self) -> str:
        return f"{self.settings['agent']} at {self.settings['game']}: {self.summary}"

    def _remarks(self) -> list[str]:
        depths = "" if self.depth is None else f": depth {span(self.depth_interval, '.1f')}"
        return [
            f"95% interval on the ladder {self.settings['ladder']} after "
            f"{self.settings['games']:,} games{depths}.",
            "Distance from random, with the ladder's own error: "
            f"{span(self.anchored_interval, ',.0f')}.",
            *super()._remarks(),
        ]

    def _tables(self) -> list[Table]:
        header = "Rung", "Elo", "Wins", "Draws", "Losses", "Score", "95% interval", "Expected"
        rows = [
            [
                result.opponent,
                f"{self.rung_elos[depth_in(result.opponent) or 0]:,.0f}",
                *(f"{count:,}" for count in (result.wins, result.draws, result.losses)),
                f"{result.score:.3f}",
                "{:.3f}-{:.3f}".format(*result.interval),
                f"{expected:.3f}",
            ]
            for result, expected in zip(self.results, self.expected_scores, strict=True)
        ]
        return [Table("Scores", header, rows), detail_table(self.results)]

    def _plots(self) -> dict[str, Any]:
        from oware_agents.arena._plots import rating_plot, score_plot

        return {"rating": rating_plot(self), "scores": score_plot(self.results)}


def depth_in(name: str) -> int | None:
    """The rung that an agent's name stands for, if any."""
    family, _, depth = name.partition(":")
    if family == "minimax" and depth.isascii() and depth.isdigit():
        return int(depth)
    return {"random": 0, "easy": 1, "ruthless": 6}.get(name)


def rate(
    agent: AgentLike,
    game: Game | str = "oware",
    *,
    games: int = 1000,
    ladder: Ladder | PathLike | None = None,
    name: str | None = None,
    **options: Unpack[Options],
) -> Rating:
    """Rate an agent on the game's ladder, or on `ladder`: one of your own, or its file.

    A few scouting games find the agent's level and are set aside. `games` fresh games are then
    shared among the five rungs around that level.
    """
    pairs, ladder = pairs_in(games), resolve_ladder(game, ladder)
    elos = [rung.elo for rung in ladder.rungs]
    with Session(game, ladder.settings["opening_moves"], options) as session:
        player = session.player(agent, name)
        rungs = [session.player(rung.name) for rung in ladder.rungs]
        settings = session.start("rate", agent=player.name, ladder=ladder.edition, games=2 * pairs)

        def play(stage: str, plan: Mapping[int, int]) -> list[MatchResult]:
            labels = {n: f"{stage}: {rungs[n].name}" for n in plan}
            return session.play({session.match(player, rungs[n], labels[n]): plan[n] for n in plan})

        plan = choose_rungs(elos, pairs, lambda n, count: play("scout", {n: count})[0].pairs)
        results = tuple(play("rate", plan))
    performance = Performance([elos[n] for n in plan], [result.pairs for result in results])
    least, most = (None if end is None else ladder.depth_of(end) for end in performance.interval)
    return Rating(
        settings,
        results,
        elo=performance.elo,
        interval=performance.interval,
        anchored_interval=_anchored(performance, ladder, list(plan)),
        depth=None if None in performance.interval else ladder.depth_of(performance.elo),
        depth_interval=(least, most),
        rung_elos=tuple(elos),
        expected_scores=tuple(performance.expected(performance.elo).tolist()),
    )


def choose_rungs(
    elos: list[float], pairs: int, scout: Callable[[int, int], PairCounts]
) -> dict[int, int]:
    """Share `pairs` among the rungs around the agent's level, which `scout(rung, pairs)` finds."""
    seen: dict[int, PairCounts] = {}
    rung = min(_FIRST_RUNG, len(elos) - 1)
    while rung not in seen:
        seen[rung] = scout(rung, min(max(pairs // 20, 4), 25))
        guess = Performance([elos[n] for n in seen], list(seen.values()))
        if None in guess.interval:
            target = len(elos) - 1 if guess.interval[1] is None else 0
        else:
            target = int(np.argmin(np.abs(np.subtract(elos, guess.elo))))
        rung = min(target, max(seen) + _LONGEST_CLIMB)
    near = [n for n in range(len(elos)) if abs(n - rung) <= _REACH]
    near = sorted(near, key=lambda n: abs(n - rung))[:pairs]
    shares = {n: pairs // len(near) + (place < pairs % len(near)) for place, n in enumerate(near)}
    return dict(sorted(shares.items()))


def _anchored(
    performance: Performance, ladder: Ladder, played: list[int]
) -> tuple[float | None, float | None]:
    weights = np.zeros(len(ladder.rungs))
    weights[played] = performance.influence()
    weights[0] -= 1
    elo, margin = performance.elo, ladder._margin(weights)
    low, high = performance.interval
    return (
        None if low is None else elo - math.hypot(elo - low, margin),
        None if high is None else elo + math.hypot(high - elo, margin),
    )
