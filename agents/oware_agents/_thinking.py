"""Searching on someone else's terms, as a UCI `go` asks, with the best answer so far at a stop."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from oware_env._state import State


@dataclass(frozen=True)
class Terms:
    """When to stop: at whichever comes first. With no limit at all, the agent keeps its own."""

    milliseconds: int | None = None
    depth: int | None = None
    nodes: int | None = None
    infinite: bool = False
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def given(self) -> bool:
        return self.infinite or any((self.milliseconds, self.depth, self.nodes))

    @property
    def seconds(self) -> float:
        return self.milliseconds / 1000 if self.milliseconds else math.inf


@dataclass(frozen=True)
class Thought:
    """The best action so far. `score` is in hundredths of a seed, for the mover."""

    action: int
    depth: int | None = None
    nodes: int | None = None
    score: int | None = None


@runtime_checkable
class Thinker(Protocol):
    def _think(self, state: State, terms: Terms) -> Iterator[Thought]:
        """At least one thought about a live state, each better founded than the last."""
