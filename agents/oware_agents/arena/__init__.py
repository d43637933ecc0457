"""Matches, ratings and reports: figures for an agent that others can reproduce."""

from oware_agents.arena._benchmark import Benchmark, benchmark, exploit
from oware_agents.arena._compare import Comparison, compare
from oware_agents.arena._evaluate import Evaluation, evaluate
from oware_agents.arena._games import write_games
from oware_agents.arena._ladder import Ladder, build_ladder, load_ladder
from oware_agents.arena._rate import Rating, rate
from oware_agents.arena._results.estimates import Elo, Share
from oware_agents.arena._results.ladder import Rung
from oware_agents.arena._results.match import MatchResult, SeatResult
from oware_agents.arena._results.scorecard import Difference, Scorecard
from oware_agents.arena._results.standings import Standing
from oware_agents.arena._tournament import Tournament, tournament

# isort: split
# For the command line, and no promise.
from oware_agents.arena._ladder import may_be_saved_over as may_be_saved_over
from oware_agents.arena._ladder import saved_ladder as saved_ladder
from oware_agents.arena._reports.folder import report_outputs as report_outputs
from oware_agents.arena._reports.plots import ladder_png as ladder_png

__all__ = [
    "Benchmark",
    "Comparison",
    "Difference",
    "Elo",
    "Evaluation",
    "Ladder",
    "MatchResult",
    "Rating",
    "Rung",
    "Scorecard",
    "SeatResult",
    "Share",
    "Standing",
    "Tournament",
    "benchmark",
    "build_ladder",
    "compare",
    "evaluate",
    "exploit",
    "load_ladder",
    "rate",
    "tournament",
    "write_games",
]
