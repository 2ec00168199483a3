"""A costly class on a few of its tests, for questions whose answers only steer a learner.

Each test gets a *worth*, and a subclass keeps the tests of most worth. A category is worth the
share of the rows on its rarer side. A column's median is worth 1/2, its quartiles 1/4 and so on,
so the thresholds that are kept are evenly spaced quantiles.

A pool's hypothesis is always the exact minimiser over the whole class. But a round also needs a gap
at each row, which weighs its draw, and five minimisers on folds of the labels, which join the guide
and show how much the labels flatter the hypothesis. The gaps come from `subclass_around`, so one
may be too high and is never too low. The folds use `subclass_across`. The choice of tests depends
on the rows and labels alone, never on the clock. A class that the caller wrote stays whole.
"""

from collections.abc import Sequence
from math import inf
from typing import Any, cast

import numpy as np

from ._core.base import GridClass, HypothesisClass
from ._core.hypothesis import GridHypothesis
from ._core.oracle import Oracle
from ._data.columns import CategoryColumn, Column, OrderedColumn
from ._data.grid import Grid
from ._function.solver_class import SolverClass
from ._listed.candidates import Candidates
from ._subsets.base import SubsetClass
from ._support.types import Codes, FloatArray, IntArray
from ._trees.choice import starts_sorted
from ._trees.trees import Trees

# By depth, the tests on which the gaps of a whole pool, or a solve on its labels, are quick.
_TESTS_FOR_GAPS = {2: 160, 3: 36, 4: 32}
_TESTS_FOR_A_FIT = {3: 80, 4: 48}
# The least share of the tests that a fit keeps. From depth 4, five fits cost a tenth of a full one.
_LEAST_SHARE = 0.375
_LEAST_CUT = 1.5  # a class with no more than so many times those tests stays whole
# Shares of the rows between a member's threshold and a neighbour, and the worth of that neighbour.
_NEIGHBOURS = {1 / 32: 1.0, 1 / 128: 0.2, 1 / 8: 0.2, 1 / 16: 0.1, 1 / 64: 0.1, 1 / 512: 0.1}
_HALVINGS = 10
_PROBED_ROWS = 8  # at which a caller's solver is asked for the challenger


class Subclass:
    """The members of a class that read only some `tests`, as a class `H` on a grid of its own.

    Each of its columns comes from one of the whole grid's, by a table from old codes to new ones.
    """

    def __init__(self, whole: GridClass, tests: IntArray):
        column, low, high = (part[tests] for part in whole.grid._tests)
        columns: list[Column] = []
        self._codes: list[tuple[int, IntArray]] = []
        for index in np.unique(column).tolist():
            given = whole.grid._columns[index]
            own = column == index
            codes = np.arange(given.n_codes)
            single = own & (low == high) & isinstance(given, CategoryColumn)
            if count := int(single.sum()):
                columns.append(CategoryColumn(tuple(range(count))))
                places = np.full(len(codes), count)
                places[high[single]] = range(count)
                self._codes.append((index, places))
            # The test for a known category is a threshold on the codes.
            if len(highs := high[own & ~single]):
                columns.append(OrderedColumn(highs))
                self._codes.append((index, highs.searchsorted(codes)))
        arguments = whole._arguments() | {"grid": Grid._from_columns(columns, None)}
        self.H: HypothesisClass = type(whole)(**arguments)  # type: ignore[arg-type]

    def encode(self, rows: Codes) -> Codes:
        """Rows that the whole class has encoded, as `H` takes them."""
        columns = [places[rows[:, source]] for source, places in self._codes]
        return np.stack(columns, axis=1, dtype=np.int32)


