"""The labelled rows as bits, and tallies of the rows that reach a node.

A *literal* is ``2 * test + passed``, and a *path* is a list of literals ended by -1. A *tally*
holds, for each class, the weight of the rows that pass each test. The test after the last one
passes every row, so it gives the class's total. A tally's head counts the rows of the
log that it has seen, so bringing it up to date reads only the newer ones.

A *run* is a stretch of tests that are nested, as a column's thresholds are, or disjoint, as its
categories are. The first that a row passes then tells the rest. So a new tally of many rows adds
each row once a run and not once a test, and then sums along the nested runs.
"""

import numpy as np

from .._core.compiled import DEFER
from .._data.cells import read_only
from .._data.grid import TestRanges
from .._support.jit import inner_kernel, kernel, pointer_to, step_function
from .._support.lanes import (
    LANES,
    address_of,
    at,
    bytes_at,
    halves_at,
    load,
    lowest_bit,
    padded,
    splat,
    store,
    where,
)
from .._support.records import record_in, words_in
from .._support.types import AnyArray, Codes, IntArray, Pointer
from .records import LogRecord, RangeRecord, log_at, range_at, tally_head

_FIRST_CAPACITY = 256
_RANGE = np.dtype(RangeRecord)
_RANGE_BYTES = _RANGE.itemsize
# Runs pay from so many tests in each, and so many rows for each label.
_TESTS_PER_RUN, _ROWS_PER_LABEL = 4, 64


