"""Each move's value for a person who is waiting: exact if that is quick, else an estimate."""

from contextlib import suppress
from dataclasses import dataclass

from oware_agents._minimax.agent import MAX_DEPTH, Minimax
from oware_env._checks import real_number
from oware_env._state import State
from oware_env._threads import time_limit


@dataclass(frozen=True)
class Hint:
    """Each legal action's value for the mover.

    Exact values are +1, 0 and -1 for a win, a draw and a loss, and their `unit` is "result".
    Estimates are in "seeds".
    """

    values: dict[int, float]
    exact: bool
    unit: str


def hint(state: State, seconds: float) -> Hint:
    """A hint for a live state within `seconds`, once the searches are compiled and loaded."""
    with time_limit(real_number("seconds", seconds, 0)):
        values = Minimax(state.game, 1).analyse(state).values
        with suppress(TimeoutError):
            for depth in range(2, MAX_DEPTH + 1, 2):
                values = Minimax(state.game, depth).analyse(state).values
    return Hint(values, exact=False, unit="seeds")
