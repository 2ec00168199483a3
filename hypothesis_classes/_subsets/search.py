"""Questions about boxes, rule lists and scorecards, answered by searching the sets of tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._core.hypothesis import Hypothesis
from .._core.oracle import DeadlinePassedError
from .._data.containers import slices
from .._data.grid import Grid
from .._engine.kernel_state import KernelState
from .._engine.question import Answer, Deadline, Found, Question, Solver
from .._engine.sample import MergedSample
from .._support.types import Codes, IntArray
from .cell_kernels import NO_LABEL, SOLVERS, SetQuestion, try_set
from .marking import new_marking
from .plan import SearchPlan
from .rivals import RivalRows
from .set_kernels import Tables, scan, sweep
from .shortlist import Draft, Shortlist

# Simple operations between two looks at the clock and at Ctrl-C.
_WORK_PER_CALL = 3 * 10**7
# Rows times tests in one sweep for rivals, at three bytes each.
_CELLS_PER_SWEEP = 2**24

# The member with some tests and a `choice`; with no tests, the choice is a constant's label.
MemberMaker = Callable[[tuple[int, ...], Sequence[int]], Hypothesis]


def _new_tables(plan: SearchPlan, grid: Grid, sample: MergedSample, deadline: Deadline) -> Tables:
    marking = new_marking(plan, grid, sample.rows, deadline)
    n_rows = len(sample.rows)
    n_others = plan.n_classes - 1
    gains = np.ascontiguousarray((sample.weights[:, 1:] - sample.weights[:, :1]).T)
    depth = plan.depth
    counts = np.ones((depth, plan.n_tests + 1), np.int64)
    for size in range(depth):
        if size:  # a set after a test is a later test, and a smaller set after that one
            counts[size, :-2] = np.cumsum(counts[size - 1, -2:0:-1])[::-1]
        counts[size, -2:] = size == 0, plan.sets_up_to(size) - 1
    moments = np.empty((n_others, plan.sets_up_to(max(depth - 1, 0))), np.int64)
    moments[:, 0] = gains.sum(axis=1)
    lists = np.empty((depth, n_rows + 1), np.int32)
    lists[:1] = np.append(n_rows, np.arange(n_rows))
    vectors = np.empty((n_others << depth) * (plan.n_tests + 2) + 5 * plan.n_tests, np.int64)
    return Tables(*marking, gains, counts, moments, lists, vectors, np.zeros(depth, np.int32))


@dataclass
class SearchSolver(Solver):
    """Scans a shortlist, and sweeps the whole class only if that leaves the question open."""

    _plan: SearchPlan
    _grid: Grid
    _member: MemberMaker
    _sample: MergedSample
    _capacity: int = 0  # of the next shortlist; one question, as in `minimize`, has no use for any

    def __post_init__(self) -> None:
        self._ranges = np.column_stack(self._grid._tests)
        self._shortlist = Shortlist(Draft(self._plan, 0), 0)

    def _new_state(self, enough: int) -> KernelState[SetQuestion]:
        """A question for the kernels, with no label avoided."""
        plan = self._plan
        n_others = plan.n_classes - 1
        return KernelState(
            SetQuestion,
            {
                "fails": plan.n_tests,
                "cells": n_others << plan.depth,
                "scratch": plan.scratch_size,
                "choice": 3 * plan.depth + 1,
                "found": 4 * plan.depth + 1,
            },
            kind=plan.kind,
            n_others=n_others,
            most_points=plan.most_points,
            base_loss=self._constant_losses()[0],
            avoided=NO_LABEL,
            enough=enough,
            solve_step=SOLVERS[plan.kind](),
            try_step=try_set(),
            visit_step=try_set(),
            ranges=self._ranges,
        )

    def _constant_losses(self) -> IntArray:
        return self._sample.total - self._sample.label_totals

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        state = self._new_state(question.enough)
        asked = state.record
        if question.forbidden:
            asked.avoided = question.forbidden.label
            state.arrays["fails"][:] = ~self._grid.passes(question.forbidden.row)
        constant_loss, constant = min(
            (loss, label)
            for label, loss in enumerate(self._constant_losses().tolist())
            if label != asked.avoided
        )
        found = question.known

        def reached() -> int:
            return found.loss if found else question.below

        def visit(pauses: Iterator[None], first: bool) -> None:
            """Try the constants and then some sets. For the `first` minimiser, ties count too."""
            nonlocal found
            asked.below = reached() + (first and found is not None)
            if constant_loss < asked.below:
                asked.below = constant_loss
                found = Found(self._member((), [constant]), constant_loss)
            if asked.below <= asked.enough:
                return
            for _ in pauses:
                if size := asked.found_size:
                    words = state.arrays["found"].tolist()
                    found = Found(self._member(tuple(words[:size]), words[size:]), asked.below)
                    asked.found_size = 0
                if asked.below <= asked.enough:
                    return

        listed = self._shortlist
        lower = question.lower
        try:
            visit(self._scan(state, listed.under(min(reached(), constant_loss)), deadline), False)
            if asked.below > asked.enough:
                lower = max(lower, min(reached(), listed.floor))
            asked.enough = max(question.enough, lower)
            if question.first and reached() < listed.floor:  # then every tie is on the list
                visit(self._scan(state, listed.in_class_order(reached() + 1), deadline), True)
            elif question.first or reached() > asked.enough:
                visit(self._sweep(state, self._capacity, deadline), question.first)
                if asked.below > asked.enough:
                    lower = reached()
        except DeadlinePassedError:
            return Answer(found, lower, deadline.reason)
        return Answer(found, lower)

    def rival_losses(
        self, rows: Codes, labels: IntArray, below: int, deadline: Deadline
    ) -> IntArray:
        constants = self._constant_losses()
        best, second = np.argsort(constants)[:2]
        losses: IntArray = np.minimum(constants[np.where(labels == best, second, best)], below)
        step = _CELLS_PER_SWEEP // (self._plan.n_tests + 1) + 1
        for part in slices(len(rows), step):
            state = self._new_state(-1)
            rivals = RivalRows(state.record, self._grid, rows[part], labels[part], losses[part])
            for _ in self._sweep(state, None, deadline):
                rivals.sort()
            losses[part] = rivals.losses()
        return losses

    def _scan(
        self, state: KernelState[SetQuestion], entries: IntArray, deadline: Deadline
    ) -> Iterator[None]:
        """Visit some entries of the shortlist, and yield whenever the kernel returns."""
        sample = self._sample
        while len(entries):
            deadline.check()
            state.record.work = -_WORK_PER_CALL
            done = scan(state.address, sample.rows, sample.log, *self._shortlist.arrays, entries)
            entries = entries[done:]
            yield

    def _sweep(
        self, state: KernelState[SetQuestion], capacity: int | None, deadline: Deadline
    ) -> Iterator[None]:
        """The same for every set. Given a `capacity`, a whole sweep leaves a new shortlist."""
        self.solves += 1
        tables = _new_tables(self._plan, self._grid, self._sample, deadline)
        draft = Draft(self._plan, capacity or 0)
        for size in range(1, self._plan.depth + 1):
            tables.tests[:size] = range(size)
            done = False
            while not done:
                draft.make_room()
                deadline.check()
                state.record.work = -_WORK_PER_CALL
                done, draft.count = sweep(
                    state.address, tables, size, draft.entries, draft.count, draft.floor
                )
                yield
        if capacity is not None:
            self._shortlist = Shortlist(draft, self._sample.age)
            self._capacity = draft.next_capacity()
