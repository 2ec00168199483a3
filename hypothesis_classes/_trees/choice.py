"""Which search answers: tallies or sorted columns. The answers are the same.

Sorted columns solve a fine grid sooner, once. Tallies grow with a power of the tests, but they
last, so a stream's next row costs them little however many labels it has.
"""

import numpy as np

from .._core.compiled import DEFER, CompiledOracle, CompiledSteps
from .._core.oracle import NO_CHALLENGER, Optimum, Oracle
from .._data.grid import Grid
from .._support.checks import memory_limit
from .._support.interrupts import HeldInterrupt
from .._support.jit import step_function
from .._support.threads import thread_count
from .._support.types import AnyArray, Codes, IntArray, Pointer
from .factory import TreeFactory
from .log import RowLog
from .oracle import TallyOracle, require_log_room
from .sorted.oracle import SortedOracle, require_sorted_room
from .workspace import Shape

# A stream moves to tallies only if they take less than this.
_MOST_TALLY_BYTES = 2**30


def _n_columns(grid: Grid) -> int:
    return int(np.count_nonzero(np.diff(grid._first_test)))


def tally_bytes(shape: Shape) -> int:
    """The least memory of the search over tallies."""
    return shape.least_bytes(thread_count() + 1)


def can_sort(grid: Grid) -> bool:
    """Whether columns have enough tests that sorting them can pay."""
    return len(grid) > 4 * _n_columns(grid)


def starts_sorted(grid: Grid, shape: Shape) -> bool:
    """Whether the grid is finer than the default one, or wide, or too large to tally."""
    fine = len(grid) > max(40 * _n_columns(grid), 256)
    return can_sort(grid) and (fine or len(grid) > 1500 or tally_bytes(shape) > memory_limit())


def open_oracle(factory: TreeFactory, shape: Shape) -> Oracle:
    """An oracle with an empty sample."""
    if not starts_sorted(factory.grid, shape):
        return TallyOracle(factory, shape)
    if tally_bytes(shape) > min(memory_limit(), _MOST_TALLY_BYTES):
        return SortedOracle(factory, shape)
    return SwitchingOracle(factory, shape)


def require_room(grid: Grid, shape: Shape, n_rows: int) -> None:
    """Refuse a batch of labelled rows that a new oracle would refuse."""
    if starts_sorted(grid, shape):
        require_sorted_room(n_rows, _n_columns(grid), shape.depth)
    else:
        require_log_room(RowLog(grid._tests), n_rows)


def rows_worth_tallies(shape: Shape, n_columns: int) -> float:
    """The labels from which a stream's row is quicker by tallies, by rough fits of nanoseconds."""
    n_tests, n_classes, depth, _ = shape
    tallies = n_classes * float(n_tests) ** depth / (80 if depth > 1 else 4)
    a_label = 3 * n_columns * (n_columns * (6 * n_columns) ** (depth - 2) if depth > 1 else 1)
    return float((tallies - 10**5) / a_label)


@step_function
def _defer(_state: Pointer, _row: Pointer, _first: int, _second: int) -> int:
    return DEFER


class SwitchingOracle(CompiledOracle):
    """Starts on sorted columns, and moves to tallies once a stream would gain by it."""

    def __init__(self, factory: TreeFactory, shape: Shape) -> None:
        self._factory, self._shape = factory, shape
        self._inner: SortedOracle | TallyOracle = SortedOracle(factory, shape)
        self._enough_rows = rows_worth_tallies(shape, _n_columns(factory.grid))
        self.steps = CompiledSteps(_defer(), _defer(), np.zeros(1, np.int64), 1)

    @property
    def time_limit(self) -> float | None:
        """That of the oracle in use."""
        return self._inner.time_limit

    @time_limit.setter
    def time_limit(self, seconds: float | None) -> None:
        self._inner.time_limit = seconds

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        self._streaming().add(row, label, weight)

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        self._inner.add_many(rows, labels, weights)

    def best(self) -> Optimum:
        return self._inner.best()

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum:
        return self._inner.best_avoiding(row, label)

    def compare(self, row: AnyArray) -> tuple[Optimum, Optimum | None, int]:
        return self._streaming().compare(row)

    def gap(self, row: AnyArray, low: int = -1, high: int = NO_CHALLENGER) -> int:
        return self._streaming().gap(row, low, high)

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        return self._inner.gaps(rows, high)

    def counts(self) -> dict[str, int]:
        return self._inner.counts()

    def _streaming(self) -> Oracle:
        """The oracle for a stream, which comes one row at a time."""
        inner = self._inner
        if isinstance(inner, SortedOracle) and len(inner.sample) >= self._enough_rows:
            tallies = TallyOracle(self._factory, self._shape)
            tallies.time_limit = inner.time_limit
            if tallies.has_memory_for(len(inner.sample)):
                tallies.add_many(*inner.sample.rows())
                tallies.earlier_counts.update(inner.counts())
                with HeldInterrupt():
                    self._inner, self.steps = tallies, tallies.steps
            self._enough_rows = np.inf
        return self._inner
