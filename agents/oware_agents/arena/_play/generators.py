"""The global random generators of Python, NumPy and PyTorch, which users' agents may draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def snapshot() -> tuple[Any, ...]:
    """A value that changes whenever one of the generators is used."""
    numpy_state = [np.asarray(part).tobytes() for part in np.random.get_state()]
    torch = _torch_generator()
    return random.getstate(), numpy_state, torch and torch.get_state().numpy().tobytes()


def seed_all(noise: int) -> None:
    seed = noise % 2**32
    random.seed(seed)
    np.random.seed(seed)
    if torch := _torch_generator():
        torch.manual_seed(seed)


@contextmanager
def preserved() -> Iterator[None]:
    """Put the generators back afterwards, so that a match does not disturb a training run."""
    python_state, numpy_state, torch = random.getstate(), np.random.get_state(), _torch_generator()
    torch_state = torch and torch.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_state(torch_state)
