"""What a learner or an audit needs of a class, beyond its public names."""

from ._core.compiled import DEFER, CompiledOracle, steps_per_call
from ._core.costs import CostMapping, Costs
from ._core.interface import ClassInterface, GridInterface
from ._core.loss import Copies, WeightedRows, add_gains, exact_products
from ._core.models import predicted_indices
from ._core.oracle import NO_CHALLENGER, losses_in
from ._listed.base import Listed
from ._listed.oracle import ListOracle

__all__ = [
    "DEFER",
    "NO_CHALLENGER",
    "ClassInterface",
    "CompiledOracle",
    "Copies",
    "CostMapping",
    "Costs",
    "GridInterface",
    "ListOracle",
    "Listed",
    "WeightedRows",
    "add_gains",
    "exact_products",
    "losses_in",
    "predicted_indices",
    "steps_per_call",
]
