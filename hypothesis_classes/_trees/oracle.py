"""The oracle of a class of trees on a coarse grid."""

import time
from collections import Counter, deque
from functools import cached_property
from typing import NoReturn

import numpy as np

from .._core.compiled import DEFER, CompiledOracle, CompiledSteps, _step
from .._core.oracle import NO_CHALLENGER, DeadlinePassedError, Optimum
from .._data.cells import read_only
from .._support.checks import memory_limit, require_memory
from .._support.interrupts import HeldInterrupt
from .._support.types import AnyArray, Codes, IntArray
from . import search as kernels
from .factory import TreeFactory, unproven
from .log import RowLog
from .pairs import Bins, RivalTable
from .reduce import ReducedSample
from .search import INFINITE, NO_LABEL
from .solver import TreeBuilder
from .tally_searcher import TallySearcher
from .workspace import Shape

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
# Tables by pairs of columns have kernels of their own, which smaller jobs need not compile.
COUNTED_WORK, FEWEST_BY_TABLE, _MOST_BULK_BYTES = 10**8, 100, 2**27


def require_log_room(log: RowLog, n_rows: int) -> None:
    """Refuse a sample whose log would not fit."""
    what = f"a sample of {n_rows} rows on {log.n_tests} tests"
    require_memory(log.bytes_for(n_rows), what, "use fewer bins or rows")


