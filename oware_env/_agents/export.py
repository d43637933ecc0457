"""Copying the weights out of a torch MLP, by following the operations that it runs."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from oware_env._agents.sb3_model import Model
from oware_env._agents.torch_modules import inference
from oware_env._agents.view import View
from oware_env._core.game import Game
from oware_env._core.states import States
from oware_env._support.weights import Floats, Layer, NotExportableError, Weights

_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "relu": lambda units: np.maximum(units, 0),
    "tanh": np.tanh,
}
# These compute nothing. One that moves or drops numbers is caught by `check_agreement`.
_IDLE = {"as_tensor", "clone", "contiguous", "detach", "double", "dropout", "flatten", "float"}
_IDLE |= {"getitem", "reshape", "squeeze", "to", "unsqueeze", "view"}
_TRIAL_MOVES, _TRIAL_GAMES = 100, 4


class _Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    output: Any


def trial_states(game: Game) -> States:
    """Live positions from every stage of random games. They are always the same."""
    rng, states = np.random.default_rng(0), States.initial(game, 1)
    stages: list[States] = []
    while len(states) and len(stages) < _TRIAL_MOVES:
        stages.append(states)
        children = states.expand()[0]
        states = children[rng.permutation(np.flatnonzero(~children.over))[:_TRIAL_GAMES]]
    return States.concatenate(stages)


def weights_of_model(model: Model, view: View) -> Weights:
    """Those of a Stable-Baselines3 model, with its normalisation."""
    policy, preprocessing = model.module, model.preprocessing
    if model.remembers or None not in preprocessing.spaces:
        raise NotExportableError("a weights file holds no memory, stacked frames or Dict")
    path = _path_to_scores(policy)

    def scores(view: View) -> Any:
        units, _ = policy.obs_to_tensor(preprocessing.observation(preprocessing.frame(view)))
        units = units.float()
        with inference(policy):
            for module in path:
                units = module(units)
        return units

    weights = weights_of_function(scores, view, preprocessing.encoding)
    if (part := preprocessing.statistics.get(None)) is None:
        return weights
    rows = np.broadcast_arrays(part.running.mean, part.deviation, part.clip)
    return weights._replace(scaling=np.array(rows, np.float32).reshape(3, -1))


def _path_to_scores(policy: Any) -> list[Any]:
    if hasattr(policy, "q_net"):
        return [policy.q_net.features_extractor, policy.q_net.q_net]
    if hasattr(getattr(policy, "mlp_extractor", None), "policy_net"):
        return [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
    raise NotExportableError(f"a {type(policy).__name__} cannot be exported")


def weights_of_function(scores: Callable[[View], Any], view: View, encoding: str) -> Weights:
    """The layers on the way to the scores. A value head is on another, and so is left out."""
    calls = [call for call in _calls_behind(scores, view) if call.name not in _IDLE][::-1]
    names = [call.name for call in calls]
    activation = "tanh" if "tanh" in names else "relu"
    if names != ["linear", activation] * (len(names) // 2) + ["linear"]:
        raise NotExportableError(
            "only Linear layers with either ReLU or Tanh between them can be exported, and the "
            f"policy runs {', '.join(names) or 'no torch operation that can be followed'}"
        )
    game = view.states.game
    *hidden, last = (_layer(call.arguments) for call in calls[::2])
    # One layer may give the logits and then the value.
    layers = [*hidden, Layer(last.weight[: game.pits], last.bias[: game.pits])]
    if not all(np.isfinite(part).all() for layer in layers for part in layer):
        raise NotExportableError("the policy holds weights that are not finite numbers")
    sizes = [view.observe(encoding)[0].size, *(len(layer.bias) for layer in layers)]
    if [layer.weight.shape[1] for layer in layers] + [game.pits] != sizes:
        raise NotExportableError("the policy's layers do not feed one another in a chain")
    return Weights("ppo", game, encoding, activation, layers, None)


def _calls_behind(scores: Callable[[View], Any], view: View) -> Iterator[_Call]:
    """The operation that gave the scores, then the one that gave its input, and so on."""
    calls: list[_Call] = []

    def record(_mode: Any, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        output = function(*args, **kwargs or {})
        name = getattr(function, "__name__", "an unknown operation").strip("_")
        arguments = dict(zip(("input", "weight", "bias"), args, strict=False)) | (kwargs or {})
        calls.append(_Call(name, arguments, args[0] if name == "setitem" else output))
        return output

    mode = sys.modules["torch"].overrides.TorchFunctionMode
    with type("Recorder", (mode,), {"__torch_function__": record})():
        tensor = scores(view)
    for call in reversed(calls):
        if call.output is tensor:
            yield call
            tensor = call.arguments.get("input", object())


def _layer(arguments: dict[str, Any]) -> Layer:
    """A copy, which further training leaves as it is."""
    weight, bias = arguments["weight"], arguments.get("bias")
    if bias is None:
        bias = weight.new_zeros(len(weight))
    return Layer(*(part.float().numpy(force=True).copy() for part in (weight, bias)))


def check_agreement(weights: Weights, view: View, expected: Any) -> None:
    """Refuse weights that do not give the policy's own scores."""
    gaps = _outputs(weights, view.observe(weights.encoding)) - expected
    # Logits are only defined up to a constant.
    if not (np.ptp(gaps, 1) <= 1e-6 + 1e-3 * np.ptp(expected, 1)).all():
        raise NotExportableError(
            "the policy does more than apply its layers in order, in single or double precision"
        )


def _outputs(weights: Weights, seen: Floats) -> Any:
    units = seen.reshape(len(seen), -1).astype(np.float64)
    if weights.scaling is not None:
        mean, deviation, clip = weights.scaling
        units = np.clip((units - mean) / deviation, -clip, clip)
    *hidden, last = weights.layers
    for weight, bias in hidden:
        units = _ACTIVATIONS[weights.activation](units @ weight.T + bias)
    return units @ last.weight.T + last.bias