@inner_kernel
def write_outcomes(log: LogRecord, row: Pointer, address: int) -> None:
    """Write a row's outcomes, one bit a test, at an address."""
    outcomes = bytes_at(address)
    for vector in range(log.width // LANES):
        mask = 0
        for lane in range(LANES):
            test = range_at(log.ranges + _RANGE_BYTES * (vector * LANES + lane))
            code = row[test.column]
            mask |= ((test.low <= code) & (code <= test.high)) << lane
        outcomes[vector] = mask


@inner_kernel
def append_if_room(log: LogRecord, row: Pointer, label: int, weight: int) -> int:
    """Add a row and return 0, or return `DEFER`."""
    if log.n_rows == log.capacity:
        return DEFER
    index, width = log.n_rows, log.width
    address = log.by_row + index * (width // LANES)
    write_outcomes(log, row, address)
    words, bit = pointer_to(at(log.by_test), (index >> 6) * width), splat(1 << (index & 63))
    for vector in range(width // LANES):
        old = load(words, vector * LANES)
        store(words, vector * LANES, where(bytes_at(address)[vector], old + bit, old))
    for run in range(log.n_runs):
        test, stop = at(log.runs)[run], at(log.runs)[run + 1]
        while test < stop and not bytes_at(address)[test >> 3] >> (test & 7):
            test = (test | 7) + 1
        test += lowest_bit(bytes_at(address)[test >> 3] >> (test & 7) | 256)
        halves_at(log.firsts)[index * log.n_runs + run] = test if test < stop else log.n_tests
    at(log.labels)[index], at(log.weights)[index] = label, weight
    log.n_labels = max(log.n_labels, label + 1)
    log.n_rows = index + 1
    return 0


@kernel
def _append_all(log_address: int, rows: Codes, labels: IntArray, weights: IntArray) -> None:
    for index in range(len(rows)):
        row = pointer_to(rows, index * rows.shape[1])
        append_if_room(log_at(log_address), row, labels[index], weights[index])


@step_function
def tally_step(state: Pointer, _row: Pointer, path_address: int, tally_address: int) -> int:
    """Bring the tally of a path's rows up to date, and return the operations that took."""
    log, head = log_at(state), tally_head(tally_address)
    path, tally, width = at(path_address), at(tally_address), log.width
    labels, weights, vectors = at(log.labels), at(log.weights), width // LANES
    start, stop, by_row, work = head.rows_seen, log.n_rows, log.by_row, 0
    unseen, n_tests = -1 << (start & 63), log.n_tests
    # A tally that began with a table of pairs, or outlived a fold, has weight but no rows seen.
    n_runs = log.n_runs if start == 0 and stop >= _ROWS_PER_LABEL * log.n_labels else 0
    for label in range(log.n_labels if n_runs else 0):
        n_runs = 0 if tally[label * width + n_tests] else n_runs
    firsts = halves_at(log.firsts)
    for word in range(start >> 6, (stop + 63) >> 6):
        outcomes = pointer_to(at(log.by_test), word * width)
        members, step = outcomes[log.n_tests] & unseen, 0
        while path[step] >= 0:
            members &= outcomes[path[step] >> 1] ^ ((path[step] & 1) - 1)
            step += 1
        unseen = -1
        work += LANES
        while members:
            index = (word << 6) + lowest_bit(members)
            members &= members - 1
            sums = pointer_to(tally, labels[index] * width)
            if n_runs:
                own, added = pointer_to(firsts, index * n_runs), weights[index]
                total = sums[n_tests] + added
                for run in range(n_runs):
                    sums[own[run]] += added
                sums[n_tests] = total  # which the runs that the row fails have spoilt
                work += n_runs // 2 + LANES
                continue
            passes, weight = bytes_at(by_row + index * vectors), splat(weights[index])
            for vector in range(vectors):
                old = load(sums, vector * LANES)
                store(sums, vector * LANES, where(passes[vector], old + weight, old))
            work += vectors + LANES
    for label in range(log.n_labels if n_runs else 0):
        sums, carries, carried = pointer_to(tally, label * width), at(log.carries), 0
        for test in range(n_tests):
            sums[test] = carried = sums[test] + (carried & carries[test])
        work += n_tests
    head.rows_seen = stop
    return work


def _runs(tests: TestRanges) -> tuple[IntArray, IntArray]:
    """Where each run starts and the last stops; and -1 at each test that holds the one before."""
    column, low, high = tests
    nested, disjoint = np.zeros((2, len(column)), np.bool_)
    nested[1:] = (column[1:] == column[:-1]) & (low[1:] == low[:-1])
    disjoint[1:] = (column[1:] == column[:-1]) & (low[1:] > high[:-1])
    starts = np.append(np.flatnonzero(~(nested | disjoint)), len(column))
    return starts.astype(np.int64), -nested.astype(np.int64)


class RowLog:
    """Owns the arrays that the kernels above reach through the `LogRecord` at `address`.

    If rows come as outcomes, `meaning` has the grid's tests that these stand for.
    """

    def __init__(self, tests: TestRanges, meaning: TestRanges | None = None) -> None:
        self.tests, self.n_tests = tests, len(tests.column)
        self._runs, self._carries = _runs(meaning or tests)
        n_runs = len(self._runs) - 1
        self._n_runs = n_runs if _TESTS_PER_RUN * n_runs <= self.n_tests else 0
        self.width = padded(self.n_tests)
        self._ranges = np.zeros(self.width, _RANGE)
        real, last = slice(self.n_tests), self.n_tests
        column, low, high = self._ranges["column"], self._ranges["low"], self._ranges["high"]
        column[real], low[real], high[real] = tests.column, tests.low, tests.high
        low[last], high[last] = -(2**31), 2**31  # passes every row
        high[last + 1 :] = -1  # the padding passes none
        self._arrays = self._zeroed_arrays(0)
        self._words = np.zeros(words_in(LogRecord), np.int64)
        self._record, self.address = record_in(self._words, LogRecord), address_of(self._words)
        self._record.n_tests, self._record.width = self.n_tests, self.width
        self._record.ranges, self._record.n_runs = address_of(self._ranges), self._n_runs
        self._record.runs, self._record.carries = address_of(self._runs), address_of(self._carries)

    def __len__(self) -> int:
        return self._record.n_rows

    @property
    def by_row(self) -> AnyArray:
        """Each row's outcomes, eight tests a byte."""
        return self._arrays["by_row"][: len(self)]

    @property
    def by_test(self) -> IntArray:
        """Each test's outcomes, 64 rows a word, as a (words, tests + 1) array."""
        return self._arrays["by_test"][: (len(self) + 63) // 64, : self.n_tests + 1]

    @property
    def labels(self) -> IntArray:
        """Each row's label."""
        return self._arrays["labels"][: len(self)]

    @property
    def weights(self) -> IntArray:
        """Each row's weight."""
        return self._arrays["weights"][: len(self)]

    def bytes_for(self, n_rows: int) -> int:
        """The memory for that many rows: two bits a test, four bytes a run, label and weight."""
        return n_rows * (self.width // 4 + 4 * self._n_runs + 16)

    def has_room(self, n_rows: int) -> bool:
        """Whether that many more rows fit without growing."""
        return len(self) + n_rows <= self._record.capacity

    def reserve(self, n_rows: int) -> None:
        """Make room for that many more rows."""
        if not self.has_room(n_rows):
            self._grow(-(-max(len(self) + n_rows, 2 * len(self), _FIRST_CAPACITY) // 64) * 64)

    def extend(self, rows: Codes, labels: Codes, weights: IntArray) -> None:
        """Add rows, growing to fit."""
        self.reserve(len(rows))
        labels, weights = labels.astype(np.int64, copy=False), weights.astype(np.int64, copy=False)
        block = 10**8 // self.width + 1  # Ctrl-C gets through between blocks
        for start in range(0, len(rows), block):
            parts = (read_only(each[start : start + block]) for each in (rows, labels, weights))
            _append_all(self.address, *parts)

    def clear(self, root_seen: IntArray, others_seen: IntArray) -> None:
        """Forget the rows, and with them the counts of rows that tallies have seen."""
        self._record.n_rows = self._arrays["by_test"][:] = root_seen[:] = others_seen[:] = 0

    def _zeroed_arrays(self, capacity: int) -> dict[str, AnyArray]:
        return {
            "by_row": np.zeros((capacity, self.width // LANES), np.uint8),
            "firsts": np.zeros((capacity, self._n_runs), np.uint32),
            "by_test": np.zeros((capacity // 64, self.width), np.int64),
            "labels": np.zeros(capacity, np.int64),
            "weights": np.zeros(capacity, np.int64),
        }

    def _grow(self, capacity: int) -> None:
        arrays, words = self._zeroed_arrays(capacity), self._words.copy()
        record = record_in(words, LogRecord)
        for name, old in self._arrays.items():
            arrays[name][: len(old)] = old
            setattr(record, name, address_of(arrays[name]))
        record.capacity = capacity
        # One statement with no call in it, so that Ctrl-C cannot part the arrays from their fields.
        self._words[:], self._arrays = words, arrays
