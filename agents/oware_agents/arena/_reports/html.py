"""The HTML report: one file that needs no other, and no network."""

import base64
import importlib.resources
import json
from pathlib import Path

from oware_agents.arena._reports.pages import page_of
from oware_agents.arena._reports.plots import plots_of, png
from oware_agents.arena._reports.spreadsheet import match_row, standing_row, write_rows
from oware_agents.arena._results.findings import Findings, versions
from oware_env._support.checks import require
from oware_env._support.files import write_whole
from oware_env._support.text import printable


def write_report(findings: Findings, folder: Path) -> Path:
    jinja2 = require("jinja2", "report")
    images = {name: png(figure) for name, figure in plots_of(findings).items()}
    source = importlib.resources.files(__package__) / "report.html.jinja"
    pages = jinja2.Environment(
        autoescape=True, trim_blocks=True, finalize=lambda value: printable(str(value))
    )
    page = pages.from_string(source.read_text(encoding="utf-8")).render(
        **page_of(findings)._asdict(),
        warnings=findings.warnings,
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        facts={name: _shown(value) for name, value in (findings.settings | versions()).items()},
    )
    files = {f"{name}.png": image for name, image in images.items()}
    files["results.json"] = json.dumps(findings.to_dict(), indent=2).encode()
    files["report.html"] = page.encode()
    folder.mkdir(parents=True, exist_ok=True)
    if findings.results:
        write_rows(folder / "results.csv", [match_row(result) for result in findings.results])
    if standings := getattr(findings, "standings", ()):
        write_rows(folder / "standings.csv", [standing_row(standing) for standing in standings])
    for name, content in files.items():
        write_whole(folder / name, content)
    return folder / "report.html"


def _shown(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)
