"""A move taken apart by the rule kernels, and told in sentences for the terminal and the browser.

`names` are the names of players 0 and 1. A name always opens its sentence, and verbs are in the
past tense, so that "You" reads as well as "Ruthless".
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from oware_env import Awari, Oware, State, Termination
from oware_env.kernels import bits, rules
from oware_env.kernels.options import OWARE, kind_of
from oware_env.notation import move_letter
from oware_env.records import Record


@dataclass(frozen=True)
class Trace:
    """What a move did, in order. The holes are the pits, and then the players' stores."""

    before: State
    origin: int
    path: tuple[int, ...]  # The hole into which each seed fell.
    captured: dict[int, int]  # The seeds that went from each pit to the mover's store.
    spared: dict[int, int]  # The seeds that a grand slam left in each pit.
    left: tuple[int, ...]  # The board after the capture.
    after: State

    @property
    def swept(self) -> dict[int, int]:
        """The seeds that went from each pit to its owner's store at the end of the game."""
        return _lifted(self.left, self.after.board)


def trace(state: State, action: int, after: State | None = None) -> Trace:
    """Raises IllegalMoveError, as `Game.play` does. `after` may be ended by a repetition."""
    after = after or state.game.play(state, action)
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
        before=state,
        origin=_hole(action, state),
        path=tuple(_hole(place, state) for place in places),
        captured=_lifted(sown, left),
        spared=_lifted(left, threatened),
        left=left,
        after=after,
    )


def traces(record: Record) -> list[Trace]:
    states = record.states()
    return list(map(trace, states, record.moves, states[1:]))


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


def _in_row(board: tuple[int, ...], player: int) -> int:
    pits = len(board) // 2
    return sum(board[pits * player : pits * (player + 1)])


def narrate(move: Trace, names: Sequence[str]) -> list[str]:
    """What is worth saying about a move: nothing, for one that only sows."""
    return events(move, names) + situation(move.after, names, move)


def events(move: Trace, names: Sequence[str]) -> list[str]:
    """A move's capture, grand slam or extra move."""
    game, mover = move.before.game, move.before.turn
    sentences = []
    if move.captured:
        why = _why_oware_captured(move) if isinstance(game, Oware) else _why_kalah_captured(move)
        taken = counted(sum(move.captured.values()), "seed")
        sentences.append(f"{names[mover]} captured {taken}: {why}.")
    if move.spared:
        sentences.append(
            "Grand slam: that move would take every seed in the other row, so it takes none."
        )
    if isinstance(game, Oware) and move.captured and not _in_row(move.left, 1 - mover):
        excuse = ", and no other kind of move was left" if game.grand_slam == "forbidden" else ""
        sentences.append(f"Grand slam: that move took every seed in the other row{excuse}.")
    if move.after.turn == mover and not move.after.over:
        sentences.append(f"{names[mover]} earned an extra move: the last seed fell in the store.")
    return sentences


def situation(state: State, names: Sequence[str], last: Trace | None = None) -> list[str]:
    """How the game ended and who won, or that the player to move must feed the other.

    `last` is the move that led here. Only it shows what the rows held before they were swept.
    """
    outcome = state.game.outcome(state)
    if outcome is None:
        if _in_row(state.board, 1 - state.turn):
            return []
        return [f"{names[state.turn]} must feed the empty row: only moves that reach it are legal."]
    sentences = [_why_it_ended(state, outcome.reason, names, last)]
    if last and last.swept:
        for player, name in enumerate(names):
            if kept := _in_row(last.left, player):
                sentences.append(f"{name} kept {counted(kept, 'seed')}.")
    score = f"{max(outcome.scores)} to {min(outcome.scores)}"
    if outcome.winner is None:
        return [*sentences, f"The game is a draw, {score}."]
    return [*sentences, f"{names[outcome.winner]} won, {score}."]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(items: Iterable[object]) -> str:
    """As "a, b and c"."""
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last


def pit_letter(pit: int, state: State) -> str:
    return move_letter(*divmod(pit, state.game.pits))


def _why_oware_captured(move: Trace) -> str:
    last, *chain = sorted(move.captured, reverse=True)
    why = f"the last seed made {move.captured[last]} in pit {pit_letter(last, move.after)}"
    if not chain:
        return why
    letters = listed(pit_letter(pit, move.after) for pit in chain)
    held = listed(move.captured[pit] for pit in chain)
    return f"{why}, and {'pit' if len(chain) == 1 else 'pits'} {letters} before it held {held}"


def _why_kalah_captured(move: Trace) -> str:
    """Also in Awari. The last seed's own pit is always among those taken."""
    last = move.path[-1]
    why = f"the last seed fell in the empty pit {pit_letter(last, move.after)}"
    opposite = len(move.left) - 1 - last
    if opposite not in move.captured:
        return f"{why}, with nothing opposite"
    facing = counted(move.captured[opposite], "seed")
    return f"{why}, opposite {facing} in pit {pit_letter(opposite, move.after)}"


def _why_it_ended(
    state: State, reason: Termination, names: Sequence[str], last: Trace | None
) -> str:
    kept, stuck = "so each side kept its own row", names[state.turn]
    match reason:
        case Termination.MAJORITY:
            return f"A store holds more than half of the {state.game.total_seeds} seeds."
        case Termination.QUIET_LIMIT:
            moves = "A move" if state.quiet == 1 else f"{state.quiet} moves in a row"
            return f"{moves} captured nothing, {kept}."
        case Termination.NO_LEGAL_MOVE if last is None:
            return f"{stuck} had no seed to play, or none that could feed the other row, {kept}."
        case Termination.NO_LEGAL_MOVE if last and _in_row(last.left, state.turn):
            return f"{stuck} had no move that could feed the empty row, {kept}."
        case Termination.NO_LEGAL_MOVE:
            return f"{stuck} had no seed left to play, {kept}."
        case Termination.REPETITION:
            return f"The position repeated, {kept}."
        case Termination.EMPTY_ROW if isinstance(state.game, Awari):
            return "A row is empty, and the seeds left on the board count for nobody."
        case Termination.EMPTY_ROW:
            return f"A row is empty, {kept}."
