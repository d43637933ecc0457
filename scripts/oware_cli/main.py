"""The `oware` command."""

import importlib
import importlib.metadata
import pkgutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from oware_cli import commands
from oware_cli.errors import one_line_errors


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"oware-env {importlib.metadata.version('oware-env')}")
        raise typer.Exit


def _oware(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train, rate, play and analyse agents for Oware, Awari and Kalah."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_oware,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        app.command(found.name, cls=getattr(module, "Command", None))(module.command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # For `my_module:my_function`. Last, so that users' files never shadow a library.
    sys.path.append(str(Path.cwd()))
    with one_line_errors("oware"):
        # `obj` keeps the words in their typed order, which parsing loses.
        words = arguments or ["--help"]
        status = build_app()(words, prog_name="oware", standalone_mode=False, obj=words)
    sys.exit(status or 0)
