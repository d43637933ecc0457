"""One game in progress, under an environment's rules for rewards and illegal moves."""

from typing import Any

import numpy as np

from oware_env._checks import whole_number
from oware_env._envs.setup import Setup
from oware_env._game import illegal_move
from oware_env._history import History
from oware_env._kernels import single
from oware_env._kernels.bits import (
    NO_MOVES,
    PITS,
    has_move,
    pack_positions,
    turn_of,
    unpack_position,
)
from oware_env._kernels.chance import Words
from oware_env._kernels.episodes import play_openings, reward_for
from oware_env._kernels.observe import MASK_OF_SET, Floats, Masks
from oware_env._observations import observe
from oware_env._state import State, trusted_state

_MASKS = tuple(MASK_OF_SET)  # Indexing the array would make a view each time.


class Episode:
    """`moves` is the move set open to `turn`, and is empty once the episode has finished."""

    __slots__ = ("_history", "_rules", "_setup", "forfeiter", "moves", "position", "turn")

    def __init__(self, setup: Setup, stream: Words, position: State | str | None) -> None:
        state = _opened(setup, stream) if position is None else setup.live_state(position)
        self._setup, self._rules = setup, setup.game._rules
        self._history = History(state) if setup.end_on_repetition else None
        self.position, self.moves, self.turn = state._position, state._moves, state.turn
        self.forfeiter: int | None = None

    @property
    def state(self) -> State:
        return self._setup.game._state(self.position)

    def move(self, action: Any) -> float:
        """Play for `turn`, and return that player's reward. The other's is its negative."""
        action = whole_number("an action", action, 0, PITS - 1)
        if not has_move(self.moves, action):
            if self._setup.raises:
                raise illegal_move(self.state, action)
            self.forfeiter, self.moves = self.turn, NO_MOVES
            return -1.0
        before, mover = self.position, self.turn
        position, moves = single.play(before, action, self._rules)
        if self._history is not None:
            state = self._history.visit(trusted_state(self._setup.game, position, moves))
            position, moves = state._position, state._moves
        self.position, self.moves, self.turn = position, moves, turn_of(position)
        if moves != NO_MOVES and not self._setup.capture_reward:
            return 0.0
        return reward_for(before, position, mover, self._setup.capture_reward)

    def observation(self, player: int) -> Floats:
        return observe(self.position, player, self._rules, self._setup.size)

    def mask(self, player: int) -> Masks:
        return _MASKS[self.moves if player == self.turn else NO_MOVES].copy()

    def info(self, player: int) -> dict[str, Any]:
        info: dict[str, Any] = {"illegal_move": self.forfeiter == player}
        if self._setup.exact_values:
            positions, mask = pack_positions([self.position]), self.mask(player)
            info["exact_values"] = self._setup.values_of(positions, mask[None])[0]
        return info

    def infos(self, agents: tuple[str, str]) -> dict[str, dict[str, Any]]:
        """Both players' infos, by name."""
        if self.forfeiter is None and not self._setup.exact_values:
            return {agents[0]: {"illegal_move": False}, agents[1]: {"illegal_move": False}}
        return {agent: self.info(player) for player, agent in enumerate(agents)}

    def copy(self) -> "Episode":
        twin = object.__new__(Episode)
        twin._setup, twin._rules, twin.forfeiter = self._setup, self._rules, self.forfeiter
        twin.position, twin.moves, twin.turn = self.position, self.moves, self.turn
        twin._history = self._history and self._history.copy()
        return twin


def _opened(setup: Setup, stream: Words) -> State:
    if not setup.opening_moves:
        return setup.start
    positions = pack_positions([setup.start._position])
    play_openings(np.zeros(1, np.int64), setup.opening_moves, setup.game._rules, positions, stream)
    return setup.game._state(unpack_position(positions[0]))
