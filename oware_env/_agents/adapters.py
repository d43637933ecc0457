"""Users' functions, objects and Stable-Baselines3 models as agents."""

import inspect
from typing import Any

import numpy as np

from oware_env._agents.agent import Agent
from oware_env._agents.view import View
from oware_env._core.game import Game
from oware_env._support.checks import InputTypeError, shown
from oware_env.kernels.bits import PITS
from oware_env.kernels.observe import ENCODINGS

_OBSERVED_AT_ONCE = 8192


class _Adapter(Agent):
    """Plays `__wrapped__`, and declares what that does."""

    def __init__(self, player: Any, game: Game, name: str, seed: int | None, encoding: str) -> None:
        super().__init__(game, name, seed)
        self.__wrapped__, self.encoding = player, encoding
        self.clocked = getattr(player, "clocked", False) is True
        self.remembers = getattr(player, "remembers", False) is True

    def _blame(self, error: Exception, view: View, row: int) -> None:
        error.add_note(f"raised by the agent {self.name} in {view.states[row]}")


class _Function(_Adapter):
    batched = False

    def choose(self, view: View) -> list[Any]:
        answers: list[Any] = []
        try:
            for start in range(0, len(view), _OBSERVED_AT_ONCE):
                part = view.states[start : start + _OBSERVED_AT_ONCE]
                for seen in zip(
                    part.observe(self.encoding), part.masks.astype(np.int8), strict=True
                ):
                    answers.append(self.__wrapped__(*seen))
        except Exception as error:
            self._blame(error, view, len(answers))
            raise
        return answers


class _Object(_Adapter):
    def choose(self, view: View) -> Any:
        return self.__wrapped__.choose(view)

    def close(self) -> None:
        if hasattr(self.__wrapped__, "close"):
            self.__wrapped__.close()


class _BatchActor(_Object):
    def choose(self, view: View) -> Any:
        return self.__wrapped__.act_batch(view.states)


class _Actor(_Object):
    batched = False

    def choose(self, view: View) -> list[Any]:
        answers: list[Any] = []
        try:
            for state in view.states:
                answers.append(self.__wrapped__.act(state))
        except Exception as error:
            self._blame(error, view, len(answers))
            raise
        return answers


class _Model(_Adapter):
    """A Stable-Baselines3 model or policy, which plays its most likely action."""

    def choose(self, view: View) -> Any:
        try:
            return self._predict(view)
        except Exception:
            for row in range(len(view)):  # One at a time, to find the position.
                try:
                    self._predict(view[row])
                except Exception as error:
                    self._blame(error, view, row)
                    raise
            raise

    def _predict(self, view: View) -> Any:
        masked = "action_masks" in inspect.signature(self.__wrapped__.predict).parameters
        options = {"action_masks": view.masks.copy()} if masked else {}
        seen = view.observe(self.encoding)
        return np.reshape(
            self.__wrapped__.predict(seen, deterministic=True, **options)[0], len(view)
        )


def adapt(
    player: Any, game: Game, seed: int | None, encoding: str, name: str | None = None
) -> Agent:
    """`player` as an agent. A function is shown observations in `encoding`."""
    if isinstance(player, type):
        raise InputTypeError(
            f"{name or player.__name__} is a class: pass an instance of it as the agent"
        )
    if isinstance(player, Agent) and player.game != game:
        raise ValueError(f"the agent {player.name} plays {player.game}, not {game}")
    name = name or str(getattr(player, "__name__", type(player).__name__))
    for method, kind in ("act_batch", _BatchActor), ("act", _Actor):
        if hasattr(player, method) and getattr(type(player), method, None) is not getattr(
            Agent, method
        ):
            return kind(player, game, name, seed, encoding)
    if isinstance(player, Agent):
        return player
    if hasattr(player, "predict") and hasattr(player, "observation_space"):
        return _Model(player, game, name, seed, _encoding_seen_by(player, name))
    if callable(player) or hasattr(player, "choose"):
        return (_Function if callable(player) else _Object)(player, game, name, seed, encoding)
    raise InputTypeError(
        "an agent must be a name, an Agent, an object with act(state), a Stable-Baselines3 model "
        f"or a function (observation, mask) -> action, not {shown(player)}"
    )


def _encoding_seen_by(model: Any, name: str) -> str:
    """A model does not record its encoding, so its space has to tell."""
    shape, names = model.observation_space.shape, {(e.size,): n for n, e in ENCODINGS.items()}
    if shape not in names or getattr(model.action_space, "n", None) != PITS:
        raise ValueError(
            f"the model {name} maps {shape} to {model.action_space}, but these games have "
            f"observations of shape {' or '.join(map(str, names))} and {PITS} actions"
        )
    return names[shape]
