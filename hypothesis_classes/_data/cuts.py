"""Where to cut a column of numbers. Stored jobs rebuild their grids, so a rule never changes."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from heapq import merge
from itertools import islice, pairwise, starmap
from math import inf
from typing import Any

import numpy as np

from .._support.types import FloatArray, IntArray

# From the counts of more than `bins` distinct values, in order: the last value of each bin but
# the last.
Binning = Callable[[IntArray, int], IntArray]


def _ranks(rows: int, bins: int) -> IntArray:
    """How many rows lie at or below each of the cuts between equal bins."""
    return -(-np.arange(1, bins, dtype=np.int64) * rows // bins)


def _quantile(counts: IntArray, bins: int) -> IntArray:
    totals = counts.cumsum()
    ends = totals.searchsorted(_ranks(int(totals[-1]), bins))
    # A quantile at the maximum would split nothing, so it moves down to isolate the maximum.
    return np.unique(np.minimum(ends, len(counts) - 2))


def _crowded(counts: IntArray, bins: int) -> IntArray:
    """The values that fill a bin alone, once commoner ones have theirs; the commonest first."""
    order = np.argsort(-counts, kind="stable")[: bins - 1]
    common = counts[order]
    rows_left = counts.sum() - common.cumsum() + common
    fills = common * (bins - np.arange(len(order))) >= rows_left
    return order[np.logical_and.accumulate(fills)]


def _evenly(totals: Sequence[int], start: int, stop: int, bins: int) -> Iterator[int]:
    """The ends of exactly `bins` bins over some values, each as near to its quantile as ties allow.

    `totals[i]` is the number of rows below value i.
    """
    rows = totals[stop] - totals[start]
    end = start - 1
    for cut in range(1, bins):
        rank = totals[start] - (-cut * rows // bins)
        # The last value whose middle row lies at or below the quantile.
        nearest = bisect_right(totals, rank) - 1
        if totals[nearest] + totals[nearest + 1] > 2 * rank:
            nearest -= 1
        # Each bin needs a value of its own, those to come too.
        end = min(max(nearest, end + 1), stop - 1 - (bins - cut))
        yield end


def _balanced(counts: IntArray, bins: int) -> IntArray:
    """Fence off the crowded values, and share the other bins among the runs between the fences."""
    fences = {0, len(counts)}
    for value in _crowded(counts, bins).tolist():
        sides = {value, value + 1} - fences
        if len(fences) + len(sides) <= bins + 1:
            fences |= sides
    runs = list(pairwise(sorted(fences)))
    totals: Any = np.concatenate(([0], counts)).cumsum().data  # quick to read one at a time

    # Each further bin goes to the run whose bins are fullest, while it has values to part. That
    # is D'Hondt's method of highest averages, and of equal runs the first wins.
    def averages(start: int, stop: int) -> Iterator[tuple[float, int]]:
        rows = totals[stop] - totals[start]
        return ((-rows / share, start) for share in range(1, stop - start))

    fullest = islice(merge(*starmap(averages, runs)), bins - len(runs))
    further = Counter(start for _, start in fullest)
    ends = []
    for start, stop in runs:
        ends += [*_evenly(totals, start, stop, 1 + further[start]), stop - 1]
    return np.array(ends[:-1], np.int64)


BINNINGS: dict[str, Binning] = {"quantile": _quantile, "balanced": _balanced}


def choose_thresholds(values: FloatArray, bins: int | None, binning: str) -> FloatArray:
    """A column's thresholds, ending in infinity if some values, but not all, are missing."""
    ordered = values + 0.0  # a copy, in which -0.0 becomes 0.0
    ordered.sort()
    present = ordered[: ordered.searchsorted(inf, "right")]  # NaN sorts last
    if not len(present):
        return present
    ends = np.flatnonzero(present[:-1] != present[1:])  # of each value but the largest
    if bins is not None and len(ends) >= bins:
        if len(ends) == len(present) - 1:  # without ties, binnings agree
            ends = _ranks(len(present), bins) - 1
        else:
            counts = np.diff(ends, prepend=-1, append=len(present) - 1)
            ends = ends[BINNINGS[binning](counts, bins)]
    cuts = present[ends]
    return np.append(cuts, inf) if len(present) < len(values) else cuts
