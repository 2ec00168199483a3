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
    IntArray,
    inner_kernel,
    kernel,
    pointer_to,
)


# The inner kernels take pointers, which spare them the test for a negative index.
@inner_kernel
def _below(state: Any, bound: int) -> int:
    """A draw from 0 to `bound` − 1, by a linear congruential generator's high bits."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(state[0] >> np.uint64(33)) * bound >> 31)


@inner_kernel
def _partition(rows: Any, start: int, stop: int, column: Any, low: int, high: int) -> int:
    """Move the rows with a code from `low` to `high` first, and return where the others start."""
    middle, span = start, np.uint64(high - low)
    for at in range(start, stop):
        row = rows[at]
        rows[at] = rows[middle]
        rows[middle] = row
        middle += int(np.uint64(column[row] - low) <= span)
    return middle


@inner_kernel
def _best_split(
    codes: AnyArray,
    ordered: BoolArray,
    labels: Any,
    bag: Any,
    size: int,
    counts: Any,
    n_classes: int,
    tries: int,
    state: Any,
) -> tuple[int, int, int]:
    """The column and range of codes with the least Gini impurity of some random ones."""
    best, split, tried, passing = -1.0, (-1, 0, 0), 0, pointer_to(counts, n_classes)
    for _ in range(8 * tries):
        index = _below(state, len(codes))
        column = pointer_to(codes, index * codes.shape[1])
        low: Any = np.int64(column[bag[_below(state, size)]])
        high = low
        if ordered[index]:
            for at in range(size):
                low, high = min(low, column[bag[at]]), max(high, column[bag[at]])
            if low == high:
                continue
            low, high = 0, low + _below(state, high - low)
        for label in range(n_classes):
            passing[label] = 0
        n_passing = 0
        for at in range(size):
            row = bag[at]
            passes = (low <= column[row]) & (column[row] <= high)
            passing[labels[row]] += passes
            n_passing += passes
        if n_passing == size:
            continue
        inside = outside = 0.0
        for label in range(n_classes):
            failing = counts[label] - passing[label]
            inside += passing[label] * passing[label]
            outside += failing * failing
        purity = inside / n_passing + outside / (size - n_passing)
        if purity > best:
            best, split = purity, (index, low, high)
        tried += 1
        if tried == tries:
            break
    return split


@kernel
def _grow(
    codes: AnyArray,
    ordered: BoolArray,
    row_labels: Codes,
    labelled: IntArray,
    block: tuple[int, int],
    settings: tuple[int, int, int],
    generator: AnyArray,
    votes: AnyArray,
    room: tuple[Codes, IntArray, IntArray],
) -> None:
    n_trees, tries, bagged_percent = settings
    labels, state, n_classes = pointer_to(row_labels, 0), pointer_to(generator, 0), votes.shape[1]
    bag, others = pointer_to(room[0], 0), pointer_to(room[0], len(labelled))
    counts, stack = pointer_to(room[1], 0), pointer_to(room[2], 0)
    for _ in range(n_trees):
        n_bag, n_others, unplaced = 0, 0, block[0]
        for at in range(len(labelled) + 1):  # the last turn places the rows after the bag's last
            row = labelled[at] if at < len(labelled) else block[1]
            if at < len(labelled):
                if _below(state, 100) >= bagged_percent:
                    continue
                bag[n_bag], n_bag = row, n_bag + 1
            for other in range(unplaced, min(row, block[1])):
                others[n_others], n_others = other, n_others + 1
            unplaced = max(unplaced, row + 1)
        stack[0], stack[1], stack[2], stack[3] = 0, n_bag, 0, n_others
        depth = 1 if n_bag else 0
        while depth:
            depth -= 1
            node = pointer_to(stack, 4 * depth)
            start, stop, first, last = node[0], node[1], node[2], node[3]
            for label in range(n_classes):
                counts[label] = 0
            for at in range(start, stop):
                counts[labels[bag[at]]] += 1
            index = low = high = -1
            size, held = stop - start, pointer_to(bag, start)
            if first < last and counts[labels[held[0]]] < size:
                index, low, high = _best_split(
                    codes, ordered, labels, held, size, counts, n_classes, tries, state
                )
            if index < 0:
                for label in range(n_classes):
                    share, cast = counts[label] / size, pointer_to(votes, label)
                    for at in range(first, last if share else first):
                        cast[others[at] * n_classes] += share
                continue
            column = pointer_to(codes, index * codes.shape[1])
            middle = _partition(bag, start, stop, column, low, high)
            split = _partition(others, first, last, column, low, high)
            node[1], node[3] = middle, split
            node[4], node[5], node[6], node[7] = middle, stop, split, last
            depth += 2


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
    """Add the class shares of some trees to a block of `votes`. `labelled` is in order.

    The arrays are C-contiguous.
    """
    rows = np.empty(len(labelled) + block[1] - block[0], np.int32)
    counts = np.empty(2 * votes.shape[1], np.int64)
    stack = np.empty(4 * (len(labelled) + 2), np.int64)
    _grow(codes, ordered, labels, labelled, block, settings, state, votes, (rows, counts, stack))
