"""From searches, which give a loss and a first test, to whole trees under the tie rule.

A search begins on the caller's thread. If it is not done within a few milliseconds, threads share
the rest, while the caller watches the clock and Ctrl-C. A long search of the root pauses for the
`local` search, whose tree lowers its ceiling and is the answer if time runs out.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from math import inf, perm
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._core.oracle import Optimum, Oracle, UnprovenError
from .._data.cells import read_only
from .._data.grid import Grid, TestRanges
from .._data.labels import Labels
from .._engine.question import Deadline
from .._support.checks import HOPELESS_SECONDS, ClassTooLargeError, too_slow
from .._support.jit import running_time
from .._support.progress import ProgressBar, showing_progress
from .._support.threads import thread_count
from .._support.types import AnyArray
from .lists import SortedSample
from .local.moves import IMPROVE
from .local.race import Race
from .tree import Node, ScoredTree, Split, Tree, depth_of
from .workers import (
    INFINITE,
    LEAF,
    NO_LABEL,
    STOPPED,
    LongSearch,
    Query,
    SearchResult,
    Shape,
    Worker,
)

# Operations, a millisecond or two, that a search may take before it moves to threads.
QUICK_WORK = 4 * 10**6
# The same where there would be one thread, so that a move serves only the clock and Ctrl-C.
ALONE_WORK = 6 * 10**7
# Operations, some seconds, for a solve that looks hopeless, since an easy sample may end it early.
TRIAL_WORK = 6 * 10**9
# The local search first runs once the exact one has taken this long, and this much more a cell.
START_SECONDS = 0.5
_START_SECONDS_A_CELL = 3e-7
# Of the time left, the exact search of a depth gets the first share if it may end in time and that
# depth is enough for the best tree so far, and else the second. Raising the lower bound gets the
# third share of the whole limit.
_PROOF_SHARE = 0.7
_TRIAL_SHARE = 0.08
_BOUND_SHARE = 0.07
_GROWTH = 20  # about how many times as long a search takes with one more level
_POLL_SECONDS = 0.05
# A rough fit to measured solves: bounds skip most of a column's tests beyond so many.
_STEPS_PER_SECOND = 3 * 10**10
_TESTS_TRIED_PER_COLUMN = 32


def refuse_if_hopeless(tests: TestRanges, depth: int, n_rows: int) -> None:
    """Raise `ClassTooLargeError` if a solve on so many noisy rows would take many hours.

    The estimate is about n·mᵈ/2ᵈ⁻¹ steps, for n rows, depth d and m tests that are tried.
    """
    tried = int(np.minimum(np.bincount(tests.column), min(_TESTS_TRIED_PER_COLUMN, n_rows)).sum())
    levels = min(depth, n_rows.bit_length())  # a deeper tree has leaves to spare
    steps = 2 * n_rows * perm(tried, min(levels, tried)) / 2**levels
    if steps >= _STEPS_PER_SECOND * HOPELESS_SECONDS:
        raise too_slow(
            f"Trees of depth {depth} on {len(tests.column):,} tests and {n_rows:,} rows would "
            "take many hours or more to prove: use a lower depth, or fewer bins or columns"
        )


class TreeSettings(NamedTuple):
    """What an oracle needs of its class. `middle` is whether thresholds are centred."""

    grid: Grid
    labels: Labels
    shape: Shape
    progress: bool
    middle: bool


class TreeOracle(Oracle):
    """The part of an oracle that does not depend on which search its `worker` runs.

    Attributes
    ----------
    tests : TestRanges
        The tests that are searched. `test_numbers` has their numbers in the grid.
    no_row : ndarray
        The row of a query that avoids no label.
    deadline : Deadline
        That of the question in hand.
    race : Race
        Its local search, which holds the best tree so far and a proven lower bound.
    subtrees : dict
        The best subtrees that the present sample has needed, by path and depth. The best tree and
        its rivals at many rows share most of them.
    """

    keeps_rows = True  # false once tallies stand in for some rows; a search is then always quick

    def __init__(self, settings: TreeSettings, tests: TestRanges, sample: Any, worker: Any):
        self.settings = settings
        self.grid = settings.grid
        self.shape = settings.shape
        self.tests = tests
        self.test_numbers: Sequence[int] = range(len(tests.column))
        self.sample = sample
        self.worker: Worker[Any] = worker
        self.deadline = Deadline(None)
        self.other_counts = Counter(long_searches=0)  # all but those of the workers
        self._helpers: list[Any] = []
        self.no_row = read_only(np.zeros(settings.grid.width + 1, np.int32))
        self.forget_answers()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a tree oracle holds memory addresses, so it cannot be copied or pickled")

    def forget_answers(self) -> None:
        """Drop what holds only for the sample as it was."""
        self._best: Optimum | None = None
        self.subtrees: dict[object, ScoredTree] = {}
        self._answered_at = len(self.sample)

    def begin(self, row: AnyArray, avoided: int) -> Query:
        """Start the clock, and give the query for the whole tree."""
        if self._answered_at != len(self.sample):
            self.forget_answers()
        self.deadline = Deadline(self.time_limit if self.keeps_rows else None)
        query = Query(read_only(row), avoided, self.shape.depth)
        self.race = Race(self.shape, query)
        return query

    def sorted_sample(self) -> SortedSample:
        """The sample as the local search takes it."""
        return self.sample  # type: ignore[no-any-return]

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        self.sample.extend(row[None], np.array([label]), np.array([weight]))

    def best(self) -> Optimum:
        if self._best is None or self._answered_at != len(self.sample):
            self._best = self.best_avoiding(self.no_row, NO_LABEL)
        return self._best

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum:
        query = self.begin(row, label)
        try:
            loss, root = self.solve(query)
        except UnprovenError as error:
            error.best = self._tree(self._centred(query, self.race.best.root))
            raise
        return Optimum(self._tree(self._centred(query, root)), loss)

    def counts(self) -> dict[str, int]:
        counts = self.other_counts.copy()
        for worker in self.worker, *self._helpers:
            counts.update(nodes_searched=worker.record.searches, stump_scans=worker.record.scans)
        return dict(counts)

    def solve(self, query: Query) -> ScoredTree:
        """The first optimal tree, or `UnprovenError` with the best that time allowed."""
        found = self.first_optimal(query, self.worker.record.floor)
        if query.avoided == NO_LABEL:
            self.worker.record.floor = found.loss
        return found

    def first_optimal(self, query: Query, floor: int = 0) -> ScoredTree:
        """The best tree by iterative deepening, so that a deeper one wins only by a lower loss.

        The tree is built from the top down, with a search for each node.
        """
        row, avoided, most, path = query[:4]
        known = self.subtrees if avoided == NO_LABEL else {}  # rivals are not kept
        if (path, most) in known:
            return known[path, most]
        asked = Query(row, avoided, 1, path, INFINITE, floor, True)
        best = self.worker.search(asked)  # a stump is one scan, and never stops
        for depth in range(2, most + 1):
            # The local search's tree may not be the first with its loss, so a tie is of use.
            ceiling = best.loss if path else min(best.loss, self.race.best.loss + 1)
            if best.loss <= floor or depth > self.useful_depth(ceiling):
                break
            if not path and best.loss < self.race.best.loss and self.deadline.seconds < inf:
                self.race.best = self.assemble(asked, best)  # while there is time
            deeper = Query(row, avoided, depth, path, ceiling, floor, True)
            result = self.search(deeper)
            if result.loss < best.loss:
                asked, best = deeper, result
        if not path:  # the optimum is proven, though assembling its tree may yet run out of time
            self.race.floor = best.loss
        known[path, most] = self.assemble(asked, best)
        return known[path, most]

    def assemble(self, query: Query, result: SearchResult) -> ScoredTree:
        """The whole tree that starts with the test that a search found."""
        _, loss, test, failed_label, passed_label = result
        if test == LEAF:
            return ScoredTree(loss, passed_label)
        number = self.test_numbers[test]
        if query.depth == 1:
            return ScoredTree(loss, Split(number, passed_label, failed_label))
        passed, failed = map(self.first_optimal, query.children(self.tests, test))
        loss = passed.loss + failed.loss + self.shape.split_cost
        return ScoredTree(loss, Split(number, passed.root, failed.root))

    def search_between(
        self, row: AnyArray, avoided: int, enough: int, ceiling: int
    ) -> tuple[Query, SearchResult]:
        """Search the root for its least loss, which need be exact only between two values."""
        ceiling = min(ceiling, INFINITE)
        query = self.begin(row, avoided)._replace(ceiling=ceiling, enough=min(enough, ceiling - 1))
        return query, self.search(query)

    def unproven(self) -> UnprovenError:
        """The error of a search that ran out of time. Its tree is at least a greedy one."""
        self._improve(0)
        loss, root = self.race.best
        return UnprovenError(self.deadline.reason, self._tree(root), loss, self.race.floor)

    def useful_depth(self, loss: int) -> int:
        """The most levels of a tree that beats this loss, since each level pays for a split."""
        _, _, depth, _, split_cost = self.shape
        return min(depth, (loss - 1) // split_cost) if split_cost and loss else depth

    def _tree(self, root: Node) -> Tree:
        return Tree(self.grid, self.settings.labels, root)

    def _centred(self, query: Query, node: Node) -> Node:
        """If asked to, move each threshold to the middle of those that split its node alike."""
        if not (self.settings.middle and isinstance(node, tuple)):
            return node
        test = node.test
        column, low, high = self.tests
        last = test
        if not low[column == column[test]].any():  # categories have no middle
            last = self.worker.last_alike(query, test)
            codes_above = int(query.row[column[test]] - high[test])
            if query.avoided != NO_LABEL and codes_above > 0:  # the row must go on failing
                last = min(last, test + codes_above - 1)
        children = map(self._centred, query.children(self.tests, test), node[1:])
        return Split((test + last) // 2, *children)

    def search(self, query: Query) -> SearchResult:
        """Search until done, or raise `UnprovenError`."""
        alone = thread_count() == 1 and self.deadline.remaining > 1
        self.worker.allow(ALONE_WORK if alone else QUICK_WORK)
        start = self.worker.search(query)
        if start.value != STOPPED:
            return start
        self.other_counts["long_searches"] += 1
        search = self.worker.long_search(query, start)
        may_pause = self.keeps_rows and not query.path
        began = running_time()
        if not ((may_pause and self._run_with_pauses(search)) or self._run(search, self.deadline)):
            raise self.unproven()
        self.race.longest_search = max(self.race.longest_search, running_time() - began)
        return search.best._replace(value=search.lower_bound())

    def _run_with_pauses(self, search: LongSearch) -> bool:
        """Share the time between a search of the root and the local one. True if the first ends.

        1. A search that is not quick pauses for a short local search, which lowers its ceiling.
        2. It goes on for a share of the time left, which is all of it if there is no limit.
        3. A share goes to raising the lower bound, and the rest to the local search.

        After False the caller goes on with the exact search in any time that is left. Some is left
        if the local search met the lower bound, and only the tie rule is open.
        """
        deadline = self.deadline
        if search.query.first_wins and not self.race.loaded:  # a stream's gap needs no good tree
            n_cells = len(self.sample) * self.grid.width
            wait = START_SECONDS + _START_SECONDS_A_CELL * n_cells
            wait = min(wait, _TRIAL_SHARE * deadline.remaining)
            if self._run(search, deadline.within(wait)):
                return True
            try:
                self._pause(search, wait / 10)
            except ClassTooLargeError:  # no room for it, so the exact search gets all the time
                return False
        deep_enough = search.query.depth >= depth_of(self.race.best.root)
        in_reach = _GROWTH * self.race.longest_search < deadline.remaining
        share = _PROOF_SHARE if deep_enough and in_reach else _TRIAL_SHARE
        if self._run(search, deadline.within(share * deadline.remaining)):
            return True
        self._pause(search, 0)  # takes over the exact search's tree, if that is better
        self._raise_bound(search.query, deadline.within(_BOUND_SHARE * deadline.seconds))
        self._pause(search, inf)
        return False

    def _pause(self, search: LongSearch, seconds: float) -> None:
        """Search locally, and lower the ceiling to just above the best tree of either search."""
        self._improve(seconds)
        race = self.race
        query = search.query
        if search.best.loss < race.best.loss:
            race.best = self.assemble(query, search.best)
        search.query = query._replace(ceiling=min(query.ceiling, race.best.loss + 1))

    def _improve(self, seconds: float) -> None:
        """Search locally for at most so long. The greedy trees come first, however late it is."""
        race = self.race
        race.floor = max(race.floor, self.worker.record.floor)
        if not race.loaded:
            race.load(self.sorted_sample())
            self._watch([race.grow], race.stop, Deadline(None))
        deadline = self.deadline.within(seconds)
        if deadline.remaining:
            race.record.effort = IMPROVE
            self._watch([partial(race.run, deadline)], race.stop, deadline)

    def _raise_bound(self, query: Query, deadline: Deadline) -> None:
        """Prove rising shares of the best loss, up to 2/3. A low ceiling prunes most tests."""
        race = self.race
        loss = race.best.loss
        while 3 * race.floor < 2 * loss and deadline.remaining:
            # The first goal is 0. Then it doubles, from 1/64 of the loss, by at most 1/6 of it.
            goal = race.floor and min(max(2 * race.floor, loss // 64), race.floor + loss // 6)
            query = Query(query.row, query.avoided, self.shape.depth, ceiling=goal + 1)
            self.worker.allow(QUICK_WORK)
            start = self.worker.search(query)
            bound = start.value
            if start.value == STOPPED:
                search = self.worker.long_search(query, start)
                self._run(search, deadline)
                bound = search.lower_bound()
            race.floor = max(race.floor, bound)
            if race.floor <= goal:  # the optimum itself, unless time is up
                break

    def _run(self, search: LongSearch, deadline: Deadline) -> bool:
        """Let threads work on a search, and say whether they ended it before a deadline."""
        n_threads = min(thread_count(), self.worker.most_threads)
        self._helpers += [self.worker.helper() for _ in range(n_threads - len(self._helpers))]
        workers = self._helpers[:n_threads]

        def share_done() -> float:
            if sum(worker.record.work for worker in workers) > TRIAL_WORK:
                loss = min(search.best.loss, search.query.ceiling)
                refuse_if_hopeless(self.tests, self.useful_depth(loss), len(self.sample))
            with search.lock:
                return search.share_done()

        def stop() -> None:
            # Under the lock, or a thread could drop the job that it has just taken.
            with search.lock:
                search.stopping = True
                search.lock.notify_all()
            for worker in workers:
                worker.allow(0)

        search.stopping = False
        for worker in workers:
            worker.allow(INFINITE)
        jobs = [partial(search.work, worker) for worker in workers]
        ended = self._watch(jobs, stop, deadline, share_done)
        # Only the root has the full depth. A bound on shallower trees says nothing of these.
        if not ended and search.query.depth == self.shape.depth:
            self.race.floor = max(self.race.floor, search.lower_bound())
        return ended

    def _watch(
        self,
        jobs: Sequence[Callable[[], None]],
        stop: Callable[[], None],
        deadline: Deadline,
        share_done: Callable[[], float] = float,  # which gives 0
    ) -> bool:
        """Run jobs on threads, and say whether they ended before a deadline. `stop` ends them.

        Under a time limit the bar shows the share of it that has passed, and else `share_done`.
        """
        limit = self.deadline.seconds
        with (
            showing_progress(self.settings.progress),
            ProgressBar(100, "%", 0, "trees") as bar,
            ThreadPoolExecutor(len(jobs), "iwal-exact-trees") as threads,
        ):
            try:
                started = list(map(threads.submit, jobs))
                while left := deadline.remaining:
                    done, running = wait(started, min(left, _POLL_SECONDS), FIRST_EXCEPTION)
                    if not running or any(job.exception() for job in done):
                        break
                    share = share_done() if limit == inf else 1 - self.deadline.remaining / limit
                    bar.update(max(int(100 * share) - bar.n, 0))
            finally:
                stop()
        for job in started:
            job.result()  # raises its error, even one that came as it stopped
        return left > 0
