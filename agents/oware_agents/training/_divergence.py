"""Noticing that training has diverged, before what it made is played or saved."""

import math
from typing import Any


class DivergedError(RuntimeError):
    """A loss, a weight or an output of the network has left all bounds."""


def require_bounded(numbers: Any, bound: float = math.inf) -> None:
    """Check every float and tensor of floats in `numbers`, through its lists and dicts."""
    if isinstance(numbers, dict | list | tuple):
        for part in numbers.values() if isinstance(numbers, dict) else numbers:
            require_bounded(part, bound)
    elif hasattr(numbers, "is_floating_point"):
        if numbers.is_floating_point() and numbers.numel():
            require_bounded(numbers.detach().abs().max().item(), bound)
    elif isinstance(numbers, float) and not abs(numbers) < bound:
        raise DivergedError("training has diverged: start again with a lower learning_rate")
