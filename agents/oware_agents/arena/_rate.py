"""An agent's rating on a ladder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

import numpy as np

from oware_agents.arena._estimates import Estimate, Interval
from oware_agents.arena._ladder import (
    Ladder,
    by_depth,
    depth_among,
    depth_ratings,
    engine_remarks,
    families_of,
    family_of,
    half_width_of,
    has_its_own_scale,
    panel_of,
    resolve_ladder,
    scale_warnings,
)
from oware_agents.arena._panel import PairScores, Panel
from oware_agents.arena._players import Player, depth_in
from oware_agents.arena._plots import (
    BLUE,
    ORANGE,
    POINT_STYLE,
    Figure,
    bound_suffix,
    depth_axis,
    error_bars,
    legend_above,
    new_figure,
    plot_label,
)
from oware_agents.arena._results import (
    Findings,
    MatchResult,
    detail_tables,
    openings_remark,
    score_cells,
)
from oware_agents.arena._session import Options, Session, pairs_in
from oware_agents.arena._statistics import ELO_PER_LOGIT, Elo, logistic
from oware_agents.arena._text import Page, Table, percent, span
from oware_env import Agent, Game
from oware_env._support.files import PathLike
from oware_env._support.plugins import AgentLike

GAMES = 6000
# For an agent that takes up to so many seconds a move, the default number of games.
_GAMES_BY_SECONDS = {0.0003: GAMES, 0.002: 2000, 0.01: 600, math.inf: 200}
_UNBATCHED_SECONDS = 0.001  # What is assumed of Python that is asked one position at a time.

PANEL = "sampling error alone, by Wilson's interval for the weighted score against the rungs"
_MISFIT_CHANCE = 0.001


@dataclass(frozen=True)
class Rating(Findings):
    """What `rate` returns.

    Attributes:
        settings: All that decides the games.
        results: The match against each rung, from weak to strong. Those far above are skipped.
        elo: The rating. After a clean sweep, the one end that `interval` has.
        interval: 95%, on the ladder's published scale. None is an end that the games do not bound.
        anchored_interval: 95%, for the distance from `random`: this adds the ladder's own error.
        depth: The minimax depth that plays at `elo`, with `random` as 0. None beyond the ladder.
        depth_interval: The depths at the ends of `interval`. None is an end beyond the ladder.
        rung_elos: The ladder's ratings, by depth.
        expected_scores: What `elo` predicts for each of `results`.
        opponent_elos: The rating of the rung in each of `results`.
        misfit: The chance that an agent on one Elo curve would give scores as far from it as these.
            It describes the agent, and changes neither `elo` nor `interval`.
        families: On a wide ladder, the rating against each family of rungs alone.
        depth_elos: What `rate` gives each depth itself, from which `depth` is read.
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
    depth_elos: tuple[float, ...] = ()

    @property
    def summary(self) -> str:
        """Such as "1,430 ± 20 Elo, plays like depth 3.7"."""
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
        return super().warnings + scale_warnings(self.settings)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON data, with `summary`."""
        whole = super().to_dict() | {"summary": self.summary}
        if None in self.interval:
            whole["expected_scores"] = [None] * len(self.results)
        return whole

    def _intervals(self) -> dict[str, str]:
        return {"Elo": PANEL} | super()._intervals()

    def _page(self) -> Page:
        settings, kind = self.settings, "bound" if None in self.interval else "interval"
        depths = "" if self.depth is None else f": depth {span(self.depth_interval, '.1f')}"
        games = sum(result.games for result in self.results)
        remarks = [f"95% {kind} on the ladder {settings['ladder']} after {games:,} games{depths}."]
        if self.families:
            remarks.append(f"By family: {'; '.join(f'{f} {e}' for f, e in self.families.items())}.")
            remarks += engine_remarks(settings["game"])
        if self.misfit < _MISFIT_CHANCE:
            remarks.append(self._departures())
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
        notes = [
            self._intervals_note(),
            "Distance from random, with the ladder's own error: "
            f"{span(self.anchored_interval, 'z,.0f')}.",
            openings_remark(self),
        ]
        if shares := [r.unmasked_illegal for r in self.results if r.unmasked_illegal is not None]:
            notes[-1] += f" It was {percent(sum(shares) / len(shares))}."
        headline = f"{self.settings['agent']} at {self.settings['game']}: {self.summary}"
        tables = [Table("Scores", header, rows)]
        return Page(headline, remarks, tables, notes, detail_tables(self.results))

    def _departures(self) -> str:
        gaps = np.subtract([result.score for result in self.results], self.expected_scores)
        above, below = self.results[gaps.argmax()], self.results[gaps.argmin()]
        return (
            f"The scores do not follow one Elo curve. They are furthest above it against "
            f"{above.opponent} ({gaps.max():+.2f}), and below it against {below.opponent} "
            f"({gaps.min():+.2f})."
        )

    def _plots(self) -> dict[str, Figure]:
        return {"scores": _scores_plot(self), "rating": _rating_plot(self)}


def rate(
    agent: AgentLike,
    game: Game | str = "oware",
    *,
    games: int | None = None,
    ladder: Ladder | PathLike | None = None,
    name: str | None = None,
    **options: Unpack[Options],
) -> Rating:
    """Rate an agent on a ladder: the Elo that predicts its weighted score against all the rungs.

    Once the agent has taken no point from two rungs and 50 games in a row, the higher rungs count
    as lost. Here and in `benchmark`, a torch MLP plays as its compiled copy. `evaluate` plays it in
    torch, which can round a near-tie the other way.

    Args:
        agent: An agent's name, a model or its path, a function, or an `Agent`.
        game: A game, or its text such as "awari:seeds=3".
        games: An even number of games, against each family if the ladder is wide. Each rung gets at
            least two. The default is 6,000 if `Agent.seconds_a_move` is up to 0.3 ms, 2,000 up to
            2 ms, 600 up to 10 ms, and otherwise 200, as on a clock. An agent that declares none
            gets 6,000 if it answers in batches, and otherwise 2,000.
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
    pairs, ladder = None if games is None else pairs_in(games), resolve_ladder(game, ladder)
    with Session(game, ladder.settings["opening_moves"], options, freezes=True) as session:
        player, rater = session.player(agent, name), Rater(session, ladder)
        pairs = pairs or usual_pairs(player.agent)
        settings = session.start("rate", agent=player.name, **rater.settings, games=2 * pairs)
        session.expect(rater.games_for(pairs))
        rated = rater.rate(player, pairs)

    found, panel = rated.estimates["overall"], rater.whole
    met = [panel.names.index(result.opponent) for result in rated.results]
    own = depth_ratings(ladder)
    least, most = (None if end is None else depth_among(own, end) for end in found.interval)
    families = rater.families if ladder.is_wide else {}
    return Rating(
        settings,
        rated.results,
        elo=found.value,
        interval=found.interval,
        anchored_interval=_anchored(found, panel, ladder),
        depth=None if None in found.interval else depth_among(own, found.value),
        depth_interval=(least, most),
        rung_elos=tuple(rung.elo for rung in by_depth(ladder)),
        expected_scores=tuple(panel.expected(found.value)[met].tolist()),
        opponent_elos=tuple(panel.elos[met].tolist()),
        misfit=rated.misfit,
        families={family: rated.estimates[family].as_elo() for family in families},
        depth_elos=own,
    )


