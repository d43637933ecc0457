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
from oware_env.kernels import random_move, single
from oware_env.kernels.bits import (
    MOVES_IN_SET,
    NO_MOVES,
    WIDTHS,
    is_over,
    pack_positions,
    turn_of,
    unpack_position,
)
from oware_env.kernels.chance import Words, draw_one
from oware_env.kernels.episodes import FORFEIT, RAISE, play_openings, reward_for
from oware_env.kernels.exchange import exchange_one
from oware_env.kernels.observe import MASK_OF_SET, Floats, Masks
from oware_env.kernels.repetition import History
from oware_env.kernels.tickets import MOVED, make_ticket

# Indexing the array would make a view each time.
_MASKS = {pits: tuple(MASK_OF_SET[:, :pits]) for pits in WIDTHS}
_FLOAT32 = np.dtype(np.float32)


class Episode:
    """`moves` is the move set open to `turn`, and is empty once the episode has finished."""

    __slots__ = (
        "_history",
        "_masks",
        "_rules",
        "_setup",
        "moves",
        "offender",
        "position",
        "ticket",
        "turn",
    )

    def __init__(self, setup: Setup, stream: Words, position: State | str | None) -> None:
        state = _opened(setup, stream) if position is None else setup.live_state(position)
        self._setup, self._rules, self._masks = setup, setup.game.rules, _MASKS[setup.game.pits]
        self._history = History(state.packed) if setup.end_on_repetition else None
        self.position, self.moves, self.turn = state.packed, state._moves, state.turn
        self.offender: int | None = None
        self.ticket: int = make_ticket(new_ids(), 0)  # For an opponent.

    @property
    def state(self) -> State:
        return self._setup.game._state(self.position)

    def move(self, action: Any, stream: Words) -> float:
        """Play for `turn`, and return that player's reward. The other's is its negative."""
        if type(action) is not int or not 0 <= action < self._setup.game.pits:
            action = whole_number("an action", action, 0, self._setup.game.pits - 1)
        self.offender = None
        if action not in MOVES_IN_SET[self.moves]:
            if self._setup.on_illegal == RAISE:
                raise illegal_move(self.state, action)
            self.offender = self.turn
            if self._setup.on_illegal == FORFEIT:
                self.moves = NO_MOVES
                return -1.0
            action = random_move(self.position, draw_one(stream, 0), self._rules)
        return self._play(action)

    def exchange(
        self, action: int, calls: Words, facing: int, stream: Words
    ) -> tuple[Floats, float]:
        """A legal `move` and the `reply` in one call. Gives the mover's observation and reward."""
        before, setup = self.position, self._setup
        code, size, shape = setup.layout
        seen = np.empty(size, _FLOAT32)
        self.position, self.moves = exchange_one(
            *before, action, self._rules, code, calls, facing, stream, seen
        )
        self.offender, reward = None, 0.0
        if self.moves == NO_MOVES or setup.capture_reward:
            reward = reward_for(before, self.position, self.turn, setup.capture_reward)
        return seen if len(shape) == 1 else seen.reshape(shape), reward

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
        return self._masks[self.moves if player == self.turn else NO_MOVES].copy()

    def info(self, player: int) -> dict[str, Any]:
        info: dict[str, Any] = {"illegal_move": self.offender == player}
        if self._setup.exact_values:
            positions, mask = pack_positions([self.position]), self.mask(player)
            info["exact_values"] = self._setup.values_of(positions, mask[None])[0]
        return info

    def infos(self, agents: tuple[str, str]) -> dict[str, dict[str, Any]]:
        """Both players' infos, by name."""
        if self.offender is None and not self._setup.exact_values:
            return {agents[0]: {"illegal_move": False}, agents[1]: {"illegal_move": False}}
        return {agent: self.info(player) for player, agent in enumerate(agents)}

    def copy(self) -> "Episode":
        twin = object.__new__(Episode)
        twin._setup, twin._rules, twin.offender = self._setup, self._rules, self.offender
        twin.position, twin.moves, twin.turn = self.position, self.moves, self.turn
        twin._history, twin.ticket = self._history and self._history.copy(), self.ticket
        twin._masks = self._masks
        return twin


def _opened(setup: Setup, stream: Words) -> State:
    start = setup.live_state(setup.position)
    if not setup.opening_moves:
        return start
    positions = pack_positions([start.packed])
    play_openings(np.zeros(1, np.int64), setup.opening_moves, setup.game.rules, positions, stream)
    return setup.game._state(unpack_position(positions[0]))
