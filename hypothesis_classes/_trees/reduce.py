"""A sample without the tests and rows that repeat others, for a single question about it."""

from collections.abc import Iterator

import numpy as np

from .._data.cells import read_only
from .._data.grid import TestRanges
from .._support.types import BoolArray, Codes, IntArray
from .log import RowLog
from .tree import Node, Split


def _first_distinct_tests(log: RowLog, outcomes: BoolArray | None) -> IntArray:
    """The first test to make each split of the rows, and of one more row with these outcomes."""
    words = log.by_test
    if outcomes is not None:
        words = np.vstack([words, np.append(outcomes, True)])
    every_row = words[:, -1:]
    splits = np.where(words[0] & 1, words, words ^ every_row).T.copy()
    first = {splits[-1].tobytes(): -1}  # a constant test splits nothing
    for test, split in enumerate(splits[:-1]):
        first.setdefault(split.tobytes(), test)
    return np.array(list(first.values())[1:], np.int64)


class ReducedSample:
    """Keeps the first of each set of equal or complementary tests, so ties break as before.

    Attributes
    ----------
    tests, meaning : TestRanges
        The kept tests, on rows that hold one outcome for each, and as the grid has them.
    row : ndarray
        The row in question in that form; its `outcomes` are None if it does not matter.
    floor : int
        The weight that every tree gets wrong, because equal rows have different labels.
    """

    def __init__(self, log: RowLog, n_classes: int, outcomes: BoolArray | None) -> None:
        self._kept = kept = _first_distinct_tests(log, outcomes)
        ones = np.ones_like(kept)
        self.tests = TestRanges(np.arange(len(kept)), ones, ones)
        self.meaning = TestRanges._make(part[kept] for part in log.tests)
        row = np.zeros(len(kept) + 1, np.int32)  # never empty: the padding reads one column
        if outcomes is not None:
            row[:-1] = outcomes[kept]
        self.row = read_only(row)
        self._columns = np.append(kept, log.n_tests)

        keys = log.by_row.view(f"V{log.by_row.shape[1]}")[:, 0]
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        cells, cell = np.unique(group * n_classes + log.labels, return_inverse=True)
        self._weights = np.zeros(len(cells), np.int64)
        np.add.at(self._weights, cell, log.weights)
        groups, self._labels = np.divmod(cells, n_classes)
        self._bits = log.by_row[first[groups]]
        majority = np.maximum.reduceat(self._weights, groups.searchsorted(np.arange(len(first))))
        self.floor = int(self._weights.sum() - majority.sum())

    def __len__(self) -> int:
        return len(self._bits)

    def blocks(self, n_cells: int) -> Iterator[tuple[Codes, Codes, IntArray]]:
        """The merged rows, their labels and their weights, about `n_cells` outcomes at a time."""
        block = n_cells // self._bits.shape[1] // 8 + 1
        for start in range(0, len(self._bits), block):
            part = slice(start, start + block)
            outcomes = np.unpackbits(self._bits[part], 1, bitorder="little").take(self._columns, 1)
            yield outcomes.astype(np.int32), self._labels[part], self._weights[part]

    def restore(self, node: Node) -> Node:
        """Give a tree the grid's own numbers of its tests."""
        if not isinstance(node, tuple):
            return node
        test, passed, failed = node
        return Split(int(self._kept[test]), self.restore(passed), self.restore(failed))
