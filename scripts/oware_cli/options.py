"""Options that several commands share, and the files that agents' names stand for."""

import glob
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator, Set
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

GAME_HELP = "oware, awari, kalah or minioware, with any rule options: kalah:pits=4,seeds=3."
AGENT_HELP = "An agent: minimax:6, engine:100ms, ppo:PATH, my_module:my_function and so on."

GameOption = Annotated[str, typer.Option("--game", "-g", metavar="GAME", help=GAME_HELP)]
AgentArgument = Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)]
SeedOption = Annotated[
    int, typer.Option(min=0, metavar="N", help="The same seed repeats the run exactly.")
]
EncodingOption = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="The observation for your own function: onehot, counts or planes."
    ),
]
ForceOption = Annotated[
    bool, typer.Option("--force", help="Replace a file that is not an earlier output.")
]
ThreadsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Cores to use.  [default: all]")
]
OnIllegalOption = Annotated[
    str, typer.Option(metavar="RULE", help="For an illegal move: forfeit, raise or random.")
]
MaskOption = Annotated[
    bool, typer.Option("--mask-in-observation", help="Observations are dicts that hold the mask.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
GameArgument = Annotated[str, typer.Argument(metavar="GAME", help=GAME_HELP)]
TableSeedsOption = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="The endgame table's size. Oware is exact up to this many seeds on the board.",
        show_default="15 for six-pit Oware, all for small Oware, else up to 20",
    ),
]


def json_head(kind: str) -> dict[str, Any]:
    return {"format": f"oware-{kind}", "version": 1}


_SEPARATOR = re.compile(r"""[:,=+\s"']""")
_MOST_SEPARATORS = 16  # Within one path.
_FUNCTION = re.compile(r"(?<![^:,=\s])([^\W\d][\w.]*):(?=[^\W\d])")
_BESIDE_A_MODEL = ("settings.json", "*vec*normalize*.pkl", "*/vecnormalize.pkl", "*/*.yml")
_IN_A_RUN = ("checkpoint.pt", "model.*", "curve.*", "*.zip", "weights/*", "tensorboard/*")


def agent_files(names: Iterable[str]) -> dict[Path, str]:
    """The files behind these names, lists or globs, as the inputs of `check_outputs`."""
    from oware_env._support.plugins import agent_factories

    families = agent_factories().keys()
    return {
        file: f"an input, of the agent {name}"
        for name in names
        for file in (*_model_files(name, families), *_source_files(name, families))
    }


def _model_files(name: str, families: Set[str]) -> Iterator[Path]:
    for part in _parts(name) - families:
        text = os.path.expanduser(part)  # noqa: PTH111
        found = filter(os.path.exists, (text, f"{text}.zip", *glob.glob(text)))  # noqa: PTH207
        for path in map(Path, set(found)):
            if path.is_dir():
                for pattern in _BESIDE_A_MODEL + _IN_A_RUN:
                    yield from path.glob(pattern)
            else:
                yield path
                for pattern in _BESIDE_A_MODEL:
                    yield from path.parent.glob(pattern)


def _parts(name: str) -> set[str]:
    """Every stretch between two separators. Names nest, and a path may hold separators too."""
    cuts = [-1, *(found.start() for found in _SEPARATOR.finditer(name)), len(name)]
    return {
        name[start + 1 : end]
        for index, start in enumerate(cuts)
        for end in cuts[index + 1 : index + 2 + _MOST_SEPARATORS]
    } - {""}


def _source_files(name: str, families: Set[str]) -> list[Path]:
    """Each MODULE:FUNCTION's module, and the packages that hold it."""
    files = []
    for module in set(_FUNCTION.findall(name)) - families:
        while module:
            # Making the agent will say what is wrong with a module that cannot be found.
            with suppress(Exception), redirect_stdout(sys.stderr):
                if (spec := importlib.util.find_spec(module)) and spec.origin:
                    files.append(Path(spec.origin))
            module = module.rpartition(".")[0]
    return files
