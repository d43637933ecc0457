"""The values of one position: solved in full, or as a hint for a person who is waiting."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from oware_agents._players.engine.agent import Engine
from oware_agents._search import Budget, GameSoFar
from oware_agents._solver import book
from oware_agents._solver.solver import (
    OutOfReachError,
    Solver,
    checked_table_seeds,
    has_exact_values,
    reach_of,
    require_reach,
    solver_for,
    usual_table_seeds,
)
from oware_agents._solver.tables import table_at_hand, table_for
from oware_env import Game, Kalah, Oware, State, make_game
from oware_env._support.checks import InputTypeError, one_of, real_number, shown
from oware_env._support.progress import Progress
from oware_env._support.threads import checked_threads, time_limit, using_threads
from oware_env.kernels.bits import MOST_SEEDS, pack_positions
from oware_env.kernels.rules import margin

_NODES_WORTH_A_BAR = 5_000_000
_SECONDS_BETWEEN_LOOKS = 0.25

_SHARE_FOR_SOLVING = 0.7
_SHARE_FOR_ESTIMATING = 0.6  # Of the time that is left.
_LONGEST_ESTIMATE = 0.3  # Seconds. More would hardly change the advice.


@dataclass(frozen=True)
class Solution:
    """What perfect play gives the player to move.

    Attributes:
        result: +1, 0 or -1 for a win, a draw or a loss.
        values: The same after each legal action.
        margin: The final lead in seeds, or None if margins were not asked for.
        margins: The same after each action for which it was asked.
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


def solve(
    state: State,
    *,
    margins: str = "none",
    table_seeds: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Solution:
    """Find the true result of a position, and of each move.

    Args:
        state: The position.
        margins: For Kalah, the moves whose final lead in seeds is wanted: "none", the "best", or
            "all", which takes much longer.
        table_seeds: The size of the endgame table, in seeds on the board, in place of the usual
            one.
        threads: How many cores to use. The default is all.
        progress: Whether a long search shows itself on stderr.

    Returns:
        The results, for the player to move.

    Raises:
        OutOfReachError: For Oware with more seeds on the board than `table_seeds` (by default 15,
            or on a small board more or all), and for Awari and Kalah with more than 48.
        ValueError: If margins are asked of another game than Kalah.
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

    with using_threads(checked_threads(threads)):
        solver = _solver(state, table_seeds)
        bar = Progress("solving", 3 if wanted else 1, "searches")
        with _showing(bar, solver) if progress else nullcontext():
            return _solution(solver, state, margins, bar)


def _solution(solver: Solver, state: State, margins: str, bar: Progress) -> Solution:
    positions = pack_positions([state.packed])
    moves = solver.moves(positions)

    def clipped(low: int, high: int) -> dict[int, int]:
        found = solver.move_margins(moves, moves.legal, low, high)
        return dict(zip(state.game.legal_moves(state), found.tolist(), strict=True))

    values = clipped(-1, 1)
    if margins == "none":
        return Solution(max(values.values()), values, None, {})
    bar.done += 1
    best = int(solver.margins(positions, -MOST_SEEDS, MOST_SEEDS)[0])
    bar.done += 1
    if margins == "all":
        return Solution(_sign(best), values, best, clipped(-MOST_SEEDS, best))
    of_best = {action: best for action, found in clipped(best - 1, best).items() if found == best}
    return Solution(_sign(best), values, best, of_best)


def build_table(game: Game | str, table_seeds: int | None = None) -> Path:
    """Make sure that the cache has a sound endgame table.

    Each set of rules has one table, which a larger one replaces. Processes share its memory.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        table_seeds: The fewest seeds that it must cover. The default is what `perfect` uses.

    Returns:
        The table's file.

    Raises:
        OSError: If the cache cannot be written.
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
    if game == book.GAME and table_seeds is None:  # What the book answers needs no table.
        return Solver(game, table_at_hand(game), reach, size)
    return Solver(game, table_for(game, size), reach)


@contextmanager
def _showing(bar: Progress, solver: Solver) -> Iterator[None]:
    """Show `bar` once the search is long. A thread keeps it up to date, as a kernel cannot."""
    finished = threading.Event()

    def show() -> None:
        while solver.nodes < _NODES_WORTH_A_BAR:
            if finished.wait(_SECONDS_BETWEEN_LOOKS):
                return
        with bar:
            while not finished.wait(_SECONDS_BETWEEN_LOOKS):
                bar.doing = f"solving: {solver.nodes / 1e6:,.0f}M nodes"
                bar.advance(0)

    thread = threading.Thread(target=show)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _sign(value: int) -> int:
    return (value > 0) - (value < 0)


@dataclass(frozen=True)
class Hint:
    """Each legal action's value for the mover.

    Exact values are +1, 0 and -1 for a win, a draw and a loss. Estimates lie in between.
    """

    values: dict[int, float]
    exact: bool


def hint(state: State, seconds: float, history: GameSoFar = None) -> Hint:
    """A hint for a live state within `seconds`. A process's first also loads kernels and table.

    `history`, the game's states up to and with `state`, puts the repetition rule in force. The
    solver does not know that rule, so Oware's values are then estimates.
    """
    deadline = time.monotonic() + real_number("seconds", seconds, 0)
    if state.over:
        raise ValueError(f"there is no move to hint at: the game is over in {state}")
    # Made first, though it may not be needed, so that one hint readies all that later ones use.
    _estimate(state, 0, [state])
    solvable = history is None or not isinstance(state.game, Oware)
    with suppress(TimeoutError, OutOfReachError), time_limit(_SHARE_FOR_SOLVING * seconds):
        if solvable and has_exact_values(game := state.game):
            table = table_at_hand(game)
            return Hint(Solver(game, table, reach_of(game, table.seeds)).values(state), exact=True)
    seconds = min(_SHARE_FOR_ESTIMATING * (deadline - time.monotonic()), _LONGEST_ESTIMATE)
    return Hint(_estimate(state, seconds, history), exact=False)


def table_would_help(state: State) -> bool:
    """Whether the game's usual endgame table would bring this state within the solver's reach."""
    return has_exact_values(state.game) and sum(state.board) <= reach_of(state.game, None)


def _estimate(state: State, seconds: float, history: GameSoFar) -> dict[int, float]:
    with Engine(state.game, Budget(milliseconds=max(int(1000 * seconds), 1))) as engine:
        return engine.analyse(state, history).values
