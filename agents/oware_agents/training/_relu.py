"""A ReLU for both trainers."""

from typing import Any

import torch
from torch import Tensor


class ReLU(torch.autograd.Function):
    """`relu_`, with a backward pass that is several times faster than torch's own on a CPU."""

    @staticmethod
    def forward(context: Any, units: Tensor) -> Tensor:
        context.mark_dirty(units.relu_())
        context.save_for_backward(units)
        return units

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return context.saved_tensors[0].sign().mul_(gradient)
