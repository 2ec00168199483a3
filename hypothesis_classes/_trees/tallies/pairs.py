"""The gaps of many rows at depth 2, from tables by pairs of columns.

A *bin* is one code of one column that has tests. Bins are numbered column by column. A row has one
bin in each column, so work by pairs of bins costs it columns², where pairs of tests cost tests².
"""

import numpy as np

from ..._data.containers import slices
from ..._data.grid import TestRanges
from ..._support.jit import inner_kernel, kernel, pointer_to
from ..._support.types import AnyArray, IntArray
from ..workers import INFINITE

# Rows times pairs of columns, some tens of milliseconds, between chances for Ctrl-C.
_BLOCK_WORK = 2**24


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
def _look_up(table: IntArray, bins: IntArray, out: IntArray) -> None:
    for row in range(len(bins)):
        least = INFINITE
        for first in range(bins.shape[1]):
            line = pointer_to(table, bins[row, first] * len(table))
            for second in range(first, bins.shape[1]):
                least = min(least, line[bins[row, second]])
        out[row] = least


class RivalTable:
    """For each label and pair of bins, the best tree of depth 2 that avoids it there.

    If a row's path meets the literals a and b, the least loss of such a tree is

        leaf(a and b, without the label) + leaf(a and not b) + stump(not a).

    ``pairs[test, test, label]`` is the weight that passes two tests, where one more test passes
    every row.
    """

    def __init__(self, tests: TestRanges, pairs: IntArray):
        self._used, firsts, column = np.unique(tests.column, return_index=True, return_inverse=True)
        self._starts = np.append(0, np.cumsum(np.maximum.reduceat(tests.high, firsts) + 2))
        start = self._starts[column]
        self._ranges = np.column_stack([start + tests.low, start + tests.high, start])
        n_literals = 2 * len(column)
        self._tables = dict[int, IntArray]()
        # With the row's leaf at its best label, and at its second best.
        self._losses = np.empty((2, n_literals, n_literals), np.int64)
        self._labels = np.empty((n_literals, n_literals), np.int64)
        _leaves(pairs, self._losses, self._labels)
        opposite = np.arange(n_literals) ^ 1
        siblings = self._losses[0].take(opposite, 1)
        stumps = (self._losses[0] + siblings).min(1)
        self._losses += siblings + stumps[opposite, None]

    def _least(self, values: IntArray) -> IntArray:
        """From `[literal, x]` to `[x, bin]`: the least value of the literals that hold there."""
        out = np.full((3, self._starts[-1], values.shape[1]), INFINITE)
        _least_by_bin(self._ranges, self._starts, values, out)
        return np.ascontiguousarray(out[0].T)

    def _table(self, avoided: int) -> IntArray:
        if avoided not in self._tables:
            losses = np.where(self._labels == avoided, self._losses[1], self._losses[0])
            table = self._least(self._least(losses))
            self._tables[avoided] = np.ascontiguousarray(np.minimum(table, table.T))
        return self._tables[avoided]

    def losses(self, rows: AnyArray, avoided: AnyArray) -> IntArray:
        """For each row, the least loss of a tree that avoids its label there."""
        losses = np.empty(len(rows), np.int64)
        for label in np.unique(avoided).tolist():
            chosen = np.flatnonzero(avoided == label)
            found = np.empty(len(chosen), np.int64)
            for part in slices(len(chosen), _BLOCK_WORK // len(self._used) ** 2 + 1):
                bins = rows[chosen[part]].take(self._used, 1) + self._starts[:-1]
                _look_up(self._table(label), bins, found[part])
            losses[chosen] = found
        return losses
