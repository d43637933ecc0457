"""Judging moves: exactly where the solver reaches, and by the engine's estimate elsewhere."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oware_agents._exact.boards import seeds_on
from oware_agents._exact.moves import Flags, Numbers
from oware_agents._exact.solver import (
    Solver,
    Values,
    checked_table_seeds,
    has_exact_values,
    reach_of,
    solver_for,
)
from oware_env._checks import whole_number
from oware_env._game import Game
from oware_env._kernels.bits import PITS, Positions, columns, unpack_position
from oware_env._names import make_agent
from oware_env._notation import move_letter
from oware_env._state import State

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


class Judge:
    def __init__(
        self, game: Game, table_seeds: int | None, estimate_nodes: int, solvable: bool = True
    ) -> None:
        self.game, self._table_seeds = game, checked_table_seeds(table_seeds)
        self._nodes = whole_number("estimate_nodes", estimate_nodes, 1, 10**9)
        solvable = solvable and has_exact_values(game)
        self._reach = reach_of(game, self._table_seeds) if solvable else -1

    def is_exact(self, positions: Positions) -> Flags:
        return np.less_equal(seeds_on(columns(positions)), self._reach)

    def verdicts(self, positions: Positions, actions: Numbers) -> Verdicts:
        exact = self.is_exact(positions)
        values = np.full((len(positions), PITS), np.nan, np.float32)
        if exact.any():
            values[exact] = self._solver.results(positions[exact])
        for row in np.flatnonzero(~exact):
            for action, value in self._engine.analyse(self._state(positions[row])).values.items():
                values[row, action] = value
        best, worst = np.nanmax(values, 1), np.nanmin(values, 1)
        cost = best - values[np.arange(len(values)), actions]
        return Verdicts(values, exact, best - worst >= _SERIOUS, cost >= _SERIOUS)

    def mistake(
        self, words: Numbers, index: int, action: int, values: Values, exact: bool
    ) -> Mistake:
        state, number = self._state(words), int if exact else float
        by_action: Any = {a: number(values[a]) for a in self.game.legal_moves(state)}
        return Mistake(state, int(index), int(action), by_action, bool(exact))

    def _state(self, words: Numbers) -> State:
        return self.game._state(unpack_position(words))

    @functools.cached_property
    def _solver(self) -> Solver:
        return solver_for(self.game, self._table_seeds)

    @functools.cached_property
    def _engine(self) -> Any:
        return make_agent(f"engine:{self._nodes}nodes", self.game)
