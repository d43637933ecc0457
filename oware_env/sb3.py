"""The batch as a Stable-Baselines3 `VecEnv` with action masks. It needs the [train] extra."""

import importlib
import json
import pickle
import re
import time
import warnings
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from numpy.typing import NDArray

from oware_env._agents.adapters import Predictor
from oware_env._agents.agent import Agent
from oware_env._agents.policy import Policy
from oware_env._agents.sb3_evidence import preprocessing_of
from oware_env._agents.sb3_model import TELLING_ATTRIBUTES, Model, Training, is_model
from oware_env._batch.setup import checked_options
from oware_env._core.game import Game
from oware_env._envs.gym import GameEnv
from oware_env._envs.specs import predates_repetition_default
from oware_env._envs.vector import GameVectorEnv
from oware_env._support.checks import require, whole_number
from oware_env.kernels.rng import first_seed

require("stable_baselines3", "train")

import torch  # noqa: E402
from stable_baselines3.common.save_util import load_from_zip_file  # noqa: E402
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402

__all__ = ["make_vec_env"]

_OF_MAKE_VEC = ("num_envs", "vectorization_mode", "autoreset_mode")


def make_vec_env(
    env_id: Game | str | EnvSpec,
    n_envs: int = 1,
    seed: int | Sequence[int] | None = None,
    env_kwargs: dict[str, Any] | None = None,
    **options: Any,
) -> VecEnv:
    """Make a native batch as a Stable-Baselines3 VecEnv.

    Its infos hold `terminal_observation`, `TimeLimit.truncated` and `episode`.

    Args:
        env_id: An environment's ID or spec, or a game such as "oware".
        n_envs: How many games.
        seed: An integer for the whole batch, or a list with one for each game.
        env_kwargs: The environment's options, as in SB3's function of this name.
        **options: The same, given directly.

    Raises:
        ValueError: If the ID has wrappers or an entry point of its own.
    """
    options = _options_of(env_id) | (env_kwargs or {}) | options
    options.setdefault("num_envs", n_envs)  # Gymnasium's name for it works too.
    env = _BatchVecEnv(GameVectorEnv(autoreset_mode="SameStep", **options))
    if seed is not None:
        env.seed(seed)
    return env


def _options_of(env_id: Game | str | EnvSpec) -> dict[str, Any]:
    if isinstance(env_id, str):
        module, colon, name = env_id.rpartition(":")
        if not (name in gymnasium.registry or re.search(r"/|-v\d+$", name)):
            return {"game": env_id}
        if colon:
            importlib.import_module(module)
        env_id = gymnasium.spec(name)
    if not isinstance(env_id, EnvSpec):
        return {"game": env_id}
    entry = env_id.entry_point
    if (
        load_env_creator(entry) if isinstance(entry, str) else entry
    ) is not GameEnv or env_id.additional_wrappers:
        raise ValueError(
            f"{env_id.id} has wrappers or an entry point of its own, which a native batch cannot "
            "honour: use stable_baselines3.common.env_util.make_vec_env"
        )
    options = {name: value for name, value in env_id.kwargs.items() if name not in _OF_MAKE_VEC}
    if predates_repetition_default(env_id):
        options["end_on_repetition"] = False
    return {"max_episode_steps": env_id.max_episode_steps} | options


