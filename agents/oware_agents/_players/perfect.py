"""The agent `perfect`, and which of the moves that keep the true result it plays.

The choice rests on true results and on searches of fixed depth, never on the order in which the
solver happened to prove things, so it is the same whatever the caches hold.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_agents._search import Analysis, live
from oware_agents._solver.retrograde import seeds_on
from oware_agents._solver.solver import (
    Moves,
    Solver,
    Values,
    require_reach,
    solver_for,
    solves_quickly,
)
from oware_agents._solver.tables import most_table_seeds
from oware_env import Agent, Game, State, States, View
from oware_env._support.checks import typed_number
from oware_env.kernels.arrays import Flags, Numbers
from oware_env.kernels.bits import Positions, columns
from oware_env.kernels.rng import RandomBits, draw_each


class Perfect(Agent):
    """Always keeps the true result, and raises OutOfReachError where it cannot know it.

    Its table is built when it is made, so that stepping an environment never builds one.
    """

    compiled = True

    def __init__(self, game: Game, seed: int | None = None, table_seeds: int | None = None) -> None:
        super().__init__(game, "perfect" if table_seeds is None else f"perfect:{table_seeds}", seed)
        self._table_seeds = table_seeds
        self._solver = solver_for(self.game, table_seeds)
        self.seconds_a_move = 0.001 if solves_quickly(self.game) else 0.1

    def analyse(self, state: State) -> Analysis:
        """+1, 0 or -1 for each move. The depth is 0: the search has no horizon."""
        before = self._solver.nodes
        return Analysis(self._solver.values(live(self, state)), self._solver.nodes - before, 0)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_solver": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._solver = solver_for(self.game, self._table_seeds)

    def choose(self, view: View) -> Numbers:
        states, reach = view.states, self._solver.reach
        if reach < self.game.total_seeds and not self._solver.within_reach(states.packed).all():
            require_reach(states[states.boards.sum(1).argmax()], reach)
        return _choose(self._solver, view)

    def exact_values(self, states: States) -> Values:
        """+1, 0 or -1 for each action of live states: NaN if it is illegal or out of reach."""
        return self._solver.results(States(states, self.game).packed)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    if argument is None:
        return Perfect(game, seed)
    seeds = typed_number("the table size N of perfect:N", argument, 0, most_table_seeds(game))
    return Perfect(game, seed, seeds)


# Choosing among the moves that keep the result


Scores = NDArray[np.float64]

_SHALLOW_DEPTH = 2  # For choosing among wins, where proofs are short and any win will do.
_FULL_DEPTH = 5
_MOST_SHALLOW_SEEDS = 36  # With more on the board, trying a poor move first costs a long proof.
_OPPONENT_DEPTH = 1  # How far the imagined opponent looks beyond its reply.
_OPPONENT_SLACK = 2.0  # Seeds by which a reply must look worse to be e times less likely.
_TRAP_WORTH = 8.0  # Seeds of estimated margin that a certain mistake is worth.
_MOST_TRAP_SEEDS = 30  # With more on the board, solving every reply takes too long.


def _choose(solver: Solver, view: View) -> Numbers:
    actions = view.masks.argmax(1)
    free = view.masks.sum(1) > 1
    if free.any():
        actions[free] = _choose_freely(solver, view.states.packed[free], view.noise[free])
    return actions


def _choose_freely(solver: Solver, positions: Positions, noise: RandomBits) -> Numbers:
    moves = solver.moves(positions)
    ties = _tie_breaks(noise, solver.game.pits)
    scores = solver.estimates(moves, _SHALLOW_DEPTH)
    if (large := np.greater(seeds_on(columns(positions)), _MOST_SHALLOW_SEEDS)).any():
        scores[large] = solver.estimates(solver.moves(positions[large]), _FULL_DEPTH)
    actions = _best_looking_win(solver, moves, scores + ties)
    if (no_win := actions < 0).any():
        keeps, traps = _defences(solver, positions[no_win])
        defences = solver.moves(positions[no_win])._replace(legal=keeps)
        scores = solver.estimates(defences, _FULL_DEPTH) + _TRAP_WORTH * traps + ties[no_win]
        actions[no_win] = scores.argmax(1)
    return actions


def _tie_breaks(noise: RandomBits, pits: int) -> Scores:
    """A random amount for each action, far smaller than any real difference."""
    streams = noise.copy()
    return np.stack([draw_each(streams) for _ in range(pits)], 1) / 2.0**80


def _best_looking_win(solver: Solver, moves: Moves, scores: Scores) -> Numbers:
    """The winning action of the highest score, or -1. Usually the first proof is the only one."""
    wins = np.full(len(scores), -1)
    for actions in np.argsort(-scores, axis=1, kind="stable").T:
        rows = np.flatnonzero((wins < 0) & moves.legal[np.arange(len(wins)), actions])
        if len(rows) == 0:
            break
        won = rows[solver.move_margins(moves, (rows, actions[rows]), 0, 1) > 0]
        wins[won] = actions[won]
    return wins


def _defences(solver: Solver, positions: Positions) -> tuple[Flags, Scores]:
    """Where nothing wins: the moves that keep the result, and the chance of a mistake in reply."""
    moves = solver.moves(positions)
    results = np.full(moves.legal.shape, -2)
    results[moves.legal] = solver.move_margins(moves, moves.legal, -1, 0)
    keeps = moves.legal & (results == results.max(1, keepdims=True))
    traps = np.zeros(keeps.shape)
    small = np.less_equal(seeds_on(columns(positions)), _MOST_TRAP_SEEDS)[:, None]
    if (again := keeps & small & (moves.sign > 0)).any():
        traps[again] = _defences(solver, moves.after[again])[1].max(1)
    if (passed := keeps & small & (moves.sign < 0)).any():
        traps[passed] = _chance_of_a_mistake(solver, moves.after[passed], -results[passed])
    return keeps, traps


def _chance_of_a_mistake(solver: Solver, positions: Positions, results: Numbers) -> Scores:
    """How likely a mover who prefers what looks good is to let the result slip."""
    moves = solver.moves(positions)
    due = results[np.nonzero(moves.legal)[0]]
    slips = np.zeros(moves.legal.shape, bool)
    slips[moves.legal] = solver.move_margins(moves, moves.legal, due - 1, due) < due
    appeal = np.exp(solver.estimates(moves, _OPPONENT_DEPTH) / _OPPONENT_SLACK)
    return (appeal * slips).sum(1) / np.where(moves.legal.any(1), appeal.sum(1), 1)
