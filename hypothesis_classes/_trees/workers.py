"""What the two searches share: the query, the answer, one thread's memory, and a job queue."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from threading import Condition
from typing import Any, NamedTuple, Self, TypeVar

from .._core.compiled import _step
from .._core.oracle import NO_CHALLENGER, NO_LABEL as NO_LABEL
from .._data.grid import TestRanges
from .._engine.kernel_state import KernelState
from .._support.records import c_record
from .._support.types import Codes, Pointer

INFINITE = NO_CHALLENGER  # more than any loss
LEAF = -1  # in place of a first test
STOPPED = -1  # in place of a search's value, if its work ran out


class Shape(NamedTuple):
    """The sizes of a search. A sample that is `growing` will be searched again.

    Each split adds `split_cost` to a tree's loss, wherever a search or its oracle speaks of a loss.
    It is at most the total weight. An oracle that has one answers `best` and `best_avoiding` only.
    """

    n_tests: int
    n_classes: int
    depth: int
    growing: bool = True
    split_cost: int = 0


class Query(NamedTuple):
    """Find the best tree of at most some `depth` on the rows that follow a `path`.

    Attributes
    ----------
    row, avoided
        The tree must not give the label `avoided` to `row`, the *row in question*.
    path
        The literals from the root to the node. A *literal* is ``2 * test + passed``.
    ceiling
        The upper bound of branch and bound: only a tree with a lower loss is of use.
    enough
        A tree with at most this loss ends the search. Unless a label is avoided, it must be a
        proven lower bound.
    first_wins
        Whether to go on until, of the best trees, the one with the earliest first test is found.
    """

    row: Codes
    avoided: int
    depth: int
    path: tuple[int, ...] = ()
    ceiling: int = INFINITE
    enough: int = -1
    first_wins: bool = False

    def children(self, tests: TestRanges, test: int) -> tuple["Query", "Query"]:
        """The queries for a test's passing and failing side. Only the row's own is constrained."""
        row, avoided, depth, path = self[:4]
        passes = tests.passes(row, test)
        return (
            Query(row, avoided if passes else NO_LABEL, depth - 1, (*path, 2 * test + 1)),
            Query(row, NO_LABEL if passes else avoided, depth - 1, (*path, 2 * test)),
        )


class SearchResult(NamedTuple):
    """The answer to a `Query`.

    Attributes
    ----------
    value
        `STOPPED`; or a lower bound if it is at least `ceiling`; or some tree's loss if it is at
        most `enough`; and otherwise the optimum.
    loss, test
        The loss and the first test of the best tree found.
    failed_label, passed_label
        The labels of that tree, if it is a leaf or was sought at depth 1.
    """

    value: int
    loss: int
    test: int
    failed_label: int
    passed_label: int


@c_record
class WorkerRecord:
    """The fields that a thread has in either search."""

    n_classes: int
    split_cost: int
    search_step: int  # the address of the recursive search
    root: Pointer  # the first frame
    floor: int  # a proven lower bound on the optimal loss, such as an earlier sample's optimum
    work: int  # simple operations; a search stops when they reach `work_limit`
    work_limit: int
    searches: int  # of nodes of depth 2 or more
    scans: int  # for a best stump


@c_record
class FrameRecord:
    """The fields that one level of the recursion has in either search."""

    level: int
    worker: Pointer
    child: Pointer  # the next level's frame
    # As in `Query`.
    depth: int
    first_wins: int
    # The best tree so far, as in `SearchResult`.
    loss: int
    test: int
    failed_label: int
    passed_label: int


W = TypeVar("W", bound=WorkerRecord)


class Worker(KernelState[W], ABC):
    """One thread's search of a sample: its record, and a frame for each level of the tree."""

    frames: list[KernelState[Any]]
    most_threads = INFINITE  # that may share a long search, for the memory that each takes

    def _add_frames(self, kind: type[FrameRecord], count: int, buffers: Mapping[str, int]) -> None:
        self.frames = []
        for level in reversed(range(count)):
            frame = KernelState(
                kind, buffers, level=level, worker=self.address, child=self.record.root
            )
            self.frames.insert(0, frame)
            self.record.root = frame.address

    def allow(self, work: int) -> None:
        """Let searches do that many operations from now on. Any thread may call it with 0."""
        self.record.work_limit = work
        self.record.work = 0

    def search_frame(self, level: int, query: Query) -> SearchResult:
        """Run the compiled search on a frame whose node is set."""
        frame = self.frames[level]
        own = frame.record
        own.depth = query.depth
        own.first_wins = query.first_wins
        value = _step(self.record.search_step, frame.words, query.row, query.ceiling, query.enough)
        return SearchResult(value, own.loss, own.test, own.failed_label, own.passed_label)

    @abstractmethod
    def search(self, query: Query) -> SearchResult:
        """Answer a query, or stop when the allowed work is done."""

    @abstractmethod
    def long_search(self, query: Query, start: SearchResult) -> "LongSearch":
        """The rest of the search that has just stopped."""

    @abstractmethod
    def helper(self) -> Self:
        """A worker on the same sample, for another thread."""

    @abstractmethod
    def last_alike(self, query: Query, test: int) -> int:
        """The last threshold of a column that splits a node's rows as this one does."""


class LongSearch(ABC):
    """The open part of a stopped search, as a queue of jobs for threads.

    Its answer does not depend on the number of threads, since ties go to the earliest test.
    """

    def __init__(self, query: Query, start: SearchResult):
        self.query = query
        self.best = start
        self.stopping = False
        self.lock = Condition()
        self._in_hand: dict[Any, Any] = {}  # each busy worker's job

    @abstractmethod
    def lower_bound(self) -> int:
        """A proven bound on the node's optimum. At the end, it is the search's `value`."""

    @abstractmethod
    def share_done(self) -> float:
        """How much of the search is settled, for the progress bar."""

    @abstractmethod
    def _take(self) -> Any:
        """The most promising job, or None if no job is left. The lock is held."""

    @abstractmethod
    def _run(self, worker: Any, job: Any) -> SearchResult:
        """Work on a job, without the lock."""

    @abstractmethod
    def _hand_back(self, worker: Any, job: Any, result: SearchResult) -> None:
        """Note what a job proved, and queue what is left of it. The lock is held."""

    def work(self, worker: Worker[Any]) -> None:
        """One thread's part, until nothing is left or the search is `stopping`."""
        lock = self.lock
        while True:
            with lock:
                while not self.stopping and (job := self._take()) is None and self._in_hand:
                    lock.wait()  # another thread may hand work back
                if self.stopping or job is None:
                    return
                self._in_hand[worker] = job
            result = self._run(worker, job)
            with lock:
                self._hand_back(worker, self._in_hand.pop(worker), result)
                if (result.loss, result.test) < (self.best.loss, self.best.test):
                    self.best = result
                lock.notify_all()
