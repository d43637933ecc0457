"""Matches, ratings and reports: figures for an agent that others can reproduce."""

from oware_agents.arena._benchmark import benchmark, exploit
from oware_agents.arena._calibration import build_ladder
from oware_agents.arena._compare import Comparison, compare
from oware_agents.arena._estimates import Difference
from oware_agents.arena._evaluate import Evaluation, evaluate
from oware_agents.arena._ladder import Ladder, Rung, load_ladder
from oware_agents.arena._rate import Rating, rate
from oware_agents.arena._results import MatchResult, SeatResult
from oware_agents.arena._scorecard import Benchmark, Scorecard
from oware_agents.arena._statistics import Elo, Median, Share
from oware_agents.arena._store import write_games
from oware_agents.arena._tournament import Standing, Tournament, tournament
from oware_agents.arena._verify import verify

# isort: split
# For the command line, and no promise.
from oware_agents.arena._html import report_outputs as report_outputs
from oware_agents.arena._ladder import ladder_png as ladder_png
from oware_agents.arena._ladder import may_be_saved_over as may_be_saved_over
from oware_agents.arena._ladder import saved_ladder as saved_ladder
from oware_agents.arena._methods import is_method as is_method
from oware_agents.arena._scorecard import as_typed as as_typed

__all__ = [
    "Benchmark",
    "Comparison",
    "Difference",
    "Elo",
    "Evaluation",
    "Ladder",
    "MatchResult",
    "Median",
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
    "verify",
    "write_games",
]
