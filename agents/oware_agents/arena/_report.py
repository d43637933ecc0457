"""The HTML report: one file that needs no other, and no network."""

import base64
import importlib.resources
import json
from pathlib import Path

from oware_agents.arena._findings import Findings, versions
from oware_agents.arena._plots import png
from oware_env._checks import require
from oware_env._drawing.text import printable
from oware_env._files import replacing


def write_report(findings: Findings, folder: Path) -> Path:
    jinja2 = require("jinja2", "report")
    images = {name: png(figure) for name, figure in findings._plots().items()}
    source = importlib.resources.files("oware_agents.arena") / "report.html.jinja"
    pages = jinja2.Environment(
        autoescape=True, trim_blocks=True, finalize=lambda value: printable(str(value))
    )
    page = pages.from_string(source.read_text(encoding="utf-8")).render(
        headline=findings._headline(),
        remarks=findings._remarks(),
        warnings=findings.warnings,
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        tables=findings._tables(),
        facts={name: _shown(value) for name, value in (findings.settings | versions()).items()},
    )
    files = {f"{name}.png": image for name, image in images.items()}
    files["results.json"] = json.dumps(findings.to_dict(), indent=2).encode()
    files["report.html"] = page.encode()
    folder.mkdir(parents=True, exist_ok=True)
    findings.write_csv(folder / "results.csv")
    for name, content in files.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    return folder / "report.html"


def _shown(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)
