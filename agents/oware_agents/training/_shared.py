"""What both trainers need."""

from collections.abc import Sequence
from typing import Any

from oware_agents.arena import Evaluation, evaluate
from oware_agents.arena._play.session import usual_opening_moves
from oware_env import make_game
from oware_env._support.checks import require, shown
from oware_env._support.plugins import AgentLike


def scored(
    agent: AgentLike, game: str, opponents: Sequence[AgentLike], games: int, **options: Any
) -> Evaluation:
    """An evaluation from four random moves, or from the start if four would end the game."""
    opening_moves = usual_opening_moves(make_game(game))
    return evaluate(agent, game, opponents, games=games, opening_moves=opening_moves, **options)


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
