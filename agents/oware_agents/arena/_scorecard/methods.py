"""Agents as people list them for a benchmark: methods, their runs, and the runs' checkpoints."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from oware_agents.arena._play.lineup import as_list, names_in
from oware_agents.arena._scorecard.checkpoints import check_glob, read_names
from oware_env._support.checks import InputTypeError, shown, whole_number
from oware_env._support.plugins import AgentLike

Run = dict[int | None, AgentLike]  # By steps of training. None is a run of one agent.
Method = tuple[str | None, list[Run]]  # Without a name, it takes that of its one agent.

_GROUP = re.compile(r"([^:/\\=]+)=(.*)", re.DOTALL)
_BESIDE_A_MODEL = re.compile(r"(vec_?normalize|replay_buffer)[^/]*\.pkl$")


def methods_in(agents: Any) -> list[Method]:
    methods: list[Method] = []
    if isinstance(agents, Mapping):
        for name, runs in agents.items():
            if not isinstance(name, str):
                raise InputTypeError(f"the names of methods must be text, not {shown(name)}")
            methods.append((name, _runs(name, runs)))
    else:
        methods = [method for agent in as_list(agents) for method in _methods(agent)]
    if not methods:
        raise ValueError("there must be at least one agent to benchmark, such as ppo")
    return methods


def _methods(agent: Any) -> Iterator[Method]:
    if not isinstance(agent, str):
        yield None, [{None: agent}]
    elif (group := _GROUP.fullmatch(agent)) and not _files(agent):
        yield group[1].strip(), _runs(group[1], group[2])
    else:
        yield from ((name, _runs(name, name)) for name in _names(agent))


def _runs(method: str, given: Any) -> list[Run]:
    """Files whose names differ only in a count of steps are the checkpoints of one run."""
    runs: dict[object, Run] = {}
    items = [each for item in as_list(given) for each in _expanded(item)]
    readings = read_names([item for item in items if isinstance(item, str)])
    for number, item in enumerate(items):
        if isinstance(item, Mapping):
            runs[number] = {
                whole_number("a checkpoint's steps", n, 0): as_list([item[n]])[0] for n in item
            }
        elif isinstance(item, str):
            run, steps = readings[item]
            if (first := runs.setdefault(run, {}).setdefault(steps, item)) != item:
                raise ValueError(f"{first} and {item} are the same checkpoint: give one of them")
        else:
            runs[number] = {None: item}
    if not (runs and all(runs.values())):
        raise ValueError(f"the method {shown(method)} has a run with no agent, or no run")
    return [dict(sorted(run.items())) for run in runs.values()]


def _expanded(item: Any) -> list[Any]:
    if not isinstance(item, str):
        return [item]
    return [found for name in _names(item) for found in _matching(name)]


def _names(text: str) -> Iterable[str]:
    return [text] if _files(text) else names_in(text)


def _files(name: str) -> list[str]:
    """The agents that a path stands for, with any wildcards and prefix, as in zero:800:runs/*."""
    for start in (0, *(colon.end() for colon in re.finditer(":", name))):
        prefix, pattern = name[:start], os.path.expanduser(name[start:])  # noqa: PTH111
        if re.search("[,=]", prefix):  # It is a list, or a method's name.
            break
        if os.path.exists(pattern):  # noqa: PTH110
            return [name]
        if paths := [p for p in sorted(glob.glob(pattern)) if not _BESIDE_A_MODEL.search(p)]:  # noqa: PTH207
            return [prefix + (f"./{path}" if path.isidentifier() else path) for path in paths]
    return []


def _matching(name: str) -> list[str]:
    if not re.search(r"[*?[]", name) or name.lower().startswith("uci:"):
        return [name]
    if not (found := _files(name)):
        raise FileNotFoundError(f"no file or folder matches {name}")
    check_glob(name, found)
    return found
