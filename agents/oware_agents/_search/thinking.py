"""Searching under someone else's time limit, with the best answer so far when it ends.

An agent that can do so has `_think(state, budget)`, which yields a first thought at once. A budget
that sets no limit leaves the agent its own. One that heeds the game's history takes that too.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from oware_agents._search.budget import Budget
from oware_agents._search.history import GameSoFar, heeds_history
from oware_env import Agent, IllegalMoveError, State, make_agent
from oware_env._support.threads import Halt, stoppable, time_limit


@dataclass(frozen=True)
class Thought:
    """The best action so far. `score` is in hundredths of a seed, for the mover."""

    action: int
    depth: int | None = None
    nodes: int | None = None
    score: int | None = None
    stand_in: bool = False  # It is the move of a shallower baseline.


def can_think(agent: Agent) -> bool:
    return agent.compiled and hasattr(agent, "_think")


def think(agent: Any, state: State, budget: Budget, history: GameSoFar = None) -> Iterator[Thought]:
    """Thoughts about a live state, each better founded, until done or a TimeoutError."""
    if not can_think(agent):
        yield Thought(agent.act(state, history))
    elif heeds_history(agent):
        yield from agent._think(state, budget, history)
    else:
        yield from agent._think(state, budget)


def even_if_halted(work: Callable[[Halt], Thought | None]) -> Iterator[Thought]:
    """What a search found, and after it the TimeoutError if that is what ended it."""
    found: list[Thought | None] = []
    try:
        stoppable(lambda halt: found.append(work(halt)), math.inf)
    finally:
        yield from filter(None, found)


def warm_up(agent: Agent, seconds: float = 0.01) -> None:
    """Compile or load the agent's kernels, so that its first move keeps its time."""
    start = agent.game.initial_state()
    if can_think(agent):
        next(think(agent, start, Budget(), [start]))
    elif agent.choose_one:
        agent.choose_one(start.packed, 0)
    elif agent.compiled:
        with suppress(TimeoutError, ValueError), time_limit(seconds):
            make_agent("random", agent.game, 0).view([start]).ask(agent)


def remind(agent: Agent, game: Sequence[State], repetition_rule: bool = False) -> None:
    """Take an agent that remembers through its earlier turns, before it is asked about the last."""
    for count, state in enumerate(game[:-1] if agent.remembers else (), 1):
        if state.turn == game[-1].turn:
            with suppress(IllegalMoveError):  # What it would have played is of no account.
                agent.act(state, game[:count] if repetition_rule else None)
