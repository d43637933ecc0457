"""Observations and action masks.

`counts` is 16 numbers in [0, 1]: the observer's pits, the opponent's pits, the two stores, the
quiet count, and whether the observer is to move. `onehot` puts 16 slots a pit before those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels.bits import (
    MOVES_IN_SET,
    NO_MOVES,
    NO_QUIET_LIMIT,
    PITS,
    Position,
    Positions,
    has_move,
    is_over,
    position_at,
    quiet_limit,
    quiet_of,
    seeds_in,
    sides_for,
    store,
    total_seeds,
    turn_of,
)
from oware_env.kernels.rules import legal_moves
from oware_env.kernels.widen import write_row

Floats = NDArray[np.float32]
Masks = NDArray[np.int8]

SLOTS = 16
OWN_STORE, OTHER_STORE, QUIET, TO_MOVE, COUNTS_SIZE = range(2 * PITS, 2 * PITS + 5)
ONEHOT_SIZE = 2 * PITS * SLOTS + COUNTS_SIZE
ONEHOT, COUNTS = range(2)


class Encoding(NamedTuple):
    """`code` is its name for the kernels."""

    code: int
    size: int


ENCODINGS = {"onehot": Encoding(ONEHOT, ONEHOT_SIZE), "counts": Encoding(COUNTS, COUNTS_SIZE)}

MASK_OF_SET = np.array([[a in moves for a in range(PITS)] for moves in MOVES_IN_SET], np.int8)


@inline
def _write_counts(position: Position, player: int, rules: int, out: Floats) -> None:
    own, other = sides_for(position, player)
    scale = np.float32(1 / total_seeds(rules))
    write_row(out, 0, own, scale)
    write_row(out, PITS, other, scale)
    out[OWN_STORE] = np.float32(store(own)) * scale
    out[OTHER_STORE] = np.float32(store(other)) * scale
    limit = quiet_limit(rules)
    out[QUIET] = (
        0 if limit == NO_QUIET_LIMIT else np.float32(quiet_of(position)) / np.float32(limit)
    )
    out[TO_MOVE] = turn_of(position) == player and not is_over(position)


@inline
def _write_slots(position: Position, player: int, out: Floats) -> None:
    own, other = sides_for(position, player)
    for slot in range(2 * PITS * SLOTS):
        out[slot] = 0
    for pit in range(PITS):
        out[pit * SLOTS + min(seeds_in(own, pit), SLOTS - 1)] = 1
        out[(PITS + pit) * SLOTS + min(seeds_in(other, pit), SLOTS - 1)] = 1


@inline
def write_observation(position: Position, player: int, rules: int, code: int, out: Floats) -> None:
    """Fill `out` with what `player` sees, in the encoding that has this code."""
    if code == COUNTS:
        _write_counts(position, player, rules, out)
    else:
        _write_slots(position, player, out)
        _write_counts(position, player, rules, out[ONEHOT_SIZE - COUNTS_SIZE :])


@kernel_with(nogil=False)  # Releasing the GIL would take longer than the work.
def observe_one(position: Position, player: int, rules: int, code: int, out: Floats) -> None:
    write_observation(position, player, rules, code, out)


@kernel
def observe_each(
    positions: Positions,
    players: NDArray[np.int64],
    rules: int,
    code: int,
    out: Floats,
    masks: Masks,
) -> None:
    for index in range(len(positions)):
        position, player = position_at(positions, index), players[index]
        write_observation(position, player, rules, code, out[np.uint64(index)])
        moves = legal_moves(position, rules) if turn_of(position) == player else NO_MOVES
        for action in range(PITS):
            masks[np.uint64(index), action] = has_move(moves, action)
