"""Many two-player games as arrays: the ground that every batch stands on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from oware_env._core.encodings import observe_batch
from oware_env._core.game import illegal_move
from oware_env._core.state import State
from oware_env._core.states import MOST_STATES, States, trusted_states
from oware_env._envs.setup import Setup
from oware_env._support.checks import InputTypeError, checked_seed, shown, whole_number
from oware_env._support.identifiers import new_ids
from oware_env._support.memory import require_memory
from oware_env._support.threads import checked_threads, using_threads
from oware_env.kernels import episodes
from oware_env.kernels.arrays import Flags
from oware_env.kernels.bits import PITS, Positions, pack_positions, unpack_position
from oware_env.kernels.chance import new_streams
from oware_env.kernels.episodes import Indices
from oware_env.kernels.observe import Floats, Masks

Seeds = int | Sequence[int | None] | None


class Boards:
    """Positions, random streams, finished flags and agents' tickets, a row a game."""

    _CHANGING: tuple[str, ...] = ("positions", "streams", "finished", "tickets")

    def __init__(self, setup: Setup, count: int, threads: int | None) -> None:
        if setup.end_on_repetition and setup.game.name == "oware":
            raise ValueError(
                "a batch keeps no history, so it cannot honour end_on_repetition=True: use the "
                "single environment, or make_vec(..., vectorization_mode='sync')"
            )
        self.setup = setup
        self.count = whole_number("the number of environments", count, 1, MOST_STATES)
        # Two steps' observations are alive at once, beside the games and their copies.
        require_memory(f"{self.count:,} environments", self.count * (8 * setup.layout.size + 200))
        self.everyone = np.arange(self.count, dtype=np.int64)
        self._usual_start = self._start_positions(setup.position)
        self.positions = np.resize(self._usual_start, (self.count, self._usual_start.shape[1]))
        self.tickets = np.zeros(self.count, np.int64)
        self.streams = new_streams(None, self.count)
        self.finished = np.zeros(self.count, np.bool_)
        self.started = self._forfeits = False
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
        episodes.restart_each(games, given, new_ids(), self.positions, self.finished, self.tickets)
        if starts is None and setup.opening_moves:
            rules = setup.game.rules
            episodes.play_openings(games, setup.opening_moves, rules, self.positions, self.streams)

    def move(self, actions: Any) -> Flags:
        """Play an action in each unfinished game, and return which were illegal."""
        self.require_started("step()")
        actions, illegal = self._integers(np.asarray(actions)), np.zeros(self.count, np.bool_)
        given, rules = np.array(actions, np.int64), self.setup.game.rules
        if not episodes.play_all(given, rules, self.finished, self.positions, illegal):
            return illegal
        for game in np.flatnonzero((given < 0) | (given >= PITS)).tolist():
            whole_number(f"the action for environment {game}", actions[game], 0, PITS - 1)
        self._forfeits = True
        if self.setup.raises:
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

    def observe(self, players: Indices, games: Any = slice(None)) -> tuple[Floats, Masks]:
        rules, layout = self.setup.game.rules, self.setup.layout
        observations, masks = observe_batch(self.positions[games], rules, layout, players[games])
        if self._forfeits:  # A forfeited game is still live on the board.
            masks[self.finished[games].nonzero()[0]] = 0
        return observations, masks

    def state(self, game: int) -> State:
        return self.setup.game._state(unpack_position(self.positions[game]))

    def states(self) -> States:
        self.require_started("asking for positions")
        return trusted_states(self.setup.game, self.positions)  # A step works on a copy.

    def require_started(self, what: str) -> None:
        if not self.started:
            raise ResetNeeded(f"call reset() before {what}")

    def _integers(self, actions: NDArray[Any]) -> NDArray[Any]:
        if actions.shape != (self.count,):
            raise ValueError(f"actions must have shape ({self.count},), not {actions.shape}")
        if actions.dtype.kind not in "iu":
            raise InputTypeError(
                f"actions must be whole numbers from 0 to {PITS - 1}, "
                f"not {actions.dtype} values such as {shown(actions[0])}"
            )
        return actions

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
