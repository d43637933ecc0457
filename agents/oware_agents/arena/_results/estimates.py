"""Figures with their 95% intervals."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Elo:
    """None is an end that the games do not bound. After a clean sweep, `elo` is the other end."""

    elo: float
    interval: tuple[float | None, float | None]

    def __str__(self) -> str:
        low, high = self.interval
        if low is None or high is None:
            if low == high:
                return "unbounded"
            return f"at {'most' if low is None else 'least'} {self.elo:z,.0f}"
        return f"{self.elo:z,.0f} ± {max(self.elo - low, high - self.elo):,.0f}"


@dataclass(frozen=True)
class Share:
    """The part `score` of `trials`."""

    score: float
    interval: tuple[float, float]
    trials: int


def bound_of(interval: tuple[float | None, float | None]) -> float:
    """The one end that an interval has after a clean sweep, or 0 if it has neither."""
    low, high = interval
    return low or high or 0.0


def without_bounds(data: Any) -> Any:
    """JSON data in which an `elo` that is only a bound is None. Its `interval` keeps the bound."""
    if isinstance(data, list):
        return [without_bounds(each) for each in data]
    if not isinstance(data, dict):
        return data
    data = {key: without_bounds(value) for key, value in data.items()}
    if "elo" in data and isinstance(data.get("interval"), list) and None in data["interval"]:
        data["elo"] = None
    return data
