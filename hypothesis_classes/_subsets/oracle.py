"""The oracles of the searched classes."""

from functools import cached_property
from typing import Any

import numpy as np

from .._core.compiled import DEFER, CompiledOracle, CompiledSteps, _step
from .._core.oracle import NO_CHALLENGER, Optimum
from .._data.cells import read_only
from .._data.grid import Grid
from .._engine.engine import Engine
from .._engine.sample import MergedSample
from .._support.checks import memory_limit, require_memory
from .._support.interrupts import HeldInterrupt
from .._support.lanes import LANES, address_of, aligned, padded
from .._support.records import field_in, record_in, words_in
from .._support.types import AnyArray, Codes, IntArray
from .cell_kernels import BOXES, SCORECARDS
from .chain_search import gap_step
from .chain_tallies import Chains, Witness, add_step
from .plan import SearchPlan

# Operations, some tens of milliseconds, that compiled steps may take between visits to Python.
_WORK_PER_CALL = 10**8
_WITNESSES = 128
_FIRST_CAPACITY = 64
_MOST_BOUND_BYTES, _MOST_PAIR_BYTES = 2**27, 2**28
# Choosing the tests' rarer sides anew empties every tally, so it waits until one holds this share.
_CROWDED = 0.6
# From this many rows on, one sweep for them all beats a search for each.
_ROWS_FOR_A_SWEEP = 64


def _n_modes(plan: SearchPlan) -> int:
    return plan.n_classes if plan.kind == BOXES else 1


