"""Matches, ratings and reports: figures for an agent that others can reproduce.

- Matches: `_session` cuts one into batches, `_workers` and `_match` play them with `_players`, and
  `_store` keeps them. `_results` holds the outcome, with intervals from `_statistics`.
- Commands: `_evaluate`, `_rate`, `_compare` and `_tournament` each hold a function, the class that
  it returns, and its tables and plots.
- Ratings: `_ladder` reads a ladder, and `_calibration` builds one. In `_panel`, `play_gauntlet`
  plays the rungs and `rating` turns the scores into Elo. `sb3` has `RatingCallback`.
- Methods: `_methods` reads lists of agents, and `_checkpoints` their files' names. `_estimates`
  takes means over runs, and paired differences.
- Scorecards: `_benchmark` runs `_measures` and `_accuracy`, which also serves training logs. They
  use `_starts`, `_adversary` and `_judge`. `_scorecard` is the result, and `_figures` its plots.
- Verifying: `_replay` saves a report's weights, and `_verify` plays them again.
- Output: `_text`, `_html`, `_markup` (Markdown and LaTeX), `_csv` and `_plots`.
"""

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
from oware_agents.arena._html import PAGE as PAGE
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
