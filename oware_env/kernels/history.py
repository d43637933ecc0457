"""A game's history, and the one rule that needs it: a repeated position ends the game.

A game's *line* is its positions since the last capture, with the present one last. Agents and
searches are given it as an array of positions. `Lines` keeps those of the games in play.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import cold_path, inline, kernel
from oware_env.kernels.arrays import Numbers, trace
from oware_env.kernels.bits import (
    REPETITION,
    Position,
    Positions,
    columns,
    is_over,
    other_side,
    own_side,
    position_at,
    quiet_of,
    set_position,
    turn_of,
    unpack_position,
)
from oware_env.kernels.options import NO_QUIET_LIMIT, OWARE, kind_of, quiet_limit
from oware_env.kernels.rng import below, hash_sides
from oware_env.kernels.rules import ended_with_sweep, play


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


def first_repeat(positions: Positions) -> int | None:
    """The index of the first of a game's positions that repeats another. It runs in Python."""
    own: Any = own_side(columns(positions))
    other: Any = other_side(columns(positions))
    boards = set(zip(own.tolist(), other.tolist(), strict=True))
    if len(boards) == len(positions):  # As in most games, and far quicker than the loop.
        return None
    seen = set()
    for index, position in enumerate(map(unpack_position, positions)):
        if can_repeat(position) and identity(position) in seen:
            return index
        seen.add(identity(position))
    return None


# The histories of a batch, in two bytes a move. Only a line's first position is kept, with the
# moves that follow it. Each move bears a few bits of a hash of where it led, so that the line need
# be played again only when a position is very likely to repeat one of it.


_FIRST_RING = 128  # Moves. It doubles whenever a line needs more.
_SPARE = 8  # Room for a step's moves beside the line that undoing the step brings back.
_FIRST, _END = 3, 4  # The columns of `heads` after its position.
_ACTIONS, _HASHES = 8, 2**13
_PADDING = 32  # Rows a power of two apart would all compete for one set of the processor's cache.


class Lines(NamedTuple):
    """A row a game. Marks are only ever added, so an old copy of `heads` undoes a step."""

    heads: Numbers  # The first position, and the counts of moves at which the line begins and ends.
    marks: NDArray[np.uint16]  # A ring of moves.

    @property
    def lengths(self) -> Numbers:
        return self.heads[:, _END] - self.heads[:, _FIRST]

    def for_a_step(self) -> "Lines":
        """Lines that a step can change, while these stay as they are."""
        return Lines(self.heads.copy(), self.marks).with_room()

    def with_room(self) -> "Lines":
        """These, with rings that are long enough for another step."""
        if self.lengths.max() + _SPARE <= (ring := _ring(self)):
            return self
        # A move's place is its number modulo the ring, so two copies hold each in its new place.
        marks = np.hstack([self.marks[:, :ring], self.marks])
        return Lines(self.heads, marks).with_room()

    def fit_their_rings(self) -> bool:
        """Whether kernels can safely be given these, which came from a file."""
        if self.marks.dtype != np.uint16 or self.marks.shape[:-1] != (len(self.heads),):
            return False
        ring, lengths = _ring(self), self.lengths
        is_power_of_two = ring > 0 and ring.bit_count() == 1
        return is_power_of_two and bool(lengths.min() >= 0 and lengths.max() <= ring)


def new_lines(count: int) -> Lines:
    heads = np.zeros((count, _END + 1), np.int64)
    return Lines(heads, np.zeros((count, _FIRST_RING + _PADDING), np.uint16))


@inline
def _ring(lines: Lines) -> int:
    return lines.marks.shape[1] - _PADDING


@inline
def _place(lines: Lines, move: int) -> Any:
    return np.uint64(move & (_ring(lines) - 1))


@inline
def begin_line(lines: Lines, game: Any, position: Position) -> None:
    set_position(lines.heads, game, position)
    lines.heads[game, _FIRST] = lines.heads[game, _END]


@kernel
def begin_lines(lines: Lines, games: Numbers, positions: Positions) -> None:
    for game in games:
        begin_line(lines, game, position_at(positions, game))


@cold_path
def _is_on_line(position: Position, lines: Lines, game: Any, rules: int) -> bool:
    earlier = position_at(lines.heads, game)
    for move in range(lines.heads[game, _FIRST], lines.heads[game, _END]):
        earlier = play(earlier, np.int64(lines.marks[game, _place(lines, move)]) % _ACTIONS, rules)  # type: ignore[arg-type]
        if identity(earlier) == identity(position):
            return True
    return False


@inline
def _visit(position: Position, action: int, rules: int, lines: Lines, game: Any) -> Position:
    if not can_repeat(position):
        if not is_over(position):
            begin_line(lines, game, position)
        return position
    mark = below(hash_sides(own_side(position), other_side(position)), _HASHES)
    end, likely = lines.heads[game, _END], False
    for move in range(end - 2, lines.heads[game, _FIRST] - 1, -2):  # The same player's turns.
        likely |= lines.marks[game, _place(lines, move)] // _ACTIONS == mark
    first = identity(position) == identity(position_at(lines.heads, game))
    if first or (likely and _is_on_line(position, lines, game, rules)):
        return ended_by_repetition(position)
    lines.marks[game, _place(lines, end)] = mark * _ACTIONS + action
    lines.heads[game, _END] = end + 1
    return position


@inline
def play_on(
    position: Position, action: int, rules: int, lines: Lines | None, game: int
) -> Position:
    """`play`. Given lines, which are for Oware alone, a repeated position ends the game."""
    after = play(position, action, rules)
    if lines is not None:
        return _visit(after, action, rules, lines, np.uint64(game))
    return after


class Replayed(Sequence[Positions]):
    """Some games' lines as they are now. Each is played out only when it is asked for."""

    def __init__(self, lines: Lines, games: Numbers, rules: int) -> None:
        self._heads, self._rules = lines.heads[games], rules
        self._ends = (self._heads[:, _END] - self._heads[:, _FIRST]).cumsum()
        self._actions = np.empty(self._ends[-1] if len(games) else 0, np.uint8)
        _copy_actions(lines, games, self._actions)

    def __len__(self) -> int:
        return len(self._heads)

    def __getitem__(self, row: Any) -> Any:
        head, end = self._heads[row], self._ends[row]
        actions = self._actions[end - (head[_END] - head[_FIRST]) : end].tobytes()
        return trace(unpack_position(head[:_FIRST]), actions, self._rules)


def first_positions(lines: Lines) -> Positions:
    return lines.heads[:, :_FIRST]


@kernel
def _copy_actions(lines: Lines, games: Numbers, actions: NDArray[np.uint8]) -> None:
    count = 0
    for game in games:
        for move in range(lines.heads[game, _FIRST], lines.heads[game, _END]):
            actions[np.uint64(count)] = lines.marks[np.uint64(game), _place(lines, move)] % _ACTIONS
            count += 1
