"""What a learner or an audit needs of a class, beyond its public names."""

from ._core.base import check_class as check_class
from ._core.compiled import (
    DEFER as DEFER,
    CompiledOracle as CompiledOracle,
    steps_per_call as steps_per_call,
)
from ._core.costs import CostMapping as CostMapping, Costs as Costs, checked_cost as checked_cost
from ._core.loss import (
    Copies as Copies,
    WeightedRows as WeightedRows,
    add_gains as add_gains,
    exact_products as exact_products,
)
from ._core.models import is_model as is_model, predicted_indices as predicted_indices
from ._core.oracle import (
    NO_CHALLENGER as NO_CHALLENGER,
    Comparison as Comparison,
    losses_in as losses_in,
)
from ._core.sql import (
    TRUTH_WORDS as TRUTH_WORDS,
    Cell as Cell,
    SqlTable as SqlTable,
    namesakes as namesakes,
)
from ._engine.sample import RawSample as RawSample, Weighted as Weighted
from ._function.calls import (
    Forbid as Forbid,
    OracleFunction as OracleFunction,
    _forbid_by_name as _forbid_by_name,
    checked_function as checked_function,
    model_in as model_in,
    predicted as predicted,
    row_at as row_at,
    snapshot as snapshot,
)
from ._listed.answers import ANOTHER_ANSWER as ANOTHER_ANSWER
from ._listed.base import Listed as Listed
from ._listed.oracle import ListOracle as ListOracle
from ._narrowing import (
    Subclass as Subclass,
    subclass_across as subclass_across,
    subclass_around as subclass_around,
)
