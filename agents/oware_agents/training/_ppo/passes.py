"""A policy's forward and backward passes, written out: autograd costs as much as they do."""

from typing import Any

import torch
from torch import Tensor

from oware_agents.training._ppo.sparse import SparseLayer, fits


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
        for layer in self._layers[bool(self._sparse) :]:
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
