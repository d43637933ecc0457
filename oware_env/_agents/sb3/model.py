"""A Stable-Baselines3 model's scores, with the memory of each game that it had in training."""

from collections import defaultdict
from typing import Any

import numpy as np

from oware_env._agents.functions import inference
from oware_env._agents.memory import Memory
from oware_env._agents.sb3.evidence import feed_of
from oware_env._agents.sb3.wrappers import LIBRARIES
from oware_env._agents.view import View
from oware_env._core.game import Game


def is_model(player: Any) -> bool:
    """Whether it is a model or a policy of SB3 that predicts as the library does."""
    policy = getattr(player, "policy", player)
    methods = (player, "predict"), (policy, "predict"), (policy, "_predict")
    predictors = (getattr(owner, method, None) for owner, method in methods)
    return all(str(getattr(each, "__module__", "")).startswith(LIBRARIES) for each in predictors)


class Model:
    """`module` is the live policy, so a model that is still training is followed."""

    def __init__(self, model: Any, name: str, game: Game) -> None:
        self.module = self.__wrapped__ = getattr(model, "policy", model)
        self.feed = feed_of(model, name, game)
        self._is_recurrent = hasattr(self.module, "lstm_actor")
        self._hidden = Memory()
        self._stacks: dict[str | None, Memory] = defaultdict(Memory)
        self.remembers = self._is_recurrent or self.feed.frames > 1

    def __call__(self, view: View) -> Any:
        policy, stack = self.module, self.feed.frame(view)
        if self.feed.frames > 1:
            stack = {key: self._stacked(key, frame, view) for key, frame in stack.items()}
        with inference(policy):
            seen, _ = policy.obs_to_tensor(self.feed.observation(stack))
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
        earlier = self._stacks[key].load(view, (*cells, size * (self.feed.frames - 1)))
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
