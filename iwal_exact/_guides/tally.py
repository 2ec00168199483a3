"""Soft labels as an integer tally, on which every oracle is exact.

A tally is a table of *gains*: what a member earns on each row, for each label that it may predict.
"""

from functools import reduce
from math import ceil, floor, inf, log2, nextafter
from typing import NamedTuple

import numpy as np

from hypothesis_classes import Hypothesis, HypothesisClass, Oracle, UnprovenError
from hypothesis_classes._driver import Costs, add_gains
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

MOST_COST_RATIO = 10**7
_EXTREME_COST = 1e100  # whose square still fits a float
# The least integer gains of a whole row and of its cheapest mistake, so that rounding moves little.
_LEAST_ROW_WEIGHT = 2**16
_CHEAPEST_MISTAKE = 2**8
# An oracle tallies one large addition quickest, so blocks are as long as half a gigabyte allows.
_CELLS_PER_BLOCK = 2**27
_MOST_TOTAL = 2**58


class Distinct(NamedTuple):
    """The encoded `rows` that a class can tell apart. Row i of the table is ``rows[group[i]]``."""

    rows: AnyArray
    group: IntArray

    @classmethod
    def of(cls, encoded: AnyArray) -> "Distinct":
        """Group rows by a linear hash, which is quicker than sorting them, and check the groups."""
        if encoded.dtype.kind in "biu":
            multipliers = np.random.PCG64(0).random_raw(encoded.shape[1:])
            hashes = np.einsum("ij,j", encoded, multipliers, dtype=np.int64, casting="unsafe")
            distinct, group = np.unique(hashes, return_inverse=True)
            if len(distinct) < len(encoded):
                rows = np.empty_like(encoded[: len(distinct)])
                rows[group] = encoded
                if np.array_equal(encoded, rows.take(group, axis=0)):
                    return cls(rows, group)
        return cls(encoded, np.arange(len(encoded)))

    def merged(self, values: AnyArray) -> AnyArray:
        """The sums of a table of values over the rows of each group."""
        if len(self.rows) == len(self.group):
            return values
        return np.stack([np.bincount(self.group, column) for column in values.T], axis=1)


def _cost_ratio(costs: Costs) -> float:
    """The largest cost over the least that is not 0."""
    return 1 if costs.plain else costs.largest / float(costs.matrix[costs.matrix > 0].min())


def check_costs(costs: Costs) -> None:
    """Refuse costs that a tally cannot count."""
    if _cost_ratio(costs) > MOST_COST_RATIO:
        raise ValueError(
            f"with a guide the largest cost may be at most {MOST_COST_RATIO:,} times the least, or "
            "the cheap mistakes would not count; a pair left out of costs has the cost 1"
        )
    if not 1 / _EXTREME_COST < costs.largest < _EXTREME_COST:
        raise ValueError(f"a largest cost of {costs.largest:g} is too extreme: rescale the costs")


def row_weight(costs: Costs) -> int:
    """The integer gain of one row, or with costs of the largest cost. It is a power of two."""
    ratio = ceil(min(_cost_ratio(costs), MOST_COST_RATIO))
    return max(_LEAST_ROW_WEIGHT, 1 << (_CHEAPEST_MISTAKE * ratio - 1).bit_length())


def integer_gains(soft_labels: AnyArray, costs: Costs) -> IntArray:
    """What predicting each label gains on rows with these amounts of each true label."""
    gains = soft_labels if costs.plain else soft_labels @ (costs.matrix / -costs.largest)
    return np.rint(gains * row_weight(costs)).astype(np.int64)


def oracle_on(H: HypothesisClass, rows: AnyArray, gains: IntArray) -> Oracle:
    """An oracle that holds some encoded rows, with a gain for each label."""
    oracle = H.oracle()
    size = _CELLS_PER_BLOCK // ((rows.shape[1] + 8) * max(gains.shape[1] - 1, 1)) + 1
    for start in range(0, len(rows), size):
        add_gains(oracle, rows[start : start + size], gains[start : start + size])
    return oracle


def best_found(H: HypothesisClass, oracle: Oracle) -> Hypothesis:
    """The minimiser, or at a time limit the best so far, where nothing rests on its being best."""
    try:
        return oracle.best().hypothesis
    except UnprovenError as error:
        return error.best or next(iter(H))


class Maximum(NamedTuple):
    """A proven bound on every member's sum in a table, and the best member found, with its columns.

    The `oracle` holds the table as `gains`, in which a value of 1 is `unit`. Unless `is_exact`, a
    time limit ended the solve: the bound is then the solver's own, and a better member may exist.
    """

    bound: float
    member: Hypothesis
    columns: IntArray
    oracle: Oracle
    gains: IntArray
    unit: float
    is_exact: bool


def largest_sum(
    H: HypothesisClass,
    costs: Costs,
    distinct: Distinct,
    values: FloatArray,
    choices: AnyArray | None = None,
) -> Maximum:
    """The largest sum of any member in a table, by one exact solve on values rounded up.

    The table has a column for each label, or else for each of a row's `choices`, among which a
    negative one is a label that no member gives.
    """
    rows, group = distinct
    values = distinct.merged(values)
    # A power of two, so that scaling is exact, and small enough that no sum of gains overflows.
    most_unit = _MOST_TOTAL / (float(abs(values).sum()) * values.shape[1] + 1)
    unit = min(row_weight(costs), 2.0 ** floor(log2(most_unit)))
    gains = np.ceil(values * unit).astype(np.int64)

    # The oracle has a copy of each row for each choice, weighted by its gain above the row's
    # least. A member's loss is the weight of the copies that it does not predict.
    least = reduce(np.minimum, gains.T)[:, None]  # quicker than `min` along a short axis
    weights = gains - least
    if choices is None:
        oracle = oracle_on(H, rows, gains)
    else:
        oracle = H.oracle()
        weights *= choices >= 0
        for labels, weight in zip(choices.T, weights.T, strict=True):
            oracle.add_many(rows[weight > 0], labels[weight > 0], weight[weight > 0])
    try:
        member, loss = oracle.best()
        is_exact = True
    except UnprovenError as error:
        member = error.best or next(iter(H))
        loss = floor(error.lower_bound)
        is_exact = False
    total = int(least.sum() + weights.sum()) - loss
    bound = total / unit if abs(total) <= 2**53 else nextafter(total / unit, inf)
    columns = np.asarray(member.predict_encoded(rows), np.intp)[group]
    if choices is not None:
        columns = columns_among(choices, columns)
    return Maximum(bound, member, columns, oracle, gains, unit, is_exact)


def columns_among(choices: AnyArray, labels: AnyArray) -> IntArray:
    """Where each row's label is among its choices, of which the last stands for any other."""
    matches = choices == labels[:, None]
    matches[:, -1] = True
    return matches.argmax(axis=1)  # type: ignore[no-any-return]


def sum_at(values: FloatArray, columns: IntArray) -> float:
    """A member's sum in a table, given its column on each row."""
    return float(np.take_along_axis(values, columns[:, None], 1).sum())
