"""The files that agents' names stand for, so that no output replaces one."""

import glob
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path

from oware_env._support.plugins import agent_factories

_SEPARATOR = re.compile(r"""[:,=+\s"']""")
_MOST_SEPARATORS = 16  # Within one path.
_FUNCTION = re.compile(r"(?<![^:,=\s])([^\W\d][\w.]*):(?=[^\W\d])")
_BESIDE_A_MODEL = ("settings.json", "*vec*normalize*.pkl", "*/vecnormalize.pkl", "*/*.yml")
_IN_A_RUN = ("checkpoint.pt", "model.*", "curve.*", "*.zip", "weights/*", "tensorboard/*")


def agent_files(names: Iterable[str]) -> dict[Path, str]:
    """The files behind these names, lists or globs, as the inputs of `check_outputs`."""
    return {
        file: f"an input, of the agent {name}"
        for name in names
        for file in (*_model_files(name), *_source_files(name))
    }


def _model_files(name: str) -> Iterator[Path]:
    for part in _parts(name) - agent_factories().keys():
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


def _source_files(name: str) -> list[Path]:
    """Each MODULE:FUNCTION's module, and the packages that hold it."""
    files = []
    for module in set(_FUNCTION.findall(name)) - agent_factories().keys():
        while module:
            # Making the agent will say what is wrong with a module that cannot be found.
            with suppress(Exception), redirect_stdout(sys.stderr):
                if (spec := importlib.util.find_spec(module)) and spec.origin:
                    files.append(Path(spec.origin))
            module = module.rpartition(".")[0]
    return files
