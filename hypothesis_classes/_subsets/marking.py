"""The rows that a test marks, which are those on its rarer side, and two ways to tally them.

With few rows, or few tests in a column, a row is added at every test that has -1 in its `marks`.
Otherwise it is added once a column, to a table of `pairs` of bins that then serves all the tests
of one column.

`bins` numbers each row's codes, column by column, with an empty bin before each column. A test's
*span* says which bins pass it: those after `BEFORE`, up to `HIGH`.
"""

from math import prod

import numpy as np

from .._data.containers import slices
from .._data.grid import Grid
from .._engine.question import Deadline
from .._support.checks import require_memory
from .._support.jit import inner_kernel, pointer_to
from .._support.types import AnyArray, Codes, IntArray, Pointer
from .plan import SearchPlan

# A span. `EMPTY` and `LAST` are its column's bins, and `FAILING` is -1 if it marks rows that fail.
COLUMN, EMPTY, BEFORE, HIGH, LAST, FAILING, SPAN = range(7)
_CELLS_PER_BLOCK = 2**20
_TESTS_PER_COLUMN = 4
_MOST_PAIRS = 2**21
_THINNING = 4  # each test of a prefix leaves about one row in so many
_ROWS_FOR_SIDES = 2048  # only speed depends on which side is marked


@inner_kernel
def filter_rows(
    source: Pointer, target: Pointer, bins: Pointer, stride: int, span: Pointer
) -> None:
    """List the listed rows that a test marks. A list starts with its length."""
    count = 0
    before = span[BEFORE]
    high = span[HIGH]
    failing = span[FAILING] != 0
    for at in range(1, source[0] + 1):
        row = target[count + 1] = source[at]
        count += ((before < bins[row * stride]) & (bins[row * stride] <= high)) != failing
    target[0] = count


@inner_kernel
def tally_marks(
    rows: Pointer, gains: Pointer, marks: Pointer, stride: int, length: int, out: Pointer
) -> None:
    """Sum the gains of the listed rows that each of `length` tests marks."""
    for at in range(length):
        out[at] = 0
    for listed in range(1, rows[0] + 1):
        gain = gains[rows[listed]]
        mark = pointer_to(marks, rows[listed] * stride)
        for at in range(length if gain else 0):
            out[at] += gain & mark[at]


@inner_kernel
def fill_pairs(rows: Pointer, gains: IntArray, bins: Codes, span: Pointer, pairs: IntArray) -> int:
    """Sum the listed rows up to each bin of a column, by their bin of it or of a later one.

    `pairs` is `[label, bin of the column, bin]`. Returns the operations that took.
    """
    column = span[COLUMN]
    empty = span[EMPTY]
    n_lines = span[LAST] - span[EMPTY] + 1
    (others, most_lines, n_bins) = pairs.shape
    n_columns = bins.shape[1]
    for other in range(others):
        table = pointer_to(pairs, other * most_lines * n_bins)
        own = pointer_to(gains, other * gains.shape[1])
        for line in range(0, n_lines * n_bins, n_bins):
            for at in range(line + empty, line + n_bins):
                table[at] = 0
        for listed in range(1, rows[0] + 1):
            gain = own[rows[listed]]
            row = pointer_to(bins, rows[listed] * n_columns)
            sums = pointer_to(table, (row[column] - empty) * n_bins)
            for later in range(column, n_columns if gain else 0):
                sums[row[later]] += gain
        for line in range(n_bins, n_lines * n_bins, n_bins):
            for at in range(line + empty, line + n_bins):
                table[at] += table[at - n_bins]
    return int(others * (2 * rows[0] * (n_columns - column) + n_lines * (n_bins - empty)))


@inner_kernel
def read_pairs(
    pairs: IntArray, other: int, span: Pointer, later: Pointer, length: int, out: Pointer
) -> None:
    """Sum a label's gains on the rows marked by a test, and by each of `length` `later` ones."""
    _, most_lines, n_bins = pairs.shape
    start = other * most_lines - span[EMPTY]
    before = pointer_to(pairs, (start + span[BEFORE]) * n_bins)
    high = pointer_to(pairs, (start + span[HIGH]) * n_bins)
    last = pointer_to(pairs, (start + span[LAST]) * n_bins)
    sums = pointer_to(pairs, (other * most_lines + most_lines - 1) * n_bins)  # a spare line
    failing = span[FAILING]
    stop = 0
    total = 0
    for at in range(length):
        test = pointer_to(later, at * SPAN)
        if test[EMPTY] >= stop:
            total = 0
            stop = test[LAST] + 1
            for each in range(test[EMPTY], stop):
                passing = high[each] - before[each]
                total += last[each] - passing if failing else passing
                sums[each] = total
        passing = sums[test[HIGH]] - sums[test[BEFORE]]
        out[at] = total - passing if test[FAILING] else passing


def require_marks_room(n_rows: int, n_tests: int) -> None:
    """Refuse a sweep whose byte for each distinct row and test would not fit."""
    require_memory(n_rows * n_tests, "the rows × tests matrix", "use fewer bins or rows")


def new_marking(
    plan: SearchPlan, grid: Grid, rows: Codes, deadline: Deadline
) -> tuple[Codes, IntArray, AnyArray, IntArray, IntArray]:
    """The `bins`, `spans`, `marks`, `marks_passing` and `pairs`. One of the two ways is empty."""
    require_marks_room(len(rows), len(grid))
    column, low, high = grid._tests
    sizes = np.array([each.n_codes + 1 for each in grid._columns], np.int64)
    empty = np.cumsum(sizes) - sizes
    n_bins = int(sizes.sum())
    bins = rows + (empty + 1).astype(np.int32)
    own = empty[column]
    ends = own, own + low, own + high + 1, own + sizes[column] - 1
    some = bins[:: len(rows) // _ROWS_FOR_SIDES + 1]
    up_to = np.bincount(some.ravel(), minlength=n_bins).cumsum()
    marks_passing = 2 * (up_to[ends[2]] - up_to[ends[1]]) <= len(some)
    everything = 0, 0, 0, 0, sizes[:1].sum() - 1, -1  # marks the rows that fail it, and none passes
    spans = np.vstack([np.column_stack([column, *ends, marks_passing - 1]), everything])
    shape = plan.n_classes - 1, int(sizes.max(initial=0)) + 1, n_bins
    by_pairs = (
        len(rows) >= _THINNING ** (plan.depth + 1)
        and len(grid) >= _TESTS_PER_COLUMN * grid.width
        and prod(shape) <= _MOST_PAIRS
    )
    marks = np.empty((0 if by_pairs else len(rows), len(grid)), np.int8)
    for part in slices(len(marks), _CELLS_PER_BLOCK // (len(grid) + 1) + 1):
        deadline.check()
        marked = grid.passes(rows[part]) == marks_passing
        marks[part] = -marked.view(np.int8)
    pairs = np.empty(shape if by_pairs else (0, 0, 0), np.int64)
    return bins, spans, marks, marks_passing.astype(np.int64), pairs
