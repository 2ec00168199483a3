"""The labelled rows as bits, for the searches that tally them.

Each row's outcomes are kept twice:

- `by_row` has a bit for each test, so a row is added to a tally eight tests at a time.
- `by_test` has a bit for each row, so the rows that meet some conditions are found 64 at a time.

The tests are padded to `width`. Test number `n_tests` passes every row, so its entry in a tally is
the total. Those after it pass none.

A *run* is a stretch of tests that are nested, as a column's thresholds are, or disjoint, as its
categories are. The first of them that a row passes tells its outcomes on the rest.
"""

import numpy as np

from .._core.compiled import DEFER, add_rows
from .._data.grid import TestRanges
from .._support.checks import require_memory
from .._support.interrupts import HeldInterrupt
from .._support.jit import inner_kernel, pointer_to, step_function
from .._support.lanes import (
    LANES,
    at,
    equal,
    larger,
    load,
    lowest_bit,
    padded,
    smaller,
    splat,
    store,
    where,
)
from .._support.records import BytePointer, Int32Pointer, c_record, viewer
from .._support.types import AnyArray, Codes, IntArray, Pointer
from .kernel_state import KernelState

_TESTS_PER_RUN = 4  # shorter runs do not pay
_BITS_AT_ONCE = 56  # a word read from any byte has so many outcomes from any bit of that byte on


@c_record
class LogRecord:
    """The sizes and addresses of a `RowLog`."""

    n_rows: int
    capacity: int
    n_tests: int
    width: int
    n_columns: int  # or 0, if the rows' codes are not kept
    n_labels: int  # one more than the highest so far
    n_runs: int  # or 0, if rows are not tallied by runs
    reader: Pointer  # the record of the search that reads this log
    ranges: Pointer  # [test]: its column, and the lowest and highest code that pass it
    vectors: Pointer  # the same transposed, to be read eight tests at a time
    runs: Pointer  # [run]: its first test; then `n_tests`
    nested: Pointer  # [test]: -1 if it passes every row that the test before it does, or else 0
    first_passed: Int32Pointer  # [row, run]: the first test that the row passes, or else `n_tests`
    by_row: BytePointer
    by_test: Pointer  # [64 rows, test]
    codes: Int32Pointer
    labels: Pointer
    weights: Pointer


log_at = viewer(LogRecord)


@inner_kernel
def passes(ranges: Pointer, test: int, row: Pointer) -> int:
    """1 if an encoded row passes a test, or else 0."""
    own = pointer_to(ranges, 3 * test)
    code = row[own[0]]
    return int((own[1] <= code) & (code <= own[2]))


@inner_kernel
def write_outcomes(log: LogRecord, row: Pointer, outcomes: BytePointer) -> None:
    """Write a row's outcomes, one bit a test."""
    for start in range(0, log.width, LANES):
        columns = pointer_to(log.vectors, start)
        codes = splat(0)
        for column in range(columns[0], columns[LANES - 1] + 1):  # most often only one or two
            codes = where(equal(load(columns, 0), splat(column)), splat(row[column]), codes)
        clipped = smaller(larger(codes, load(columns, log.width)), load(columns, 2 * log.width))
        outcomes[start >> 3] = equal(clipped, codes)


@inner_kernel
def outcome(outcomes: BytePointer, test: int) -> int:
    """1 if a row with these outcomes passes a test, or else 0."""
    return int(outcomes[test >> 3] >> (test & 7)) & 1


@inner_kernel
def add_where_passed(sums: Pointer, outcomes: BytePointer, n_vectors: int, amount: int) -> None:
    """Add an amount to `sums[test]` for every test that a row passes."""
    for vector in range(n_vectors):
        old = load(sums, vector * LANES)
        store(sums, vector * LANES, where(outcomes[vector], old + splat(amount), old))


