"""The oracle of boxes and rule lists on up to three tests."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.compiled import DEFER, CompiledOracle, CompiledSteps
from .._core.oracle import NO_CHALLENGER, Optimum
from .._data.grid import Grid
from .._engine.engine import Engine
from .._engine.kernel_state import KernelState
from .._engine.row_log import RowLog, add_step
from .._engine.sample import MergedSample
from .._engine.tree_witnesses import new_witnesses
from .._support.checks import memory_limit
from .._support.interrupts import HeldInterrupt
from .._support.lanes import padded
from .._support.types import AnyArray, Codes, IntArray
from .cell_kernels import BOXES, SCORECARDS
from .chain_search import gap_step
from .chain_tallies import Chains
from .plan import SearchPlan

# Operations, some tens of milliseconds, that compiled steps may take between visits to Python.
_WORK_PER_CALL = 10**8
_WITNESSES = 128
_MOST_BOUND_BYTES = 2**27
_MOST_PAIR_BYTES = 2**28
# Choosing the tests' rarer sides anew empties every tally, so it waits until one holds this share.
_CROWDED = 0.6
_ROWS_FOR_SIDES = 512
# From this many rows on, one sweep for them all beats a search for each.
_ROWS_FOR_A_SWEEP = 64


def _n_modes(plan: SearchPlan) -> int:
    return plan.n_classes if plan.kind == BOXES else 1


def suits_chains(plan: SearchPlan) -> bool:
    """Whether `ChainOracle` serves a class."""
    needed = 8 * padded(plan.n_tests) ** 2 * (4 * _n_modes(plan) + plan.n_classes + 1)
    fits = needed <= min(_MOST_BOUND_BYTES, memory_limit() // 4)
    return plan.kind != SCORECARDS and 1 <= plan.depth <= 3 and fits


class ChainSearch(KernelState[Chains]):
    """The memory of the compiled search, with its `log` of rows."""

    def __init__(self, plan: SearchPlan, grid: Grid):
        self._grid = grid
        self.log = RowLog(grid._tests, n_columns=grid.width)
        n_tests = plan.n_tests
        # Every row is tried on every witness. On few tests, a search soon costs less than that.
        n_witnesses = min(n_tests // 2 + 8, _WITNESSES)
        width = padded(n_tests)
        tally = (plan.n_classes + 1) * width
        gains = (plan.n_classes - 1) * width
        n_modes = _n_modes(plan)
        n_pairs = width * (width + 1) // 2 if plan.depth > 2 else width
        n_slots = max(min(n_pairs, min(_MOST_PAIR_BYTES, memory_limit() // 4) // (8 * gains)), 1)
        always = width + n_tests
        super().__init__(
            Chains,
            {
                "singles": (width + 1) * tally,
                "singles_seen": width + 1,
                "pairs": (n_slots + 1) * gains,
                "slots": 3 * n_slots,
                "first_bounds": n_modes * 2 * width,
                "second_bounds": n_modes * (2 * width) ** 2,
                "outcomes": width,
                "region": tally,
                "sides": tally,
                "exits": 8 * width,
            },
            n_tests=n_tests,
            width=width,
            always=always,
            n_classes=plan.n_classes,
            depth=plan.depth,
            n_modes=n_modes,
            n_slots=n_slots,
            log=self.log.address,
            witnesses=new_witnesses(self.log.arrays["ranges"], 3, n_witnesses).words,
            # At first the failing sides, but for the padding, which no row passes.
            rare=np.r_[: n_tests + 1, always + 1 : 2 * width, always],
            work=-_WORK_PER_CALL,
        )
        self.log.record.reader = self.address

    def extend(self, rows: Codes, labels: AnyArray, weights: IntArray) -> None:
        """Add rows. Whenever the log grows, see whether the rarer sides are still the rarer."""
        if not self.log.extend(rows, labels, weights):
            return
        some = self.log["codes"][:: len(self.log) // _ROWS_FOR_SIDES + 1]
        passing = self._grid.passes(some).mean(axis=0)
        rare, width = self.arrays["rare"][: len(passing)], self.record.width
        if (np.where(rare >= width, passing, 1 - passing) > _CROWDED).any():
            with HeldInterrupt():
                rare[:] = rare % width + width * (passing < 0.5)
                for name in ("singles", "singles_seen", "slots"):
                    self.arrays[name][:] = 0
                self.record.n_tallied = 0


@dataclass(eq=False)
class ChainOracle(CompiledOracle):
    """Finds gaps in compiled steps. Members, whose ties follow a rule, come from an `Engine`.

    The compiled search is set up for the first gap. It then takes every row, and passes them on
    when the engine is next asked.
    """

    _plan: SearchPlan
    _grid: Grid
    _engine: Engine
    _sample: MergedSample
    _search: ChainSearch | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._plan, self._grid, self._caught_up(), self._sample
        return type(self), arguments, {"time_limit": self.time_limit}

    @cached_property
    def steps(self) -> CompiledSteps:  # type: ignore[override]
        """The compiled steps. Their searches draw on an allowance of work, and then defer."""
        search = ChainSearch(self._plan, self._grid)
        positions, labels, weights = self._sample.log.T
        search.log.require_room(len(labels))
        search.extend(self._sample.rows[positions], labels, weights)
        self._search = search
        cost = 2 * self._plan.n_tests + 8 * _WITNESSES
        return CompiledSteps(add_step(), gap_step(), search.log.words, cost)

    def _caught_up(self) -> Engine:
        age = self._sample.age
        if self._search and age < len(log := self._search.log):
            with HeldInterrupt():
                self._sample.add(log["codes"][age:], log["labels"][age:], log["weights"][age:])
        self._engine.time_limit = self.time_limit
        return self._engine

    # As in the engine, one row is a batch for `add_many`, which grows the log if it must.
    add = add_deferred = Engine.add

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        (self._search.extend if self._search else self._sample.add)(rows, labels, weights)

    def best(self) -> Optimum:
        return self._caught_up().best()

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum | None:
        return self._caught_up().best_avoiding(row, label)

    def gap_deferred(self, row: AnyArray, low: int, high: int) -> int:
        assert self._search
        record = self._search.record
        position = 0
        while True:
            with HeldInterrupt():
                record.work = -_WORK_PER_CALL
                record.resume_at = position
                gap = self._gap_step(row, low, high)
            if gap != DEFER:
                return gap
            if self.time_limit is not None:  # the engine watches the clock
                return self._caught_up().gap(row, low, high)
            position = record.paused_at

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        if len(rows) < _ROWS_FOR_A_SWEEP:
            return super().gaps(rows, high)
        return self._caught_up().gaps(rows, high)

    def counts(self) -> dict[str, int]:
        counts = self._engine.counts()
        if self._search:
            counts["solves"] += self._search.record.searches
            counts["solves_avoided"] += self._search.record.answered_at_once
        return counts
