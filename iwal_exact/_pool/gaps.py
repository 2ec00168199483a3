"""The paper's gap at every row of a pool."""

import numpy as np

from hypothesis_classes import Oracle
from hypothesis_classes._driver import NO_CHALLENGER
from hypothesis_classes._support import IntArray, progress_bar

from .draws import spread_positions
from .table import PoolTable

FAR = 6  # gaps past this many times their scale count alike, so they need only a bound
_NEAR_SHARE = 0.03  # of the rows, whose gaps set the scale of all
_PROBED_ROWS = 500
_ROWS_PER_TICK = 2**16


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
