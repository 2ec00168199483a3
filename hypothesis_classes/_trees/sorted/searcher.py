"""The memory of a search over sorted columns, and how threads share one."""

import heapq
import itertools
from collections.abc import Sequence

import numpy as np

from ..._core.compiled import _step
from ..._core.oracle import DeadlinePassedError
from ..._data.cells import read_only
from ..._data.grid import TestRanges
from ..._support.lanes import LANES, address_of, aligned
from ..._support.records import record_in, words_in
from ..._support.types import IntArray
from ..long_search import LongSearch
from ..search import INFINITE, NO_LABEL, STOPPED
from ..solver import QUICK_WORK, Searcher
from ..workspace import SearchResult, Shape, Subproblem
from .records import SPAN_WORDS, Frame, Span, WorkerRecord
from .sample import SortedSample
from .search import MOST_SPANS, search_step
from .stumps import PAIR, stumps_step

# Operations, about a millisecond, after which a thread hands back the spans that it has opened.
TURN_WORK = 2 * 10**6
# Past this many words of open spans, threads take the newest first, which closes them.
MOST_OPEN_WORDS = 2**21
_NO_ROW = read_only(np.zeros(1, np.int32))


def least_bytes(n_rows: int, n_columns: int, depth: int, n_workers: int) -> int:
    """The memory for a sample, for a node's lists, and for each worker's lists and spans."""
    lists = max(depth - 2, 0) * n_rows * n_columns
    spans = max(depth - 1, 0) * MOST_SPANS * (SPAN_WORDS + 2 * n_columns)
    return n_rows * (32 * n_columns + 48 + 4 * n_workers) + 8 * n_workers * (lists + spans)


