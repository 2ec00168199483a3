"""Questions about boxes, rule lists and scorecards, answered by searching the sets of tests."""

import functools
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from .._core.hypothesis import Hypothesis
from .._core.oracle import DeadlinePassedError
from .._data.grid import Grid
from .._engine.question import Answer, Deadline, Found, Question, Solver
from .._engine.sample import MergedSample
from .._support.types import AnyArray, Codes, IntArray
from . import cell_kernels as kernels
from .cell_kernels import AVOIDED, BASE, BELOW, CELLS, FOUND_SIZE, WORK
from .marking import new_marking
from .plan import SearchPlan
from .rivals import Rivals
from .set_kernels import Link, Tables, scan, sweep
from .shortlist import Draft, Shortlist

# Simple operations between two looks at the clock and at Ctrl-C.
_WORK_PER_CALL = 3 * 10**7
# Rows times tests in one sweep for rivals, at three bytes each.
_CELLS_PER_SWEEP = 2**24


class _Searched(Protocol):
    """What the search needs of a `SubsetClass`."""

    grid: Grid
    _plan: SearchPlan

    def _constant(self, label: int) -> Hypothesis: ...

    def _member(self, tests: tuple[int, ...], choice: Sequence[int]) -> Hypothesis: ...


def _new_link(plan: SearchPlan, base: int, avoided: int, fails: AnyArray, enough: int) -> Link:
    others = plan.n_classes - 1
    scratch = CELLS + (others << plan.depth)
    state = np.zeros(scratch + plan.scratch_size, np.int64)
    state[kernels.KIND], state[kernels.POINTS] = plan.kind, plan.most_points
    state[kernels.OTHERS], state[kernels.SCRATCH] = others, scratch
    state[BASE], state[AVOIDED] = base, avoided
    steps = kernels.try_set(), kernels.bound_set()
    views = state[BELOW:], state[WORK:], state[CELLS:]
    tests, boxes = np.zeros(plan.depth, np.int32), plan.kind == kernels.BOXES
    return Link(*steps, state, *views, tests, fails, avoided, enough, base, others, boxes)


def _new_tables(
    plan: SearchPlan, grid: Grid, rows: Codes, weights: IntArray, deadline: Deadline
) -> Tables:
    marking = new_marking(plan, grid, rows, deadline)
    n_rows, others = len(rows), plan.n_classes - 1
    gains = np.ascontiguousarray((weights[:, 1:] - weights[:, :1]).T)
    counts = np.zeros((plan.depth, plan.n_tests + 1), np.int64)
    counts[:1] = 1
    for size in range(plan.depth):
        if size:  # a set after a test is a later test, and a smaller set after that one
            counts[size, :-2] = np.cumsum(counts[size - 1, -2:0:-1])[::-1]
        counts[size, -1] = plan.sets_up_to(size) - 1
    moments = np.empty((others, plan.sets_up_to(max(plan.depth - 1, 0))), np.int64)
    moments[:, 0] = gains.sum(axis=1)
    lists = np.empty((plan.depth, n_rows + 1), np.int32)
    lists[:1, 0], lists[:1, 1:] = n_rows, np.arange(n_rows)
    vectors = np.empty((others << plan.depth) * (plan.n_tests + 2) + 5 * plan.n_tests, np.int64)
    return Tables(*marking, gains, counts, moments, lists, vectors)


@functools.cache
def _compile() -> None:
    """Call the kernels with nothing to do."""
    plan, nothing = SearchPlan(kernels.BOXES, 1, 2, 1, 0), np.empty(0, np.int64)
    link, listed = _new_link(plan, 0, -1, np.zeros(1, np.int8), 0), Draft(plan, 0).entries
    link.work[0], table = 1, np.empty((0, 2), np.int64)
    tables = _new_tables(plan, Grid([[0.0]]), np.empty((0, 1), np.int32), table, Deadline(None))
    sweep(link, tables, 1, listed, 0, 0)
    sample = table.astype(np.int32), table, nothing, nothing, nothing
    scan(link, sample, listed, nothing, table, nothing)


def _resume(link: Link, deadline: Deadline) -> None:
    """Allow a kernel some more work."""
    deadline.check()
    link.work[0] = -_WORK_PER_CALL


