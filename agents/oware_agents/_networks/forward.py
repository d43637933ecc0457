"""A network's forward pass. Each layer adds up the rows of those inputs that are not zero.

Most are zero: the encodings are one-hot, and a ReLU silences most units.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from oware_env._support.hardware import block_at, data_of, in_every_lane
from oware_env._support.jit import inline, kernel, kernel_with
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import (
    STORE,
    Position,
    Positions,
    other_side,
    own_side,
    position_at,
    seeds_in,
    take_first,
    turn_of,
)
from oware_env.kernels.observe import Floats, write_observation
from oware_env.kernels.rules import legal_moves, quiet_moves_left
from oware_env.kernels.scores import picked

# The `slots` encoding, which zero networks read: fifteen fields, each one-hot over forty slots.
# The fields are the mover's pits and store, the opponent's pits and store, and the moves left
# before the quiet limit. With one input a field, the first layer is a sum of fifteen rows. A
# narrower board has the same fields, with some always empty.


Rows = NDArray[np.int64]

_SIDE = STORE + 1
FIELDS = 2 * _SIDE + 1
SLOTS = 40
SLOTS_SIZE = FIELDS * SLOTS
SLOTS_CODE = -1  # No environment's encoding has it.
_COUNTED_SINGLY = 20  # Further from the quiet limit than this, two counts share a slot.


@inline
def _row(field: int, count: int) -> int:
    return field * SLOTS + min(count, SLOTS - 1)


@inline
def _clock(position: Position, rules: int) -> int:
    left = quiet_moves_left(position, rules, 2 * SLOTS)
    return min(left, (left + _COUNTED_SINGLY) // 2)


@inline
def write_slots(position: Position, rules: int, rows: Rows) -> None:
    """Write the index of each field's one input that is set."""
    for pit in range(_SIDE):
        rows[pit] = _row(pit, seeds_in(own_side(position), pit))
        rows[_SIDE + pit] = _row(_SIDE + pit, seeds_in(other_side(position), pit))
    rows[FIELDS - 1] = _row(FIELDS - 1, _clock(position, rules))


# Two vector operations, written as LLVM code for whatever the processor offers. A loop in Numba
# stores its running sums after every row, and these keep them in registers. Nothing here checks
# an index: the arrays must be contiguous, and padded to whole blocks of lanes.
# With plain loops for the sums of rows, a shipped network's forward pass takes 1.6 times as long,
# and with one for `positive_lanes`, 1.1 times.


WIDE = 64  # Eight AVX2 registers: enough sums at once to hide the latency of each.
NARROW = 8


def _row_adder(lanes: int) -> Any:
    vector = ir.VectorType(ir.FloatType(), lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table, rows, scales, out = (
            data_of(context, builder, signature.args[i], arguments[i]) for i in (0, 2, 3, 5)
        )
        start, count, column = arguments[1], arguments[4], arguments[6]
        table = builder.gep(table, [start])
        sums = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, count) as loop:
            row = builder.load(builder.gep(rows, [loop.index]))
            row = builder.mul(row, row.type(lanes))
            scale = builder.load(builder.gep(scales, [loop.index]))
            scale = in_every_lane(builder, scale, vector)
            weights = builder.load(block_at(builder, table, row, vector), align=4)
            term = builder.fmul(weights, scale, flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), term, flags=["contract"]), sums)
        builder.store(builder.load(sums), block_at(builder, out, column, vector), align=4)

    @intrinsic
    def add_rows(  # type: ignore[no-untyped-def]
        _typing, table, start, rows, scales, count, out, column
    ):
        """Fill a block of `out` with the sum of `scales[i]` times row `rows[i]`, for i < count.

        The rows are one block wide, and begin at `table[start]`.
        """
        whole = types.int64
        return types.void(table, whole, rows, scales, whole, out, whole), generate

    return add_rows


add_wide_rows = _row_adder(WIDE)
add_narrow_rows = _row_adder(NARROW)


def _positive_lanes(_typing: Any, values: Any, start: Any) -> Any:
    """The set of i below WIDE for which `values[start + i]` is positive, a bit for each."""
    vector = ir.VectorType(ir.FloatType(), WIDE)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = data_of(context, builder, signature.args[0], arguments[0])
        block = builder.load(block_at(builder, data, arguments[1], vector), align=4)
        positive = builder.fcmp_ordered(">", block, ir.Constant(vector, None))
        return builder.bitcast(positive, ir.IntType(WIDE))

    return types.int64(values, types.int64), generate


positive_lanes = intrinsic(_positive_lanes)


# The forward pass


# A layer's weights begin at `start`, in blocks of columns. Row `inputs` of a block is its bias.
LAYER = np.dtype([("start", np.int64), ("inputs", np.int64), ("width", np.int64), ("tanh", "?")])


class Evaluator(NamedTuple):
    """A network laid out for the kernels, with the scratch space of one thread."""

    rules: int
    encoding: int
    scaling: Floats
    parameters: Floats
    layers: NDArray[Any]
    rows: Rows
    scales: Floats
    units: Floats


@inline
def _list_positive(net: Evaluator, width: int) -> int:
    """List the units that a ReLU lets through, and return how many there are."""
    count = 0
    for start in range(0, width, WIDE):
        lanes = positive_lanes(net.units, start)
        while lanes != 0:
            lane, lanes = take_first(lanes)
            net.rows[np.uint64(count)] = start + lane
            net.scales[np.uint64(count)] = net.units[np.uint64(start + lane)]
            count += 1
    return count


