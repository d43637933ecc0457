"""The first layer with its ReLU, for observations that are mostly zero, as one-hot ones are.

The work is a row of weights for each input that is not zero, where a matrix product does them all.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from oware_agents._networks.lanes import WIDE, add_wide_rows, positive_lanes
from oware_env._support.jit import inline, kernel_with
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import take_first
from oware_env.kernels.observe import Floats

_kernel = kernel_with(fastmath={"contract"})


def fits(layer: nn.Linear) -> bool:
    """The kernels are for a CPU, and work on whole blocks of lanes."""
    on_cpu = layer.weight.device.type == "cpu"
    return on_cpu and layer.in_features >= WIDE and layer.out_features % WIDE == 0


def sparse_layer(layer: nn.Linear, inputs: Tensor, rows: Tensor) -> Tensor:
    """`relu(layer(inputs[rows]))` for inputs that are never negative and need no gradient."""
    return _Layer.apply(layer.weight, layer.bias, inputs, rows)


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, bias: Tensor, inputs: Tensor, rows: Tensor) -> Tensor:
        table = torch.cat([weight.T, bias[None]])
        units = torch.empty(len(rows), len(bias))
        room = len(rows) * len(table)
        lists = (
            np.empty(room, np.int64),
            np.empty(room, np.float32),
            np.empty(len(rows) + 1, np.int64),
        )
        _forward(
            inputs.numpy(), rows.numpy(), table.detach().numpy().ravel(), *lists, units.numpy()
        )
        context.lists, context.shape = lists, table.shape
        context.save_for_backward(units)
        return units

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        passed = context.saved_tensors[0].sign().mul_(gradient)
        table = torch.empty(context.shape)
        places, scales, starts = context.lists
        samples, shares = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.float32)
        ends = np.zeros(len(table) + 1, np.int64)
        _backward(
            passed.numpy().ravel(), places, scales, starts, samples, shares, ends, table.numpy()
        )
        return table[:-1].T, table[-1], None, None


@inline
def _add_rows(
    table: Floats, places: Numbers, scales: Floats, first: int, end: int, out: Floats
) -> None:
    """Add up rows of `table`, which is as wide as `out`. `places` count in blocks of lanes."""
    for column in range(0, len(out), WIDE):
        add_wide_rows(table, column, places[first:], scales[first:], end - first, out, column)


@_kernel
def _forward(
    inputs: Floats,
    rows: Numbers,
    table: Floats,
    places: Numbers,
    scales: Floats,
    starts: Numbers,
    units: Floats,
) -> None:
    size, blocks, count = inputs.shape[1], units.shape[1] // WIDE, 0
    for sample, row in enumerate(rows):
        starts[sample], given, out = count, inputs[row], units[sample]
        for start in range(0, size, WIDE):
            overlap = max(start + WIDE - size, 0)  # The last block reaches back.
            lanes = positive_lanes(given, start - overlap) >> overlap << overlap
            while lanes != 0:
                lane, lanes = take_first(lanes)
                at, slot = np.uint64(start - overlap + lane), np.uint64(count)
                places[slot], scales[slot], count = blocks * np.int64(at), given[at], count + 1
        places[count], scales[count], count = blocks * size, 1, count + 1
        _add_rows(table, places, scales, starts[sample], count, out)
        for unit in range(len(out)):
            out[unit] = max(out[unit], np.float32(0))
    starts[len(rows)] = count


@_kernel
def _backward(
    gradient: Floats,
    places: Numbers,
    scales: Floats,
    starts: Numbers,
    samples: Numbers,
    shares: Floats,
    ends: Numbers,
    table: NDArray[np.float32],
) -> None:
    """The same sum, transposed: sort the entries by input, and add up their samples' gradients."""
    blocks = table.shape[1] // WIDE
    for entry in range(len(samples)):
        places[entry] = np.uint32(places[entry]) // np.uint32(blocks)
        ends[np.uint64(places[entry] + 1)] += 1
    for row in range(len(table)):
        ends[row + 1] += ends[row]
    for sample in range(len(starts) - 1):
        for entry in range(np.uint64(starts[sample]), np.uint64(starts[sample + 1])):
            unit = np.uint64(places[entry])
            slot = np.uint64(ends[unit])
            samples[slot], shares[slot] = blocks * sample, scales[entry]
            ends[unit] += 1
    for row in range(len(table)):
        _add_rows(gradient, samples, shares, ends[row - 1] if row else 0, ends[row], table[row])
