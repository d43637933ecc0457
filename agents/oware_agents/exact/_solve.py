"""Solving one position, and building tables ahead of need."""

from dataclasses import dataclass
from pathlib import Path

from oware_agents._solver.solver import (
    Solver,
    checked_table_seeds,
    reach_of,
    require_reach,
    solver_for,
    usual_table_seeds,
)
from oware_agents._solver.tables.cache import table_for
from oware_env import Game, Kalah, State, make_game
from oware_env._support.checks import InputTypeError, one_of, shown
from oware_env.kernels.bits import MOST_SEEDS, pack_positions
from oware_env.kernels.rules import margin


@dataclass(frozen=True)
class Solution:
    """What perfect play gives the player to move: +1, 0 or -1, in all and by legal action.

    `margin` and `margins` are final store differences, as far as they were asked for.
    """

    result: int
    values: dict[int, int]
    margin: int | None
    margins: dict[int, int]

    @property
    def best_moves(self) -> tuple[int, ...]:
        """The actions of the best margin if margins are known, and else of the best result."""
        worth = self.margins or self.values
        return tuple(action for action in worth if worth[action] == max(worth.values()))


def solve(state: State, *, margins: str = "none", table_seeds: int | None = None) -> Solution:
    """The true result of `state` and of each move.

    Kalah also has `margins`: of the "best" moves, or of "all", which takes much longer.
    Raises OutOfReachError for Oware with more seeds on the board than `table_seeds` (by default
    15, or on a small board more or all), and for Awari and Kalah with more than 48.
    """
    if not isinstance(state, State):
        raise InputTypeError(f"solve takes a State, such as game.initial_state(): {shown(state)}")
    game, table_seeds = state.game, checked_table_seeds(state.game, table_seeds)
    wanted = one_of("margins", margins, ("none", "best", "all")) != "none"
    if wanted and not isinstance(game, Kalah):
        raise ValueError(f"only Kalah has margins: {game} stops as soon as a store has a majority")
    if state.over:
        final = margin(state.packed)
        return Solution(_sign(final), {}, final if wanted else None, {})

    solver, positions = _solver(state, table_seeds), pack_positions([state.packed])
    moves = solver.moves(positions)

    def clipped(low: int, high: int) -> dict[int, int]:
        found = solver.move_margins(moves, moves.legal, low, high)
        return dict(zip(game.legal_moves(state), found.tolist(), strict=True))

    values = clipped(-1, 1)
    if not wanted:
        return Solution(max(values.values()), values, None, {})
    best = int(solver.margins(positions, -MOST_SEEDS, MOST_SEEDS)[0])
    if margins == "all":
        return Solution(_sign(best), values, best, clipped(-MOST_SEEDS, best))
    of_best = {action: best for action, found in clipped(best - 1, best).items() if found == best}
    return Solution(_sign(best), values, best, of_best)


def build_table(game: Game | str, table_seeds: int | None = None) -> Path:
    """Make sure that the cache has a sound table of at least `table_seeds`, and give its file.

    The default is the table that `perfect` uses.
    """
    game = make_game(game)
    table = solver_for(game, checked_table_seeds(game, table_seeds)).table
    if table.path is None:
        raise OSError("the table could not be saved: set OWARE_CACHE_DIR to a writable folder")
    return table.path


def _solver(state: State, table_seeds: int | None) -> Solver:
    """A solver with no larger a table than this one position needs."""
    game, seeds = state.game, sum(state.board)
    require_reach(state, reach := reach_of(game, table_seeds))
    size = usual_table_seeds(game, seeds) if table_seeds is None else min(table_seeds, seeds)
    return Solver(game, table_for(game, size), reach)


def _sign(value: int) -> int:
    return (value > 0) - (value < 0)