class KnownRivals:
    """Some hypotheses that a caller's solver has returned, as a list `H`.

    Each exact gap would cost a solve. The list ends with a rule that differs from the minimiser
    everywhere, since a row with no known challenger must not look as if it had none at all.
    """

    def __init__(self, whole: HypothesisClass, oracle: Any, rows: Codes):
        self._rivals = oracle.rivals(rows[:: len(rows) // _PROBED_ROWS + 1])
        self.H = Candidates(len(self._rivals) + 1, whole.classes)

    def encode(self, rows: Codes) -> Codes:
        """What each of them predicts on rows that the whole class has encoded."""
        columns = [each.hypothesis.predict_encoded(rows) for each in self._rivals]
        contrary = (columns[0] + 1) % len(self.H.classes)
        return np.column_stack([*columns, contrary])


def _depth(H: object) -> int:
    """The most tests that decide a row, or 0 for a class that cannot be rebuilt on another grid."""
    if not type(H).__module__.startswith(f"{__package__}."):
        return 0
    return H._shape.depth if isinstance(H, Trees) else H._depth if isinstance(H, SubsetClass) else 0


def _worth(grid: Grid, rows: Codes, around: Sequence[int]) -> FloatArray:
    """Each test's worth. The tests `around` are worth most, and then thresholds near them."""
    worth = np.zeros(len(grid))
    _, low, high = grid._tests
    for index, column in enumerate(grid._columns):
        part = slice(*grid._first_test[index : index + 2])
        own = worth[part]
        codes = np.sort(rows[:, index])
        n_passing = codes.searchsorted(high[part], "right") - codes.searchsorted(low[part])
        passing = n_passing / len(rows)
        rarer = np.minimum(passing, 1 - passing)
        if isinstance(column, CategoryColumn) or not len(own):
            own[:] = rarer
            continue
        for halving in range(_HALVINGS, 0, -1):
            places = passing.searchsorted(np.arange(1, 2**halving, 2) / 2**halving)
            places = places.clip(max=max(int(passing.searchsorted(1)) - 1, 0))
            own[places] = np.minimum(2.0**-halving, rarer[places])
        for test in (within for at, within in map(grid._place, around) if at == index):
            for share, value in _NEIGHBOURS.items():
                below = passing.searchsorted(passing[test] - share, "right") - 1
                places = np.clip(
                    [below, passing.searchsorted(passing[test] + share)], 0, len(own) - 1
                )
                own[places] = np.maximum(own[places], value)
    worth[list(around)] = inf
    return worth


def _best(worth: FloatArray, count: int) -> IntArray:
    return np.sort(np.argsort(-worth, kind="stable")[:count])


def subclass_around(H: Any, oracle: Oracle, rows: Codes) -> Subclass | KnownRivals | None:
    """A subclass with the minimiser's tests, their neighbours, and others that split `rows` evenly.

    None if the gaps of the whole class are cheap, or if it has no such subclass.
    """
    if isinstance(H, SolverClass):
        return KnownRivals(H, oracle, rows)
    depth = _depth(H)
    if depth < 2:
        return None
    count = _TESTS_FOR_GAPS[min(depth, 4)]
    # At depth 2, tallies give all gaps from one table.
    by_table = depth == 2 and isinstance(H, Trees) and not starts_sorted(H.grid, H._shape)
    if by_table or len(H.grid) <= _LEAST_CUT * count:
        return None
    own = sorted(set(cast(GridHypothesis, oracle.best().hypothesis)._tests_read()))
    return Subclass(H, _best(_worth(H.grid, rows, own), max(count, len(own))))


def subclass_across(H: Any, rows: Codes) -> Subclass | None:
    """A subclass with the tests that split `rows` most evenly, and one at least of each column.

    None if a solve of the whole class on a few rows is cheap, or if it has no such subclass.
    """
    depth = _depth(H)
    if depth < 3:
        return None
    grid = H.grid
    firsts = np.unique(grid._first_test)
    count = max(_TESTS_FOR_A_FIT[min(depth, 4)], int(_LEAST_SHARE * len(grid)), len(firsts))
    if len(grid) <= _LEAST_CUT * count:
        return None
    worth = _worth(grid, rows, ())
    for own in np.split(worth, firsts[1:-1]):
        own[own.argmax()] = inf
    return Subclass(H, _best(worth, count))
