"""Hypothesis classes stated as CP-SAT models. OR-Tools is imported by the first solve."""

from ._formulation import Formulation
from ._trees import TreeFormulation

__all__ = ["Formulation", "TreeFormulation"]
