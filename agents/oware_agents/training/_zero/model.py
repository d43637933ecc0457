"""The policy and value network in torch, and its loss."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from oware_agents._networks.forward import FIELDS, SLOTS, SLOTS_SIZE
from oware_agents._networks.network import Layer, Network
from oware_env import Game

_ILLEGAL = -1e4


class _ReLU(torch.autograd.Function):
    """`relu_`, with a backward pass that is several times faster than torch's own on a CPU."""

    @staticmethod
    def forward(context: Any, units: Tensor) -> Tensor:
        context.mark_dirty(units.relu_())
        context.save_for_backward(units)
        return units

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return context.saved_tensors[0].sign().mul_(gradient)


class _SumOfRows(torch.autograd.Function):
    """`embedding_bag`, with a backward pass that is several times faster on a CPU."""

    @staticmethod
    def forward(context: Any, rows: Tensor, table: Tensor) -> Tensor:
        context.save_for_backward(rows)
        return functional.embedding_bag(rows, table.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        # A row's gradient is the sum of its samples' gradients: the same operation, transposed.
        rows = context.saved_tensors[0].numpy(force=True).astype(np.int16).ravel()
        uses = np.bincount(rows, minlength=SLOTS_SIZE)
        samples, starts = (
            torch.from_numpy(array).to(gradient.device)
            for array in (rows.argsort(kind="stable") // FIELDS, uses.cumsum() - uses)
        )
        return None, functional.embedding_bag(samples, gradient, starts, mode="sum")


class ZeroModel(nn.Module):
    """ReLU layers over the `slots` encoding, ending in a logit for each action and a value."""

    ramp: Tensor

    def __init__(self, widths: Sequence[int], pits: int) -> None:
        super().__init__()
        # A slot's row is its own part plus its count times a slope that its field shares, so
        # rare counts start from what common ones have taught. The export adds the two up.
        self.slots = nn.Parameter(0.05 * torch.randn(FIELDS, SLOTS, widths[0]))
        self.slopes = nn.Parameter(0.05 * torch.randn(FIELDS, 1, widths[0]))
        self.register_buffer("ramp", (torch.arange(SLOTS)[:, None] - 4) / 8, persistent=False)
        sizes = itertools.pairwise([*widths, pits + 1])
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in sizes)

    def forward(self, rows: Tensor) -> Tensor:
        units = _SumOfRows.apply(rows, self._table())
        for layer in self.layers:
            units = layer(_ReLU.apply(units))
        return units

    def losses(self, rows: Tensor, legal: Tensor, policy: Tensor, value: Tensor) -> Tensor:
        """The cross-entropies of the policy and of the value."""
        outputs = self(rows)
        logits = outputs[:, :-1].masked_fill(~legal, _ILLEGAL)
        # tanh(x) is 2 sigmoid(2x) - 1, and this loss keeps its gradient where tanh is flat.
        value_loss = functional.binary_cross_entropy_with_logits(
            2 * outputs[:, -1], (1 + value) / 2
        )
        return torch.stack([functional.cross_entropy(logits, policy), value_loss])

    def compiled(self, game: Game) -> Network:
        """A copy that plays without torch."""
        table = self._table()  # It needs no bias: one row of each field is always in the sum.
        pairs: list[Any] = [(table.T, torch.zeros(table.shape[1]))]
        pairs += [(layer.weight, layer.bias) for layer in self.layers]
        layers = [Layer(*(part.numpy(force=True).copy() for part in pair)) for pair in pairs]
        return Network("zero", game, "slots", "relu", layers)

    @torch.no_grad()
    def take(self, network: Network) -> None:
        """Begin as that network, which has this one's shape."""
        first, *rest = network.layers
        table = torch.tensor(first.weight.T + first.bias / FIELDS).view_as(self.slots)
        self.slots.copy_(table)
        self.slopes.zero_()
        for layer, (weight, bias) in zip(self.layers, rest, strict=True):
            layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})

    def _table(self) -> Tensor:
        return torch.addcmul(self.slots, self.ramp, self.slopes).flatten(0, 1)
