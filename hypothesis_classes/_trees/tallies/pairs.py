"""Depth 2 in bulk, by pairs of columns: the tallies of a large batch, and the gaps of many rows.

A *bin* is one code of one column that has tests. Bins are numbered column by column. A row has one
bin in each column, so work by pairs of bins costs it columns², where pairs of tests cost tests².
"""

from collections.abc import Iterator

import numpy as np

from ..._data.cells import read_only
from ..._data.containers import slices
from ..._data.grid import TestRanges
from ..._support.jit import inner_kernel, kernel, pointer_to
from ..._support.lanes import LANES, load, store
from ..._support.types import AnyArray, Codes, IntArray
from ..workers import INFINITE

# Rows times pairs of columns, some tens of milliseconds, between chances for Ctrl-C.
_BLOCK_WORK = 2**24


@kernel
def _count(
    bins: Codes, labels: Codes, weights: IntArray, n_bins: int, n_classes: int, counts: IntArray
) -> None:
    """Add each row's weight at its pairs of bins, a run of equal rows at a time."""
    n_rows, n_columns = bins.shape
    run = pointer_to(counts, n_bins * n_bins * n_classes + LANES)  # its weight by label
    for row in range(n_rows):
        run[labels[row]] += weights[row]
        ends = row + 1 == n_rows
        for column in range(n_columns):
            ends = ends or bins[row, column] != bins[row + 1, column]
        if not ends:
            continue
        for label in range(0, n_classes, LANES):
            added = load(run, label)
            for first in range(n_columns):
                line = pointer_to(counts, bins[row, first] * n_bins * n_classes + label)
                for second in range(first, n_columns):
                    start = bins[row, second] * n_classes
                    store(line, start, load(line, start) + added)
        for label in range(n_classes):
            run[label] = 0


@kernel
def _leaves(pairs: IntArray, losses: IntArray, labels: IntArray) -> None:
    """Where two literals meet: the best leaf's label, and the two least losses of a leaf."""
    n_tests = pairs.shape[1] - 1
    for literal in range(2 * n_tests):
        test = literal >> 1
        side = literal & 1
        for other in range(2 * n_tests):
            total = most = second = best = 0
            for label in range(pairs.shape[2]):
                # Of the rows that meet `literal`: those that pass the other test, and all.
                weight = pairs[test, other >> 1, label]
                whole = pairs[test, n_tests, label]
                if not side:
                    weight = pairs[n_tests, other >> 1, label] - weight
                    whole = pairs[n_tests, n_tests, label] - whole
                weight = weight if other & 1 else whole - weight
                best = label if weight > most else best
                total += weight
                second = max(second, min(most, weight))
                most = max(most, weight)
            losses[0, literal, other] = total - most
            losses[1, literal, other] = total - second
            labels[literal, other] = best


@inner_kernel
def _lower(target: IntArray, into: int, source: IntArray, taken: int) -> None:
    """Lower one row of `target` to one of `source`."""
    length = target.shape[1]
    lowered = pointer_to(target, into * length)
    others = pointer_to(source, taken * length)
    for index in range(length):
        lowered[index] = min(lowered[index], others[index])


@kernel
def _least_by_bin(ranges: IntArray, starts: IntArray, values: IntArray, out: IntArray) -> None:
    """From a row of values for each literal, the least of those that hold in each bin.

    A literal holds in one bin, in all of a column's bins up to one, or in all from one on. The
    last two kinds are noted at that bin, and then spread by running minima.
    """
    least = out[0]
    downwards = out[1]
    upwards = out[2]
    for test in range(len(ranges)):
        low = ranges[test, 0]
        high = ranges[test, 1]
        first = ranges[test, 2]
        _lower(upwards, high + 1, values, 2 * test)
        _lower(downwards if low == first else least, high, values, 2 * test + 1)
        if low > first:
            _lower(downwards, low - 1, values, 2 * test)
    for column in range(len(starts) - 1):
        first, last = starts[column], starts[column + 1] - 1
        for step in range(last - first):
            _lower(upwards, first + step + 1, upwards, first + step)
            _lower(downwards, last - step - 1, downwards, last - step)
    for index in range(len(least)):
        _lower(least, index, upwards, index)
        _lower(least, index, downwards, index)


@kernel
def _look_up(table: IntArray, bins: Codes, out: IntArray) -> None:
    for row in range(len(bins)):
        least = INFINITE
        for first in range(bins.shape[1]):
            line = pointer_to(table, bins[row, first] * len(table))
            for second in range(first, bins.shape[1]):
                least = min(least, line[bins[row, second]])
        out[row] = least


