"""The paper's gap at many rows: what it costs to differ from the minimiser there."""

import numpy as np

from hypothesis_classes import HypothesisClass, Oracle
from hypothesis_classes._driver import NO_CHALLENGER, subclass_around
from hypothesis_classes._support import IntArray, ProgressBar

from .._guides.tally import Distinct, oracle_on
from .._support.seeds import spread_positions

_NEAR_SHARE = 0.03  # the scale is this quantile of the gaps
_PROBED_ROWS = 500
_TYPICAL_ROWS = 300
_ROWS_PER_TICK = 2**16


def row_gaps(distinct: Distinct, oracle: Oracle, high: int) -> IntArray:
    """Each row's gap, exact under `high`."""
    rows, group = distinct
    parts = []
    with ProgressBar(len(rows), "gap") as bar:
        for start in range(0, len(rows), _ROWS_PER_TICK):
            parts.append(oracle.gaps(rows[start : start + _ROWS_PER_TICK], high))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)[group]


class QuickGaps:
    """The gaps of an `oracle` that holds `gains` on the `distinct` rows, unless they are costly.

    Then they are those of a subclass around the minimiser. Its gaps are never under the whole
    class's, so they can steer but prove nothing. Its tests are those that suit the `labelled` rows,
    which crowd where the choice of a test matters.
    """

    def __init__(
        self,
        H: HypothesisClass,
        distinct: Distinct,
        oracle: Oracle,
        gains: IntArray,
        labelled: IntArray,
    ):
        rows, group = distinct
        typical = np.append(labelled, spread_positions(len(group), _TYPICAL_ROWS))
        self._subclass = subclass = subclass_around(H, oracle, rows[group[typical]])
        if subclass:
            narrow = Distinct.of(subclass.encode(rows))
            oracle = oracle_on(subclass.H, narrow.rows, narrow.merged(gains).astype(np.int64))
        self._oracle = oracle

    def __call__(self, distinct: Distinct, high: int) -> IntArray:
        """Those at any rows, exact under `high`."""
        if self._subclass:
            narrow = Distinct.of(self._subclass.encode(distinct.rows))
            distinct = Distinct(narrow.rows, narrow.group[distinct.group])
        return row_gaps(distinct, self._oracle, high)

    def scale(self, distinct: Distinct, unit: int) -> int:
        """The size of the small gaps among some rows, of which each weighs `unit`."""
        rows, group = distinct
        probed = Distinct.of(rows[group[spread_positions(len(group), _PROBED_ROWS)]])
        high = unit * max(len(group) // 500, 4)
        while True:  # a low cutoff is quick, so raise it only until the quantile is exact
            gaps = self(probed, high)
            gaps = np.sort(gaps[gaps < NO_CHALLENGER])
            scale = max(int(gaps[int(_NEAR_SHARE * len(gaps))]) if len(gaps) else 0, unit)
            if scale < high:
                return scale
            high *= 4
