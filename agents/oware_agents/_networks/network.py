"""A trained network, checked and laid out for the kernels, and the file that holds it."""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from oware_agents._networks.forward import (
    LAYER,
    NARROW,
    SLOTS_CODE,
    SLOTS_SIZE,
    WIDE,
    Evaluator,
    forward_each,
)
from oware_env import Game, State, States, make_game
from oware_env._support.checks import one_of
from oware_env._support.files import write_whole
from oware_env._support.hardware import aligned_zeros
from oware_env._support.threads import Halt, spread
from oware_env._support.weights import FORMAT, VERSION, Layer, Weights, layers_in, read_checked
from oware_env.kernels import observe
from oware_env.kernels.observe import Encoding, Floats

ENCODINGS = (*observe.ENCODINGS, "slots")
VALUES = {"ppo": 0, "zero": 1}  # The outputs that must follow the logits.
ACTIVATIONS = ("relu", "tanh")
_UNSCALED = np.empty((3, 0), np.float32)


def inputs_of(encoding: str, game: Game) -> Encoding:
    if encoding == "slots":
        return Encoding(SLOTS_CODE, SLOTS_SIZE, (SLOTS_SIZE,))
    return observe.layout_of(encoding, game.pits)


class Network:
    """Fully connected layers, with `activation` after each but the last.

    The outputs are a logit for each action and then, optional for ppo, a number whose tanh is the
    value for the mover. `scaling` normalises the inputs: its rows are their means, their
    deviations and where they are clipped.
    """

    def __init__(
        self,
        agent: str,
        game: Game,
        encoding: str,
        activation: str,
        layers: Sequence[Layer],
        scaling: Floats | None = None,
    ) -> None:
        self.agent = one_of("kind of network", agent, VALUES)
        self.game = game
        self.encoding = one_of("encoding", encoding, ENCODINGS)
        self._inputs = inputs_of(self.encoding, game)
        self.activation = one_of("activation", activation, ACTIVATIONS)
        self.layers = tuple(layers)
        self.scaling = scaling
        self._check_layers()
        self._check_scaling()
        self._lay_out()

    @property
    def seconds_a_position(self) -> float:
        """A rough cost of one forward pass."""
        return 3e-7 + 2e-11 * sum(layer.weight.size for layer in self.layers[1:])

    @property
    def has_value(self) -> bool:
        return len(self.layers[-1].bias) > self.game.pits

    @property
    def weights(self) -> Weights:
        return Weights(
            self.agent, self.game, self.encoding, self.activation, self.layers, self.scaling
        )

    def under(self, game: Game) -> "Network":
        """The same weights, for rules that they were not trained on."""
        if game.pits != self.game.pits:
            raise ValueError(
                f"a network for the {self.game.pits} pits of {self.game} cannot play {game}, "
                f"which has {game.pits}: train one with `oware train --game {game}`"
            )
        return Network(*self.weights._replace(game=game))

    def digest(self) -> str:
        scaling = b"" if self.scaling is None else self.scaling.tobytes()
        return hashlib.sha256(self._parameters.tobytes() + scaling).hexdigest()[:16]

    def outputs(self, states: States, values: int = 0) -> NDArray[np.float64]:
        """The logits for each of some live states, and then that many more outputs."""
        positions, outputs = states.packed, np.empty((len(states), self.game.pits + values))

        def work(part: slice, _halt: Halt) -> None:
            forward_each(self.evaluator(), positions[part], outputs[part])

        spread(work, len(states), self.seconds_a_position)
        return outputs

    def opinion(self, state: State) -> tuple[dict[int, float], float | None]:
        """Each legal action's probability, and the mover's expected result if it has one."""
        outputs = self.outputs(States([state]), 1)[0]
        moves = list(self.game.legal_moves(state))
        weights = np.exp(outputs[moves] - outputs[moves].max())
        value = math.tanh(outputs[-1]) if self.has_value else None
        return dict(zip(moves, (weights / weights.sum()).tolist(), strict=True)), value

    def evaluator(self) -> Evaluator:
        """What the kernels take. Each thread needs its own."""
        return Evaluator(
            self.game.rules,
            self._inputs.code,
            _UNSCALED if self.scaling is None else self.scaling,
            self._parameters,
            self._layout,
            np.empty(self._widest, np.int64),
            np.empty(self._widest, np.float32),
            np.empty(self._widest, np.float32),
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Network, tuple(self.weights)

    def _check_scaling(self) -> None:
        if (scaling := self.scaling) is None:
            return
        fits = (scaling.dtype, scaling.shape) == (np.float32, (3, self._inputs.size))
        if not (fits and np.isfinite(scaling[:2]).all() and (scaling[1:] > 0).all()):
            raise ValueError("its scaling is not a mean, a deviation and a bound for each input")

    def _check_layers(self) -> None:
        size = self._inputs.size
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
        outputs = self.game.pits + VALUES[self.agent]
        if size not in (outputs, self.game.pits + 1):
            raise ValueError(f"a {self.agent} network has {outputs} outputs, not {size}")

    def _lay_out(self) -> None:
        self._layout = np.zeros(len(self.layers), LAYER)
        blocks: list[Floats] = []
        start, inputs = 0, self._inputs.size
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


# Weights files


SHIPPED = Path(__file__).with_name("weights")
MODEL_FILE = "model.safetensors"  # In the folder of a zero run.


def save_network(network: Network, path: Path) -> None:
    write_whole(path, network.weights.to_bytes())


def load_network(path: Path) -> Network:
    metadata, tensors = read_checked(path, FORMAT, VERSION)
    try:
        return _network(metadata, tensors)
    except KeyError as error:
        raise ValueError(f"{path} is not a valid weights file: it has no {error}") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is not a valid weights file: {error}") from None


def _network(metadata: dict[str, str], tensors: dict[str, Floats]) -> Network:
    game = make_game(metadata["game"], **json.loads(metadata["rules"]))
    scaling = tensors.pop("scaling", None)
    layers = layers_in(tensors, "layers.", (len(tensors) + 1) // 2)
    return Network(
        metadata["agent"], game, metadata["encoding"], metadata["activation"], layers, scaling
    )