class Worker:
    """One thread's record, frames and buffers."""

    def __init__(self, sample: SortedSample, shape: Shape) -> None:
        self._sample, n_columns = sample, len(sample.used)
        levels, own_words = max(shape.depth - 1, 1), words_in(WorkerRecord)
        self._state = np.zeros(own_words + levels * words_in(Frame), np.int64)
        frame_states = self._state[own_words:].reshape(levels, -1)
        self._top_state, self._frames = frame_states[0], [record_in(f, Frame) for f in frame_states]
        self.top, self.record = self._frames[0], record_in(self._state, WorkerRecord)
        self._spans = np.empty((levels, MOST_SPANS + 1, SPAN_WORDS + 2 * n_columns), np.int64)
        self._vectors = aligned(levels, 3 + 2 * n_columns, LANES)
        self._bounds = np.zeros((levels, 2, n_columns), np.int64)
        self._by_label = aligned(3, (shape.n_classes + 1) * PAIR)
        self._labels: IntArray | None = None
        self._lists = self._top_lists = np.empty((0, 0), np.int64)
        self._masks, self._slots = np.empty(0, np.uint8), np.empty(0, np.uint32)
        record = self.record
        record.n_columns, record.n_classes = n_columns, shape.n_classes
        record.span_bytes, record.columns = self._spans[0, 0].nbytes, address_of(sample.columns)
        record.totals, record.scratch = map(address_of, self._by_label[:2])
        for frame, spans, vectors, bounds in zip(
            self._frames, self._spans, self._vectors, self._bounds, strict=True
        ):
            frame.worker, frame.pause_at = address_of(self._state), INFINITE
            frame.spans, frame.in_hand = address_of(spans), address_of(spans[-1])
            frame.starts, frame.stops, frame.found, frame.sides = map(address_of, vectors[:4])
            frame.floors, frame.proven = map(address_of, bounds)

    @property
    def work(self) -> int:
        """The operations done so far."""
        return self.record.work

    def allow(self, work: int) -> None:
        """Let searches do that many more operations before they stop. Any thread may call it."""
        self.record.work_limit = self.work + work if work else 0

    def _follow_sample(self) -> None:
        sample, record = self._sample, self.record
        self._masks = np.empty(len(sample.labels), np.uint8)
        self._slots = np.empty(len(sample.labels), np.uint32)
        words = len(sample.labels) * record.n_columns + 1  # a copy writes one entry ahead
        self._lists = np.empty((len(self._frames) - 1, words), np.int64)
        for frame, lists in zip(self._frames[1:], self._lists, strict=True):
            frame.lists = address_of(lists)
        record.labels, record.weights = address_of(sample.labels), address_of(sample.weights)
        record.signed_weights = address_of(sample.signed_weights)
        record.masks, record.slots = address_of(self._masks), address_of(self._slots)
        record.search_step, record.stumps_step = search_step(), stumps_step()  # on first use
        self._labels = sample.labels

    def go_to(self, lists: IntArray, depth: int, first_wins: bool) -> None:
        """Make a node the top one, with its search not begun."""
        if self._labels is not self._sample.labels:
            self._follow_sample()
        top, self._top_lists = self.top, lists
        top.lists, top.n_rows = address_of(lists), lists.shape[1]
        top.shallower = -1
        top.depth, top.first_wins, top.begun, top.pause_at = depth, first_wins, 0, INFINITE

    def set_lanes(self, lists: IntArray, ranges: IntArray) -> IntArray:
        """Give the top frame a node, and lanes that pass these ranges of a list. Return it."""
        self.go_to(lists, 2, False)
        self._vectors[0, :2] = 0
        self._vectors[0, :2, : ranges.shape[1]] = ranges
        return np.asarray(self._top_state)

    def search(self, ceiling: int, enough: int) -> SearchResult:
        """Begin the top node's search, or go on with it."""
        top = self.top
        value = _step(self.record.search_step, self._top_state, _NO_ROW, ceiling, enough)
        return SearchResult(value, top.loss, top.test, top.failed_label, top.passed_label)

    def take_turn(
        self, span: IntArray, best: SearchResult, window: tuple[int, int]
    ) -> SearchResult:
        """Work on one span of the top node for a moment."""
        top, self._spans[0, 0] = self.top, span
        top.begun, top.n_spans, top.next_column = 1, 1, self.record.n_columns
        top.loss, top.test, top.pause_at = best.loss, best.test, self.work + TURN_WORK
        return self.search(*window)

    def open_spans(self) -> list[IntArray]:
        """What the top node's search has left open."""
        return [span.copy() for span in self._spans[0, : self.top.n_spans]]


class SpanSearch(LongSearch):
    """Threads take the most promising span each, and hand back what they leave of it."""

    unit = "cut"

    def __init__(
        self, stopped: Worker, lists: IntArray, start: SearchResult, window: tuple[int, int]
    ) -> None:
        super().__init__(start, stopped.top.depth, lists.size)
        self._lists, self._window, self._first_wins = lists, window, bool(stopped.top.first_wins)
        self._next_column, self._shallower = stopped.top.next_column, stopped.top.shallower
        self._span_words = SPAN_WORDS + 2 * len(lists)
        self._heap: list[tuple[int, int, IntArray]] = []
        self._newest: list[IntArray] = []
        self._in_hand: dict[Worker, IntArray] = {}
        self._order = itertools.count()
        self._keep(stopped.open_spans())

    def _open(self) -> list[Span]:
        spans = [*(span for _, _, span in self._heap), *self._newest, *self._in_hand.values()]
        return [record_in(span, Span) for span in spans]

    @property
    def lower_bound(self) -> int:
        if self._next_column < len(self._lists):
            return 0
        return min(self.best.loss, self._window[0], *(span.bound for span in self._open()))

    def _n_done(self) -> int:
        opened = self._next_column * self._lists.shape[1]
        return max(opened - sum(span.high - span.low for span in self._open()), 0)

    def _keep(self, spans: Sequence[IntArray]) -> None:
        for span in spans:
            if len(self._heap) * self._span_words < MOST_OPEN_WORDS:
                heapq.heappush(self._heap, (record_in(span, Span).bound, next(self._order), span))
            else:
                self._newest.append(span)

    def _take(self) -> IntArray | None:
        if self._newest:
            return self._newest.pop()
        if self._next_column < len(self._lists):
            words = np.zeros(self._span_words, np.int64)
            span = record_in(words, Span)
            span.column, span.high = self._next_column, self._lists.shape[1]
            self._next_column += 1
            return words
        if self._heap and self._heap[0][0] >= min(self.best.loss + 1, self._window[0]):
            self._heap.clear()
        return heapq.heappop(self._heap)[2] if self._heap else None

    def _work(self, worker: Worker) -> None:
        worker.go_to(self._lists, self._depth, self._first_wins)
        while True:
            with self._lock:
                while not self._stopping and (span := self._take()) is None and self._in_hand:
                    self._lock.wait()
                if self._stopping or span is None:
                    return
                self._in_hand[worker], best = span, self.best
                worker.top.shallower = self._shallower
            result = worker.take_turn(span, best, self._window)
            with self._lock:
                del self._in_hand[worker]
                self._keep(worker.open_spans())
                self._shallower = max(self._shallower, worker.top.shallower)
                self.offer(result)
                self._lock.notify_all()