class _Attempt:
    """The progress on one question."""

    def __init__(self, owner: _Searched, sample: MergedSample, question: Question) -> None:
        self._owner, self._below, self.found = owner, question.below, question.known
        avoided, fails = -1, np.zeros(len(owner.grid), np.int8)
        if question.forbidden is not None:
            avoided, fails[:] = question.forbidden.label, ~owner.grid.passes(question.forbidden.row)
        losses = [sample.total - right for right in sample.label_totals.tolist()]
        self._constant = min((loss, label) for label, loss in enumerate(losses) if label != avoided)
        self.link = _new_link(owner._plan, losses[0], avoided, fails, question.enough)

    @property
    def satisfied(self) -> bool:
        """Whether the visit has met a member that is good enough to stop at."""
        return bool(self.link.below[0] <= self.link.enough)

    @property
    def reached(self) -> int:
        """The loss that a member must beat."""
        return self._below if self.found is None else self.found.loss

    def restart(self, enough: int, first: bool) -> None:
        """Begin a visit, at the constants. For the `first` minimiser, ties count as well."""
        self.link = self.link._replace(enough=enough)
        self.link.below[0] = self.reached + (first and self.found is not None)
        loss, label = self._constant
        if loss < self.link.below[0]:
            self.link.below[0], self.found = loss, Found(self._owner._constant(label), loss)

    def collect(self) -> None:
        """Take any better member that a kernel found."""
        state = self.link.state
        if state[FOUND_SIZE]:
            tests = tuple(state[kernels.FOUND_TESTS :][: state[FOUND_SIZE]].tolist())
            choice = state[kernels.FOUND_CHOICE : kernels.FOUND_TESTS].tolist()
            self.found = Found(self._owner._member(tests, choice), int(state[BELOW]))
            state[FOUND_SIZE] = 0


class SearchSolver(Solver):
    """Scans a shortlist, and sweeps the whole class only if that leaves the question open."""

    def __init__(self, owner: _Searched, sample: MergedSample) -> None:
        self._owner, self._plan, self._sample = owner, owner._plan, sample
        self._shortlist = Shortlist(Draft(self._plan, 0), 0)
        self._capacity = 0  # one question, as in `minimize`, has no use for a shortlist

    def prepare(self) -> None:
        _compile()

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        attempt = _Attempt(self._owner, self._sample, question)
        listed, lower, first = self._shortlist, question.lower, question.first
        try:
            attempt.restart(question.enough, first=False)
            self._scan(attempt, listed.under(attempt.reached), deadline)
            if not attempt.satisfied:
                lower = max(lower, min(attempt.reached, listed.floor))
            enough = max(question.enough, lower)
            if first and attempt.reached < listed.floor:  # then every tie is on the list
                attempt.restart(enough, first)
                self._scan(attempt, listed.in_class_order(attempt.reached + 1), deadline)
            elif first or attempt.reached > enough:
                self.solves += 1
                attempt.restart(enough, first)
                self._sweep(attempt, deadline)
                lower = lower if attempt.satisfied else attempt.reached
        except DeadlinePassedError:
            return Answer(attempt.found, lower, deadline.reason)
        return Answer(attempt.found, lower)

    def rival_losses(
        self, rows: Codes, labels: IntArray, below: int, deadline: Deadline
    ) -> IntArray | None:
        constants = self._sample.total - self._sample.label_totals
        best, second = np.argsort(constants)[:2]
        losses: IntArray = np.minimum(constants[np.where(labels == best, second, best)], below)
        grid, step = self._owner.grid, _CELLS_PER_SWEEP // (self._plan.n_tests + 1) + 1
        solver = _new_link(self._plan, int(constants[0]), -1, np.zeros(len(grid), np.int8), -1)
        try:
            for part in (slice(start, start + step) for start in range(0, len(rows), step)):
                rivals = Rivals(solver, grid, rows[part], labels[part], losses[part])
                self.solves += 1
                for _ in self._pauses(rivals.link, Draft(self._plan, 0), deadline):
                    rivals.sort()
                losses[part] = rivals.losses
        except DeadlinePassedError:
            return None
        return losses

    def _scan(self, attempt: _Attempt, entries: IntArray, deadline: Deadline) -> None:
        listed, sample = self._shortlist, self._sample
        rows = sample.rows, sample.log, *self._owner.grid._tests
        while len(entries) and not attempt.satisfied:
            _resume(attempt.link, deadline)
            visited = scan(attempt.link, rows, listed.entries, listed.ages, listed.limits, entries)
            attempt.collect()
            entries = entries[visited:]

    def _sweep(self, attempt: _Attempt, deadline: Deadline) -> None:
        if attempt.satisfied:
            return
        draft = Draft(self._plan, self._capacity)
        for _ in self._pauses(attempt.link, draft, deadline):
            attempt.collect()
            if attempt.satisfied:
                return
        self._shortlist, self._capacity = Shortlist(draft, self._sample.age), draft.next_capacity()

    def _pauses(self, link: Link, draft: Draft, deadline: Deadline) -> Iterator[None]:
        """Sweep every set, and yield whenever the kernel returns."""
        sample = self._sample
        tables = _new_tables(self._plan, self._owner.grid, sample.rows, sample.weights, deadline)
        for size in range(1, self._plan.depth + 1):
            link.tests[:size], done = range(size), False
            while not done:
                draft.make_room()
                _resume(link, deadline)
                done, draft.count = sweep(
                    link, tables, size, draft.entries, draft.count, draft.floor
                )
                yield
