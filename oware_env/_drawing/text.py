"""The board in plain ASCII."""

from collections.abc import Iterable, Sequence

from oware_env._core.notation import LETTERS, SIDES
from oware_env._core.state import State, Termination
from oware_env._support.text import printable

_ENDINGS = {
    Termination.MAJORITY: "more than half of the seeds",
    Termination.QUIET_LIMIT: "too long without a capture",
    Termination.NO_LEGAL_MOVE: "no legal move",
    Termination.EMPTY_ROW: "an empty row",
    Termination.REPETITION: "a repeated position",
}


def board_text(state: State, names: Sequence[str] = SIDES) -> str:
    """South's row below and North's above, each with its store on its owner's right."""
    south, north = state.stores
    pits = state.game.pits
    edge = "+----" * (pits + 2) + "+"
    lines = [
        _letters(reversed(LETTERS[1][:pits])),
        edge,
        f"|  N {_pits(reversed(state.board[pits:]))}|    |  {printable(names[1])}",
        f"|{north:>3} {'+----' * pits}+{south:>3} |",
        f"|    {_pits(state.board[:pits])}|  S |  {printable(names[0])}",
        edge,
        _letters(LETTERS[0][:pits]),
        status(state),
    ]
    return "\n".join(lines)


def status(state: State) -> str:
    """Who is to move, or how the game ended."""
    outcome = state.game.outcome(state)
    if outcome is None:
        return f"{SIDES[state.turn]} to move"
    verdict = "A draw," if outcome.winner is None else f"{SIDES[outcome.winner]} wins"
    return f"{verdict} {max(outcome.scores)}-{min(outcome.scores)} ({_ENDINGS[outcome.reason]})"


def _pits(counts: Iterable[int]) -> str:
    return "".join(f"|{count:>3} " for count in counts)


def _letters(letters: Iterable[str]) -> str:
    return "    " + "".join(f"{letter:>5}" for letter in letters)
