"""Which search answers: tallies or sorted columns. The answers are the same.

Sorted columns solve a fine grid sooner, once. Tallies grow with a power of the tests, but they
last, so a stream's next row costs them little however many labels it has.

Tallies are the default. Sorted columns take over on a grid with more than 4 tests a column, if it
has over 1,500 tests, or over 256 and over 40 a column, or if its tallies would not fit in memory.
A stream moves back to tallies, if they take under 1 GB, once its labels make them quicker.
"""

from contextlib import suppress
from math import inf

import numpy as np

from .._core.compiled import DEFER, CompiledOracle, CompiledSteps
from .._core.oracle import NO_CHALLENGER, Optimum, Oracle
from .._data.grid import Grid
from .._support.checks import ClassTooLargeError, memory_limit
from .._support.interrupts import HeldInterrupt
from .._support.jit import step_function
from .._support.types import AnyArray, Codes, IntArray, Pointer
from .oracle import TreeOracle, TreeSettings
from .sorted.oracle import SortedOracle
from .tallies.oracle import TallyOracle
from .tallies.worker import Sizes
from .workers import Shape

# A stream moves to tallies only if they take less than this.
_MOST_TALLY_BYTES = 2**30


def n_tested_columns(grid: Grid) -> int:
    """The columns that have tests."""
    return len(set(grid._first_test.tolist())) - 1


def can_sort(grid: Grid) -> bool:
    """Whether columns have enough tests that sorting them can pay."""
    return len(grid) > 4 * n_tested_columns(grid)


def starts_sorted(grid: Grid, shape: Shape) -> bool:
    """Whether the grid is finer than the default one, or wide, or too large to tally."""
    large = len(grid) > min(max(40 * n_tested_columns(grid), 256), 1500)
    return (large or Sizes(shape).least_bytes > memory_limit()) and can_sort(grid)


def open_oracle(settings: TreeSettings) -> Oracle:
    """An oracle with an empty sample."""
    if not starts_sorted(settings.grid, settings.shape):
        return TallyOracle(settings)
    if Sizes(settings.shape).least_bytes > min(memory_limit(), _MOST_TALLY_BYTES):
        return SortedOracle(settings)
    return SwitchingOracle(settings)


def rows_worth_tallies(shape: Shape, n_columns: int) -> float:
    """The labels from which a stream's row is quicker by tallies, by rough fits of nanoseconds."""
    n_tests, n_classes, depth = shape[:3]
    by_tallies = n_classes * float(n_tests) ** depth / (80 if depth > 1 else 4)
    a_label = 3 * n_columns * (n_columns * (6 * n_columns) ** (depth - 2) if depth > 1 else 1)
    return float((by_tallies - 10**5) / a_label)  # a sorted search costs 10⁵ + labels × a_label


@step_function
def _defer(_state: Pointer, _row: Pointer, _first: int, _second: int) -> int:
    return DEFER


class SwitchingOracle(CompiledOracle):
    """Starts on sorted columns, and moves to tallies once a stream would gain by it.

    Until then its compiled steps only hand each row back to Python.
    """

    def __init__(self, settings: TreeSettings):
        self._inner: TreeOracle = SortedOracle(settings)
        self._enough_rows = rows_worth_tallies(settings.shape, n_tested_columns(settings.grid))
        self.steps = CompiledSteps(_defer(), _defer(), np.zeros(1, np.int64), 1)

    def _current(self) -> Oracle:
        self._inner.time_limit = self.time_limit
        return self._inner

    def _streaming(self) -> Oracle:
        """The oracle for a stream, which comes one row at a time."""
        old = self._inner
        if isinstance(old, SortedOracle) and len(old.sample) >= self._enough_rows:
            tallies = TallyOracle(old.settings)
            tallies.time_limit = self.time_limit
            tallies.other_counts.update(old.counts())
            with suppress(ClassTooLargeError):  # then the sorted columns stay
                tallies.add_many(*old.sample.rows())
                with HeldInterrupt():
                    self._inner = tallies
                    self.steps = tallies.steps
            self._enough_rows = inf
        return self._current()

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        self._streaming().add(row, label, weight)

    def gap(self, row: AnyArray, low: int = -1, high: int = NO_CHALLENGER) -> int:
        return self._streaming().gap(row, low, high)

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        self._current().add_many(rows, labels, weights)

    def best(self) -> Optimum:
        return self._current().best()

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum | None:
        return self._current().best_avoiding(row, label)

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        return self._current().gaps(rows, high)

    def counts(self) -> dict[str, int]:
        return self._inner.counts()
