"""Finding the torch modules that an agent uses, and keeping them in evaluation mode as it plays."""

import functools
import gc
import sys
import threading
import weakref
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

# Their code is not read. What it calls on a user's object is among _ENTRY_POINTS.
_LIBRARIES = sys.stdlib_module_names | {
    *("oware_env", "oware_agents", "gymnasium", "numba", "numpy", "jax", "torch"),
    *("stable_baselines3", "sb3_contrib"),
}
_ENTRY_POINTS = {"choose", "choose_one", "scores", "act", "act_batch", "predict", "forward"}
_ENTRY_POINTS |= {"__call__", "__getitem__", "__wrapped__", "network"}
_CONTAINERS = dict, list, tuple, set, deque
_WRAPPERS = functools.partial, type(functools.cache(len)), property, staticmethod, classmethod
_HOLDERS = *_CONTAINERS, *_WRAPPERS, CellType, MethodType
_LARGEST_CONTAINER = 256  # A larger one holds data, such as a replay buffer.
_MOST_OBJECTS = 2000

_lock = threading.Lock()
_players: Counter[int] = Counter()  # By a module's ID, the calls that need it in evaluation mode.


@contextmanager
def evaluation_mode(player: Any, may_load: bool = False) -> Iterator[None]:
    """No dropout and no updates to batch statistics in the modules that `player` can reach.

    `may_load` says that this could be its first move, for which it might load a network.
    """
    parts = _reachable_modules(player)
    with _lock:
        held = {key: part for key, part in parts.items() if part.training or key in _players}
        for key, part in held.items():
            part.training = False
            _players[key] += 1
    try:
        yield
    finally:
        with _lock:
            for key, part in held.items():
                _players[key] -= 1
                if not _players[key]:
                    part.training = True
                    del _players[key]
    if may_load and not parts:
        _refuse_any_left_training(_reachable_modules(player))


def _refuse_any_left_training(made: dict[int, Any]) -> None:
    """A module that an agent made while it played could not be switched beforehand."""
    for part in made.values():
        if part.training and (
            "Dropout" in type(part).__name__ or getattr(part, "track_running_stats", False)
        ):
            raise ValueError(
                f"an agent made a network with {type(part).__name__} as it played, and left it in "
                "training mode: call .eval() on the network where it is made"
            )


def _reachable_modules(player: Any) -> dict[int, Any]:
    """By ID, those in its closures and containers, or in globals and attributes that it names."""
    module_class = getattr(sys.modules.get("torch.nn"), "Module", None)
    if module_class is None:
        return {}
    names = set(_ENTRY_POINTS)
    namespaces: list[Any] = [sys.modules]  # For what a function imports as it runs.
    found: dict[int, Any] = {}
    modules: dict[int, Any] = {}
    new = {id(player): player}
    while new and len(found) < _MOST_OBJECTS:
        found |= new
        inside: list[Any] = []
        for item in new.values():
            contents, spaces = _opened(item)
            inside += contents
            namespaces += spaces
            if type(item) is FunctionType and _is_users(item.__globals__.get("__name__")):
                names |= _names_in(item.__code__)
                namespaces.append(item.__globals__)
            if issubclass(type(item), module_class) and id(item) not in modules:
                modules |= {id(part): part for part in item.modules()}
                inside += [part for part in item.modules() if _is_users(type(part).__module__)]
        named = [space[name] for space in namespaces for name in space.keys() & names]
        unseen = [item for item in named + inside if gc.is_tracked(item) and id(item) not in found]
        new = {id(item): item for item in unseen[: 2 * _LARGEST_CONTAINER]}
    return modules


def _opened(item: Any) -> tuple[list[Any], list[Any]]:
    """What an object holds outright, and the namespaces in which code may look something up."""
    kind = type(item)  # Unlike isinstance, this runs none of the object's own code.
    if kind is FunctionType:
        return [item.__closure__, item.__defaults__, item.__kwdefaults__], [vars(item)]
    if issubclass(kind, ModuleType):
        return [], [vars(item)] if _is_users(item.__name__) else []
    if issubclass(kind, type):
        return [], [vars(base) for base in item.__mro__ if _is_users(base.__module__)]
    if issubclass(kind, _CONTAINERS) and len(item) > _LARGEST_CONTAINER:
        return [], [item] if issubclass(kind, dict) else []
    if kind is weakref.ref:
        return [item()], []
    contents = [kind] if _is_users(kind.__module__) else []
    if issubclass(kind, _HOLDERS) or (contents and hasattr(kind, "__slots__")):
        contents += gc.get_referents(item)
    try:
        return contents, [object.__getattribute__(item, "__dict__")]
    except AttributeError:
        return contents, []


@functools.cache
def _is_users(module: str | None) -> bool:
    return str(module).partition(".")[0] not in _LIBRARIES


@functools.lru_cache(1024)
def _names_in(code: CodeType) -> frozenset[str]:
    """With its strings, which `getattr` may take, and the names in functions that it defines."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
        elif isinstance(constant, str):
            names.add(constant)
    return frozenset(names)
