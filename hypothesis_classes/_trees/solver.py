"""From searches, which give a loss and a first test, to whole trees under the tie rule."""

import math
import time
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, cast

import numpy as np

from .._core.oracle import DeadlinePassedError
from .._data.cells import read_only
from .._data.grid import TestRanges
from .._support.checks import HOPELESS_SECONDS, too_slow
from .._support.threads import thread_count
from .._support.types import Codes
from .long_search import LongSearch
from .search import INFINITE, LEAF, NO_LABEL, STOPPED
from .tree import Node, Split
from .workspace import SearchResult, Shape, Subproblem

# Operations, a millisecond or two, that a search may take before it moves to threads.
QUICK_WORK = 4 * 10**6
# Operations, a fraction of a second, for assembling the best tree so far once time is up.
SALVAGE_WORK = 5 * 10**8
# The end of a time limit goes first to proving rising shares of the best loss.
_BOUND_SHARE = 0.3
# Operations, some seconds, for a solve that looks hopeless, since an easy sample may end it early.
TRIAL_WORK = 6 * 10**9
# A rough fit to measured solves: bounds skip most of a column's tests beyond so many.
_STEPS_PER_SECOND, _TESTS_TRIED_PER_COLUMN = 3 * 10**10, 32


def obstacle(tests: TestRanges, depth: int, n_rows: int) -> str | None:
    """Why a solve on so many noisy rows looks hopeless, or None."""
    tried = int(np.minimum(np.bincount(tests.column), min(_TESTS_TRIED_PER_COLUMN, n_rows)).sum())
    levels = min(depth, n_rows.bit_length())  # a deeper tree has leaves to spare
    steps = 2 * n_rows * math.perm(tried, min(levels, tried)) / 2**levels
    if steps < _STEPS_PER_SECOND * HOPELESS_SECONDS:
        return None
    return (
        f"Trees of depth {depth} on {len(tests.column):,} tests and {n_rows:,} rows would take "
        "many hours or more to prove: use a lower depth, or fewer bins or columns"
    )


class ScoredTree(NamedTuple):
    """A tree and its loss."""

    loss: int
    root: Node


def stump_or_leaf(result: SearchResult) -> ScoredTree:
    """The tree that a search of depth 0 or 1 found."""
    if result.test == LEAF:
        return ScoredTree(result.loss, result.passed_label)
    return ScoredTree(result.loss, Split(result.test, result.passed_label, result.failed_label))


