"""What stumps and intervals share in Python: the kernels' memory, and the oracle that owns it."""

from abc import abstractmethod

import numpy as np

from .._core.base import GridClass
from .._core.compiled import CompiledOracle, CompiledSteps
from .._core.hypothesis import Constant, Hypothesis
from .._core.oracle import NO_LABEL, Optimum, Oracle
from .._data.cells import read_only
from .._data.columns import Column, OrderedColumn
from .._support.checks import HOPELESS_SECONDS, ClassTooLargeError, require_memory
from .._support.types import AnyArray, Codes, IntArray
from .kernels import (
    BOUNDS,
    CATEGORIES,
    CATEGORIES_AND_MISSING,
    CLASS_TOTALS,
    DEPTH,
    HEADER,
    KIND,
    LEAVES,
    LOG,
    LOG_SIZE,
    N_CLASSES,
    N_CODES,
    N_COLUMNS,
    N_RUNS,
    READ,
    RECORD,
    REFRESH,
    SCRATCH,
    SOURCE,
    STUMP_NODE,
    TALLY,
    THRESHOLDS,
    TOTAL,
    TREES,
    add_step,
    gap_step,
    least_loss,
    read_runs,
    read_stumps,
    refresh_runs,
    refresh_stumps,
)


def _kind(column: Column) -> int:
    if isinstance(column, OrderedColumn):
        return THRESHOLDS
    return CATEGORIES_AND_MISSING if column.splits_on_missing else CATEGORIES


class ColumnPlan:
    """Lays out the kernels' state, and refuses one that is too large for memory or for a pool.

    The result is the state's first `fields`, its `length`, and the `cost` of one step. A class
    does not keep its plan, since a pickle may meet other kernels.
    """

    def __init__(self, owner: "ColumnClass", n_rows: int = 0):
        n_runs = owner._n_runs
        columns = {
            source: column
            for source, column in enumerate(owner.grid._columns)
            if column.n_codes > 1 and (not n_runs or _kind(column) == THRESHOLDS)
        }
        n_classes = len(owner.classes)
        self.length = HEADER + len(columns) * RECORD
        # As objects, since a refused plan's offsets may pass 64 bits.
        self.fields = header = np.zeros(self.length, object)
        header[N_COLUMNS] = len(columns)
        header[N_CLASSES] = n_classes
        header[N_RUNS] = n_runs
        header[CLASS_TOTALS] = self._reserve(n_classes)
        header[SCRATCH] = self._reserve(2 * n_classes + 2 * n_runs)
        # The words in one node of every tree of a column. Runs have a tree for each ordered pair.
        node = n_classes * (n_classes - 1) // 2 * (2 * n_runs**2 or STUMP_NODE)
        self.cost = 100
        for record, source in zip(header[HEADER:].reshape(-1, RECORD), columns, strict=True):
            n_codes = columns[source].n_codes
            depth = (n_codes - 1).bit_length()
            record[SOURCE] = source
            record[KIND] = _kind(columns[source])
            record[N_CODES] = n_codes
            record[DEPTH] = depth
            record[LEAVES] = 2**depth
            record[TALLY] = self._reserve(n_codes * n_classes)
            record[BOUNDS] = self._reserve(n_codes * n_classes)
            record[TREES] = self._reserve(2 * 2**depth * node)
            # Past this many labels, rebuilding a column is cheaper than replaying them.
            record[LOG_SIZE] = n_codes * n_classes // (depth + 1) + 1
            record[LOG] = self._reserve(2 * record[LOG_SIZE])
            self.cost += 4 * (depth + 1) * node * max(n_runs, 1)
        what = f"{type(owner).__name__} on {len(owner.grid)} tests and {n_classes} classes"
        advice = "lower count, bins or classes" if n_runs else "use fewer bins or classes"
        require_memory(8 * self.length, what, advice)
        if n_rows * self.cost > 10**9 * HOPELESS_SECONDS:
            raise ClassTooLargeError(
                f"{what} would take many hours to score {n_rows:,} rows: {advice}"
            )

    def _reserve(self, length: int) -> int:
        """Add an area to the state, and return its offset."""
        self.length += length
        return self.length - length


class ColumnClass(GridClass):
    """The constants, and rules that each read one column."""

    _n_runs = 0  # the most runs of codes in a union of intervals, or 0 for stumps

    @abstractmethod
    def _first_rule(self, state: IntArray, row: Codes, avoided: int, loss: int) -> Hypothesis:
        """The first rule that has the `loss` just given by `least_loss`, which no constant has."""

    def _check_size(self, n_rows: int, rows: AnyArray | None) -> None:
        ColumnPlan(self, n_rows)

    def oracle(self) -> Oracle:
        """Open an oracle with an empty sample."""
        return _ColumnOracle(self)


class _ColumnOracle(CompiledOracle):
    """The kernels find a least loss, and the class then names the first rule that has it."""

    def __init__(self, owner: ColumnClass):
        plan = ColumnPlan(owner)
        state = np.zeros(plan.length, np.int64)
        state[: len(plan.fields)] = plan.fields
        state[REFRESH] = refresh_runs() if state[N_RUNS] else refresh_stumps()
        state[READ] = read_runs() if state[N_RUNS] else read_stumps()
        self.steps = CompiledSteps(add_step(), gap_step(), state, plan.cost)
        self._owner = owner
        self._class_totals = state[state[CLASS_TOTALS] :][: len(owner.classes)]
        self._any_row = np.zeros(owner.grid.width, np.int32)
        self._best: tuple[int, Optimum] | None = None  # with the sample's weight at that time

    def best(self) -> Optimum:
        total = self.steps.state.item(TOTAL)
        if self._best is None or self._best[0] != total:
            self._best = total, self.best_avoiding(self._any_row, NO_LABEL)
        return self._best[1]

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum:
        state = self.steps.state
        row = read_only(row)
        loss = least_loss(state, row, label)
        correct = state.item(TOTAL) - loss
        for constant, weight in enumerate(self._class_totals.tolist()):
            if weight == correct and constant != label:
                return Optimum(Constant(self._owner.grid, self._owner.labels, constant), loss)
        return Optimum(self._owner._first_rule(state, row, label, loss), loss)