@inline
def _list_tanh(net: Evaluator, width: int) -> int:
    for unit in range(width):
        net.rows[unit], net.scales[unit] = unit, math.tanh(net.units[unit])
    return width


@inline
def _list_inputs(net: Evaluator, position: Position) -> int:
    size = net.layers[0].inputs
    if net.encoding == SLOTS_CODE:
        write_slots(position, net.rules, net.rows)
        for field in range(FIELDS):
            net.scales[field] = 1
        return FIELDS
    for unit in range(size, size + WIDE):
        net.units[unit] = 0
    seen = net.units[:size]
    write_observation(net.rules, net.encoding, position, turn_of(position), seen)
    if not net.scaling.size:
        return _list_positive(net, size)
    for unit in range(size):
        mean, deviation, clip = net.scaling[0, unit], net.scaling[1, unit], net.scaling[2, unit]
        net.rows[unit] = unit
        net.scales[unit] = min(max((net.units[unit] - mean) / deviation, -clip), clip)
    return size


@inline
def _with_bias(net: Evaluator, layer: Any, count: int) -> int:
    net.rows[count], net.scales[count] = layer.inputs, 1
    return count + 1


@kernel
def forward(net: Evaluator, position: Position) -> None:
    """Leave the network's outputs at the start of `net.units`."""
    count, last = _list_inputs(net, position), len(net.layers) - 1
    for depth in range(last):
        layer = net.layers[depth]
        count = _with_bias(net, layer, count)
        for column in range(0, layer.width, WIDE):
            start = layer.start + column * (layer.inputs + 1)
            add_wide_rows(net.parameters, start, net.rows, net.scales, count, net.units, column)
        count = _list_tanh(net, layer.width) if layer.tanh else _list_positive(net, layer.width)
    layer = net.layers[last]
    count = _with_bias(net, layer, count)
    add_narrow_rows(net.parameters, layer.start, net.rows, net.scales, count, net.units, 0)


@kernel
def forward_each(net: Evaluator, positions: Positions, outputs: NDArray[np.float64]) -> None:
    for row in range(len(positions)):
        forward(net, position_at(positions, row))
        for output in range(outputs.shape[1]):
            outputs[row, output] = net.units[output]


# A move inside an environment's step, which is given only whole numbers and cannot allocate


WIDEST_IN_A_STEP = 1024 + WIDE  # The scratch space for a wider layer would crowd the stack.


def _array_maker(dtype: Any) -> Any:
    """`numba.carray` for one dtype, which that cannot be in a kernel with no runtime."""
    item, size = from_dtype(np.dtype(dtype)), np.dtype(dtype).itemsize

    @intrinsic
    def array_at(_typing: Any, address: Any, shape: Any) -> Any:
        kind = types.Array(item, len(shape), "C")

        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            array = context.make_array(kind)(context, builder)
            lengths = cgutils.unpack_tuple(builder, arguments[1])
            strides = [context.get_constant(types.intp, size)]
            for length in reversed(lengths[1:]):
                strides.insert(0, builder.mul(length, strides[0]))
            data = builder.inttoptr(arguments[0], array.data.type)
            parts = {"data": data, "shape": lengths, "strides": strides}
            context.populate_array(array, **parts, itemsize=size, meminfo=None)
            return array._getvalue()

        return kind(types.int64, types.UniTuple(types.int64, len(shape))), generate

    return array_at


_floats_at, _doubles_at = _array_maker(np.float32), _array_maker(np.float64)
_rows_at, _layers_at = _array_maker(np.int64), _array_maker(LAYER)


@intrinsic
def _on_the_stack(_typing: Any) -> Any:
    """The address of room for WIDEST_IN_A_STEP numbers, until the calling kernel returns."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(ir.IntType(64), WIDEST_IN_A_STEP)
        room.align = 64
        return builder.ptrtoint(room, ir.IntType(64))

    return types.int64(), generate


def move_parameters(net: Evaluator, temperature: float) -> list[int]:
    """For `compiled_move`. They hold for as long as the network lives."""
    return [
        net.encoding,
        int(np.float64(temperature).view(np.int64)),
        *(net.scaling.ctypes.data, net.scaling.shape[1]),
        *(net.parameters.ctypes.data, len(net.parameters)),
        *(net.layers.ctypes.data, len(net.layers)),
    ]


@kernel_with(no_cfunc_wrapper=False)
def compiled_move(position: Position, noise: int, rules: int, parameters: Numbers) -> int:
    temperature = np.int64(parameters[1]).view(np.float64)
    net = Evaluator(
        rules,
        parameters[0],
        _floats_at(parameters[2], (3, parameters[3])),
        _floats_at(parameters[4], (parameters[5],)),
        _layers_at(parameters[6], (parameters[7],)),
        _rows_at(_on_the_stack(), (WIDEST_IN_A_STEP,)),
        _floats_at(_on_the_stack(), (WIDEST_IN_A_STEP,)),
        _floats_at(_on_the_stack(), (WIDEST_IN_A_STEP,)),
    )
    forward(net, position)
    scores = _doubles_at(_on_the_stack(), (NARROW,))
    for action in range(NARROW):
        scores[action] = net.units[action]
    return picked(scores, legal_moves(position, rules), temperature, noise)
