"""Gymnasium's specs and generator. A spec holds options as plain values, which survive JSON."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from oware_env._agents.agent import Agent
from oware_env._agents.names import make_agent
from oware_env._batch.opponents import BaseLeague
from oware_env._core.game import Game
from oware_env._core.state import State
from oware_env._core.states import States


def plain(option: str, value: Any) -> Any:
    """Games and positions become their text, and agents their names, where they have one."""
    if isinstance(value, Game | State):
        return str(value)
    if isinstance(value, np.generic | Enum):
        return value.item() if isinstance(value, np.generic) else value.value
    if isinstance(value, States | list | tuple):
        return [plain(option, part) for part in value]
    if option != "opponent":
        return value
    if isinstance(value, BaseLeague):
        settings = value._settings()
        return {"league": settings | {"opponents": plain(option, settings["opponents"])}}
    if isinstance(value, Mapping):
        pairs = plain(option, list(value.items()))
        # Keys that are objects do not survive, and two of one name would merge.
        return dict(pairs) if all(isinstance(key, str) for key in value) else pairs
    return _name_of(value) or value


def predates_repetition_default(spec: EnvSpec) -> bool:
    """Whether it was stored by release 0.2 or earlier, where no `end_on_repetition` meant False.

    Our IDs are registered with that option, so every later spec of theirs has it.
    """
    return spec.namespace == "oware_env" and "end_on_repetition" not in spec.kwargs


def _name_of(player: Any) -> str | None:
    """A name from which `make_agent` makes this very player again."""
    if isinstance(player, Agent) and player.compiled:
        with suppress(ValueError, OSError), make_agent(player.name, player.game) as twin:
            return player.name if _traits(twin) == _traits(player) else None
    module, name = getattr(player, "__module__", None), getattr(player, "__qualname__", "")
    if (
        module not in (None, "__main__")
        and getattr(sys.modules.get(module or ""), name, None) is player
    ):
        return f"{module}:{name}"
    return None


def _traits(agent: Agent) -> tuple[Any, ...]:
    settings = (getattr(agent, name, None) for name in ("depth", "temperature", "masked"))
    return type(agent), agent.fingerprint(), *settings


class GymnasiumForm:
    """What the single and the vector environment both do with a spec and with `np_random`."""

    _spec: EnvSpec | None = None
    _given_generator: np.random.Generator | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            spec.kwargs = {name: plain(name, value) for name, value in spec.kwargs.items()}
            if predates_repetition_default(spec):
                self._play_past_repetitions()
        self._spec = spec

    def _play_past_repetitions(self) -> None:
        raise NotImplementedError

    @property
    def np_random(self) -> np.random.Generator:
        """Once one has been assigned, each `reset` with no seed draws its games from it."""
        return super().np_random  # type: ignore[misc]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._given_generator = self._np_random = generator
        self._np_random_seed = -1  # Gymnasium's mark for a seed that is not known.

    def _seed_for_games(self, seed: Any) -> Any:
        if seed is not None:
            self._given_generator = None
        return seed if self._given_generator is None else int(self._given_generator.integers(2**63))