class _BatchVecEnv(VecEnv):
    def __init__(self, batch: GameVectorEnv) -> None:
        self._batch = batch
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)
        self.metadata = {key: batch.metadata[key] for key in ("render_modes", "render_fps")}
        self._masks: NDArray[np.bool_] | None = None
        self._actions: Any = None
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def action_masks(self) -> NDArray[np.bool_]:
        return self._batch.action_masks() if self._masks is None else self._masks.copy()

    def set_opponent(self, opponent: Any) -> None:
        self._batch.set_opponent(opponent)

    def seed(self, seed: int | Sequence[int] | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each game's seed. Nearby integers share no games."""
        if seed is None:
            seed = np.random.randint(2**31)  # From the global generator, as in SB3.
        if not isinstance(seed, Sequence | np.ndarray):
            first = first_seed(whole_number("seed", seed, 0))
            seed = range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} seeds, one an environment, not {len(seed)}")
        self._seeds = [whole_number("seed", each, 0) for each in seed]
        return self._seeds

    def reset(self) -> Any:
        starts = [checked_options(given, "position").get("position") for given in self._options]
        observations, infos = self._batch.reset(seed=self._seeds)
        if any(starts):
            chosen = np.array([start is not None for start in starts])
            positions = [start or next(filter(None, starts)) for start in starts]
            options = {"position": positions, "reset_mask": chosen}
            observations, infos = self._batch.reset(seed=self._seeds, options=options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        self.reset_infos = self._split(infos)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        games = self._batch._games
        result = games.step(self._actions)
        out, infos = result.step, self._split(result.infos())
        rewards, dones = out.rewards, out.terminated | out.truncated
        self._returns += rewards
        self._lengths += 1
        if len(rows := dones.nonzero()[0]):
            last, seconds = games.endings(out, rows), round(time.time() - self._began, 6)
            finals = zip(_each_info(last.infos()), games.each_observation(last.step), strict=True)
            for row, (info, observation) in zip(rows.tolist(), finals, strict=True):
                self.reset_infos[row] = infos[row] | {"illegal_move": False}
                info["terminal_observation"] = observation
                info["TimeLimit.truncated"] = not out.terminated[row]
                earned, length = round(self._returns.item(row), 6), self._lengths.item(row)
                infos[row] = info | {"episode": {"r": earned, "l": length, "t": seconds}}
                self._returns[row] = self._lengths[row] = 0
        if self.render_mode == "human":
            self._batch.render()
        return games.observations(out), rewards, dones, infos

    def close(self) -> None:
        self._batch.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self._batch.render() or ()

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return self._batch.render()
        return super().render(mode)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "position":
            self._batch._games.require_started("asking for positions")
            return [self._batch._games.state(game) for game in self._get_indices(indices)]
        name = f"single_{attr_name}" if attr_name.endswith("_space") else attr_name
        return [getattr(self._batch, name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(
            f"cannot set {attr_name!r}: the games of a native batch share their options. "
            "To change the opponent, call env_method('set_opponent', ...)"
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:
            return list(self.action_masks())
        games = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[games])
        if method_name not in ("set_opponent", "render") or len(games) != self.num_envs:
            raise AttributeError(
                f"cannot call {method_name!r} on these environments: a native batch offers "
                "action_masks, and set_opponent and render for all its games at once"
            )
        result = getattr(self._batch, method_name)(*args, **kwargs)
        return [None] * self.num_envs if result is None else list(result)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # `info["episode"]` is Monitor's work, and evaluate_policy asks whether it is being done.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _split(self, batched: dict[str, Any]) -> list[dict[str, Any]]:
        """A dict for each game. The masks are kept apart, so that no caller can change them."""
        self._masks = batched["action_mask"].astype(np.bool_)
        return _each_info(batched)


def _each_info(batched: dict[str, Any]) -> list[dict[str, Any]]:
    scalars = (batched[key].tolist() for key in ("illegal_move", "seat", "opponent"))
    infos = [
        {"action_mask": mask, "illegal_move": illegal, "seat": seat, "opponent": opponent}
        for mask, illegal, seat, opponent in zip(batched["action_mask"], *scalars, strict=True)
    ]
    for info, values in zip(infos, batched.get("exact_values", ()), strict=False):
        info["exact_values"] = values
    return infos


# Saved models. Users load them by the name ppo:PATH, for which `oware_agents` calls `load_agent`.


_GENERAL_NAMES = ("vecnormalize.pkl", "vec_normalize.pkl")
_NEEDED = {"policy_class", "policy_kwargs", *TELLING_ATTRIBUTES}


def load_agent(
    path: Path, statistics: Path | None, game: Game, name: str, seed: int | None, any_rules: bool
) -> Agent:
    """A model of any algorithm, fed as it was in training. Like SB3's `load`, this unpickles it."""
    training = _read_model(path)
    if statistics:
        training = replace(training, normaliser=_read_normaliser(statistics))
    try:
        preprocessing = preprocessing_of(training, name, game, any_rules)
    except ValueError:
        if statistics or not (found := _with_statistics_beside(path, training, name, game)):
            raise
        preprocessing = preprocessing_of(found, name, game, any_rules)
    if is_model(training.policy):
        return Policy(Model(training.policy, preprocessing), game, name=name, seed=seed)
    return Predictor(training.policy, game, name, seed, preprocessing)


def _with_statistics_beside(
    path: Path, training: Training, name: str, game: Game
) -> Training | None:
    """A file of a general name may be another model's, so it has to prove itself."""
    for file in filter(Path.is_file, map(path.with_name, _GENERAL_NAMES)):
        with suppress(ValueError):
            candidate = replace(training, normaliser=_read_normaliser(file))
            if preprocessing_of(candidate, name, game, any_rules=True).proven:
                return candidate
    return None


def _read_model(path: Path) -> Training:
    # Schedules and the like may come from modules that are absent here, so they stay pickled.
    pickled = [key for key, value in _checked_data(path).items() if isinstance(value, dict)]
    unneeded = dict.fromkeys(set(pickled) - _NEEDED)
    data: Any
    # `Algorithm.load` would need the algorithm's class, and would reseed the caller's generators.
    try:
        with path.open("rb") as file, torch.random.fork_rng([]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Could not deserialize object (?!policy)")
            data, parameters, _ = load_from_zip_file(file, custom_objects=unneeded, device="cpu")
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
    return Training(policy, data)


def _read_normaliser(path: Path) -> Any:
    saved = path.read_bytes()
    try:
        normaliser = pickle.loads(saved)
        if "norm_obs" in vars(normaliser):
            return normaliser
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(f"{path} is damaged, or is not a saved VecNormalize: {error}") from None
    raise ValueError(f"{path} is not a saved VecNormalize")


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