def usual_pairs(agent: Agent) -> int:
    """The default size of a rating. It rests on what the agent declares, so that a run repeats."""
    seconds = agent.seconds_a_move
    if agent.clocked:
        seconds = math.inf
    elif seconds is None:
        in_batches = agent.batched and type(agent).choose is not Agent.choose
        seconds = 0 if in_batches else _UNBATCHED_SECONDS
    return next(games for most, games in _GAMES_BY_SECONDS.items() if seconds <= most) // 2


class Rated(NamedTuple):
    estimates: dict[str, Estimate]
    """The rating "overall", and against each family."""
    results: tuple[MatchResult, ...]
    misfit: float


class Rater:
    """A ladder's rungs as the players of a session that has yet to start."""

    def __init__(self, session: Session, ladder: Ladder) -> None:
        self.settings = {"ladder": ladder.edition, "rating": "panel"}
        if has_its_own_scale(ladder):
            self.settings["scale"] = "its own"
        self.families = {family: panel_of(ladder, family) for family in families_of(ladder)}
        self.whole = panel_of(ladder, *self.families)
        self._session = session
        self._rungs = {name: session.player(name) for name in self.whole.names}

    def games_for(self, pairs: int) -> int:
        return 2 * sum(panel.pairs_for(pairs) for panel in self.families.values())

    def rate(self, player: Player, pairs: int, owner: str = "") -> Rated:
        session = self._session
        matches = {
            name: session.match(player, rung, f"rate: {name}", owner=owner)
            for name, rung in self._rungs.items()
        }

        def play(counts: dict[str, int]) -> PairScores:
            session.play({matches[name]: count for name, count in counts.items()})
            return {name: session.pair_scores(matches[name]) for name in counts}

        played = {
            name: scores
            for panel in self.families.values()
            for name, scores in panel.play_gauntlet(pairs, play).items()
        }
        results = session.play({matches[name]: len(scores) for name, scores in played.items()})
        panels = {"overall": self.whole} | self.families
        estimates = {key: panel.rating(played) for key, panel in panels.items()}
        overall = estimates["overall"]
        misfit = 1.0 if None in overall.interval else self.whole.misfit(played, overall.value)
        return Rated(estimates, tuple(results), misfit)