class SortedSearcher(Searcher):
    """Searches a `SortedSample`."""

    worker: Worker

    def __init__(self, tests: TestRanges, width: int, shape: Shape, progress: bool) -> None:
        super().__init__(tests, shape, progress)
        self.sample, self.floor = SortedSample(tests, width), 0
        self.worker = self._new_helper()
        self._root_floors: dict[int, int] = {}  # by depth, from earlier samples
        self._node: tuple[object, IntArray] = None, self.sample.lists

    @property
    def n_rows(self) -> int:
        return len(self.sample)

    def _new_helper(self) -> Worker:
        return Worker(self.sample, self.shape)

    def _lists(self, subproblem: Subproblem) -> IntArray:
        path, _, row, avoided = subproblem
        key = len(self.sample), path, avoided, row.tobytes()
        if self._node[0] != key:
            self._node = None, self.sample.lists
            self._node = key, self.sample.node(subproblem)
        return self._node[1]

    def attempt(
        self, subproblem: Subproblem, ceiling: int, enough: int, first_wins: bool, work: int
    ) -> SearchResult:
        self.worker.allow(work)
        self.worker.go_to(self._lists(subproblem), subproblem.depth, first_wins)
        path, depth, _, avoided = subproblem
        if not path:
            self.worker.top.shallower = self._root_floors.get(depth - 1, -1)
        result = self.worker.search(ceiling, enough)
        if not path and avoided == NO_LABEL and result.value != STOPPED:
            self._root_floors[depth] = result.value
        return result

    def least_loss(self, lists: IntArray, depth: int, ceiling: int) -> int:
        """A node's least loss, or a bound of at least `ceiling`. Raises at the deadline."""
        self._node = None, lists  # which may hold another row in question
        self.worker.allow(QUICK_WORK)
        self.worker.go_to(lists, depth, False)
        result = self.worker.search(ceiling, -1)
        if result.value != STOPPED:
            return result.value
        search = SpanSearch(self.worker, lists, result, (ceiling, -1))
        if not self._run(search, self.deadline, False):
            raise DeadlinePassedError
        return min(search.best.loss, ceiling)

    def _long_search(
        self, subproblem: Subproblem, start: SearchResult, window: tuple[int, int], first_wins: bool
    ) -> LongSearch:
        return SpanSearch(self.worker, self._lists(subproblem), start, window)

    def last_alike(self, path: tuple[int, ...], test: int) -> int:
        sample = self.sample
        column = sample.used.searchsorted(self.tests.column[test])
        first, count, *_ = sample.columns[column].tolist()
        codes = sample.rows()[0][sample.reaching(path, len(sample)), self.tests.column[test]]
        return int(first + codes[codes > test - first].min(initial=count) - 1)
