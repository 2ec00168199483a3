"""The memory of a search over sorted columns, and how threads share one."""

import itertools
from heapq import heappop, heappush
from typing import Self

import numpy as np

from ..._support.checks import require_memory
from ..._support.lanes import LANES
from ..._support.records import record_in
from ..._support.threads import thread_count
from ..._support.types import IntArray
from ..lists import SortedSample
from ..workers import NO_LABEL, STOPPED, LongSearch, Query, SearchResult, Shape, Worker
from .records import BOUNDS, PAIR, SPAN_WORDS, SortedFrame, SortedRecord, Span
from .search import MOST_SPANS, filter_entries, search_step
from .stumps import stumps_step

# Operations, about a millisecond, after which a thread hands back the spans that it has opened.
TURN_WORK = 2 * 10**6
# Past this many words of open spans, threads take the newest first, which closes them.
MOST_OPEN_WORDS = 2**21
# A thread needs room for a copy of the lists at each level past 2. Together, threads may have this
# many copies, which is one thread's need at the greatest depth; or this many entries, if more.
_MOST_COPIES = 8
MOST_COPIED_ENTRIES = 2**25


def require_sorted_room(n_rows: int, n_columns: int, depth: int) -> None:
    """Refuse a sample that would not fit, with a node's lists and each worker's lists and spans."""
    lists = max(depth - 2, 0) * n_rows * n_columns
    spans = (depth - 1) * MOST_SPANS * (SPAN_WORDS + BOUNDS * n_columns)
    require_memory(
        n_rows * (32 * n_columns + 48) + (thread_count() + 1) * (4 * n_rows + 8 * (lists + spans)),
        f"a sample of {n_rows} rows and {n_columns} columns",
        "use fewer rows or columns",
    )


