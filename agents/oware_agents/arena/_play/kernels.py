"""The compiled steps of a batch of games."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._batch.step import Records, position_of
from oware_env._support.jit import inline, kernel
from oware_env.kernels.arrays import ILLEGAL, Numbers
from oware_env.kernels.bits import (
    Positions,
    ending_of,
    position_at,
    set_position,
    sides_for,
    store,
    turn_of,
)
from oware_env.kernels.chance import Words, next_noise
from oware_env.kernels.hashing import hash_sides
from oware_env.kernels.openings import random_opening

# Stored as it is, so the byte order is fixed. "Side" 0 is the agent, and side 1 its opponent.
SUMMARY = np.dtype(
    [
        ("fingerprint", "<i8"),  # A hash of the moves.
        ("length", "<i4"),
        ("seat", "u1"),  # The agent's.
        ("ending", "u1"),
        ("agent_seeds", "u1"),
        ("opponent_seeds", "u1"),
    ]
)
Summaries = NDArray[Any]
Moves = NDArray[np.uint8]

AGENT_FORFEITED, OPPONENT_FORFEITED = 100, 101  # Other endings are those of a position.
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
    games: Summaries,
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
def find_waiting(
    side: int, records: Records, summaries: Summaries, chosen: Numbers, rows: Numbers
) -> int:
    """Write into `rows` those of the chosen games that wait for `side`, and return how many."""
    count = 0
    for row in chosen:
        record = records[np.uint64(row)]
        mover = turn_of(position_of(record)) ^ summaries[np.uint64(row)].seat
        if mover == side and not record.finished:
            rows[np.uint64(count)] = row
            count += 1
    return count


@kernel
def note_moves(
    side: int, records: Records, summaries: Summaries, moves: Moves, rows: Numbers, actions: Numbers
) -> int:
    """Note the actions that `side` has just played, or its forfeits. Returns the longest length."""
    longest = 0
    for index, row in enumerate(rows):
        summary, position = summaries[np.uint64(row)], position_of(records[np.uint64(row)])
        if actions[index] == ILLEGAL:
            summary.ending = AGENT_FORFEITED + side
            continue
        moves[row, summary.length] = actions[index]
        _note_move(summary, actions[index])
        agent, opponent = sides_for(position, summary.seat)
        summary.agent_seeds, summary.opponent_seeds = store(agent), store(opponent)
        summary.ending = ending_of(position)
        longest = max(longest, summary.length)
    return longest
