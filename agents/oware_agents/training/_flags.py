"""Every field of the algorithms' settings as a command-line flag."""

import argparse
import dataclasses
from typing import Any, NoReturn

from oware_agents.training._loop import ALGORITHMS, settings_for
from oware_env._support.checks import unknown


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def read_flags(words: list[str]) -> dict[str, Any]:
    """The settings that `words` give, as text that `Settings.read` will check."""
    # Argparse would end a list at the first value of `--hidden=64 32`.
    split = [filter(None, w.split("=", 1)) if w.startswith("--") else [w] for w in words]
    given, rest = _parser().parse_known_args([part for parts in split for part in parts])
    for word in rest:
        if not word.startswith("--"):
            raise ValueError(f"unexpected argument {word!r}: settings are flags, as in --steps 5e6")
        raise ValueError(unknown("setting", word[2:].replace("-", "_"), _fields()))
    return vars(given)


def flags_help() -> list[tuple[str, str]]:
    """Each flag and what it does, for each algorithm if they differ."""
    rows = []
    for name, fields in _fields().items():
        docs = {algo: field.metadata["doc"] for algo, field in fields.items()}
        shared = len(docs) == len(ALGORITHMS) and len(set(docs.values())) == 1
        text = docs["ppo"] if shared else " ".join(f"{algo}: {doc}" for algo, doc in docs.items())
        rows.append((f"--{name.replace('_', '-')}", text))
    return rows


def _fields() -> dict[str, dict[str, dataclasses.Field[Any]]]:
    fields: dict[str, dict[str, dataclasses.Field[Any]]] = {}
    for algo in ALGORITHMS:
        for field in dataclasses.fields(settings_for(algo, {})):
            fields.setdefault(field.name, {})[algo] = field
    return fields


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    for name, fields in _fields().items():
        spellings, default = {name, name.replace("_", "-")}, next(iter(fields.values())).default
        flags = [f"--{spelling}" for spelling in spellings]
        if isinstance(default, bool):
            parser.add_argument(*flags, dest=name, nargs="?", const=True)
            parser.add_argument(*(f"--no-{s}" for s in spellings), dest=name, action="store_false")
        elif isinstance(default, tuple):
            parser.add_argument(*flags, dest=name, nargs="+", action="extend")
        else:
            parser.add_argument(*flags, dest=name)
    return parser
