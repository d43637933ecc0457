"""Results as CSV."""

import csv
import dataclasses
from pathlib import Path
from typing import Any

from oware_agents.arena._results.match import ENDINGS, MatchResult
from oware_agents.arena._results.rungs import FAMILIES
from oware_agents.arena._results.scorecard import SHARES, Scorecard
from oware_agents.arena._results.standings import Standing, measured
from oware_env._support.seals import blank_seal, sealing
from oware_env._support.text import printable


def write_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    rows = [rows[0] | {"checksum": blank_seal("csv")}, *rows[1:]]
    # The byte-order mark is what makes Excel read the names as UTF-8.
    with sealing(path) as scratch, scratch.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows({name: _inert(cell) for name, cell in row.items()} for row in rows)


def _inert(cell: Any) -> Any:
    """A cell that no spreadsheet will run as a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def match_row(result: MatchResult) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in dataclasses.asdict(result).items():
        if name == "interval":
            row["score_low"], row["score_high"] = value
        elif name == "pairs":
            row |= {f"pairs_with_{half / 2:g}_points": count for half, count in enumerate(value)}
        elif name == "seats":
            row |= {f"seat_{n}_{key}": value[n][key] for n in (0, 1) for key in value[n]}
        elif name == "endings":
            row |= {f"ended_by_{ending}": value.get(ending, 0) for ending in ENDINGS}
        else:
            row[name] = value
    return row


def standing_row(standing: Standing) -> dict[str, Any]:
    row = dataclasses.asdict(standing)
    del row["interval"]
    row["elo"], (row["elo_low"], row["elo_high"]) = measured(standing)
    return row


def scorecard_row(method: str, card: Scorecard) -> dict[str, Any]:
    row: dict[str, Any] = {"method": method, "agent": card.name, "steps": card.steps}
    for measure in ("overall", *FAMILIES, *SHARES):
        figure = card.figure(measure)
        value, (low, high) = dataclasses.astuple(figure)[:2] if figure else (None, (None, None))
        if low is None or high is None:  # A bound is no rating.
            value = None
        name = measure if measure in SHARES else f"elo_{measure}"
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return row | {f"ended_by_{way}": card.endings and card.endings.get(way, 0) for way in ENDINGS}
