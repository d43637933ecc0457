"""Results as text, plots and files, and the methods through which users ask for them."""

import io
import json
import tempfile
from pathlib import Path
from typing import Any

from rich.console import Console, Group
from rich.text import Text

from oware_agents.arena._reports.folder import PAGE, replace_report
from oware_agents.arena._reports.html import html
from oware_agents.arena._reports.pages import page_of
from oware_agents.arena._reports.plots import plots_of, png
from oware_agents.arena._reports.spreadsheet import match_row, standing_row, write_rows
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

    def write_report(self: Any, folder: PathLike, *, force: bool = False) -> Path:
        """Write report.html, its plots as PNG, the CSV and the JSON. Returns the page's path.

        An earlier report's files go, and no others. Any other file that is in the way raises
        FileExistsError before anything is written, unless `force` lets it be replaced.
        """
        with tempfile.TemporaryDirectory() as draft:
            self._write_tables(Path(draft))
            files = {file.name: file.read_bytes() for file in sorted(Path(draft).iterdir())}
        images = {name: png(figure) for name, figure in plots_of(self).items()}
        files |= {f"{name}.png": image for name, image in images.items()}
        files["results.json"] = json.dumps(self.to_dict(), indent=2).encode()
        replace_report(Path(folder), html(self, images, files).encode(), files, force)
        return Path(folder) / PAGE

    def _write_tables(self: Any, folder: Path) -> None:
        Reported.write_csv(self, folder / "results.csv")
        if standings := getattr(self, "standings", ()):
            write_rows(folder / "standings.csv", [standing_row(each) for each in standings])
