"""The strong engine: a selective alpha-beta search over an evaluation fitted by self-play."""

MOST_PLIES = 120
WIN = 30_000  # Less one for each move until the game is decided.
PROVEN = WIN - 2 * MOST_PLIES  # Values beyond this are results, not estimates.
LONGEST_HISTORY = 8192  # Of a longer run without a capture, the search knows the latest positions.
# What can be switched off, to measure its worth.
PARTS = ["network", "table", "ordering", "reductions", "futility", "extension", "partial"]
