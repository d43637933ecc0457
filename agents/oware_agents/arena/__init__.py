"""Matches, ratings and reports: figures for an agent that others can reproduce."""

from oware_agents.arena._evaluate import Evaluation, evaluate
from oware_agents.arena._tally import MatchResult, SeatResult

__all__ = ["Evaluation", "MatchResult", "SeatResult", "evaluate"]
