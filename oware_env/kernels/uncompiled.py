"""Positions and moves that wait for no compiler, for while another thread is using it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from oware_env.kernels import single

_PLAY, _SETTLE = single.play, single.settle


@contextmanager
def uncompiled_rules() -> Iterator[None]:
    """In this block, and on every thread, `Game.position` and `Game.play` run as plain Python."""
    single.play, single.settle = _in_python(_PLAY), _in_python(_SETTLE)
    try:
        yield
    finally:
        single.play, single.settle = _PLAY, _SETTLE


def compile_rules(start: tuple[int, int, int], action: int, rules: int) -> None:
    """Ready the kernels that `uncompiled_rules` stands in for, given any legal move."""
    _PLAY(start, action, rules), _SETTLE(0, 0, 0, 0, rules)


def _in_python(kernel: Any) -> Callable[..., Any]:
    def run(*arguments: Any) -> tuple[tuple[int, ...], int]:
        with np.errstate(over="ignore"):  # The rules count on words wrapping round.
            position, moves = kernel.py_func(*arguments)
        return tuple(map(int, position)), int(moves)

    return run
