"""Agents as people list them for a benchmark: methods, their runs, and the runs' checkpoints."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from oware_agents.arena._play.lineup import names_in
from oware_env._support.checks import InputTypeError, shown, whole_number
from oware_env._support.plugins import AgentLike

Run = dict[int | None, AgentLike]  # By steps of training. None is a run of one agent.
Method = tuple[str | None, list[Run]]  # Without a name, it takes that of its one agent.

_GROUP = re.compile(r"([^:/\\=]+)=(.*)", re.DOTALL)
_STEPS = re.compile(r"(\d+)_steps|\bsteps?[-_=]?(\d+)|_steps?[-_=](\d+)", re.ASCII)


def methods_in(agents: Any) -> list[Method]:
    methods: list[Method] = []
    if isinstance(agents, Mapping):
        for name, runs in agents.items():
            if not isinstance(name, str):
                raise InputTypeError(f"the names of methods must be text, not {shown(name)}")
            methods.append((name, _runs(name, runs)))
    else:
        methods = [method for agent in _listed(agents) for method in _methods(agent)]
    if not methods:
        raise ValueError("there must be at least one agent to benchmark, such as ppo")
    return methods


def _methods(agent: Any) -> Iterator[Method]:
    if not isinstance(agent, str):
        yield None, [{None: agent}]
    elif (group := _GROUP.fullmatch(agent)) and not os.path.exists(agent):  # noqa: PTH110
        yield group[1].strip(), _runs(group[1], group[2])
    else:
        yield from ((name, _runs(name, name)) for name in names_in(agent))


def _runs(method: str, given: Any) -> list[Run]:
    """Files whose names differ only in a count of steps are the checkpoints of one run."""
    runs: dict[object, Run] = {}
    for number, item in enumerate(_listed(given)):
        if isinstance(item, Mapping):
            runs[number] = {whole_number("a checkpoint's steps", n, 0): item[n] for n in item}
        elif not isinstance(item, str):
            runs[number] = {None: item}
        else:
            for name in (found for each in names_in(item) for found in _matching(each)):
                *_, last = None, *_STEPS.finditer(name)
                run = (name[: last.start()], name[last.end() :]) if last else name
                runs.setdefault(run, {})[int(last[last.lastindex or 0]) if last else None] = name
    if not (runs and all(runs.values())):
        raise ValueError(f"the method {shown(method)} has a run with no agent, or no run")
    return [dict(sorted(run.items())) for run in runs.values()]


def _matching(name: str) -> list[str]:
    """The agents that a name with wildcards stands for, as in zero:800:runs/*."""
    if not re.search(r"[*?[]", name) or name.lower().startswith("uci:"):
        return [name]
    for start in (0, *(colon.end() for colon in re.finditer(":", name))):
        prefix, pattern = name[:start], os.path.expanduser(name[start:])  # noqa: PTH111
        if os.path.exists(pattern):  # noqa: PTH110
            return [name]
        if paths := sorted(glob.glob(pattern)):  # noqa: PTH207
            return [prefix + (f"./{path}" if path.isidentifier() else path) for path in paths]
    raise FileNotFoundError(f"no file or folder matches {name}")


def _listed(agents: Any) -> list[Any]:
    single = (
        isinstance(agents, str | Mapping) or callable(agents) or not isinstance(agents, Iterable)
    )
    listed = [agents] if single else list(agents)
    listed = [os.fspath(agent) if isinstance(agent, os.PathLike) else agent for agent in listed]
    return sorted(listed, key=str) if isinstance(agents, set | frozenset) else listed
