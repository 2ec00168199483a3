"""For each of many rows, the least loss of a tree that avoids a label there, up to depth 2.

It is the search over spans, with a bound for every row. A span is split while any row could gain
in it, and one pass over a column serves all the rows that still could. `rival_kernels` describes
the arrays. The first row is a stand-in with no label to avoid, and a ceiling of 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from ..._data.containers import slices
from ..._support.lanes import LANES
from ..._support.progress import ProgressBar, showing_progress
from ..._support.types import BoolArray, Codes, IntArray
from ..lists import CODE_SHIFT
from ..oracle import TreeOracle
from ..workers import INFINITE, NO_LABEL
from .rival_kernels import rival_stumps, set_ceilings, settle
from .worker import SortedWorker

# Rows times columns in one search. Each takes 128 bytes for every level of open spans.
MOST_CELLS = 2**16
# An early round stops at spans of this share of the rows, to find good rivals for all at once.
_ROUNDS = 1 / 8, 0


class _SharedSpan(NamedTuple):
    """The cuts strictly between two, the rows that could gain there, and their bounds."""

    low: int
    high: int
    rows: IntArray
    bounds: IntArray


@dataclass
class RivalSearch:
    """The search for some rows. It lowers `losses` from each row's ceiling."""

    _oracle: TreeOracle
    _rows: Codes
    _avoided: IntArray
    losses: IntArray

    def __post_init__(self) -> None:
        self._worker = cast(SortedWorker, self._oracle.worker)
        self._sample = self._worker.sample
        self._lists = self._sample.lists()

    def steps(self) -> Iterator[None]:
        """Lower `losses`, pausing after each column of the last round."""
        n_columns, n_rows = self._lists.shape
        # Shallower trees come first: here the stumps, as one side of a test that all rows pass.
        rows = np.arange(len(self._rows))
        bounds = np.zeros((n_columns, len(rows), 2), np.int64)
        whole = np.array([[0], [n_rows]])
        stumps = self._stumps(0, whole, rows, bounds, np.ones(n_columns, np.bool_))
        np.minimum(self.losses, stumps[:, :, 1, 0].min(0), out=self.losses)
        if self._oracle.shape.depth == 1:
            return
        start = _SharedSpan(-1, 0, rows, bounds)
        for share in _ROUNDS:
            for column, (_, n_tests, categorical, _) in enumerate(self._sample.columns):
                codes = self._lists[column] >> CODE_SHIFT
                cells = self._rows[:, self._sample.used[column]]
                if not categorical:
                    self._thresholds(column, start, codes, cells, share * n_rows)
                elif not share:
                    tests = np.union1d(codes, cells)
                    ranges = codes.searchsorted([tests, tests + 1])
                    places = tests.searchsorted([cells, cells])
                    count = int(tests.searchsorted(n_tests))
                    for first in range(0, count, LANES):
                        ends = np.arange(first - 1, min(first + LANES, count) + 1)
                        self._try(column, start, ends, ranges, places)
                if not share:
                    yield

    def _thresholds(
        self,
        column: int,
        start: _SharedSpan,
        codes: IntArray,
        cells: Codes,
        narrowest: float,
    ) -> None:
        """Split a column's spans, depth first. A row between two codes may take either side."""
        codes = np.concatenate([[-1], codes, [INFINITE]])  # cut p is between codes p and p + 1
        cuts = np.flatnonzero(np.diff(codes))
        last_failed = cuts.searchsorted(codes.searchsorted(cells) - 1, "right") - 1
        first_passed = cuts.searchsorted(codes.searchsorted(cells, "right") - 1)
        places = np.array([last_failed, first_passed])
        ranges = np.array([0 * cuts, cuts])
        spans = [start._replace(high=len(cuts))]
        while spans:
            span = spans.pop()
            width = span.high - span.low
            n_parts = min(width, LANES + 1)
            edges = [span.low + width * part // n_parts for part in range(n_parts + 1)]
            tried = self._try(column, span, np.array(edges), ranges, places)
            if tried is None:
                continue
            found, kept = tried
            for part, (low, high) in enumerate(pairwise(edges)):
                if high - low > 1 and kept[part, 0] and cuts[high - 1] - cuts[low + 1] >= narrowest:
                    chosen = kept[part].nonzero()[0]
                    bounds = span.bounds.take(chosen, 1)
                    if high < span.high:
                        bounds[..., 0] = found[:, chosen, 0, part]
                    if part:
                        bounds[..., 1] = found[:, chosen, 1, part - 1]
                    spans.append(_SharedSpan(low, high, span.rows[chosen], bounds))

    def _try(
        self,
        column: int,
        span: _SharedSpan,
        ends: IntArray,
        ranges: IntArray,
        places: IntArray,
    ) -> tuple[IntArray, BoolArray] | None:
        """Solve the tests between the `ends`, if the span could still help a row.

        Test t passes the part ``ranges[:, t]`` of the column's list. Returns `found` and `kept`.
        """
        self._oracle.deadline.check()
        _, _, rows, bounds = span
        categorical = bool(self._sample.columns[column, 2])
        facts = bounds.min(0), rows, self.losses, places, ends, categorical
        ceilings = np.zeros((len(rows), 2), np.int64)
        set_ceilings(*facts, ceilings)
        wanted = np.asarray((bounds < ceilings).any((1, 2)))
        if not wanted.any():
            return None
        lanes = ranges.take(ends[1:-1], 1)
        found = self._stumps(column, lanes, rows, bounds, wanted)
        kept = np.zeros((len(ends) - 1, len(rows)), np.bool_)
        settle(*facts, found.min(0), kept)
        return found, kept

    def _stumps(
        self, column: int, lanes: IntArray, rows: IntArray, bounds: IntArray, wanted: BoolArray
    ) -> IntArray:
        """`found`, which is exact in the `wanted` columns."""
        self._worker.go_to(self._lists)
        top = self._worker.top
        for name, ends in zip(("starts", "stops"), lanes, strict=True):
            top.arrays[name][:] = 0
            top.arrays[name][: len(ends)] = ends
        found = np.empty((*bounds.shape, LANES), np.int64)
        asked = self._sample.entries(self._rows[rows])
        rival_stumps(top.address, column, wanted, asked, self._avoided[rows], bounds, found)
        return found


def rival_losses(oracle: TreeOracle, rows: Codes, avoided: IntArray, ceiling: int) -> IntArray:
    """For each row, the least loss of a tree that avoids its label there, or else `ceiling`.

    Raises `DeadlinePassedError` at the oracle's deadline.
    """
    n_columns = len(oracle.sample.used)
    losses = np.full(len(rows), ceiling)
    parts = slices(len(rows), MOST_CELLS // n_columns + 1)
    with (
        showing_progress(oracle.settings.progress),
        ProgressBar(len(parts) * n_columns, "column", 0, "rivals") as bar,
    ):
        for part in parts:
            asked = np.vstack([rows[:1], rows[part]]), np.append(NO_LABEL, avoided[part])
            search = RivalSearch(oracle, *asked, np.append(0, losses[part]))
            for _ in search.steps():
                bar.update()
            losses[part] = search.losses[1:]
    return losses
