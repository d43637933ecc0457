"""Observations and action masks.

`counts` is numbers in [0, 1]: the observer's pits, the opponent's pits, the two stores, the
quiet count, and whether the observer is to move. `onehot` puts 16 slots a pit before those.
`planes` has a cell for each row and pit: its slots, its seeds, its row's store, and the last two.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from oware_env._support.hardware import INT32, block_at, data_of, in_every_lane
from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels.bits import (
    MOST_PITS,
    MOVES_IN_SET,
    NO_MOVES,
    Position,
    Positions,
    has_move,
    is_over,
    position_at,
    quiet_of,
    seeds_in,
    sides_for,
    store,
    turn_of,
)
from oware_env.kernels.options import NO_QUIET_LIMIT, pits_of, quiet_limit, total_seeds
from oware_env.kernels.rules import legal_moves

# Seeds as floats, in vector operations. A loop in Numba would write them one by one.


SLOTS = 16
_SIDE = ir.VectorType(ir.IntType(8), 8)  # As bits.py lays it out: a byte a pit.
_FLOATS = ir.VectorType(ir.FloatType(), _SIDE.count)
_LANES = ir.VectorType(INT32, MOST_PITS)


def _write_row(_typing: Any, out: Any, start: Any, side: Any, scale: Any) -> Any:
    """Set `out[start + pit]` to the pit's seeds times `scale`. No index is checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, start, side, scale = arguments
        seeds = builder.uitofp(builder.bitcast(side, _SIDE), _FLOATS)
        seeds = builder.shuffle_vector(seeds, seeds, ir.Constant(_LANES, list(range(MOST_PITS))))
        scaled = builder.fmul(seeds, in_every_lane(builder, scale, seeds.type))
        data = data_of(context, builder, signature.args[0], array)
        builder.store(scaled, block_at(builder, data, start, seeds.type), align=4)

    return types.void(types.float32[::1], types.int64, types.int64, types.float32), generate


write_row = intrinsic(_write_row)


@intrinsic
def write_hot(_typing: Any, out: Any, start: Any, slot: Any) -> Any:
    """Set the SLOTS numbers from `out[start]` on to 0, but for a 1 in `slot`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        slots, floats = ir.VectorType(INT32, SLOTS), ir.VectorType(ir.FloatType(), SLOTS)
        wanted = in_every_lane(builder, builder.trunc(arguments[2], INT32), slots)
        hot = builder.icmp_signed("==", wanted, ir.Constant(slots, list(range(SLOTS))))
        data = data_of(context, builder, signature.args[0], arguments[0])
        builder.store(
            builder.uitofp(hot, floats), block_at(builder, data, arguments[1], floats), align=4
        )

    return types.void(types.float32[::1], types.int64, types.int64), generate


# The encodings


Floats = NDArray[np.float32]
Masks = NDArray[np.int8]

OWN_STORE, OTHER_STORE, QUIET, TO_MOVE, AFTER_PITS = range(5)  # In `counts`, after the pits.
SEEDS, ROW_STORE, PLANE_QUIET, PLANE_TO_MOVE, CHANNELS = range(SLOTS, SLOTS + 5)
ONEHOT, COUNTS, PLANES = range(3)


class Encoding(NamedTuple):
    """`code` is its name for the kernels, which write its `size` numbers in one row."""

    code: int
    size: int
    shape: tuple[int, ...]


ENCODINGS = {"onehot": ONEHOT, "counts": COUNTS, "planes": PLANES}

MASK_OF_SET = np.array([[a in moves for a in range(MOST_PITS)] for moves in MOVES_IN_SET], np.int8)


def layout_of(name: str, pits: int) -> Encoding:
    counts = 2 * pits + AFTER_PITS
    shapes = {ONEHOT: (2 * pits * SLOTS + counts,), COUNTS: (counts,), PLANES: (2, pits, CHANNELS)}
    return Encoding(code := ENCODINGS[name], math.prod(shapes[code]), shapes[code])


@inline
def _quiet_share(position: Position, rules: int) -> np.float32:
    if quiet_limit(rules) == NO_QUIET_LIMIT:
        return np.float32(0)
    return np.float32(quiet_of(position)) / np.float32(quiet_limit(rules))


@inline
def _is_to_move(position: Position, player: int) -> bool:
    return turn_of(position) == player and not is_over(position)


@inline
def _write_counts(position: Position, player: int, rules: int, pits: int, out: Floats) -> None:
    own, other = sides_for(position, player)
    scale = np.float32(1 / total_seeds(rules))
    # Each writes six numbers. On a narrow board the spare ones are overwritten, and within `out`.
    write_row(out, 0, own, scale)
    write_row(out, pits, other, scale)
    rest = 2 * pits
    out[rest + OWN_STORE] = np.float32(store(own)) * scale
    out[rest + OTHER_STORE] = np.float32(store(other)) * scale
    out[rest + QUIET] = _quiet_share(position, rules)
    out[rest + TO_MOVE] = _is_to_move(position, player)


@inline
def _write_slots(position: Position, player: int, pits: int, stride: int, out: Floats) -> None:
    own, other = sides_for(position, player)
    for pit in range(pits):
        write_hot(out, pit * stride, min(seeds_in(own, pit), SLOTS - 1))
        write_hot(out, (pits + pit) * stride, min(seeds_in(other, pit), SLOTS - 1))


@inline
def _write_planes(position: Position, player: int, rules: int, pits: int, out: Floats) -> None:
    _write_slots(position, player, pits, CHANNELS, out)
    scale = np.float32(1 / total_seeds(rules))
    for row, side in enumerate(sides_for(position, player)):
        for pit in range(pits):
            cell = out[(row * pits + pit) * CHANNELS :]
            cell[SEEDS] = np.float32(seeds_in(side, pit)) * scale
            cell[ROW_STORE] = np.float32(store(side)) * scale
            cell[PLANE_QUIET] = _quiet_share(position, rules)
            cell[PLANE_TO_MOVE] = _is_to_move(position, player)


@inline
def write_mask(moves: int, rules: int, mask: Any) -> None:
    if pits_of(rules) == MOST_PITS:  # With a constant bound, the row is copied whole.
        for action in range(MOST_PITS):
            mask[action] = MASK_OF_SET[np.uint8(moves), action]
    else:
        for action in range(pits_of(rules)):
            mask[action] = has_move(moves, action)


@inline
def write_observation(rules: int, code: int, position: Position, player: int, out: Floats) -> None:
    """Fill `out` with what `player` sees, in the encoding that has this code."""
    pits = pits_of(rules)
    if code == COUNTS:
        _write_counts(position, player, rules, pits, out)
    elif code == PLANES:
        _write_planes(position, player, rules, pits, out)
    else:
        _write_slots(position, player, pits, SLOTS, out)
        _write_counts(position, player, rules, pits, out[2 * pits * SLOTS :])


@kernel_with(nogil=False)  # Releasing the GIL would take longer than the work.
def observe_one(position: Position, player: int, rules: int, code: int, out: Floats) -> None:
    write_observation(rules, code, position, player, out)


@kernel
def observe_each(
    positions: Positions, players: Any, rules: int, code: int, out: Floats, masks: Masks
) -> None:
    for index in range(len(positions)):
        position, player = position_at(positions, index), players[index]
        write_observation(rules, code, position, player, out[np.uint64(index)])
        moves = legal_moves(position, rules) if turn_of(position) == player else NO_MOVES
        write_mask(moves, rules, masks[np.uint64(index)])
