"""Judging moves: exactly where the solver reaches, and by the engine's estimate elsewhere."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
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
from oware_env import Game, State, States, make_agent
from oware_env._support.checks import whole_number
from oware_env.kernels.arrays import ILLEGAL, Flags, Numbers
from oware_env.notation import move_letter

ESTIMATE_NODES = 20_000
RESULT_WORDS = {1: "win", 0: "draw", -1: "loss"}
_SERIOUS = 0.5  # The least loss of value that counts. Exact values differ by 1 or 2.


@dataclass(frozen=True)
class Mistake:
    """A move that gave away part of the result, after `index` earlier moves of its game.

    `values` are each legal action's: true results if `exact`, else the engine's expected results.
    """

    state: State
    index: int
    action: int
    values: dict[int, float]
    exact: bool

    @property
    def best_moves(self) -> tuple[int, ...]:
        best = max(self.values.values())
        return tuple(action for action, value in self.values.items() if value == best)

    @property
    def cost(self) -> float:
        """The value given away: 2 for turning a win into a loss."""
        return max(self.values.values()) - self.values[self.action]

    def __str__(self) -> str:
        before, after = max(self.values.values()), self.values[self.action]
        better = " or ".join(move_letter(self.state.turn, action) for action in self.best_moves)
        if self.exact:
            was, now = RESULT_WORDS[int(before)], RESULT_WORDS[int(after)]
            return f"Mistake: turns a {was} into a {now}; {better} keeps the {was}."
        return (
            f"Probable mistake (an estimate): the expected result falls from {before:+z.2f} to "
            f"{after:+z.2f}; {better} looks best."
        )


class Verdicts(NamedTuple):
    """For each of some moves: all actions' values, and what they say of the one played."""

    values: Values
    exact: Flags
    mattered: Flags
    mistaken: Flags

    def mistake(self, row: int, state: State, index: int, action: int) -> Mistake:
        number = int if self.exact[row] else float
        values: Any = {a: number(self.values[row, a]) for a in state.game.legal_moves(state)}
        return Mistake(state, int(index), int(action), values, bool(self.exact[row]))


class Judge:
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
