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
    """What a `Batch` returns: new arrays, with a row for each game.

    Attributes:
        observations: What the player now to move sees.
        masks: Shape (n, pits): 1 for each of that player's legal actions.
        turns: The player now to move, 0 or 1.
        rewards: Shape (n, 2): what this step gave player 0 and player 1.
        terminated: Whether this step ended the game.
        illegal_move: Whether this step's action was illegal.
        truncated: Whether this step reached `max_episode_steps`.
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

    Iterating gives the states, and `agent.act_batch(batch)` gives an agent's moves.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        num_envs: How many games.
        autoreset: Whether a game that ends starts again within the same step. If not, it stays as
            it is and ignores its actions.
        threads: How many cores to use. The default is all.
        **options: The game's rule options, `max_episode_steps`, and the keywords of `GameEnv` other
            than `exact_values`.

    Raises:
        ValueError: If an option is unknown, or a value is out of range.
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
        """Start every game.

        Args:
            seed: An integer for the whole batch, or a list with one for each game.
            options: `{"position": start}` gives one start for all, or a list or `States` with one
                each.
        """
        position = checked_options(options, "position").get("position")
        return self._result(self._games.reset(seed, position).step)

    def step(self, actions: Any) -> BatchStep:
        """Play one move in each game. A step that raises leaves every game as it was.

        Args:
            actions: An integer for each game, for whoever is to move in it.

        Raises:
            ValueError: If an action is outside the action space.
            IllegalMoveError: If one is illegal, under `on_illegal="raise"`.
        """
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
