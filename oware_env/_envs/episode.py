"""One game in progress, under an environment's rules for rewards and illegal moves."""

from typing import Any

import numpy as np

from oware_env._agents.agent import Agent
from oware_env._agents.view import ask_one
from oware_env._core.encodings import observe
from oware_env._core.game import illegal_move
from oware_env._core.state import State
from oware_env._envs.setup import Setup
from oware_env._support.checks import whole_number
from oware_env._support.identifiers import new_ids
from oware_env.kernels import single
from oware_env.kernels.bits import (
    MOVED,
    MOVES_IN_SET,
    NO_MOVES,
    PITS,
    is_over,
    make_ticket,
    pack_positions,
    turn_of,
    unpack_position,
)
from oware_env.kernels.chance import Words, draw_one
from oware_env.kernels.episodes import play_openings, reward_for
from oware_env.kernels.observe import MASK_OF_SET, Floats, Masks
from oware_env.kernels.repetition import History

_MASKS = tuple(MASK_OF_SET)  # Indexing the array would make a view each time.


class Episode:
    """`moves` is the move set open to `turn`, and is empty once the episode has finished."""

    __slots__ = ("_history", "_rules", "_setup", "forfeiter", "moves", "position", "ticket", "turn")

    def __init__(self, setup: Setup, stream: Words, position: State | str | None) -> None:
        state = _opened(setup, stream) if position is None else setup.live_state(position)
        self._setup, self._rules = setup, setup.game.rules
        self._history = History(state.packed) if setup.end_on_repetition else None
        self.position, self.moves, self.turn = state.packed, state._moves, state.turn
        self.forfeiter: int | None = None
        self.ticket: int = make_ticket(new_ids(), 0)  # For an opponent.

    @property
    def state(self) -> State:
        return self._setup.game._state(self.position)

    def move(self, action: Any) -> float:
        """Play for `turn`, and return that player's reward. The other's is its negative."""
        if type(action) is not int or not 0 <= action < PITS:
            action = whole_number("an action", action, 0, PITS - 1)
        if action not in MOVES_IN_SET[self.moves]:
            if self._setup.raises:
                raise illegal_move(self.state, action)
            self.forfeiter, self.moves = self.turn, NO_MOVES
            return -1.0
        return self._play(action)

    def reply(self, opponent: Agent, seat: int, stream: Words) -> float:
        """Play the opponent's moves until it is the turn of `seat`, and return what they earned."""
        earned = 0.0
        while self.turn != seat and self.moves != NO_MOVES:
            noise, line = draw_one(stream, 0), self._history.line if self._history else None
            action = ask_one(opponent, self.position, self.moves, noise, self.ticket, line)
            self.ticket |= MOVED
            earned += self._play(action)
        return earned

    def _play(self, action: int) -> float:
        before, mover = self.position, self.turn
        position, moves = single.play(before, action, self._rules)
        if self._history is not None:
            position = self._history.visit(position)
            moves = NO_MOVES if is_over(position) else moves
        self.position, self.moves, self.turn = position, moves, turn_of(position)
        if moves != NO_MOVES and not self._setup.capture_reward:
            return 0.0
        return reward_for(before, position, mover, self._setup.capture_reward)

    def observation(self, player: int) -> Floats:
        return observe(self.position, player, self._rules, self._setup.layout)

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
        twin._history, twin.ticket = self._history and self._history.copy(), self.ticket
        return twin


def _opened(setup: Setup, stream: Words) -> State:
    start = setup.live_state(setup.position)
    if not setup.opening_moves:
        return start
    positions = pack_positions([start.packed])
    play_openings(np.zeros(1, np.int64), setup.opening_moves, setup.game.rules, positions, stream)
    return setup.game._state(unpack_position(positions[0]))