@step_function
def add_step(state: Pointer, row: Pointer, label: int, weight: int) -> int:
    """`Oracle.add`, or `DEFER` if the log is full. Tallies read the row when they are next used."""
    log = log_at(state)
    index = log.n_rows
    if index == log.capacity:
        return DEFER
    n_vectors = log.width // LANES
    outcomes = pointer_to(log.by_row, index * n_vectors)
    write_outcomes(log, row, outcomes)
    words = pointer_to(log.by_test, (index >> 6) * log.width)
    add_where_passed(words, outcomes, n_vectors, 1 << (index & 63))
    for run in range(log.n_runs):
        test, stop = log.runs[run], log.runs[run + 1]
        n_failed = _BITS_AT_ONCE
        while test < stop and n_failed >= _BITS_AT_ONCE:  # seldom twice, so the branch is foreseen
            n_failed = lowest_bit(at(pointer_to(outcomes, test >> 3))[0] >> (test & 7))
            test += min(n_failed, _BITS_AT_ONCE)
        log.first_passed[index * log.n_runs + run] = test if test < stop else log.n_tests
    for column in range(log.n_columns):
        log.codes[index * log.n_columns + column] = row[column]
    log.labels[index] = label
    log.weights[index] = weight
    log.n_labels = max(log.n_labels, label + 1)
    log.n_rows += 1
    return 0


class RowLog(KernelState[LogRecord]):
    """A log of rows on some tests.

    It notes runs if given `runs_of`, the grid's tests that its own stand for. It keeps the rows'
    codes if given their `n_columns`.
    """

    def __init__(self, tests: TestRanges, runs_of: TestRanges | None = None, n_columns: int = 0):
        n_tests = len(tests.column)
        width = padded(n_tests)
        super().__init__(
            LogRecord,
            {"runs": width, "nested": width},
            n_tests=n_tests,
            width=width,
            n_columns=n_columns,
        )
        ranges = np.empty((width, 3), np.int64)
        ranges.T[:, :n_tests] = tests
        ranges[n_tests:] = tests.column.max(initial=0), 0, -1  # the columns stay in order
        ranges[n_tests, 1:] = -(2**31), 2**31
        self.set(ranges=ranges, vectors=ranges.T.copy())
        if runs_of is None:
            return
        column, low, high = runs_of
        same_column = column[1:] == column[:-1]
        nested = same_column & (low[1:] == low[:-1])
        disjoint = same_column & (low[1:] > high[:-1])
        starts = [0, *(np.flatnonzero(~(nested | disjoint)) + 1), n_tests]
        if _TESTS_PER_RUN * (len(starts) - 1) <= n_tests:
            self.record.n_runs = len(starts) - 1
            self.arrays["runs"][: len(starts)] = starts
            self.arrays["nested"][1:n_tests] -= nested

    def __len__(self) -> int:
        return self.record.n_rows

    def __getitem__(self, name: str) -> AnyArray:
        """The filled part of an array that has an entry for each row."""
        return self.arrays[name][: len(self)]

    def require_room(self, n_rows: int) -> None:
        """Refuse a sample whose log would not fit."""
        log = self.record
        require_memory(
            n_rows * (log.width // 4 + 4 * (log.n_runs + log.n_columns) + 16),
            f"a sample of {n_rows} rows on {log.n_tests} tests",
            "use fewer bins or rows",
        )

    def reserve(self, n_rows: int) -> bool:
        """Make room for that many more rows, and say whether the log had to grow."""
        log = self.record
        if log.n_rows + n_rows < log.capacity:
            return False
        n_words = max(log.n_rows + n_rows, 2 * log.n_rows - 1) // 64 + 1
        capacity = 64 * n_words
        grown: dict[str, AnyArray] = {
            # `add_step` reads whole words, which may end after the last row.
            "by_row": np.zeros((capacity + 8, log.width // LANES), np.uint8),
            "by_test": np.zeros((n_words, log.width), np.int64),
            "first_passed": np.zeros((capacity, log.n_runs), np.int32),
            "codes": np.zeros((capacity, log.n_columns), np.int32),
            "labels": np.zeros(capacity, np.int64),
            "weights": np.zeros(capacity, np.int64),
        }
        for name in grown.keys() & self.arrays:
            grown[name][: len(self.arrays[name])] = self.arrays[name]
        with HeldInterrupt():
            self.set(capacity=capacity, **grown)
        return True

    def extend(self, rows: Codes, labels: AnyArray, weights: IntArray) -> bool:
        """Add rows, and say whether the log had to grow."""
        grew = len(rows) > 0 and self.reserve(len(rows))
        add_rows(add_step(), self.words, rows, labels, weights, 10**8 // self.record.width + 1)
        return grew
