"""Checks of users' input, whose errors name the value and what is allowed."""

import difflib
import importlib
import math
import numbers
from collections.abc import Collection
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class InputTypeError(TypeError, ValueError):
    """A value of the wrong type. `except ValueError` catches it, like all other bad input."""


def whole_number(what: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` as an int in [low, high]. Floats and bools are refused, not rounded."""
    if type(value) is int and low <= value and (high is None or value <= high):
        return value
    if not isinstance(value, np.integer) and getattr(value, "shape", None) == ():
        value = value.item()  # An array of NumPy, torch or JAX that holds one number.
    whole = isinstance(value, (int, np.integer)) and not isinstance(value, bool)
    if whole and low <= value and (high is None or value <= high):
        return int(value)
    allowed = f"of at least {low}" if high is None else f"from {low} to {high}"
    problem = f"{what} must be a whole number {allowed}, not {shown(value)}"
    raise ValueError(problem) if whole else InputTypeError(problem)


def typed_number(what: str, text: str | None, low: int, high: int | None = None) -> int:
    """`whole_number` for a number that arrives as text, such as the 6 of "minimax:6"."""
    text = (text or "").strip()
    digits = text.removeprefix("-")
    number = digits.isascii() and digits.isdigit() and len(digits) < 30
    return whole_number(what, int(text) if number else text, low, high)


def real_number(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a finite float in [low, high]."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if real and math.isfinite(value) and low <= value <= high:
        return float(value)
    allowed = "" if low == -math.inf else f" of at least {low:g}"
    kind = f"finite number{allowed}" if high == math.inf else f"number from {low:g} to {high:g}"
    problem = f"{what} must be a {kind}, not {shown(value)}"
    raise ValueError(problem) if real else InputTypeError(problem)


def typed_real(what: str, text: str | None, low: float, high: float = math.inf) -> float:
    """`real_number` for a number that arrives as text, such as the 0.2 of "noisy:0.2:easy"."""
    try:
        number: Any = float(text or "")
    except ValueError:
        number = text or ""
    return real_number(what, number, low, high)


def checked_seed(seed: int | None) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0)


def flag(what: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(f"{what} must be True or False, not {shown(value)}")
    return bool(value)


def one_of(what: str, value: T, allowed: Collection[Any]) -> T:
    if (value is None or isinstance(value, str)) and value in allowed:
        return value
    raise ValueError(unknown(what, value, allowed))


def no_argument(family: str, argument: str | None) -> None:
    if argument is not None:
        raise ValueError(f"the agent {family!r} takes nothing after a colon, not {shown(argument)}")


def unknown(what: str, value: Any, allowed: Collection[Any]) -> str:
    """The message for a name that is not among `allowed`, with the nearest as a suggestion."""
    names = [str(name) for name in allowed]
    return (
        f"unknown {what} {shown(value)}{suggestion(value, names)}; choose from {', '.join(names)}"
    )


def suggestion(value: Any, names: list[str]) -> str:
    """The nearest of `names` as an aside, if any is near."""
    near = difflib.get_close_matches(str(value)[:80].lower(), names, n=1)
    return f" (did you mean {near[0]!r}?)" if near else ""


def shown(value: Any) -> str:
    """`value` as it should appear in a one-line message."""
    text = repr(value.item() if isinstance(value, np.generic) else value).replace("\n", " ")
    return text if len(text) <= 100 else text[:97] + "..."


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say in one line which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed: this needs the [{extra}] extra of oware-env",
            name=error.name,
        ) from None
