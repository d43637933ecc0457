"""The two-player batch, for self-play."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.agent import Agent
from oware_env._batch.games import Games, Seeds
from oware_env._batch.setup import Setup, checked_options
from oware_env._batch.step import NO_AUTORESET, SAME_STEP, Step
from oware_env._core.game import Game
from oware_env._core.state import State
from oware_env._core.states import States
from oware_env._support.checks import flag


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
        self._games = Games(
            Setup(game, Batch, True, **options),
            num_envs,
            autoreset=SAME_STEP if flag("autoreset", autoreset) else NO_AUTORESET,
            max_episode_steps=limit,
            threads=threads,
        )
        self.game = self._games.setup.game
        self.num_envs = self._games.count

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> BatchStep:
        """Start every game. `options["position"]` is one start for all, or a list or States."""
        position = checked_options(options, "position").get("position")
        return self._result(self._games.reset(seed, position).step)

    def step(self, actions: Any) -> BatchStep:
        """Play an action in each game. A step that raises leaves every game as it was."""
        return self._result(self._games.step(actions).step)

    @property
    def positions(self) -> tuple[State, ...]:
        """The current states, one by one."""
        return tuple(self.states)

    @property
    def states(self) -> States:
        """The current states, as arrays."""
        return self._games.states()

    def __len__(self) -> int:
        return self.num_envs

    def __iter__(self) -> Iterator[State]:
        return iter(self.states)

    def _ask(self, agent: Agent) -> NDArray[np.int64]:
        return self._games.ask(agent)

    def _result(self, out: Step) -> BatchStep:
        return BatchStep(
            observations=self._games.observations(out),
            masks=out.masks,
            turns=out.seats,
            rewards=out.rewards.reshape(-1, 2),
            terminated=out.terminated,
            illegal_move=out.illegal,
            truncated=out.truncated,
        )
