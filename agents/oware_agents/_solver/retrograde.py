"""Retrograde analysis: building an endgame table in memory, a seed count at a time."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel
from oware_env._support.limits import require_memory
from oware_env._support.threads import Halt, spread
from oware_env.kernels.bits import (
    LIVE,
    MOST_PITS,
    MOST_SEEDS,
    NO_MOVES,
    QUIET_LIMIT,
    Position,
    add_seeds,
    has_move,
    is_over,
    make_position,
    other_side,
    own_side,
    quiet_of,
    row,
    row_total,
    take_first,
    turn_of,
)
from oware_env.kernels.numbering import board_number, boards_up_to, number_of
from oware_env.kernels.options import (
    OWARE,
    kind_of,
    pits_of,
    quiet_limit,
    with_total_seeds,
    without_quiet_limit,
)
from oware_env.kernels.rules import ended_with_sweep, legal_moves, margin, margin_for, play, settle

# Boards without their stores


Sides = NDArray[np.int64]
Gains = NDArray[np.int8]

NO_GAIN = -100  # Below every real gain.
CHECKPOINT = 10  # Oware's tables keep quiet counts that are multiples of it. Search finds the rest.


@inline
def seeds_on(position: Position) -> int:
    """The seeds that are still in the pits."""
    return row_total(own_side(position) + other_side(position))


@inline
def without_stores(position: Position) -> Position:
    """A live position with empty stores and player 0 to move, so that margins are gains."""
    own, other = row(own_side(position)), row(other_side(position))
    return make_position(own, other, 0, quiet_of(position), LIVE)


def played_out(rules: int) -> int:
    """The rules with so many seeds in all that no store ever holds a majority."""
    return with_total_seeds(rules, 2 * MOST_SEEDS)


@functools.cache
def rows_of(seeds: int, pits: int) -> Sides:
    """Every row of `seeds` seeds. Moving seeds forward in a row leads to an earlier one."""
    if pits == 1:
        return np.array([seeds], np.int64)
    return np.concatenate(
        [
            add_seeds(rows_of(seeds - last, pits - 1), pits - 1, last)  # type: ignore[arg-type]
            for last in range(seeds, -1, -1)
        ]
    )


# Awari and Kalah: every board of one seed count, given the gains of all smaller boards


Links = NDArray[np.uint32]


@inline
def _solve_board(own: int, other: int, rules: int, gains: Gains) -> None:
    position = settle(own, other, 0, 0, rules)
    best = margin(position) if is_over(position) else NO_GAIN
    moves = legal_moves(position, rules)
    while moves != NO_MOVES:
        action, moves = take_first(moves)
        child = play(position, action, rules)
        later = 0 if is_over(child) else int(gains[np.uint64(number_of(child, rules))])
        best = max(best, margin_for(child, 0) + (later if turn_of(child) == 0 else -later))
    gains[np.uint64(board_number(own, other, rules))] = best


@kernel
def solve_rows(fuller: Sides, emptier: Sides, rules: int, gains: Gains, halt: Halt) -> None:
    """Solve each pair of rows, with either one to move.

    A move that stores nothing only takes seeds forward in the mover's row, which leads to a pair
    that came earlier. So one pass is enough.
    """
    alike = fuller[0] == emptier[0]
    for index in range(len(fuller)):
        if halt[0].requested:
            return
        for partner in range(index + 1 if alike else len(emptier)):
            _solve_board(fuller[index], emptier[partner], rules, gains)
            _solve_board(emptier[partner], fuller[index], rules, gains)


# Oware: every board of one seed count, at every quiet count


@kernel
def link_boards(
    owns: Sides,
    others: Sides,
    first: int,
    rules: int,
    smaller: Gains,
    links: Links,
    forcing: Gains,
    at_limit: Gains,
) -> None:
    """Play each board's moves once, for all the quiet counts to come.

    `forcing` is the best gain by a capture or by ending the game. `links` are the boards that the
    other moves lead to, counted from the board `first`; unused ones point past the last board.
    """
    for other in others:
        for own in owns:
            board = board_number(own, other, rules) - first
            position = settle(own, other, 0, 0, rules)
            best = margin(position) if is_over(position) else NO_GAIN
            moves = legal_moves(position, rules)
            for action in range(pits_of(rules)):
                links[board, action] = len(links)
                if not has_move(moves, action):
                    continue
                child = play(position, action, rules)
                if is_over(child):
                    best = max(best, margin_for(child, 0))
                elif quiet_of(child) == 0:
                    best = max(best, margin_for(child, 0) - smaller[number_of(child, rules), 0])
                else:
                    links[board, action] = number_of(child, rules) - first
            forcing[board] = best
            at_limit[board] = margin(ended_with_sweep(own, other, 0, 0, QUIET_LIMIT))


@kernel
def count_back(links: Links, forcing: Gains, later: Gains, gains: Gains) -> None:
    """The gains at one quiet count, from those at the next."""
    for board in range(len(gains)):
        best = np.int64(forcing[board])
        for action in range(MOST_PITS):  # A constant bound lets it be unrolled.
            if action < links.shape[1]:
                best = max(best, -np.int64(later[links[board, action]]))
        gains[board] = best


# A whole table


Advance = Callable[[float], object]  # Told of each number of boards solved.

_SECONDS_A_BOARD = 5e-8
_SECONDS_A_STEP_BACK = 5e-9
_SHARE_OF_LINKING = 0.2


def table_shape(rules: int, seeds: int) -> tuple[int, int]:
    """A row for each board, and a column for each quiet count that is kept."""
    checkpoints = range(0, quiet_limit(rules), CHECKPOINT)
    return _boards(rules, seeds), max(len(checkpoints), 1)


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
