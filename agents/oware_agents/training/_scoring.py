"""Scoring a policy while it trains."""

from collections.abc import Sequence
from typing import Any

from oware_agents.arena import Evaluation, evaluate
from oware_agents.arena._session import usual_opening_moves
from oware_env import make_game
from oware_env._support.plugins import AgentLike


def scored(
    agent: AgentLike, game: str, opponents: Sequence[AgentLike], games: int, **options: Any
) -> Evaluation:
    """An evaluation from four random moves, or from the start if four would end the game."""
    opening_moves = usual_opening_moves(make_game(game))
    return evaluate(agent, game, opponents, games=games, opening_moves=opening_moves, **options)
