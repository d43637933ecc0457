"""A Stable-Baselines3 model, played as it was trained.

`sb3_evidence.py` works out its `Preprocessing` from its `Training`, which comes from a live model
or, through `oware_env/sb3.py`, from a saved one. `Model` then gives its scores to a `Policy`. For
`ppo:PATH`, `oware_agents` only finds the files, calls `load_agent`, and compiles the policy if
`export.py` can copy its weights.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from oware_env._agents.agent import Memory
from oware_env._agents.torch_modules import inference
from oware_env._agents.view import View

LIBRARIES = ("stable_baselines3.", "sb3_contrib.")
# The attributes of a model that tell how it was trained. Its saved file has them too.
TELLING_ATTRIBUTES = (
    "observation_space",
    "action_space",
    "_last_obs",
    "_last_original_obs",
    "num_timesteps",
    "_num_timesteps_at_start",
    "_n_updates",
    "_n_calls",
    "n_envs",
    "n_steps",
    "n_epochs",
    "buffer_size",
)

Parts = dict[str | None, Any]  # The entries of a Dict observation, or a plain one under None.


@dataclass(frozen=True)
class Training:
    """What a model has kept of its training. Only a live one has an `env`."""

    policy: Any
    attributes: dict[str, Any]
    normaliser: Any = None  # Its VecNormalize.
    env: Any = None

    @staticmethod
    def of(model: Any) -> "Training":
        """That of a live model, or of a bare policy."""
        kept = {name: getattr(model, name) for name in TELLING_ATTRIBUTES if hasattr(model, name)}
        normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
        policy, env = getattr(model, "policy", model), getattr(model, "env", None)
        return Training(policy, kept, normaliser, env)


@dataclass(frozen=True)
class Statistics:
    """One part's share of a VecNormalize. `running` is SB3's own, and so follows the training."""

    running: Any
    epsilon: float
    clip: float

    @property
    def deviation(self) -> Any:
        return np.sqrt(self.running.var + self.epsilon)

    def applied(self, raw: Any) -> Any:
        scaled = (raw - self.running.mean) / self.deviation
        return np.clip(scaled, -self.clip, self.clip).astype(np.float32)


@dataclass(frozen=True)
class Preprocessing:
    """An encoding, perhaps in a Dict with the mask, normalised before or after any stacking.

    `proven` says that the model's last observations were normalised by these very statistics.
    """

    spaces: Parts
    encoding: str
    frames: int
    statistics: dict[str | None, Statistics]
    proven: bool

    def frame(self, view: View) -> Parts:
        """What goes onto the stack."""
        raw = {
            key: view.masks.astype(np.float32) if is_mask(key) else view.observe(self.encoding)
            for key in self.spaces
        }
        parts = self._normalised(raw)
        if self.frames == 1:
            return parts
        # VecFrameStack keeps frames in the space's type, which cuts a normalised mask to integers.
        return {
            key: part.astype(self.spaces[key].dtype).astype(np.float32)
            for key, part in parts.items()
        }

    def observation(self, stack: Parts) -> Any:
        """What the policy is given."""
        parts = self._normalised(stack) if self.frames > 1 else stack
        return parts.get(None, parts)

    def arrays(self) -> list[Any]:
        parts = self.statistics.values()
        return [a for part in parts for a in (part.running.mean, part.deviation, part.clip)]

    def _normalised(self, parts: Parts) -> Parts:
        """The statistics' shape says whether they are of single frames or of the stack."""
        for key, statistics in self.statistics.items():
            if statistics.running.mean.shape == parts[key].shape[1:]:
                parts = parts | {key: statistics.applied(parts[key])}
        return parts


def parts_of(whole: Any) -> Parts:
    if whole is None:
        return {}
    return dict(whole.items()) if hasattr(whole, "items") else {None: whole}


def is_mask(key: str | None) -> bool:
    return "mask" in (key or "").lower()


def is_model(player: Any) -> bool:
    """Whether it is a model or a policy of SB3 that predicts as the library does."""
    policy = getattr(player, "policy", player)
    methods = (player, "predict"), (policy, "predict"), (policy, "_predict")
    predictors = (getattr(owner, method, None) for owner, method in methods)
    return all(str(getattr(each, "__module__", "")).startswith(LIBRARIES) for each in predictors)


class Model:
    """A policy's scores, with the memory of each game that it had in training.

    `module` is the live policy, so a model that is still training is followed.
    """

    def __init__(self, policy: Any, preprocessing: Preprocessing) -> None:
        self.module = self.__wrapped__ = policy
        self.preprocessing = preprocessing
        self._is_recurrent = hasattr(self.module, "lstm_actor")
        self._hidden = Memory()
        self._stacks: dict[str | None, Memory] = defaultdict(Memory)
        self.remembers = self._is_recurrent or self.preprocessing.frames > 1

    def __call__(self, view: View) -> Any:
        policy, stack = self.module, self.preprocessing.frame(view)
        if self.preprocessing.frames > 1:
            stack = {key: self._stacked(key, frame, view) for key, frame in stack.items()}
        with inference(policy):
            seen, _ = policy.obs_to_tensor(self.preprocessing.observation(stack))
            if hasattr(policy, "q_net"):
                return policy.q_net(seen)
            if hasattr(policy, "quantile_net"):
                return policy.quantile_net(seen).mean(dim=1)
            if not hasattr(policy, "get_distribution"):  # As with ARS.
                return policy.action_net(policy.extract_features(seen, policy.features_extractor))
            if self._is_recurrent:
                return self._remembering(seen, view).distribution.logits
            return policy.get_distribution(seen).distribution.logits

    def _stacked(self, key: str | None, frame: Any, view: View) -> Any:
        """As VecFrameStack does it: the newest frame last, and zeros before the game began."""
        *cells, size = frame.shape[1:]
        earlier = self._stacks[key].load(view, (*cells, size * (self.preprocessing.frames - 1)))
        stack = np.concatenate([earlier, frame], axis=-1)
        self._stacks[key].save(view, stack[..., size:])
        return stack

    def _remembering(self, seen: Any, view: View) -> Any:
        import torch

        lstm = self.module.lstm_actor
        saved = self._hidden.load(view, (2, lstm.num_layers, lstm.hidden_size))
        before = torch.as_tensor(saved, device=self.module.device)
        states = tuple(part.contiguous() for part in before.permute(1, 2, 0, 3))
        found, after = self.module.get_distribution(seen, states, before.new_zeros(len(view)))
        self._hidden.save(view, torch.stack(after).permute(2, 0, 1, 3).cpu().numpy())
        return found
