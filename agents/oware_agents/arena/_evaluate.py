"""An agent, or the runs of some methods, against a list of opponents."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np

from oware_agents.arena._estimates import (
    Difference,
    Estimate,
    difference_of,
    score_between,
    score_estimate,
)
from oware_agents.arena._methods import (
    Entrant,
    Lineup,
    Method,
    compared,
    enter,
    is_method,
    line_up,
    runs_setting,
)
from oware_agents.arena._players import Player
from oware_agents.arena._plots import (
    GREY,
    Figure,
    error_bars,
    legend_above,
    new_figure,
    plot_label,
    style_of,
)
from oware_agents.arena._results import (
    OVER_RUNS,
    PAIRED,
    TWO_WAY,
    Findings,
    MatchResult,
    SeatResult,
    detail_tables,
    few_runs_warning,
    openings_remark,
    score_cells,
)
from oware_agents.arena._session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._statistics import Share
from oware_agents.arena._text import MINUS, Page, Table, plus_minus, span
from oware_env import Game
from oware_env._support.plugins import AgentLike


@dataclass(frozen=True)
class Evaluation(Findings):
    """What `evaluate` returns.

    Attributes:
        settings: All that decides the games.
        results: The match against each opponent, in order, for each agent or run in turn.
        scores: `scores[agent][opponent]`, by name. A method's is the mean of its runs.
        differences: Between two agents or methods, against each opponent that is one agent.
    """

    scores: dict[str, dict[str, Share]] = field(default_factory=dict)
    differences: tuple[Difference, ...] = ()

    @property
    def warnings(self) -> list[str]:
        """Whatever a reader should know before trusting the figures."""
        methods = self.settings.get("methods", {}).items()
        few = (line for name, runs in methods for line in few_runs_warning(name, len(runs)))
        return [*super().warnings, *few]

    @property
    def _is_of_one_agent(self) -> bool:
        return len(self.scores) <= 1 and "methods" not in self.settings

    def _intervals(self) -> dict[str, str]:
        kinds, methods = super()._intervals(), self.settings.get("methods", {}).keys()
        if methods:
            kinds["a method's mean"] = OVER_RUNS
        if any(methods & row.keys() for name, row in self.scores.items() if name in methods):
            kinds["one method against another"] = TWO_WAY
        if self.differences:
            kinds["differences"] = PAIRED
        return kinds

    def _page(self) -> Page:
        headline = "{agent} at {game}, {games:,} games against each opponent".format_map(
            self.settings
        )
        remarks, notes = [openings_remark(self)], [self._intervals_note()]
        if self._is_of_one_agent:
            tables = [_score_table(self.results), *detail_tables(self.results)]
            return Page(headline, remarks, tables, notes)
        methods = self.settings.get("methods", {})
        remarks += [f"{name}: {len(runs)} runs." for name, runs in methods.items()]
        rows = [
            [name, *(plus_minus(share.score, share.interval) for share in row.values())]
            for name, row in self.scores.items()
        ]
        header = ["Score against", *next(iter(self.scores.values()))]
        tables = [Table("Scores", header, rows, wide=True)]
        for (first, second), group in itertools.groupby(self.differences, _both_names):
            gaps = list(group)
            remarks.insert(len(tables) - 1, _finding(gaps))
            rows = [[d.measure, f"{d.difference:+z.3f}", span(d.interval, "+z.3f")] for d in gaps]
            title = f"{first} {MINUS} {second}"
            tables.append(Table(title, [title, "Difference", "95% interval"], rows))
        matches = [f"{result.agent} v {result.opponent}" for result in self.results]
        details = [_score_table(self.results, matches), *detail_tables(self.results, matches)]
        return Page(headline, remarks, tables, notes, details)

    def _plots(self) -> dict[str, Figure]:
        return super()._plots() if self._is_of_one_agent else {"scores": _methods_plot(self.scores)}


def evaluate(
    agent: AgentLike | Lineup,
    game: Game | str = "oware",
    opponents: Lineup = "minimax:1-6",
    *,
    games: int = 400,
    opening_moves: int = OPENING_MOVES,
    name: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Play an agent against each opponent, in seat-swapped pairs from random openings.

    A method plays each run's last checkpoint. An agent with a random generator of its own does not
    repeat under `seed`, and resumes from a `store` only with a `version`.

    Args:
        agent: An agent's name, a model or its path, a function, or an `Agent`. It may be a
            method, as a glob or "NAME=A,B", or a list or mapping of agents and methods.
        game: A game, or its text such as "awari:seeds=3".
        opponents: An agent, a list, a mapping from names to agents, or text such as
            "easy,minimax:2-6". These may be methods too.
        games: An even number of games for each run against each opponent.
        opening_moves: How many random moves begin each pair of games.
        name: What the results call the agent, in place of its own name.
        **options: The keywords below, which all of the arena's functions share.

    Keyword Args:
        seed: The same seed gives the same games. The default is 0.
        encoding: What a plain function is shown: "onehot" (the default), "counts" or "planes".
        mask_in_observation: Whether a plain function is shown a dict that holds the mask too.
        on_illegal: For an illegal move: "forfeit" (the default), "raise", or play a "random" one.
        store: A file that keeps finished games, so that the same call resumes.
        version: Your label for the agents as they are now, which `store` keeps.
        threads: How many cores to use. The default is all.
        ray: The address of a running Ray cluster to play on.
        progress: Whether to show progress on stderr.

    Returns:
        A result for each opponent, and for methods their means and differences.

    Raises:
        ValueError: If an argument is out of range, or the store holds another run.
    """
    pairs = pairs_in(games)
    methods: list[Method] = line_up(agent) if is_method(agent) else [(None, [{None: agent}])]
    if not methods:
        raise ValueError("there must be at least one agent to evaluate, such as ppo")
    if name is not None:
        if len(methods) > 1:
            raise ValueError("name is for one agent: to name several, give a mapping")
        methods = [(name, methods[0][1])]
    with Session(game, opening_moves, options) as session:
        entrants, others = enter(session, methods), enter(session, line_up(opponents))
        if not others:
            raise ValueError("there must be at least one opponent, such as minimax:4")
        players = [player for entrant in entrants for player in entrant.players]
        rivals = [player for other in others for player in other.players]
        settings = session.start(
            "evaluate",
            agent=", ".join(entrant.name for entrant in entrants),
            opponents=[rival.name for rival in rivals],
            games=2 * pairs,
            **runs_setting([*entrants, *others]),
        )
        # The opponent's name alone keys the openings, so every run meets the same ones.
        matches = {
            (p, rival): session.match(p, rival, rival.name, owner=p.name if players[1:] else "")
            for p in players
            for rival in rivals
        }
        results = session.play(dict.fromkeys(matches.values(), pairs))
        estimates = {
            both: score_estimate(match.label, session.pair_scores(match))
            for both, match in matches.items()
        }

    def score(one: Entrant, other: Entrant) -> Share:
        table = [[estimates[a, b] for b in other.finals] for a in one.finals]
        return score_between(table).as_share()

    scores = {one.name: {other.name: score(one, other) for other in others} for one in entrants}
    differences = tuple(_differences(entrants, others, estimates))
    return Evaluation(settings, tuple(results), scores, differences)


