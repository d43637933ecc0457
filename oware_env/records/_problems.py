"""What can be wrong with a record."""

from collections.abc import Callable

Warn = Callable[[str], object]

MOST_BYTES = 64 * 2**20
MOST_GAMES = 200_000
MOST_MOVES = 100_000
MOST_TAGS = 1_000
MOST_TOKENS = 1_000_000  # In one game: moves, numbers, comments and the rest.
DEEPEST_VARIATION = 100

ABOUT_MOVES = "moves are written as 1. F f 2. B e, and Record(game, moves) takes a list of actions"


class RecordError(ValueError):
    """Text that cannot be read as games. The message says where and why."""


class RecordWarning(UserWarning):
    """Something doubtful in a record that was read all the same."""
