"""PPO: review the league, play a rollout against it, and learn from that."""

import json
import operator
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from torch import Tensor

from oware_agents._league import League, mean_scores
from oware_agents._networks.network import MODEL_FILE, Network, save_network
from oware_agents._networks.sources import file_digest, recorded, weights_digests
from oware_agents._players.network import NetworkAgent
from oware_agents.training._ppo import curriculum
from oware_agents.training._ppo.passes import Passes
from oware_agents.training._ppo.trunk import Trunk
from oware_agents.training._settings import PpoSettings
from oware_agents.training._trainer import require_bounded, torch_device
from oware_env import Policy
from oware_env._support.files import replacing, user_path, write_whole
from oware_env._support.weights import Layer
from oware_env.sb3 import make_vec_env

_MASKED = -1e8


class LeanPPO(MaskablePPO):
    """MaskablePPO with its two inner loops rewritten for a small network and a large batch.

    The algorithm, the policy and the saved file are sb3-contrib's. What goes is the overhead,
    which is more than half of a step: a Python dict for each game, and several checked
    distribution objects for each forward pass. The policy's layers must all be in a `Trunk`.
    """

    @torch.no_grad()
    def collect_rollout(self, env: Any, observations: np.ndarray) -> tuple[np.ndarray, float]:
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
    def update(self, learning_rate: float) -> dict[str, float]:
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


