"""The search over tallies, on one thread or several."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._data.cells import read_only
from .._data.grid import TestRanges
from .._support.threads import thread_count
from .._support.types import Codes, IntArray
from .log import RowLog
from .long_search import LongSearch
from .search import INFINITE, LEAF, NO_LABEL, STOPPED
from .solver import ScoredTree, Searcher, stump_or_leaf
from .workspace import Blocks, SearchResult, Shape, Subproblem, Worker


class TallySearch(LongSearch):
    """Threads take a first test each."""

    unit = "test"

    def __init__(
        self,
        blocks: Blocks,
        subproblem: Subproblem,
        start: SearchResult,
        window: tuple[int, int],
        first_wins: bool,
    ) -> None:
        super().__init__(start, subproblem.depth, blocks.shape.n_tests)
        self._blocks, self._subproblem, self._first_wins = blocks, subproblem, first_wins
        self._ceiling, self._enough = window
        self._bounds = blocks.lower_bounds(subproblem.path)
        self._waiting, self._n_running = np.ones(len(self._bounds), np.bool_), 0

    @property
    def lower_bound(self) -> int:
        bounds = np.maximum(self._bounds, self._blocks.lower_bounds(self._subproblem.path))
        return int(bounds.min(initial=self.best.loss))

    def run(
        self, workers: Sequence[Any], deadline: float, progress: bool, watch: Callable[[], None]
    ) -> bool:
        finished = super().run(workers, deadline, progress, watch)
        if self.best.test != LEAF and self._subproblem.avoided == NO_LABEL:
            self._blocks.prefer(self._subproblem.path, self.best.test)
        return finished

    def _n_done(self) -> int:
        return int((~self._waiting).sum()) - self._n_running

    def _next_test(self) -> tuple[int, int] | None:
        """The waiting test with the least bound, and the loss that it must get under."""
        best = self.best
        np.maximum(self._bounds, self._blocks.lower_bounds(self._subproblem.path), out=self._bounds)
        bars = np.full(len(self._bounds), best.loss if best.loss > self._enough else 0)
        if self._first_wins and best.test != LEAF:
            bars[: best.test] = best.loss + 1
        self._waiting &= self._bounds < np.minimum(bars, self._ceiling)
        if self._stopping or not self._waiting.any():
            return None
        test = int(np.where(self._waiting, self._bounds, INFINITE).argmin())
        self._waiting[test] = False
        return test, min(int(bars[test]), self._ceiling)

    def _work(self, worker: Worker) -> None:
        while True:
            with self._lock:
                job = self._next_test()
                if job is None:
                    return
                self._n_running += 1
            test, bar = job
            result = worker.search(self._subproblem, bar, self._enough, False, test)
            with self._lock:
                self._n_running -= 1
                if result.value == STOPPED:
                    self._waiting[test] = True
                    return
                self._bounds[test] = result.value
                self.offer(result)


class TallySearcher(Searcher):
    """Searches a `RowLog`, with bounds and tallies that last from one question to the next."""

    worker: Worker

    def __init__(
        self, tests: TestRanges, shape: Shape, progress: bool, meaning: TestRanges | None = None
    ) -> None:
        super().__init__(tests, shape, progress)
        self._started_from: IntArray | None = None
        self._any_row = np.zeros(tests.column.max(initial=0) + 1, np.int32)
        self.log, self._blocks = RowLog(tests, meaning), Blocks(shape)
        self.worker = Worker(self.log, self._blocks, shape.kept_tallies(thread_count() + 1))

    @property
    def floor(self) -> int:
        """The compiled gap keeps it up to date too."""
        return self.worker.record.floor

    @floor.setter
    def floor(self, loss: int) -> None:
        self.worker.record.floor = loss

    def stump(self, row: Codes, avoided: int) -> ScoredTree:
        """The best tree of depth 1 or less, in one pass over the rows."""
        return stump_or_leaf(self.worker.search(Subproblem((), 1, row, avoided), INFINITE, 0, True))

    def attempt(
        self, subproblem: Subproblem, ceiling: int, enough: int, first_wins: bool, work: int
    ) -> SearchResult:
        self.worker.allow(work)
        return self.worker.search(subproblem, ceiling, enough, first_wins)

    def _long_search(
        self, subproblem: Subproblem, start: SearchResult, window: tuple[int, int], first_wins: bool
    ) -> LongSearch:
        # The tallies along the path are now up to date, so the threads only read them.
        return TallySearch(self._blocks, subproblem, start, window, first_wins)

    @property
    def n_rows(self) -> int:
        return len(self.log)

    def _new_helper(self) -> Worker:
        return self.worker.helper()

    def start_from(self, pairs: IntArray) -> None:
        """At depth 2 and with no rows yet, take a sample as its table of pairs."""
        self.worker.start_from(pairs)
        self._started_from = pairs

    def fold_log(self) -> None:
        """At depth 2 or less, empty the log into the tallies."""
        self._started_from = None
        self.worker.fold_log(read_only(self._any_row))

    def pairs(self) -> IntArray:
        """The sample's table of pairs."""
        if self._started_from is not None and not len(self.log):
            return self._started_from
        n_tests = self.shape.n_tests
        table = np.empty((n_tests + 1, n_tests + 1, self.shape.n_classes), np.int64)
        for test, tally in enumerate(table):
            path = (2 * test + 1,) if test < n_tests else ()
            tally[:] = self.worker.tally(path, self._any_row).T
        return table

    def last_alike(self, path: tuple[int, ...], test: int) -> int:
        column = self.tests.column
        passing = self.worker.tally(path, self._any_row).sum(0)[:-1]
        return int(np.flatnonzero((passing == passing[test]) & (column == column[test]))[-1])
