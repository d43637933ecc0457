"""Kernels that solve every board of one seed count, given the gains of all smaller boards."""

import numpy as np
from numpy.typing import NDArray

from oware_agents._solver.boards import NO_GAIN, Gains, Sides
from oware_env._support.jit import inline, kernel
from oware_env._support.threads import Halt
from oware_env.kernels.bits import (
    MOST_PITS,
    NO_MOVES,
    QUIET_LIMIT,
    has_move,
    is_over,
    quiet_of,
    take_first,
    turn_of,
)
from oware_env.kernels.numbering import board_number, number_of
from oware_env.kernels.options import pits_of
from oware_env.kernels.rules import ended_with_sweep, legal_moves, margin, margin_for, play, settle

Links = NDArray[np.uint32]

# Awari and Kalah


@inline
def _solve_board(own: int, other: int, rules: int, gains: Gains) -> None:
    position = settle(own, other, 0, 0, rules)
    best, moves = margin(position) if is_over(position) else NO_GAIN, legal_moves(position, rules)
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


# Oware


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
            board, position = (
                board_number(own, other, rules) - first,
                settle(own, other, 0, 0, rules),
            )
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
