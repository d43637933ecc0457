"""The options and the output that the arena's commands share."""

import functools
import inspect
import json
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oware_cli.options import (
    EncodingOption,
    ForceOption,
    JsonOption,
    MaskOption,
    OnIllegalOption,
    SeedOption,
    ThreadsOption,
    agent_files,
)

if TYPE_CHECKING:
    from oware_env._support.outputs import Output

OpeningMoves = Annotated[
    int,
    typer.Option(metavar="N", help="Random moves that begin each pair; 0 is the start position."),
]
LadderFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A saved ladder to use, not the shipped one.")
]
Wide = Annotated[
    bool, typer.Option("--wide", help="Add positional and engine opponents to minimax.")
]
Starts = Annotated[int, typer.Option(metavar="N", help="How many starts the adversary searches.")]
Budget = Annotated[
    int, typer.Option(metavar="N", help="How many queries the adversary may make from each start.")
]


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


_VERSION = typer.Option(
    "--agent-version",
    metavar="TEXT",
    help="Your label for the agents as they are now; --store keeps it.",
)


@dataclass
class Playing:
    """The options of every command that plays matches."""

    seed: SeedOption = 0
    encoding: EncodingOption = "onehot"
    mask_in_observation: MaskOption = False
    on_illegal: OnIllegalOption = "forfeit"
    as_json: JsonOption = False
    store: Annotated[
        Path | None, _option("FILE", "Keep games here as they finish; the same command resumes.")
    ] = None
    version: Annotated[str | None, _VERSION] = None
    threads: ThreadsOption = None
    ray: Annotated[
        str | None, _option("ADDRESS", "Play on a running Ray cluster: HOST:PORT or auto.")
    ] = None

    def options(self) -> dict[str, Any]:
        """The keywords for the arena's functions."""
        names = (field.name for field in fields(Playing) if field.name != "as_json")
        return {name: getattr(self, name) for name in names} | {"progress": True}

    def check(
        self,
        outputs: Iterable["Output | None"],
        agents: Iterable[str],
        ladder: Path | None,
        force: bool,
    ) -> None:
        """Fail now, and not after an hour of games."""
        from oware_env._support.outputs import check_outputs

        inputs = agent_files(agents)
        if ladder:
            inputs[ladder] = "an input, the ladder"
        check_outputs(outputs, inputs, force, store=self.store, new_folders=True)


@dataclass
class Reporting(Playing):
    """Those, and the files that results can go to."""

    report: Annotated[
        Path | None, _option("FOLDER", "Write report.html, plots, CSV and JSON here.")
    ] = None
    csv: Annotated[Path | None, _option("FILE", "Write the results as CSV.")] = None
    ogn: Annotated[
        Path | None, _option("FILE", "Write the games as OGN, a text format for records.")
    ] = None
    force: ForceOption = False

    def run(
        self,
        play: Callable[..., Any],
        *arguments: Any,
        agents: Sequence[str],
        ladder_file: Path | None = None,
        also: Sequence[tuple[Path | None, str, Callable[[Any, Path], object]]] = (),
        finish: Callable[[Any], None] | None = None,
        **keywords: Any,
    ) -> None:
        """Check the outputs, call an arena function, and write them.

        `also` has a command's own outputs, each with its kind and the function that writes it.
        `finish` is given the findings once those are written.
        """
        from oware_agents.arena import report_outputs, write_games
        from oware_env._support.checks import require
        from oware_env._support.outputs import Output

        wanted = [
            (self.csv, "csv", lambda found, file: found.write_csv(file)),
            *also,
            (self.ogn, "games", lambda _, file: write_games(self.store or "", file)),
        ]
        writers = [(Output(file, kind), write) for file, kind, write in wanted if file]
        outputs = [output for output, _ in writers]
        if self.report:
            require("jinja2", "report")
            require("matplotlib", "report")
            outputs += report_outputs(self.report, play.__name__)
        self.check(outputs, agents, ladder_file, self.force)
        with ExitStack() as stack:
            if self.ogn and not self.store:
                self.store = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "games.db"
            with redirect_stdout(sys.stderr):  # What a user's agent prints must not spoil the JSON.
                findings = play(*arguments, **keywords, **self.options())
            try:
                if self.report:
                    _write_report(findings, self.report, self.force)
                for output, write in writers:
                    with output.claimed() as file:
                        write(findings, file)
                if finish:
                    finish(findings)
            finally:  # Neither a closed pipe nor a full disk may cost the other output.
                show(findings, self.as_json)


def _write_report(findings: Any, folder: Path, force: bool) -> None:
    from oware_agents.arena import PAGE
    from oware_env._support.outputs import instead_of

    verb = "replaced" if (folder / PAGE).exists() else "wrote"
    try:
        page = findings.write_report(folder, force=force)
    except FileExistsError:
        verb, page = "wrote", findings.write_report(instead_of(folder.resolve()))
    print(f"{verb} {page}", file=sys.stderr)


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of the command's parameter `shared`, a dataclass above, as an option."""
    own = dict(inspect.signature(command).parameters)
    kind = own.pop("shared").annotation
    added = inspect.signature(kind).parameters

    @functools.wraps(command)
    def expanded(**given: Any) -> None:
        command(shared=kind(**{name: given.pop(name) for name in added}), **given)

    expanded.__signature__ = inspect.Signature([*own.values(), *added.values()])  # type: ignore[attr-defined]
    expanded.__annotations__ = {name: each.annotation for name, each in (own | added).items()}
    return expanded


def show(findings: Any, as_json: bool) -> None:
    from rich.console import Console

    from oware_env._support.text import printable

    if as_json:
        print(json.dumps(findings.to_dict(), indent=2))
        for warning in getattr(findings, "warnings", ()):
            print(f"warning: {printable(warning)}", file=sys.stderr)
    elif sys.stdout.isatty():
        Console().print(findings)
    else:
        print(findings)
    sys.stdout.flush()
