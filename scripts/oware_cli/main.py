"""The `oware` command."""

import importlib.metadata
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from oware_cli.commands import exact, games, learning, matches, ratings
from oware_cli.console import one_line_errors

GROUPS: dict[str, dict[str, Any]] = {
    "Train": {
        "train": learning.train_command,
        "export": learning.export_command,
        "dataset": learning.dataset_command,
    },
    "Evaluate": {
        "rate": ratings.rate_command,
        "evaluate": matches.evaluate_command,
        "compare": matches.compare_command,
        "tournament": matches.tournament_command,
        "benchmark": ratings.benchmark_command,
        "exploit": ratings.exploit_command,
        "analyse": exact.analyse_command,
        "ladder": ratings.ladder_command,
    },
    "Solve": {
        "solve": exact.solve_command,
        "label": exact.label_command,
        "table": exact.table_command,
    },
    "Play": {
        "play": games.play_command,
        "serve": games.serve_command,
        "replay": games.replay_command,
        "uci": games.uci_command,
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}


class _GroupedByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for task, group in GROUPS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=100))
                for name in group
            ]
            with formatter.section(task):
                formatter.write_dl(rows)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"oware-env {importlib.metadata.version('oware-env')}")
        raise typer.Exit


def _oware(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train, rate, play and analyse agents for Oware, Awari and Kalah.

    `oware COMMAND --help` lists a command's options.
    """


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedByTask,
        callback=_oware,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        app.command(name, cls=learning.TrainCommand if name == "train" else None)(COMMANDS[name])
    return app


def _with_home(word: str) -> str:
    """Expand the `~` that a shell leaves in `--out=~/run`."""
    option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    return option + equals + os.path.expanduser(value)  # noqa: PTH111 (Path would drop "./")


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # For `my_module:my_function`. Last, so that users' files never shadow a library.
    sys.path.append(str(Path.cwd()))
    with one_line_errors("oware"):
        # `obj` keeps the words in their typed order, which parsing loses.
        words = [_with_home(word) for word in arguments] or ["--help"]
        # Typer is slow to read a signature, so it is given only the command that will run.
        app = build_app(words[:1] if words[0] in COMMANDS else COMMANDS)
        status = app(words, prog_name="oware", standalone_mode=False, obj=words)
    sys.exit(status or 0)
