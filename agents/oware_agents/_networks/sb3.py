"""Policies that Stable-Baselines3 saved, and their conversion to compiled networks."""

import json
import pickle
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from oware_agents._networks.network import Layer, Network
from oware_agents._networks.runs import zoo_settings
from oware_env import Agent, Batch, Game, Policy, States, make_agent
from oware_env._support.checks import require
from oware_env.kernels.observe import layout_of

_GENERAL_NAMES = ("vecnormalize.pkl", "vec_normalize.pkl")
_NEEDED = {"policy_class", "policy_kwargs", "observation_space", "action_space"}
_NEEDED |= {"_last_obs", "_last_original_obs", "num_timesteps"}


class NotExportableError(ValueError):
    """A policy that is not a plain stack of linear layers."""


def load_policy(
    path: Path,
    statistics: Path | None,
    game: Game,
    name: str,
    seed: int | None = None,
    any_rules: bool = False,
) -> Agent:
    """A model of any algorithm, fed as it was in training. Like SB3's `load`, this unpickles it."""
    model = _saved_model(path)
    model.__name__, model.any_rules = name, any_rules

    def with_statistics(file: Path | None) -> Any:
        normaliser = file and _unpickled_statistics(file)
        model.get_vec_normalize_env = lambda: normaliser
        return make_agent(model, game, seed)

    if statistics := statistics or next(filter(Path.is_file, _its_own_statistics(path)), None):
        return with_statistics(statistics)
    try:
        return with_statistics(None)
    except ValueError:
        # A file of a general name may be another model's, so it has to prove itself.
        model.any_rules = True
        for file in filter(Path.is_file, map(path.with_name, _GENERAL_NAMES)):
            with suppress(ValueError):
                agent = with_statistics(file)
                if getattr(agent, "network", agent).feed.proven:
                    break
        else:
            raise
    model.any_rules = any_rules
    return with_statistics(file)


def _its_own_statistics(model: Path) -> Iterator[Path]:
    """Where CheckpointCallback and rl-zoo3 put a model's VecNormalize."""
    if checkpoint := re.fullmatch(r"(.*)_(\d+_steps)", model.stem):
        yield model.with_name("{}_vecnormalize_{}.pkl".format(*checkpoint.groups()))
    yield model.with_name(f"{model.stem}_vecnormalize.pkl")
    if settings := zoo_settings(model.parent):
        yield settings / "vecnormalize.pkl"


def _unpickled_statistics(path: Path) -> Any:
    saved = path.read_bytes()
    try:
        normaliser = pickle.loads(saved)
        if "norm_obs" in vars(normaliser):
            return normaliser
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(f"{path} is damaged, or is not a saved VecNormalize: {error}") from None
    raise ValueError(f"{path} is not a saved VecNormalize")


def _saved_model(path: Path) -> SimpleNamespace:
    """The policy, beside the attributes that the model had when it was saved."""
    # Schedules and the like may come from modules that are absent here, so they stay pickled.
    pickled = [key for key, value in _checked_data(path).items() if isinstance(value, dict)]
    unneeded = dict.fromkeys(set(pickled) - _NEEDED)
    torch = require("torch", "train")
    saving = require("stable_baselines3.common.save_util", "train")
    # `Algorithm.load` would need the algorithm's class, and would reseed the caller's generators.
    try:
        with path.open("rb") as file, torch.random.fork_rng([]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Could not deserialize object (?!policy)")
            data, parameters, _ = saving.load_from_zip_file(
                file, custom_objects=unneeded, device="cpu"
            )
            spaces = data["observation_space"], data["action_space"]
            schedule = [] if "n_delta" in data else [lambda _: 0.0]  # ARS's policies take none.
            policy = data["policy_class"](*spaces, *schedule, **data["policy_kwargs"])
            policy.load_state_dict(parameters["policy"])
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(
            f"cannot load the model {path}: {type(error).__name__}: {error}"
        ) from error
    with suppress(AttributeError, KeyError, ValueError):  # It is only evidence of how it was fed.
        policy.optimizer.load_state_dict(parameters["policy.optimizer"])
    policy.set_training_mode(False)
    return SimpleNamespace(**data | {"policy": policy, "predict": policy.predict, "env": None})


def compile_policy(agent: Agent) -> Network:
    """The same policy without torch. It is tried against the original before it is returned."""
    torch = require("torch", "train")
    if not isinstance(agent, Policy):
        raise NotExportableError("the policy has a predict of its own")
    policy, feed, encoding = agent.network.module, agent.network.feed, agent.encoding
    if agent.remembers or None not in feed.spaces:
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
    network = Network("ppo", agent.game, encoding, activation.lower(), layers, _scaling(feed))
    _check_agreement(agent, network)
    return network


def _checked_data(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            data = dict(json.loads(archive.read("data")))
            damaged = archive.testzip()
    except Exception as error:  # Each decompressor has errors of its own.
        raise ValueError(
            f"{path} is damaged, or is not a Stable-Baselines3 model: {error}"
        ) from None
    if damaged:
        raise ValueError(f"{path} is damaged: its {damaged} does not match its checksum")
    return data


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


def _scaling(feed: Any) -> Any:
    if (part := feed.statistics.get(None)) is None:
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
