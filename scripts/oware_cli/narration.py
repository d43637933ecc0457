"""A move taken apart by the rule kernels, and told in sentences for the terminal and the browser.

`names` are the names of players 0 and 1. A name always opens its sentence, and verbs are in the
past tense, so that "You" reads as well as "Ruthless".
"""

from collections.abc import Sequence
from dataclasses import dataclass

from oware_env import Oware, State, Termination
from oware_env.kernels import bits, rules
from oware_env.kernels.options import OWARE, kind_of
from oware_env.notation import move_letter


@dataclass(frozen=True)
class Trace:
    """What a move did, in order. The holes are the pits, and then the players' stores."""

    origin: int
    path: tuple[int, ...]  # The hole into which each seed fell.
    captured: dict[int, int]  # The seeds that went from each pit to the mover's store.
    spared: dict[int, int]  # The seeds that a grand slam left in each pit.
    swept: dict[int, int]  # The seeds that went from each pit to its owner's store at the end.
    after: State


def trace(state: State, action: int) -> Trace:
    """Raises IllegalMoveError, as `Game.play` does."""
    after = state.game.play(state, action)
    mover, game = state.turn, state.game.rules
    own, other = bits.sides_for(state.packed, mover)
    # The nth seed falls where the last would, if the pit held n.
    places = [
        _sow(bits.add_seeds(0, action, seeds), 0, action, game)[2]
        for seeds in range(1, bits.seeds_in(own, action) + 1)
    ]
    own, other, last = _sow(own, other, action, game)
    sown = _board(own, other, state)
    if kind_of(game) == OWARE:
        threatened = _board(own, rules.capture_chain(other, last)[0], state)
        left = _board(own, rules.oware_capture(other, last, game)[0], state)
    else:
        left = threatened = _board(*rules.kalah_capture(own, other, last, game), state)
    return Trace(
        origin=_hole(action, state),
        path=tuple(_hole(place, state) for place in places),
        captured=_lifted(sown, left),
        spared=_lifted(left, threatened),
        swept=_lifted(left, after.board),
        after=after,
    )


def _sow(own: int, other: int, pit: int, game: int) -> tuple[int, int, int]:
    own, other, last = map(int, rules.sow(own, other, pit, game))
    return own, other, last


def _hole(place: int, state: State) -> int:
    side, pit = divmod(place, rules.OTHER_ROW)
    owner, pits = state.turn ^ side, state.game.pits
    return 2 * pits + owner if pit == bits.STORE else pits * owner + pit


def _board(own: int, other: int, state: State) -> tuple[int, ...]:
    south, north = (other, own) if state.turn else (own, other)
    return bits.unpack_row(south, state.game.pits) + bits.unpack_row(north, state.game.pits)


def _lifted(before: tuple[int, ...], after: tuple[int, ...]) -> dict[int, int]:
    pits = enumerate(zip(before, after, strict=True))
    return {pit: held - kept for pit, (held, kept) in pits if held != kept}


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
