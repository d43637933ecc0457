"""Ground truth: solved positions, agents' and records' mistakes, and labelled data."""

from oware_agents._solver.solver import OutOfReachError
from oware_agents.exact._labels import export_labels, load_labels
from oware_agents.exact._mistakes import (
    Accuracy,
    Mistake,
    MistakeReport,
    annotated,
    find_mistakes,
    measure_mistakes,
)
from oware_agents.exact._solve import Solution, build_table, solve

# isort: split
# For the command line, and no promise.
from oware_agents.exact._mistakes import RESULT_WORDS as RESULT_WORDS
from oware_agents.exact._mistakes import exactly_judged as exactly_judged
from oware_agents.exact._solve import Hint as Hint
from oware_agents.exact._solve import hint as hint
from oware_agents.exact._solve import table_would_help as table_would_help

__all__ = [
    "Accuracy",
    "Mistake",
    "MistakeReport",
    "OutOfReachError",
    "Solution",
    "annotated",
    "build_table",
    "export_labels",
    "find_mistakes",
    "load_labels",
    "measure_mistakes",
    "solve",
]