def _differences(
    entrants: list[Entrant], others: list[Entrant], estimates: dict[tuple[Player, Player], Estimate]
) -> Iterator[Difference]:
    rivals = [other.finals[0] for other in others if len(other.runs) == 1]
    for (first, second), rival in itertools.product(compared(entrants), rivals):
        one, other = ([estimates[run, rival] for run in each.finals] for each in (first, second))
        if gap := difference_of(one, other):
            yield Difference(first.name, second.name, rival.name, *gap)


def _both_names(difference: Difference) -> tuple[str, str]:
    return difference.first, difference.second


def _finding(gaps: Sequence[Difference]) -> str:
    """Against whom the first scores more than the second, and less."""
    first, second = _both_names(gaps[0])
    parts: list[str] = []
    for sign, word in (1, "more"), (-1, "less"):
        if opponents := [gap.measure for gap in gaps if gap.sign == sign]:
            than = "" if parts else f" than {second}"
            parts.append(f"{word}{than} against {', '.join(opponents)}")
    if not parts:
        tested = ", ".join(gap.measure for gap in gaps)
        return f"{first} and {second} could not be told apart against {tested}."
    return f"{first} scores {', but '.join(parts)}."


def _methods_plot(scores: dict[str, dict[str, Share]]) -> Figure:
    opponents = list(next(iter(scores.values())))
    figure, (axes,) = new_figure(7, 1.4 + (0.15 + 0.13 * len(scores)) * len(opponents))
    drawn = []
    for series, row in enumerate(scores.values()):
        values = [share.score for share in row.values()]
        errors = error_bars(values, [share.interval for share in row.values()])
        places = np.arange(len(row)) + 0.6 * ((series + 0.5) / len(scores) - 0.5)
        drawn.append(axes.errorbar(values, places, xerr=errors, ls="", ms=5, **style_of(series)))
    axes.axvline(0.5, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(opponents)), map(plot_label, opponents))
    axes.set(xlim=(-0.02, 1.02), ylim=(len(opponents) - 0.5, -0.5))
    axes.set_xlabel("Score, with 95% intervals")
    legend_above(figure, drawn, [plot_label(name) for name in scores])
    return figure


def _score_table(results: Sequence[MatchResult], matches: Sequence[str] = ()) -> Table:
    """Rows are named by opponent, or by `matches`."""
    kind = "Match" if matches else "Opponent"
    header = kind, "Wins", "Draws", "Losses", "Score", "95% interval", "As first", "As second"
    rows = [
        [
            matches[row] if matches else result.opponent,
            *score_cells(result, result.interval),
            *(_seat(seat, brief=result.games >= 20_000) for seat in result.seats),
        ]
        for row, result in enumerate(results)
    ]
    return Table("Scores", header, rows)


def _seat(seat: SeatResult, brief: bool) -> str:
    return f"{seat.score:.3f}" if brief else f"{seat.wins}-{seat.draws}-{seat.losses}"
