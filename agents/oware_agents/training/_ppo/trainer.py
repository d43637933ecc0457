"""PPO: review the league, play a rollout against it, and learn from that."""

import json
import operator
from pathlib import Path
from typing import Any

import gymnasium
import torch

from oware_agents._networks.runs import recorded
from oware_agents.training._device import torch_device
from oware_agents.training._ppo.league import League, Snapshot
from oware_agents.training._ppo.lean import LeanPPO
from oware_agents.training._ppo.settings import PpoSettings
from oware_agents.training._ppo.trunk import Trunk
from oware_env import Policy
from oware_env._support.files import replacing
from oware_env.sb3 import make_vec_env


class PpoTrainer:
    def __init__(self, settings: PpoSettings) -> None:
        self._settings = settings
        self._league = League(settings)
        env: Any = gymnasium.make_vec(
            "oware_env/Oware-v0",
            settings.n_envs,
            game=settings.game,
            autoreset_mode="SameStep",
            encoding=settings.encoding,
            capture_reward=settings.capture_reward,
            opening_moves=settings.opening_moves,
            on_illegal="raise",
        )
        env.set_opponent(self._league.mix())  # As a keyword, Gymnasium would copy the agents.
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
            self._start_from(Path(settings.start_from))
        self._observations, _ = self._env.reset(seed=settings.seed)

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def advance(self) -> dict[str, float]:
        if self._league.review(self._snapshot(), self.steps):
            self._env.set_opponent(self._league.mix())
        rate = self._settings.learning_rate * (1 - self.steps / self._settings.steps)
        random_state, games = torch.get_rng_state(), self._env.snapshot()
        earlier = json.loads(games["settings"].tobytes())["earlier_opponents"]
        self._league.forget_all_but([name for name, *_ in earlier])
        try:
            self._observations, mean_return = self.model.gather(self._env, self._observations)
        except TimeoutError:
            torch.set_rng_state(random_state)
            self._restore(games)
            raise
        figures = self.model.improve(rate)
        figures |= {"learning_rate": rate, "return": mean_return, "stage": self._league.stage}
        return {f"train/{name}": value for name, value in figures.items()}

    def agent(self) -> Policy:
        return self._league.player(self._snapshot())

    def close(self) -> None:
        self._league.close()

    def save_model(self, folder: Path) -> None:
        with replacing(folder / "model.zip") as scratch:
            self.model.save(scratch)

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "policy": self.model.policy.state_dict(),
            "optimizer": self.model.policy.optimizer.state_dict(),
            "league": self._league.state_dict(),
            "games": {
                name: torch.from_numpy(array) for name, array in self._env.snapshot().items()
            },
            "random": torch.get_rng_state(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.num_timesteps = state["steps"]
        self.model.policy.load_state_dict(state["policy"])
        self.model.policy.optimizer.load_state_dict(state["optimizer"])
        self._league.load_state_dict(state["league"])
        self._env.set_opponent(self._league.mix())
        self._restore(state["games"])
        torch.set_rng_state(state["random"])

    def _restore(self, games: dict[str, Any]) -> None:
        dropped = self._league.dropped_players()
        self._observations, _ = self._env.restore(games, earlier_opponents=dropped)

    def _start_from(self, run: Path) -> None:
        algo, given = recorded(run)
        ours, theirs = self._settings, algo == "ppo" and PpoSettings.read(given)
        shape = operator.attrgetter("game", "encoding", "hidden")
        if not theirs or shape(theirs) != shape(ours):
            found = shape(theirs) if theirs else f"a {algo} run"
            raise ValueError(f"start_from needs a PPO run of {shape(ours)}, but {run} is {found}")
        self.model.set_parameters(str(run / "model.zip"), device=self.model.device)

    def _snapshot(self) -> Snapshot:
        policy = self.model.policy
        modules = [*policy.features_extractor.modules(), policy.action_net]
        layers = [module for module in modules if isinstance(module, torch.nn.Linear)]
        return [(_copy(layer.weight), _copy(layer.bias)) for layer in layers]


def _copy(parameter: torch.Tensor) -> torch.Tensor:
    return parameter.detach().to("cpu", copy=True)
