"""Ending a game on a repeated position: the one rule that needs more than the position."""

from collections.abc import Iterable

from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    REPETITION,
    Position,
    Positions,
    is_over,
    other_side,
    own_side,
    position_at,
    quiet_of,
    turn_of,
)
from oware_env.kernels.options import NO_QUIET_LIMIT, OWARE, kind_of, quiet_limit
from oware_env.kernels.rules import ended_with_sweep

Line = tuple[Position, ...]  # A game's positions since its last capture. The present one is last.


def ends_on_repetition(rules: int, asked: bool | None = None) -> bool:
    """Whether the rule is in force, given the option `end_on_repetition`.

    Only in Oware can a position come again. With no quiet limit the rule is the default, since
    nothing else stops two players circling.
    """
    if kind_of(rules) != OWARE:
        return False
    return quiet_limit(rules) == NO_QUIET_LIMIT if asked is None else asked


@inline
def identity(position: Position) -> tuple[int, int, int]:
    """What two positions share if one repeats the other: all but the quiet count."""
    return own_side(position), other_side(position), turn_of(position)


@inline
def ended_by_repetition(position: Position) -> Position:
    """The game finished here, each side keeping its row."""
    own, other, turn = identity(position)
    return ended_with_sweep(own, other, turn, quiet_of(position), REPETITION)


@inline
def can_repeat(position: Position) -> bool:
    """A capture cannot be undone, so no position before one comes again."""
    return quiet_of(position) != 0 and not is_over(position)


@inline
def is_among(position: Position, earlier: Positions, start: int, stop: int) -> bool:
    """Whether `position` repeats one of those rows."""
    for index in range(start, stop):
        if identity(position_at(earlier, index)) == identity(position):
            return True
    return False


def first_repeat(positions: Iterable[Position]) -> int | None:
    """The index of the first of a game's positions that repeats another. It runs in Python."""
    seen = set()
    for index, position in enumerate(positions):
        if can_repeat(position) and identity(position) in seen:
            return index
        seen.add(identity(position))
    return None
