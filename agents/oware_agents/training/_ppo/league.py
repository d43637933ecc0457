"""Whom the policy trains against: the curriculum's stage, and the pool of snapshots."""

from typing import Any

import torch

from oware_agents._networks.network import Layer, Network
from oware_agents._players.network import NetworkAgent
from oware_agents.training._ppo.settings import PpoSettings
from oware_agents.training._scoring import scored
from oware_env import Agent, Policy, make_agent, make_game

Snapshot = list[tuple[torch.Tensor, torch.Tensor]]  # Each layer's weight and bias.

_EXAM_STEPS = 200_000
_EXAM_GAMES = 400
_NEWEST_SHARE = 0.5  # The rest of the games revise the opponents that have been passed.


class League:
    def __init__(self, settings: PpoSettings) -> None:
        self._settings = settings
        self._game = make_game(settings.game)
        self._opponents = [
            make_agent(name, self._game, encoding=settings.encoding) for name in settings.opponents
        ]
        self.stage = 0 if settings.curriculum else len(self._opponents) - 1
        self.pool: list[Snapshot] = []
        self._reviewed = 0

    def mix(self) -> list[tuple[Agent, float]]:
        """The opponents with their weights."""
        met, weights = self._opponents[: self.stage + 1], [1 / (self.stage + 1)] * (self.stage + 1)
        if self._settings.curriculum and self.stage:
            weights = [(1 - _NEWEST_SHARE) / self.stage] * self.stage + [_NEWEST_SHARE]
        share = self._settings.self_play if self.pool else 0.0
        fixed = [(agent, weight * (1 - share)) for agent, weight in zip(met, weights, strict=True)]
        return fixed + [
            (self.player(past, temperature=1), share / len(self.pool)) for past in self.pool
        ]

    def review(self, policy: Snapshot, steps: int) -> bool:
        """Promote the policy, or add it to the pool, if that is due. Returns True on a change."""
        settings, before, changed = self._settings, self._reviewed, False
        if self.stage + 1 < len(self._opponents) and steps // _EXAM_STEPS > before // _EXAM_STEPS:
            changed = self._passes(policy, seed=steps)
            self.stage += changed
        interval = settings.snapshot_steps
        if settings.self_play and steps // interval > before // interval:
            self.pool, changed = [*self.pool, policy][-settings.pool_size :], True
        self._reviewed = steps
        return changed

    def player(self, snapshot: Snapshot, temperature: float = 0) -> Policy:
        """At temperature 1 it samples its moves, as the learner does."""
        layers = [Layer(weight.numpy(), bias.numpy()) for weight, bias in snapshot]
        network = Network("ppo", self._game, self._settings.encoding, "relu", layers)
        return NetworkAgent(network, "ppo", temperature=temperature)

    def state_dict(self) -> dict[str, Any]:
        return {"stage": self.stage, "pool": self.pool, "reviewed": self._reviewed}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.stage, self.pool, self._reviewed = state["stage"], state["pool"], state["reviewed"]

    def close(self) -> None:
        for agent in self._opponents:
            agent.close()

    def _passes(self, policy: Snapshot, seed: int) -> bool:
        newest, game = [self._opponents[self.stage]], self._settings.game
        exam = scored(self.player(policy), game, newest, _EXAM_GAMES, seed=seed)
        return exam.results[0].score >= self._settings.pass_score