def suits_chains(plan: SearchPlan) -> bool:
    """Whether `ChainOracle` serves a class."""
    needed = 8 * padded(plan.n_tests) ** 2 * (4 * _n_modes(plan) + plan.n_classes + 1)
    fits = needed <= min(_MOST_BOUND_BYTES, memory_limit() // 4)
    return plan.kind != SCORECARDS and 1 <= plan.depth <= 3 and fits


class ChainSearch:
    """Owns the arrays that the kernels reach through a `Chains` record."""

    def __init__(self, plan: SearchPlan, grid: Grid) -> None:
        width, classes, modes = padded(plan.n_tests), plan.n_classes, _n_modes(plan)
        affordable = min(_MOST_PAIR_BYTES, memory_limit() // 4) // (8 * width * (classes - 1))
        n_slots = max(min(width * (width + 1) // 2 if plan.depth > 2 else width, affordable), 1)
        ranges = np.tile(np.array([0, -(2**31), 2**31], np.int64), (width, 1))
        ranges[: plan.n_tests] = np.column_stack(grid._tests)
        witnesses = np.zeros((classes + _WITNESSES + 1, words_in(Witness)), np.int64)
        for name in ("first_label", "second_label", "third_label", "last_label"):
            field_in(witnesses, Witness, name)[:classes] = np.arange(classes)
        self._grid, self.state = grid, np.zeros(words_in(Chains), np.int64)
        self.record = record = record_in(self.state, Chains)
        record.width, record.n_columns, record.n_classes = width, grid.width, classes
        record.depth, record.n_modes, record.n_slots = plan.depth, modes, n_slots
        record.n_witnesses, record.work = len(witnesses) - 1, -_WORK_PER_CALL
        self._arrays: dict[str, AnyArray] = {}
        self._attach(
            ranges=ranges,
            rare=np.append(np.arange(width, dtype=np.int64), 2 * width - 1),
            singles=aligned(width + 1, classes + 1, width),
            singles_seen=aligned(width + 1),
            pairs=aligned(n_slots + 1, classes - 1, width),
            slots=aligned(n_slots, 3),
            first_bounds=aligned(modes, 2 * width),
            second_bounds=aligned(modes, 2 * width, 2 * width),
            witnesses=witnesses,
            outcomes=aligned(width // LANES),
            region=aligned(classes + 1, width),
            sides=aligned(classes, width),
            exits=aligned(8, width),
            **self._row_arrays(0),
        )

    def _attach(self, **arrays: AnyArray) -> None:
        self._arrays |= arrays
        for name, array in arrays.items():
            setattr(self.record, name, address_of(array))

    def _row_arrays(self, capacity: int) -> dict[str, AnyArray]:
        width = self.record.width
        return {
            "codes": np.zeros((capacity, self.record.n_columns), np.int32),
            "labels": np.zeros(capacity, np.int64),
            "weights": np.zeros(capacity, np.int64),
            "by_row": np.zeros((capacity, width // LANES), np.uint8),
            "by_literal": np.zeros((capacity // 64, 2 * width), np.int64),
        }

    def rows_from(self, start: int) -> tuple[Codes, IntArray, IntArray]:
        """The later rows, with their labels and weights."""
        part, arrays = slice(start, self.record.n_rows), self._arrays
        return arrays["codes"][part], arrays["labels"][part], arrays["weights"][part]

    def extend(self, rows: Codes, labels: AnyArray, weights: IntArray) -> None:
        """Add rows, growing to fit."""
        record, start = self.record, self.record.n_rows
        stop, grows = start + len(rows), start + len(rows) > record.capacity
        with HeldInterrupt():
            if grows:
                capacity = -(-max(stop, 2 * start, _FIRST_CAPACITY) // 64) * 64
                larger = self._row_arrays(capacity)
                for name, array in larger.items():
                    array[: len(self._arrays[name])] = self._arrays[name]
                self._attach(**larger)
                record.capacity = capacity
            record.n_rows = stop
            added = self.rows_from(start)
            added[0][:], added[1][:], added[2][:] = rows, labels, weights
            if grows:
                self._choose_rare_sides()

    def _choose_rare_sides(self) -> None:
        """Only speed depends on the choice, so some rows suffice."""
        rows, rare, width = self.rows_from(0)[0], self._arrays["rare"], self.record.width
        passing = self._grid.passes(rows[:: len(rows) // 512 + 1]).mean(axis=0)
        tests = np.arange(len(passing))
        if (np.where(rare[tests] >= width, passing, 1 - passing) > _CROWDED).any():
            rare[tests] = tests + width * (passing < 0.5)
            for name in ("singles", "singles_seen", "slots"):
                self._arrays[name][:] = 0
            self.record.n_tallied = 0


class ChainOracle(CompiledOracle):
    """Finds gaps in compiled steps. Members, whose ties follow a rule, come from an `Engine`.

    The compiled search is set up for the first gap. It then takes every row, and passes them on
    when the engine is next asked.
    """

    def __init__(self, plan: SearchPlan, grid: Grid, engine: Engine, sample: MergedSample) -> None:
        self._plan, self._grid, self._engine, self._sample = plan, grid, engine, sample

    def __getstate__(self) -> dict[str, Any]:
        self._caught_up()
        return {name: part for name, part in vars(self).items() if name not in ("_search", "steps")}

    @cached_property
    def _search(self) -> ChainSearch:
        search, (positions, labels, weights) = (
            ChainSearch(self._plan, self._grid),
            self._sample.log.T,
        )
        row_bytes = 8 * self._grid.width + 16 + 3 * search.record.width // 8
        what = f"a stream of {len(labels):,} rows on {self._plan.n_tests} tests"
        require_memory(len(labels) * row_bytes, what, "use fewer bins or rows")
        search.extend(self._sample.rows[positions], labels, weights)
        return search

    @cached_property
    def steps(self) -> CompiledSteps:  # type: ignore[override]
        """The compiled steps. Their searches draw on an allowance of work, and then defer."""
        cost = 2 * self._plan.n_tests + 8 * _WITNESSES
        return CompiledSteps(add_step(), gap_step(), self._search.state, cost)

    def _caught_up(self) -> Engine:
        if "_search" in vars(self) and self._sample.age < self._search.record.n_rows:
            with HeldInterrupt():
                self._sample.add(*self._search.rows_from(self._sample.age))
        self._engine.time_limit = self.time_limit
        return self._engine

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        self.add_many(row[None], np.array([label], np.int32), np.array([weight], np.int64))

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        if "_search" in vars(self):
            self._search.extend(rows, labels, weights)
        else:
            self._sample.add(rows, labels, weights)

    def add_deferred(self, row: AnyArray, label: int, weight: int) -> None:
        self.add(row, label, weight)

    def best(self) -> Optimum:
        return self._caught_up().best()

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum | None:
        return self._caught_up().best_avoiding(row, label)

    def gap_deferred(self, row: AnyArray, low: int, high: int) -> int:
        record, position = self._search.record, 0
        while True:
            with HeldInterrupt():
                record.work, record.resume_at = -_WORK_PER_CALL, position
                gap = _step(self.steps.gap, self.steps.state, read_only(row), low, high)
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
        if "_search" in vars(self):
            counts["solves"] += self._search.record.searches
            counts["solves_avoided"] += self._search.record.answered_at_once
        return counts
