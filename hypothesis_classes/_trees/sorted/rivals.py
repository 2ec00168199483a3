"""For each of many rows, the least loss of a tree that avoids a label there, in one search.

It is the search over spans with a bound for every row. A span is split while any row could gain
in it, and one pass over a column serves all the rows that still could.

The first row has no label to avoid. Its losses are thus those of the side that a row is not on.
"""

import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core.oracle import DeadlinePassedError
from ..._support.lanes import LANES
from ..._support.progress import progress_bar, showing_progress
from ..._support.types import BoolArray, Codes, IntArray
from ..search import INFINITE, NO_LABEL
from .records import CODE_SHIFT, ROW_BITS
from .rival_bounds import part_bounds, set_ceilings, settle
from .rival_stumps import rival_stumps
from .sample import rows_of
from .searcher import SortedSearcher

# Rows times columns in one search. Each takes 128 bytes for every level of open spans.
MOST_CELLS = 2**16
# With fewer rows in question times entries than this, a compiled search for each is quicker.
LEAST_SHARED, _LARGE_NODE = 500_000, 20_000
# An early round stops at spans of this share of the rows, to find good rivals for all at once.
_ROUNDS = 1 / 8, 0


def _check_clock(searcher: SortedSearcher) -> None:
    if time.monotonic() > searcher.deadline:
        raise DeadlinePassedError


class _Span(NamedTuple):
    """The cuts strictly between two, the rows that could gain there, and their bounds."""

    low: int
    high: int
    rows: IntArray
    bounds: IntArray


