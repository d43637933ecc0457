"""A batch in which one seat of each game is played by an opponent."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._core.states import States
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
from oware_env.kernels.lines import RING, Lines, Replayed, first_positions, new_lines
from oware_env.kernels.observe import Floats, Masks
from oware_env.kernels.tickets import make_ticket, ticket_id

_SAVED = ("positions", "streams", "seats", "facing", "steps", "finished", "cut_short")
_SECONDS_A_GAME = 1.2e-7


class Step(NamedTuple):
    illegal: Flags
    rewards: Floats
    observations: Floats
    masks: Masks


class Versus(Boards):
    """`seats` holds each learner's seat, and `facing` the index of its opponent in the mix."""

    _CHANGING = (*Boards._CHANGING, "seats", "facing", "_learners", "_met_at")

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
        self._chosen_seat = checked_seat(seat)
        self.opponents = Opponents(opponent, setup)
        self.seats = np.zeros(self.count, np.int64)
        self.facing = np.zeros(self.count, np.int64)
        self._learners = np.zeros(self.count, np.int64)  # IDs that outlast a change of opponent.
        self._met_at = np.zeros(self.count, np.int64)  # The step at which each got its ID.

    def set_opponent(self, opponent: Any) -> None:
        replaced, self.opponents = self.opponents, Opponents(opponent, self.setup)
        self.opponents.draw(self.everyone, self.streams, self.facing)
        self._meet_afresh()
        replaced.close()

    def snapshot(self) -> dict[str, NDArray[Any]]:
        self.require_started("snapshot()")
        return {name: array.copy() for name, array in self._saved().items()}

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Check and take up saved games, each of which waits for the learner or has finished."""
        saved = {name: np.zeros_like(getattr(self, name)) for name in _SAVED[4:]} | dict(saved)
        self.lines = self.lines and new_lines(self.count)  # The old ones stay, in case this fails.
        for name, array in self._saved().items():
            found = np.asarray(saved.get(name))
            if (found.dtype, found.shape) != (array.dtype, array.shape):
                raise ValueError(f"the saved {name} must be {array.dtype} of shape {array.shape}")
            array[:] = found
        states = States.from_packed(self.setup.game, self.positions)
        astray = ~self.finished & (states.over | (states.turns != self.seats))
        if self.lines:
            astray |= self._lines_astray(self.lines)
        for row in np.flatnonzero(astray | (self.seats < 0) | (self.seats > 1)):
            raise ValueError(f"the saved game {states[row]} is damaged")
        self.facing[:] = self.facing.clip(0, len(self.opponents.agents) - 1)
        self._meet_afresh()
        self._learners[:], self._met_at[:] = self.tickets, self.steps
        self.started = True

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
            "opponent": self.facing[games].copy(),
        }
        if self.setup.exact_values:
            infos["exact_values"] = self.setup.values_of(self.positions[games], masks[games])
        return infos

    def learners_tickets(self) -> Words:
        return make_ticket(ticket_id(self._learners) + 1, self.steps > self._met_at)

    def _saved(self) -> dict[str, NDArray[Any]]:
        lines = self.lines._asdict() if self.lines else {}
        return {name: getattr(self, name) for name in _SAVED} | lines

    def _lines_astray(self, lines: Lines) -> Flags:
        """The games whose saved moves are not legal, or do not lead to their positions."""
        States.from_packed(self.setup.game, first_positions(lines))
        if (astray := (lines.lengths < 0) | (lines.lengths > RING)).any():
            return astray
        replayed = Replayed(lines, self.everyone, self.setup.game.rules)
        ends, lengths = zip(*((line[-1], len(line) - 1) for line in replayed), strict=True)
        return (lines.lengths != lengths) | (~self.finished & (self.positions != ends).any(1))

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
        self._learners[games], self._met_at[games] = self.tickets[games], 0
        episodes.draw_seats(self._chosen_seat, games, self.streams, self.seats)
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

    def _meet_afresh(self) -> None:
        """Show the opponents every game as a new one."""
        self.tickets = make_ticket(new_ids() + 2 * self.everyone, 0)
