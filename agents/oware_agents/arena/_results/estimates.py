"""Figures with their 95% intervals."""

from dataclasses import dataclass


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
