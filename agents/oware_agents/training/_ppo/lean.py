"""MaskablePPO with its two inner loops rewritten for a small network and a large batch.

The algorithm, the policy and the saved file are sb3-contrib's. What goes is the cost round the
arithmetic, which is more than half of a step: a Python dict for each game, and several checked
distribution objects for each forward pass.
"""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from torch import Tensor

from oware_agents.training._divergence import require_bounded
from oware_agents.training._ppo.sparse import fits, sparse_layer
from oware_agents.training._relu import ReLU

_MASKED = -1e8


class LeanPPO(MaskablePPO):
    """For policies whose layers are all in a `Trunk`."""

    def gather(self, env: Any, observations: np.ndarray) -> tuple[np.ndarray, float]:
        """Fill the rollout buffer. Returns the last observations and the mean return of a game."""
        buffer, masks = self.rollout_buffer, env.action_masks()
        ended, games = np.zeros(env.num_envs, np.bool_), 0
        everyone = torch.arange(env.num_envs, device=self.device)
        for step in range(self.n_steps):
            buffer.observations[step], buffer.action_masks[step] = observations, masks
            with torch.no_grad():
                features = self._features(self._tensor(observations), everyone)
                log_probs, values = self._heads(features, self._tensor(masks))
                actions = _sample(log_probs)
                buffer.log_probs[step] = log_probs.gather(0, actions[None])[0].cpu().numpy()
            chosen = actions.cpu().numpy()
            buffer.actions[step, :, 0], buffer.values[step] = chosen, values.cpu().numpy()
            buffer.episode_starts[step] = ended
            observations, buffer.rewards[step], ended, _, infos = env.step(chosen)
            masks, games = infos["action_mask"], games + int(ended.sum())
        with torch.no_grad():
            last_values = self.policy.predict_values(self._tensor(observations))
        buffer.compute_returns_and_advantage(last_values, ended)
        buffer.full = True
        self.num_timesteps += self.n_steps * env.num_envs
        return observations, float(buffer.rewards.sum()) / max(games, 1)

    def improve(self, learning_rate: float) -> dict[str, float]:
        """PPO's update on the rollout. Returns the last minibatch's losses."""
        buffer, optimizer = self.rollout_buffer, self.policy.optimizer
        observations = self._tensor(buffer.observations).flatten(0, 1)
        arrays = [
            buffer.action_masks,
            buffer.actions,
            buffer.log_probs,
            buffer.advantages,
            buffer.returns,
        ]
        columns = [self._tensor(array).flatten(0, 1) for array in arrays]
        parameters = list(self.policy.parameters())
        for group in optimizer.param_groups:
            group["lr"] = learning_rate
        for _ in range(self.n_epochs):
            for rows in torch.randperm(len(columns[0])).to(self.device).split(self.batch_size):
                features = self._features(observations, rows)
                policy, entropy, value = self._losses(
                    features, *(c.index_select(0, rows) for c in columns)
                )
                optimizer.zero_grad()
                (policy - self.ent_coef * entropy + self.vf_coef * value).backward()
                torch.nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True)
                optimizer.step()
        with torch.no_grad():  # Logits near _MASKED are finite, but would undo the mask.
            features = self.policy.features_extractor(observations[: self.batch_size])
            require_bounded(self.policy.action_net(features), -_MASKED / 100)
        return {"policy_loss": policy.item(), "entropy": entropy.item(), "value_loss": value.item()}

    def _losses(
        self,
        features: Tensor,
        masks: Tensor,
        actions: Tensor,
        old_log_probs: Tensor,
        advantages: Tensor,
        returns: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self._heads(features, masks)
        if len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        ratio = (log_probs.gather(0, actions.long().T)[0] - old_log_probs).exp()
        clip = self.clip_range(1.0)  # type: ignore[operator]
        gain = torch.minimum(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip))
        entropy = -(log_probs.exp() * log_probs).sum() / len(advantages)
        return -gain.mean(), entropy, torch.nn.functional.mse_loss(values, returns)

    def _features(self, observations: Tensor, rows: Tensor) -> Tensor:
        """What the `Trunk` gives for some rows of the observations."""
        layers = list(self.policy.features_extractor.layers[::2])  # type: ignore[index]
        if fits(layers[0]):
            units = sparse_layer(layers.pop(0), observations.flatten(1), rows)
        else:
            units = observations.flatten(1).index_select(0, rows)
        for layer in layers:
            units = ReLU.apply(layer(units))
        return units

    def _heads(self, features: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities with a row for each action, which torch vectorises well, and values."""
        heads = self.policy.action_net, self.policy.value_net
        weight, bias = torch.cat([h.weight for h in heads]), torch.cat([h.bias for h in heads])  # type: ignore[misc]
        outputs = torch.nn.functional.linear(features, weight, bias).T.contiguous()
        return outputs[:-1].masked_fill(masks.T == 0, _MASKED).log_softmax(0), outputs[-1]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _sample(log_probs: Tensor) -> Tensor:
    """An action for each column, by the Gumbel trick: a masked one can never win."""
    uniform = torch.rand_like(log_probs).clamp_(min=1e-30)
    return (log_probs - (-uniform.log()).log()).max(0).indices
