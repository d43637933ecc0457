"""Starting, advancing and rewarding episodes, for one game or a batch of them."""

import numpy as np
from numpy.typing import NDArray

from oware_env._kernels.bits import (
    PITS,
    Position,
    Positions,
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


@inline
def reward_for(before: Position, after: Position, player: int, capture_reward: float) -> float:
    shaping = capture_reward * (margin_for(after, player) - margin_for(before, player))
    return shaping + (result_for(after, player) if is_over(after) else 0)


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
def play_each(
    games: Indices, actions: Indices, rules: int, positions: Positions, illegal: Flags
) -> None:
    """Play `actions[i]` in `games[i]`. An illegal one is flagged, and changes nothing."""
    for index in range(len(games)):
        game, action = np.uint64(games[index]), actions[index]
        position = position_at(positions, game)  # type: ignore[arg-type]
        if has_move(legal_moves(position, rules), action):
            set_position(positions, game, play(position, action, rules))  # type: ignore[arg-type]
        else:
            illegal[game] = True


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
        if turn_of(position) != seats[game] and not is_over(position):
            waiting[count], noise[count] = game, draw(streams, game)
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
        rewards[game] = 0 if finished[game] else -1 if illegal[game] else earned
        finished[game] |= illegal[game] or is_over(position)


@kernel
def draw_for(games: Indices, streams: Words, noise: Words) -> None:
    for index in range(len(games)):
        noise[index] = draw(streams, games[index])
