"""What the results of every arena function have in common: text, JSON, CSV and the report."""

import csv
import dataclasses
import importlib.metadata
import io
import json
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console, Group
from rich.text import Text

from oware_agents.arena._store import PathLike
from oware_agents.arena._tables import Table, detail_table, score_table
from oware_agents.arena._tally import ENDINGS, MatchResult
from oware_env._drawing.text import printable
from oware_env._files import replacing

FORMAT_VERSION = 1


def versions() -> dict[str, str]:
    packages = {name: importlib.metadata.version(name) for name in ("oware-env", "numpy", "numba")}
    return packages | {"python": platform.python_version()}


@dataclass(frozen=True)
class Findings:
    """`print` shows the tables, and `rich.print` fits them to the terminal."""

    settings: dict[str, Any]
    """All that decides the games."""
    results: tuple[MatchResult, ...]

    @property
    def warnings(self) -> list[str]:
        """Whatever a reader should know before trusting the figures."""
        return [warning for result in self.results for warning in _warnings(result)]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        head = {"format": f"oware-{self.settings['command']}", "version": FORMAT_VERSION}
        tail = {"warnings": self.warnings, "versions": versions()}
        return json.loads(json.dumps(head | dataclasses.asdict(self) | tail, allow_nan=False))

    def write_csv(self, path: PathLike) -> None:
        """A row for each match."""
        write_rows(Path(path), [_flat(result) for result in self.results])

    def write_report(self, folder: PathLike) -> Path:
        """Write report.html, its plots as PNG, the CSV and the JSON. Returns the page's path."""
        from oware_agents.arena._report import write_report

        return write_report(self, Path(folder))

    def __str__(self) -> str:
        return as_text(self)

    def __rich__(self) -> Group:
        parts: list[Any] = [Text(printable(self._headline()), "bold")]
        parts += [Text(printable(line)) for line in self._remarks()]
        for table in self._tables():
            parts += ["", table]
        parts += [Text(f"\nWarning: {printable(line)}", "yellow") for line in self.warnings]
        return Group(*parts)

    def _headline(self) -> str:
        raise NotImplementedError

    def _remarks(self) -> list[str]:
        start = opening_text(self.settings["opening_moves"])
        return [f"Seat-swapped pairs from {start}, seed {self.settings['seed']}."]

    def _tables(self) -> list[Table]:
        return [score_table(self.results), detail_table(self.results)]

    def _plots(self) -> dict[str, Any]:
        """Matplotlib figures, by the stem of their file."""
        raise NotImplementedError


def opening_text(moves: int) -> str:
    return f"{moves} random opening move{'s' * (moves != 1)}" if moves else "the start position"


def as_text(renderable: Any) -> str:
    text = io.StringIO()
    Console(file=text, width=80, color_system=None, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def write_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    # The byte-order mark is what makes Excel read the names as UTF-8.
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows({name: _inert(cell) for name, cell in row.items()} for row in rows)


def _inert(cell: Any) -> Any:
    """A cell that no spreadsheet will run as a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _flat(result: MatchResult) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in dataclasses.asdict(result).items():
        if name == "interval":
            row["score_low"], row["score_high"] = value
        elif name == "pairs":
            row |= {f"pairs_with_{half / 2:g}_points": count for half, count in enumerate(value)}
        elif name == "seats":
            row |= {f"seat_{n}_{key}": value[n][key] for n in (0, 1) for key in value[n]}
        elif name == "endings":
            row |= {f"ended_by_{ending}": value.get(ending, 0) for ending in ENDINGS.values()}
        else:
            row[name] = value
    return row


def _warnings(result: MatchResult) -> Iterator[str]:
    agent, opponent = result.agent, result.opponent
    for name, other, count, first in (
        (agent, opponent, result.illegal_moves, result.first_illegal_move),
        (opponent, agent, result.opponent_illegal_moves, result.opponent_first_illegal_move),
    ):
        if count:
            yield (
                f"{name} forfeited {count:,} of {result.games:,} games against {other} by "
                f"playing illegally. The first time: {first}"
            )
    # An agent against itself rightly plays each game twice, and early forfeits all look alike.
    complete = result.games - result.illegal_moves - result.opponent_illegal_moves
    if complete > 4 and result.distinct_games <= max(complete // 4, 2):
        yield (
            f"{agent} and {opponent} repeat themselves: only {result.distinct_games:,} of "
            f"{result.games:,} games are distinct, so the score speaks for those lines alone. "
            "More opening moves would vary them."
        )
