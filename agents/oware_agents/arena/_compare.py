"""A sequential test of which of two agents is stronger."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from oware_agents.arena._players import told_apart
from oware_agents.arena._plots import GREY, Figure, interval_plot, plot_label
from oware_agents.arena._results import (
    WILSON,
    Findings,
    detail_tables,
    openings_remark,
    score_cells,
)
from oware_agents.arena._session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._statistics import PairCounts, elo_lead, expected_score, running_interval
from oware_agents.arena._text import Page, Table, span
from oware_env import Game
from oware_env._support.checks import real_number
from oware_env._support.plugins import AgentLike

Verdict = Literal["first", "second", "even", "undecided"]

_SEQUENCE = "a confidence sequence, which allows for stopping early"
_FIRST_LOOK = 10
_GROWTH = 1.15


@dataclass(frozen=True)
class Comparison(Findings):
    """What `compare` returns.

    Attributes:
        settings: All that decides the games.
        results: The one match, seen by the first agent. Its own interval is for a fixed number of
            games, so quote those below, which allow for having stopped early.
        verdict: "first" or "second" for the stronger, "even" if they are within the margin, or
            "undecided" if the games ran out.
        interval: For the first agent's score, at a confidence of 1 - `error_rate`.
        elo_interval: The same, as its lead in Elo. None is an end that the games do not bound.
    """

    verdict: Verdict
    interval: tuple[float, float]
    elo_interval: tuple[float | None, float | None]

    @property
    def stronger(self) -> str | None:
        """The name of the stronger agent, if the test found one."""
        return self.settings[self.verdict] if self.verdict in ("first", "second") else None

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON data, with `stronger`."""
        return super().to_dict() | {"stronger": self.stronger}

    def _intervals(self) -> dict[str, str]:
        return {"the verdict": _SEQUENCE, "the score in results": WILSON}

    def _page(self) -> Page:
        (result,), settings = self.results, self.settings
        finding = {
            "first": "{first} is stronger than {second}",
            "second": "{second} is stronger than {first}",
            "even": "{first} and {second} are within {margin:g} Elo of each other",
            "undecided": "{first} and {second} could not be told apart",
        }[self.verdict].format_map(settings)
        remarks = []
        if self.verdict == "undecided":
            remarks.append("The games ran out: allow more to decide.")
        remarks += [
            f"The test errs at most {100 * settings['error_rate']:g}% of the time. "
            f"The interval is {_SEQUENCE}.",
            openings_remark(self),
        ]
        level = f"{100 - 100 * settings['error_rate']:g}% interval"
        header = "Agent", "Wins", "Draws", "Losses", "Score", level, "Lead in Elo"
        row = [result.agent, *score_cells(result, self.interval), span(self.elo_interval, "+z,.0f")]
        tables = [Table("Scores", header, [row]), *detail_tables(self.results)]
        return Page(f"{finding} at {settings['game']} ({result.games:,} games)", remarks, tables)

    def _plots(self) -> dict[str, Figure]:
        return {"comparison": comparison_plot(self)}


def compare(
    first: AgentLike,
    second: AgentLike,
    game: Game | str = "oware",
    *,
    margin: float = 20,
    error_rate: float = 0.05,
    max_games: int = 20_000,
    opening_moves: int = OPENING_MOVES,
    **options: Unpack[Options],
) -> Comparison:
    """Play until it is clear which agent is stronger, or that they are even.

    Args:
        first: An agent's name, a model or its path, a function, or an `Agent`.
        second: The agent to compare it with.
        game: A game, or its text such as "awari:seeds=3".
        margin: The Elo difference within which they count as even.
        error_rate: The highest chance of a false verdict, whatever their true strengths.
        max_games: The even number of games after which the verdict is "undecided".
        opening_moves: How many random moves begin each pair of games.
        **options: `seed`, `encoding`, `mask_in_observation`, `on_illegal`, `store`, `version`,
            `threads`, `ray` and `progress`, as for `evaluate`.

    Returns:
        The verdict, with intervals that allow for having stopped early.

    Raises:
        ValueError: If an argument is out of range, or the store holds another run.
    """
    most_pairs, margin = pairs_in(max_games, "max_games"), real_number("margin", margin, 0)
    if not 0 < (error_rate := real_number("error_rate", error_rate)) <= 0.5:
        raise ValueError(f"error_rate must be above 0 and at most 0.5, not {error_rate}")
    with Session(game, opening_moves, options) as session:
        one, other = told_apart([session.player(first), session.player(second)])
        test = {"margin": margin, "error_rate": error_rate, "max_games": 2 * most_pairs}
        settings = session.start("compare", first=one.name, second=other.name, **test)
        match = session.match(one, other, f"compare: {other.name}")
        session.expect(2 * most_pairs)
        for pairs in looks(most_pairs):
            (result,) = session.play({match: pairs})
            verdict, (low, high) = judge(result.pairs, margin, error_rate)
            if verdict != "undecided":
                break
    return Comparison(settings, (result,), verdict, (low, high), (elo_lead(low), elo_lead(high)))


def looks(most_pairs: int) -> Iterator[int]:
    """The numbers of pairs after which to judge: fixed, so that no run stops sooner by chance."""
    pairs = _FIRST_LOOK
    while pairs < most_pairs:
        yield pairs
        pairs = math.ceil(pairs * _GROWTH)
    yield most_pairs


def judge(
    counts: PairCounts, margin: float, error_rate: float
) -> tuple[Verdict, tuple[float, float]]:
    low, high = interval = running_interval(counts, error_rate)
    if low > 0.5:
        return "first", interval
    if high < 0.5:
        return "second", interval
    even = expected_score(-margin) < low and high < expected_score(margin)
    return "even" if even else "undecided", interval


def comparison_plot(comparison: Comparison) -> Figure:
    (result,), margin = comparison.results, comparison.settings["margin"]
    rows = [(result.agent, result.score, comparison.interval)]
    figure, axes = interval_plot(rows, f"Score against {plot_label(result.opponent)}")
    axes.axvspan(expected_score(-margin), expected_score(margin), color=GREY, alpha=0.2)
    axes.axvline(0.5, color=GREY, linewidth=0.8)
    axes.set_xlabel(f"Score (shaded: within {margin:g} Elo of even)")
    return figure
