"""The keyword arguments that every environment takes, checked once."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from oware_env._agents.names import make_agent
from oware_env._batch.step import ON_ILLEGAL
from oware_env._core.encodings import encoding_named, observation_space, space_with_mask, with_mask
from oware_env._core.game import Game, make_game, rule_options
from oware_env._core.state import State
from oware_env._core.states import States, trusted_states
from oware_env._support.checks import (
    InputTypeError,
    flag,
    one_of,
    real_number,
    shown,
    unknown,
    whole_number,
)
from oware_env.kernels.bits import Positions
from oware_env.kernels.history import ends_on_repetition
from oware_env.kernels.observe import Floats, Masks
from oware_env.kernels.rng import MOST_OPENING_MOVES

_AGAINST_ONE = "it is for gymnasium.make and make_vec, where one seat is played for you"
_IN_BATCHES = "it is for batches, so pass it to gymnasium.make_vec"
_ELSEWHERE = {
    "opponent": _AGAINST_ONE,
    "seat": _AGAINST_ONE,
    "threads": _IN_BATCHES,
    "autoreset_mode": _IN_BATCHES,
    "max_cycles": "Gymnasium's forms and Batch take max_episode_steps",
    "max_episode_steps": "pass it to gymnasium.make, or give the AEC form max_cycles",
}


class Setup:
    """A game with the options of an environment. `GameEnv` describes each."""

    def __init__(
        self,
        game: Game | str,
        owner: Callable[..., Any],
        batch: bool = False,
        refused: Collection[str] = (),
        /,
        *,
        encoding: str = "onehot",
        capture_reward: float = 0.0,
        on_illegal: str = "forfeit",
        position: State | States | str | None = None,
        opening_moves: int = 0,
        end_on_repetition: bool | None = None,
        exact_values: bool = False,
        mask_in_observation: bool = False,
        **rules: Any,
    ) -> None:
        game = make_game(game)
        for option in rules:
            if option not in rule_options(game):
                shared = (name for name in _keywords(Setup) if name not in refused)
                allowed = [*_keywords(owner), *shared, *rule_options(game)]
                problem = (
                    _ELSEWHERE.get(option) and f"this form has no {option}: {_ELSEWHERE[option]}"
                )
                raise InputTypeError(problem or unknown("option", option, allowed))
        self.game = make_game(game, **rules)
        self.encoding = encoding
        self.layout = encoding_named(encoding, self.game.pits)
        self.capture_reward = real_number("capture_reward", capture_reward)
        self.mask_in_observation = flag("mask_in_observation", mask_in_observation)
        self.on_illegal = ON_ILLEGAL.index(one_of("on_illegal", on_illegal, ON_ILLEGAL))
        self.position = self.game.initial_state() if position is None else position
        if not (batch and isinstance(position, States | list | tuple)):
            self.position = self.live_state(self.position)
        self.opening_moves = whole_number("opening_moves", opening_moves, 0, MOST_OPENING_MOVES)
        asked = None if end_on_repetition is None else flag("end_on_repetition", end_on_repetition)
        self.end_on_repetition = ends_on_repetition(self.game.rules, asked)
        self.exact_values = flag("exact_values", exact_values)
        if self.exact_values and self.end_on_repetition:
            raise ValueError("exact_values need a quiet limit, and are not for end_on_repetition")

    def prepared(self) -> Self:
        """With its solver, whose table is built now so that no step has to wait for it."""
        self._solver: Any = make_agent("perfect", self.game) if self.exact_values else None
        return self

    def space(self) -> spaces.Space[Any]:
        box = observation_space(self.layout)
        return space_with_mask(box, self.game.pits) if self.mask_in_observation else box

    def action_space(self) -> spaces.Discrete:
        """It bears the game's text, which Stable-Baselines3 then saves with a model."""
        space: Any = spaces.Discrete(self.game.pits)
        space.oware_env_game = str(self.game)
        return space

    def in_space(self, observation: Floats, mask: Masks) -> Any:
        """An observation, or a batch of them, as `space` has it."""
        return with_mask(observation, mask.copy()) if self.mask_in_observation else observation

    def live_state(self, position: State | States | str) -> State:
        """A start position, given as a state or as text."""
        state = self.game.position(position) if isinstance(position, str) else position
        state = self.game._own(state)  # type: ignore[arg-type]
        if state.over:
            raise ValueError(f"cannot start from {position}: the game is over in that position")
        return state

    def values_of(self, positions: Positions, masks: Masks) -> Floats:
        """Each move's exact result for the mover: NaN where masked or out of reach."""
        values, to_move = np.full(masks.shape, np.nan, np.float32), masks.any(axis=1)
        if to_move.any():
            states = trusted_states(self.game, positions[to_move])
            values[to_move] = self._solver.exact_values(states)
        return values


def checked_options(options: Mapping[str, Any] | None, *allowed: str) -> Mapping[str, Any]:
    """The `options` of a reset, which may hold only the keys in `allowed`."""
    for key in (options := given_options(options)):
        one_of("reset option", key, allowed)
    return options


def given_options(options: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise InputTypeError(f"reset options must be a dict, not {shown(options)}")
    return options or {}


def _keywords(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
