"""The HTML report: one file that needs no other, and no network."""

import base64
import importlib.resources

from oware_agents.arena._reports.folder import listing
from oware_agents.arena._reports.pages import page_of
from oware_agents.arena._results.findings import Findings, versions
from oware_env._support.checks import require
from oware_env._support.seals import blank_seal
from oware_env._support.text import printable


def html(findings: Findings, images: dict[str, bytes], files: dict[str, bytes]) -> str:
    """The page, which shows `images` and lists the `files` that go beside it."""
    jinja2 = require("jinja2", "report")
    source = importlib.resources.files(__package__) / "report.html.jinja"
    pages = jinja2.Environment(
        autoescape=True, trim_blocks=True, finalize=lambda value: printable(str(value))
    )
    return pages.from_string(source.read_text(encoding="utf-8")).render(
        **page_of(findings)._asdict(),
        warnings=findings.warnings,
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        facts={name: _shown(value) for name, value in (findings.settings | versions()).items()},
        seal=blank_seal("report"),
        files=listing(files),
    )


def _shown(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)
