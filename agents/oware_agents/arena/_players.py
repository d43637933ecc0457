"""Agents as the arena takes them: in lists, and as players that are named, timed and seeded.

Users' agents may draw from the global generators of Python, NumPy and PyTorch, so a player seeds
those from the game's own random stream.
"""

import os
import random
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from oware_agents._networks.export import compile_policy
from oware_agents._players.minimax import DEEPEST
from oware_agents._players.network import NetworkAgent
from oware_agents._players.noisy import Noisy
from oware_env import Agent, Game, Policy, View, make_agent
from oware_env._support.checks import typed_number
from oware_env._support.plugins import AgentLike, path_as_name
from oware_env._support.text import numbered
from oware_env._support.weights import NotExportableError
from oware_env.kernels import next_noise, random_move
from oware_env.kernels.arrays import Numbers

Answers = tuple[Numbers, dict[int, str], float]  # Actions, why any rows were illegal, and seconds.


_RANGE = re.compile(r"(minimax|positional):(\d+)(?:-|\.\.)(\d+)", re.IGNORECASE)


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
            self._timed(view[:1])
            self._cold = False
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
            seed_generators(int(view.noise[0]))
            return self._timed(view)
        # Seeding each move costs more than most functions do, so it waits until one needs it.
        # Finding that out means asking twice, which would spoil an agent's memory.
        if not (self._draws_at_random or self.agent.remembers):
            before, answers = generator_states(), self._timed(view)
            if before == generator_states():
                return answers
            self._draws_at_random, self.corrections = True, (0, 0)
        return self._one_by_one(view)

    def _one_by_one(self, view: View) -> Answers:
        actions, illegal, seconds = np.empty(len(view), np.int64), dict[int, str](), 0.0
        for row, noise in enumerate(view.noise.tolist()):
            seed_generators(noise)
            (actions[row],), reasons, taken = self._timed(view[row : row + 1])
            if reasons:
                illegal[row] = reasons[0]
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


def made_agent(stack: ExitStack, agent: AgentLike, game: Game, seed: int, **form: Any) -> Agent:
    """One made from a name is closed with the stack. The caller's own objects stay open."""
    made = make_agent(agent, game, seed, **form)
    return stack.enter_context(made) if isinstance(agent, str) else made


def frozen(agent: Agent) -> Agent:
    """A torch MLP as the compiled copy that a report holds. Any other agent stays as it is.

    Torch rounds otherwise, and so could break a near-tie the other way.
    """
    if agent.compiled or agent.clocked or agent.remembers:
        return agent
    if type(agent) is Noisy and (inner := frozen(agent.__wrapped__)) is not agent.__wrapped__:
        return Noisy(inner, agent.share, agent.name, None)
    if not isinstance(agent, Policy):
        return agent
    try:
        with preserved_generators():
            copy = NetworkAgent(compile_policy(agent), agent.name, None, agent.temperature)
    except NotExportableError:
        return agent
    copy.masked = agent.masked
    return copy


def layers(agent: object) -> Iterator[object]:
    """An agent, and what it wraps, down to a user's own function or object."""
    while agent is not None:
        yield agent
        agent = getattr(agent, "__dict__", {}).get("__wrapped__")


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def generator_states() -> tuple[Any, ...]:
    """A value that changes whenever one of the generators is used."""
    numpy_state = [np.asarray(part).tobytes() for part in np.random.get_state()]
    torch = _torch_generator()
    return random.getstate(), numpy_state, torch and torch.get_state().numpy().tobytes()


def seed_generators(noise: int) -> None:
    seed = noise % 2**32
    random.seed(seed)
    np.random.seed(seed)
    if torch := _torch_generator():
        torch.manual_seed(seed)


@contextmanager
def preserved_generators() -> Iterator[None]:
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


def as_list(agents: Any) -> list[Any]:
    """One agent or several, with paths as names, in an order that repeats."""
    single = (
        isinstance(agents, str | Mapping) or callable(agents) or not isinstance(agents, Iterable)
    )
    listed = [path_as_name(agent) for agent in ([agents] if single else agents)]
    return sorted(listed, key=str) if isinstance(agents, set | frozenset) else listed


def names_in(text: str) -> Iterator[str]:
    """The names in "easy,minimax:2-4". A command after `uci:` keeps its commas, as does a path."""
    rest = text.strip()
    while rest:
        family, _, argument = rest.partition(":")
        is_path = os.path.exists(rest) or ("," not in family and os.path.exists(argument))  # noqa: PTH110
        whole = family.lower() == "uci" or is_path
        if whole:
            name, rest = rest, ""
        else:
            name, _, rest = map(str.strip, rest.partition(","))
        if depths := _RANGE.fullmatch(name):
            deepest = DEEPEST[family := depths[1].lower()]
            low = typed_number(f"the first depth of {name}", depths[2], 1, deepest)
            high = typed_number(f"the last depth of {name}", depths[3], low, deepest)
            yield from (f"{family}:{depth}" for depth in range(low, high + 1))
        elif name:
            yield name


def told_apart(players: list[Player]) -> list[Player]:
    """Number the players that share a name, as two lambdas or two models do."""
    names = numbered((player.name for player in players), "{} #{}")
    for player, name in zip(players, names, strict=True):
        player.name = name
    return players


def depth_in(name: str) -> int | None:
    """The rung that an agent's name stands for, if any."""
    family, _, depth = name.partition(":")
    if family == "minimax" and depth.isascii() and depth.isdigit():
        return int(depth)
    return {"random": 0, "easy": 1, "ruthless": 6}.get(name)
