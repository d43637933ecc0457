"""The two-player batch, for self-play."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.agent import Agent
from oware_env._agents.view import View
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
    each player. `terminated` and `illegal_move` mark the games that this step ended.
    """

    observations: NDArray[np.float32]
    masks: NDArray[np.int8]
    turns: NDArray[np.int64]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    illegal_move: NDArray[np.bool_]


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
        if options.get("exact_values"):
            raise ValueError("a Batch has no infos, so it cannot honour exact_values=True")
        self._boards = Boards(Setup(game, Batch, True, **options), num_envs, threads)
        self._autoreset = flag("autoreset", autoreset)
        self.game = self._boards.setup.game
        self.num_envs = self._boards.count

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> BatchStep:
        """Start every game. `options["position"]` is one start for all, or a list or States."""
        with self._boards.changing():
            self._boards.reset(seed, checked_options(options, "position").get("position"))
            rewards, none = np.zeros((self.num_envs, 2), np.float32), self._boards.finished
            return self._result(rewards, none.copy(), none.copy())

    def step(self, actions: Any) -> BatchStep:
        boards = self._boards
        was_finished = boards.finished
        with boards.changing() as before:
            illegal, movers = boards.move(actions), _turns(before)
            earned = boards.reward(before, movers, illegal)
            rewards = np.empty((self.num_envs, 2), np.float32)
            pass_turns(before, boards.positions, earned, boards.tickets, rewards)
            terminated = boards.finished & ~was_finished
            if self._autoreset:
                boards.restart(np.flatnonzero(terminated))
            return self._result(rewards, terminated, illegal)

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
        """An agent's action for each game, or 0, which will be ignored, for a finished one."""
        boards = self._boards
        boards.require_started("asking an agent to move")
        live = ~boards.finished if boards.finished.any() else slice(None)
        positions, tickets = boards.positions[live], boards.tickets[live]
        actions = np.zeros(self.num_envs, np.int64)
        actions[live] = agent._answers(
            View(self.game, positions, agent._noise(len(tickets)), tickets)
        )
        return actions

    def _result(self, rewards: Any, terminated: Any, illegal: Any) -> BatchStep:
        turns = _turns(self._boards.positions)
        return BatchStep(*self._boards.observe(turns), turns, rewards, terminated, illegal)


def _turns(positions: Positions) -> NDArray[np.int64]:
    return np.asarray(turn_of(columns(positions)))
