"""The HTML report, one page that needs no network, and the folder that holds it.

A new report replaces the files of an earlier one, and no others.
"""

import base64
import hashlib
import importlib.resources
import json
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from oware_agents.arena._text import Page
from oware_env._support.checks import require
from oware_env._support.files import changing, replacing, user_path
from oware_env._support.outputs import Output, blank_seal, check_outputs, is_sealed, sealing
from oware_env._support.text import printable

PAGE = "report.html"
REPLAY, LADDER = "replay.json", "replay-ladder.json"
WEIGHTS = re.compile(r"weights-[0-9]+(?:-at-[0-9]+-steps)?\.safetensors")
_OF_EVERY_COMMAND = (PAGE, "results.json", "results.csv")
_SCORECARDS = ("scorecards.md", "scorecards.tex", "scorecards.csv", "exploits.ogn")


def weights_name(run: int, steps: int | None) -> str:
    """A name that `oware benchmark` reads as that checkpoint of that run."""
    checkpoint = "" if steps is None else f"-at-{steps}-steps"
    return f"weights-{run}{checkpoint}.safetensors"


def _plots(*stems: str) -> list[str]:
    return [f"{stem}.{suffix}" for stem in stems for suffix in ("png", "pdf")]


_OF_COMMAND = {
    "evaluate": _plots("scores"),
    "compare": _plots("comparison"),
    "rate": _plots("rating", "scores"),
    "tournament": [*_plots("ratings", "cross-table"), "standings.csv"],
    "benchmark": [*_SCORECARDS, REPLAY, LADDER, *_plots("ratings", "scores", "exact", "curves")],
    "exploit": [*_SCORECARDS, *_plots("exact")],
}
_NAMES = set(_OF_EVERY_COMMAND).union(*_OF_COMMAND.values())

# What a report of release 0.2 or earlier holds, beside the words of its own results.
_OLD_LAST_KEYS = ("versions", "summary", "stronger", "cross_table", "citation")
_OLD_PAGE = re.compile(
    r"<!doctype html>\n.*?</style>\n</head>\n<body>\n"
    r'(?:(?:<h[12]>|<p class="|<img alt="Plot|<div class=|<tr>|</table>|</?d[lt])[^\n]*>\n)+'
    r"</body>\n</html>\n?",
    re.DOTALL,
)
_OLD_WORDS = (
    "low high with points seat ended by method majority quiet limit no legal move empty row "
    "repetition illegal minimax positional engine overall converts conversion exploited mistakes "
    "warning most least unbounded needs usepackage booktabs toprule midrule bottomrule pm"
)


def html(
    page: Page,
    warnings: list[str],
    facts: dict[str, Any],
    images: dict[str, bytes],
    files: dict[str, bytes],
) -> str:
    """The report's page, which shows `images` and holds checksums of the `files` beside it."""
    jinja2 = require("jinja2", "report")
    source = importlib.resources.files(__package__) / "report.html.jinja"
    pages = jinja2.Environment(
        autoescape=True, trim_blocks=True, finalize=lambda value: printable(str(value))
    )
    return pages.from_string(source.read_text(encoding="utf-8")).render(
        **page._asdict(),
        warnings=warnings,
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        facts={name: _fact_text(value) for name, value in facts.items()},
        seal=blank_seal("report"),
        files=" ".join(_entry(name, content) for name, content in files.items()),
    )


def _fact_text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_fact_text(part)}" for name, part in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def report_outputs(folder: Path, command: str) -> list[Output]:
    """Every file that the command's report can write, or take away."""
    names = [*_OF_EVERY_COMMAND, *_OF_COMMAND[command]]
    if command == "benchmark":
        names += _weights_in(folder)
    return _outputs(folder, [*names, *sorted(_earlier_files(folder) - set(names))])


def replace_report(
    folder: Path, page: bytes, files: dict[str, bytes], force: bool, agents: Iterable[str]
) -> None:
    """Write the report of the agents with these names, and spare any file that one names."""
    names = dict.fromkeys([PAGE, *files, *sorted(_earlier_files(folder))])
    inputs = {file: f"an input, of the agent {a}" for a in set(agents) for file in _files_in(a)}
    check_outputs(_outputs(folder, list(names)), inputs, force, new_folders=True)
    folder.mkdir(parents=True, exist_ok=True)
    # Nothing is put in place until all is written, so a full disk leaves the earlier report whole.
    with changing(folder / PAGE):
        stale = _earlier_files(folder) - files.keys() - {PAGE}
        with ExitStack() as stack:
            stack.enter_context(sealing(folder / PAGE)).write_bytes(page)
            for name, content in files.items():
                stack.enter_context(replacing(folder / name)).write_bytes(content)
        for name in stale:
            (folder / name).unlink()


def _files_in(agent: str) -> list[Path]:
    """The weights file that follows any prefixes of an agent's name."""
    starts = 0, *(colon.end() for colon in re.finditer(":", agent))
    paths = (user_path(agent[start:]) for start in starts)
    return [path for path in paths if WEIGHTS.fullmatch(path.name) and os.path.isfile(path)]  # noqa: PTH113


def _weights_in(folder: Path) -> list[str]:
    return sorted(file.name for file in folder.glob("weights-*") if WEIGHTS.fullmatch(file.name))


def _outputs(folder: Path, names: list[str]) -> list[Output]:
    earlier = _earlier_files(folder)
    objection = "is not part of an earlier report as it was written"
    return [Output(folder / name, lambda path: path.name in earlier, objection) for name in names]


def _entry(name: str, content: bytes) -> str:
    return f"{name}={hashlib.sha256(content).hexdigest()[:16]}"


def _earlier_files(folder: Path) -> set[str]:
    """The names of an earlier report's files, less any that have been edited."""
    if not (folder / PAGE).is_file():
        return set()
    names = *_NAMES, *_weights_in(folder)
    files = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
    page = files[PAGE].decode(errors="replace")
    if 'name="oware-env-files"' not in page:
        return _files_of_an_old_report(page, files)
    own = {name for name, content in files.items() if _entry(name, content) in page}
    return own | {PAGE} if is_sealed(folder / PAGE, "report") else own


def _files_of_an_old_report(page: str, files: dict[str, bytes]) -> set[str]:
    """It has no checksums, so a file counts if it holds nothing but what the page and JSON do."""
    try:
        results = json.loads(files["results.json"])
        names = _OF_COMMAND[results["format"].removeprefix("oware-")]
    except (ValueError, LookupError, TypeError, AttributeError):
        return set()
    text, own = json.dumps(results, indent=2), set()
    if files["results.json"] == text.encode() and list(results)[-1] in _OLD_LAST_KEYS:
        own.add("results.json")
    if _OLD_PAGE.fullmatch(page):
        own.add(PAGE)
    known = _words(f"{re.sub('<[^>]*>', ' ', page)} {text} {_OLD_WORDS}")
    for name in files.keys() & {*names, "results.csv"}:
        content = files[name].decode(errors="replace")
        if name.endswith(".png"):
            is_own = f',{base64.b64encode(files[name]).decode()}"' in page
        elif name.endswith(".ogn"):
            is_own = all(json.dumps(line)[1:-1] in text for line in content.splitlines())
        else:
            is_own = (
                _words(re.sub(r"\\(begin|end){tabular}\S*|\\text[a-z]+{}", " ", content)) <= known
            )
        if is_own:
            own.add(name)
    return own


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.lower()))