class TallyOracle(CompiledOracle):
    """Answers in compiled steps, and from Python when a search is long.

    On a wide grid, logging the rows can outlast a time limit. So under one, a large batch waits
    for the next question, whose clock covers it.
    """

    def __init__(self, factory: TreeFactory, shape: Shape) -> None:
        self._factory, self._grid = factory, factory.grid
        self._searcher = TallySearcher(self._grid._tests, shape, factory.progress)
        worker = self._searcher.worker
        worker.allow(STREAM_WORK)
        cost = 20 * shape.tally  # searches draw on STREAM_WORK instead
        self.steps = CompiledSteps(kernels.add_step(), kernels.gap_step(), worker.state, cost)
        self._no_row = np.zeros(max(self._grid.width, 1), np.int32)
        self._best: tuple[int, Optimum] | None = None
        self.earlier_counts: Counter[str] = Counter()
        self._answered = self._counted = False
        self._rivals: tuple[Optimum, RivalTable] | None = None
        self._waiting: deque[tuple[Codes, Codes, IntArray]] = deque()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a tree oracle holds memory addresses, so it cannot be copied or pickled")

    def has_memory_for(self, n_rows: int) -> bool:
        """Whether `add_many` would take a sample of that size."""
        return self._searcher.log.bytes_for(n_rows) <= memory_limit()

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        log = self._searcher.log
        require_log_room(log, len(log) + self._count_waiting() + len(rows))
        if self._counting_pays(len(rows)):
            pairs = self._bins.pairs(rows, labels, weights, self._searcher.shape.n_classes)
            with HeldInterrupt():
                self._best, self._counted = None, True
                self._searcher.start_from(pairs)
            return
        block = TIMED_CELLS // log.width + 1
        if self.time_limit is None or len(rows) <= block:
            self._extend(rows, labels, weights)
            return
        self._best = None
        self._searcher.worker.allow(0)  # so that the compiled gap defers
        parts = (slice(start, start + block) for start in range(0, len(rows), block))
        self._waiting += [(rows[at].copy(), labels[at].copy(), weights[at].copy()) for at in parts]

    @cached_property
    def _bins(self) -> Bins:
        return Bins(self._grid._tests)

    def _in_bulk(self) -> bool:
        """Whether tables over all pairs of tests answer for this class, and are small."""
        n_tests, n_classes, depth, _ = self._searcher.shape
        n_bytes = 8 * n_tests**2 * (8 * n_classes + 24)
        return depth == 2 and n_bytes <= min(_MOST_BULK_BYTES, memory_limit() // 2)

    def _counting_pays(self, n_rows: int) -> bool:
        """Whether a first batch is tallied sooner by pairs of columns than test by test."""
        searcher = self._searcher
        n_tests, n_classes = searcher.shape[:2]
        empty = not (len(searcher.log) or self._waiting or self._counted)
        spare = (n_rows - 1000 * n_classes) * n_tests**2 - COUNTED_WORK
        if not (spare > 0 and empty and self.time_limit is None and self._in_bulk()):
            return False
        return spare > 32 * n_rows * len(self._bins.used) ** 2 * (n_classes // 16 + 1)

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        if len(rows) < max(self._searcher.shape.n_tests, FEWEST_BY_TABLE) or not self._in_bulk():
            return super().gaps(rows, high)
        best = self.best()
        if self._rivals is None or self._rivals[0] is not best:
            self._rivals = best, RivalTable(self._bins, self._searcher.pairs())
        return self._rivals[1].losses(rows, best.hypothesis.predict_encoded(rows)) - best.loss

    def _count_waiting(self) -> int:
        return sum(len(rows) for rows, _, _ in self._waiting)

    def _extend(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        if not self._searcher.log.has_room(len(rows)):
            self._searcher.worker.recycle_pool()
        self._searcher.log.extend(rows, labels, weights)

    def add_deferred(self, row: AnyArray, label: int, weight: int) -> None:
        searcher = self._searcher
        foldable = searcher.shape.depth <= 2 and searcher.shape.width <= _WIDEST_FOLD
        if foldable and FOLDED_ROWS <= len(searcher.log) < 4 * FOLDED_ROWS:
            self._best = None
            searcher.fold_log()
        self._extend(row[None], np.array([label], np.int32), np.array([weight], np.int64))

    def best(self) -> Optimum:
        log = self._searcher.log
        if self._best is None or self._best[0] != len(log):
            optimum = self.best_avoiding(self._no_row, NO_LABEL)
            self._best = len(log), optimum
        return self._best[1]

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum:
        searcher = self._start_clock()
        self._log_waiting(row, label)
        # Bounds from earlier questions are worth more than a smaller sample.
        first_question = not (self._answered or searcher.counts()["nodes_searched"])
        sortable = _SORTED_ROWS * max(searcher.deadline - time.monotonic(), _LEAST_SORT_SECONDS)
        if first_question and searcher.shape.depth > 2 and 0 < len(searcher.log) <= sortable:
            optimum = self._solve_reduced(row, label)
        else:
            optimum = self._factory.optimum(searcher, row, label)
        self._answered = True
        return optimum

    def gap_deferred(self, row: AnyArray, low: int, high: int) -> int:
        worker, row = self._searcher.worker, read_only(row)
        if self._waiting:
            self.best()
        worker.allow(STREAM_WORK)
        gap = _step(self.steps.gap, self.steps.state, row, low, high)
        if gap == DEFER:
            gap = self._long_gap(row, low, high)
            worker.allow(STREAM_WORK)
        return gap

    def counts(self) -> dict[str, int]:
        counts = self._searcher.counts()
        return {name: count + self.earlier_counts[name] for name, count in counts.items()}

    def _start_clock(self) -> TallySearcher:
        self._searcher.start_clock(self.time_limit)
        return self._searcher

    def _log_waiting(self, row: AnyArray, label: int) -> None:
        if self._waiting:
            self._searcher.log.reserve(self._count_waiting())
        while self._waiting:
            with HeldInterrupt():
                self._extend(*self._waiting[0])
                self._waiting.popleft()
            if self._waiting:
                self._check_set_up_time(row, label)

    def _check_set_up_time(self, row: AnyArray, label: int) -> None:
        """If time is up before the search, give up with the best stump on the rows logged."""
        searcher = self._searcher
        if time.monotonic() < searcher.deadline:
            return
        loss, root = searcher.stump(read_only(row), label)
        tree = self._factory.tree(root)
        for rows, labels, weights in self._waiting:
            loss += int(weights[tree.predict_encoded(rows) != labels].sum())
        raise unproven(searcher, tree, loss, searcher.floor)

    def _solve_reduced(self, row: AnyArray, label: int) -> Optimum:
        whole = self._searcher
        outcomes = None if label == NO_LABEL else self._grid.passes(row)
        sample = ReducedSample(whole.log, whole.shape.n_classes, outcomes)
        shape = whole.shape._replace(n_tests=len(sample.tests.column), growing=False)
        searcher = TallySearcher(sample.tests, shape, self._factory.progress, sample.meaning)
        searcher.log.reserve(len(sample))
        for index, block in enumerate(sample.blocks(TIMED_CELLS)):
            if index:
                self._check_set_up_time(row, label)
            searcher.log.extend(*block)
        searcher.floor, searcher.deadline = sample.floor, whole.deadline
        searcher.reduced_from = whole
        builder = TreeBuilder(searcher, sample.row, label)
        whole.floor = searcher.floor
        self.earlier_counts.update(searcher.counts())
        builder.found = builder.found._replace(root=sample.restore(builder.found.root))
        return self._factory.optimum(whole, row, label, builder)

    def _long_gap(self, row: Codes, low: int, high: int) -> int:
        tree, loss = self.best()
        searcher, label = self._start_clock(), tree.predict_row(row)
        subproblem = searcher.question(row, label)
        ceiling = min(loss + high, INFINITE)
        enough = min(loss + max(low, 0), ceiling - 1)
        try:
            return searcher.search(subproblem, ceiling, enough, first_wins=False).loss - loss
        except DeadlinePassedError:
            # This raises, with a whole tree.
            return self._factory.optimum(searcher, row, label).loss - loss
