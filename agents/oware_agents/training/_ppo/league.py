"""Whom the policy trains against: the curriculum's stage, and the pool of snapshots."""

from collections.abc import Collection
from typing import Any

import torch

from oware_agents._networks.network import Network
from oware_agents._players.network import NetworkAgent
from oware_agents.training._settings import PpoSettings
from oware_agents.training._trainer import scored
from oware_env import Agent, Policy, make_agent, make_game
from oware_env._support.weights import Layer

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
        self._taken = 0  # Snapshots so far. Each is named by its number.
        self._dropped: dict[str, Snapshot] = {}  # Out of the pool, but still in some game.
        self._reviewed = 0

    def mix(self) -> list[tuple[Agent, float]]:
        """The opponents with their weights."""
        met = self._opponents[: self.stage + 1]
        weights = [1 / len(met)] * len(met)
        if self._settings.curriculum and self.stage:
            weights = [(1 - _NEWEST_SHARE) / self.stage] * self.stage + [_NEWEST_SHARE]
        share = self._settings.self_play if self.pool else 0.0
        fixed = [(agent, weight * (1 - share)) for agent, weight in zip(met, weights, strict=True)]
        pool = self._sampling(self._named_pool())
        return fixed + [(agent, share / len(pool)) for agent in pool]

    def dropped_players(self) -> list[Policy]:
        return self._sampling(self._dropped)

    def forget_all_but(self, playing: Collection[str]) -> None:
        """Let go of the dropped snapshots whose names are not among those still playing."""
        self._dropped = {name: past for name, past in self._dropped.items() if name in playing}

    def review(self, policy: Snapshot, steps: int) -> bool:
        """Promote the policy, or add it to the pool, if that is due. Returns True on a change."""
        settings, before, changed = self._settings, self._reviewed, False
        if self.stage + 1 < len(self._opponents) and steps // _EXAM_STEPS > before // _EXAM_STEPS:
            changed = self._passes(policy, seed=steps)
            if changed:
                self.stage += 1
        interval = settings.snapshot_steps
        if settings.self_play and steps // interval > before // interval:
            if len(self.pool) == settings.pool_size:
                name, oldest = next(iter(self._named_pool().items()))
                self._dropped[name] = oldest
            self.pool = [*self.pool, policy][-settings.pool_size :]
            self._taken += 1
            changed = True
        self._reviewed = steps
        return changed

    def network(self, snapshot: Snapshot) -> Network:
        layers = [Layer(weight.numpy(), bias.numpy()) for weight, bias in snapshot]
        return Network("ppo", self._game, self._settings.encoding, "relu", layers)

    def player(self, snapshot: Snapshot, name: str = "ppo", temperature: float = 0) -> Policy:
        return NetworkAgent(self.network(snapshot), name, temperature=temperature)

    def state_dict(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "pool": self.pool,
            "reviewed": self._reviewed,
            "taken": self._taken,
            "dropped": dict(self._dropped),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.stage, self.pool, self._reviewed = state["stage"], state["pool"], state["reviewed"]
        self._taken, self._dropped = state.get("taken", len(self.pool)), state.get("dropped", {})

    def close(self) -> None:
        for agent in self._opponents:
            agent.close()

    def _named_pool(self) -> dict[str, Snapshot]:
        numbered = enumerate(self.pool, self._taken - len(self.pool))
        return {f"snapshot {number}": past for number, past in numbered}

    def _sampling(self, snapshots: dict[str, Snapshot]) -> list[Policy]:
        """Players that sample their moves, as the learner does."""
        return [self.player(past, name, temperature=1) for name, past in snapshots.items()]

    def _passes(self, policy: Snapshot, seed: int) -> bool:
        newest, game = [self._opponents[self.stage]], self._settings.game
        exam = scored(self.player(policy), game, newest, _EXAM_GAMES, seed=seed)
        return exam.results[0].score >= self._settings.pass_score
