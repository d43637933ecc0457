"""A hash of what decides an agent's moves, so that a store can tell when a name has a new owner."""

import functools
import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from oware_env import Agent

_PLAIN = bool | int | float | str | bytes | np.generic | None
_DEEPEST = 12


def digest(agent: Agent) -> str | None:
    """None for an agent that its name describes in full."""
    if hasattr(agent, "__wrapped__"):
        source = agent.__wrapped__
    elif network := getattr(agent, "_network", None):
        source = tuple((layer.weight, layer.bias) for layer in network.layers)
    else:
        return None
    hashed = hashlib.sha256()
    for part in _parts(source, {}, _DEEPEST):
        hashed.update(hashlib.sha256(part).digest())
    return hashed.hexdigest()[:16]


def _parts(value: Any, seen: dict[int, Any], depth: int) -> Iterator[bytes]:
    if isinstance(value, _PLAIN):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray):
        yield b"" if value.dtype.hasobject else value.tobytes()
    elif depth and id(value) not in seen:
        seen[id(value)] = value  # Holding the value keeps its id from being used again.
        for member in _members(value, top=depth == _DEEPEST):
            yield from _parts(member, seen, depth - 1)


def _members(value: Any, top: bool) -> list[Any]:
    """What a value is made of. Lists, dicts and sets, often caches or logs, are left out."""
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, *sorted(value.keywords.items())]
    if inspect.ismethod(value):
        return [value.__func__, *_members(value.__self__, top)]
    if inspect.isfunction(value):
        return _function_members(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    network = getattr(value, "policy", value)
    if callable(getattr(type(network), "state_dict", None)):
        return list(network.state_dict().values())
    if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
        return [value.detach().cpu().double().numpy()]
    if not top:
        return []
    methods = [method for _, method in inspect.getmembers(type(value), inspect.isfunction)]
    return [*methods, *getattr(value, "__dict__", {}).values()]


def _function_members(function: Any) -> list[Any]:
    members = [function.__code__, function.__defaults__, *(function.__kwdefaults__ or {}).values()]
    members += [cell.cell_contents for cell in function.__closure__ or () if _is_filled(cell)]
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        # A global number may be a counter, unless it is named like a constant.
        counter = isinstance(value, _PLAIN) and not name.isupper()
        foreign = inspect.isfunction(value) and value.__module__ != function.__module__
        if not (counter or foreign or inspect.ismodule(value)):
            members.append(value)
    return members


def _is_filled(cell: Any) -> bool:
    return cell != type(cell)()
