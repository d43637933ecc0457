"""A network's forward pass. Each layer adds up the rows of those inputs that are not zero.

Most are zero: the encodings are one-hot, and a ReLU silences most units.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_agents._networks.lanes import WIDE, add_narrow_rows, add_wide_rows, positive_lanes
from oware_agents._networks.slots import FIELDS, SLOTS_CODE, Rows, write_slots
from oware_env._support.jit import inline, kernel
from oware_env.kernels.bits import Position, Positions, position_at, take_first, turn_of
from oware_env.kernels.observe import Floats, write_observation
from oware_env.kernels.options import specialised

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
    specialised(write_observation, net.rules, net.encoding, position, turn_of(position), seen)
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
