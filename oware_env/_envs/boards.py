"""Many two-player games as arrays: the ground that every batch stands on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from oware_env._agent import Actions, checked_seed
from oware_env._checks import InputTypeError, shown, whole_number
from oware_env._envs.setup import Setup
from oware_env._game import illegal_move
from oware_env._kernels import episodes
from oware_env._kernels.bits import PITS, Positions, pack_positions, unpack_position
from oware_env._kernels.chance import new_streams
from oware_env._kernels.episodes import NONE_FOUND, Flags, Indices
from oware_env._kernels.observe import Floats, Masks
from oware_env._observations import observe_batch
from oware_env._state import State
from oware_env._threads import checked_threads, using_threads

Seeds = int | Sequence[int | None] | None
MOST_GAMES = 10**8


class Boards:
    """Positions, random streams and finished flags, a row a game."""

    _CHANGING: tuple[str, ...] = ("positions", "streams", "finished")

    def __init__(self, setup: Setup, count: int, threads: int | None) -> None:
        if setup.end_on_repetition and setup.game.name == "oware":
            raise ValueError(
                "a batch keeps no history, so it cannot honour end_on_repetition=True: use the "
                "single environment, or make_vec(..., vectorization_mode='sync')"
            )
        self.setup = setup
        self.count = whole_number("the number of environments", count, 1, MOST_GAMES)
        self.everyone = np.arange(self.count, dtype=np.int64)
        self.positions = np.repeat(pack_positions([setup.start._position]), self.count, axis=0)
        self.streams = new_streams(None, self.count)
        self.finished = np.zeros(self.count, np.bool_)
        self.started = False
        self._usual_start = pack_positions([setup.start._position])
        self._threads = checked_threads(threads)

    @contextmanager
    def changing(self) -> Iterator[Positions]:
        """Run a step or a reset, undoing it if it fails part-way. Yields the positions before."""
        kept = {name: getattr(self, name) for name in self._CHANGING}
        started = self.started
        try:
            vars(self).update({name: array.copy() for name, array in kept.items()})
            with using_threads(self._threads):
                yield kept["positions"]
        except BaseException:
            vars(self).update(kept, started=started)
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
            self.streams[games] = new_streams(checked_seed(seed), self.count)[games]  # type: ignore[arg-type]
        self.restart(games, starts)
        self.started = True

    def restart(self, games: Indices, starts: Positions | None = None) -> None:
        setup, given = self.setup, self._usual_start if starts is None else starts
        episodes.restart_each(games, given, self.positions, self.finished)
        if starts is None and setup.opening_moves:
            rules = setup.game._rules
            episodes.play_openings(games, setup.opening_moves, rules, self.positions, self.streams)

    def move(self, actions: Any) -> Flags:
        """Play an action in each unfinished game, and return which were illegal."""
        self.require_started("step()")
        actions, illegal = self._checked_actions(actions), np.zeros(self.count, np.bool_)
        rules = self.setup.game._rules
        refused = episodes.play_all(actions, rules, self.finished, self.positions, illegal)
        if refused and self.setup.raises:
            game = int(illegal.argmax())
            raise illegal_move(self.state(game), actions[game], f"environment {game}: ")
        return illegal

    def reward(self, before: Positions, players: Indices, illegal: Flags) -> NDArray[np.float32]:
        """What `players` earned since `before`. Marks the games that have finished."""
        rewards, shaping = np.empty(self.count, np.float32), self.setup.capture_reward
        episodes.reward_each(
            before, self.positions, players, illegal, shaping, rewards, self.finished
        )
        return rewards

    def observe(self, players: Indices | None, games: Any = slice(None)) -> tuple[Floats, Masks]:
        observers = None if players is None else players[games]
        rules, size = self.setup.game._rules, self.setup.size
        observations, masks = observe_batch(self.positions[games], rules, size, observers)
        masks[self.finished[games].nonzero()[0]] = 0  # A forfeited game is still live on the board.
        return observations, masks

    def state(self, game: int) -> State:
        return self.setup.game._state(unpack_position(self.positions[game]))

    def states(self) -> tuple[State, ...]:
        self.require_started("asking for positions")
        return tuple(self.state(game) for game in range(self.count))

    def require_started(self, what: str) -> None:
        if not self.started:
            raise ResetNeeded(f"call reset() before {what}")

    def _checked_actions(self, given: Any) -> Actions:
        actions = np.asarray(given)
        if actions.shape != (self.count,):
            raise ValueError(f"actions must have shape ({self.count},), not {actions.shape}")
        if actions.dtype.kind not in "iu":
            raise InputTypeError(
                f"actions must be whole numbers from 0 to {PITS - 1}, "
                f"not {actions.dtype} values such as {shown(actions[0])}"
            )
        # Always a copy: the caller's array could change between this check and its use.
        checked = np.array(actions, np.int64)
        if (game := episodes.first_out_of_range(checked)) != NONE_FOUND:
            whole_number(f"the action for environment {game}", actions[game], 0, PITS - 1)
        return checked

    def _start_positions(self, position: Any) -> Positions:
        if isinstance(position, list | tuple):
            states = map(self.setup.live_state, self._one_each("positions", position))
            return pack_positions([state._position for state in states])
        return pack_positions([self.setup.live_state(position)._position])

    def _one_each(self, what: str, values: Any) -> Any:
        if len(values) != self.count:
            raise ValueError(f"expected {self.count} {what}, one an environment, not {len(values)}")
        return values
