"""Agents as people list them: methods, their runs, and the runs' checkpoints."""

import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from oware_agents.arena._checkpoints import check_glob, read_names
from oware_agents.arena._players import Player, as_list, names_in, told_apart
from oware_agents.arena._session import Session
from oware_env._support.checks import InputTypeError, shown, whole_number
from oware_env._support.plugins import AgentLike

Lineup = Any  # One agent or method, a list of them, or a mapping from names to them.
Run = dict[int | None, AgentLike]  # By steps of training. None is a run of one agent.
Method = tuple[str | None, list[Run]]  # Without a name, it takes that of its one agent.

_GROUP = re.compile(r"([^:/\\=,]+)=(.*)", re.DOTALL)
_WILDCARD = re.compile(r"[*?]|\[.+\]")
_BESIDE_A_MODEL = re.compile(r"(vec_?normalize|replay_buffer)[^/]*\.pkl$")


class Entrant(NamedTuple):
    """A method, or a single agent, as the players of a session."""

    name: str
    runs: list[dict[int | None, Player]]

    @property
    def finals(self) -> list[Player]:
        """Each run's last checkpoint."""
        return [list(run.values())[-1] for run in self.runs]

    @property
    def players(self) -> list[Player]:
        return [player for run in self.runs for player in run.values()]


def enter(session: Session, methods: Sequence[Method]) -> list[Entrant]:
    """Make the players, each with a name of its own."""
    entered = [_players(session, *method) for method in methods]
    told_apart([player for runs in entered for run in runs for player in run.values()])
    entrants = []
    for (name, _), runs in zip(methods, entered, strict=True):
        entrant = Entrant(name or "", runs)
        entrants.append(Entrant(entrant.finals[0].name, runs) if _is_one_agent(runs) else entrant)
    names = [entrant.name for entrant in entrants]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two methods are named {twice[0]}: give each a name of its own")
    return entrants


def _players(session: Session, method: str | None, runs: list[Run]) -> list[dict[Any, Player]]:
    def name(agent: AgentLike, run: int, steps: int | None) -> str | None:
        if _is_one_agent(runs):
            return method
        if isinstance(agent, str):
            return None
        return f"{method}, run {run}" + ("" if steps is None else f", step {steps}")

    return [
        {steps: session.player(agent, name(agent, number, steps)) for steps, agent in run.items()}
        for number, run in enumerate(runs, 1)
    ]


def _is_one_agent(runs: Sequence[Mapping[Any, Any]]) -> bool:
    return len(runs) == len(runs[0]) == 1


def compared(entrants: Sequence[Entrant]) -> list[tuple[Entrant, Entrant]]:
    """Each method with every other entrant. Among single agents, the first with each other."""
    if all(len(entrant.runs) == 1 for entrant in entrants):
        return [(entrants[0], other) for other in entrants[1:]]
    every_two = itertools.combinations(entrants, 2)
    return [(one, other) for one, other in every_two if len(one.runs) + len(other.runs) > 2]


def runs_setting(entrants: Sequence[Entrant]) -> dict[str, Any]:
    """The setting `methods`, which names each one's runs, if there is any method."""
    runs = {e.name: [player.name for player in e.finals] for e in entrants if len(e.runs) > 1}
    return {"methods": runs} if runs else {}


def is_method(given: Any) -> bool:
    """Whether this is a list of runs, or holds NAME=RUNS or a glob, and so is not one agent."""
    if not isinstance(given, str):
        return isinstance(given, list | tuple | set | frozenset | Mapping)
    if _next_method(given) is not None:
        return True
    if _GROUP.fullmatch(given):
        return _files(given) != [given]
    return bool(_WILDCARD.search(given)) and "uci:" not in given.lower()


def line_up(agents: Lineup) -> list[Method]:
    """Agents and methods for matches, where only each run's last checkpoint plays.

    A name that is given twice plays once.
    """
    methods: list[Method] = []
    if isinstance(agents, Mapping):
        for name, given in agents.items():
            if not isinstance(name, str):
                raise InputTypeError(f"the names of agents must be text, not {shown(name)}")
            several = is_method(given) or (isinstance(given, str) and _is_a_list(given))
            methods.append((name, _runs(name, given) if several else [{None: given}]))
    else:
        seen: set[str] = set()
        for agent in as_list(agents):
            if not isinstance(agent, str):
                methods.append((None, [{None: agent}]))
                continue
            for text in _listed(agent):
                if text not in seen:
                    methods += _methods(text) if is_method(text) else [(None, [{None: text}])]
                seen.add(text)
    return [(name, [dict([run.popitem()]) for run in runs]) for name, runs in methods]


def _is_a_list(text: str) -> bool:
    return "uci:" not in text.lower() and len(list(_names(text))) > 1


def methods_in(agents: Lineup) -> list[Method]:
    """Agents and methods for a benchmark, with all their checkpoints."""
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
        return
    for text in _listed(agent):
        if (group := _GROUP.fullmatch(text)) and not _files(text):
            yield group[1].strip(), _runs(group[1], group[2])
        else:
            yield text, _runs(text, text)


def _listed(text: str) -> list[str]:
    """The agents and methods in "easy,m=a,b,n=c,d". A method's runs last until the next NAME=."""
    if (comma := _next_method(text)) is not None:
        return _listed(text[:comma]) + _listed(text[comma + 1 :])
    return [text] if _GROUP.fullmatch(text) else list(_names(text))


def _next_method(text: str) -> int | None:
    """The first comma before a NAME=, unless that is part of a path or of a `uci:` command."""
    commas = [found.start() for found in re.finditer(",", text)]
    for comma in commas:
        if "uci:" in text[:comma].lower():
            break
        if _GROUP.fullmatch(text, comma + 1):
            starts = [0, *(mark.end() for mark in re.finditer("[,=]", text[: comma + 1]))]
            ends = [*(later for later in commas if later > comma), len(text)]
            if not any(_files(text[start:end].strip()) for start in starts for end in ends):
                return comma
    return None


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
        # Brackets that match nothing as a set of characters may be in a folder's name.
        matched = glob.glob(pattern) or glob.glob(pattern.replace("[", "[[]"))  # noqa: PTH207
        if paths := [path for path in sorted(matched) if not _BESIDE_A_MODEL.search(path)]:
            return [prefix + (f"./{path}" if path.isidentifier() else path) for path in paths]
    return []


def _matching(name: str) -> list[str]:
    if not _WILDCARD.search(name) or name.lower().startswith("uci:"):
        return [name]
    if not (found := _files(name)):
        raise FileNotFoundError(f"no file or folder matches {name}")
    check_glob(name, found)
    return found
