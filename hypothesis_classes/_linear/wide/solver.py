"""The oracle for more than three columns: searches through cores, behind the engine."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..._core.oracle import NO_CHALLENGER, DeadlinePassedError
from ..._engine.engine import Engine
from ..._engine.question import Answer, Deadline, Forbidden, Found, Question, Solver
from ..._engine.sample import MergedSample
from ..._engine.trial import Trial
from ..._support.interrupts import may_compile
from ..member import Halfspace
from ..search import Builder, HalfspaceOracle
from . import effort
from .descent import annealed, improved
from .problem import WORK_PER_CALL, KnownCores, Problem, Rule

_WITNESSES = 64
# Slices of the proof for each one that goes to a better rule, or to a bound for a time limit.
_TURNS = 3


class CoreSolver(Solver):
    """Searches the subsets of columns, which are listed in the order that breaks ties."""

    _compiled = False

    def __init__(
        self, sample: MergedSample, columns: Sequence[int], most: int, build: Builder
    ) -> None:
        self.sample, self.build, self._shape = sample, build, (len(columns), most)
        self._known = [KnownCores(subset) for subset in itertools.combinations(columns, most)]
        self.one_subset = len(self._known) == 1
        self.constants = [build((), (), -label) for label in (0, 1)]
        self._mistakes = -1, 0  # the sample's age, and a quick fit's mistakes then

    @may_compile
    def prepare(self) -> None:
        if not CoreSolver._compiled:
            toy = Problem(MergedSample(1, 2), KnownCores((0,)), Forbidden(np.zeros(1, np.int32), 0))
            list(toy.search().rules(lambda: 0, Deadline(None)))
            CoreSolver._compiled = True

    def problems(self, forbidden: Forbidden | None) -> Iterator[Problem]:
        """The question on each subset of the columns."""
        return (Problem(self.sample, known, forbidden) for known in self._known)

    def obstacle(self) -> str | None:
        """Why the present sample looks hopeless, or None."""
        sample, n_points = self.sample, len(self.sample.rows)
        if effort.is_modest(n_points, *self._shape):
            return None
        effort.require_core_room(n_points, *self._shape)
        if self._mistakes[0] != sample.age:
            # With many subsets this errs low, and so towards a search.
            every = tuple(sorted({column for known in self._known for column in known.columns}))
            problem = Problem(sample, KnownCores(every), None)
            fewest = min(len(problem.mistakes(rule)) for rule in annealed(problem))
            self._mistakes = sample.age, fewest
        return effort.obstacle(n_points, self._mistakes[1], *self._shape)

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        self.solves += 1
        effort.require_core_room(len(self.sample.rows), *self._shape)
        return _Solve(self, question, deadline).answer()


class _Solve:
    """One question: its best rule so far, its proven bound, and the work that moves them."""

    def __init__(self, solver: CoreSolver, question: Question, deadline: Deadline) -> None:
        self._solver, self._question, self._deadline = solver, question, deadline
        barred = None if question.forbidden is None else question.forbidden.label
        constants = [
            Found(h, solver.sample.label_totals.item(1 - label))
            for label, h in enumerate(solver.constants)
            if label != barred
        ]
        self._constant = min(constant.loss for constant in constants)
        self._known = min(filter(None, [*constants, question.known]), key=lambda each: each.loss)
        self._loss, self._lower = self._known.loss, question.lower
        self._best: tuple[Problem, Rule] | None = None

    def _limit(self) -> int:
        """The loss that a rule must be under to matter."""
        return min(self._loss, self._question.below)

    @property
    def _settled(self) -> bool:
        return self._lower >= self._limit() or self._loss <= self._question.enough

    def _offer(self, problem: Problem, rule: Rule | None) -> None:
        if rule is not None and rule.loss < self._limit():
            self._best, self._loss = (problem, rule), rule.loss

    def _exhaust(self, target: int) -> Iterator[int]:
        """Meet every rule under `target` that matters. Yields the work of each step."""

        def limit() -> int:
            return min(target, self._limit())

        for problem in self._solver.problems(self._question.forbidden):
            search, spent = problem.search(), 0
            for rule in search.rules(limit, self._deadline):
                self._offer(problem, rule)
                if self._solver.one_subset:
                    self._lower = max(self._lower, min(search.floor, self._loss))
                yield search.work - spent
                spent = search.work
            yield search.work - spent
        self._lower = max(self._lower, limit())

    def _descend(self) -> Iterator[None]:
        """Look for better rules."""
        for problem in self._solver.problems(self._question.forbidden):
            for rule in annealed(problem):
                self._offer(problem, rule)
                self._deadline.check()
            yield
        if self._best is not None:
            problem, start = self._best
            for found in improved(problem, start, self._deadline):
                self._offer(problem, found)
                yield

    def _deepen(self) -> Iterator[None]:
        """Prove ever higher bounds, in steps that each take a few times the work of the last."""
        share, before = 1 / 64, math.inf
        while self._lower < self._limit():
            work, room = 1, self._limit() - self._lower
            for spent in self._exhaust(self._lower + max(int(share * room), 1)):
                work += spent
                yield
            share, before = min(share * 2, 1 / 6) if work < 3 * before else share / 2, work

    def _run(self) -> None:
        # A depth-first search proves nothing past its root until it ends.
        timed = self._deadline.remaining < math.inf
        helpers = itertools.chain(self._descend(), self._deepen() if timed else ())
        work, turn = 0, 0
        for spent in self._exhaust(NO_CHALLENGER):
            work += spent
            while work >= WORK_PER_CALL * (turn * _TURNS + 1) and not self._settled:
                turn += 1
                next(helpers, None)
            if self._settled:
                return

    def _first(self) -> tuple[Problem, Rule]:
        """The first rule with the least loss, in an order that no history changes."""
        known = self._known.hypothesis
        assert isinstance(known, Halfspace)
        slopes = dict(zip(known.columns, known.weights, strict=True))
        for problem in self._solver.problems(self._question.forbidden):
            rule: Rule | None
            if self._best is not None and self._best[0].columns == problem.columns:
                rule = self._best[1]
            elif self._best is None and set(slopes) <= set(problem.columns):
                rule = problem.rule(([slopes.get(c, 0) for c in problem.columns], known.cut))
            else:
                rule = problem.any_rule(problem.required, self._loss, self._deadline)
            if rule is not None:
                return problem, problem.first_tie(rule, self._deadline)
        raise AssertionError("no rule has the least loss")

    def answer(self) -> Answer:
        """Search, and say how far that got."""
        failure, plane = None, None
        try:
            if not self._settled:
                self._run()
            if self._question.first and self._loss < self._constant:  # on a tie a constant wins
                self._best = self._first()
                plane = self._best[0].centred(self._best[1], self._deadline)
        except DeadlinePassedError:
            failure = self._deadline.reason
        found = self._known
        if self._best is not None:
            problem, rule = self._best
            plane = plane or (rule.plane if failure is None else problem.centred(rule, None))
            member = self._solver.build(problem.columns, *plane)
            # A wider margin may put more points right than an unproven rule did.
            found = Found(member, min(self._solver.sample.loss(member), rule.loss))
        return Answer(found if found.loss < self._question.below else None, self._lower, failure)


def core_oracle(width: int, columns: Sequence[int], most: int, build: Builder) -> Engine:
    """The engine over every subset of `most` of some columns."""
    sample = MergedSample(width, 2)
    solver = CoreSolver(sample, columns, most, build)
    return HalfspaceOracle(sample, Trial(solver, solver.obstacle), _WITNESSES, solver.constants)
