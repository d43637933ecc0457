"""The two-player batch, for self-play."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.agent import Agent
from oware_env._core.game import Game
from oware_env._core.state import State
from oware_env._core.states import States
from oware_env._envs.boards import Boards, Seeds
from oware_env._envs.setup import Setup, checked_options
from oware_env._support.checks import flag
from oware_env.kernels.bits import Positions, columns, turn_of
from oware_env.kernels.episodes import pass_turns


class BatchStep(NamedTuple):
    """What a Batch returns: new arrays, a row a game.

    `observations`, `masks` and `turns` are for the player now to move. `rewards` has a column for
    each player. `terminated`, `illegal_move` and `truncated` mark what this step did.
    """

    observations: Any
    masks: NDArray[np.int8]
    turns: NDArray[np.int64]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    illegal_move: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class Batch:
    """Many games at once, with both seats played by the caller: a step is one move in each.

    With `autoreset`, a game that ends starts again within the same step. Without it, a finished
    game stays as it is and ignores its actions. Iterating gives the states, and
    `agent.act_batch(batch)` gives an agent's moves. Other options are the environments'.
    """

    def __init__(
        self,
        game: Game | str,
        num_envs: int,
        *,
        autoreset: bool = True,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        limit = options.pop("max_episode_steps", None)
        if options.get("exact_values"):
            raise ValueError("a Batch has no infos, so it cannot honour exact_values=True")
        self._boards = Boards(Setup(game, Batch, True, **options), num_envs, threads, limit)
        self._autoreset = flag("autoreset", autoreset)
        self.game = self._boards.setup.game
        self.num_envs = self._boards.count

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> BatchStep:
        """Start every game. `options["position"]` is one start for all, or a list or States."""
        with self._boards.changing():
            self._boards.reset(seed, checked_options(options, "position").get("position"))
            rewards, none = np.zeros((self.num_envs, 2), np.float32), self._boards.finished
            return self._result(rewards, none.copy(), none.copy(), none.copy())

    def step(self, actions: Any) -> BatchStep:
        boards = self._boards
        actions, idle = boards.checked(actions), boards.finished
        with boards.changing() as before:
            illegal = boards.move(actions, idle)
            earned = boards.reward(before, _turns(before), illegal, idle)
            rewards = np.empty((self.num_envs, 2), np.float32)
            pass_turns(before, boards.positions, earned, boards.tickets, rewards)
            terminated = boards.finished & ~idle
            truncated = boards.truncate(idle)
            if self._autoreset:
                boards.restart(boards.finished.nonzero()[0])
            return self._result(rewards, terminated, illegal, truncated)

    @property
    def positions(self) -> tuple[State, ...]:
        """The current states, one by one."""
        return tuple(self.states)

    @property
    def states(self) -> States:
        return self._boards.states()

    def __len__(self) -> int:
        return self.num_envs

    def __iter__(self) -> Iterator[State]:
        return iter(self.states)

    def _ask(self, agent: Agent) -> NDArray[np.int64]:
        return self._boards.ask(agent, self._boards.tickets)

    def _result(self, rewards: Any, terminated: Any, illegal: Any, truncated: Any) -> BatchStep:
        boards, turns = self._boards, _turns(self._boards.positions)
        observations, masks = boards.observe(turns)
        masks[boards.cut_short.nonzero()[0]] = 0
        observations = boards.setup.shown(observations, masks)
        return BatchStep(observations, masks, turns, rewards, terminated, illegal, truncated)


def _turns(positions: Positions) -> NDArray[np.int64]:
    return np.asarray(turn_of(columns(positions)))
