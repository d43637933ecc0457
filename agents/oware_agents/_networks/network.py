"""A trained network, checked and laid out for the kernels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oware_agents._networks.forward import LAYER, Evaluator
from oware_agents._networks.lanes import NARROW, WIDE
from oware_agents._networks.slots import SLOTS_CODE, SLOTS_SIZE
from oware_agents._search.aligned import aligned_zeros
from oware_env import Game
from oware_env._support.checks import one_of
from oware_env.kernels import observe
from oware_env.kernels.bits import PITS
from oware_env.kernels.observe import Encoding, Floats

ENCODINGS = observe.ENCODINGS | {"slots": Encoding(SLOTS_CODE, SLOTS_SIZE)}
OUTPUTS = {"ppo": PITS, "zero": PITS + 1}
ACTIVATIONS = ("relu", "tanh")


class Layer(NamedTuple):
    """As in `torch.nn.Linear`, `weight` has a row for each output."""

    weight: Floats
    bias: Floats


class Network:
    """Fully connected layers, with `activation` after each but the last.

    The outputs are a logit for each action and, from a zero network, a number whose tanh is the
    value for the mover.
    """

    def __init__(
        self, agent: str, game: Game, encoding: str, activation: str, layers: Sequence[Layer]
    ) -> None:
        self.agent = one_of("kind of network", agent, OUTPUTS)
        self.game = game
        self.encoding = one_of("encoding", encoding, ENCODINGS)
        self.activation = one_of("activation", activation, ACTIVATIONS)
        self.layers = tuple(layers)
        self._check_layers()
        self._lay_out()

    @property
    def seconds_a_position(self) -> float:
        """A rough cost of one forward pass."""
        return 3e-7 + 2e-11 * sum(layer.weight.size for layer in self.layers[1:])

    def evaluator(self) -> Evaluator:
        """What the kernels take. Each thread needs its own."""
        return Evaluator(
            self.game.rules,
            ENCODINGS[self.encoding].code,
            self._parameters,
            self._layout,
            np.empty(self._widest, np.int64),
            np.empty(self._widest, np.float32),
            np.empty(self._widest, np.float32),
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Network, (self.agent, self.game, self.encoding, self.activation, self.layers)

    def _check_layers(self) -> None:
        size = ENCODINGS[self.encoding].size
        for depth, (weight, bias) in enumerate(self.layers):
            if bias.ndim != 1 or weight.shape != (len(bias), size) or not len(bias):
                raise ValueError(
                    f"layer {depth} has weights of shape {weight.shape} and biases of shape "
                    f"{bias.shape}, but is given {size} inputs"
                )
            if not weight.dtype == bias.dtype == np.float32:
                raise ValueError(
                    f"layer {depth} holds {weight.dtype} and {bias.dtype}, not float32"
                )
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise ValueError(f"layer {depth} holds weights that are not finite numbers")
            size = len(bias)
        if size != OUTPUTS[self.agent]:
            raise ValueError(
                f"a {self.agent} network has {OUTPUTS[self.agent]} outputs, not {size}"
            )

    def _lay_out(self) -> None:
        self._layout = np.zeros(len(self.layers), LAYER)
        blocks: list[Floats] = []
        start, inputs = 0, ENCODINGS[self.encoding].size
        for depth, (weight, bias) in enumerate(self.layers):
            lanes = NARROW if depth == len(self.layers) - 1 else WIDE
            width = lanes * math.ceil(len(bias) / lanes)
            table = np.zeros((inputs + 1, width), np.float32)
            table[: weight.shape[1], : len(bias)] = weight.T
            table[inputs, : len(bias)] = bias
            blocks += [block.ravel() for block in np.hsplit(table, width // lanes)]
            self._layout[depth] = start, inputs, width, self.activation == "tanh"
            start, inputs = start + table.size, width
        self._parameters = np.concatenate(blocks, out=aligned_zeros(start, np.float32))
        self._widest = int(self._layout["inputs"].max()) + WIDE