class Rivals:
    """The search of one node.

    Attributes
    ----------
    losses : ndarray
        For each row its least loss so far, or the ceiling that it was given.
    """

    def __init__(
        self,
        searcher: SortedSearcher,
        lists: IntArray,
        rows: Codes,
        avoided: IntArray,
        ceilings: IntArray,
    ) -> None:
        self._searcher, self._lists, self._rows, self._avoided = searcher, lists, rows, avoided
        self.losses, self._n_rows = ceilings.copy(), lists.shape[1]
        self._categorical = [bool(tests[2]) for tests in searcher.sample.columns.tolist()]

    def solve(self, depth: int) -> IntArray:
        """Each row's least loss or, if that is lower, its ceiling."""
        for _ in self.steps(depth):
            pass
        return self.losses

    def steps(self, depth: int) -> Iterator[None]:
        """Lower `losses`, pausing after each column of the last round."""
        if len(self._rows) * min(self._lists.size, _LARGE_NODE) < LEAST_SHARED:
            self._each_alone(depth)
            return
        everything, n_columns = np.arange(len(self._rows)), len(self._lists)
        bounds = np.zeros((n_columns, len(everything), 2), np.int64)
        whole = np.array([[0], [self._n_rows]])
        stumps = self._stumps(0, whole, everything, bounds, np.ones(n_columns, np.bool_))
        np.minimum(self.losses, stumps[:, :, 1, 0].min(0), out=self.losses)
        if depth == 1:
            return
        if depth > 2:
            self.solve(depth - 1)
        start = _Span(-1, self._n_rows + 1, everything, bounds if depth == 2 else bounds[:1])
        for share in _ROUNDS:
            for column, (_, n_tests, categorical, _) in enumerate(self._searcher.sample.columns):
                if not categorical:
                    self._thresholds(depth, column, start, share * self._n_rows)
                elif not share:
                    self._categories(depth, column, start, n_tests)
                if not share:
                    yield

    def _each_alone(self, depth: int) -> None:
        searcher = self._searcher
        for index in range(1, len(self._rows)):
            _check_clock(searcher)
            lists = searcher.sample.asking(self._lists, self._rows[index], self._avoided[index])
            ceiling = int(self.losses[index])
            self.losses[index] = min(searcher.least_loss(lists, depth, ceiling), ceiling)

    def _cells(self, column: int) -> Codes:
        return self._rows[:, self._searcher.sample.used[column]]

    def _categories(self, depth: int, column: int, start: _Span, n_tests: int) -> None:
        codes, cells = self._lists[column] >> CODE_SHIFT, self._cells(column)
        tests, most = np.union1d(codes, cells), LANES if depth == 2 else 1
        ranges, places = codes.searchsorted([tests, tests + 1]), tests.searchsorted([cells, cells])
        count = int(tests.searchsorted(n_tests))
        for first in range(0, count, most):
            ends = np.arange(first - 1, min(first + most, count) + 1)
            self._try(depth, column, start, ends, ranges[:, ends[1:-1]], places)

    def _thresholds(self, depth: int, column: int, start: _Span, narrowest: float) -> None:
        """Cut p lies between `codes[p]` and `codes[p + 1]`. A row between may take either side."""
        codes = np.concatenate([[-1], self._lists[column] >> CODE_SHIFT, [INFINITE]])
        cuts, cells = np.flatnonzero(np.diff(codes)), self._cells(column)
        last_failed = cuts.searchsorted(codes.searchsorted(cells) - 1, "right") - 1
        first_passed = cuts.searchsorted(codes.searchsorted(cells, "right") - 1)
        places, ranges = np.array([last_failed, first_passed]), np.array([0 * cuts, cuts])
        spans, most = [start._replace(high=len(cuts))], LANES if depth == 2 else 1
        while spans:
            span = spans.pop()
            width = span.high - span.low
            n_parts = min(width, most + 1)
            edges = [span.low + width * part // n_parts for part in range(n_parts + 1)]
            lanes = ranges.take(edges[1:-1], 1)
            tried = self._try(depth, column, span, np.array(edges), lanes, places)
            if tried is None:
                continue
            found, kept = tried
            for part, (low, high) in enumerate(itertools.pairwise(edges)):
                if high - low > 1 and kept[part, 0] and cuts[high - 1] - cuts[low + 1] >= narrowest:
                    chosen = kept[part].nonzero()[0]
                    bounds = np.empty((len(found), len(chosen), 2), np.int64)
                    part_bounds(found, span.bounds, chosen, part, high == span.high, bounds)
                    spans.append(_Span(low, high, span.rows[chosen], bounds))

    def _try(
        self,
        depth: int,
        column: int,
        span: _Span,
        ends: IntArray,
        ranges: IntArray,
        places: IntArray,
    ) -> tuple[IntArray, BoolArray] | None:
        """Try tests that pass these `ranges` of a list, if the span could still help a row.

        Returns their bounds, and which rows could gain in each part of the span.
        """
        _check_clock(self._searcher)
        _, _, rows, bounds = span
        facts = bounds, rows, self.losses, places, ends, self._categorical[column]
        ceilings, wanted = np.zeros((len(rows), 2), np.int64), np.zeros(len(bounds), np.bool_)
        set_ceilings(*facts, ceilings, wanted)
        if not wanted.any():
            return None
        if depth == 2:
            found = self._stumps(column, ranges, rows, bounds, wanted)
        else:
            found = self._subtrees(depth - 1, column, ranges, span, ceilings)
        kept = np.zeros((len(ends) - 1, len(rows)), np.bool_)
        settle(found, *facts, kept)
        return found, kept

    def _stumps(
        self, column: int, ranges: IntArray, rows: IntArray, bounds: IntArray, wanted: BoolArray
    ) -> IntArray:
        """Bounds by column, row, side and lane, which are exact in the `wanted` columns."""
        sample, worker = self._searcher.sample, self._searcher.worker
        found = np.empty((*bounds.shape, LANES), np.int64)
        state, asked = worker.set_lanes(self._lists, ranges), sample.entries(self._rows[rows])
        rival_stumps(state, column, wanted, asked, self._avoided[rows], bounds, found)
        return found

    def _subtrees(
        self, depth: int, column: int, ranges: IntArray, span: _Span, ceilings: IntArray
    ) -> IntArray:
        """The same for deeper subtrees, of one test, and exact under the ceilings."""
        searcher, rows, found = self._searcher, span.rows, span.bounds.copy()
        passing = np.zeros(len(searcher.sample), np.bool_)
        passing[self._lists[column, ranges[0, 0] : ranges[1, 0]] & ROW_BITS] = True
        for side, own in enumerate(found[0].T):
            ceiling = ceilings[:, side]
            if (own >= ceiling).all():
                continue
            lists = rows_of(self._lists, passing == side)
            # No row does better than the best tree, which the compiled search finds far sooner.
            best = searcher.least_loss(lists, depth, int(ceiling.max()))
            np.maximum(own, best, out=own)
            hopeful = own < ceiling
            if hopeful[1:].any():
                hopeful[0] = True
                chosen, limits = rows[hopeful], ceiling[hopeful]
                limits[0] = 0
                node = Rivals(searcher, lists, self._rows[chosen], self._avoided[chosen], limits)
                own[hopeful] = np.maximum(own[hopeful], node.solve(depth))
        return found[..., None].repeat(LANES, 3)


def rival_losses(
    searcher: SortedSearcher, rows: Codes, avoided: IntArray, ceiling: int
) -> IntArray:
    """For each row, the least loss of a tree that avoids its label there, or else `ceiling`.

    Raises `DeadlinePassedError` at the searcher's deadline.
    """
    sample, losses = searcher.sample, np.empty(len(rows), np.int64)
    size = MOST_CELLS // len(sample.used) + 1
    starts = range(0, len(rows), size)
    total = len(starts) * len(sample.used)
    with showing_progress(searcher.progress), progress_bar(total, "column", 0, "rivals") as bar:
        for start in starts:
            part = slice(start, start + size)
            ceilings = np.append(0, np.full(len(rows[part]), ceiling))
            asked = np.vstack([rows[:1], rows[part]]), np.append(NO_LABEL, avoided[part])
            node = Rivals(searcher, sample.lists, *asked, ceilings)
            for _ in node.steps(searcher.shape.depth):
                bar.update()
            losses[part] = node.losses[1:]
    return losses
