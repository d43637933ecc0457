"""What a trainer must offer, and what both use: a device, a divergence check and scoring."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from oware_agents.arena import Evaluation, evaluate
from oware_agents.arena._session import usual_opening_moves
from oware_env import Policy, make_game
from oware_env._support.checks import require, shown
from oware_env._support.plugins import AgentLike


class Trainer(Protocol):
    """An algorithm, made as `Trainer(settings)`. Making one checks its settings."""

    @property
    def steps(self) -> int:
        """Steps so far. Training ends when this reaches `settings.steps`."""

    def advance(self) -> dict[str, float]:
        """Train for a moment, and return figures for TensorBoard.

        Ctrl-C reaches it as a TimeoutError from a search, which must leave nothing half done.
        """

    def agent(self) -> Policy:
        """The policy as it is now."""

    def save_model(self, folder: Path) -> None:
        """Write the files that play, each atomically."""

    def state_dict(self) -> dict[str, Any]:
        """All that is needed to go on, as tensors and plain values."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


def torch_device(name: str) -> Any:
    torch = require("torch", "train")
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ValueError(
            f"torch has no device {shown(name)} here: choose cpu, auto, or a GPU such as cuda"
        ) from None


class DivergedError(RuntimeError):
    """A loss, a weight or an output of the network has left all bounds."""


def require_bounded(numbers: Any, bound: float = math.inf) -> None:
    """Check every float and tensor of floats in `numbers`, through its lists and dicts."""
    if isinstance(numbers, dict | list | tuple):
        for part in numbers.values() if isinstance(numbers, dict) else numbers:
            require_bounded(part, bound)
    elif hasattr(numbers, "is_floating_point"):
        if numbers.is_floating_point() and numbers.numel():
            require_bounded(numbers.detach().abs().max().item(), bound)
    elif isinstance(numbers, float) and not abs(numbers) < bound:
        raise DivergedError("training has diverged: start again with a lower learning_rate")


def scored(
    agent: AgentLike, game: str, opponents: Sequence[AgentLike], games: int, **options: Any
) -> Evaluation:
    """An evaluation from four random moves, or from the start if four would end the game."""
    opening_moves = usual_opening_moves(make_game(game))
    return evaluate(agent, game, opponents, games=games, opening_moves=opening_moves, **options)
