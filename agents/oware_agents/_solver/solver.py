"""The solver as Python sees it: what is within reach, and margins for arrays of positions."""

import functools
import importlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oware_agents._search import ends_on_repetition
from oware_agents._solver import book
from oware_agents._solver.retrograde import played_out, seeds_on
from oware_agents._solver.tables import (
    Table,
    most_table_seeds,
    rules_name,
    seeds_within,
    table_for,
)
from oware_env import Game, Oware, State
from oware_env._support.checks import whole_number
from oware_env._support.jit import kernel
from oware_env._support.threads import Halt, spread
from oware_env.kernels.arrays import Flags, Numbers
from oware_env.kernels.bits import (
    Positions,
    columns,
    has_move,
    pack_positions,
    position_at,
    set_position,
    turn_of,
)
from oware_env.kernels.options import pits_of
from oware_env.kernels.rules import legal_moves, play

Values = NDArray[np.float32]

MOST_SEARCHED_SEEDS = 48  # Awari and Kalah. Each further seed makes a search much longer.

_LARGEST_USUAL_TABLE = 20
_USUAL_OWARE_BOARDS = 18_000_000  # Fifteen seeds on six pits.
_WHOLE_OWARE_BOARDS = 80_000_000  # Worth the wait only if it solves the game: four pits of four.
_MOST_QUICK_SEEDS = 36
_QUICK_NODES = 2000
_SECONDS_A_QUICK_SEARCH = 2e-4
_NO_NODE_LIMIT = 2**62


class OutOfReachError(ValueError):
    """The exact value of this position cannot be found, and will not be guessed.

    It has more seeds on the board than the solver reaches, or its game has no exact values, as
    Oware with no quiet limit has not.
    """


def checked_table_seeds(game: Game, seeds: int | None) -> int | None:
    return None if seeds is None else whole_number("table_seeds", seeds, 0, most_table_seeds(game))


