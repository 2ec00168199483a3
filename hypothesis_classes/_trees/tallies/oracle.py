"""The oracle of a class of trees on a coarse grid."""

from collections import deque

import numpy as np

from ..._core.compiled import DEFER, CompiledOracle, CompiledSteps
from ..._core.oracle import NO_CHALLENGER
from ..._data.cells import read_only
from ..._data.containers import slices
from ..._data.grid import TestRanges
from ..._engine.row_log import RowLog, add_step
from ..._support.checks import memory_limit
from ..._support.interrupts import HeldInterrupt
from ..._support.types import AnyArray, Codes, IntArray
from ..lists import SortedSample
from ..oracle import TreeOracle, TreeSettings
from ..tree import Node, ScoredTree
from ..workers import NO_LABEL, Query
from .pairs import RivalTable
from .reduce import distinct_tests, merged_rows
from .search import gap_step
from .worker import Sizes, TallyWorker, pairs_pay

# Operations, some tens of milliseconds, that compiled steps may take between visits to Python.
STREAM_WORK = 10**8
# Up to depth 2 the pairwise tallies can stand in for the rows. A log of about this many rows is
# folded into them, unless the grid is so wide that it would hold up `add`.
FOLDED_ROWS = 2**16
_WIDEST_FOLD = 1024
# Rows times tests, about ten milliseconds' worth, that are logged between looks at the clock.
TIMED_CELLS = 2**22
# Reducing a sample sorts its rows, at about this rate a second, and cannot stop for the clock.
_SORTED_ROWS = 250_000
_LEAST_SORT_SECONDS = 0.1
# A `RivalTable` has kernels of its own, which fewer gaps than this need not compile.
FEWEST_BY_TABLE = 100
_MOST_TABLE_BYTES = 2**27


