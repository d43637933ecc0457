"""Turning an agent's name into an agent, through the entry-point group `oware_env.agents`.

An entry point is a factory `(argument, game, seed) -> agent`. For "minimax:4" the entry point
is `minimax` and the argument is "4"; without a colon the argument is None.
"""

import functools
import importlib
import importlib.metadata
from typing import Any

from oware_env._adapters import adapt
from oware_env._agent import Agent, checked_seed
from oware_env._checks import InputTypeError, shown, unknown
from oware_env._game import Game, make_game
from oware_env._observations import observation_size

AgentLike = Any  # A name, an agent, an object with `act`, an SB3 model, or a function.


def make_agent(
    agent: AgentLike, game: Game | str, seed: int | None = None, *, encoding: str = "onehot"
) -> Agent:
    """An agent for `game`, from a name such as "minimax:6" or "my_module:my_function".

    An object with `act(state)`, a Stable-Baselines3 model, or a function
    `(observation, mask) -> action` is accepted too. `encoding` is what a function is shown.
    """
    game, seed, size = make_game(game), checked_seed(seed), observation_size(encoding)
    if not isinstance(agent, str):
        return adapt(agent, game, size)
    name = agent.strip()
    family, colon, argument = name.partition(":")
    if entry := _entry_points().get(family) or _entry_points().get(family.lower()):
        return adapt(entry.load()(argument if colon else None, game, seed), game, size, name)
    if all(part.isidentifier() for part in (*family.split("."), *argument.split("."))):
        return adapt(_imported(family, argument), game, size, name)
    raise _unknown_agent(name)


def agent_families() -> list[str]:
    """The registered names, without their arguments."""
    return sorted(_entry_points())


def no_argument(family: str, argument: str | None) -> None:
    if argument is not None:
        raise ValueError(f"the agent {family!r} takes nothing after a colon, not {shown(argument)}")


@functools.cache
def _entry_points() -> dict[str, importlib.metadata.EntryPoint]:
    entries = importlib.metadata.entry_points(group="oware_env.agents")
    # Ours come last and win: another package must not be able to replace a cited baseline.
    ordered = sorted(entries, key=lambda entry: entry.module.startswith("oware_agents."))
    return {entry.name: entry for entry in ordered}


def _imported(module: str, attribute: str) -> Any:
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            raise _unknown_agent(f"{module}:{attribute}") from None
        raise
    try:
        return functools.reduce(getattr, attribute.split("."), found)
    except AttributeError:
        raise InputTypeError(f"the module {module!r} has no {attribute!r} to play") from None


def _unknown_agent(name: str) -> ValueError:
    return ValueError(unknown("agent", name, [*agent_families(), "MODULE:FUNCTION"]))
