"""The compiled steps of a batch of games."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel
from oware_env.kernels.arrays import ILLEGAL
from oware_env.kernels.bits import (
    EMPTY_ROW,
    Position,
    Positions,
    ending_of,
    make_position,
    position_at,
    set_position,
    sides_for,
    store,
)
from oware_env.kernels.chance import Words, next_noise
from oware_env.kernels.hashing import hash_sides
from oware_env.kernels.lines import Lines, play_on
from oware_env.kernels.openings import random_opening

# Stored as it is, so the byte order is fixed. "Side" 0 is the agent, and side 1 its opponent.
GAME = np.dtype(
    [
        ("fingerprint", "<i8"),  # A hash of the moves.
        ("length", "<i4"),
        ("seat", "u1"),  # The agent's.
        ("ending", "u1"),
        ("agent_seeds", "u1"),
        ("opponent_seeds", "u1"),
    ]
)
Games = NDArray[Any]
Moves = NDArray[np.uint8]

AGENT_FORFEITED, OPPONENT_FORFEITED = 100, 101  # Other endings are those of a position.
ABANDONED = make_position(0, 0, 0, 0, EMPTY_ROW)  # A finished position, so that nobody is asked.
_OPENING_ATTEMPTS = 10_000


@inline
def _note_move(game: Any, action: int) -> None:
    game["length"] += 1
    game["fingerprint"] = hash_sides(action + 1, game["fingerprint"])


@inline
def _draw_chained(streams: Words, index: int) -> int:
    streams[index] = next_noise(streams[index])
    return streams[index]


@kernel
def begin(
    games: Games,
    moves: Moves,
    positions: Positions,
    streams: Words,
    first_game: int,
    keys: tuple[int, int],
    length: int,
    rules: int,
) -> bool:
    """Give each game its seat, stream and opening. False if no opening leaves a game to play.

    Games 2k and 2k + 1 share opening k, which is drawn again whenever it would finish the game.
    """
    opening_key, stream_key = keys
    for index in range(len(games)):
        number, start = first_game + index, position_at(positions, index)
        streams[index] = hash_sides(number // 2, opening_key)
        for _ in range(_OPENING_ATTEMPTS):
            opened, played = random_opening(
                start, length, rules, _draw_chained, streams, index, moves[index]
            )
            if played == length:
                break
        else:
            return False
        for action in moves[index, :length]:
            _note_move(games[index], np.int64(action))  # type: ignore[arg-type]
        games[index]["seat"], streams[index] = number % 2, hash_sides(number, stream_key)
        set_position(positions, index, opened)
    return True


@kernel
def advance(
    side: int,
    games: Games,
    moves: Moves,
    positions: Positions,
    indices: Words,
    actions: Words,
    rules: int,
    lines: Lines | None,
) -> int:
    """Play a checked action in each listed game, or forfeit it. Returns the longest's length."""
    longest = 0
    for n, index in enumerate(indices):
        game, action = games[index], actions[n]
        if action == ILLEGAL:
            game["ending"] = AGENT_FORFEITED + side
            set_position(positions, index, ABANDONED)
            continue
        moves[index, game["length"]] = action
        _note_move(game, action)
        position = play_on(position_at(positions, index), action, rules, lines, index)
        set_position(positions, index, position)
        _note_position(game, position)
        longest = max(longest, game["length"])
    return longest


@inline
def _note_position(game: Any, position: Position) -> None:
    agent, opponent = sides_for(position, game["seat"])
    game["agent_seeds"], game["opponent_seeds"] = store(agent), store(opponent)
    game["ending"] = ending_of(position)
