"""Matches, ratings and reports: figures for an agent that others can reproduce."""

from oware_agents.arena._calibration import build_ladder
from oware_agents.arena._compare import Comparison, compare
from oware_agents.arena._evaluate import Evaluation, evaluate
from oware_agents.arena._games import write_games
from oware_agents.arena._ladder import Ladder, Rung, load_ladder
from oware_agents.arena._rate import Rating, rate
from oware_agents.arena._tally import MatchResult, SeatResult
from oware_agents.arena._tournament import Standing, Tournament, tournament

__all__ = [
    "Comparison",
    "Evaluation",
    "Ladder",
    "MatchResult",
    "Rating",
    "Rung",
    "SeatResult",
    "Standing",
    "Tournament",
    "build_ladder",
    "compare",
    "evaluate",
    "load_ladder",
    "rate",
    "tournament",
    "write_games",
]
