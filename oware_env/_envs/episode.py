"""One game in progress, under an environment's rules for rewards and illegal moves."""

from typing import Any

import numpy as np

from oware_env._agents.agent import Agent
from oware_env._agents.view import ask_one
from oware_env._batch.setup import Setup
from oware_env._batch.step import FORFEIT, RAISE, reward_for
from oware_env._core.encodings import observe
from oware_env._core.game import illegal_move
from oware_env._core.state import IllegalMoveError, State
from oware_env._support.checks import whole_number
from oware_env._support.jit import kernel_with
from oware_env.kernels import random_move
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    MOST_PITS,
    MOVES_IN_SET,
    NO_MOVES,
    WIDTHS,
    Position,
    has_move,
    is_over,
    pack_positions,
    turn_of,
)
from oware_env.kernels.compiled_moves import call_move
from oware_env.kernels.history import Lines, Replayed, begin_lines, new_lines, play_on
from oware_env.kernels.observe import MASK_OF_SET, Floats, Masks, write_observation
from oware_env.kernels.rng import RandomBits, draw, draw_one, new_ids, random_opening
from oware_env.kernels.rules import legal_moves

# Indexing the array would make a view each time.
_MASKS = {pits: tuple(MASK_OF_SET[:, :pits]) for pits in WIDTHS}
_FLOAT32 = np.dtype(np.float32)
_THE_GAME = np.zeros(1, np.int64)  # Its row in `Lines`.


class Episode:
    """`moves` is the move set open to `turn`, and is empty once the episode has finished."""

    __slots__ = (
        "_id",
        "_lines",
        "_masks",
        "_opponent_has_moved",
        "_rules",
        "_setup",
        "moves",
        "offender",
        "position",
        "turn",
    )

    def __init__(self, setup: Setup, rng: RandomBits, position: State | str | None) -> None:
        self._setup, self._rules, self._masks = setup, setup.game.rules, _MASKS[setup.game.pits]
        state = setup.live_state(setup.position if position is None else position)
        if position is None and setup.opening_moves:
            state = setup.game._state(_opened(state.packed, setup.opening_moves, self._rules, rng))
        self.position, self.moves, self.turn = state.packed, state._moves, state.turn
        self.offender: int | None = None
        self._id, self._opponent_has_moved = new_ids(), False
        self._lines = new_lines(1) if setup.end_on_repetition else None
        if self._lines:
            begin_lines(self._lines, _THE_GAME, pack_positions([self.position]))

    @property
    def state(self) -> State:
        return self._setup.game._state(self.position)

    def move(self, action: Any, rng: RandomBits) -> float:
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
            action = random_move(self.position, draw_one(rng, 0), self._rules)
        return self._play(action)

    def step(self, action: int, words: Numbers, rng: RandomBits) -> tuple[Floats, float]:
        """A legal `move`, and the `reply` of the compiled move that has these words, in one call.

        Gives the mover's observation and reward.
        """
        before, setup = self.position, self._setup
        encoding, size, shape = setup.layout
        seen = np.empty(size, _FLOAT32)
        self.position, self.moves = _step(*before, action, self._rules, encoding, words, rng, seen)
        self.offender, reward = None, 0.0
        if self.moves == NO_MOVES or setup.capture_reward:
            reward = reward_for(before, self.position, self.turn, setup.capture_reward)
        return seen if len(shape) == 1 else seen.reshape(shape), reward

    def reply(self, opponent: Agent, seat: int, rng: RandomBits) -> float:
        """Play the opponent's moves until it is the turn of `seat`, and return what they earned."""
        earned = 0.0
        while self.turn != seat and self.moves != NO_MOVES:
            histories = self._lines and Replayed(self._lines, _THE_GAME, self._rules)
            noise, first = draw_one(rng, 0), not self._opponent_has_moved
            action = ask_one(opponent, self.position, self.moves, noise, self._id, first, histories)
            self._opponent_has_moved = True
            earned += self._play(action)
        return earned

    def _play(self, action: int) -> float:
        before, mover = self.position, self.turn
        self._lines = self._lines and self._lines.with_room()
        position, moves = _move(before, action, self._rules, self._lines)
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
        twin._id, twin._opponent_has_moved = self._id, self._opponent_has_moved
        twin._lines, twin._masks = self._lines and self._lines.for_a_step(), self._masks
        return twin


# These keep the GIL, since releasing it would take longer than their work.


@kernel_with(nogil=False)
def _opened(position: Position, moves: int, rules: int, rng: RandomBits) -> Position:
    return random_opening(position, moves, rules, draw, rng, 0)[0]


@kernel_with(nogil=False)
def _move(position: Position, action: int, rules: int, lines: Lines | None) -> tuple[Position, int]:
    after = play_on(position, action, rules, lines, 0)
    return after, legal_moves(after, rules)


@kernel_with(nogil=False)
def _step(
    own: int,
    other: int,
    status: int,
    action: int,
    rules: int,
    encoding: int,
    words: Numbers,
    rng: RandomBits,
    out: Floats,
) -> tuple[Position, int]:
    seat = turn_of((own, other, status))
    position = play_on((own, other, status), action, rules, None, 0)
    while turn_of(position) != seat and not is_over(position):
        action = call_move(words, position, draw(rng, 0), rules)
        if not (0 <= action < MOST_PITS and has_move(legal_moves(position, rules), action)):
            raise IllegalMoveError("the opponent's compiled move is illegal")
        position = play_on(position, action, rules, None, 0)
    write_observation(rules, encoding, position, seat, out)
    return position, legal_moves(position, rules)
