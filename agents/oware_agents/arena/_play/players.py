"""An agent as the arena sees it: named, timed, and with the global generators seeded for it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from oware_agents.arena._play import generators
from oware_env import Agent, Game, Policy, View, make_agent
from oware_env._support.plugins import AgentLike
from oware_env.kernels import next_noise, random_move
from oware_env.kernels.arrays import Numbers

Answers = tuple[Numbers, dict[int, str], float]  # Actions, why any rows were illegal, and seconds.


def made_agent(stack: ExitStack, agent: AgentLike, game: Game, seed: int, **form: Any) -> Agent:
    """One made from a name is closed with the stack. The caller's own objects stay open."""
    made = make_agent(agent, game, seed, **form)
    return stack.enter_context(made) if isinstance(agent, str) else made


def layers(agent: object) -> Iterator[object]:
    """An agent, and what it wraps, down to a user's own function or object."""
    while agent is not None:
        yield agent
        agent = getattr(agent, "__dict__", {}).get("__wrapped__")


class Player:
    def __init__(self, agent: Agent, name: str, on_illegal: str = "forfeit") -> None:
        self.agent = agent
        self.name = name
        self.corrections = 0, 0
        """A policy's `corrections` in its latest answers."""
        self.replaced = 0
        """How many of its latest answers were illegal, and gave way to a random move."""
        self.seeds_each_move = False
        """Whether a batched agent that uses the global generators is asked a move at a time."""
        self._on_illegal, self._draws_at_random = on_illegal, False
        self._policy = next((part for part in layers(agent) if isinstance(part, Policy)), None)
        self._cold = agent.compiled

    def choose(self, view: View) -> Answers:
        if self._cold:  # Loading kernels is no part of a move's time.
            self._cold, _ = False, self._timed(view[:1])
        self.corrections = 0, 0
        actions, illegal, seconds = self._answers(view)
        if self._on_illegal != "random":
            return actions, illegal, seconds
        for row in illegal:
            noise = next_noise(~int(view.noise[row]))  # Unrelated to what the agent drew from.
            actions[row] = random_move(view.states[row].packed, noise, self.agent.game.rules)
        self.replaced = len(illegal)
        return actions, {}, seconds

    def _answers(self, view: View) -> Answers:
        if self.agent.compiled:
            return self._timed(view)
        if self.agent.batched and not self.seeds_each_move:
            generators.seed_all(int(view.noise[0]))
            return self._timed(view)
        # Seeding each move costs more than most functions do, so it waits until one needs it.
        # Finding that out means asking twice, which would spoil an agent's memory.
        if not (self._draws_at_random or self.agent.remembers):
            before, answers = generators.snapshot(), self._timed(view)
            if before == generators.snapshot():
                return answers
            self._draws_at_random, self.corrections = True, (0, 0)
        return self._one_by_one(view)

    def _one_by_one(self, view: View) -> Answers:
        actions, illegal, seconds = np.empty(len(view), np.int64), dict[int, str](), 0.0
        for row, noise in enumerate(view.noise.tolist()):
            generators.seed_all(noise)
            (actions[row],), reasons, taken = self._timed(view[row : row + 1])
            illegal |= {row: reasons[0]} if reasons else {}
            seconds += taken
        return actions, illegal, seconds

    def _timed(self, view: View) -> Answers:
        illegal: dict[int, str] = {}
        before, started = self._corrections(), time.perf_counter()
        actions = view.ask(self.agent, None if self._on_illegal == "raise" else illegal.__setitem__)
        seconds, after = time.perf_counter() - started, self._corrections()
        wrong, chosen = self.corrections
        self.corrections = wrong + after[0] - before[0], chosen + after[1] - before[1]
        return actions, illegal, seconds

    def _corrections(self) -> tuple[int, int]:
        return self._policy.corrections if self._policy else (0, 0)
