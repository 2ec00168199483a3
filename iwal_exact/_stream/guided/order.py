"""Whether rows look independent and from one source, as a proof assumes.

If they are, every order of them is as likely. Each test of each column is checked against that:

- Do more rows pass it, or fewer, in some stretch of the stream? That finds sorting and drift.
- Do neighbours pass it together? That finds time series, and rows that come in groups.

Each question is a G-test on a 2 × 2 table, with Bonferroni's correction for their number. No such
test sees a drift in the labels alone, but `in_runs` sees labels that are sorted.

Equal rows are no fault, since a source may give one twice. A second pass over a table shows in
where they lie: as a long run that comes twice, or as `UsedRows` explains.
"""

from math import log
from typing import Any

import numpy as np

from hypothesis_classes import Grid, GridClass, HypothesisClass
from hypothesis_classes._driver import Listed
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from ..._guides.tally import Distinct
from ..algorithm.guided import Record
from ..algorithm.stream import Stream

RUN_ROWS = 64  # so many adjacent rows are enough to show that they have come before
_REPEATS = "a run of rows comes twice"

_LEVEL = 3e-4  # of one look. The G-test's bound is loose, and a stream's looks are few and alike.
_BINS = 8
_FEWEST_DISTINCT = 30  # rows, of which two samples will not hold the same numbers by chance
_MOST_MODELS = 50
_DEVIATIONS = 6  # by Hoeffding's inequality, one split goes so far with a chance under 2e-8
_STRETCHES = 64
# The stretches that are tested: each start of the stream, and its halves, quarters and so on.
_WINDOWS = np.vstack(
    [
        np.tri(_STRETCHES),
        *(np.eye(2**level).repeat(_STRETCHES >> level, 1) for level in range(1, 7)),
    ]
)


def _surprise(both: AnyArray, first: AnyArray, second: AnyArray, total: int) -> FloatArray:
    """The log likelihood ratio against independence, of so many rows with two traits."""

    def x_log_x(*counts: Any) -> Any:
        return sum(count * np.log(np.maximum(count, 1)) for count in counts)

    cells = x_log_x(both, first - both, second - both, total - first - second + both, total)
    return cells - x_log_x(first, total - first, second, total - second)  # type: ignore[no-any-return]


def _repeats(codes: AnyArray) -> bool:
    """Whether a run of rows comes twice, that is far too long to do so by chance."""
    runs = Distinct.of(codes).group  # equal where the runs that start there are
    chance = np.square(np.bincount(runs) / len(runs)).sum()  # that two rows are equal
    length = 1
    while len(runs) > 2 * length and (chance**length * len(codes) ** 2 > 1e-8 or length < 8):
        runs = Distinct.of(np.column_stack([runs[:-length], runs[length:]])).group
        length *= 2
    return bool(len(runs) > 2 * length and runs.max() + 1 < len(runs))


def disorder(H: HypothesisClass, *parts: AnyArray) -> str | None:
    """What shows that some encoded rows, part after part, are not in random order, if so."""
    encoded = np.concatenate(parts)
    if isinstance(H, Listed):  # models answer much alike, so a few speak for all
        encoded = encoded[:, :: H.size // _MOST_MODELS + 1]
    grid = Grid.from_data(encoded, _BINS)
    codes = grid._encode(grid._layout.read(encoded))
    n_rows = len(codes)
    starts = np.arange(_STRETCHES) * n_rows // _STRETCHES
    sizes = _WINDOWS @ np.diff(starts, append=n_rows)
    limit = log(max(len(grid), 1) * (len(_WINDOWS) + 1) / _LEVEL)
    worst: tuple[float, str | None] = limit, None
    for index, column in enumerate(codes.T if n_rows >= 2 * _STRETCHES else ()):
        passes = column <= np.arange(column.max())[:, None]
        counts = np.add.reduceat(passes, starts, axis=1, dtype=int)
        drift = _surprise(counts @ _WINDOWS.T, counts.sum(axis=1)[:, None], sizes, n_rows)
        odd = passes[:, :-1:2]
        even = passes[:, 1::2]
        alike = _surprise((odd & even).sum(axis=1), odd.sum(axis=1), even.sum(axis=1), n_rows // 2)
        name = "a column"
        if isinstance(H, GridClass):
            name = f"column {H.grid.names[index] if H.grid.names else index!r}"
        for surprise, fault in (drift, "is sorted or drifts"), (alike, "is alike in adjacent rows"):
            if surprise.max(initial=0) > worst[0]:
                worst = surprise.max(), f"{name} {fault}"
    return worst[1] or (_REPEATS if _repeats(codes) else None)


def were_streamed(H: HypothesisClass, earlier: AnyArray, new: AnyArray) -> bool:
    """Whether new rows start as some earlier ones went, or are the last of those shuffled."""
    groups = Distinct.of(np.concatenate([earlier[-len(new) :], new])).group
    before, after = map(np.sort, np.split(groups, [-len(new)]))
    if groups.max() >= _FEWEST_DISTINCT and np.array_equal(before, after):
        return True
    return disorder(H, earlier, new[:RUN_ROWS]) == _REPEATS != disorder(H, earlier)


def in_runs(labels: AnyArray) -> bool:
    """Whether labels look sorted: each comes in a single run, and those average two or more.

    That is so of labels that are all the same, and not of free text that never recurs.
    """
    n_runs = len(np.flatnonzero(np.diff(labels, prepend=-1)))
    return 0 < n_runs == len(np.unique(labels)) <= (len(labels) + 1) / 2


def _digests(cells: AnyArray) -> IntArray:
    """A number for each row, which equal rows share. As text, even NaN equals itself."""
    return np.array([hash(str(row)) for row in cells.tolist()], np.int64)


class UsedRows:
    """The rows that a stream has learned from: those kept, and the queries of an earlier rule.

    Take the rows that occur just twice, and split the stream anywhere. If the rows are independent,
    each of a pair falls before the split with some chance f. So the pair straddles it with the
    chance 2·f·(1 − f), which is at most 1/2. When a table is passed again, in any order, every pair
    straddles the start of the second pass.
    """

    def __init__(self, stream: Stream, record: Record):
        self._record = record
        queries = stream.queries()
        first = record.epochs[0].start if record.epochs else stream.n_seen
        earlier = queries.take(queries.k <= first)
        self._known = np.array([earlier.k, _digests(earlier.values)])

    def come_again(self, start: int, stop: int, *new: AnyArray) -> bool:
        """Whether a second pass begins after row `start`, in `stop` rows and any `new` cells."""
        if kept := self._record.rows(self._known[0].max(initial=0), stop):
            self._known = np.hstack([self._known, [kept.k, _digests(kept.cells)]])
        k, digests = self._known[:, self._known[0] <= stop]
        digests = np.concatenate([digests, *map(_digests, new)])
        _, firsts, groups, counts = np.unique(digests, True, True, True)
        # A pair opens at its first row and closes at its second.
        steps = np.where(counts[groups] == 2, -1, 0)
        steps[firsts] *= -1
        straddling = np.append(0, steps.cumsum())[np.sum(k <= start) :].max()
        n_pairs = np.sum(counts == 2)
        return bool(2 * straddling - n_pairs > _DEVIATIONS * n_pairs**0.5)
