"""A whole step in one call, against opponents whose moves a kernel can ask for.

Such an agent has `kernel_move`: a module and a number. The module's kernel `called_move` takes a
position's three words, the noise, the rules and that number, and gives the move of `choose`.
`calls` has a row for each opponent in a mix: that kernel's address, and the number.
"""

from typing import Any

import numpy as np

from oware_env._support.callbacks import call_at
from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    MOST_PITS,
    Position,
    Positions,
    has_move,
    is_over,
    position_at,
    set_position,
    turn_of,
)
from oware_env.kernels.chance import Words, draw
from oware_env.kernels.episodes import play_all, reward_each
from oware_env.kernels.lines import Lines, play_on
from oware_env.kernels.observe import Floats, observe_each, write_observation
from oware_env.kernels.options import specialised
from oware_env.kernels.rules import legal_moves, play


@inline
def _after_replies(
    position: Position,
    seat: int,
    rules: int,
    calls: Numbers,
    facing: int,
    streams: Words,
    lines: Lines | None,
    game: int,
) -> Position:
    address, argument = calls[np.uint64(facing), 0], calls[np.uint64(facing), 1]
    while turn_of(position) != seat and not is_over(position):
        action = call_at(address, (*position, draw(streams, game), rules, argument))
        if not (0 <= action < MOST_PITS and has_move(legal_moves(position, rules), action)):
            raise ValueError("an opponent's kernel played illegally")
        position = play_on(position, action, rules, lines, game)
    return position


@inline
def _reply_in_each(
    rules: int,
    positions: Positions,
    seats: Numbers,
    calls: Numbers,
    facing: Numbers,
    streams: Words,
    lines: Lines | None,
) -> None:
    for game in range(len(positions)):
        position = position_at(positions, game)
        position = _after_replies(
            position, seats[game], rules, calls, facing[game], streams, lines, game
        )
        set_position(positions, game, position)


@kernel_with(nogil=False)
def exchange_one(
    own: int,
    other: int,
    status: int,
    action: int,
    rules: int,
    code: int,
    calls: Numbers,
    facing: int,
    stream: Words,
    out: Floats,
) -> tuple[Position, int]:
    """Play a legal move and the replies, and observe. Returns the position and its move set."""
    position = own, other, status
    seat = turn_of(position)
    position = _after_replies(
        play(position, action, rules), seat, rules, calls, facing, stream, None, 0
    )
    specialised(write_observation, rules, code, position, seat, out)
    return position, legal_moves(position, rules)


@kernel
def exchange_part(
    start: int,
    stop: int,
    terms: Any,
    calls: Numbers,
    given: Any,
    boards: Any,
    results: Any,
    lines: Lines | None,
) -> bool:
    """The same for some games of a batch, with rewards. Says if any action was refused.

    `lines` are those of these games alone.
    """
    rules, code, on_illegal, capture_reward = terms
    part = slice(start, stop)
    actions, before, idle = given[0][part], given[1][part], given[2][part]
    positions, streams, finished = boards[0][part], boards[1][part], boards[2][part]
    seats, facing = boards[3][part], boards[4][part]
    illegal, rewards = results[0][part], results[1][part]
    refused = play_all(rules, on_illegal, actions, (idle, positions, streams, illegal), lines)
    specialised(_reply_in_each, rules, positions, seats, calls, facing, streams, lines)
    reward_each(
        before, positions, seats, illegal, on_illegal, capture_reward, idle, rewards, finished
    )
    observe_each(positions, seats, rules, code, results[2][part], results[3][part])
    return refused
