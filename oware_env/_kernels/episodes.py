"""Starting, advancing and rewarding episodes, for one game or a batch of them."""

import numpy as np
from numpy.typing import NDArray

from oware_env._kernels.bits import (
    PITS,
    Position,
    Positions,
    below,
    fraction,
    has_move,
    is_over,
    position_at,
    set_position,
    turn_of,
)
from oware_env._kernels.chance import Words, any_move, draw
from oware_env._kernels.jit import inline, kernel
from oware_env._kernels.rules import legal_moves, margin_for, play, result_for

Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

NONE_FOUND = -1
RANDOM_SEAT = -1


@inline
def reward_for(before: Position, after: Position, player: int, capture_reward: float) -> float:
    shaping = capture_reward * (margin_for(after, player) - margin_for(before, player))
    return shaping + is_over(after) * result_for(after, player)


@kernel
def play_openings(
    games: Indices, moves: int, rules: int, positions: Positions, streams: Words
) -> None:
    """Play random moves in `games`, stopping short of one that would end the game."""
    for game in games:
        position = position_at(positions, game)
        for _ in range(moves):
            action = any_move(legal_moves(position, rules), draw(streams, game))
            after = play(position, action, rules)
            if is_over(after):
                break
            position = after
        set_position(positions, game, position)


@kernel
def first_out_of_range(actions: Indices) -> int:
    for game in range(len(actions)):
        if not 0 <= actions[game] < PITS:
            return game
    return NONE_FOUND


@kernel
def play_all(
    actions: Indices, rules: int, finished: Flags, positions: Positions, illegal: Flags
) -> int:
    """Play in every unfinished game. Illegal moves change nothing, and are flagged and counted."""
    count = 0
    for game in range(len(positions)):
        position = position_at(positions, game)
        if finished[game]:
            continue
        if has_move(legal_moves(position, rules), actions[game]):
            set_position(positions, game, play(position, actions[game], rules))
        else:
            illegal[game] = True
            count += 1
    return count


@kernel
def play_replies(games: Indices, actions: Indices, rules: int, positions: Positions) -> bool:
    """Play the legal move `actions[i]` in `games[i]`. Returns whether any mover kept the turn."""
    again = False
    for index in range(len(games)):
        position = position_at(positions, games[index])
        after = play(position, actions[index], rules)
        set_position(positions, games[index], after)
        again |= turn_of(after) == turn_of(position)
    return again


@kernel
def gather_waiting(
    games: Indices,
    positions: Positions,
    seats: Indices,
    streams: Words,
    waiting: Indices,
    gathered: Positions,
    noise: Words,
) -> int:
    """Collect those of `games` that wait for the opponent, each with noise. Returns how many."""
    count = 0
    for game in games:
        position = position_at(positions, game)
        if turn_of(position) != seats[np.uint64(game)] and not is_over(position):
            waiting[np.uint64(count)], noise[np.uint64(count)] = game, draw(streams, game)
            set_position(gathered, count, position)
            count += 1
    return count


@kernel
def reward_each(
    before: Positions,
    after: Positions,
    players: Indices,
    illegal: Flags,
    capture_reward: float,
    rewards: NDArray[np.float32],
    finished: Flags,
) -> None:
    """Each player's reward for one step. Where `illegal` is set, that player has forfeited."""
    for game in range(len(after)):
        position = position_at(after, game)
        earned = reward_for(position_at(before, game), position, players[game], capture_reward)
        earned = -1.0 if illegal[game] else earned
        rewards[game] = 0.0 if finished[game] else earned
        finished[game] |= illegal[game] or is_over(position)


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
def restart_each(games: Indices, starts: Positions, positions: Positions, finished: Flags) -> None:
    """Put `games` back to `starts`, which has one row for all or a row for every game."""
    for game in games:
        set_position(positions, game, position_at(starts, min(game, len(starts) - 1)))
        finished[game] = False


@kernel
def any_over(games: Indices, positions: Positions) -> bool:
    found = False
    for game in games:
        found |= is_over(position_at(positions, game))
    return found
