"""A sample as sorted columns, which the `sorted` search and the `local` one both read.

A node's rows are one *list* for each column. A list's *entry* is ``code << 32 | row``, so a list
in rising order is sorted by code. A *cut* is a position in a list between two different codes,
and stands for the thresholds there.

The row in question is the last row, labelled with the avoided label and weighing `-BARRED`. No
leaf that holds it can then gain by that label, so a constraint costs the search nothing.
"""

from typing import Any

import numpy as np

from .._data.grid import Grid
from .._data.weights import TOTAL_LIMIT
from .._engine.kernel_state import with_room
from .._support.jit import inner_kernel, pointer_to
from .._support.records import c_record, viewer, words_in
from .._support.types import AnyArray, BoolArray, Codes, IntArray, Pointer

BARRED = TOTAL_LIMIT
CODE_SHIFT = 32
ROW_BITS = 2**CODE_SHIFT - 1


@c_record
class ColumnTests:
    """A column's tests. Its test k passes the codes up to k, or for categories k alone."""

    first_test: int
    n_tests: int
    categorical: int
    inverted: int  # the test for a known category, which the last code alone fails; or -1


_COLUMN_WORDS = words_in(ColumnTests)
_column_at = viewer(ColumnTests)


@inner_kernel
def tests_of(search: Any, column: int) -> ColumnTests:
    """The tests of a column, from a record that has the sample's `columns`."""
    return _column_at(pointer_to(search.columns, column * _COLUMN_WORDS))


@inner_kernel
def heaviest(sums: Pointer, n_classes: int) -> int:
    """The first label with the greatest sum."""
    best = 0
    for label in range(1, n_classes):
        if sums[label] > sums[best]:
            best = label
    return best


def _merged(lists: IntArray, more: Any) -> IntArray:
    """Each list with more entries, which are in order too."""
    merged = np.concatenate([lists, more], 1)
    merged.sort(kind="stable")  # which merges two sorted runs in linear time
    return merged


class SortedSample:
    """Rows are appended as they come, and sorted in when a search needs them.

    Attributes
    ----------
    used : ndarray
        The grid's columns that have tests. A column is a position in this.
    columns : ndarray
        A `ColumnTests` for each.
    by_row : dict
        A worker's arrays of labels and weights, with room for the row in question. It is replaced
        when the sample grows.
    """

    def __init__(self, grid: Grid):
        self.grid = grid
        tests = grid._tests
        self.used = np.flatnonzero(np.diff(grid._first_test))
        firsts = grid._first_test[self.used]
        counts = grid._first_test[self.used + 1] - firsts
        categorical = np.maximum.reduceat(tests.low, firsts) > 0
        lasts = firsts + counts - 1
        inverted = np.where(categorical & (tests.low[lasts] == 0), lasts, -1)
        self.columns = np.column_stack([firsts, counts, categorical, inverted])
        self.by_row = {
            key: np.zeros(1, np.int64) for key in ("labels", "weights", "signed_weights")
        }
        self._codes = np.zeros((1, grid.width), np.int32)
        self._lists = np.empty((len(firsts), 0), np.int64)
        self._n_rows = 0

    def __len__(self) -> int:
        return self._n_rows

    def rows(self, start: int = 0) -> tuple[Codes, Codes, IntArray]:
        """The rows from `start` on, their labels and their weights."""
        part = slice(start, self._n_rows)
        labels, weights, _ = self.by_row.values()
        return self._codes[part], labels[part].astype(np.int32), weights[part]

    def extend(self, rows: AnyArray, labels: AnyArray, weights: IntArray) -> None:
        """Add rows, growing to fit."""
        part = slice(self._n_rows, self._n_rows + len(rows))
        if part.stop >= len(self._codes):
            self.by_row = {key: with_room(each, part.stop + 1) for key, each in self.by_row.items()}
            self._codes = with_room(self._codes, part.stop + 1)
        self._write(part, rows, labels, weights)
        self._n_rows = part.stop

    def _write(self, place: int | slice, rows: AnyArray, labels: Any, weights: Any) -> None:
        self._codes[place] = rows
        self.by_row["labels"][place] = labels
        self.by_row["weights"][place] = weights
        self.by_row["signed_weights"][place] = weights * (2 * (labels > 0) - 1)

    def lists(self) -> IntArray:
        """The lists of all rows."""
        start = self._lists.shape[1]
        if start < self._n_rows:
            new = self._codes[start : self._n_rows].T[self.used].astype(np.int64, "C")
            new <<= CODE_SHIFT
            new += np.arange(start, self._n_rows)
            new.sort()
            self._lists = _merged(self._lists, new) if start else new
        return self._lists

    def asking(self, lists: IntArray, row: Codes, avoided: int) -> IntArray:
        """Some lists with a row in question, which replaces any earlier one."""
        self._write(self._n_rows, row, int(avoided), -BARRED)
        entries = [[code << CODE_SHIFT | self._n_rows] for code in row[self.used].tolist()]
        return _merged(lists, entries)

    def reaching(self, path: tuple[int, ...], n_rows: int) -> BoolArray:
        """Which of the first rows follow a path."""
        kept = np.ones(n_rows, bool)
        for literal in path:
            kept &= self.grid.passes(self._codes[:n_rows], literal >> 1) == literal & 1
        return kept
