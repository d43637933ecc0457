"""AlphaZero's network in torch, and its loop: play a round, then learn from recent positions."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from oware_agents._networks.forward import FIELDS, SLOTS
from oware_agents._networks.network import MODEL_FILE, Network, save_network
from oware_agents._networks.sources import read_network
from oware_agents._networks.tree import NODE
from oware_agents._players.network import NetworkAgent
from oware_agents._search import ends_on_repetition
from oware_agents.training._selfplay import (
    PLAN,
    SAMPLE,
    STEP,
    Samples,
    encode,
    nodes_needed,
    play_rollouts,
)
from oware_agents.training._settings import ZeroSettings
from oware_agents.training._trainer import torch_device
from oware_env import Game, Policy, States, make_game
from oware_env._support.files import user_path
from oware_env._support.threads import Halt, spread
from oware_env._support.weights import Layer
from oware_env.kernels.bits import pack_positions
from oware_env.kernels.observe import MASK_OF_SET
from oware_env.kernels.rng import first_seed, new_streams

_ILLEGAL = -1e4


class ZeroModel(nn.Module):
    """ReLU layers over the `slots` encoding, ending in a logit for each action and a value."""

    ramp: Tensor

    def __init__(self, widths: Sequence[int], pits: int) -> None:
        super().__init__()
        # A slot's row is its own part plus its count times a slope that its field shares, so
        # rare counts start from what common ones have taught. The export adds the two up.
        self.slots = nn.Parameter(0.05 * torch.randn(FIELDS, SLOTS, widths[0]))
        self.slopes = nn.Parameter(0.05 * torch.randn(FIELDS, 1, widths[0]))
        self.register_buffer("ramp", (torch.arange(SLOTS)[:, None] - 4) / 8, persistent=False)
        sizes = itertools.pairwise([*widths, pits + 1])
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in sizes)

    def forward(self, rows: Tensor) -> Tensor:
        units = functional.embedding_bag(rows, self._table(), mode="sum")
        for layer in self.layers:
            units = layer(units.relu())
        return units

    def losses(self, rows: Tensor, legal: Tensor, policy: Tensor, value: Tensor) -> Tensor:
        """The cross-entropies of the policy and of the value."""
        outputs = self(rows)
        logits = outputs[:, :-1].masked_fill(~legal, _ILLEGAL)
        # tanh(x) is 2 sigmoid(2x) - 1, and this loss keeps its gradient where tanh is flat.
        value_loss = functional.binary_cross_entropy_with_logits(
            2 * outputs[:, -1], (1 + value) / 2
        )
        return torch.stack([functional.cross_entropy(logits, policy), value_loss])

    def compiled(self, game: Game) -> Network:
        """A copy that plays without torch."""
        table = self._table()  # It needs no bias: one row of each field is always in the sum.
        pairs: list[Any] = [(table.T, torch.zeros(table.shape[1]))]
        pairs += [(layer.weight, layer.bias) for layer in self.layers]
        layers = [Layer(*(part.numpy(force=True).copy() for part in pair)) for pair in pairs]
        return Network("zero", game, "slots", "relu", layers)

    @torch.no_grad()
    def load_network(self, network: Network) -> None:
        """Begin as that network, which has this one's shape."""
        first, *rest = network.layers
        table = torch.tensor(first.weight.T + first.bias / FIELDS).view_as(self.slots)
        self.slots.copy_(table)
        self.slopes.zero_()
        for layer, (weight, bias) in zip(self.layers, rest, strict=True):
            layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})

    def _table(self) -> Tensor:
        return torch.addcmul(self.slots, self.ramp, self.slopes).flatten(0, 1)


_WARM_UP = 0.005  # The part of a run over which the learning rate rises.


