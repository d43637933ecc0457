"""Ending a game on a repeated position: the one rule that needs more than the position."""

from oware_env.kernels.bits import (
    REPETITION,
    Position,
    is_over,
    other_side,
    own_side,
    quiet_of,
    turn_of,
)
from oware_env.kernels.rules import ended_with_sweep


class History:
    """The positions of one game since its last capture. It runs in Python."""

    def __init__(self, start: Position) -> None:
        self._seen: set[tuple[int, int, int]] = set()
        self.visit(start)

    def visit(self, position: Position) -> Position:
        """Note a position and return it: finished, each side keeping its row, if it is a repeat."""
        if is_over(position):
            return position
        if quiet_of(position) == 0:
            self._seen.clear()
        key = own_side(position), other_side(position), turn_of(position)
        if key in self._seen:
            return ended_with_sweep(*key, quiet_of(position), REPETITION)
        self._seen.add(key)
        return position

    def copy(self) -> "History":
        twin = object.__new__(History)
        twin._seen = set(self._seen)
        return twin
