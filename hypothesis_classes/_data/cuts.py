"""Where to cut a column of numbers. Stored jobs rebuild their grids, so a rule never changes."""

import heapq
import math
from collections.abc import Callable

import numpy as np

from .._support.types import FloatArray, IntArray

# From the counts of more than `bins` distinct values, in order: the last value of each bin but
# the last.
Binning = Callable[[IntArray, int], IntArray]


def _ranks(rows: int, bins: int) -> IntArray:
    """How many rows lie at or below each of the cuts between equal bins."""
    return -(-np.arange(1, bins, dtype=np.int64) * rows // bins)


def _quantile(counts: IntArray, bins: int) -> IntArray:
    totals = np.cumsum(counts)
    ends = np.searchsorted(totals, _ranks(int(totals[-1]), bins))
    # A quantile at the maximum would split nothing, so it moves down to isolate the maximum.
    return np.unique(np.minimum(ends, len(counts) - 2))


def _crowded(counts: IntArray, bins: int) -> IntArray:
    """The values that fill a bin alone, once commoner ones have theirs; the commonest first."""
    order = np.argsort(-counts, kind="stable")[: bins - 1]
    common = counts[order]
    rows_left = counts.sum() - np.cumsum(common) + common
    fills = common * (bins - np.arange(len(order))) >= rows_left
    return order[: int(np.logical_and.accumulate(fills).sum())]


def _evenly(counts: IntArray, bins: int) -> IntArray:
    """Exactly `bins` bins, each ending as near to its quantile as ties allow."""
    middles = 2 * np.cumsum(counts) - counts
    ends = np.searchsorted(middles, 2 * _ranks(int(counts.sum()), bins), "right") - 1
    step = np.arange(bins - 1)
    spare: IntArray = np.clip(np.maximum.accumulate(ends - step), 0, len(counts) - bins)
    return spare + step


def _balanced(counts: IntArray, bins: int) -> IntArray:
    fences: set[int] = set()
    for value in _crowded(counts, bins).tolist():
        sides = {value, value + 1} - {0, len(counts)} - fences
        if len(fences) + len(sides) < bins:
            fences |= sides
    starts = [0, *sorted(fences)]
    runs = np.split(counts, starts[1:])
    # Each further bin goes to the run whose bins are fullest, while it has values to part.
    shares, rows = [1] * len(runs), [int(run.sum()) for run in runs]
    fullest = [(-float(rows[index]), index) for index, run in enumerate(runs) if len(run) > 1]
    heapq.heapify(fullest)
    for _ in range(bins - len(runs)):
        index = heapq.heappop(fullest)[1]
        shares[index] += 1
        if shares[index] < len(runs[index]):
            heapq.heappush(fullest, (-rows[index] / shares[index], index))
    ends = [np.array(starts[1:], np.int64) - 1]
    for start, run, share in zip(starts, runs, shares, strict=True):
        if share > 1:
            ends.append(start + _evenly(run, share))
    return np.sort(np.concatenate(ends))


BINNINGS: dict[str, Binning] = {"quantile": _quantile, "balanced": _balanced}


def choose_thresholds(values: FloatArray, bins: int | None, binning: str) -> tuple[float, ...]:
    """A column's thresholds, ending in infinity if some values, but not all, are missing."""
    ordered = values + 0.0  # a copy, in which -0.0 becomes 0.0
    ordered.sort()
    present = ordered[: ordered.searchsorted(math.inf, "right")]  # NaN sorts last
    if not len(present):
        return ()
    ends = np.flatnonzero(present[:-1] != present[1:])  # of each value but the largest
    if bins is not None and len(ends) >= bins:
        ends = ends[BINNINGS[binning](np.diff(ends, prepend=-1, append=len(present) - 1), bins)]
    cuts = present[ends]
    return (*cuts.tolist(), math.inf) if len(present) < len(values) else tuple(cuts.tolist())
