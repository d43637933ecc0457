"""The engine's static evaluation: a network of one hidden layer, in whole numbers.

Whole numbers make the value the same on every machine, which is what lets a node budget repeat.
"""

import functools
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from oware_env._support.files import read_tensors
from oware_env._support.hardware import data_of
from oware_env._support.jit import inline
from oware_env.kernels.bits import (
    MOST_PITS,
    MOST_SEEDS,
    Position,
    add_seeds,
    empty_pits,
    in_both,
    occupied_pits,
    other_side,
    own_side,
    quiet_of,
    row_total,
    seeds_in,
    thin_pits,
)
from oware_env.kernels.options import AWARI, KALAH, OWARE, kind_of, pits_of
from oware_env.kernels.rules import OTHER_ROW, SOWING, margin, quiet_moves_left

# Features. Each picks one row of the weights. None depends on how many seeds a game starts with,
# so one set of weights serves every option of a game of six pits. A change to them needs new
# weights, and a new `VERSION`.


# Larger counts than these are too rare to learn apart.
_PIT_ROWS = 28
_FULLEST_ROW = 35
_WIDEST_LEAD = 24
_LONGEST_CLOCK = 60
_CLOCK_STEP = 3

# Where each kind of feature starts among one side's rows, and then among those that both share.
_KEPT = MOST_PITS * _PIT_ROWS
_MOBILITY = _KEPT + _FULLEST_ROW + 1
_THREATS = _MOBILITY + 2**MOST_PITS
_ROWS_A_SIDE = _THREATS + 2**MOST_PITS
_LEAD = 2 * _ROWS_A_SIDE
_CLOCK = _LEAD + 2 * _WIDEST_LEAD + 1

ROWS = _CLOCK + _LONGEST_CLOCK // _CLOCK_STEP + 1
_FEATURES_A_SIDE = MOST_PITS + 3
FEATURES = 2 * _FEATURES_A_SIDE + 2
PHASES = 12
_SEEDS_A_PHASE = 4

Features = NDArray[np.uint16]


def _aim_table() -> np.ndarray:
    """For each sowing, a side with one seed where it ends, if a capture could start there."""
    table = np.zeros((3, MOST_PITS, MOST_SEEDS + 1), np.int64)
    for kind, pit, seeds in itertools.product(
        (OWARE, AWARI, KALAH), range(MOST_PITS), range(1, MOST_SEEDS + 1)
    ):
        last = int(SOWING[0, kind, pit, seeds, 2])
        target = last - OTHER_ROW if kind == OWARE else last
        if 0 <= target < MOST_PITS:
            table[kind, pit, seeds] = add_seeds(0, target, 1)
    return table


_AIM = _aim_table()


@inline
def _threats(side: int, facing: int, kind: int) -> int:
    """The pits where a move of `side` would end and, as they stand, probably capture."""
    aimed = 0
    for pit in range(MOST_PITS):
        aimed += _AIM[np.uint8(kind), pit, np.uint8(seeds_in(side, pit))]
    return in_both(occupied_pits(aimed), thin_pits(facing) if kind == OWARE else empty_pits(side))


@inline
def _describe_side(side: int, facing: int, kind: int, seat: int, features: Features) -> None:
    row, slot = seat * _ROWS_A_SIDE, seat * _FEATURES_A_SIDE
    for pit in range(MOST_PITS):
        features[slot + pit] = row + pit * _PIT_ROWS + min(seeds_in(side, pit), _PIT_ROWS - 1)
    features[slot + MOST_PITS] = row + _KEPT + min(row_total(side), _FULLEST_ROW)
    features[slot + MOST_PITS + 1] = row + _MOBILITY + occupied_pits(side)
    features[slot + MOST_PITS + 2] = row + _THREATS + _threats(side, facing, kind)


@inline
def describe(position: Position, rules: int, features: Features, most_quiet: int = 0) -> None:
    """Fill `features` with the rows for a live position, as the player to move sees it.

    Where no quiet limit is near, the clock still runs for `most_quiet` moves after a capture.
    """
    own, other, kind = own_side(position), other_side(position), kind_of(rules)
    lead = min(max(margin(position), -_WIDEST_LEAD), _WIDEST_LEAD)
    longest = _LONGEST_CLOCK - min(quiet_of(position), most_quiet)
    clock = np.uint8(quiet_moves_left(position, rules, longest)) // np.uint8(_CLOCK_STEP)
    _describe_side(own, other, kind, 0, features)
    _describe_side(other, own, kind, 1, features)
    features[FEATURES - 2] = _LEAD + _WIDEST_LEAD + lead
    features[FEATURES - 1] = _CLOCK + np.int64(clock)