class PpoTrainer:
    def __init__(self, settings: PpoSettings) -> None:
        self._settings = settings
        self._stage = 0 if settings.curriculum else len(settings.opponents) - 1
        self._reviewed = 0  # The steps at the last review.
        weights = curriculum.weights_at(self._stage, settings)
        self._league = League(
            settings.game,
            list(zip(settings.opponents, weights, strict=True)),
            self_play=settings.self_play,
            size=settings.pool_size,
            prioritise=settings.prioritise,
        )
        env: Any = gymnasium.make_vec(
            "oware_env/Oware-v0",
            settings.n_envs,
            game=settings.game,
            autoreset_mode="SameStep",
            encoding=settings.encoding,
            capture_reward=settings.capture_reward,
            opening_moves=settings.opening_moves,
            on_illegal="raise",
            opponent=self._league,
        )
        self._env = env
        for_its_spaces = make_vec_env(settings.game, settings.n_envs, encoding=settings.encoding)
        self.model = LeanPPO(
            "MlpPolicy",
            for_its_spaces,
            learning_rate=settings.learning_rate,
            n_steps=settings.n_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.n_epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            ent_coef=settings.ent_coef,
            vf_coef=settings.vf_coef,
            policy_kwargs={
                "features_extractor_class": Trunk,
                "features_extractor_kwargs": {"hidden": settings.hidden},
                "net_arch": [],
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
            seed=settings.seed,
            device=torch_device(settings.device),
        )
        if settings.start_from:
            self._start_from(user_path(settings.start_from))
        self._observations, _ = self._env.reset(seed=settings.seed)

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def advance(self) -> dict[str, float]:
        self._review()
        rate = self._settings.learning_rate * (1 - self.steps / self._settings.steps)
        random_state, games = torch.get_rng_state(), self._env.snapshot()
        league = self._league._state()
        try:
            self._observations, mean_return = self.model.collect_rollout(
                self._env, self._observations
            )
        except TimeoutError:
            torch.set_rng_state(random_state)
            self._league._load_state(*league)
            self._observations, _ = self._env.restore(games)
            raise
        figures = self.model.update(rate)
        figures |= {"learning_rate": rate, "return": mean_return, "stage": self._stage}
        scores = {f"league/{name}": score for name, score in mean_scores(self._league).items()}
        return {f"train/{name}": value for name, value in figures.items()} | scores

    def agent(self) -> Policy:
        return NetworkAgent(self._network(self._layers()), "ppo")

    def close(self) -> None:
        self._env.close()

    def save_model(self, folder: Path) -> None:
        weights = folder / MODEL_FILE
        earlier = [file_digest(weights)] if weights.exists() else []
        if earlier and earlier[0] not in weights_digests(folder):
            # It is the user's export, and may be the only copy of those weights.
            warnings.warn(
                f"{weights} was not saved with this run's model.zip, so it keeps its older "
                "weights: move it away for training to write it again",
                stacklevel=1,
            )
            self._save_zip(folder, [])
            return
        with tempfile.TemporaryDirectory() as drafts:
            draft = Path(drafts) / MODEL_FILE
            save_network(self._network(self._layers()), draft)
            self._save_zip(folder, [file_digest(draft), *earlier])
            write_whole(weights, draft.read_bytes())

    def state_dict(self) -> dict[str, Any]:
        games, (league, snapshots) = self._env.snapshot(), self._league._state()
        return {
            "steps": self.steps,
            "policy": self.model.policy.state_dict(),
            "optimizer": self.model.policy.optimizer.state_dict(),
            "league": {
                "stage": self._stage,
                "reviewed": self._reviewed,
                "state": json.dumps(league),
                "snapshots": _tensors(snapshots),
            },
            "games": _tensors(games),
            "random": torch.get_rng_state(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.num_timesteps = state["steps"]
        self.model.policy.load_state_dict(state["policy"])
        self.model.policy.optimizer.load_state_dict(state["optimizer"])
        league = state["league"]
        self._stage, self._reviewed = league["stage"], league["reviewed"]
        if "pool" in league:  # A run of format 1 has only its snapshots' layers.
            self._league._set_weights(curriculum.weights_at(self._stage, self._settings))
            for layers in league["pool"]:
                self._league.add(NetworkAgent(self._network(layers), "ppo"))
        else:
            self._league._load_state(json.loads(league["state"]), league["snapshots"])
        self._observations, _ = self._env.restore(state["games"])
        torch.set_rng_state(state["random"])

    def _review(self) -> None:
        """Promote the policy, or add it to the league, if that is due."""
        settings, steps = self._settings, self.steps

        def is_due(interval: int) -> bool:
            return steps // interval > self._reviewed // interval

        has_exam = self._stage + 1 < len(settings.opponents) and is_due(curriculum.EXAM_STEPS)
        if has_exam and curriculum.passes(self.agent(), self._stage, settings, seed=steps):
            self._stage += 1
            self._league._set_weights(curriculum.weights_at(self._stage, settings))
        if settings.self_play and is_due(settings.snapshot_steps):
            self._league.add(self.agent())
        self._reviewed = steps

    def _save_zip(self, folder: Path, digests: list[str]) -> None:
        with replacing(folder / "model.zip") as scratch:
            self.model.save(scratch)
            with zipfile.ZipFile(scratch, "a") as archive:
                archive.comment = " ".join(digests).encode()

    def _start_from(self, run: Path) -> None:
        algo, given = recorded(run)
        shape_of = operator.attrgetter("game", "encoding", "hidden")
        wanted = shape_of(self._settings)
        found = shape_of(PpoSettings.read(given)) if algo == "ppo" else f"a {algo} run"
        if found != wanted:
            raise ValueError(f"start_from needs a PPO run of {wanted}, but {run} is {found}")
        self.model.set_parameters(str(run / "model.zip"), device=self.model.device)

    def _layers(self) -> list[tuple[Tensor, Tensor]]:
        """Each layer's weight and bias, on the way to the logits."""
        policy = self.model.policy
        modules = [*policy.features_extractor.modules(), policy.action_net]
        return [(each.weight, each.bias) for each in modules if isinstance(each, torch.nn.Linear)]

    def _network(self, layers: list[tuple[Tensor, Tensor]]) -> Network:
        copies = [Layer(*(part.numpy(force=True).copy() for part in layer)) for layer in layers]
        return Network("ppo", self._league.game, self._settings.encoding, "relu", copies)


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