class Bins:
    """The bins of a grid's tests.

    A table of *pairs* has the weight of each label that passes two tests, `[test, test, label]`,
    where one more test passes every row.
    """

    def __init__(self, tests: TestRanges) -> None:
        self.used, firsts, column = np.unique(tests.column, return_index=True, return_inverse=True)
        self._starts = np.append(0, np.cumsum(np.maximum.reduceat(tests.high, firsts) + 2))
        start = self._starts[column]
        self._ranges = np.column_stack([start + tests.low, start + tests.high, start])
        self._n_bins = int(self._starts[-1])

    def blocks(self, rows: AnyArray) -> Iterator[tuple[slice, Codes]]:
        """The bins of encoded rows, a part at a time."""
        size = _BLOCK_WORK // len(self.used) ** 2 + 1
        starts = self._starts[:-1].astype(np.int32)
        for part in slices(len(rows), size):
            yield part, read_only(rows[part].take(self.used, 1) + starts)

    def pairs(self, rows: AnyArray, labels: Codes, weights: IntArray, n_classes: int) -> IntArray:
        """The table of pairs of some rows."""
        n_bins = self._n_bins
        size = n_bins**2 * n_classes
        flat = np.zeros(size + n_classes + 2 * LANES, np.int64)  # with room for `_count` to work in
        for part, bins in self.blocks(rows):
            _count(bins, read_only(labels[part]), read_only(weights[part]), n_bins, n_classes, flat)
        table = flat[:size].reshape(n_bins, n_bins, n_classes)
        table = table + table.swapaxes(0, 1)
        table[np.diag_indices(n_bins)] >>= 1
        ranges = [*self._ranges[:, :2].tolist(), [0, self._starts[1] - 1]]
        for _ in range(2):  # sum each axis from bins to tests
            passing = np.empty((len(ranges), *table.shape[1:]), np.int64)
            for test, (low, high) in enumerate(ranges):
                if test and ranges[test - 1] == [low, high - 1]:
                    np.add(passing[test - 1], table[high], out=passing[test])
                else:
                    table[low : high + 1].sum(0, out=passing[test])
            table = passing.swapaxes(0, 1).copy()
        return table

    def least(self, values: IntArray) -> IntArray:
        """From `[literal, x]` to `[x, bin]`: the least value of the literals that hold there."""
        out = np.full((3, self._n_bins, values.shape[1]), INFINITE)
        _least_by_bin(self._ranges, self._starts, values, out)
        return np.ascontiguousarray(out[0].T)


class RivalTable:
    """For each label and pair of bins, the best tree of depth 2 that avoids it there.

    If a row's path meets the literals a and b, the least loss of such a tree is

        leaf(a and b, without the label) + leaf(a and not b) + stump(not a).
    """

    def __init__(self, bins: Bins, pairs: IntArray) -> None:
        n_literals = 2 * (len(pairs) - 1)
        self._bins = bins
        self._tables = dict[int, IntArray]()
        # With the row's leaf at its best label, and at its second best.
        self._losses = np.empty((2, n_literals, n_literals), np.int64)
        self._labels = np.empty((n_literals, n_literals), np.int64)
        _leaves(pairs, self._losses, self._labels)
        opposite = np.arange(n_literals) ^ 1
        siblings = self._losses[0].take(opposite, 1)
        stumps = (self._losses[0] + siblings).min(1)
        self._losses += siblings + stumps[opposite, None]

    def _table(self, avoided: int) -> IntArray:
        if avoided not in self._tables:
            losses = np.where(self._labels == avoided, self._losses[1], self._losses[0])
            table = self._bins.least(self._bins.least(losses))
            self._tables[avoided] = np.ascontiguousarray(np.minimum(table, table.T))
        return self._tables[avoided]

    def losses(self, rows: AnyArray, avoided: AnyArray) -> IntArray:
        """For each row, the least loss of a tree that avoids its label there."""
        losses = np.empty(len(rows), np.int64)
        for label in np.unique(avoided).tolist():
            chosen = np.flatnonzero(avoided == label)
            found = np.empty(len(chosen), np.int64)
            for part, bins in self._bins.blocks(rows[chosen]):
                _look_up(self._table(label), bins, found[part])
            losses[chosen] = found
        return losses
