"""A policy's forward and backward passes, written out so that its first layer can be sparse.

With autograd and dense layers in their place, a round of PPO takes 24% more CPU time (default
settings, one thread). Most of that is the sparse layer's gain: without it alone, 18% more.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from oware_agents._networks.forward import WIDE, add_wide_rows, positive_lanes
from oware_env._support.jit import inline, kernel_with
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import take_first
from oware_env.kernels.observe import Floats


class Passes:
    """For a policy whose layers are all in a `Trunk`. Call it under `torch.no_grad()`."""

    def __init__(self, policy: Any, most_rows: int) -> None:
        self._layers = list(policy.features_extractor.layers[::2])
        self._heads = policy.action_net, policy.value_net
        self._sparse = SparseLayer(self._layers[0], most_rows) if fits(self._layers[0]) else None

    def forward(self, observations: Tensor, rows: Tensor) -> Tensor:
        """A row for each action's logits and one for the values, which torch vectorises well."""
        inputs = observations.flatten(1)
        units = [self._sparse.forward(inputs, rows) if self._sparse else inputs[rows]]
        dense_layers = self._layers[1:] if self._sparse else self._layers
        for layer in dense_layers:
            units.append((units[-1] @ layer.weight.T).add_(layer.bias).relu_())
        self._units, self._weight = units, torch.cat([head.weight for head in self._heads])
        bias = torch.cat([head.bias for head in self._heads])
        return torch.addmm(bias[:, None], self._weight, units[-1].T)

    def backward(self, gradient: Tensor) -> None:
        """Set every parameter's `grad`, from that of the last `forward`'s result."""
        units, weight, gradient = self._units, self._weight, gradient.T
        weights, biases = gradient.T @ units[-1], gradient.sum(0)
        for head, part in zip(self._heads, (slice(-1), slice(-1, None)), strict=True):
            head.weight.grad, head.bias.grad = weights[part], biases[part]
        for layer in reversed(self._layers):
            gradient, weight = (gradient @ weight).mul_(units.pop().sign_()), layer.weight
            if self._sparse and not units:
                weight.grad, layer.bias.grad = self._sparse.backward(gradient)
            else:
                weight.grad, layer.bias.grad = gradient.T @ units[-1], gradient.sum(0)


_kernel = kernel_with(fastmath={"contract"})
_LINE = 16  # Floats in a line of the processor's cache.


def fits(layer: nn.Linear) -> bool:
    """The kernels are for a CPU, and work on whole blocks of lanes."""
    on_cpu = layer.weight.device.type == "cpu"
    return on_cpu and layer.in_features >= WIDE and layer.out_features % WIDE == 0


class SparseLayer:
    """`relu(layer(inputs[rows]))` for inputs that are never negative, and its weights' gradient.

    It adds a row of weights for each input that is not zero, as few of a one-hot observation are.
    """

    def __init__(self, layer: nn.Linear, most_rows: int) -> None:
        self._layer = layer
        self._table = torch.empty(layer.in_features + 1, layer.out_features)  # The bias is last.
        room = most_rows * len(self._table)
        self._by_sample = np.empty(room, np.int64), np.empty(room, np.float32)
        self._by_input = np.empty(room, np.int64), np.empty(room, np.float32)

    def forward(self, inputs: Tensor, rows: Tensor) -> Tensor:
        self._table.numpy()[:-1] = self._layer.weight.detach().numpy().T
        self._table[-1] = self._layer.bias
        units, self._starts = torch.empty(len(rows), self._table.shape[1]), np.arange(len(rows) + 1)
        table = self._table.numpy().ravel()
        _forward(inputs.numpy(), rows.numpy(), table, *self._by_sample, self._starts, units.numpy())
        return units

    def backward(self, gradient: Tensor) -> tuple[Tensor, Tensor]:
        """The weight's and the bias's gradients, from that of the sums in the last `forward`."""
        table, ends = self._table.numpy(), np.zeros(len(self._table) + 1, np.int64)
        flat = gradient.numpy().ravel()
        _backward(flat, *self._by_sample, self._starts, *self._by_input, ends, table)
        return torch.from_numpy(table[:-1].T.copy()), self._table[-1].clone()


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
    # Prefetch the rows.
    for sample, row in enumerate(rows):
        for start in range(0, size, _LINE):
            starts[sample] += inputs[np.uint64(row), np.uint64(start)] < 0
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
    for entry in range(starts[-1]):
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
