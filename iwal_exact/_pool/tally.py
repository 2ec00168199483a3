"""Soft labels as an integer tally, on which every oracle is exact."""

import math
from fractions import Fraction

import numpy as np

from hypothesis_classes import Hypothesis, Oracle, UnprovenError
from hypothesis_classes._data import scale_weights
from hypothesis_classes._driver import Costs, WeightedRows, add_gains
from hypothesis_classes._support import AnyArray, IntArray

from .ledger import Known
from .table import ELSE, PoolTable

MOST_COST_RATIO = 10**7
_LEAST_ROW_WEIGHT, _CHEAPEST_MISTAKE = 2**16, 2**8
_EXTREME_COST = 1e100  # whose square still fits a float
# An oracle tallies one large addition quickest, so blocks are as long as half a gigabyte allows.
_CELLS_PER_BLOCK = 2**27


def _cost_ratio(costs: Costs) -> Fraction:
    """The largest cost over the least that is not 0."""
    size = len(costs.labels)
    given = [cost for row in costs.exact.values() for cost in row.values() if cost]
    mistakes = sum(len(row) - (true in row) for true, row in costs.exact.items())
    return costs.exact_largest / min(given + [Fraction(1)] * (mistakes < size * (size - 1)))


def check_costs(costs: Costs) -> None:
    """Refuse costs that a tally cannot count."""
    if _cost_ratio(costs) > MOST_COST_RATIO:
        raise ValueError(
            f"in a pool the largest cost may be at most {MOST_COST_RATIO:,} times the least, or "
            "the cheap mistakes would not count; a pair left out of costs has the cost 1"
        )
    if not 1 / _EXTREME_COST < costs.largest < _EXTREME_COST:
        raise ValueError(f"a largest cost of {costs.largest:g} is too extreme: rescale the costs")


def row_weight(costs: Costs) -> int:
    """The integer gain of one row, or with costs of the largest cost."""
    ratio = min(math.ceil(_cost_ratio(costs)), MOST_COST_RATIO)
    return max(_LEAST_ROW_WEIGHT, 1 << (_CHEAPEST_MISTAKE * ratio - 1).bit_length())


def integer_gains(soft: AnyArray, costs: Costs) -> IntArray:
    """What predicting each label gains on rows with these amounts of each true label."""
    gains = soft if costs.plain else soft @ (costs.matrix / -costs.largest)
    return np.rint(gains * row_weight(costs)).astype(np.int64)


def merged(table: PoolTable, values: AnyArray) -> AnyArray:
    """Each row's values, summed over the rows that the class cannot tell apart."""
    rows, group = table.distinct
    if len(rows) == len(group):
        return values
    return np.stack([np.bincount(group, each, len(rows)) for each in values.T], axis=1)


def oracle_on(
    table: PoolTable, rows: AnyArray, gains: IntArray, choices: AnyArray | None = None
) -> Oracle:
    """An oracle that holds some encoded rows, with a gain for each label, or else each choice."""
    oracle = table.H.oracle()
    size = _CELLS_PER_BLOCK // ((rows.shape[1] + 8) * max(gains.shape[1] - 1, 1)) + 1
    for start in range(0, len(rows), size):
        block = slice(start, start + size)
        if choices is None:
            add_gains(oracle, rows[block], gains[block])
            continue
        above = (gains[block] - gains[block].min(axis=1, keepdims=True)) * (choices[block] != ELSE)
        copied, columns = np.nonzero(above)
        oracle.add_many(
            rows[block][copied], choices[block][copied, columns], above[copied, columns]
        )
    return oracle


def oracle_on_all_labels(table: PoolTable, known: Known, costs: Costs) -> Oracle:
    """The oracle that `minimize` would fill, in which no cost is rounded."""
    copies = WeightedRows.of(known.labels, scale_weights(None, len(known.rows)), costs)
    oracle = table.H.oracle()
    oracle.add_many(table.encoded[known.rows[copies.positions]], copies.labels, copies.weights)
    return oracle


def best_found(table: PoolTable, oracle: Oracle) -> Hypothesis:
    """The minimiser, or at a time limit the best so far, where nothing rests on its being best."""
    try:
        return oracle.best().hypothesis
    except UnprovenError as error:
        return error.best or next(iter(table.H))
