"""Ground truth: solved positions, agents' and records' mistakes, and labelled data."""

from oware_agents._exact.accuracy import Accuracy, MistakeReport, measure_mistakes
from oware_agents._exact.annotation import annotated, find_mistakes
from oware_agents._exact.judging import Mistake
from oware_agents._exact.labels import export_labels, load_labels
from oware_agents._exact.solver import OutOfReachError
from oware_agents._exact.solving import Solution, build_table, solve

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
