"""Bagged extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) that keep no tree.

The rows out of the bag travel down each tree as it grows. So one pass predicts the whole pool,
and each labelled row is predicted only by trees that did not see it. Its own generator keeps a
seed's queries the same in every release of every library.
"""

from typing import Any

import numpy as np

from hypothesis_classes._support import (
    AnyArray,
    BoolArray,
    Codes,
    FloatArray,
    IntArray,
    inner_kernel,
    kernel,
)


@inner_kernel
def _below(state: AnyArray, bound: int) -> int:
    """A draw from 0 to `bound` − 1, by a linear congruential generator's high bits."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(state[0] >> np.uint64(33)) * bound >> 31)


@inner_kernel
def _partition(rows: Codes, start: int, stop: int, column: AnyArray, low: int, high: int) -> int:
    """Move the rows with a code from `low` to `high` first, and return where the others start."""
    middle, span = np.uint32(start), np.uint32(high - low)
    for at in range(np.uint32(start), np.uint32(stop)):
        row = rows[np.uint32(at)]
        rows[np.uint32(at)] = rows[middle]
        rows[middle] = row
        middle = np.uint32(middle + (np.uint32(column[np.uint32(row)] - low) <= span))
    return int(middle)


@inner_kernel
def _best_split(
    codes: AnyArray,
    ordered: BoolArray,
    labels: Codes,
    bag: Codes,
    counts: FloatArray,
    passing: FloatArray,
    tries: int,
    state: AnyArray,
) -> tuple[int, int, int]:
    """The column and range of codes with the least Gini impurity of some random ones."""
    best, split, tried = -1.0, (-1, 0, 0), 0
    for _ in range(8 * tries):
        index = _below(state, len(codes))
        column = codes[index]
        low: Any = np.int64(column[bag[_below(state, len(bag))]])
        high = low
        if ordered[index]:
            for row in bag:
                low, high = min(low, column[row]), max(high, column[row])
            if low == high:
                continue
            low, high = 0, low + _below(state, high - low)
        passing[:], n_passing = 0, 0
        for row in bag:
            passes = (low <= column[row]) & (column[row] <= high)
            passing[labels[row]] += passes
            n_passing += passes
        if n_passing == len(bag):
            continue
        inside = outside = 0.0
        for label in range(len(counts)):
            inside += passing[label] ** 2
            outside += (counts[label] - passing[label]) ** 2
        purity = inside / n_passing + outside / (len(bag) - n_passing)
        if purity > best:
            best, split = purity, (index, low, high)
        tried += 1
        if tried == tries:
            break
    return split


@kernel
def grow(
    codes: AnyArray,
    ordered: BoolArray,
    labels: Codes,
    labelled: IntArray,
    block: tuple[int, int],
    settings: tuple[int, int, int],
    state: AnyArray,
    votes: AnyArray,
) -> None:
    """Add the class shares of some trees to a block of `votes`. `labelled` is in order."""
    n_trees, tries, bagged_percent = settings
    n_classes, n_rows = votes.shape[1], block[1] - block[0]
    bag, others = np.empty(len(labelled), np.int32), np.empty(n_rows, np.int32)
    counts, passing, bagged = np.empty(n_classes), np.empty(n_classes), np.zeros(n_rows, np.bool_)
    stack: IntArray = np.empty((len(labelled) + 2, 4), np.int64)
    for _ in range(n_trees):
        n_bag = n_others = 0
        bagged[:] = False
        for row in labelled:
            if _below(state, 100) < bagged_percent:
                bag[n_bag], n_bag = row, n_bag + 1
                if block[0] <= row < block[1]:
                    bagged[row - block[0]] = True
        for at in range(n_rows):
            if not bagged[at]:
                others[n_others], n_others = block[0] + at, n_others + 1
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, n_bag, 0, n_others
        depth = 1 if n_bag else 0
        while depth:
            depth -= 1
            start, stop = stack[depth, 0], stack[depth, 1]
            first, last = stack[depth, 2], stack[depth, 3]
            counts[:] = 0
            for at in range(start, stop):
                counts[labels[bag[at]]] += 1
            index = low = high = -1
            size = stop - start
            if first < last and counts[labels[bag[start]]] < size:
                index, low, high = _best_split(
                    codes, ordered, labels, bag[start:stop], counts, passing, tries, state
                )
            if index < 0:
                for label in range(n_classes):
                    share = counts[label] / size
                    for at in range(first, last if share else first):
                        votes[others[at], label] += share
                continue
            middle = _partition(bag, start, stop, codes[index], low, high)
            split = _partition(others, first, last, codes[index], low, high)
            stack[depth, 1], stack[depth, 3] = middle, split
            depth += 1
            stack[depth, 0], stack[depth, 1] = middle, stop
            stack[depth, 2], stack[depth, 3] = split, last
            depth += 1
