"""Policies that Stable-Baselines3 saved, and their conversion to compiled networks."""

import json
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from oware_agents._networks.forward import forward
from oware_agents._networks.network import Layer, Network
from oware_env import Batch, Game, States, make_agent
from oware_env._support.checks import require
from oware_env.kernels.bits import PITS
from oware_env.kernels.observe import ENCODINGS


class NotExportableError(ValueError):
    """A policy that is not a plain stack of linear layers."""


def load_policy(path: Path) -> Any:
    """The policy of a model of any algorithm. Like SB3's own `load`, this unpickles the file."""
    _check_archive(path)
    torch = require("torch", "train")
    saving = require("stable_baselines3.common.save_util", "train")
    # `Algorithm.load` would need the algorithm's class, and would reseed the caller's generators.
    try:
        with path.open("rb") as file, torch.random.fork_rng([]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Could not deserialize object (?!policy)")
            data, parameters, _ = saving.load_from_zip_file(file, device="cpu")
            spaces = data["observation_space"], data["action_space"]
            policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
            policy.load_state_dict(parameters["policy"])
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(
            f"cannot load the model {path}: {type(error).__name__}: {error}"
        ) from error
    policy.set_training_mode(False)
    return policy


def compile_policy(policy: Any, game: Game) -> Network:
    """The same policy without torch. It is tried against the original before it is returned."""
    torch = require("torch", "train")
    encoding = make_agent(policy, game).encoding  # type: ignore[attr-defined]
    parts = [part for module in _path_to_scores(policy) for part in _leaves(module)]
    idle = torch.nn.Flatten, torch.nn.Identity, torch.nn.Dropout
    parts = [part for part in parts if not isinstance(part, idle)]
    names = [type(part).__name__ for part in parts]
    activation = "Tanh" if "Tanh" in names else "ReLU"
    if names != ["Linear", activation] * (len(names) // 2) + ["Linear"]:
        raise NotExportableError(
            f"only Linear layers with ReLU or Tanh between them can be exported, not {names}"
        )
    layers = [_layer(linear) for linear in parts[::2]]
    sizes = [ENCODINGS[encoding].size, *(len(layer.bias) for layer in layers)]
    if [layer.weight.shape[1] for layer in layers] + [PITS] != sizes:
        raise NotExportableError("the policy's layers do not feed one another in a chain")
    network = Network("ppo", game, encoding, activation.lower(), layers)
    _check_agreement(policy, network)
    return network


def _check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            json.loads(archive.read("data"))
            damaged = archive.testzip()
    except Exception as error:  # Each decompressor has errors of its own.
        raise ValueError(
            f"{path} is damaged, or is not a Stable-Baselines3 model: {error}"
        ) from None
    if damaged:
        raise ValueError(f"{path} is damaged: its {damaged} does not match its checksum")


def _path_to_scores(policy: Any) -> list[Any]:
    if hasattr(policy, "q_net"):
        return [policy.q_net.features_extractor, policy.q_net.q_net]
    if hasattr(getattr(policy, "mlp_extractor", None), "policy_net"):
        recurrent = [policy.lstm_actor] if hasattr(policy, "lstm_actor") else []
        hidden = [policy.pi_features_extractor, *recurrent, policy.mlp_extractor.policy_net]
        return [*hidden, policy.action_net]
    raise NotExportableError(f"a {type(policy).__name__} cannot be exported")


def _leaves(module: Any) -> list[Any]:
    """The modules that do the work, in the order they were added, with repeats."""
    if isinstance(module, require("torch", "train").nn.Sequential):
        return [leaf for child in module for leaf in _leaves(child)]
    return [leaf for child in module.children() for leaf in _leaves(child)] or [module]


def _layer(linear: Any) -> Layer:
    weight = linear.weight.numpy(force=True).astype(np.float32)
    bias = np.zeros(len(weight)) if linear.bias is None else linear.bias.numpy(force=True)
    return Layer(weight, bias.astype(np.float32))


def _check_agreement(policy: Any, network: Network) -> None:
    """A custom `forward` can do anything with its layers, which only running it can reveal."""
    states, net = _trial_states(network.game), network.evaluator()
    with require("torch", "train").no_grad():
        tensor, _ = policy.obs_to_tensor(states.observe(network.encoding))
        if hasattr(policy, "q_net"):
            scores = policy.q_net(tensor)
        else:
            scores = policy.get_distribution(tensor).distribution.logits
    for state, expected in zip(states, scores.numpy(force=True), strict=True):
        forward(net, state.packed)
        # Logits are only defined up to a constant.
        if not np.ptp(net.units[:PITS] - expected) <= 1e-6 + 1e-3 * np.ptp(expected):
            raise NotExportableError("the policy does more than apply its layers in order")


def _trial_states(game: Game) -> States:
    batches = [Batch(game, 40, opening_moves=moves) for moves in (2, 10, 25, 50, 100)]
    for batch in batches:
        batch.reset(seed=0)
    return States.concatenate(batch.states for batch in batches)
