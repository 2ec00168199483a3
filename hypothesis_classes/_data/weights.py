"""A caller's weights as integers, with a proven bound on what rounding can cost."""

from decimal import Decimal
from fractions import Fraction
from math import inf, lcm
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._support.checks import one_per_row
from .._support.types import AnyArray, Codes, IntArray
from .cells import is_missing, object_array, plain
from .indexes import check_same_order
from .labels import Labels, label_sequence
from .rows import Layout, Rows

TOTAL_LIMIT = 2**62


class ScaledWeights(NamedTuple):
    """Weights as multiples of `unit`, rounded down; `slack` is the total rounded away."""

    integers: IntArray
    unit: Fraction
    slack: Fraction
    numerators: AnyArray
    common_unit: Fraction

    def total(self, rows: Any = slice(None)) -> Fraction:
        """The exact sum of the caller's own weights, over a mask of rows or over all."""
        return int(self.numerators[rows].sum()) * self.common_unit


def weight_sequence(weights: Any, n_rows: int) -> AnyArray:
    """One finite weight that is not negative per row, each with the type that it has."""
    array = label_sequence(weights, "weights", "number")
    if array.shape != (n_rows,):
        raise ValueError(f"weights has shape {array.shape}, but X has {n_rows} rows")
    if array.dtype == object and set(map(type, array)) <= {float, np.float64}:
        array = array.astype(float)
    if array.dtype.kind in "biuf":
        bad: Any = ~np.isfinite(array) | (array < 0)
    else:
        for row, weight in enumerate(map(plain, array)):
            if not (isinstance(weight, (Real, Decimal)) or is_missing(weight)):
                raise TypeError(f"weights must be numbers, but row {row} has {weight!r}")
        bad = [is_missing(weight) or not 0 <= weight < inf for weight in array]
    for row in np.flatnonzero(bad).tolist():
        raise ValueError(
            f"weights must be finite and not negative, but row {row} has {plain(array[row])!r}"
        )
    return array


def read_sample(
    layout: Layout, labels: Labels, X: Any, y: Any, weights: Any
) -> tuple[Rows, Codes, ScaledWeights]:
    """A caller's rows, label indices and weights, which must be as many and in one order."""
    check_same_order(y, X, "y")
    check_same_order(weights, X, "weights")
    rows = layout.read(X)
    indices = labels.encode(y)
    one_per_row(indices, rows)
    return rows, indices, scale_weights(weights, len(rows))


def _over_common_unit(weights: AnyArray) -> tuple[AnyArray, Fraction]:
    """Exact integers and the unit that they count: int64 where safe, else Python's."""
    if weights.dtype.kind in "biuf":
        whole = weights.dtype.kind != "f" or (weights == np.floor(weights)).all()
        if whole and int(weights.max(initial=0)) * len(weights) < TOTAL_LIMIT:
            return weights.astype(np.int64), Fraction(1)
    ratios = [plain(weight).as_integer_ratio() for weight in weights.tolist()]
    common = lcm(*{denominator for _, denominator in ratios})
    return object_array([top * (common // bottom) for top, bottom in ratios]), Fraction(1, common)


def scale_weights(weights: Any, n_rows: int) -> ScaledWeights:
    """Scale weights by one factor, a power of two for floats, to total below 2**62."""
    given = np.ones(n_rows, np.int64) if weights is None else weight_sequence(weights, n_rows)
    numerators, common_unit = _over_common_unit(given)
    total = int(numerators.sum())
    shift = max(total.bit_length() - (TOTAL_LIMIT - 1).bit_length(), 0)
    integers = (numerators >> shift).astype(np.int64)
    lost = total - (int(integers.sum()) << shift)
    return ScaledWeights(
        integers, common_unit * 2**shift, lost * common_unit, numerators, common_unit
    )
