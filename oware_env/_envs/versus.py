"""A batch in which one seat of each game is played by an opponent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._envs.boards import Boards
from oware_env._envs.opponents import (
    START_ATTEMPTS,
    Opponents,
    checked_seat,
    no_move_left,
)
from oware_env._envs.setup import Setup
from oware_env._kernels import episodes
from oware_env._kernels.bits import Positions, columns, is_over, new_positions, unpack_position
from oware_env._kernels.chance import Words
from oware_env._kernels.episodes import Flags, Indices
from oware_env._kernels.observe import Floats


class Versus(Boards):
    """`seats` holds each learner's seat, and `facing` the index of its opponent in the mix."""

    _CHANGING = (*Boards._CHANGING, "seats", "facing")

    def __init__(
        self, setup: Setup, count: int, threads: int | None, opponent: Any, seat: int | str
    ) -> None:
        super().__init__(setup, count, threads)
        self._chosen_seat = checked_seat(seat)
        self.opponents = Opponents(opponent, setup)
        self.seats = np.zeros(self.count, np.int64)
        self.facing = np.zeros(self.count, np.int64)

    def set_opponent(self, opponent: Any) -> None:
        replaced, self.opponents = self.opponents, Opponents(opponent, self.setup)
        self.opponents.draw(self.everyone, self.streams, self.facing)
        replaced.close()

    def restore(
        self, positions: Positions, streams: Words, seats: Indices, facing: Indices
    ) -> None:
        """Check and take up games from a file, each waiting for the learner."""
        game = self.setup.game
        for words, seat in zip(positions, self._one_each("saved games", seats), strict=True):
            state = game._state(unpack_position(words))
            if state != self.setup.live_state(str(state)) or state.turn != seat:
                raise ValueError(f"the saved game {state} is damaged")
        self.positions[:], self.streams[:], self.seats[:] = positions, streams, seats
        self.facing[:] = facing.clip(0, len(self.opponents.agents) - 1)

    def restart(self, games: Indices, starts: Positions | None = None) -> None:
        for _ in range(START_ATTEMPTS):
            super().restart(games, starts)
            episodes.draw_seats(self._chosen_seat, games, self.streams, self.seats)
            self.opponents.draw(games, self.streams, self.facing)
            self._let_reply(games)
            if not episodes.any_over(games, self.positions):
                return
            games = games[is_over(columns(self.positions[games]))]
        super().restart(games, starts)
        raise no_move_left(self.state(games[0]))

    def exchange(self, before: Positions, actions: Any) -> tuple[NDArray[np.float32], Flags]:
        """Play the learners' moves and the replies. Returns the rewards and the illegal moves."""
        illegal = self.move(actions)
        self._let_reply(self.everyone)
        return self.reward(before, self.seats, illegal), illegal

    def look(self, illegal: Flags, games: Any = slice(None)) -> tuple[Floats, dict[str, Any]]:
        """The learners' observations in `games`, and their infos as arrays."""
        observations, masks = self.observe(self.seats, games)
        infos = {
            "action_mask": masks,
            "illegal_move": illegal[games],
            "seat": self.seats[games].copy(),
            "opponent": self.facing[games].copy(),
        }
        if self.setup.exact_values:
            infos["exact_values"] = self.setup.values_of(self.positions[games], masks)
        return observations, infos

    def _let_reply(self, games: Indices) -> None:
        waiting, noise = np.empty_like(games), np.empty_like(games)
        gathered = new_positions(len(games))
        while count := episodes.gather_waiting(
            games, self.positions, self.seats, self.streams, waiting, gathered, noise
        ):
            games = waiting[:count]
            actions = self.opponents.choose(self.facing, games, gathered[:count], noise[:count])
            if not episodes.play_replies(games, actions, self.setup.game._rules, self.positions):
                return
