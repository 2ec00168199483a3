"""The paper's gap at every row of a pool."""

import numpy as np

from hypothesis_classes import Oracle
from hypothesis_classes._driver import NO_CHALLENGER, Subclass, subclass_around
from hypothesis_classes._support import IntArray, progress_bar

from .draws import spread_positions
from .table import PoolTable
from .tally import oracle_on

FAR = 6  # gaps past this many times their scale count alike, so they need only a bound
_NEAR_SHARE = 0.03  # of the rows, whose gaps set the scale of all
_PROBED_ROWS, _TYPICAL_ROWS = 500, 300
_ROWS_PER_TICK = 2**16


class NarrowTable(PoolTable):
    """A pool's rows as a subclass sees them: enough of a table to be tallied and solved."""

    def __init__(self, table: PoolTable, subclass: Subclass) -> None:
        self.H, self.rows, self.encoded = subclass.H, table.rows, subclass.encode(table.encoded)


def row_gaps(table: PoolTable, oracle: Oracle, high: int) -> IntArray:
    """Each row's gap, exact under `high`."""
    (rows, group), parts = table.distinct, []
    with progress_bar(len(rows), "gap") as bar:
        for start in range(0, len(rows), _ROWS_PER_TICK):
            parts.append(oracle.gaps(rows[start : start + _ROWS_PER_TICK], high))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)[group]


def scaled_gaps(table: PoolTable, oracle: Oracle, unit: int) -> tuple[IntArray, int]:
    """Each row's gap, exact up to `FAR` times the scale, and that scale. A row weighs `unit`."""
    rows, group = table.distinct
    probed = rows[group[spread_positions(len(group), _PROBED_ROWS)]]
    high = unit * max(len(group) // 500, 4)
    while True:
        gaps = oracle.gaps(probed, high)
        gaps = np.sort(gaps[gaps < NO_CHALLENGER])
        scale = max(int(gaps[int(_NEAR_SHARE * len(gaps))]) if len(gaps) else 0, unit)
        if scale < high:
            return row_gaps(table, oracle, FAR * scale), scale
        high *= 4


def is_costly(table: PoolTable, oracle: Oracle) -> bool:
    """Whether exact gaps at every row take so long that `narrowed` avoids them."""
    return subclass_around(table.H, oracle, table.encoded[:1]) is not None


def narrowed(
    table: PoolTable, oracle: Oracle, gains: IntArray, labelled: IntArray
) -> tuple[PoolTable, Oracle]:
    """A table and an oracle whose gaps are quick: those given, unless their class is costly.

    Then they are of a subclass around the minimiser of `gains`, the tally that `oracle` holds.
    Its gaps are never under the whole class's, so they can steer draws but prove nothing.
    """
    # The labelled rows crowd where the choice of a test matters.
    typical = np.append(labelled, spread_positions(len(table), _TYPICAL_ROWS))
    subclass = subclass_around(table.H, oracle, table.encoded[typical])
    if subclass is None:
        return table, oracle
    narrow = NarrowTable(table, subclass)
    (rows, group), merged_into = narrow.distinct, np.empty(len(gains), np.intp)
    merged_into[table.distinct[1]] = group
    merged = np.zeros((len(rows), gains.shape[1]), np.int64)
    np.add.at(merged, merged_into, gains)
    return narrow, oracle_on(narrow, rows, merged)
