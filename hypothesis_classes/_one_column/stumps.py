"""Decision stumps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from .._core.hypothesis import Chain, ChainHypothesis, GridHypothesis, Hypothesis
from .._data.grid import Grid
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


@dataclass(frozen=True)
class Stump(ChainHypothesis):
    """One test of the grid, and the indices of the labels where it passes and fails."""

    _json_kind = "stump"

    test: int
    passed: int
    failed: int

    def _chain(self) -> Chain:
        return [(self.test, True, self.passed)], self.failed

    def __str__(self) -> str:
        return (
            f"if {self.grid.describe(self.test)} then {self.label_text(self.passed)} "
            f"else {self.label_text(self.failed)}{self.grid._missing_note('also', self.test)}"
        )


@kernel
def _first_stump(
    state_array: IntArray,
    row: Codes,
    avoided: int,
    loss: int,
    first_test: IntArray,
    lows: IntArray,
    highs: IntArray,
) -> tuple[int, int, int]:
    """The first (test, passed, failed) that has this loss, and avoids a label at `row`.

    A test passes the codes from its low to its high.
    """
    state = pointer_to(state_array, 0)
    n_classes = state[N_CLASSES]
    for index in range(state[N_COLUMNS]):
        column = column_at(state, index)
        if column[FLOOR] > loss:
            continue
        source = column[SOURCE]
        below = np.zeros((column[N_CODES] + 1, n_classes), np.int64)  # prefix sums of the tally
        for code in range(column[N_CODES]):
            tally = code_row(state, column[TALLY], code)
            for label in range(n_classes):
                below[code + 1, label] = below[code, label] + tally[label]
        for test in range(first_test[source], first_test[source + 1]):
            start, stop = lows[test], highs[test] + 1
            for passed in range(n_classes):
                inside = below[stop, passed] - below[start, passed]
                for failed in range(n_classes):
                    outside = below[-1, failed] - below[stop, failed] + below[start, failed]
                    predicted = passed if start <= row[source] < stop else failed
                    if state[TOTAL] - inside - outside == loss and predicted != avoided:
                        return test, passed, failed
    raise AssertionError("no stump has the least loss")


class Stumps(ColumnClass):
    """Decision stumps: one test of the grid, with any label on each side.

    The class also holds the constant hypotheses. Among equal losses a constant wins, then the
    earliest test of the grid, then the earliest labels in `classes`.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        The possible labels: two or more.

    Raises
    ------
    ClassTooLargeError
        If the oracle would not fit in memory, which grows with tests × labels². A pool is also
        refused if scoring its rows may take ten hours, which grows with rows × columns × labels².

    Examples
    --------
    >>> H = Stumps(Grid({"age": [30, 50]}), ["no", "yes"])
    >>> print(H.minimize([[20], [40], [60]], ["no", "no", "yes"]).hypothesis)
    if age <= 50 then 'no' else 'yes'
    """

    def __init__(self, grid: Grid, classes: Iterable[Any]):
        super().__init__(grid, classes)
        ColumnPlan(self)  # refuses a class that is too large

    @property
    def size(self) -> int:
        """The constants, and each test with each ordered pair of labels."""
        n_classes = len(self.classes)
        return n_classes + len(self.grid) * n_classes * (n_classes - 1)

    def __iter__(self) -> Iterator[Hypothesis]:
        labels = range(len(self.classes))
        yield from self._constants()
        for test in range(len(self.grid)):
            for passed, failed in permutations(labels, 2):
                yield Stump(self.grid, self.labels, test, passed, failed)

    def _first_rule(self, state: IntArray, row: Codes, avoided: int, loss: int) -> Stump:
        _, lows, highs = self.grid._tests
        found = _first_stump(state, row, avoided, loss, self.grid._first_test, lows, highs)
        return Stump(self.grid, self.labels, *found)

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        return isinstance(hypothesis, Stump)
