"""A Stable-Baselines3 model's scores, with the memory of each game that it had in training."""

from collections import OrderedDict
from typing import Any

import numpy as np

from oware_env._agents.feed import LIBRARIES, Feed, refuse_unknown_wrappers
from oware_env._agents.functions import inference
from oware_env._agents.view import View
from oware_env._core.game import Game

_FEWEST_GAMES_KEPT = 8192
_BATCHES_KEPT = 4


def is_model(player: Any) -> bool:
    """Whether it is a model or a policy of SB3 that predicts as the library does."""
    policy = getattr(player, "policy", player)
    methods = (player, "predict"), (policy, "predict"), (policy, "_predict")
    predictors = (getattr(owner, method, None) for owner, method in methods)
    return all(str(getattr(each, "__module__", "")).startswith(LIBRARIES) for each in predictors)


class Memory:
    """A row of numbers for each game, which starts as zeros.

    No agent is told that a game has ended, so those that were not seen for longest are dropped.
    """

    def __init__(self, *shape: int) -> None:
        self._blank = np.zeros(shape, np.float32)
        self._rows: OrderedDict[int, Any] = OrderedDict()
        self._room = _FEWEST_GAMES_KEPT

    def recall(self, view: View) -> Any:
        games = zip(view.games.tolist(), view.first.tolist(), strict=True)
        try:
            return np.array([self._blank if first else self._rows[game] for game, first in games])
        except KeyError:
            raise RuntimeError(
                "a model with memory was asked in mid-game about a game it does not know"
            ) from None

    def keep(self, view: View, rows: Any) -> None:
        self._room = max(self._room, _BATCHES_KEPT * len(view))
        for game, row in zip(view.games.tolist(), rows, strict=True):
            self._rows[game] = row.copy()
            self._rows.move_to_end(game)
        while len(self._rows) > self._room:
            self._rows.popitem(last=False)


class Model:
    """`module` is the live policy, so a model that is still training is followed."""

    def __init__(self, model: Any, name: str, game: Game) -> None:
        self.module = self.__wrapped__ = getattr(model, "policy", model)
        self.feed = Feed(model, name, game)
        refuse_unknown_wrappers(model, self.feed, name)
        lstm = getattr(self.module, "lstm_actor", None)
        self._hidden = lstm and Memory(2, lstm.num_layers, lstm.hidden_size)
        self._stacks: dict[str | None, Memory] = {}
        self.remembers = lstm is not None or self.feed.frames > 1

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
            found = self._remembering(seen, view) if self._hidden else policy.get_distribution(seen)
            return found.distribution.logits

    def _stacked(self, key: str | None, frame: Any, view: View) -> Any:
        """As VecFrameStack does it: the newest frame last, and zeros before the game began."""
        *cells, size = frame.shape[1:]
        if key not in self._stacks:
            self._stacks[key] = Memory(*cells, size * (self.feed.frames - 1))
        memory = self._stacks[key]
        stack = np.concatenate([memory.recall(view), frame], axis=-1)
        memory.keep(view, stack[..., size:])
        return stack

    def _remembering(self, seen: Any, view: View) -> Any:
        import torch

        assert self._hidden
        before = torch.as_tensor(self._hidden.recall(view), device=self.module.device)
        states = tuple(part.contiguous() for part in before.permute(1, 2, 0, 3))
        found, after = self.module.get_distribution(seen, states, before.new_zeros(len(view)))
        self._hidden.keep(view, torch.stack(after).permute(2, 0, 1, 3).cpu().numpy())
        return found
