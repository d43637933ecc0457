"""A round robin."""

import dataclasses
import itertools
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from oware_agents.arena._csv import write_rows
from oware_agents.arena._estimates import (
    Difference,
    contrast,
    lead_of,
    score_between,
    score_estimate,
)
from oware_agents.arena._ladder import pairings
from oware_agents.arena._match import Match
from oware_agents.arena._methods import Entrant, Lineup, compared, enter, line_up, runs_setting
from oware_agents.arena._plots import Figure, interval_plot, new_figure, plot_label
from oware_agents.arena._results import (
    TWO_WAY,
    Findings,
    MatchResult,
    detail_tables,
    elo_finding,
    few_runs_warning,
    head_to_head_finding,
    mirrored,
    openings_remark,
    score_cells,
)
from oware_agents.arena._session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._statistics import Fit, Share, fit
from oware_agents.arena._text import Page, Table, span
from oware_env import Game

_COLUMNS_A_TABLE = 9
_FEWEST_POINTS = 5
_FIT = "a Bradley-Terry fit, with a sandwich covariance over pairs of games"


@dataclass(frozen=True)
class Standing:
    """One agent, or the runs of one method, over all its games in a tournament.

    Attributes:
        agent: Its name.
        elo: Its rating, relative to the mean of the field.
        interval: A 95% interval for `elo`.
        wins: The games that it won.
        draws: The games that it drew.
        losses: The games that it lost.
        score: Its points a game: 1 for a win, 1/2 for a draw.
    """

    agent: str
    elo: float
    interval: tuple[float, float]
    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class Tournament(Findings):
    """What `tournament` returns.

    Attributes:
        settings: All that decides the games.
        results: The match between each two agents or runs. A method's runs do not meet.
        standings: One for each agent or method, strongest first.
        head_to_head: `head_to_head[a][b]` is a's score against b, with its interval.
        differences: Between each method and every other entrant: in Elo, unless one swept.
    """

    standings: tuple[Standing, ...]
    head_to_head: dict[str, dict[str, Share]] = field(default_factory=dict)
    differences: tuple[Difference, ...] = ()

    @property
    def cross_table(self) -> dict[str, dict[str, float]]:
        """`cross_table[a][b]` is a's score against b."""
        names = [standing.agent for standing in self.standings]
        return {a: {b: self.head_to_head[a][b].score for b in names if b != a} for a in names}

    @property
    def warnings(self) -> list[str]:
        """Whatever a reader should know before trusting the figures."""
        names, warnings = [standing.agent for standing in self.standings], super().warnings
        for name, runs in self.settings.get("methods", {}).items():
            warnings += few_runs_warning(name, len(runs))
        for cut in range(1, len(names)):
            across = (self.head_to_head[low][high] for high in names[:cut] for low in names[cut:])
            points = round(sum(share.score * share.trials for share in across), 1)
            if points < _FEWEST_POINTS:
                warnings.append(
                    f"the agents below {names[cut - 1]} took {points:g} points from those above "
                    "them, too few to measure that gap: it may be wider than the intervals say."
                )
        return warnings

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON data, with `cross_table`."""
        whole: dict[str, Any] = super().to_dict() | {"cross_table": self.cross_table}
        for row, standing in zip(whole["standings"], self.standings, strict=True):
            elo, interval = measured(standing)
            row |= {"elo": elo, "interval": list(interval)}
        return whole

    def _page(self) -> Page:
        scores, placed = self.cross_table, list(enumerate(self.cross_table, 1))
        rows = []
        for place, standing in enumerate(self.standings, 1):
            elo, interval = measured(standing)
            rating = "-" if elo is None else f"{elo:+z,.0f}", span(interval, "+z,.0f")
            rows.append([f"{place}. {standing.agent}", *rating, *score_cells(standing)])
        header = "Agent", "Elo", "95% interval", "Wins", "Draws", "Losses", "Score"
        tables = [Table("Standings", header, rows)]
        for start in range(0, len(placed), _COLUMNS_A_TABLE):
            columns = placed[start : start + _COLUMNS_A_TABLE]
            rows = [
                [f"{place}. {a}", *("-" if a == b else f"{scores[a][b]:.2f}" for _, b in columns)]
                for place, a in placed
            ]
            tables.append(
                Table("Cross-table", ["Score against", *(str(n) for n, _ in columns)], rows)
            )
        headline = "Round robin of {} at {game}, {games:,} games a match".format(
            len(placed), **self.settings
        )
        remarks = [openings_remark(self), "Elo is relative to the mean of the field."]
        notes = [self._intervals_note()]
        if methods := self.settings.get("methods"):
            findings = [self._finding(difference) for difference in self.differences]
            remarks += [f"{name}: {len(runs)} runs." for name, runs in methods.items()]
            matches = [f"{r.agent} v {r.opponent}" for r in self.results]
            details = detail_tables(self.results, matches)
            return Page(headline, findings + remarks, tables, notes, details)
        places = {name: place for place, name in placed}
        matches = [f"{places[r.agent]} v {places[r.opponent]}" for r in self.results]
        return Page(headline, remarks, [*tables, *detail_tables(self.results, matches)], notes)

    def _finding(self, gap: Difference) -> str:
        share = self.head_to_head[gap.first][gap.second]
        if gap.measure == "head_to_head":
            return head_to_head_finding(gap.first, gap.second, share)
        return elo_finding(gap, "in this field", share)

    def _intervals(self) -> dict[str, str]:
        kinds = {"Elo": _FIT} | super()._intervals()
        if "methods" in self.settings:
            kinds["Elo"] += ", and Welch's t over the methods' runs"
            kinds["one method against another"] = TWO_WAY
        return kinds

    def _write_tables(self, folder: Path) -> None:
        super()._write_tables(folder)
        method = {"interval_method": f"95%: {self._intervals()['Elo']}"}
        write_rows(folder / "standings.csv", [standing_row(s) | method for s in self.standings])

    def _plots(self) -> dict[str, Figure]:
        return {"ratings": standings_plot(self), "cross-table": cross_plot(self)}


def tournament(
    agents: Lineup,
    game: Game | str = "oware",
    *,
    games: int = 200,
    opening_moves: int = OPENING_MOVES,
    **options: Unpack[Options],
) -> Tournament:
    """Play a round robin, and fit ratings to it.

    Each agent is credited with one drawn game, which keeps the Bradley-Terry fit finite.

    Args:
        agents: A list, a mapping from names to agents, or text such as "easy,minimax:2-6". Any
            may be a method: a glob, "NAME=A,B", or in a mapping a list of runs.
        game: A game, or its text such as "awari:seeds=3".
        games: An even number of games between each two agents or runs.
        opening_moves: How many random moves begin each pair of games.
        **options: `seed`, `encoding`, `mask_in_observation`, `on_illegal`, `store`, `version`,
            `threads`, `ray` and `progress`, as for `evaluate`.

    Returns:
        The standings, and every match.

    Raises:
        ValueError: If there are fewer than two agents, an argument is out of range, or the store
            holds another run.
    """
    pairs = pairs_in(games)
    with Session(game, opening_moves, options) as session:
        entrants = enter(session, line_up(agents))
        if len(entrants) < 2:
            names = [entrant.name for entrant in entrants]
            raise ValueError(f"a tournament needs at least two different agents, not {names}")
        names = [player.name for entrant in entrants for player in entrant.players]
        settings = session.start(
            "tournament", agents=names, games=2 * pairs, **runs_setting(entrants)
        )
        results, head_to_head = meet(session, itertools.combinations(entrants, 2), lambda *_: pairs)
    fitted = fit(len(names), pairings(names, results))
    runs = {e.name: [names.index(player.name) for player in e.players] for e in entrants}
    standings = [_standing(entrant, runs, fitted, results) for entrant in entrants]
    swept = {standing.agent for standing in standings if standing.score in (0, 1)}
    differences = []
    for first, second in compared(entrants) if "methods" in settings else ():
        if swept & {first.name, second.name}:  # Its rating is only a bound.
            share = head_to_head[first.name][second.name]
            differences.append(lead_of(first.name, second.name, share))
            continue
        gap, half_width = contrast(*fitted, [(1, runs[first.name]), (-1, runs[second.name])])
        interval = gap - half_width, gap + half_width
        differences.append(Difference(first.name, second.name, "elo", gap, interval))
    standings.sort(key=lambda standing: -standing.elo)
    return Tournament(settings, tuple(results), tuple(standings), head_to_head, tuple(differences))


def meet(
    session: Session,
    meetings: Iterable[tuple[Entrant, Entrant]],
    pairs_for: Callable[[Entrant, Entrant], int],
) -> tuple[list[MatchResult], dict[str, dict[str, Share]]]:
    """Play each run of one entrant against each of the other's.

    Returns the matches, and each entrant's score against those that it met.
    """
    tables, wanted = {}, dict[Match, int]()
    for one, other in meetings:
        table = [
            [session.match(a, b, json.dumps([a.name, b.name])) for b in other.finals]
            for a in one.finals
        ]
        tables[one.name, other.name] = table
        wanted |= dict.fromkeys(itertools.chain(*table), pairs_for(one, other))
    results = session.play(wanted)
    scores: dict[str, dict[str, Share]] = {}
    for (first, second), table in tables.items():
        cells = [[score_estimate(m.label, session.pair_scores(m)) for m in row] for row in table]
        share = score_between(cells).as_share()
        scores.setdefault(first, {})[second] = share
        scores.setdefault(second, {})[first] = mirrored(share)
    return results, scores


def _standing(
    entrant: Entrant, runs: dict[str, list[int]], fitted: Fit, results: list[MatchResult]
) -> Standing:
    less_the_mean = [
        (float(name == entrant.name) - 1 / len(runs), rows) for name, rows in runs.items()
    ]
    elo, half_width = contrast(*fitted, less_the_mean)
    own = {player.name for player in entrant.players}
    records = [(r.wins, r.draws, r.losses) for r in results if r.agent in own]
    records += [(r.losses, r.draws, r.wins) for r in results if r.opponent in own]
    wins, draws, losses = map(sum, zip(*records, strict=True))
    score = (wins + draws / 2) / (wins + draws + losses)
    interval = elo - half_width, elo + half_width
    return Standing(entrant.name, elo, interval, wins, draws, losses, score)


def measured(standing: Standing) -> tuple[float | None, tuple[float | None, float | None]]:
    """The rating and interval to show. An agent that won or lost every game has only a bound."""
    low, high = standing.interval
    if standing.score == 0:
        return None, (None, high)
    if standing.score == 1:
        return None, (low, None)
    return standing.elo, (low, high)


def standing_row(standing: Standing) -> dict[str, Any]:
    row = dataclasses.asdict(standing)
    del row["interval"]
    row["elo"], (row["elo_low"], row["elo_high"]) = measured(standing)
    return row


def standings_plot(tournament: Tournament) -> Figure:
    rows = []
    for standing in tournament.standings:
        if measured(standing)[0] is None:
            sweep = "won all" if standing.score else "lost all"
            rows.append((f"{standing.agent} ({sweep})", np.nan, standing.interval))
        else:
            rows.append((standing.agent, standing.elo, standing.interval))
    figure, axes = interval_plot(rows, "Ratings with 95% intervals")
    axes.set_xlabel("Elo, relative to the mean of the field")
    return figure


def cross_plot(tournament: Tournament) -> Figure:
    table = tournament.cross_table
    scores = np.array([[table[a].get(b, np.nan) for b in table] for a in table])
    figure, (axes,) = new_figure(max(7, 3 + 0.5 * len(table)), 1.3 + 0.42 * len(table))
    axes.imshow(scores, cmap="RdBu", vmin=-0.1, vmax=1.1, aspect="auto")
    for (row, column), score in np.ndenumerate(scores):
        if row != column:
            ink = "white" if abs(score - 0.5) > 0.35 else "black"
            axes.text(column, row, f"{score:.2f}", ha="center", va="center", color=ink)
    places = range(len(table))
    axes.set_xticks(places, [str(place + 1) for place in places])
    axes.set_yticks(places, [f"{place}. {plot_label(name)}" for place, name in enumerate(table, 1)])
    axes.set_title("Score of each row against each column")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    return figure