def usual_table_seeds(game: Game, seeds_on_board: int) -> int:
    """The table that pays for positions of this many seeds."""
    if isinstance(game, Oware):
        return min(seeds_on_board, _usual_oware_reach(game))
    return min(max(seeds_on_board // 2 - 2, 0), _LARGEST_USUAL_TABLE)


@functools.cache
def _usual_oware_reach(game: Game) -> int:
    whole = game.total_seeds <= seeds_within(_WHOLE_OWARE_BOARDS, game)
    return game.total_seeds if whole else seeds_within(_USUAL_OWARE_BOARDS, game)


def has_exact_values(game: Game) -> bool:
    return not ends_on_repetition(game)


def reach_of(game: Game, table_seeds: int | None) -> int:
    """The most seeds on the board that can be solved. What the cache holds plays no part."""
    if not has_exact_values(game):
        raise OutOfReachError(
            f"{game} has no exact values: without a quiet limit a game need not end"
        )
    if isinstance(game, Oware):
        return _usual_oware_reach(game) if table_seeds is None else table_seeds
    return MOST_SEARCHED_SEEDS


def solves_whole_games(game: Game) -> bool:
    return has_exact_values(game) and game.total_seeds <= reach_of(game, None)


def solves_quickly(game: Game) -> bool:
    """Whether `perfect` plays thousands of whole games a minute."""
    return solves_whole_games(game) and game.total_seeds <= _MOST_QUICK_SEEDS


def require_reach(state: State, reach: int) -> None:
    if (seeds := sum(state.board)) > reach:
        why = ", the size of its endgame table" if isinstance(state.game, Oware) else ""
        raise OutOfReachError(
            f"exact play is out of reach in {state}: {seeds} seeds are on the board, and "
            f"{state.game} is solved up to {reach}{why}"
        )


def solver_for(game: Game, table_seeds: int | None = None) -> "Solver":
    """A solver for whole games, whose table is built now if the cache has none."""
    reach = reach_of(game, table_seeds)
    seeds = usual_table_seeds(game, game.total_seeds) if table_seeds is None else table_seeds
    return Solver(game, table_for(game, seeds), reach)


class Moves(NamedTuple):
    """All the actions of n positions. `sign` is 1 where the same player moves again, else -1."""

    legal: Flags  # (n, pits)
    after: NDArray[np.int64]  # (n, pits, 3)
    sign: Numbers  # (n, pits)


@kernel
def _play_all(positions: Positions, rules: int, legal: Flags, after: Positions) -> None:
    for index in range(len(positions)):
        position = position_at(positions, index)
        for action in range(legal.shape[1]):
            legal[index, action] = has_move(legal_moves(position, rules), action)
            child = play(position, action, rules) if legal[index, action] else position
            set_position(after, index * legal.shape[1] + action, child)


def moves_from(positions: Positions, rules: int) -> Moves:
    pits = pits_of(rules)
    legal = np.empty((len(positions), pits), np.bool_)
    after = np.empty((len(positions) * pits, 3), np.int64)
    _play_all(positions.copy(), rules, legal, after)
    again = np.equal(turn_of(columns(after)), np.repeat(turn_of(columns(positions)), pits))
    return Moves(legal, after.reshape(-1, pits, 3), np.where(again, 1, -1).reshape(-1, pits))


class Solver:
    """Solves positions of up to `reach` seeds.

    With `later_table_seeds`, a table of that size takes over once a search turns out to be long.
    """

    def __init__(self, game: Game, table: Table, reach: int, later_table_seeds: int = 0) -> None:
        self.game, self.table, self.reach = game, table, reach
        self._later_table_seeds = later_table_seeds
        self._earlier_nodes = 0
        self._searches: list[Any] = []
        self._rules = played_out(game.rules)
        self.proofs = _shared_proofs(rules_name(game), game == book.GAME)

    @property
    def nodes(self) -> int:
        """The positions searched so far. Another thread may read it during a search."""
        return self._earlier_nodes + sum(int(search["nodes"][0]) for search in self._searches)

    def within_reach(self, positions: Positions) -> Flags:
        return np.less_equal(seeds_on(columns(positions)), self.reach)

    def moves(self, positions: Positions) -> Moves:
        return moves_from(positions, self.game.rules)

    def results(self, positions: Positions) -> Values:
        """+1, 0 or -1 for each action: NaN where it is illegal or the position is out of reach."""
        moves = self.moves(positions)
        wanted = moves.legal & self.within_reach(positions)[:, None]
        values = np.full(wanted.shape, np.nan, np.float32)
        values[wanted] = self.move_margins(moves, wanted, -1, 1)
        return values

    def values(self, state: State) -> dict[int, float]:
        """+1, 0 or -1 for each legal action. Raises OutOfReachError rather than guess."""
        # In this order, even a refusal loads the kernels, which later hints have no time for.
        results = self.results(pack_positions([state.packed]))[0]
        require_reach(state, self.reach)
        return {action: int(results[action]) for action in self.game.legal_moves(state)}

    def margins(self, positions: Positions, low: int, high: int) -> Numbers:
        """The mover's final margin in each position, clipped to [low, high]."""
        return self._narrow(positions, np.tile([low, high], (len(positions), 1)))

    def move_margins(self, moves: Moves, which: Any, low: ArrayLike, high: ArrayLike) -> Numbers:
        """The mover's final margin after each of `moves[which]`, clipped to [low, high]."""
        sign = moves.sign[which]
        windows = np.sort(np.stack([sign * np.asarray(low), sign * np.asarray(high)], 1))
        return sign * self._narrow(moves.after[which], windows)

    def estimates(self, moves: Moves, depth: int) -> NDArray[np.float64]:
        """Each action's margin as a short search sees it: an estimate, -inf where illegal."""
        after = moves.after[moves.legal]
        found, estimates = np.empty(len(after)), np.full(moves.legal.shape, -np.inf)

        def work(part: slice, _halt: Halt) -> None:
            _kernels().estimate_each(after[part], depth, self._rules, found[part])

        spread(work, len(after), 2e-7 * 4.0**depth)
        estimates[moves.legal] = moves.sign[moves.legal] * found
        return estimates

    def _narrow(self, positions: Positions, windows: Numbers) -> Numbers:
        # Most searches are short, and not worth handing to a thread that can be interrupted.
        self._search(positions, windows, _QUICK_NODES, _SECONDS_A_QUICK_SEARCH)
        if (hard := windows[:, 0] < windows[:, 1]).any():
            if self.table.seeds < self._later_table_seeds:
                self.table = table_for(self.game, self._later_table_seeds)
            windows[hard] = self._search(positions[hard], windows[hard], _NO_NODE_LIMIT, 1.0)
        return windows[:, 0]

    def _search(
        self, positions: Positions, windows: Numbers, nodes_each: int, seconds_each: float
    ) -> Numbers:
        gains = self.table.gains.ravel()
        self._earlier_nodes, self._searches = self.nodes, []

        def work(part: slice, halt: Halt) -> None:
            search = _kernels().new_search(self._rules, self.table.seeds, self.table.gains.shape[1])
            self._searches.append(search)
            _kernels().narrow_each(
                positions[part], windows[part], nodes_each, search, gains, self.proofs, halt
            )

        spread(work, len(positions), seconds_each)
        return windows


@functools.cache
def _kernels() -> Any:
    return importlib.import_module("oware_agents._solver.proofs")


@functools.lru_cache(maxsize=4)
def _shared_proofs(_rules_name: str, with_book: bool) -> Numbers:
    proofs = _kernels().new_proofs()
    if with_book and book.SHIPPED.exists():
        _kernels().store_book(proofs, *book.read_book())
    return proofs
