"""Unions of intervals on one numeric column."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, cycle, permutations, product, zip_longest
from math import comb, inf
from typing import Any, cast

import numpy as np

from .._core.hypothesis import Chain, ChainHypothesis, GridHypothesis, Hypothesis
from .._core.oracle import NO_CHALLENGER
from .._data.columns import OrderedColumn
from .._data.grid import Grid
from .._support.checks import whole_number
from .._support.jit import kernel, pointer_to
from .._support.types import Codes, IntArray
from .kernels import (
    FLOOR,
    N_CLASSES,
    N_CODES,
    N_COLUMNS,
    SOURCE,
    TALLY,
    TOTAL,
    code_row,
    column_at,
)
from .oracle import ColumnClass, ColumnPlan

_IMPOSSIBLE = -NO_CHALLENGER


@dataclass(frozen=True)
class IntervalUnion(ChainHypothesis):
    """Label `outside` up to the first cut, then `inside` and `outside` by turns.

    `cuts` are indices into the column's thresholds, and the labels indices into the classes.
    """

    _json_kind = "intervals"

    column: int
    outside: int
    inside: int
    cuts: tuple[int, ...]

    def _chain(self) -> Chain:
        first = self.grid._first_test.item(self.column)
        sides = cycle([self.outside, self.inside])
        return [(first + cut, True, next(sides)) for cut in self.cuts], next(sides)

    def __str__(self) -> str:
        column = cast(OrderedColumn, self.grid._columns[self.column])
        name = self.grid._column_name(self.column)
        parts = []
        for start, end in zip_longest(self.cuts[::2], self.cuts[1::2]):
            if end is None:
                parts.append(column.describe(name, start, passed=False))
            elif column.thresholds[end] == inf:
                parts.append(f"{name} > {column.show(start)}")
            else:
                parts.append(f"{column.show(start)} < {name} <= {column.show(end)}")
        # After an odd number of cuts, the last part holds for missing cells, and says so.
        note = "" if len(self.cuts) & 1 else self.grid._missing_note("also", *self._tests_read())
        return (
            f"if {' or '.join(parts)} then {self.label_text(self.inside)} "
            f"else {self.label_text(self.outside)}{note}"
        )


@kernel
def _first_union(
    state_array: IntArray, row: Codes, avoided: int, loss: int, cuts: IntArray
) -> tuple[int, int, int, int]:
    """The first union that has this loss, and avoids a label at `row`.

    Returns (column, outside, inside, number of cuts), and writes the cuts at the start of `cuts`.
    Fewest cuts come first, then columns, labels and earliest cuts. It is dynamic programming from
    the last code back, for each column and pair of labels.
    """
    state = pointer_to(state_array, 0)
    most_cuts = len(cuts)
    for index in range(state[N_COLUMNS]):
        column = column_at(state, index)
        if column[FLOOR] > loss:
            continue
        n_codes = column[N_CODES]
        # ahead[c, r, s]: the most that codes from c on get right, on side s at c with r cuts to
        # come. r = -1 stays impossible. A cut after the last code is allowed, but never chosen,
        # since the same rule without it comes first.
        ahead = np.full((n_codes + 1, most_cuts + 2, 2), _IMPOSSIBLE)
        ahead[n_codes, 0, 0] = ahead[n_codes, 0, 1] = 0
        for outside in range(state[N_CLASSES]):
            for inside in range(state[N_CLASSES]):
                if inside == outside or most_cuts == 0:
                    continue
                for at in range(n_codes - 1, -1, -1):
                    tally = code_row(state, column[TALLY], at)
                    for side, label in enumerate((outside, inside)):
                        barred = at == row[column[SOURCE]] and label == avoided
                        for left in range(most_cuts + 1):
                            rest = max(ahead[at + 1, left, side], ahead[at + 1, left - 1, 1 - side])
                            ahead[at, left, side] = _IMPOSSIBLE if barred else rest + tally[label]
                for n_cuts in range(1, most_cuts + 1):
                    if state[TOTAL] - loss == ahead[0, n_cuts, 0]:
                        made = 0
                        for at in range(n_codes - 1):  # cut as soon as that loses nothing
                            left = n_cuts - made
                            side = made & 1
                            if ahead[at + 1, left - 1, 1 - side] >= ahead[at + 1, left, side]:
                                cuts[made] = at
                                made += 1
                        found = column[SOURCE], outside, inside, n_cuts
                        most_cuts = n_cuts - 1  # a later rule wins only with fewer cuts
                        break
    return found


class Intervals(ColumnClass):
    """One label inside up to `count` intervals of one numeric column, and another outside.

    An interval's ends are thresholds of the grid, or are open. The class also holds the constant
    hypotheses. A missing value fails every test, so it lies above every threshold. Columns of
    categories are not used.

    Among equal losses the fewest ends win, then the earliest column, then the earliest labels in
    `classes`, then the lowest ends.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        The possible labels: two or more.
    count : int, default 1
        The most intervals in a hypothesis.

    Raises
    ------
    ClassTooLargeError
        As for `Stumps`. Memory also grows with the square of `count`.

    Examples
    --------
    >>> H = Intervals(Grid({"dose": [1, 2, 3]}), ["bad", "good"])
    >>> print(H.minimize([1, 2, 3, 4], ["bad", "good", "good", "bad"]).hypothesis)
    if 1 < dose <= 3 then 'good' else 'bad'
    """

    def __init__(self, grid: Grid, classes: Iterable[Any], count: int = 1):
        super().__init__(grid, classes)
        self.count = whole_number("count", count, 1)
        self._n_cuts = {j: len(cuts) for j, cuts in enumerate(grid.thresholds) if cuts}
        self._most_cuts = min(2 * self.count, max(self._n_cuts.values(), default=1))
        ColumnPlan(self)  # refuses a class that is too large

    @property
    def _n_runs(self) -> int:  # type: ignore[override]
        return self._most_cuts + 1

    @property
    def size(self) -> int:
        """The constants, and each set of ends with each ordered pair of labels."""
        n_classes = len(self.classes)
        ends = range(1, self._most_cuts + 1)
        unions = sum(comb(cuts, used) for cuts in self._n_cuts.values() for used in ends)
        return n_classes + unions * n_classes * (n_classes - 1)

    def __iter__(self) -> Iterator[Hypothesis]:
        labels = range(len(self.classes))
        yield from self._constants()
        for used, (column, n_cuts), (outside, inside) in product(
            range(1, self._most_cuts + 1), self._n_cuts.items(), permutations(labels, 2)
        ):
            for cuts in combinations(range(n_cuts), used):
                yield IntervalUnion(self.grid, self.labels, column, outside, inside, cuts)

    def _first_rule(self, state: IntArray, row: Codes, avoided: int, loss: int) -> IntervalUnion:
        cuts = np.empty(self._most_cuts, np.int64)
        column, outside, inside, n_cuts = _first_union(state, row, avoided, loss, cuts)
        used = tuple(cuts[:n_cuts].tolist())
        return IntervalUnion(self.grid, self.labels, column, outside, inside, used)

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        return isinstance(hypothesis, IntervalUnion) and len(hypothesis.cuts) <= self._most_cuts
