"""Judging moves: exactly where the solver reaches, and by the engine's estimate elsewhere."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oware_agents._solver.solver import (
    Solver,
    Values,
    checked_table_seeds,
    has_exact_values,
    reach_of,
    solver_for,
)
from oware_env import Game, States, make_agent
from oware_env._support.checks import whole_number
from oware_env.kernels.arrays import ILLEGAL, Flags, Numbers

ESTIMATE_NODES = 20_000
_SERIOUS = 0.5  # The least loss of value that counts. Exact values differ by 1 or 2.


class Verdicts(NamedTuple):
    """For each of some moves: all actions' values, and what they say of the one played."""

    values: Values
    exact: Flags
    critical: Flags  # The legal moves differ in value, or the agent forfeited.
    mistaken: Flags


class Judge:
    """Values moves by the solver if the game is `solvable` and in reach, else by the engine."""

    def __init__(
        self, game: Game, table_seeds: int | None, estimate_nodes: int, solvable: bool = True
    ) -> None:
        self.game, self._table_seeds = game, checked_table_seeds(game, table_seeds)
        self._nodes = whole_number("estimate_nodes", estimate_nodes, 1, 10**9)
        solvable = solvable and has_exact_values(game)
        self._reach = reach_of(game, self._table_seeds) if solvable else -1

    def is_exact(self, states: States) -> Flags:
        return states.boards.sum(1) <= self._reach

    def verdicts(
        self, states: States, actions: Numbers, histories: Sequence[States] | None = None
    ) -> Verdicts:
        """`histories`, which end with the states, put the repetition rule in force.

        The action ILLEGAL is a forfeit, which is always a mistake.
        """
        exact = self.is_exact(states)
        values = np.full((len(states), self.game.pits), np.nan, np.float32)
        if exact.any():
            values[exact] = self._solver.results(states.packed[exact])
        for row in np.flatnonzero(~exact).tolist():
            history = histories[row] if histories else None
            for action, value in self._engine.analyse(states[row], history).values.items():
                values[row, action] = value
        best, worst = np.nanmax(values, 1), np.nanmin(values, 1)
        cost = best - values[np.arange(len(values)), actions]
        mistaken = (cost >= _SERIOUS) | (actions == ILLEGAL)
        return Verdicts(values, exact, (best - worst >= _SERIOUS) | mistaken, mistaken)

    @functools.cached_property
    def _solver(self) -> Solver:
        return solver_for(self.game, self._table_seeds)

    @functools.cached_property
    def _engine(self) -> Any:
        return make_agent(f"engine:{self._nodes}nodes", self.game)
