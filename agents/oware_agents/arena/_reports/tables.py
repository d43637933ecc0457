"""Tables of plain text, which the terminal and the HTML report both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import rich.box
import rich.table
from rich.text import Text

from oware_agents.arena._results.match import MatchResult, SeatResult
from oware_env._support.text import printable

_ENDINGS = {
    "majority": "Majority",
    "quiet_limit": "Quiet",
    "no_legal_move": "No move",
    "empty_row": "Empty row",
    "repetition": "Repeat",
    "illegal_move": "Forfeit",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __rich__(self) -> rich.table.Table:
        table = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        for index, name in enumerate(self.header):
            if index == 0:  # Names wrap, and figures never do.
                table.add_column(Text(name), overflow="fold")
            else:
                table.add_column(Text(name), justify="right", no_wrap=True)
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        return table


def span(interval: tuple[float | None, float | None], style: str = ".3f") -> str:
    low, high = interval
    if low is None or high is None:
        if low is None and high is None:
            return "unbounded"
        return f"{high:{style}} or less" if low is None else f"{low:{style}} or more"
    return f"{low:{style}} to {high:{style}}"


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.{1 if seconds < 9.95 * size else 0}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def record(result: Any, interval: tuple[float, float] | None = None) -> list[str]:
    """The wins, draws, losses and score, and then the interval if there is one."""
    counts = [f"{count:,}" for count in (result.wins, result.draws, result.losses)]
    return [
        *counts,
        f"{result.score:.3f}",
        *(["{:.3f}-{:.3f}".format(*interval)] if interval else []),
    ]


def score_table(results: Sequence[MatchResult]) -> Table:
    header = "Opponent", "Wins", "Draws", "Losses", "Score", "95% interval", "As first", "As second"
    rows = [
        [
            result.opponent,
            *record(result, result.interval),
            *(_seat(seat, brief=result.games >= 20_000) for seat in result.seats),
        ]
        for result in results
    ]
    return Table("Scores", header, rows)


def detail_table(results: Sequence[MatchResult], matches: Sequence[str] | None = None) -> Table:
    """How the games went. Rows are named by opponent, or by `matches`."""
    endings = [name for name in _ENDINGS if any(name in result.endings for result in results)]
    masked = any(result.unmasked_illegal is not None for result in results)
    first = "Opponent" if matches is None else "Match"
    header = (
        first,
        "Margin",
        "Distinct",
        "Illegal",
        *["Unmasked"] * masked,
        "A move",
        *map(_ENDINGS.__getitem__, endings),
    )
    rows = [
        [
            result.opponent if matches is None else matches[index],
            "-" if result.mean_margin is None else f"{result.mean_margin:+.1f}",
            f"{result.distinct_games:,}",
            f"{result.illegal_moves:,}",
            *[_percent(result.unmasked_illegal)] * masked,
            duration(result.seconds_per_move),
            *(_percent(result.endings.get(name, 0) / result.games) for name in endings),
        ]
        for index, result in enumerate(results)
    ]
    return Table("Games, and how they ended", header, rows)


def _seat(seat: SeatResult, brief: bool) -> str:
    return f"{seat.score:.3f}" if brief else f"{seat.wins}-{seat.draws}-{seat.losses}"


def _percent(share: float | None) -> str:
    if share is None:
        return "-"
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
