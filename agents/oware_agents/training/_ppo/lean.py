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
from oware_agents.training._ppo.passes import Passes

_MASKED = -1e8


class LeanPPO(MaskablePPO):
    """For policies whose layers are all in a `Trunk`."""

    @torch.no_grad()
    def gather(self, env: Any, observations: np.ndarray) -> tuple[np.ndarray, float]:
        """Fill the rollout buffer. Returns the last observations and the mean return of a game."""
        buffer, masks = self.rollout_buffer, env.action_masks()
        ended, games = np.zeros(env.num_envs, np.bool_), 0
        everyone = torch.arange(env.num_envs, device=self.device)
        passes = Passes(self.policy, env.num_envs)
        for step in range(self.n_steps):
            buffer.observations[step], buffer.action_masks[step] = observations, masks
            outputs = passes.forward(self._tensor(observations), everyone)
            log_probs, values = _log_probs(outputs, self._tensor(masks)), outputs[-1]
            actions = _sample(log_probs)
            buffer.log_probs[step] = log_probs.gather(0, actions[None])[0].cpu().numpy()
            chosen = actions.cpu().numpy()
            buffer.actions[step, :, 0], buffer.values[step] = chosen, values.cpu().numpy()
            buffer.episode_starts[step] = ended
            observations, buffer.rewards[step], ended, _, infos = env.step(chosen)
            masks, games = infos["action_mask"], games + int(ended.sum())
        last_values = self.policy.predict_values(self._tensor(observations))
        buffer.compute_returns_and_advantage(last_values, ended)
        buffer.full = True
        self.num_timesteps += self.n_steps * env.num_envs
        return observations, float(buffer.rewards.sum()) / max(games, 1)

    @torch.no_grad()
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
        passes = Passes(self.policy, len(observations[: self.batch_size]))
        for group in optimizer.param_groups:
            group["lr"] = learning_rate
        for _ in range(self.n_epochs):
            order = torch.randperm(len(observations)).to(self.device)
            shuffled = (column.index_select(0, order).split(self.batch_size) for column in columns)
            for rows, *batch in zip(order.split(self.batch_size), *shuffled, strict=True):
                gradient, terms = self._gradient(passes.forward(observations, rows), *batch)
                passes.backward(gradient)
                torch.nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True)
                optimizer.step()
        # Logits near _MASKED are finite, but would undo the mask.
        require_bounded(passes.forward(observations, rows)[:-1], -_MASKED / 100)
        gains, entropies, errors = terms
        losses = {"policy_loss": -gains, "entropy": entropies, "value_loss": errors**2}
        return {name: values.mean().item() for name, values in losses.items()}

    def _gradient(
        self,
        outputs: Tensor,
        masks: Tensor,
        actions: Tensor,
        old_log_probs: Tensor,
        advantages: Tensor,
        returns: Tensor,
    ) -> tuple[Tensor, tuple[Tensor, Tensor, Tensor]]:
        """The loss's gradient at the outputs, and each move's gain, entropy and value error."""
        log_probs, actions = _log_probs(outputs, masks), actions.long().T
        if len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        ratio = (log_probs.gather(0, actions)[0] - old_log_probs).exp_()
        clip = self.clip_range(1.0)  # type: ignore[operator]
        unclipped = advantages * ratio
        gains = torch.minimum(unclipped, advantages * ratio.clamp(1 - clip, 1 + clip))
        pull = unclipped * (gains == unclipped)  # A gain that is clipped has no gradient.
        # Torch's exp is slow where its result underflows, as it would for every illegal move.
        probs, errors = log_probs.clamp(min=-60).exp_() * masks.T, outputs[-1] - returns
        entropies = -(probs * log_probs).sum(0)
        logits = probs * (self.ent_coef * (log_probs + entropies) + pull)
        logits.scatter_add_(0, actions, -pull[None])
        gradient = torch.cat([logits, 2 * self.vf_coef * errors[None]]) / len(advantages)
        return gradient, (gains, entropies, errors)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _log_probs(outputs: Tensor, masks: Tensor) -> Tensor:
    return outputs[:-1].masked_fill(masks.T == 0, _MASKED).log_softmax(0)


def _sample(log_probs: Tensor) -> Tensor:
    """An action for each column, by the Gumbel trick: a masked one can never win."""
    uniform = torch.rand_like(log_probs).clamp_(min=1e-30)
    return (log_probs - (-uniform.log()).log()).max(0).indices