class ZeroTrainer:
    """Everything that changes as a run goes on. `steps` counts positions of self-play."""

    def __init__(self, settings: ZeroSettings) -> None:
        self.settings = settings
        self.game = make_game(settings.game)
        self.steps = 0
        self._device = torch_device(settings.device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.model = ZeroModel(settings.hidden, self.game.pits).to(self._device)
        if settings.start_from:
            self.model.load_network(_first_network(settings))
        self._optimizer = torch.optim.AdamW(
            self.model.parameters(),
            betas=(0.9, 0.99),
            weight_decay=settings.weight_decay,
            fused=True,
        )
        start = self.game.initial_state().packed
        self._positions = pack_positions([start] * settings.n_envs)
        self._streams = new_streams(first_seed(settings.seed), settings.n_envs)
        self._window = np.zeros(settings.window, SAMPLE)
        self._lines = np.zeros((settings.n_envs, 0, len(start)), np.int64)
        self._lengths = np.zeros(settings.n_envs, np.int64)
        plan = start, settings.simulations, settings.opening_moves, settings.random_moves
        self._plan = np.array([(*plan, settings.td_lambda, ends_on_repetition(self.game))], PLAN)

    def network(self) -> Network:
        return self.model.compiled(self.game)

    def agent(self) -> Policy:
        return NetworkAgent(self.network(), "zero")

    def save_model(self, folder: Path) -> None:
        save_network(self.network(), folder / MODEL_FILE)

    def advance(self) -> dict[str, float]:
        """Play and learn for one round, and return its figures."""
        fresh = self._play()
        self._window[(self.steps + np.arange(len(fresh))) % len(self._window)] = fresh
        self.steps += len(fresh)
        with _flushing_denormals():
            return self._learn(
                math.ceil(self.settings.reuse * len(fresh) / self.settings.batch_size)
            )

    def state_dict(self) -> dict[str, Any]:
        """What is needed to go on exactly, as tensors and numbers only."""
        return {
            "steps": self.steps,
            "model": self.model.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "positions": torch.from_numpy(self._positions),
            "streams": torch.from_numpy(self._streams),
            "lines": torch.from_numpy(self._lines),
            "lengths": torch.from_numpy(self._lengths),
            "window": torch.from_numpy(self._window[: self.steps].view(np.uint8)),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.model.load_state_dict(state["model"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._positions[:] = States.from_packed(self.game, state["positions"].numpy()).packed
        self._streams[:] = state["streams"].numpy()
        if "lines" in state:
            self._lines, self._lengths[:] = state["lines"].numpy(), state["lengths"].numpy()
        self._window[: self.steps] = state["window"].numpy().view(SAMPLE)

    def _play(self) -> Samples:
        settings, network = self.settings, self.network()
        samples = np.zeros((settings.n_envs, settings.n_steps), SAMPLE)
        # Playing on copies leaves nothing half done when a round is interrupted.
        positions, streams = self._positions.copy(), self._streams.copy()
        lengths = self._lengths.copy()
        room = settings.n_steps if ends_on_repetition(self.game) else 0
        lines = np.pad(self._lines[:, : lengths.max()], [(0, 0), (0, room), (0, 0)])

        def work(part: slice, halt: Halt) -> None:
            tree = np.empty(nodes_needed(settings.simulations), NODE)
            steps, net = np.empty(settings.n_steps, STEP), network.evaluator()
            games = positions[part], streams[part], lines[part], lengths[part]
            play_rollouts(*games, self._plan, net, tree, steps, halt, samples[part])

        seconds_a_game = settings.n_steps * settings.simulations * network.seconds_a_position
        spread(work, settings.n_envs, seconds_a_game)
        self._positions, self._streams = positions, streams
        self._lines, self._lengths = lines, lengths
        return samples.ravel()

    def _learn(self, updates: int) -> dict[str, float]:
        rate = self.settings.learning_rate * _schedule(self.steps / self.settings.steps)
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        # Early on the network changes fast, and only the later half of its games is worth keeping.
        fresh = self.settings.n_envs * self.settings.n_steps
        recent = min(len(self._window), max(self.steps // 2, fresh))
        generator = np.random.default_rng([self.settings.seed, self.steps])
        total = torch.zeros(2, device=self._device)
        for _ in range(updates):
            ages = generator.integers(recent, size=self.settings.batch_size)
            batch = self._window.take((self.steps - 1 - ages) % len(self._window))
            losses = self.model.losses(*self._tensors(batch))
            self._optimizer.zero_grad()
            (losses[0] + self.settings.value_weight * losses[1]).backward()
            self._optimizer.step()
            total += losses.detach()
        policy_loss, value_loss = (total / updates).tolist()
        return {"policy_loss": policy_loss, "value_loss": value_loss, "learning_rate": rate}

    def _tensors(self, batch: Samples) -> list[torch.Tensor]:
        rows, moves = np.empty((len(batch), FIELDS), np.int64), np.empty(len(batch), np.int64)
        encode(batch, self.game.rules, rows, moves)
        legal, policy = (
            part[:, : self.game.pits] for part in (MASK_OF_SET[moves], batch["policy"])
        )
        arrays = rows, legal.astype(bool), policy.copy(), batch["value"].copy()
        return [torch.from_numpy(array).to(self._device) for array in arrays]


def _first_network(settings: ZeroSettings) -> Network:
    network = read_network(user_path(settings.start_from), make_game(settings.game))
    hidden = tuple(len(layer.bias) for layer in network.layers[:-1])
    if (network.agent, hidden) != ("zero", settings.hidden):
        raise ValueError(
            f"start_from needs a zero network of the widths {settings.hidden}, but "
            f"{settings.start_from} is a {network.agent} network of {hidden}"
        )
    return network


def _schedule(progress: float) -> float:
    """A short rise, then a straight fall to nearly nothing."""
    return min(progress / _WARM_UP, max(1 - progress, 0.01))


@contextlib.contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Adam's averages for unused rows decay into denormal numbers, which are very slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
