"""The oracle behind stumps and intervals: its memory, and the choice among equal losses."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from .._core.base import GridClass
from .._core.compiled import CompiledOracle, CompiledSteps
from .._core.hypothesis import Constant, Hypothesis
from .._core.oracle import Optimum
from .._data.cells import read_only
from .._support.checks import HOPELESS_SECONDS, ClassTooLargeError, require_memory
from .._support.types import AnyArray, IntArray
from . import kernels

NO_LABEL = -1


class ColumnPlan:
    """Where everything lies in the kernels' state, for the columns in `kinds`."""

    def __init__(self, owner: GridClass, kinds: Mapping[int, int], n_runs: int, advice: str):
        n_classes = len(owner.classes)
        self.header = [0] * kernels.HEADER
        self.header[kernels.N_COLUMNS] = len(kinds)
        self.header[kernels.N_CLASSES] = n_classes
        self.header[kernels.N_RUNS] = n_runs
        self.length = kernels.HEADER + len(kinds) * kernels.RECORD
        self.header[kernels.CLASS_TOTALS] = self._reserve(n_classes)
        self.header[kernels.SCRATCH] = self._reserve(2 * n_classes + 2 * n_runs)
        pairs = n_classes * (n_classes - 1) // 2
        node = 2 * n_runs**2 if n_runs else kernels.STUMP_NODE
        self.records = []
        self.cost = 100
        for source, kind in kinds.items():
            n_codes = owner.grid._columns[source].n_codes
            depth = (n_codes - 1).bit_length()
            record = [0] * kernels.RECORD
            record[kernels.SOURCE], record[kernels.KIND] = source, kind
            record[kernels.N_CODES], record[kernels.LEAVES] = n_codes, 2**depth
            record[kernels.TALLY] = self._reserve(n_codes * n_classes)
            record[kernels.BOUNDS] = self._reserve(n_codes * n_classes)
            record[kernels.TREES] = self._reserve(pairs * 2 * 2**depth * node)
            # Past this many labels, rebuilding a column is cheaper than replaying them.
            record[kernels.LOG_SIZE] = n_codes * n_classes // (depth + 1) + 1
            record[kernels.LOG] = self._reserve(2 * record[kernels.LOG_SIZE])
            self.records.append(record)
            self.cost += 4 * pairs * (depth + 1) * node * max(n_runs, 1)
        self._advice = advice
        self._what = f"{type(owner).__name__} on {len(owner.grid)} tests and {n_classes} classes"
        require_memory(8 * self.length, self._what, advice)

    def require_time(self, n_rows: int) -> None:
        """Refuse the gaps of so many rows, each of which may read every pair of labels."""
        if n_rows * self.cost > 10**9 * HOPELESS_SECONDS:
            raise ClassTooLargeError(
                f"{self._what} would take many hours to score {n_rows:,} rows: {self._advice}"
            )

    def _reserve(self, length: int) -> int:
        self.length += length
        return self.length - length


class ColumnOracle(CompiledOracle):
    """Finds least losses in the kernels; a subclass names the first rule that has one."""

    def __init__(self, owner: GridClass, plan: ColumnPlan) -> None:
        self.owner, n_classes = owner, len(owner.classes)
        state = np.zeros(plan.length, np.int64)
        fields = [*plan.header, *(field for record in plan.records for field in record)]
        state[: len(fields)] = fields
        if plan.header[kernels.N_RUNS]:
            refresh, read = kernels.refresh_runs(), kernels.read_runs()
        else:
            refresh, read = kernels.refresh_stumps(), kernels.read_stumps()
        state[kernels.REFRESH], state[kernels.READ] = refresh, read
        self.steps = CompiledSteps(kernels.add_step(), kernels.gap_step(), state, plan.cost)
        self._floors = state[kernels.HEADER + kernels.FLOOR : len(fields) : kernels.RECORD]
        self._class_totals = state[plan.header[kernels.CLASS_TOTALS] :][:n_classes]
        self._tallies = [
            (r[kernels.SOURCE], state[r[kernels.TALLY] : r[kernels.BOUNDS]].reshape(-1, n_classes))
            for r in plan.records
        ]
        self._no_row = np.zeros(owner.grid.width, np.int32)
        self._best: tuple[int, Optimum] | None = None

    @abstractmethod
    def first_rule(self, row: AnyArray, avoided: int, loss: int, gain: int) -> Hypothesis:
        """The first rule that avoids the label, loses `loss` and so gets `gain` right."""

    def tallies_within(self, loss: int) -> list[tuple[int, IntArray]]:
        """Each column that may hold a rule of that loss, with its codes × classes weights."""
        return [self._tallies[i] for i, floor in enumerate(self._floors.tolist()) if floor <= loss]

    def best(self) -> Optimum:
        total = self.steps.state.item(kernels.TOTAL)
        if self._best is None or self._best[0] != total:
            self._best = total, self.best_avoiding(self._no_row, NO_LABEL)
        return self._best[1]

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum:
        loss = kernels.least_loss(self.steps.state, read_only(row), label)
        gain = self.steps.state.item(kernels.TOTAL) - loss
        for constant, weight in enumerate(self._class_totals.tolist()):
            if weight == gain and constant != label:
                return Optimum(Constant(self.owner.grid, self.owner.labels, constant), loss)
        return Optimum(self.first_rule(row, label, loss, gain), loss)
