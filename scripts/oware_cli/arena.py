"""The options and the output that the arena's commands share."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

OpeningMoves = Annotated[
    int,
    typer.Option(metavar="N", help="Random moves that begin each pair; 0 is the start position."),
]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Cores to use.  [default: all]")]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Play on a running Ray cluster: HOST:PORT or auto."),
]
Store = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Keep games here as they finish; the same command resumes."),
]
Report = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Write report.html, PNG plots, CSV and JSON here."),
]
LadderFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A saved ladder to use, not the shipped one.")
]
Csv = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results as CSV.")]
Force = Annotated[bool, typer.Option("--force", help="Let --ogn replace a file.")]
Ogn = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the games as OGN.")]


def run(
    play: Callable[..., Any],
    *,
    as_json: bool,
    store: Path | None,
    report: Path | None,
    csv: Path | None,
    ogn: Path | None,
    force: bool,
) -> None:
    """Check that the outputs can be written, call `play(store=..., progress=True)`, write them."""
    from oware_agents import arena
    from oware_env._checks import require

    check_outputs(store, csv, ogn, report and report / "report.html")
    if not force:
        refuse_to_replace(ogn)
    if report:
        require("jinja2", "report")
        require("matplotlib", "report")
    with ExitStack() as stack:
        if ogn and not store:
            store = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "games.db"
        with redirect_stdout(sys.stderr):  # Whatever a user's agent prints must not spoil the JSON.
            findings = play(store=store, progress=True)
        try:
            if csv:
                findings.write_csv(csv)
            if ogn and store:
                arena.write_games(store, ogn)
            if report:
                print(f"wrote {findings.write_report(report)}", file=sys.stderr)
        finally:  # Neither a closed pipe nor a full disk may cost the other output.
            show(findings, as_json)


def refuse_to_replace(file: Path | None) -> None:
    if file and file.exists():
        raise FileExistsError(f"{file} exists: choose another name, or add --force")


def check_outputs(*paths: Path | None) -> None:
    """Fail now, and not after an hour of games."""
    seen = set()
    for file in filter(None, paths):
        if file.resolve() in seen:
            raise ValueError(f"{file} is named for two outputs: each needs a file of its own")
        seen.add(file.resolve())
        _check_writable(file)


def _check_writable(file: Path) -> None:
    if file.is_dir():
        raise IsADirectoryError(f"cannot write {file}: it is a folder")
    if file.parent.is_file():
        raise NotADirectoryError(f"cannot write into {file.parent}: it is a file")
    file.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(file.parent, os.W_OK):
        raise PermissionError(f"cannot write {file}: its folder is read-only")


def show(findings: Any, as_json: bool) -> None:
    from rich.console import Console

    from oware_env._drawing.text import printable

    if as_json:
        print(json.dumps(findings.to_dict(), indent=2))
        for warning in getattr(findings, "warnings", ()):
            print(f"warning: {printable(warning)}", file=sys.stderr)
    elif sys.stdout.isatty():
        Console().print(findings)
    else:
        print(findings)
    sys.stdout.flush()
