"""The values that a game passes around: states and outcomes."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NoReturn

from oware_env._support.files import check_version
from oware_env.kernels import bits

if TYPE_CHECKING:
    from oware_env._core.game import Game

TURN_LETTERS = "SN"
PICKLE_VERSION = 2  # Of games and states. Version 1 has no number, and holds packed words.


class IllegalMoveError(ValueError):
    """A move that the rules do not allow in this position."""


class Termination(StrEnum):
    """Why a game ended. Each member equals its name as a lower-case string.

    Attributes:
        MAJORITY: In Oware or Awari, a player has more than half of the seeds.
        QUIET_LIMIT: Oware reached its limit of moves without a capture.
        NO_LEGAL_MOVE: In Oware, the player to move has no legal move.
        EMPTY_ROW: In Awari or Kalah, a player's row is empty.
        REPETITION: A position came again, under Oware's repetition rule.
    """

    MAJORITY = "majority"
    QUIET_LIMIT = "quiet_limit"
    NO_LEGAL_MOVE = "no_legal_move"
    EMPTY_ROW = "empty_row"
    REPETITION = "repetition"


TERMINATIONS = {getattr(bits, reason.name): reason for reason in Termination}


@dataclass(frozen=True)
class Outcome:
    """How a game ended, as `Game.outcome` returns it.

    Attributes:
        winner: 0, 1, or None for a draw.
        scores: The seeds in player 0's store and in player 1's.
        reason: Why it ended, as a `Termination`.
    """

    winner: int | None
    scores: tuple[int, int]
    reason: Termination


class State:
    """A position of one game: immutable and hashable. `str(state)` is its position text.

    States come from `Game.initial_state`, `Game.position` and `Game.play`, and cannot be made
    directly. A notebook shows one as a picture.

    Attributes:
        game: The `Game` that it is a position of.
        packed: The position as `oware_env.kernels` takes it. It is opaque.
    """

    __slots__ = ("_moves", "game", "packed")
    game: Game
    packed: bits.Position
    _moves: int

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        raise TypeError("make a State with game.initial_state() or game.position(...)")

    @property
    def board(self) -> tuple[int, ...]:
        """The seeds in player 0's pits, and then in player 1's."""
        south, north = bits.sides_for(self.packed, 0)
        return bits.unpack_row(south, self.game.pits) + bits.unpack_row(north, self.game.pits)

    @property
    def stores(self) -> tuple[int, int]:
        """The seeds that player 0 and player 1 have won."""
        south, north = bits.sides_for(self.packed, 0)
        return bits.store(south), bits.store(north)

    @property
    def turn(self) -> int:
        """The player to move, 0 or 1."""
        return bits.turn_of(self.packed)

    @property
    def quiet(self) -> int:
        """Moves in a row that captured nothing. Only Oware counts them."""
        return bits.quiet_of(self.packed)

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return self._moves == bits.NO_MOVES

    def __str__(self) -> str:
        return f"{portable_text(self)}-{self.quiet}" if self.quiet else portable_text(self)

    def __repr__(self) -> str:
        return f"{self.game!r}.position({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State):
            return NotImplemented
        return self.packed == other.packed and self.game == other.game

    def __hash__(self) -> int:
        return hash(self.packed)

    def __setattr__(self, name: str, _value: Any = None) -> NoReturn:
        raise AttributeError(f"a State is immutable: cannot change {name!r}")

    __delattr__ = __setattr__

    def __deepcopy__(self, _memo: object) -> State:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """With the `reason` that a game ended, since a bare board cannot always tell."""
        outcome = self.game.outcome(self)
        return {
            "version": PICKLE_VERSION,
            "game": self.game,
            "position": str(self),
            "reason": outcome.reason.value if outcome else None,
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        check_version("the pickled state", saved["version"], PICKLE_VERSION)
        state = saved["game"].position(saved["position"])
        if saved["reason"]:
            ended = with_reason(state.packed, saved["reason"])
            state = trusted_state(state.game, ended, bits.NO_MOVES)
        for name in State.__slots__:
            object.__setattr__(self, name, getattr(state, name))

    def _repr_svg_(self) -> str:
        from oware_env._drawing.picture import board_svg

        return board_svg(self)


def trusted_state(game: Game, position: bits.Position, moves: int) -> State:
    """Wrap what a kernel returned, unchecked. Pickles of version 1 name this function."""
    state = object.__new__(State)
    object.__setattr__(state, "game", game)
    object.__setattr__(state, "packed", position)
    object.__setattr__(state, "_moves", moves)
    return state


def with_reason(position: Any, reason: str) -> Any:
    """A finished position, or the columns of many, as having ended for that reason."""
    sides = bits.own_side(position), bits.other_side(position)
    ending = getattr(bits, Termination(reason).name)
    return bits.make_position(*sides, bits.turn_of(position), bits.quiet_of(position), ending)


def portable_text(state: State) -> str:
    """The position text without the quiet count, which other programs do not know."""
    return "-".join(map(str, (*state.board, *state.stores, TURN_LETTERS[state.turn])))
