"""A batch in which one seat of each game is played by an opponent."""

from typing import Any, NamedTuple

import numpy as np

from oware_env._envs.boards import Boards
from oware_env._envs.opponents import START_ATTEMPTS, Opponents, checked_seat, no_move_left
from oware_env._envs.setup import Setup
from oware_env._support.identifiers import new_ids
from oware_env._support.threads import Halt, spread
from oware_env.kernels import episodes
from oware_env.kernels.arrays import Flags
from oware_env.kernels.bits import Positions, columns, is_over
from oware_env.kernels.chance import Words
from oware_env.kernels.episodes import Indices
from oware_env.kernels.exchange import exchange_part
from oware_env.kernels.observe import Floats, Masks
from oware_env.kernels.tickets import make_ticket, ticket_id

_SECONDS_A_GAME = 1.2e-7


class Step(NamedTuple):
    illegal: Flags
    rewards: Floats
    observations: Floats
    masks: Masks


class Versus(Boards):
    """`seats` holds each learner's seat, and `facing` the index of its opponent."""

    _CHANGING = (*Boards._CHANGING, "seats", "facing", "_met_at")
    _REPLACED = (*Boards._REPLACED, "opponents")

    def __init__(
        self,
        setup: Setup,
        count: int,
        threads: int | None,
        limit: int | None,
        opponent: Any,
        seat: int | str,
    ) -> None:
        super().__init__(setup, count, threads, limit)
        self.chosen_seat = checked_seat(seat)
        self.opponents = Opponents.given(opponent, setup)
        self.seats = np.zeros(self.count, np.int64)
        self.facing = np.zeros(self.count, np.int64)
        self._met_at = np.zeros(self.count, np.int64)  # The step at which each game got its ID.

    def set_opponent(self, opponent: Any) -> None:
        """Draw new games from this mix. Those in progress keep their opponents."""
        old, new = self.opponents, Opponents.given(opponent, self.setup)
        self.opponents = new.with_earlier(old.mix + old.earlier)
        if self.started:
            self.facing = self.facing + len(new.mix)
        self.drop_idle_opponents()

    def drop_idle_opponents(self) -> None:
        if self.opponents.earlier:
            self.opponents, self.facing = self.opponents.without_idle(self.facing)

    def changing(self) -> Any:
        self.drop_idle_opponents()  # Not within a step, which may have to be undone.
        return super().changing()

    def meet_afresh(self) -> None:
        """Show agents every game as a new one."""
        self.tickets = make_ticket(new_ids() + 2 * self.everyone, 0)
        self._met_at[:] = self.steps

    def restart(self, games: Indices, starts: Positions | None = None) -> None:
        for _ in range(START_ATTEMPTS):
            self._deal(games, starts)
            self._let_reply(games)
            if not len(games := games[is_over(columns(self.positions.take(games, 0)))]):
                return
        self._deal(games, starts)
        raise no_move_left(self.state(games[0]))

    def exchange(self, before: Positions, actions: Indices, idle: Flags) -> Step:
        """Play the learners' moves and the replies. Idle games had finished, and start again."""
        if len(restarting := idle.nonzero()[0]):
            self._deal(restarting)
        if (calls := self.opponents.calls) is None:
            illegal = self.move(actions, idle)
            self._let_reply(self.everyone)
            step = Step(
                illegal, self.reward(before, self.seats, illegal, idle), *self.observe(self.seats)
            )
        else:
            step = self._in_one_pass(calls, actions, before, idle)
        self.start_again(restarting[self.finished[restarting]], step)
        return step

    def start_again(self, games: Indices, step: Step) -> None:
        """Restart some finished games, and put their first observations in `step`."""
        if len(games):
            self.restart(games)
            step.observations[games], step.masks[games] = self.observe(self.seats, games)

    def infos(self, illegal: Flags, masks: Masks, games: Any = slice(None)) -> dict[str, Any]:
        """The learners' infos in `games`, as arrays."""
        infos = {
            "action_mask": masks[games],
            "illegal_move": illegal[games],
            "seat": self.seats[games].copy(),
            "opponent": self.opponents.entries[self.facing[games]],
        }
        if self.setup.exact_values:
            infos["exact_values"] = self.setup.values_of(self.positions[games], masks[games])
        return infos

    def learners_tickets(self) -> Words:
        return make_ticket(ticket_id(self.tickets) + 1, self.steps > self._met_at)

    def _in_one_pass(self, calls: Indices, *given: Any) -> Step:
        """Each thread takes its games from the learner's move to the observation."""
        setup, count, refused = self.setup, self.count, []
        code, size, shape = setup.layout
        terms = setup.game.rules, code, setup.on_illegal, setup.capture_reward
        boards = self.positions, self.streams, self.finished, self.seats, self.facing
        illegal, rewards = np.zeros(count, np.bool_), np.empty(count, np.float32)
        seen = np.empty((count, size), np.float32)
        masks = np.empty((count, setup.game.pits), np.int8)
        results = illegal, rewards, seen, masks

        def work(part: slice, _halt: Halt) -> None:
            arrays = given, boards, results, self.lines and self.lines.part(part)
            refused.append(exchange_part(part.start, part.stop, terms, calls, *arrays))

        spread(work, count, _SECONDS_A_GAME)
        if any(refused):
            self.judge(given[0], illegal)
            masks[self.finished.nonzero()[0]] = 0
        return Step(illegal, rewards, seen.reshape(count, *shape), masks)

    def _deal(self, games: Indices, starts: Positions | None = None) -> None:
        super().restart(games, starts)
        self._met_at[games] = 0
        episodes.draw_seats(self.chosen_seat, games, self.streams, self.seats)
        self.opponents.draw(games, self.streams, self.facing)

    def _let_reply(self, games: Indices) -> None:
        boards, game = (self.positions, self.seats, self.streams, self.tickets), self.setup.game
        while True:
            games, *shown = episodes.waiting(games, *boards)
            if not len(games):
                return
            actions = self.opponents.ask(self.facing, games, self.view(games, *shown))
            if not episodes.play_replies(games, actions, game.rules, self.positions, self.lines):
                return
