"""Copying a torch policy's layers into a compiled network."""

from typing import Any

import numpy as np

from oware_agents._networks.network import Layer, Network
from oware_env import Agent, Batch, Game, Policy, States, make_agent
from oware_env._support.checks import require
from oware_env.kernels.observe import layout_of


class NotExportableError(ValueError):
    """A policy that is not a plain stack of linear layers."""


def compile_policy(agent: Agent) -> Network:
    """The same policy without torch. It is tried against the original before it is returned."""
    torch = require("torch", "train")
    if not isinstance(agent, Policy):
        raise NotExportableError("the policy has a predict of its own")
    policy, preprocessing, encoding = (
        agent.network.module,
        agent.network.preprocessing,
        agent.encoding,
    )
    if agent.remembers or None not in preprocessing.spaces:
        raise NotExportableError("a weights file holds no memory, stacked frames or Dict")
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
    sizes = [layout_of(encoding, agent.game.pits).size, *(len(layer.bias) for layer in layers)]
    if not all(np.isfinite(part).all() for layer in layers for part in layer):
        raise NotExportableError("the policy holds weights that are not finite numbers")
    if [layer.weight.shape[1] for layer in layers] + [agent.game.pits] != sizes:
        raise NotExportableError("the policy's layers do not feed one another in a chain")
    network = Network(
        "ppo", agent.game, encoding, activation.lower(), layers, _scaling(preprocessing)
    )
    _check_agreement(agent, network)
    return network


def _path_to_scores(policy: Any) -> list[Any]:
    if hasattr(policy, "q_net"):
        return [policy.q_net.features_extractor, policy.q_net.q_net]
    if hasattr(getattr(policy, "mlp_extractor", None), "policy_net"):
        return [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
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


def _scaling(preprocessing: Any) -> Any:
    if (part := preprocessing.statistics.get(None)) is None:
        return None
    return np.array(
        np.broadcast_arrays(part.running.mean, part.deviation, part.clip), np.float32
    ).reshape(3, -1)


def _check_agreement(agent: Policy, network: Network) -> None:
    """A custom `forward` can do anything with its layers, which only running it can reveal."""
    view = make_agent("random", agent.game, 0).view(_trial_states(agent.game))
    expected = agent.scores(view).numpy(force=True)
    # Logits are only defined up to a constant.
    if not (
        np.ptp(network.outputs(view.states) - expected, 1) <= 1e-6 + 1e-3 * np.ptp(expected, 1)
    ).all():
        raise NotExportableError("the policy does more than apply its layers in order")


def _trial_states(game: Game) -> States:
    batches = [Batch(game, 40, opening_moves=moves) for moves in (2, 10, 25, 50, 100)]
    for batch in batches:
        batch.reset(seed=0)
    return States.concatenate(batch.states for batch in batches)
