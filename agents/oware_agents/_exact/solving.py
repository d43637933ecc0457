"""Solving one position, and building tables ahead of need."""

from dataclasses import dataclass
from pathlib import Path

from oware_agents._exact.solver import (
    Solver,
    checked_table_seeds,
    reach_of,
    require_reach,
    solver_for,
    usual_table_seeds,
)
from oware_agents._exact.tables import table_for
from oware_env._checks import InputTypeError, flag, shown
from oware_env._game import Game, Kalah, make_game
from oware_env._kernels.bits import MOST_SEEDS, pack_positions
from oware_env._kernels.rules import margin
from oware_env._state import State


@dataclass(frozen=True)
class Solution:
    """What perfect play gives the player to move: +1, 0 or -1, in all and by legal action.

    `margin` and `margins` are the final store difference, or None if it was not asked for.
    """

    result: int
    values: dict[int, int]
    margin: int | None
    margins: dict[int, int] | None

    @property
    def best_moves(self) -> tuple[int, ...]:
        """The actions of the best margin if margins are known, and else of the best result."""
        worth = self.margins or self.values
        return tuple(action for action in worth if worth[action] == max(worth.values()))


def solve(state: State, *, margins: bool = False, table_seeds: int | None = None) -> Solution:
    """The true result of `state` and of each move. `margins` is for Kalah, and takes longer.

    Raises OutOfReachError for Oware with more seeds on the board than `table_seeds` (15 by
    default), and for Awari and Kalah with more than 48.
    """
    if not isinstance(state, State):
        raise InputTypeError(f"solve takes a State, such as game.initial_state(): {shown(state)}")
    game, table_seeds = state.game, checked_table_seeds(table_seeds)
    if flag("margins", margins) and not isinstance(game, Kalah):
        raise ValueError(f"only Kalah has margins: {game} stops as soon as a store has a majority")
    worth = {} if state.over else _move_margins(state, MOST_SEEDS if margins else 1, table_seeds)
    best = max(worth.values(), default=margin(state._position))
    values = {action: _sign(value) for action, value in worth.items()}
    return Solution(_sign(best), values, *((best, worth) if margins else (None, None)))


def build_table(game: Game | str, seeds: int | None = None) -> Path:
    """Make sure that the cache has a sound table of at least `seeds` seeds, and give its file.

    The default is the table that `perfect` uses.
    """
    table = solver_for(make_game(game), checked_table_seeds(seeds)).table
    if table.path is None:
        raise OSError("the table could not be saved: set OWARE_CACHE_DIR to a writable folder")
    return table.path


def _move_margins(state: State, widest: int, table_seeds: int | None) -> dict[int, int]:
    game, positions, seeds = state.game, pack_positions([state._position]), sum(state.board)
    reach = reach_of(game, table_seeds)
    require_reach(game, reach, positions)
    size = usual_table_seeds(game, seeds) if table_seeds is None else min(table_seeds, seeds)
    solver = Solver(game, table_for(game, size), reach)
    moves = solver.moves(positions)
    found = solver.move_margins(moves, moves.legal, -widest, widest)
    return dict(zip(game.legal_moves(state), found.tolist(), strict=True))


def _sign(value: int) -> int:
    return (value > 0) - (value < 0)
