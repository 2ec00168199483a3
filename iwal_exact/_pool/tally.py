"""Soft labels as an integer tally, on which every oracle is exact."""

import numpy as np

from hypothesis_classes import Oracle
from hypothesis_classes._data import scale_weights
from hypothesis_classes._driver import Costs, WeightedRows, add_gains
from hypothesis_classes._support import AnyArray, IntArray

from .ledger import Known
from .table import PoolTable

ROW_WEIGHT = 2**16  # the integer gain of one row, or with costs of the largest cost
# An oracle tallies one large addition quickest, so blocks are as long as half a gigabyte allows.
_CELLS_PER_BLOCK = 2**27


def integer_gains(soft: AnyArray, costs: Costs) -> IntArray:
    """What predicting each label gains on rows with these amounts of each true label."""
    gains = soft if costs.plain else soft @ (costs.matrix / -costs.largest)
    return np.rint(gains * ROW_WEIGHT).astype(np.int64)


def merged(table: PoolTable, soft: AnyArray) -> AnyArray:
    """The soft labels of all rows, summed over those that the class cannot tell apart."""
    rows, group = table.distinct
    return np.stack([np.bincount(group, each, len(rows)) for each in soft.T], axis=1)


def oracle_on(table: PoolTable, rows: AnyArray, gains: IntArray) -> Oracle:
    """An oracle that holds some encoded rows."""
    oracle = table.H.oracle()
    size = _CELLS_PER_BLOCK // ((rows.shape[1] + 8) * (gains.shape[1] - 1)) + 1
    for start in range(0, len(rows), size):
        block = slice(start, start + size)
        add_gains(oracle, rows[block], gains[block])
    return oracle


def oracle_on_all_labels(table: PoolTable, known: Known, costs: Costs) -> Oracle:
    """The oracle that `minimize` would fill, in which no cost is rounded."""
    copies = WeightedRows.of(known.labels, scale_weights(None, len(known.rows)), costs)
    oracle = table.H.oracle()
    oracle.add_many(table.encoded[known.rows[copies.positions]], copies.labels, copies.weights)
    return oracle