class SortedWorker(Worker[SortedRecord]):
    """Searches a `SortedSample`. Its first frame, `top`, may be set to any node."""

    def __init__(self, sample: SortedSample, shape: Shape):
        self.sample = sample
        self._shape = shape
        self._followed: object = None  # the sample's arrays that the record points to
        self._root_floors: dict[int, int] = {}  # by depth, from earlier samples
        n_columns = len(sample.used)
        span_words = SPAN_WORDS + BOUNDS * n_columns
        by_label = (shape.n_classes + 1) * PAIR
        super().__init__(
            SortedRecord,
            {"totals": by_label, "scratch": 2 * by_label},
            n_columns=n_columns,
            n_classes=shape.n_classes,
            split_cost=shape.split_cost,
            span_words=span_words,
            columns=sample.columns,
        )
        buffers = {
            "spans": MOST_SPANS * span_words,
            "in_hand": span_words,
            "starts": LANES,
            "stops": LANES,
            "found": LANES,
            "sides": n_columns * PAIR,
            "floors": n_columns,
            "proven": n_columns,
        }
        self._add_frames(SortedFrame, max(shape.depth - 1, 1), buffers)
        self.top = self.frames[0]
        self.spans = self.top.arrays["spans"].reshape(MOST_SPANS, -1)

    def helper(self) -> Self:
        return type(self)(self.sample, self._shape)

    def go_to(self, lists: IntArray) -> None:
        """Make a node the top one, with its search not begun."""
        by_row = self.sample.by_row
        if self._followed is not by_row:
            capacity = len(by_row["labels"])
            self.set(
                **by_row,
                masks=np.empty(capacity, np.uint8),
                slots=np.empty(capacity, np.int32),
                search_step=search_step(),  # compiled on first use
                stumps_step=stumps_step(),
            )
            size = capacity * len(lists) + 1  # `_descend` writes one entry ahead
            n_copies = max(_MOST_COPIES, MOST_COPIED_ENTRIES // size)
            for level, frame in enumerate(self.frames[1:], 1):
                frame.set(room=np.empty(size, np.int64))
                self.most_threads = n_copies // level
            self._followed = by_row
        self.top.set(lists=lists)
        top = self.top.record
        top.n_rows = lists.shape[1]
        top.shallower = -1
        top.begun = top.pause_at = 0

    def search(self, query: Query) -> SearchResult:
        sample = self.sample
        row, avoided, depth, path = query[:4]
        lists = sample.lists()
        if avoided != NO_LABEL:
            lists = sample.asking(lists, row, avoided)
        if path:
            kept = sample.reaching(path, lists.shape[1])
            entries = np.empty(len(lists) * np.count_nonzero(kept) + 1, np.int64)
            filter_entries(lists.ravel(), lists.size, kept, entries)
            self.go_to(entries[:-1].reshape(len(lists), -1))
            return self.search_frame(0, query)
        self.go_to(lists)
        self.top.record.shallower = self._root_floors.get(depth - 1, -1)
        result = self.search_frame(0, query)
        if avoided == NO_LABEL and result.value != STOPPED:
            self._root_floors[depth] = result.value
        return result

    def long_search(self, query: Query, start: SearchResult) -> LongSearch:
        return SpanSearch(query, start, self)

    def last_alike(self, query: Query, test: int) -> int:
        sample = self.sample
        column = sample.grid._tests.column[test]
        first, count, _, _ = sample.columns[sample.used.searchsorted(column)]
        codes = sample.rows()[0][sample.reaching(query.path, len(sample)), column]
        return int(first + codes[codes > test - first].min(initial=count) - 1)


class SpanSearch(LongSearch):
    """A job is a span. A thread works on it for a moment, and hands back the parts still open."""

    def __init__(self, query: Query, start: SearchResult, stopped: SortedWorker):
        super().__init__(query, start)
        self._lists = stopped.top.arrays["lists"]
        self._n_columns, self._n_rows = self._lists.shape
        self._next_column = stopped.top.record.next_column
        self._span_words = stopped.record.span_words
        self._shallower = -1
        self._heap: list[tuple[int, int, IntArray]] = []  # by bound, and then in order of arrival
        self._newest: list[IntArray] = []
        self._order = itertools.count()
        self._hand_back(stopped, None, start)

    def _open(self) -> list[Span]:
        spans = [*(span for _, _, span in self._heap), *self._newest, *self._in_hand.values()]
        return [record_in(span, Span) for span in spans]

    def lower_bound(self) -> int:
        if self._next_column < self._n_columns:
            return 0
        return min(self.best.loss, self.query.ceiling, *(span.bound for span in self._open()))

    def share_done(self) -> float:
        n_open = sum(span.high - span.low for span in self._open())
        return float((self._next_column * self._n_rows - n_open) / self._lists.size)

    def _take(self) -> IntArray | None:
        if self._newest:
            return self._newest.pop()
        if self._next_column < self._n_columns:
            words = np.zeros(self._span_words, np.int64)
            span = record_in(words, Span)
            span.column = self._next_column
            span.high = self._n_rows
            self._next_column += 1
            return words
        heap = self._heap
        if heap and heap[0][0] >= min(self.best.loss + 1, self.query.ceiling):
            heap.clear()
        return heappop(heap)[2] if heap else None

    def _run(self, worker: SortedWorker, job: IntArray) -> SearchResult:
        best = self.best
        worker.go_to(self._lists)
        worker.spans[0] = job
        worker.top.set(
            begun=True,
            n_spans=1,
            next_column=self._n_columns,
            shallower=self._shallower,
            loss=best.loss,
            test=best.test,
            pause_at=worker.record.work + TURN_WORK,
        )
        return worker.search_frame(0, self.query)

    def _hand_back(self, worker: SortedWorker, job: object, result: SearchResult) -> None:
        top = worker.top.record
        self._shallower = max(self._shallower, top.shallower)
        for span in map(np.copy, worker.spans[: top.n_spans]):
            if len(self._heap) * self._span_words < MOST_OPEN_WORDS:
                heappush(self._heap, (record_in(span, Span).bound, next(self._order), span))
            else:
                self._newest.append(span)
