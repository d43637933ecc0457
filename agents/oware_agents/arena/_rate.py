"""An agent's rating on a ladder."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from oware_agents.arena._ladder import (
    FAMILIES,
    Ladder,
    by_depth,
    engine_remarks,
    family_of,
    half_width_of,
    no_engine_family,
    resolve_ladder,
)
from oware_agents.arena._players import Player
from oware_agents.arena._plots import (
    BLUE,
    ORANGE,
    Figure,
    bound_suffix,
    depth_axis,
    new_figure,
    plot_label,
)
from oware_agents.arena._results import (
    Findings,
    MatchResult,
    detail_tables,
    openings_remark,
    score_cells,
    score_plot,
)
from oware_agents.arena._session import Options, Session, pairs_in
from oware_agents.arena._statistics import USUAL_MISFIT, Elo, PairCounts, Performance
from oware_agents.arena._text import Page, Table, span
from oware_env import Game
from oware_env._support.files import PathLike
from oware_env._support.plugins import AgentLike

MISFIT_CHANCE = 0.001  # Below this, a rating comes with a warning.

_FIRST_RUNG = 3
_LONGEST_CLIMB = 4  # Deep rungs are slow, so scouting reaches them only by beating others.
_REACH = 2


@dataclass(frozen=True)
class Rating(Findings):
    """What `rate` returns.

    Attributes:
        settings: All that decides the games.
        results: The match against each rung that the rating rests on.
        elo: The rating. After a clean sweep, the one end that `interval` has.
        interval: 95%, on the ladder's published scale. None is an end that the games do not bound.
        anchored_interval: 95%, for the distance from `random`: this adds the ladder's own error.
        depth: The minimax depth that plays at `elo`, with `random` as 0. None beyond the ladder.
        depth_interval: The depths at the ends of `interval`. None is an end beyond the ladder.
        rung_elos: The ladder's ratings, by depth.
        expected_scores: What `elo` predicts for each of `results`.
        opponent_elos: The rating of the rung in each of `results`.
        misfit: The chance that one rating would give scores as scattered as these.
        families: On a wide ladder, the rating against each family of rungs alone.
    """

    elo: float
    interval: tuple[float | None, float | None]
    anchored_interval: tuple[float | None, float | None]
    depth: float | None
    depth_interval: tuple[float | None, float | None]
    rung_elos: tuple[float, ...]
    expected_scores: tuple[float, ...]
    opponent_elos: tuple[float, ...] = ()
    misfit: float = 1.0
    families: dict[str, Elo] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        """Such as "1,430 ± 40 Elo, plays like depth 5.3"."""
        forfeits = sum(result.illegal_moves for result in self.results)
        if forfeits:
            return f"{self._strength} ({forfeits:,} forfeited by illegal moves)"
        return self._strength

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
            return f"{elo}, {like} (random is 0)" if self.depth < 1 else f"{elo}, {like}"
        top = len(self.rung_elos) - 1
        return f"{elo}, " + (f"above depth {top}, the top rung" if self.elo > 0 else "below random")

    @property
    def warnings(self) -> list[str]:
        """Whatever a reader should know before trusting the figures."""
        misfit = (
            "no one rating explains these scores: the agent does better against some rungs than "
            "others would suggest. The interval is widened to match."
        )
        return [*super().warnings, misfit] if self.misfit < MISFIT_CHANCE else super().warnings

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON data, with `summary`."""
        whole = super().to_dict() | {"summary": self.summary}
        if None in self.interval:
            whole["expected_scores"] = [None] * len(self.results)
        return whole

    def _page(self) -> Page:
        settings, kind = self.settings, "bound" if None in self.interval else "interval"
        depths = "" if self.depth is None else f": depth {span(self.depth_interval, '.1f')}"
        remarks = [
            f"95% {kind} on the ladder {settings['ladder']} "
            f"after {settings['games']:,} games{depths}.",
            "Distance from random, with the ladder's own error: "
            f"{span(self.anchored_interval, 'z,.0f')}.",
            openings_remark(self),
        ]
        if MISFIT_CHANCE <= self.misfit < USUAL_MISFIT:  # Below that range, there is a warning.
            apart = "opponents" if self.families else "rungs"
            remarks.insert(1, f"The {apart} disagree a little, which has widened the interval.")
        if self.families:
            remarks.insert(
                2, f"By family: {'; '.join(f'{f} {e}' for f, e in self.families.items())}."
            )
            remarks += engine_remarks(settings["game"])
        spans = [] if self.families else ["95% interval"]  # A wide ladder's names need the room.
        header = "Rung", "Elo", "Wins", "Draws", "Losses", "Score", *spans, "Expected"
        rows = [
            [
                r.opponent,
                f"{elo:z,.0f}",
                *score_cells(r, r.interval if spans else None),
                "-" if None in self.interval else f"{expected:.3f}",
            ]
            for r, elo, expected in zip(
                self.results, self.opponent_elos, self.expected_scores, strict=True
            )
        ]
        headline = f"{self.settings['agent']} at {self.settings['game']}: {self.summary}"
        return Page(
            headline, remarks, [Table("Scores", header, rows), *detail_tables(self.results)]
        )

    def _plots(self) -> dict[str, Figure]:
        return {"rating": rating_plot(self), "scores": score_plot(self.results)}


