"""A result as text: a page of tables, which the terminal and the HTML report both show."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import rich.box
import rich.table
from rich.console import Console, Group
from rich.text import Text

from oware_env._support.text import for_stdout, printable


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


class Page(NamedTuple):
    headline: str
    remarks: list[str]
    tables: list[Table]
    key: str = (
        "A score counts 1 for a win and ½ for a draw. The margin is in seeds. Margin, illegal "
        "moves and time a move are those of the agent named first."
    )
    """What the columns mean, for readers of the HTML report."""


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
        # The text may be bound for any file, and Windows-1252 has no box drawing.
        lines = text.getvalue().replace("─", "-").splitlines()
        return for_stdout("\n".join(line.rstrip() for line in lines))

    def __rich__(self) -> Group:
        page = self._page()
        parts: list[Any] = [Text(printable(page.headline), "bold")]
        parts += [Text(printable(line)) for line in page.remarks]
        parts += [part for table in page.tables for part in ("", table)]
        return Group(*parts, *(Text(f"\nWarning: {printable(w)}", "yellow") for w in self.warnings))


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


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def opening_text(moves: int) -> str:
    if moves == 0:
        return "the start position"
    return "1 random opening move" if moves == 1 else f"{moves} random opening moves"