class TallyOracle(CompiledOracle, TreeOracle):
    """Answers in compiled steps, and from Python when a search is long.

    On a wide grid, logging the rows can outlast a time limit. So under one, a large batch waits
    for the next question, whose clock covers it.
    """

    sample: RowLog
    worker: TallyWorker
    _solved_before = False

    def __init__(self, settings: TreeSettings):
        tests = settings.grid._tests
        log = RowLog(tests, runs_of=tests)
        worker = TallyWorker(log, Sizes(settings.shape))
        super().__init__(settings, tests, log, worker)
        log.record.reader = worker.address
        worker.allow(STREAM_WORK)
        cost = 20 * worker.sizes.tally  # of a step without its searches, which draw on STREAM_WORK
        self.steps = CompiledSteps(add_step(), gap_step(), log.words, cost)
        self._block_rows = TIMED_CELLS // log.record.width + 1
        self._waiting: deque[tuple[Codes, Codes, IntArray]] = deque()

    def forget_answers(self) -> None:
        super().forget_answers()
        self._rivals: RivalTable | None = None

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        """Add a row, and keep the best tree if it gets the label right.

        Its loss stays and no other's falls, so it is still the first minimiser. But a row may move
        the middle of some thresholds.
        """
        best = self._best if self._answered_at == len(self.sample) else None
        super().add(row, label, weight)
        if best and not self.settings.middle and best.hypothesis.predict_row(row) == label:
            self.forget_answers()
            self._best = best

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        self.sample.require_room(len(self.sample) + self._n_waiting() + len(rows))
        self.forget_answers()
        size = self._block_rows
        if self.time_limit is None or len(rows) <= size:
            self._log(rows, labels, weights)
        else:
            self.worker.allow(0)  # so that the compiled gap defers
            parts = slices(len(rows), size)
            self._waiting += [(rows[p].copy(), labels[p].copy(), weights[p].copy()) for p in parts]

    def add_deferred(self, row: AnyArray, label: int, weight: int) -> None:
        foldable = self.shape.depth <= 2 and self.worker.sizes.width <= _WIDEST_FOLD
        if foldable and FOLDED_ROWS <= len(self.sample) < 4 * FOLDED_ROWS:
            self.keeps_rows = False
            self.forget_answers()
            self.worker.fold_log(read_only(row))
        self._log(row[None], np.array([label]), np.array([weight]))

    def _log(self, rows: AnyArray, labels: AnyArray, weights: IntArray) -> None:
        if self.sample.extend(rows, labels, weights):
            self.worker.recycle_pool()

    def _n_waiting(self) -> int:
        return sum(len(rows) for rows, _, _ in self._waiting)

    def gap_deferred(self, row: AnyArray, low: int, high: int) -> int:
        if self._waiting:
            self.best()
        self.worker.allow(STREAM_WORK)
        gap = self._gap_step(row, low, high)
        if gap == DEFER:  # even a fresh allowance is too little
            tree, loss = self.best()
            label = tree.predict_row(row)
            gap = self.search_between(row, label, loss + max(low, 0), loss + high)[1].loss - loss
            self.worker.allow(STREAM_WORK)
        return gap

    def solve(self, query: Query) -> ScoredTree:
        if self._waiting:
            self.sample.reserve(self._n_waiting())
        while self._waiting:
            with HeldInterrupt():
                self._log(*self._waiting.popleft())
                self.forget_answers()
            if self._waiting:
                self._check_set_up_time()
        # Bounds from earlier questions are worth more than a smaller sample.
        if query.depth > 2 and not (self._solved_before or self.worker.record.searches):
            sortable = _SORTED_ROWS * max(self.deadline.remaining, _LEAST_SORT_SECONDS)
            if 0 < len(self.sample) <= sortable:
                return self._solve_reduced(query)
        return super().solve(query)

    def _check_set_up_time(self) -> None:
        """If time is up before the search, give up with a greedy tree."""
        if not self.deadline.remaining:
            raise self.unproven()

    def _centred(self, query: Query, node: Node) -> Node:
        return node if self._waiting else super()._centred(query, node)  # it needs every row

    def sorted_sample(self) -> SortedSample:
        """The log keeps only outcomes. A cell's code is that of the first test that it passes."""
        sample = SortedSample(self.grid)
        log = self.sample
        outcomes = np.unpackbits(log["by_row"], 1, bitorder="little").view(bool)
        codes = np.zeros((len(log), self.grid.width), np.int32)
        for column, (first, count, _, _) in zip(sample.used, sample.columns, strict=True):
            own = outcomes[:, first : first + count]
            last_code = self.tests.high[first + count - 1] + 1
            codes[:, column] = np.where(own.any(1), own.argmax(1), last_code)
        for batch in (codes, log["labels"], log["weights"]), *self._waiting:
            sample.extend(*batch)
        return sample

    def _solve_reduced(self, query: Query) -> ScoredTree:
        """Solve on the distinct rows and tests. There, a row's codes are its outcomes."""
        constrained = query.avoided != NO_LABEL
        outcomes = self.grid.passes(query.row) & constrained
        kept = distinct_tests(self.sample, outcomes if constrained else None)
        bits, labels, weights, floor = merged_rows(self.sample)
        ones = np.ones(len(kept), np.int64)
        tests = TestRanges(np.arange(len(kept)), ones, ones)
        log = RowLog(tests, runs_of=TestRanges._make(part[kept] for part in self.tests))
        log.reserve(len(bits))
        columns = [*kept, 0]  # never empty, since the padding reads a column
        for part in slices(len(bits), self._block_rows):
            if part.start:
                self._check_set_up_time()
            passed = np.unpackbits(bits[part], 1, bitorder="little").take(columns, 1)
            log.extend(passed.astype(np.int32), labels[part], weights[part])
        shape = self.shape._replace(n_tests=len(kept), growing=False)
        log.record.n_labels = shape.n_classes  # even if the last have no row
        worker = TallyWorker(log, Sizes(shape, pairs_pay(log, shape)))
        worker.record.floor = floor
        reduced = TreeOracle(self.settings, tests, log, worker)
        reduced.test_numbers = kept
        # It answers the question in hand, so it shares this oracle's clock and local search.
        reduced.deadline = self.deadline
        reduced.race = self.race
        reduced.sorted_sample = self.sorted_sample  # type: ignore[method-assign]
        try:
            found = reduced.solve(query._replace(row=read_only(outcomes[columns].astype(np.int32))))
        finally:
            self.worker.record.floor = worker.record.floor
            self.other_counts.update(reduced.counts())
        self._solved_before = True
        return found

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        """At depth 2, one table over all pairs of tests serves many rows."""
        n_tests, n_classes, depth = self.shape[:3]
        n_bytes = 8 * n_tests**2 * (8 * n_classes + 24)
        fits = depth == 2 and n_bytes <= min(_MOST_TABLE_BYTES, memory_limit() // 2)
        if len(rows) < max(n_tests, FEWEST_BY_TABLE) or not fits:
            return super().gaps(rows, high)
        tree, loss = self.best()
        if not self._rivals:
            paths = [*((2 * test + 1,) for test in range(n_tests)), ()]
            pairs = np.array([self.worker.tally(path, self.no_row).T.copy() for path in paths])
            self._rivals = RivalTable(self.tests, pairs)
        return self._rivals.losses(rows, tree.predict_encoded(rows)) - loss
