"""A sample without the tests and rows that repeat others, for a single question about it."""

from collections.abc import Iterator

import numpy as np

from ..._data.containers import slices
from ..._engine.row_log import RowLog
from ..._support.types import BoolArray, Codes, IntArray


def distinct_tests(log: RowLog, outcomes: BoolArray | None) -> list[int]:
    """The first test to make each split of the rows, and of one more row with these outcomes.

    A test and its complement make the same split. Keeping the first leaves ties as they were.
    """
    words = log.arrays["by_test"][: (len(log) + 63) // 64, : log.record.n_tests + 1]
    if outcomes is not None:
        words = np.vstack([words, np.append(outcomes, True)])
    every_row = words[:, -1:]
    # Each test's side that holds the first row.
    sides = np.where(words[0] & 1, words, words ^ every_row).T.copy()
    first = {sides[-1].tobytes(): -1}  # a constant test splits nothing
    for test, side in enumerate(sides):
        first.setdefault(side.tobytes(), test)
    return list(first.values())[1:]


class MergedRows:
    """A log's rows, with one for all that have the same outcomes and label.

    They are in order of label, and then of weight.

    Attributes
    ----------
    floor : int
        The weight that every tree gets wrong, because equal rows have different labels.
    """

    def __init__(self, log: RowLog) -> None:
        bits = log["by_row"]
        n_labels = log.record.n_labels
        keys = bits.view(f"V{bits.shape[1]}")[:, 0]
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        cells, cell = np.unique(group * n_labels + log["labels"], return_inverse=True)
        weights = np.zeros(len(cells), np.int64)
        np.add.at(weights, cell, log["weights"])
        groups, labels = np.divmod(cells, n_labels)
        majority = np.maximum.reduceat(weights, groups.searchsorted(np.arange(len(first))))
        self.floor = int(weights.sum() - majority.sum())
        order = np.lexsort((weights, labels))
        self._bits = bits[first[groups[order]]]
        self._labels = labels[order]
        self.weights = weights[order]

    def blocks(self, tests: list[int], size: int) -> Iterator[tuple[Codes, Codes, IntArray]]:
        """So many rows at a time, as their outcomes on some tests, with labels and weights."""
        for part in slices(len(self._bits), size):
            outcomes = np.unpackbits(self._bits[part], 1, bitorder="little").take(tests, 1)
            yield outcomes.astype(np.int32), self._labels[part], self.weights[part]
