"""A batch in which one seat of each game is played by an opponent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.view import View
from oware_env._core.states import States
from oware_env._envs.boards import Boards
from oware_env._envs.opponents import START_ATTEMPTS, Opponents, checked_seat, no_move_left
from oware_env._envs.setup import Setup
from oware_env._support.identifiers import new_ids
from oware_env.kernels import episodes
from oware_env.kernels.arrays import Flags
from oware_env.kernels.bits import Positions, columns, is_over, make_ticket
from oware_env.kernels.episodes import Indices
from oware_env.kernels.observe import Floats

_SAVED = ("positions", "streams", "seats", "facing", "finished")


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
        self._meet_afresh()
        replaced.close()

    def snapshot(self) -> dict[str, NDArray[Any]]:
        self.require_started("snapshot()")
        return {name: getattr(self, name).copy() for name in _SAVED}

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Check and take up saved games, each of which waits for the learner or has finished."""
        saved = {"finished": np.zeros(self.count, np.bool_), **saved}
        for name in _SAVED:
            array, found = getattr(self, name), np.asarray(saved.get(name))
            if (found.dtype, found.shape) != (array.dtype, array.shape):
                raise ValueError(f"the saved {name} must be {array.dtype} of shape {array.shape}")
            array[:] = found
        states = States.from_packed(self.setup.game, self.positions)
        astray = ~self.finished & (states.over | (states.turns != self.seats))
        for row in np.flatnonzero(astray | (self.seats < 0) | (self.seats > 1)):
            raise ValueError(f"the saved game {states[row]} is damaged")
        self.facing[:] = self.facing.clip(0, len(self.opponents.agents) - 1)
        self._meet_afresh()
        self.started = self._forfeits = True

    def restart(self, games: Indices, starts: Positions | None = None) -> None:
        for _ in range(START_ATTEMPTS):
            self._deal(games, starts)
            self._let_reply(games)
            if not len(games := games[is_over(columns(self.positions.take(games, 0)))]):
                return
        self._deal(games, starts)
        raise no_move_left(self.state(games[0]))

    def exchange(
        self, before: Positions, actions: Any, restarting: Indices
    ) -> tuple[NDArray[np.float32], Flags]:
        """Play the learners' moves and the replies. Returns the rewards and the illegal moves.

        The finished games in `restarting` start again, and the opponent is asked once for all.
        """
        illegal = self.move(actions)
        if len(restarting):
            self._deal(restarting)
        self._let_reply(self.everyone)
        rewards = self.reward(before, self.seats, illegal)
        rewards[restarting] = 0
        if len(ended := restarting[self.finished[restarting]]):
            self.restart(ended)
        return rewards, illegal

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

    def _deal(self, games: Indices, starts: Positions | None = None) -> None:
        super().restart(games, starts)
        episodes.draw_seats(self._chosen_seat, games, self.streams, self.seats)
        self.opponents.draw(games, self.streams, self.facing)

    def _let_reply(self, games: Indices) -> None:
        boards, game = (self.positions, self.seats, self.streams, self.tickets), self.setup.game
        while True:
            games, *shown = episodes.waiting(games, *boards)
            if not len(games):
                return
            actions = self.opponents.ask(self.facing, games, View(game, *shown))
            if not episodes.play_replies(games, actions, game.rules, self.positions):
                return

    def _meet_afresh(self) -> None:
        """Show the opponents every game as a new one."""
        self.tickets = make_ticket(new_ids() + 2 * self.everyone, 0)
