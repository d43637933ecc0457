"""Users' functions, objects and Stable-Baselines3 models as agents, with every answer checked."""

import inspect
from typing import Any

import numpy as np

from oware_env._agent import Actions, Agent
from oware_env._checks import InputTypeError, shown
from oware_env._game import Game
from oware_env._kernels.bits import PITS, Positions, unpack_position
from oware_env._kernels.chance import Words
from oware_env._kernels.observe import SIZES, Floats, Masks
from oware_env._observations import observe_batch
from oware_env._state import IllegalMoveError, State

_OBSERVED_AT_ONCE = 8192


class Adapter(Agent):
    """An agent whose answers come from code that is not ours."""

    def __init__(self, player: Any, game: Game, name: str, size: int) -> None:
        super().__init__(game, name, seed=0)
        self._player = player
        self._size = size

    def _propose(self, positions: Positions) -> list[Any]:
        """The player's answers as they came: any of them may be illegal, or no action at all."""
        answers: list[Any] = []
        for start in range(0, len(positions), _OBSERVED_AT_ONCE):
            part = positions[start : start + _OBSERVED_AT_ONCE]
            answers += self._ask(part, *observe_batch(part, self.game._rules, self._size))
        return answers

    def _ask(self, positions: Positions, observations: Floats, masks: Masks) -> list[Any]:
        answers = []
        for words, observation, mask in zip(positions, observations, masks, strict=True):
            try:
                answers.append(self._answer(words, observation, mask))
            except Exception as error:
                error.add_note(f"raised by the agent {self.name} in {self._state(words)}")
                raise
        return answers

    def _answer(self, words: Words, observation: Floats, mask: Masks) -> Any:
        return self._player(observation, mask)

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        answers = self._propose(positions)
        for words, answer in zip(positions, answers, strict=True):
            try:
                self.game.play(self._state(words), answer)
            except IllegalMoveError as error:
                where = "" if " is illegal in " in str(error) else f" in {self._state(words)}"
                raise IllegalMoveError(
                    f"the agent {self.name} played illegally{where}: {error}"
                ) from None
        return np.array(answers, np.int64)

    def _state(self, words: Words) -> State:
        return self.game._state(unpack_position(words))


class _ObjectAdapter(Adapter):
    def _answer(self, words: Words, observation: Floats, mask: Masks) -> Any:
        return self._player.act(self._state(words))

    def close(self) -> None:
        if hasattr(self._player, "close"):
            self._player.close()


class _ModelAdapter(Adapter):
    """A Stable-Baselines3 model or policy, which plays its most likely action."""

    def _ask(self, positions: Positions, observations: Floats, masks: Masks) -> list[Any]:
        try:
            return self._predict(observations, masks)
        except Exception:
            super()._ask(positions, observations, masks)  # One at a time, to find the position.
            raise

    def _answer(self, words: Words, observation: Floats, mask: Masks) -> Any:
        return self._predict(observation[None], mask[None])[0]

    def _predict(self, observations: Floats, masks: Masks) -> list[Any]:
        masked = "action_masks" in inspect.signature(self._player.predict).parameters
        options = {"action_masks": masks.astype(bool)} if masked else {}
        actions, _ = self._player.predict(observations, deterministic=True, **options)
        return list(np.reshape(actions, len(masks)))


def adapt(player: Any, game: Game, size: int, name: str | None = None) -> Agent:
    """`player` as an agent. A function is shown observations of `size` numbers."""
    if isinstance(player, Agent):
        if player.game != game:
            raise ValueError(f"the agent {player.name} plays {player.game}, not {game}")
        if not player._has_own_act:
            return player
    name = name or str(getattr(player, "__name__", type(player).__name__))
    if isinstance(player, type):
        raise InputTypeError(f"{name} is a class: pass an instance of it as the agent")
    if hasattr(player, "act"):
        return _ObjectAdapter(player, game, name, SIZES["counts"])
    if hasattr(player, "predict") and hasattr(player, "observation_space"):
        return _ModelAdapter(player, game, name, _size_seen_by(player, name))
    if callable(player):
        return Adapter(player, game, name, size)
    raise InputTypeError(
        "an agent must be a name, an object with act(state), a Stable-Baselines3 model or a "
        f"function (observation, mask) -> action, not {shown(player)}"
    )


def _size_seen_by(model: Any, name: str) -> int:
    shape, allowed = model.observation_space.shape, [(size,) for size in SIZES.values()]
    if shape not in allowed or getattr(model.action_space, "n", None) != PITS:
        raise ValueError(
            f"the model {name} maps {shape} to {model.action_space}, but these games have "
            f"observations of shape {' or '.join(map(str, allowed))} and {PITS} actions"
        )
    return int(shape[0])
