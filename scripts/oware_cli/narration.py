"""Plain sentences about a game, for the terminal and the browser.

`names` are the names of players 0 and 1. A name always opens its sentence, and verbs are in the
past tense, so that "You" reads as well as "Ruthless".
"""

from collections.abc import Sequence

from oware_cli.tracing import Trace, trace
from oware_env import Oware, State, Termination
from oware_env.notation import move_letter

_KEPT = "so each side kept its own row"


def narrate(state: State, action: int, names: Sequence[str]) -> list[str]:
    """What is worth saying about a move: nothing, for one that only sows."""
    return events(state, action, names) + situation(state.game.play(state, action), names)


def events(state: State, action: int, names: Sequence[str]) -> list[str]:
    """A move's capture, grand slam or extra move."""
    move, mover = trace(state, action), names[state.turn]
    sentences = []
    if move.captured:
        why = "" if isinstance(state.game, Oware) else _why_it_captured(move)
        sentences.append(f"{mover} captured {seeds(sum(move.captured.values()))}{why}.")
    if move.spared:
        sentences.append(
            "Grand slam: that move would take every seed in the other row, so it takes none."
        )
    if move.after.turn == state.turn and not move.after.over:
        sentences.append(f"{mover} earned an extra move: the last seed fell in the store.")
    return sentences


def situation(state: State, names: Sequence[str]) -> list[str]:
    """How the game ended and who won, or that the player to move must feed the other."""
    if outcome := state.game.outcome(state):
        high, low = max(outcome.scores), min(outcome.scores)
        if outcome.winner is None:
            verdict = f"The game is a draw, {high} to {low}."
        else:
            verdict = f"{names[outcome.winner]} won, {high} to {low}."
        return [_why_it_ended(state, outcome.reason, names), verdict]
    waiting, pits = 1 - state.turn, state.game.pits
    if not any(state.board[pits * waiting : pits * (waiting + 1)]):
        return [f"{names[state.turn]} must feed the empty row: only moves that reach it are legal."]
    return []


def seeds(count: int) -> str:
    return f"{count} seed" if count == 1 else f"{count} seeds"


def _why_it_captured(move: Trace) -> str:
    """In Awari and Kalah, where the last seed's own pit is always among those taken."""
    last = move.path[-1]
    opposite = sum(move.captured.values()) - move.captured[last]
    facing = f", opposite {seeds(opposite)}" if opposite else ""
    letter = move_letter(*divmod(last, move.after.game.pits))
    return f": the last seed fell in the empty pit {letter}{facing}"


def _why_it_ended(state: State, reason: Termination, names: Sequence[str]) -> str:
    match reason:
        case Termination.MAJORITY:
            return f"A store holds more than half of the {state.game.total_seeds} seeds."
        case Termination.QUIET_LIMIT:
            moves = "A move" if state.quiet == 1 else f"{state.quiet} moves in a row"
            return f"{moves} captured nothing, {_KEPT}."
        case Termination.NO_LEGAL_MOVE if getattr(state.game, "grand_slam", "void") != "void":
            return f"{names[state.turn]} had no legal move, {_KEPT}."
        case Termination.NO_LEGAL_MOVE:
            return f"{names[state.turn]} had no move that could feed the empty row, {_KEPT}."
        case Termination.REPETITION:
            return f"The position repeated, {_KEPT}."
        case Termination.EMPTY_ROW if any(state.board):
            return "A row is empty, and the seeds left on the board count for nobody."
        case Termination.EMPTY_ROW:
            return f"A row is empty, {_KEPT}."
