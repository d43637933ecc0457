"""Rows as a CSV file that a spreadsheet opens safely."""

import csv
from pathlib import Path
from typing import Any

from oware_env._support.outputs import blank_seal, sealing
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
