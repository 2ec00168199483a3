"""A sample without the tests and rows that repeat others, for a single question about it."""

import numpy as np

from ..._engine.row_log import RowLog
from ..._support.types import AnyArray, BoolArray, IntArray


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


def merged_rows(log: RowLog) -> tuple[AnyArray, IntArray, IntArray, int]:
    """A log's rows, with one for all that have the same outcomes and label.

    Returns their outcomes as bits, their labels and their weights, in order of label and then of
    weight. Last comes the weight that every tree gets wrong, since equal rows differ in label.
    """
    bits = log["by_row"]
    n_labels = log.record.n_labels
    keys = bits.view(f"V{bits.shape[1]}")[:, 0]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    cells, cell = np.unique(group * n_labels + log["labels"], return_inverse=True)
    weights = np.zeros(len(cells), np.int64)
    np.add.at(weights, cell, log["weights"])
    groups, labels = np.divmod(cells, n_labels)
    majority = np.maximum.reduceat(weights, groups.searchsorted(np.arange(len(first))))
    floor = int(weights.sum() - majority.sum())
    order = np.lexsort((weights, labels))
    return bits[first[groups[order]]], labels[order], weights[order], floor
