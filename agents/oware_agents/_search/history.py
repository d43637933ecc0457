"""A game's history, in the form that searches take.

An agent of ours whose moves depend on it sets `_heeds_history`.
"""

from collections.abc import Iterable

from oware_env import Agent, Game, State, View
from oware_env.kernels import repetition
from oware_env.kernels.bits import Positions, new_positions

NO_LINE = new_positions(0)  # The repetition rule is not in force.
NO_LINE.flags.writeable = False  # As a real line is, so that one compiled kernel serves both.

GameSoFar = Iterable[State] | None


def heeds_history(agent: object) -> bool:
    return getattr(agent, "_heeds_history", False) is True


def line_in(view: View, row: int) -> Positions:
    return NO_LINE if view.history is None else view.history[row].packed


def line_to(agent: Agent, state: State, history: GameSoFar) -> Positions:
    """The checked positions since the last capture, for a `history` that ends with `state`."""
    if history is None:
        return NO_LINE
    # Through a view, which checks it, but of a blank agent: the real one's chance must not move.
    return line_in(Agent(agent.game, agent.name, 0).view([state], [history]), 0)


def ends_on_repetition(game: Game) -> bool:
    """Whether it does by default: so in matches, analysis and training."""
    return repetition.ends_on_repetition(game.rules)
