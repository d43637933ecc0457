"""Many two-player games as arrays: the ground that every batch stands on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.agent import Agent
from oware_env._agents.view import View
from oware_env._core.encodings import observe_batch
from oware_env._core.game import illegal_move
from oware_env._core.state import State
from oware_env._core.states import MOST_STATES, States, trusted_states
from oware_env._envs.base import NotStartedError
from oware_env._envs.setup import Setup
from oware_env._support.checks import InputTypeError, checked_seed, shown, whole_number
from oware_env._support.identifiers import new_ids
from oware_env._support.memory import require_memory
from oware_env._support.threads import checked_threads, using_threads
from oware_env.kernels import episodes
from oware_env.kernels.arrays import Flags
from oware_env.kernels.bits import Positions, pack_positions, unpack_position
from oware_env.kernels.chance import Words, first_seed, new_streams
from oware_env.kernels.episodes import Indices
from oware_env.kernels.lines import Replayed, begin_lines, new_lines
from oware_env.kernels.observe import Floats, Masks

Seeds = int | Sequence[int | None] | None


def checked_limit(steps: int | None) -> int | None:
    """As in `gymnasium.make`, -1 lifts the limit that an ID has."""
    return (
        None
        if steps is None or (type(steps) is int and steps == -1)
        else whole_number("max_episode_steps", steps, 1)
    )


class Boards:
    """A row a game. One that is `cut_short` has `finished` by running out of steps alone."""

    _CHANGING: tuple[str, ...] = (
        "positions",
        "streams",
        "tickets",
        "steps",
        "finished",
        "cut_short",
    )
    _REPLACED: tuple[str, ...] = ("started", "lines")  # Never changed in place, so not copied.

    def __init__(self, setup: Setup, count: int, threads: int | None, limit: int | None) -> None:
        self.setup = setup
        self.count = whole_number("the number of environments", count, 1, MOST_STATES)
        # Two steps' observations are alive at once, beside the games and their copies.
        each = 8 * setup.layout.size + 200
        if setup.end_on_repetition:
            each += sum(part.nbytes for part in new_lines(1))
        require_memory(f"{self.count:,} environments", self.count * each)
        self.lines = new_lines(self.count) if setup.end_on_repetition else None
        self.everyone = np.arange(self.count, dtype=np.int64)
        self._usual_start = self._start_positions(setup.position)
        self.positions = np.resize(self._usual_start, (self.count, self._usual_start.shape[1]))
        self.tickets = np.zeros(self.count, np.int64)
        self.streams = new_streams(None, self.count)
        self.finished = np.zeros(self.count, np.bool_)
        self.cut_short = np.zeros(self.count, np.bool_)
        self.steps = np.zeros(self.count, np.int64)
        self.started, self._limit = False, checked_limit(limit)
        self._threads = checked_threads(threads)

    @contextmanager
    def changing(self) -> Iterator[Positions]:
        """Run a step or a reset, undoing it if it fails part-way. Yields the positions before."""
        kept = {name: getattr(self, name) for name in self._CHANGING}
        replaced, lines = {name: getattr(self, name) for name in self._REPLACED}, self.lines
        try:
            vars(self).update({name: array.copy() for name, array in kept.items()})
            self.lines = lines and lines._replace(heads=lines.heads.copy()).with_room()
            with using_threads(self._threads):
                yield kept["positions"]
        except BaseException:
            vars(self).update(kept | replaced)
            raise

    def reset(self, seed: Seeds, position: Any = None, games: Indices | None = None) -> None:
        """Seed and restart `games`, or all, from `position`: one for all, or a list of one each."""
        if games is not None and len(games) < self.count:
            self.require_started("a partial reset")
        games = self.everyone if games is None else games
        starts = None if position is None else self._start_positions(position)
        if isinstance(seed, list | tuple | np.ndarray):
            seeds = self._one_each("seeds", seed)
            for game in games:
                if seeds[game] is not None:
                    self.streams[game] = new_streams(checked_seed(seeds[game]), 1)[0]
        elif seed is not None:
            first = first_seed(whole_number("seed", seed, 0))
            self.streams[games] = new_streams(first, self.count)[games]
        self.restart(games, starts)
        self.started = True

    def restart(self, games: Indices, starts: Positions | None = None) -> None:
        setup, given = self.setup, self._usual_start if starts is None else starts
        episodes.restart_each(games, given, new_ids(), self.positions, self.finished, self.tickets)
        self.steps[games] = self.cut_short[games] = 0
        if starts is None and setup.opening_moves:
            rules = setup.game.rules
            episodes.play_openings(games, setup.opening_moves, rules, self.positions, self.streams)
        if self.lines:
            begin_lines(self.lines, games, self.positions)

    def checked(self, actions: Any) -> Indices:
        """A copy of a step's actions, whose range the kernels will check."""
        self.require_started("step()")
        actions = np.asarray(actions)
        if actions.shape != (self.count,):
            raise ValueError(f"actions must have shape ({self.count},), not {actions.shape}")
        if actions.dtype.kind not in "iu":
            raise InputTypeError(
                f"actions must be whole numbers from 0 to {self.setup.game.pits - 1}, "
                f"not {actions.dtype} values such as {shown(actions[0])}"
            )
        if actions.dtype == np.uint64:  # The largest would wrap round.
            self._check_range(actions)
        return np.array(actions, np.int64)

    def move(self, actions: Indices, idle: Flags) -> Flags:
        """Play an action in each game that is not idle, and return which were illegal."""
        illegal, terms = np.zeros_like(idle), (self.setup.game.rules, self.setup.on_illegal)
        boards = idle, self.positions, self.streams, illegal
        if episodes.play_all(*terms, actions, boards, self.lines):
            self.judge(actions, illegal)
        return illegal

    def judge(self, actions: Indices, illegal: Flags) -> None:
        """Raise for actions that a kernel refused, unless they are to be forfeited or replaced."""
        self._check_range(actions)
        if self.setup.on_illegal == episodes.RAISE:
            game = int(illegal.argmax())
            raise illegal_move(self.state(game), actions[game], f"environment {game}: ")

    def reward(
        self, before: Positions, players: Indices, illegal: Flags, idle: Flags
    ) -> NDArray[np.float32]:
        """What `players` earned since `before`. Marks the games that have finished."""
        rewards = np.empty(self.count, np.float32)
        terms = self.setup.on_illegal, self.setup.capture_reward
        episodes.reward_each(
            before, self.positions, players, illegal, *terms, idle, rewards, self.finished
        )
        return rewards

    def truncate(self, idle: Flags) -> Flags:
        """Count a step, and mark the games out of time: as in TimeLimit, ended ones too."""
        self.steps += ~idle
        if self._limit is None:
            return np.zeros(self.count, np.bool_)
        truncated = (self.steps >= self._limit) & ~idle
        self.cut_short |= truncated & ~self.finished
        self.finished |= truncated
        return truncated

    def observe(self, players: Indices, games: Any = slice(None)) -> tuple[Floats, Masks]:
        rules, layout = self.setup.game.rules, self.setup.layout
        observations, masks = observe_batch(self.positions[games], rules, layout, players[games])
        # A forfeited game is still live on the board.
        masks[(self.finished[games] > self.cut_short[games]).nonzero()[0]] = 0
        return observations, masks

    def ask(self, agent: Agent, tickets: Words) -> Indices:
        """An agent's action for each game, or 0, which will be ignored, for a finished one."""
        self.require_started("asking an agent to move")
        live = ~self.finished if self.finished.any() else slice(None)
        tickets, actions = tickets[live], np.zeros(self.count, np.int64)
        view = self.view(
            self.everyone[live], self.positions[live], agent._noise(len(tickets)), tickets
        )
        actions[live] = agent._answers(view)
        return actions

    def view(self, games: Indices, *shown: Any) -> View:
        game = self.setup.game
        return View(game, *shown, _lines=self.lines and Replayed(self.lines, games, game.rules))

    def state(self, game: int) -> State:
        return self.setup.game._state(unpack_position(self.positions[game]))

    def states(self) -> States:
        self.require_started("asking for positions")
        return trusted_states(self.setup.game, self.positions)  # A step works on a copy.

    def require_started(self, what: str) -> None:
        if not self.started:
            raise NotStartedError(f"call reset() before {what}")

    def _check_range(self, actions: NDArray[Any]) -> None:
        for game in np.flatnonzero((actions < 0) | (actions >= self.setup.game.pits)).tolist():
            whole_number(
                f"the action for environment {game}", actions[game], 0, self.setup.game.pits - 1
            )

    def _start_positions(self, position: Any) -> Positions:
        if isinstance(position, States):
            states = States(self._one_each("positions", position), self.setup.game)
            for row in np.flatnonzero(states.over):
                raise ValueError(f"cannot start from row {row}: the game is over in {states[row]}")
            return states.packed.copy()
        if isinstance(position, list | tuple):
            starts = map(self.setup.live_state, self._one_each("positions", position))
            return pack_positions([state.packed for state in starts])
        return pack_positions([self.setup.live_state(position).packed])

    def _one_each(self, what: str, values: Any) -> Any:
        if len(values) != self.count:
            raise ValueError(f"expected {self.count} {what}, one an environment, not {len(values)}")
        return values
