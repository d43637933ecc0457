"""Adds each command's `--help` to cli.md."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import typer
from sphinx.application import Sphinx

from oware_cli import awari
from oware_cli.main import GROUPS, build_app


def as_markdown(text: str) -> str:
    """Plain text with its punctuation escaped, and its flags and `code` set as code."""
    parts = re.split(r"(`[^`]+`|(?<![\w-])--[a-z][\w-]*)", " ".join(text.split()))
    parts[::2] = [re.sub(r"([*_<>\[\]\\])", r"\\\1", part) for part in parts[::2]]
    parts[1::2] = [f"`{part.strip('`')}`" for part in parts[1::2]]
    return "".join(parts)


class MarkdownFormatter:
    """Stands in for Click's HelpFormatter, so that the page says just what `--help` does."""

    def __init__(self) -> None:
        self.blocks: list[str] = []

    def write_usage(self, program: str, arguments: str) -> None:
        self.blocks.append(f"```text\n{program} {arguments}\n```")

    def write_paragraph(self) -> None:
        pass

    def write_text(self, text: str) -> None:
        for paragraph in text.split("\n\n"):
            example = paragraph.startswith("oware ")
            self.blocks.append(f"```sh\n{paragraph}\n```" if example else as_markdown(paragraph))

    def write_dl(self, rows: Iterable[tuple[str, str]]) -> None:
        self.blocks += [f"`{term}`\n: {as_markdown(meaning)}" for term, meaning in rows]

    @contextlib.contextmanager
    def section(self, name: str) -> Iterator[None]:
        self.blocks.append(f"```{{rubric}} {name}\n```")
        yield

    indentation = contextlib.nullcontext


def reference() -> Iterator[str]:
    oware: Any = typer.main.get_command(build_app())
    for task, names in GROUPS.items():
        yield f"## {task}"
        for name in names:
            command, formatter = oware.commands[name], MarkdownFormatter()
            context = typer.Context(command, info_name=f"oware {name}", help_option_names=[])
            command.format_help(context, formatter)
            yield f"### `oware {name}`"
            yield from formatter.blocks
    yield "### `awari`"
    yield f"```text\n{awari.USAGE}\n```"
    yield "Play Awari against minimax, in the classic terminal game."


def summary() -> Iterator[str]:
    oware: Any = typer.main.get_command(build_app())
    yield "| Task | Command | Does |\n| --- | --- | --- |"
    for task, names in GROUPS.items():
        for row, name in enumerate(names):
            does = as_markdown(oware.commands[name].get_short_help_str(limit=100))
            yield f"| {'' if row else task} | [`{name}`](#oware-{name}) | {does} |"


def add_commands(_app: Sphinx, page: str, source: list[str]) -> None:
    if page == "cli":
        opening, heading, rest = source[0].partition("\n## ")
        parts = [opening, "\n".join(summary()), heading + rest, *reference()]
        source[0] = "\n\n".join(parts)


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_commands)
