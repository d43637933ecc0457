"""Starting, advancing and rewarding episodes, for one game or a batch of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel
from oware_env.kernels.arrays import Flags
from oware_env.kernels.bits import (
    Position,
    Positions,
    has_move,
    is_over,
    new_positions,
    position_at,
    set_position,
    turn_of,
)
from oware_env.kernels.chance import Words, any_move, draw
from oware_env.kernels.hashing import below, fraction
from oware_env.kernels.lines import Lines, play_on
from oware_env.kernels.openings import random_opening
from oware_env.kernels.options import pits_of, specialised
from oware_env.kernels.rules import legal_moves, margin_for, result_for
from oware_env.kernels.tickets import MOVED, make_ticket, next_ticket

Indices = NDArray[np.int64]

RANDOM_SEAT = -1
ON_ILLEGAL = ("forfeit", "raise", "random")
FORFEIT, RAISE, REPLACE = range(len(ON_ILLEGAL))


@inline
def reward_for(before: Position, after: Position, player: int, capture_reward: float) -> float:
    shaping = capture_reward * (margin_for(after, player) - margin_for(before, player))
    return shaping + is_over(after) * result_for(after, player)


@kernel
def play_openings(
    games: Indices, moves: int, rules: int, positions: Positions, streams: Words
) -> None:
    for game in games:
        opened, _ = random_opening(position_at(positions, game), moves, rules, draw, streams, game)
        set_position(positions, game, opened)


@kernel
def play_all(
    rules: int, on_illegal: int, actions: Indices, boards: tuple[Any, ...], lines: Lines | None
) -> bool:
    """Play in every game that is not idle, and say if any action was refused.

    One that is out of range changes nothing. An illegal one is flagged, and may be replaced.
    """
    return specialised(_play_all, rules, on_illegal, actions, lines, *boards)


@inline
def _play_all(
    rules: int,
    on_illegal: int,
    actions: Indices,
    lines: Lines | None,
    idle: Flags,
    positions: Positions,
    streams: Words,
    illegal: Flags,
) -> bool:
    refused = False
    for game in range(len(positions)):
        position, action = position_at(positions, game), actions[game]
        if not 0 <= action < pits_of(rules):
            refused = True
        elif not idle[game]:
            moves = legal_moves(position, rules)
            if not has_move(moves, action):
                illegal[game] = refused = True
                if on_illegal != REPLACE:
                    continue
                action = any_move(moves, draw(streams, game))
            set_position(positions, game, play_on(position, action, rules, lines, game))
    return refused


@kernel
def pass_turns(
    before: Positions,
    after: Positions,
    earned: NDArray[np.float32],
    tickets: Words,
    rewards: NDArray[np.float32],
) -> None:
    """After a move in each game: hand on the tickets, and give both players their rewards."""
    for game in range(len(before)):
        mover = turn_of(position_at(before, game))
        tickets[game] = next_ticket(tickets[game], turn_of(position_at(after, game)) != mover)
        south = earned[game] if mover == 0 else 0 - earned[game]
        rewards[game, 0], rewards[game, 1] = south, 0 - south


@kernel
def play_replies(
    games: Indices, actions: Indices, rules: int, positions: Positions, lines: Lines | None
) -> bool:
    """Play the legal move `actions[i]` in `games[i]`. Returns whether any mover kept the turn."""
    again = False
    for index in range(len(games)):
        position = position_at(positions, games[index])
        after = play_on(position, actions[index], rules, lines, games[index])
        set_position(positions, games[index], after)
        again |= turn_of(after) == turn_of(position)
    return again


def waiting(games: Indices, *boards: Any) -> tuple[Indices, Positions, Words, Words]:
    """Those of `games` that wait for the other seat, and the arrays of their View.

    `boards` are the positions, seats, streams and tickets. The arrays are new: a view may be kept.
    """
    gathered, words = new_positions(len(games)), np.empty((3, len(games)), np.int64)
    count = _gather(games, *boards, gathered, words)  # type: ignore[call-arg]
    return words[0, :count], gathered[:count], words[1, :count], words[2, :count]


@kernel
def _gather(
    games: Indices,
    positions: Positions,
    seats: Indices,
    streams: Words,
    tickets: Words,
    gathered: Positions,
    words: Words,
) -> int:
    count = 0
    for game in games:
        position, at, slot = position_at(positions, game), np.uint64(game), np.uint64(count)
        if turn_of(position) != seats[at] and not is_over(position):
            words[0, slot], words[1, slot], words[2, slot] = game, draw(streams, game), tickets[at]
            tickets[at] |= MOVED
            set_position(gathered, count, position)
            count += 1
    return count


@kernel
def reward_each(
    before: Positions,
    after: Positions,
    players: Indices,
    illegal: Flags,
    on_illegal: int,
    capture_reward: float,
    idle: Flags,
    rewards: NDArray[np.float32],
    finished: Flags,
) -> None:
    """Each player's reward for one step, and which games it has finished."""
    for game in range(len(after)):
        position, forfeits = position_at(after, game), illegal[game] & (on_illegal != REPLACE)
        earned = reward_for(position_at(before, game), position, players[game], capture_reward)
        earned = -1.0 if forfeits else earned
        rewards[game] = 0.0 if idle[game] else earned
        finished[game] |= forfeits | is_over(position)


@kernel
def draw_seats(seat: int, games: Indices, streams: Words, seats: Indices) -> None:
    for game in games:
        drawn = below(draw(streams, game), 2)
        seats[game] = drawn if seat == RANDOM_SEAT else seat


@kernel
def draw_opponents(
    games: Indices, cumulative_weights: NDArray[np.float64], streams: Words, facing: Indices
) -> None:
    """Draw an index for each of `games`. The cumulative weights end in 1."""
    for game in games:
        point, index = fraction(draw(streams, game)), 0
        while cumulative_weights[index] <= point:
            index += 1
        facing[game] = index


@kernel
def restart_each(
    games: Indices,
    starts: Positions,
    ids: int,
    positions: Positions,
    finished: Flags,
    tickets: Words,
) -> None:
    """Put `games` back to `starts`, which has one row for all or a row for every game."""
    for game in games:
        set_position(positions, game, position_at(starts, min(game, len(starts) - 1)))
        finished[game], tickets[game] = False, make_ticket(ids + 2 * game, 0)