@inline
def phase_of(position: Position) -> int:
    """How full the board still is, from 0 to PHASES - 1."""
    seeds = row_total(own_side(position)) + row_total(other_side(position))
    return min(seeds // _SEEDS_A_PHASE, PHASES - 1)


# The network. Left to vectorise a loop, the compiler uses half of each register and runs out of
# the others. So its one step is spelled out on whole rows, which LLVM fits to any processor.
# With plain loops, `engine:50000nodes` takes 1.2 times as long.


@intrinsic
def rectified_dot(_typing_context: Any, rows: Any, chosen: Any, outputs: Any, phase: Any) -> Any:
    """`np.maximum(rows[chosen].sum(axis=0), 0) @ outputs[phase]`, for arrays inside a record."""
    signature = types.int64(rows, chosen, outputs, types.int64)
    short, long = (ir.VectorType(ir.IntType(size), rows.shape[1]) for size in (16, 32))

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def load(argument: int, index: Any, kind: Any) -> Any:
            data = data_of(context, builder, signature.args[argument], arguments[argument])
            start = builder.bitcast(data, kind.as_pointer())
            return builder.load(builder.gep(start, [index]), align=2)

        total = zeros = ir.Constant(short, None)
        for slot in range(chosen.shape[0]):
            row = load(1, ir.Constant(ir.IntType(64), slot), ir.IntType(16))
            total = builder.add(total, load(0, builder.zext(row, ir.IntType(64)), short))
        active = builder.select(builder.icmp_signed(">", total, zeros), total, zeros)
        weights = load(2, arguments[3], short)
        products = builder.mul(builder.sext(active, long), builder.sext(weights, long))
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.IntType(32), [long]),
            f"llvm.vector.reduce.add.v{long.count}i32",
        )
        return builder.sext(builder.call(add_up, [products]), ir.IntType(64))

    return signature, emit


UNITS = 64
POINTS_A_LOGIT = 200  # A value of 200 is odds of e to 1.
POINTS_A_SEED = 50  # About what a captured seed is worth in an even middle game.
MOST_POINTS = 5000

# The fixed-point scales, and the largest weights for which no sum can overflow.
ROW_SCALE = 256
LARGEST_ROW_WEIGHT = np.iinfo(np.int16).max // FEATURES
LARGEST_OUTPUT_WEIGHT = np.iinfo(np.int32).max // (UNITS * np.iinfo(np.int16).max)
_SUM_A_POINT = 1024
OUTPUT_SCALE = _SUM_A_POINT * POINTS_A_LOGIT // ROW_SCALE


@inline
def fitted_value(
    position: Position, rules: int, weights: Any, features: Features, most_quiet: int = 0
) -> int:
    """The mover's log-odds of winning a live position, in points. `features` is scratch space."""
    describe(position, rules, features, most_quiet)
    phase = np.uint8(phase_of(position))
    total = rectified_dot(weights.rows, features, weights.outputs, phase)
    points = total // _SUM_A_POINT + weights.seed_values[phase] * margin(position)
    return min(max(points, -MOST_POINTS), MOST_POINTS)


# The fitted weights, and their files


WEIGHTS = [
    ("rows", np.int16, (ROWS, UNITS)),
    ("outputs", np.int16, (PHASES, UNITS)),
    ("seed_values", np.int16, (PHASES,)),
]
Weights = dict[str, NDArray[np.int16]]

FORMAT = "oware-env engine weights"
VERSION = 1
LARGEST = {"rows": LARGEST_ROW_WEIGHT, "outputs": LARGEST_OUTPUT_WEIGHT, "seed_values": 1000}


def has_weights(rules: int) -> bool:
    return pits_of(rules) == MOST_PITS


@functools.cache
def shipped_weights(game_name: str) -> Weights:
    return read_weights(Path(__file__).parent / "fitted" / f"{game_name}.safetensors")


def read_weights(path: Path) -> Weights:
    _, weights = read_tensors(path, FORMAT, VERSION)
    for name, kind, shape in WEIGHTS:
        found = weights.get(name)
        if found is None or (found.dtype, found.shape) != (kind, shape):
            raise ValueError(f"{path} is damaged: {name} must be int16 of shape {shape}")
        if np.abs(found.astype(np.int64)).max() > LARGEST[name]:
            raise ValueError(f"{path} is damaged: {name} must be within ±{LARGEST[name]}")
    return weights