class Searcher(ABC):
    """A sample over some tests, and what is proven about it.

    Attributes
    ----------
    floor : int
        A lower bound on the optimal loss, such as the optimum of an earlier sample.
    deadline : float
        The `time.monotonic` at which long searches give up.
    """

    floor: int
    worker: Any
    reduced_from: "Searcher | None" = None

    def __init__(self, tests: TestRanges, shape: Shape, progress: bool) -> None:
        self.tests, self.shape, self.progress = tests, shape, progress
        self.time_limit = self.deadline = math.inf
        self._helpers: list[Any] = []
        self._long_searches = self._work_before = 0

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The size of the sample."""

    @abstractmethod
    def attempt(
        self, subproblem: Subproblem, ceiling: int, enough: int, first_wins: bool, work: int
    ) -> SearchResult:
        """Search on this thread, for about that many operations at most."""

    @abstractmethod
    def _long_search(
        self, subproblem: Subproblem, start: SearchResult, window: tuple[int, int], first_wins: bool
    ) -> LongSearch:
        """The rest of the attempt that has just stopped."""

    @abstractmethod
    def _new_helper(self) -> Any:
        """A worker for another thread."""

    @abstractmethod
    def last_alike(self, path: tuple[int, ...], test: int) -> int:
        """The last threshold of a column that splits a node's rows as this one does."""

    def question(self, row: Codes, avoided: int) -> Subproblem:
        """The root at the full depth."""
        return Subproblem((), self.shape.depth, read_only(row), avoided)

    def start_clock(self, time_limit: float | None) -> None:
        """Set the deadline."""
        self.time_limit = time_limit or math.inf
        self.deadline = time.monotonic() + self.time_limit
        self._work_before = self._threads_work()

    def _run(self, search: LongSearch, deadline: float, progress: bool) -> bool:
        return search.run(self.helpers(), deadline, progress, self._refuse_if_hopeless)

    def _threads_work(self) -> int:
        return sum(helper.work for helper in self._helpers)

    def _refuse_if_hopeless(self) -> None:
        """End a solve with no deadline that has used up its trial, and looks hopeless."""
        if self.deadline == math.inf and self._threads_work() - self._work_before > TRIAL_WORK:
            whole = self.reduced_from or self
            reason = obstacle(whole.tests, whole.shape.depth, whole.n_rows)
            if reason:
                raise too_slow(reason)

    def counts(self) -> dict[str, int]:
        """The work done so far."""
        records = [worker.record for worker in [self.worker, *self._helpers]]
        return {
            "nodes_searched": sum(each.searches for each in records),
            "stump_scans": sum(each.scans for each in records),
            "long_searches": self._long_searches,
        }

    def helpers(self) -> list[Any]:
        """A worker for each thread."""
        n_threads = thread_count()
        self._helpers += [self._new_helper() for _ in range(n_threads - len(self._helpers))]
        return self._helpers[:n_threads]

    def search(
        self, subproblem: Subproblem, ceiling: int, enough: int, first_wins: bool
    ) -> SearchResult:
        """Search until done, or raise `DeadlinePassedError`. A `loss` under `ceiling` answers."""
        result = self.attempt(subproblem, ceiling, enough, first_wins, QUICK_WORK)
        if result.value != STOPPED:
            return result
        self._long_searches += 1
        search = self._long_search(subproblem, result, (ceiling, enough), first_wins)
        bound, whole = 0, subproblem.depth == self.shape.depth
        if self.deadline < math.inf and not subproblem.path:
            pause = self.deadline - _BOUND_SHARE * (self.deadline - time.monotonic())
            if self._run(search, pause, self.progress):
                return search.best
            known = max(self.floor, search.lower_bound if whole else 0)
            question = subproblem._replace(depth=self.shape.depth)
            bound = self._raise_bound(question, known, min(search.best.loss, ceiling))
        if self._run(search, self.deadline, self.progress):
            return search.best
        raise DeadlinePassedError(search.best, max(bound, search.lower_bound if whole else 0))

    def _raise_bound(self, subproblem: Subproblem, bound: int, loss: int) -> int:
        """Prove what time allows of a loss. A low ceiling closes most tests at a glance."""
        while 3 * bound < 2 * loss:
            ceiling = 1 + (min(max(2 * bound, loss // 64), bound + loss // 6) if bound else 0)
            result = self.attempt(subproblem, ceiling, -1, False, QUICK_WORK)
            bound = max(bound, result.value)
            if result.value == STOPPED:
                search = self._long_search(subproblem, result, (ceiling, -1), False)
                finished = self._run(search, self.deadline, self.progress)
                bound, result = max(bound, search.lower_bound), search.best
                if not finished:
                    break
            bound = max(bound, min(result.loss, ceiling))
            if result.loss < ceiling:
                break
        return bound


class TreeBuilder:
    """Finds the first optimal tree that avoids a label at a row, or the best so far.

    Given the `start` that a search found, it only completes that tree.

    Attributes
    ----------
    found : ScoredTree
    proven : bool
        Whether the searcher's deadline was met.
    lower_bound : int
    """

    def __init__(
        self, searcher: Searcher, row: Codes, avoided: int, start: SearchResult | None = None
    ) -> None:
        self._searcher, self._work_left = searcher, SALVAGE_WORK
        self.proven, self.lower_bound = True, searcher.floor
        self._shallower: list[ScoredTree] = []
        question = searcher.question(row, avoided)
        if start is not None:
            self.found = self._assemble(question, start)
            return
        self.found = self._subtree(question, searcher.floor)
        if not self.proven:
            self.found = min([*self._shallower, self.found], key=lambda found: found.loss)
        elif avoided == NO_LABEL:
            searcher.floor = self.found.loss

    def _subtree(self, subproblem: Subproblem, floor: int) -> ScoredTree:
        """Deepen step by step, so that a deeper tree wins only with a lower loss."""
        path, most, row, avoided = subproblem
        asked = Subproblem(path, 0, row, avoided)
        best = self._search(asked, INFINITE, floor)
        for depth in range(1, most + 1):
            if best.loss <= floor:
                break
            if not path and depth > 2 and self._searcher.deadline < math.inf:
                self._shallower.append(self._assemble(asked, best))  # while there is time
            deeper = Subproblem(path, depth, row, avoided)
            result = self._search(deeper, best.loss, floor)
            if result.loss < best.loss:
                asked, best = deeper, result
        if not path and self.proven:
            self.lower_bound = best.loss
        return self._assemble(asked, best)

    def _assemble(self, subproblem: Subproblem, result: SearchResult) -> ScoredTree:
        path, depth, row, avoided = subproblem
        if depth <= 1 or result.test == LEAF:
            return stump_or_leaf(result)
        column, low, high = self._searcher.tests
        near = bool(low[result.test] <= row[column[result.test]] <= high[result.test])

        def branch(side: bool) -> ScoredTree:
            barred = avoided if side == near else NO_LABEL
            child = Subproblem((*path, 2 * result.test + side), depth - 1, row, barred)
            return self._subtree(child, 0)

        passed, failed = branch(True), branch(False)
        if passed.root == failed.root:  # only after searches that were cut short
            return ScoredTree(passed.loss + failed.loss, passed.root)
        return ScoredTree(passed.loss + failed.loss, Split(result.test, passed.root, failed.root))

    def _search(self, subproblem: Subproblem, ceiling: int, floor: int) -> SearchResult:
        """A whole search while there is time, and a short one afterwards."""
        searcher, worker = self._searcher, self._searcher.worker
        if not self.proven:
            before, work = worker.work, max(self._work_left // 3, 0)
            result = searcher.attempt(subproblem, ceiling, floor, False, work)
            self._work_left -= worker.work - before
            return result
        try:
            return searcher.search(subproblem, ceiling, floor, first_wins=True)
        except DeadlinePassedError as error:
            self.proven = False
            if not subproblem.path:
                self.lower_bound = max(self.lower_bound, min(error.lower_bound, ceiling))
            return cast(SearchResult, error.best)
