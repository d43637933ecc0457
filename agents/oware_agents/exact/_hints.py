"""Each move's value for a person who is waiting: exact if that is quick, else an estimate."""

import time
from contextlib import suppress
from dataclasses import dataclass

from oware_agents._players.engine.agent import Engine
from oware_agents._search.budget import Budget
from oware_agents._search.history import GameSoFar
from oware_agents._solver.solver import OutOfReachError, Solver, has_exact_values, reach_of
from oware_agents._solver.tables.cache import table_at_hand
from oware_env import Oware, State
from oware_env._support.checks import real_number
from oware_env._support.threads import time_limit

_SHARE_FOR_SOLVING = 0.7
_SHARE_FOR_ESTIMATING = 0.6  # Of the time that is left.
_LONGEST_ESTIMATE = 0.3  # Seconds. More would hardly change the advice.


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
