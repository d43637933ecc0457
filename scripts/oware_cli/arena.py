"""The options and the output that the arena's commands share."""

import functools
import inspect
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from oware_cli.options import EncodingOption, JsonOption, MaskOption, SeedOption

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
    int, typer.Option(metavar="N", help="Positions that the adversary may ask about, a start.")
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
    on_illegal: Annotated[
        str, _option("RULE", "For an illegal move: forfeit, raise or random.")
    ] = "forfeit"
    as_json: JsonOption = False
    store: Annotated[
        Path | None, _option("FILE", "Keep games here as they finish; the same command resumes.")
    ] = None
    version: Annotated[str | None, _VERSION] = None
    threads: Annotated[int | None, _option("N", "Cores to use.  [default: all]")] = None
    ray: Annotated[
        str | None, _option("ADDRESS", "Play on a running Ray cluster: HOST:PORT or auto.")
    ] = None

    def options(self) -> dict[str, Any]:
        """The keywords for the arena's functions."""
        names = (field.name for field in fields(Playing) if field.name != "as_json")
        return {name: getattr(self, name) for name in names} | {"progress": True}


@dataclass
class Reporting(Playing):
    """Those, and the files that results can go to."""

    report: Annotated[
        Path | None, _option("FOLDER", "Write report.html, PNG plots, CSV and JSON here.")
    ] = None
    csv: Annotated[Path | None, _option("FILE", "Write the results as CSV.")] = None
    ogn: Annotated[
        Path | None, _option("FILE", "Write the games as OGN, a text format for records.")
    ] = None
    force: Annotated[bool, typer.Option("--force", help="Let saved games replace a file.")] = False

    def run(
        self,
        play: Callable[..., Any],
        *arguments: Any,
        also: Sequence[tuple[Path | None, Callable[[Any, Path], object]]] = (),
        **keywords: Any,
    ) -> None:
        """Check that the outputs can be written, call an arena function, and write them.

        `also` has a command's own outputs, each with the function that writes it.
        """
        from oware_agents.arena import write_games
        from oware_env._support.checks import require

        check_outputs(
            self.store,
            self.csv,
            *(file for file, _ in also),
            self.report and self.report / "report.html",
            new=self.ogn,
            force=self.force,
        )
        if self.report:
            require("jinja2", "report")
            require("matplotlib", "report")
        with ExitStack() as stack:
            if self.ogn and not self.store:
                self.store = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "games.db"
            with redirect_stdout(sys.stderr):  # What a user's agent prints must not spoil the JSON.
                findings = play(*arguments, **keywords, **self.options())
            try:
                if self.csv:
                    findings.write_csv(self.csv)
                for file, write in also:
                    if file:
                        write(findings, file)
                if self.ogn and self.store:
                    write_games(self.store, self.ogn)
                if self.report:
                    print(f"wrote {findings.write_report(self.report)}", file=sys.stderr)
            finally:  # Neither a closed pipe nor a full disk may cost the other output.
                show(findings, self.as_json)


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


def check_outputs(*replaced: Path | None, new: Path | None, force: bool) -> None:
    """Fail now, and not after an hour of games. Only `force` lets `new` be a file that exists."""
    from oware_env._support.files import check_output

    files = list(filter(None, (*replaced, new)))
    for file in files:
        if [other.resolve() for other in files].count(file.resolve()) > 1:
            raise ValueError(f"{file} is named for two outputs: each needs a file of its own")
        with suppress(FileExistsError):
            file.parent.mkdir(parents=True, exist_ok=True)
        check_output(file, force or file is not new)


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
