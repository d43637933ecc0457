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


def detail_tables(
    results: Sequence[MatchResult], matches: Sequence[str] | None = None
) -> list[Table]:
    """How the games went. Rows are named by opponent, or by `matches`."""
    names = {"Match": matches} if matches else {"Opponent": [r.opponent for r in results]}
    masked = any(result.unmasked_illegal is not None for result in results)
    play = {
        "Margin": ["-" if r.mean_margin is None else f"{r.mean_margin:+.1f}" for r in results],
        "Distinct": [f"{r.distinct_games:,}" for r in results],
        "Illegal": [f"{r.illegal_moves:,}" for r in results],
        **({"Unmasked": [_percent(r.unmasked_illegal) for r in results]} if masked else {}),
        "A move": [duration(r.seconds_per_move) for r in results],
    }
    endings = ending_columns([{way: n / r.games for way, n in r.endings.items()} for r in results])
    # With the extra column, 80 characters would leave no room for the names.
    apart = {"Games": play, "How they ended": endings}
    parts = apart if masked else {"Games, and how they ended": play | endings}
    return [
        Table(title, [*names, *columns], list(zip(*(names | columns).values(), strict=True)))
        for title, columns in parts.items()
    ]


def ending_columns(rows: Sequence[dict[str, float]]) -> dict[str, list[str]]:
    """From each row's shares of games, a column for each way that any of them ended."""
    return {
        heading: [_percent(row.get(way, 0)) for row in rows]
        for way, heading in _ENDINGS.items()
        if any(way in row for row in rows)
    }


def _seat(seat: SeatResult, brief: bool) -> str:
    return f"{seat.score:.3f}" if brief else f"{seat.wins}-{seat.draws}-{seat.losses}"


def _percent(share: float | None) -> str:
    if share is None:
        return "-"
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
