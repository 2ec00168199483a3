"""The oracle for up to three columns: every subset in turn, behind the engine."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from .._core.hypothesis import Hypothesis
from .._core.oracle import DeadlinePassedError
from .._engine.engine import Engine
from .._engine.question import (
    Answer,
    Deadline,
    Forbidden,
    Found,
    Question,
    Solver,
)
from .._engine.sample import MergedSample
from .._engine.trial import Trial
from .._support.checks import HOPELESS_SECONDS
from .._support.interrupts import may_compile
from .._support.types import Codes, IntArray
from .pencils import ANY_LABEL
from .projection import ROWS_WORTH_A_SCREEN, Projection, distinct_points

_WITNESSES = 16

# Makes a member from its columns, weights and cut.
Builder = Callable[[Sequence[int], Sequence[int], int], Hypothesis]


def most_points(rows: Codes, most: int) -> int:
    """The distinct points on the `most` columns that have the most levels in use."""
    by_levels = sorted(range(rows.shape[1]), key=lambda column: -distinct_points(rows, [column]))
    return distinct_points(rows, by_levels[:most])


def obstacle(n_points: int, n_columns: int, most: int) -> str | None:
    """Why a solve on so many noisy points looks hopeless, or None."""
    seconds = math.comb(n_columns, most) * n_points**most * (1e-8 if most == 3 else 1e-9)
    if seconds < HOPELESS_SECONDS:
        return None
    return (
        f"Halfspaces on every {most} of {n_columns:,} columns and {n_points:,} distinct points "
        "would take many hours to prove: lower max_columns, or use fewer columns, levels or rows"
    )


def _sample_obstacle(sample: MergedSample, n_columns: int, most: int) -> str | None:
    # Counting the points sorts the rows, so the rows' own count goes first.
    return obstacle(len(sample.rows), n_columns, most) and obstacle(
        most_points(sample.rows, most), n_columns, most
    )


class PencilSolver(Solver):
    """Searches the subsets of columns, which are listed in the order that breaks ties."""

    _compiled = False

    def __init__(
        self, sample: MergedSample, subsets: Sequence[tuple[int, ...]], build: Builder
    ) -> None:
        self._sample, self._build = sample, build
        self._projections = [Projection(sample, columns, len(subsets)) for columns in subsets]
        self.constants = [build((), (), -label) for label in (0, 1)]

    @may_compile
    def prepare(self) -> None:
        if not PencilSolver._compiled:
            sample = MergedSample(1, 2)
            labels = np.arange(ROWS_WORTH_A_SCREEN, dtype=np.int32) % 2
            sample.add(labels[:, None], labels, np.ones(len(labels), np.int64))
            toy = Projection(sample, (0,), 1)
            goal = toy.goals(sample.rows[:1], np.array([ANY_LABEL]), np.array([1]))
            toy.plane(next(toy.search(goal, 0, Deadline(None))), goal)
            PencilSolver._compiled = True

    def _hopeful(self, limits: IntArray, enough: int, deadline: Deadline) -> Iterator[Projection]:
        """The projections by their floors, while those are under one of the falling limits."""
        heap = sorted((each.floor, index) for index, each in enumerate(self._projections))
        while heap and max(heap[0][0], enough) < limits.max():
            deadline.check()
            _, index = heapq.heappop(heap)
            projection = self._projections[index]
            if projection.catch_up():
                heapq.heappush(heap, (projection.floor, index))
            else:
                yield projection

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        self.solves += 1
        row, label = np.zeros(self._sample.rows.shape[1], np.int32), ANY_LABEL
        if question.forbidden is not None:
            row, label = question.forbidden.row, 1 - question.forbidden.label
        constants = [
            Found(h, self._sample.label_totals.item(1 - own))
            for own, h in enumerate(self.constants)
            if label in (ANY_LABEL, own)
        ]
        # On a tie a constant wins, so a plane that is found has points on both sides.
        found = min(filter(None, [*constants, question.known]), key=lambda each: each.loss)
        wanted = row[None], np.array([label]), np.array([min(found.loss, question.below)])
        limit, lower, failure = wanted[2], question.lower, None
        winner: tuple[Projection, int] | None = None
        try:
            for projection in self._hopeful(limit, question.enough, deadline):
                goal = projection.goals(*wanted)
                for pencil in projection.search(goal, question.enough, deadline):
                    winner = projection, pencil
            if limit[0] > question.enough:
                lower = limit.item()
            if question.first and limit[0] < min(constant.loss for constant in constants):
                winner = self._first(*wanted, deadline)
        except DeadlinePassedError:
            floor = min(projection.floor for projection in self._projections)
            lower, failure = max(lower, min(floor, limit.item())), deadline.reason
        if winner is not None:
            projection, pencil = winner
            plane = projection.plane(pencil, projection.goals(*wanted))
            h = self._build(projection.columns, *plane)
            # A wide margin may put more points right than the plane that was found.
            found = Found(h, min(self._sample.loss(h), limit.item()))
        return Answer(found if found.loss < question.below else None, lower, failure)

    def _first(
        self, row: Codes, label: IntArray, least: IntArray, deadline: Deadline
    ) -> tuple[Projection, int]:
        """The first pencil that reaches the least loss, in an order that no history changes."""
        for projection in self._projections:
            if projection.floor <= least[0]:
                goal = projection.goals(row, label, least + 1)
                for pencil in projection.search(goal, least.item(), deadline, in_order=True):
                    return projection, pencil
        raise AssertionError("no plane has the least loss")

    def rival_losses(
        self, rows: Codes, labels: IntArray, below: int, deadline: Deadline
    ) -> IntArray | None:
        """Each sweep serves every row. Past the deadline, the bounds found serve single rows."""
        self.prepare()
        self.solves += 1
        limits = np.minimum(self._sample.label_totals[labels], below)
        try:
            for projection in self._hopeful(limits, -1, deadline):
                left = np.flatnonzero(limits > projection.floor)
                goals = projection.goals(rows[left], 1 - labels[left], limits[left])
                for _ in projection.search(goals, -1, deadline):
                    limits[left] = goals.limits
        except DeadlinePassedError:
            return None
        return limits


def pencil_oracle(width: int, columns: Sequence[int], most: int, build: Builder) -> Engine:
    """The engine over every subset of at most `most` of some columns."""
    sizes = range(1, most + 1)
    subsets = [subset for size in sizes for subset in itertools.combinations(columns, size)]
    sample = MergedSample(width, 2)
    solver = PencilSolver(sample, subsets, build)
    trial = Trial(solver, partial(_sample_obstacle, sample, len(columns), most))
    return HalfspaceOracle(sample, trial, _WITNESSES, solver.constants)


class HalfspaceOracle(Engine):
    """The engine, for solvers whose first minimiser has the widest margin."""

    def _first(self, forbidden: Forbidden | None) -> Found | None:
        # A row that the first minimiser gets right may still move the widest margin.
        fact = self._fact(forbidden)
        if fact.first is not None and fact.first.age < self._sample.age:
            self._note(forbidden, fact._replace(first=None))
        return super()._first(forbidden)
