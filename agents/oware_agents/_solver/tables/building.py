"""Building a table in memory, a seed count at a time."""

from collections.abc import Callable

import numpy as np

from oware_agents._solver.boards import CHECKPOINT, NO_GAIN, Gains, played_out, rows_of
from oware_agents._solver.tables.retrograde import count_back, link_boards, solve_rows
from oware_env._support.memory import require_memory
from oware_env._support.threads import Halt, spread
from oware_env.kernels.numbering import boards_up_to
from oware_env.kernels.options import OWARE, kind_of, pits_of, quiet_limit, without_quiet_limit

Advance = Callable[[float], object]  # Told of each number of boards solved.

_SECONDS_A_BOARD = 5e-8
_SECONDS_A_STEP_BACK = 5e-9
_SHARE_OF_LINKING = 0.2


def table_shape(rules: int, seeds: int) -> tuple[int, int]:
    """A row for each board, and a column for each quiet count that is kept."""
    return _boards(rules, seeds), len(range(0, quiet_limit(rules), CHECKPOINT)) or 1


def build(rules: int, seeds: int, known: Gains, advance: Advance) -> Gains:
    """The gains of all boards of up to `seeds` seeds. `known` is a smaller table to start from."""
    gains = np.empty(table_shape(rules, seeds), np.int8)
    solve = _solve_oware if kind_of(rules) == OWARE else _solve_kalah
    for count in range(seeds + 1):
        boards = slice(_boards(rules, count - 1), _boards(rules, count))
        if boards.stop <= len(known):
            gains[boards] = known[boards]
            advance(boards.stop - boards.start)
        else:
            solve(rules, count, gains, advance)
    gains.setflags(write=False)
    return gains


def require_room_to_build(rules: int, seeds: int) -> None:
    boards, columns = table_shape(rules, seeds)
    linked = boards - _boards(rules, seeds - 1) if kind_of(rules) == OWARE else 0
    # While they are solved, the boards of Oware's largest seed count have links and three gains.
    needed = boards * columns + linked * (4 * pits_of(rules) + 3)
    require_memory(f"building a table of {seeds} seeds", needed, "ask for fewer seeds")


def _boards(rules: int, seeds: int) -> int:
    return boards_up_to(seeds, pits_of(rules))


def _solve_kalah(rules: int, seeds: int, gains: Gains, advance: Advance) -> None:
    # The ways to share the seeds between the rows do not depend on each other. Largest first.
    pits = pits_of(rules)
    shares = [
        (rows_of(seeds - fewer, pits), rows_of(fewer, pits)) for fewer in range(seeds // 2, -1, -1)
    ]

    def work(part: slice, halt: Halt) -> None:
        for fuller, emptier in shares[part]:
            solve_rows(fuller, emptier, played_out(rules), gains.ravel(), halt)
            advance(len(fuller) * len(emptier) * (1 if fuller is emptier else 2))

    spread(work, len(shares), len(shares[0][0]) * len(shares[0][1]) * 2 * _SECONDS_A_BOARD)


def _solve_oware(rules: int, seeds: int, gains: Gains, advance: Advance) -> None:
    """Work back from the quiet limit, where each side keeps its row, to a quiet count of 0."""
    first, end, pits = _boards(rules, seeds - 1), _boards(rules, seeds), pits_of(rules)
    boards, unlimited = end - first, without_quiet_limit(played_out(rules))
    links, forcing = np.empty((boards, pits), np.uint32), np.empty(boards, np.int8)
    # The extra entry is where unused links point: so good for the opponent that nobody goes there.
    later, now = np.full((2, boards + 1), -NO_GAIN, np.int8)

    def link(part: slice, _halt: Halt) -> None:
        link_boards(owns, others[part], first, unlimited, gains, links, forcing, later)

    def step_back(part: slice, _halt: Halt) -> None:
        count_back(links[part], forcing[part], later, now[:boards][part])

    for own_seeds in range(seeds + 1):
        owns, others = rows_of(own_seeds, pits), rows_of(seeds - own_seeds, pits)
        spread(link, len(others), len(owns) * _SECONDS_A_BOARD)
        advance(len(owns) * len(others) * _SHARE_OF_LINKING)
    for quiet in reversed(range(quiet_limit(rules))):
        spread(step_back, boards, _SECONDS_A_STEP_BACK)
        if quiet % CHECKPOINT == 0:
            gains[first:end, quiet // CHECKPOINT] = now[:boards]
        later, now = now, later
        advance(boards * (1 - _SHARE_OF_LINKING) / quiet_limit(rules))
