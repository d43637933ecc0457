"""What can be wrong with a record."""

from collections.abc import Callable

Warn = Callable[[str], object]

MOST_BYTES = 64 * 2**20
MOST_GAMES = 200_000
MOST_MOVES = 100_000
MOST_TAGS = 1_000
DEEPEST_VARIATION = 100


class RecordError(ValueError):
    """Text that cannot be read as games. The message says where and why."""


class RecordWarning(UserWarning):
    """Something doubtful in a record that was read all the same."""