def _anchored(found: Estimate, panel: Panel, ladder: Ladder) -> Interval:
    elo, (low, high) = found.value, found.interval
    half_width = half_width_of(ladder, dict(zip(panel.names, panel.influence(elo), strict=True)))
    return (
        None if low is None else elo - math.hypot(elo - low, half_width),
        None if high is None else elo + math.hypot(high - elo, half_width),
    )


def _scores_plot(rating: Rating) -> Figure:
    """The score against each rung, beside the curve that the rating predicts."""
    families = list(rating.families) or ["minimax"]
    figure, panels = new_figure(max(7, 3.4 * len(families)), 3.8, len(families))
    rungs = list(zip(rating.results, rating.opponent_elos, strict=True))
    for axes, family in zip(panels, families, strict=True):
        results, elos = zip(*(r for r in rungs if family_of(r[0].opponent) == family), strict=True)
        scores = [result.score for result in results]
        errors = error_bars(scores, [result.interval for result in results])
        drawn = [axes.errorbar(elos, scores, errors, **POINT_STYLE | {"markersize": 4})]
        labels = [f"{plot_label(rating.settings['agent'])}, with Wilson's 95% intervals"]
        if None not in rating.interval:
            along = np.linspace(min(elos), max(elos), 200)
            drawn += axes.plot(along, logistic((rating.elo - along) / ELO_PER_LOGIT), color=ORANGE)
            labels.append(f"Expected at {rating.elo:z,.0f} Elo")
        axes.set(ylim=(-0.02, 1.02), xlabel=f"Elo of the {family} rungs")
        if family == "minimax":
            _mark_depths(axes, elos, [depth_in(result.opponent) for result in results])
    panels[0].set_ylabel("Score")
    legend_above(figure, drawn, labels)
    return figure


def _mark_depths(axes: Any, elos: Sequence[float], depths: Sequence[int | None]) -> None:
    """Depths along the top, leaving out those whose labels would touch."""
    room = (max(elos) - min(elos)) / (3 * axes.figure.get_figwidth() / len(axes.figure.axes))
    marked: dict[float, str] = {}
    for elo, depth in zip(elos, depths, strict=True):
        if not marked or elo - max(marked) >= 0.8 * room:
            marked[elo] = str(depth)
    top = axes.secondary_xaxis("top")
    top.set_xticks(list(marked), list(marked.values()))
    top.set_xlabel("Minimax depth (0 is random)")


def _rating_plot(rating: Rating) -> Figure:
    figure, (axes,) = new_figure(7, 3.8)
    depths = range(len(rating.depth_elos))
    axes.plot(depths, rating.depth_elos, "o-", color=BLUE, markersize=5, label="Minimax")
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
