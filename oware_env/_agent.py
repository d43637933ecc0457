"""What an agent is to an environment."""

from __future__ import annotations

from collections.abc import Iterable
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oware_env._checks import InputTypeError, shown, whole_number
from oware_env._game import Game, make_game
from oware_env._kernels.bits import Position, Positions, pack_positions, unpack_position
from oware_env._kernels.chance import Words, draw_many, draw_one, new_streams
from oware_env._state import State
from oware_env._threads import checked_threads, using_threads

Actions = NDArray[np.int64]

# People give an agent and its environment the same seed, and the two must not then draw alike.
_AGENT_SALT = 0xA6E7 * 2**48


def checked_seed(seed: int | None) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0)


class Agent:
    """A player of one game, as `make_agent` returns it.

    Subclasses in this distribution implement `_choose`. Environments and the arena call that
    directly, with noise from their own seeds, so an opponent's ties follow the environment.
    """

    def __init__(self, game: Game, name: str, seed: int | None = None) -> None:
        self.game = make_game(game)
        self.name = name
        seed = checked_seed(seed)
        self._stream = new_streams(None if seed is None else seed + _AGENT_SALT, 1)

    def act(self, state: State) -> int:
        """A legal action for the player to move."""
        return self._choose_one(self._live(state), draw_one(self._stream, 0))

    def act_batch(self, states: Iterable[State], *, threads: int | None = None) -> Actions:
        """An action for each state or each game of a Batch: what `act` gives on each in turn."""
        if not isinstance(states, Iterable):
            raise InputTypeError(f"act_batch takes a sequence of states, not {shown(states)}")
        with using_threads(checked_threads(threads)):
            if hasattr(states, "_ask"):  # A Batch hands over its array whole.
                return states._ask(self.game, self._act_on)
            return self._act_on(pack_positions([self._live(state) for state in states]))

    def close(self) -> None:
        """Release whatever the agent holds, such as an outside process."""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<agent {self.name} for {self.game}>"

    @property
    def _has_own_act(self) -> bool:
        """Whether a user's subclass has replaced `act`, which must then make every move."""
        return type(self).act is not Agent.act

    def _act_on(self, positions: Positions) -> Actions:
        if self._has_own_act or not len(positions):
            states = (self.game._state(unpack_position(words)) for words in positions)
            return np.array([self.act(state) for state in states], np.int64)
        noise = np.empty(len(positions), np.int64)
        draw_many(self._stream, noise)
        return self._choose(positions, noise)

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        """A legal action for each live position, with all chance taken from its word of noise.

        The result goes to kernels unchecked. There is at least one position.
        """
        raise NotImplementedError(f"{type(self).__name__} must define act(state)")

    def _choose_one(self, position: Position, noise: int) -> int:
        return int(self._choose(pack_positions([position]), np.array([noise], np.int64))[0])

    def _live(self, state: State) -> Position:
        state = self.game._own(state)
        if state.over:
            raise ValueError(f"{self.name} has no move to choose: the game is over in {state}")
        return state._position
