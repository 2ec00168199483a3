"""Finite hypothesis classes with exact weighted minimisers."""

from . import _moved
from ._core.base import GridClass, HypothesisClass, Solution
from ._core.hypothesis import GridHypothesis, Hypothesis
from ._core.oracle import Optimum, Oracle, UnprovenError
from ._data.grid import Grid
from ._function.solver_class import SolverClass
from ._linear import Halfspaces
from ._listed.candidates import Candidates
from ._listed.enumerated import Enumerated
from ._one_column.intervals import Intervals
from ._one_column.stumps import Stumps
from ._one_column.thresholds import Thresholds
from ._subsets import Boxes, RuleLists, Scorecards
from ._support.checks import ClassTooLargeError
from ._support.old_paths import forward as _forward
from ._trees import Trees

__all__ = [
    "Boxes",
    "Candidates",
    "ClassTooLargeError",
    "Enumerated",
    "Grid",
    "GridClass",
    "GridHypothesis",
    "Halfspaces",
    "Hypothesis",
    "HypothesisClass",
    "Intervals",
    "Optimum",
    "Oracle",
    "RuleLists",
    "Scorecards",
    "Solution",
    "SolverClass",
    "Stumps",
    "Thresholds",
    "Trees",
    "UnprovenError",
]

_forward(__name__, _moved.MOVED)
