"""One game: its rules, its moves and what was said about them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from oware_env._core.game import Game, illegal_move, make_game
from oware_env._core.state import IllegalMoveError, Outcome, State
from oware_env._support.checks import InputTypeError, flag, shown, whole_number
from oware_env.kernels import bits
from oware_env.kernels.arrays import trace
from oware_env.kernels.bits import Positions
from oware_env.kernels.repetition import ended_by_repetition, ends_on_repetition, first_repeat
from oware_env.records._problems import MOST_MOVES
from oware_env.records._tags import UNFINISHED, checked_tags, one_line

_BRACES = str.maketrans("{}", "()")


@dataclass(frozen=True, init=False)
class Record:
    """A game, finished or not. Making one checks every move.

    `moves` are actions from `start`, the initial state by default. `comments[i]` follows
    `moves[i]`. `tags` describe the game (South, North, Event, Date and any others); those that
    state its rules are written from `game`. With `end_on_repetition`, the first repeated position
    ends the game; by default it does in Oware with no quiet limit. `final` is the state after the
    last move.
    """

    game: Game
    moves: tuple[int, ...]
    start: State
    tags: dict[str, str] = field(hash=False)
    comments: dict[int, str] = field(hash=False)
    end_on_repetition: bool
    final: State = field(init=False, repr=False, compare=False)

    def __init__(
        self,
        game: Game | str,
        moves: Iterable[int] = (),
        start: State | None = None,
        tags: Mapping[str, object] | None = None,
        comments: Mapping[int, str] | None = None,
        *,
        end_on_repetition: bool | None = None,
    ) -> None:
        game = make_game(game)
        start = game.initial_state() if start is None else game._own(start)
        actions = _checked_actions(moves, game.pits)
        if end_on_repetition is None:
            end_on_repetition = ends_on_repetition(game.rules)
        final = _final_state(start, actions, flag("end_on_repetition", end_on_repetition))
        described = checked_tags({} if tags is None else tags, game)
        if final.over:
            described.pop("Result", None)
        vars(self).update(
            game=game,
            moves=actions,
            start=start,
            tags=described,
            comments=checked_comments({} if comments is None else comments, len(actions)),
            end_on_repetition=bool(end_on_repetition),
            final=final,
        )

    def states(self) -> list[State]:
        """The start and the state after each move: one more than there are moves."""
        positions = trace(self.start.packed, self.moves, self.game.rules)
        return [*(state_at(self.game, row) for row in positions[:-1]), self.final]

    @property
    def outcome(self) -> Outcome | None:
        """How the game ended on the board, or None if it did not."""
        return self.game.outcome(self.final)

    @property
    def result(self) -> str:
        """The final seeds, as "25-23". An unfinished game gives its Result tag, or "*"."""
        if self.final.over:
            return "{}-{}".format(*self.final.stores)
        return self.tags.get("Result", UNFINISHED)


def first_repetition(game: Game, positions: Positions) -> tuple[int, State] | None:
    """How many moves lead to the first repeated position, and the state that ends the game."""
    words = bits.columns(positions)
    sides = zip(bits.own_side(words).tolist(), bits.other_side(words).tolist(), strict=True)  # type: ignore[attr-defined]
    if len(set(sides)) == len(positions):  # Most games, and far quicker than making states.
        return None
    if (played := first_repeat(map(bits.unpack_position, positions))) is None:
        return None
    return played, game._state(ended_by_repetition(bits.unpack_position(positions[played])))


def checked_comments(comments: Mapping[int, str], moves: int) -> dict[int, str]:
    """The comments in order, changed only where OGN cannot hold them."""
    if not isinstance(comments, Mapping):
        raise InputTypeError(f"comments must map move indices to text, not {shown(comments)}")
    checked = {}
    for index, text in comments.items():
        if not isinstance(text, str):
            raise InputTypeError(f"a comment must be text, not {shown(text)}")
        if not moves:
            raise ValueError("a comment needs a move to follow; use the Comment tag instead")
        index = whole_number("a comment's move index", index, 0, moves - 1)
        if words := one_line(text).translate(_BRACES).split():
            checked[index] = re.sub(r"^\[%moves", "[ %moves", " ".join(words))
    return dict(sorted(checked.items()))


def _checked_actions(moves: Iterable[int], pits: int) -> tuple[int, ...]:
    if isinstance(moves, str) or not isinstance(moves, Iterable):
        raise InputTypeError(
            f"moves must be actions from 0 to {pits - 1}, not {shown(moves)}; "
            "records.loads reads letters"
        )
    actions = tuple(moves.tolist() if hasattr(moves, "tolist") else moves)
    if len(actions) > MOST_MOVES:
        raise ValueError(f"a record holds at most {MOST_MOVES:,} moves, not {len(actions):,}")
    if set(map(type, actions)) <= {int} and set(actions) <= set(range(pits)):
        return actions
    try:
        return tuple(whole_number(f"move {n}", a, 0, pits - 1) for n, a in enumerate(actions, 1))
    except ValueError as error:
        raise IllegalMoveError(str(error)) from None


def _final_state(start: State, actions: tuple[int, ...], end_on_repetition: bool) -> State:
    positions = trace(start.packed, actions, start.game.rules)
    repetition = first_repetition(start.game, positions) if end_on_repetition else None
    played, final = repetition or (len(positions) - 1, state_at(start.game, positions[-1]))
    if played < len(actions):
        error = illegal_move(final, actions[played], f"move {played + 1}: ")
        if repetition:
            raise IllegalMoveError(f"{error}, by repetition; end_on_repetition=False plays on")
        raise error
    return final


def state_at(game: Game, words: Positions) -> State:
    return game._state(bits.unpack_position(words))
