"""A result as text: a page of tables, which the terminal and the HTML report both show."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import rich.box
import rich.table
from rich.console import Console, Group
from rich.text import Text

from oware_env._support.text import for_stdout, printable

MINUS = "\N{MINUS SIGN}"
_COLUMNS_WHEN_TURNED = 3


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    wide: bool = False
    """Too wide for a terminal or for paper, which show its rows as columns."""
    key: str = ""
    """What its columns mean, for readers of the HTML report."""

    def __rich__(self) -> rich.table.Table:
        table = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        for index, name in enumerate(self.header):
            heading = Text(printable(name))
            if index == 0:  # Names wrap, and figures never do.
                table.add_column(heading, overflow="fold")
            else:
                widest = max(len(row[index]) for row in self.rows)
                table.add_column(heading, justify="right", overflow="fold", min_width=widest)
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        return table

    def narrowed(self) -> Iterator["Table"]:
        """A wide table turned on its side, a few columns at a time."""
        if not self.wide:
            yield self
            return
        for start in range(0, len(self.rows), _COLUMNS_WHEN_TURNED):
            part = self.rows[start : start + _COLUMNS_WHEN_TURNED]
            header, *rows = zip(self.header, *part, strict=True)
            yield Table(self.title, header, rows)


class Page(NamedTuple):
    headline: str
    remarks: list[str]
    tables: list[Table]
    notes: Sequence[str] = ()
    """What follows the tables."""
    details: Sequence[Table] = ()
    """More tables, for the HTML report alone."""
    caption: str = ""
    """How to read the HTML report's plots."""


class Printed:
    """`print` shows the tables, and `rich.print` fits them to the terminal."""

    @property
    def warnings(self) -> list[str]:
        raise NotImplementedError

    def _page(self) -> Page:
        raise NotImplementedError

    def __str__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=80, color_system=None, force_jupyter=False).print(self)
        # The text may be bound for any file, and Windows-1252 has no box drawing or minus sign.
        lines = text.getvalue().replace("─", "-").replace(MINUS, "-").splitlines()
        return for_stdout("\n".join(line.rstrip() for line in lines))

    def __rich__(self) -> Group:
        page = self._page()
        parts: list[Any] = [Text(printable(page.headline), "bold")]
        parts += [Text(printable(line)) for line in page.remarks]
        for table in page.tables:
            parts += [part for piece in table.narrowed() for part in ("", piece)]
        if page.notes:
            parts += ["", *(Text(printable(note)) for note in page.notes)]
        return Group(*parts, *(Text(f"\nWarning: {printable(w)}", "yellow") for w in self.warnings))


def span(interval: tuple[float | None, float | None], style: str = ".3f") -> str:
    low, high = interval
    if low is None or high is None:
        if low is None and high is None:
            return "unbounded"
        return f"{high:{style}} or less" if low is None else f"{low:{style}} or more"
    return f"{low:{style}} to {high:{style}}"


def plus_minus(value: float, interval: tuple[float, float], style: str = ".3f") -> str:
    """A figure, and the longer side of its interval."""
    longer = max(value - interval[0], interval[1] - value)
    return f"{value:{style}} ± {longer:{style.removeprefix('+')}}"


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.{1 if seconds < 9.95 * size else 0}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def opening_text(moves: int) -> str:
    if moves == 0:
        return "the start position"
    return "1 random opening move" if moves == 1 else f"{moves} random opening moves"