def rate(
    agent: AgentLike,
    game: Game | str = "oware",
    *,
    games: int = 1000,
    ladder: Ladder | PathLike | None = None,
    name: str | None = None,
    **options: Unpack[Options],
) -> Rating:
    """Rate an agent on a ladder.

    A few scouting games find the agent's level and are set aside. Fresh games are then shared among
    the five rungs around that level, or on a wide ladder among five of each family.

    Args:
        agent: An agent's name, a model or its path, a function, or an `Agent`.
        game: A game, or its text such as "awari:seeds=3".
        games: An even number of games in all, scouting aside.
        ladder: A ladder or its file. The default is the minimax ladder shipped for the game.
        name: What the results call the agent, in place of its own name.
        **options: `seed`, `encoding`, `mask_in_observation`, `on_illegal`, `store`, `version`,
            `threads`, `ray` and `progress`, as for `evaluate`.

    Returns:
        The rating, with its intervals and the matches behind it.

    Raises:
        ValueError: If there is no ladder for the game, an argument is out of range, or the store
            holds another run.
    """
    pairs, ladder = pairs_in(games), resolve_ladder(game, ladder)
    with Session(game, ladder.settings["opening_moves"], options) as session:
        player, rater = session.player(agent, name), Rater(session, ladder, pairs)
        settings = session.start("rate", agent=player.name, ladder=ladder.edition, games=2 * pairs)
        return rater.rate(player, settings)


class Rater:
    """A ladder's rungs as the players of a session that has yet to start."""

    def __init__(self, session: Session, ladder: Ladder, pairs: int) -> None:
        self._session, self._ladder = session, ladder
        families = [family_of(rung.name) for rung in ladder.rungs]
        self._rungs = {n: session.player(ladder.rungs[n].name) for n, f in enumerate(families) if f}
        self._families = {
            family: [n for n in self._rungs if families[n] == family]
            for family in FAMILIES
            if family in families
        }
        if pairs < len(self._families):
            raise ValueError(f"games must be at least {2 * len(self._families)}, a pair a family")
        self._pairs = _shared_out(pairs, list(self._families))

    def rate(self, player: Player, settings: dict[str, Any], owner: str = "") -> Rating:
        ladder = self._ladder
        parts = {family: self._meet(player, family, owner) for family in self._families}
        played = {n: result for part in parts.values() for n, result in part.items()}
        groups = [family for family, part in parts.items() for _ in part] if ladder.is_wide else []
        performance = self._performance(played, groups)
        apart = {family: self._performance(parts[family]) for family in dict.fromkeys(groups)}
        if no_engine_family(ladder.game):
            apart.pop("engine", None)
        ends = performance.interval
        least, most = (None if end is None else ladder.depth_of(end) for end in ends)
        return Rating(
            settings,
            tuple(played.values()),
            elo=performance.elo,
            interval=ends,
            anchored_interval=_anchored(performance, ladder, list(played)),
            depth=None if None in ends else ladder.depth_of(performance.elo),
            depth_interval=(least, most),
            rung_elos=tuple(rung.elo for rung in by_depth(ladder)),
            expected_scores=tuple(performance.expected(performance.elo).tolist()),
            opponent_elos=tuple(ladder.rungs[n].elo for n in played),
            misfit=performance.misfit,
            families={family: Elo(found.elo, found.interval) for family, found in apart.items()},
        )

    def _meet(self, player: Player, family: str, owner: str) -> dict[int, MatchResult]:
        """The results against the family's rungs near the player's level, by rung."""
        session, members = self._session, self._families[family]

        def play(stage: str, plan: Mapping[int, int]) -> list[MatchResult]:
            rungs = {self._rungs[members[place]]: pairs for place, pairs in plan.items()}
            matches = (session.match(player, r, f"{stage}: {r.name}", owner=owner) for r in rungs)
            return session.play(dict(zip(matches, rungs.values(), strict=True)))

        elos = [self._ladder.rungs[n].elo for n in members]
        plan = choose_rungs(
            elos, self._pairs[family], lambda n, count: play("scout", {n: count})[0].pairs
        )
        return dict(zip((members[place] for place in plan), play("rate", plan), strict=True))

    def _performance(
        self, played: dict[int, MatchResult], groups: Sequence[str] = ()
    ) -> Performance:
        elos = [self._ladder.rungs[n].elo for n in played]
        return Performance(elos, [result.pairs for result in played.values()], groups)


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
    return dict(sorted(_shared_out(pairs, near).items()))


def _shared_out(pairs: int, among: list[Any]) -> dict[Any, int]:
    each, spare = divmod(pairs, len(among))
    return {taker: each + 1 if place < spare else each for place, taker in enumerate(among)}


def _anchored(
    performance: Performance, ladder: Ladder, played: list[int]
) -> tuple[float | None, float | None]:
    weights = np.zeros(len(ladder.rungs))
    weights[played] = performance.influence()
    weights[0] -= 1
    elo, half_width = performance.elo, half_width_of(ladder, weights)
    low, high = performance.interval
    return (
        None if low is None else elo - math.hypot(elo - low, half_width),
        None if high is None else elo + math.hypot(high - elo, half_width),
    )


def rating_plot(rating: Rating) -> Figure:
    figure, (axes,) = new_figure(7, 3.8)
    depths = range(len(rating.rung_elos))
    axes.plot(depths, rating.rung_elos, "o-", color=BLUE, markersize=5, label="Ladder")
    label = plot_label(rating.settings["agent"]) + bound_suffix(rating.interval)
    style = ":" if None in rating.interval else "-"
    axes.axhline(rating.elo, color=ORANGE, linestyle=style, label=label)
    (low, high), (bottom, top) = rating.interval, axes.get_ylim()
    bottom, top = min(bottom, (low or rating.elo) - 100), max(top, (high or rating.elo) + 100)
    band = bottom if low is None else low, top if high is None else high
    axes.axhspan(*band, color=ORANGE, alpha=0.2, linewidth=0)
    axes.set(ylim=(bottom, top), ylabel="Elo", title=rating.summary)
    axes.legend(axes.lines, [line.get_label() for line in axes.lines], loc="lower right")
    depth_axis(axes, depths)
    return figure
