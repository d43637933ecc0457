"""Results as text, plots and files, and the methods through which users ask for them."""

import io
from pathlib import Path
from typing import Any

from rich.console import Console, Group
from rich.text import Text

from oware_agents.arena._reports.html import write_report
from oware_agents.arena._reports.pages import page_of
from oware_agents.arena._reports.spreadsheet import match_row, write_rows
from oware_env._support.files import PathLike
from oware_env._support.text import for_stdout, printable


class Printed:
    """`print` shows the tables, and `rich.print` fits them to the terminal."""

    def __str__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=80, color_system=None, force_jupyter=False).print(self)
        # The text may be bound for any file, and Windows-1252 has no box drawing.
        lines = text.getvalue().replace("─", "-").splitlines()
        return for_stdout("\n".join(line.rstrip() for line in lines))

    def __rich__(self) -> Group:
        page, warnings = page_of(self), getattr(self, "warnings", ())
        parts: list[Any] = [Text(printable(page.headline), "bold")]
        parts += [Text(printable(line)) for line in page.remarks]
        parts += [part for table in page.tables for part in ("", table)]
        return Group(*parts, *(Text(f"\nWarning: {printable(w)}", "yellow") for w in warnings))


class Reported(Printed):
    def write_csv(self: Any, path: PathLike) -> None:
        """A row for each match."""
        write_rows(Path(path), [match_row(result) for result in self.results])

    def write_report(self: Any, folder: PathLike) -> Path:
        """Write report.html, its plots as PNG, the CSV and the JSON. Returns the page's path."""
        return write_report(self, Path(folder))
