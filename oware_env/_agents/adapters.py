"""Users' functions, objects and Stable-Baselines3 models as agents."""

import inspect
from typing import Any

import numpy as np

from oware_env._agents.agent import Agent, acts_on
from oware_env._agents.policy import Policy, note_encoding
from oware_env._agents.sb3_evidence import preprocessing_of
from oware_env._agents.sb3_model import Preprocessing, Training, is_model
from oware_env._agents.view import View
from oware_env._core.encodings import with_mask
from oware_env._core.game import Game
from oware_env._support.checks import InputTypeError, shown

_OBSERVED_AT_ONCE = 8192


class _Adapter(Agent):
    """Plays `__wrapped__`, and declares what that does."""

    def __init__(self, player: Any, game: Game, name: str, seed: int | None, encoding: str) -> None:
        super().__init__(game, name, seed)
        self.__wrapped__, self.encoding = player, encoding
        self.clocked = getattr(player, "clocked", False) is True
        if isinstance(seconds := getattr(player, "seconds_a_move", None), int | float):
            self.seconds_a_move = seconds
        self.remembers = getattr(player, "remembers", False) is True

    def fingerprint(self) -> str | None:
        return self.__wrapped__.fingerprint() if isinstance(self.__wrapped__, Agent) else None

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
                    answers.append(self._answer(*seen))
        except Exception as error:
            self._blame(error, view, len(answers))
            note_encoding(error, view, self.encoding)
            raise
        return answers

    def _answer(self, observation: Any, mask: Any) -> Any:
        return self.__wrapped__(observation, mask)


class _DictFunction(_Function):
    def _answer(self, observation: Any, mask: Any) -> Any:
        return self.__wrapped__(with_mask(observation, mask.copy()), mask)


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
            answers.extend(acts_on(self.__wrapped__.act, view))
        except Exception as error:
            self._blame(error, view, len(answers))
            raise
        return answers


class Predictor(_Adapter):
    """A model with a `predict` of its own, in the manner of Stable-Baselines3."""

    def __init__(
        self, player: Any, game: Game, name: str, seed: int | None, preprocessing: Preprocessing
    ) -> None:
        self.preprocessing = preprocessing
        super().__init__(player, game, name, seed, self.preprocessing.encoding)
        if self.preprocessing.frames > 1 or hasattr(
            getattr(player, "policy", player), "lstm_actor"
        ):
            raise ValueError(
                f"the model {name} has both memory and a predict of its own: wrap it in an Agent "
                "whose choose(view) keeps that memory by view.games and view.first"
            )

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
        seen = self.preprocessing.observation(self.preprocessing.frame(view))
        return np.reshape(
            self.__wrapped__.predict(seen, deterministic=True, **options)[0], len(view)
        )


def adapt(
    player: Any,
    game: Game,
    seed: int | None,
    name: str | None,
    encoding: str,
    mask_in_observation: bool,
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
    if is_model(player):
        return Policy(player, game, name=name, seed=seed)
    if hasattr(player, "predict") and hasattr(player, "observation_space"):
        preprocessing = preprocessing_of(Training.of(player), name, game)
        return Predictor(player, game, name, seed, preprocessing)
    if callable(player) and _takes_two(getattr(player, "forward", player)):
        return (_DictFunction if mask_in_observation else _Function)(
            player, game, name, seed, encoding
        )
    if hasattr(player, "choose") and not hasattr(player, "__array__"):  # NumPy has its own.
        return _Object(player, game, name, seed, encoding)
    if callable(player):
        raise InputTypeError(
            f"{name} does not take (observation, mask). If it maps a batch of observations to "
            "scores, pass Policy(network, game)"
        )
    raise InputTypeError(
        "an agent must be a name, an Agent, an object with act(state), a Stable-Baselines3 model "
        f"or a function (observation, mask) -> action, not {shown(player)}"
    )


def _takes_two(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError) as error:
        return isinstance(error, ValueError)  # It has no signature to go by.
    return True
