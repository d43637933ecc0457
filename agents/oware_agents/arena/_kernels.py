"""The compiled steps of a batch of games. Games 2k and 2k + 1 share opening k, seats swapped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._kernels.bits import (
    Position,
    Positions,
    ending_of,
    hash_sides,
    is_over,
    position_at,
    set_position,
    sides_for,
    store,
    turn_of,
)
from oware_env._kernels.chance import Words, any_move, draw, next_noise
from oware_env._kernels.jit import inline, kernel
from oware_env._kernels.rules import legal_moves, play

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

UNFINISHED = 0
AGENT_FORFEITED, OPPONENT_FORFEITED = 100, 101  # Other endings are those of a position.
_OPENING_ATTEMPTS = 10_000


@inline
def _make_move(game: Any, moves: Moves, position: Position, action: int, rules: int) -> Position:
    moves[game["length"]] = action
    game["length"] += 1
    game["fingerprint"] = hash_sides(action + 1, game["fingerprint"])
    return play(position, action, rules)


@inline
def _open(
    game: Any, moves: Moves, start: Position, length: int, noise: int, rules: int
) -> Position:
    """Random moves from `start`, drawn again whenever they finish the game."""
    position = start
    for _ in range(_OPENING_ATTEMPTS):
        position, game["length"], game["fingerprint"] = start, 0, 0
        while game["length"] < length and not is_over(position):
            noise = next_noise(noise)
            action = any_move(legal_moves(position, rules), noise)
            position = _make_move(game, moves, position, action, rules)
        if not is_over(position):
            break
    return position


@kernel
def begin(
    games: Games,
    moves: Moves,
    positions: Positions,
    streams: Words,
    first_game: int,
    keys: tuple[int, int],
    start: Position,
    opening_moves: int,
    rules: int,
) -> bool:
    """Give each game its seat, stream and opening. False if no opening leaves a game to play."""
    opening_key, stream_key = keys
    for index in range(len(games)):
        number = first_game + index
        games[index]["seat"] = number % 2
        streams[index] = hash_sides(number, stream_key)
        noise = hash_sides(number // 2, opening_key)
        position = _open(games[index], moves[index], start, opening_moves, noise, rules)
        if is_over(position):
            return False
        set_position(positions, index, position)
    return True


@kernel
def waiting_for(
    side: int, games: Games, positions: Positions, streams: Words, indices: Words, noise: Words
) -> int:
    """List the games in which `side` is to move, draw their noise, and return how many."""
    count = 0
    for index in range(len(games)):
        agent_to_move = turn_of(position_at(positions, index)) == games[index]["seat"]
        if games[index]["ending"] == UNFINISHED and agent_to_move == (side == 0):
            indices[count], noise[count] = index, draw(streams, index)
            count += 1
    return count


@kernel
def advance(
    games: Games, moves: Moves, positions: Positions, indices: Words, actions: Words, rules: int
) -> None:
    """Play one legal action in each of the listed games."""
    for n, index in enumerate(indices):
        game = games[index]
        position = _make_move(game, moves[index], position_at(positions, index), actions[n], rules)
        set_position(positions, index, position)
        note_position(game, position)


@inline
def note_position(game: Any, position: Position) -> None:
    agent, opponent = sides_for(position, game["seat"])
    game["agent_seeds"], game["opponent_seeds"] = store(agent), store(opponent)
    game["ending"] = ending_of(position)


@kernel
def move_sets(positions: Positions, rules: int, sets: Words) -> None:
    for index in range(len(positions)):
        sets[index] = legal_moves(position_at(positions, index), rules)
