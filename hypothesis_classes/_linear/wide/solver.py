"""The solver for more than three columns: the proof, its helpers, and what it is expected to take.

The proof is one branch and bound on each subset of the columns. Between its slices of work run
heuristics, whose good rules lower its limit, and under a time limit searches for a lower bound.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations
from math import comb, inf, lgamma, log
from typing import cast

import numpy as np

from ..._core.oracle import NO_CHALLENGER, DeadlinePassedError
from ..._engine.question import Answer, Deadline, Found, Question
from ..._support.checks import HOPELESS_SECONDS, require_memory, too_slow
from ..geometry import products
from ..member import Halfspace
from ..solver import PlaneSolver
from .subproblem import (
    EITHER,
    KEPT_CORES,
    MOST_FIT_WEIGHT,
    WORK_PER_CALL,
    BranchAndBound,
    KnownCores,
    ScoredPlane,
    Subproblem,
)

_PROOF_SLICES = 3  # for each one that goes to a helper
_PLAIN_STEPS, _ANNEALED_STEPS = 8, 24
_FEWEST_FREED = 24
_MOST_WORK_NEARBY = 16 * WORK_PER_CALL
_BEYOND_DOUBT = 5  # times hopeless, which no trial is worth: the estimate errs low
_POOL_MISTAKES = 0.03  # the share that is assumed before any label is known


def require_core_room(n_points: int, n_columns: int, most: int) -> None:
    """Refuse searches of every `most` of some columns that would not fit."""
    kept = 8 * (most + 5) * (KEPT_CORES + n_points) * comb(n_columns, most)
    require_memory(
        kept + 160 * (most + 5) * n_points + most**3 * 8,
        f"a search of {most} of {n_columns:,} columns on {n_points:,} distinct rows",
        "use fewer columns or rows, or max_columns=None",
    )


def _log_overrun(n_points: int, mistakes: float, n_columns: int, most: int) -> float:
    """log(a solve's expected seconds / HOPELESS_SECONDS).

    A subset takes about C(mistakes / 6 + most, most) nodes, of 2e-8 · n_points · most² seconds
    each. That was fitted to solves of up to ten seconds, on 4 to 30 columns.
    """
    depth = mistakes / 6
    nodes = lgamma(depth + most + 1) - lgamma(depth + 1) - lgamma(most + 1)
    each = 2e-8 * (n_points + 1) * most**2 / HOPELESS_SECONDS
    return nodes + log(each) + log(comb(n_columns, most))


def core_pool_obstacle(n_points: int, n_columns: int, most: int) -> str | None:
    """Why a solve for each of so many points looks hopeless, or None."""
    one = _log_overrun(n_points, _POOL_MISTAKES * n_points, n_columns, most)
    if one + log(max(n_points, 1)) < 0:
        return None
    return (
        f"Halfspaces on {most} columns would take many hours to find the gaps of {n_points:,} "
        "distinct rows: use max_columns=2, or fewer rows or columns"
    )


def _annealed(problem: Subproblem) -> Iterator[ScoredPlane]:
    """Newton steps of logistic regression, which then weigh their worst mistakes less and less.

    This is graduated non-convexity: the loss moves from the logistic towards the 0/1 loss.
    """
    points = problem.points
    is_free = problem.required == EITHER
    labels = np.where(is_free, points.wanted, problem.required)
    signed = points.vectors * ((2 * labels - 1) / points.reach)[:, None]
    rule = np.zeros(signed.shape[1])
    ridge = 1e-6 * np.eye(len(rule))
    for step in range(-_PLAIN_STEPS, _ANNEALED_STEPS):
        wrong = (1 - np.tanh(signed @ rule / 2)) / 2  # the fitted chance of a mistake
        weights = np.where(is_free, points.fit_weights, MOST_FIT_WEIGHT)
        weights *= (1 - wrong) ** (max(step, 0) / _ANNEALED_STEPS)
        hessian = (signed.T * (weights * (wrong * (1 - wrong) + 1e-4))) @ signed + ridge
        rule += np.linalg.lstsq(hessian, (weights * wrong) @ signed - ridge @ rule)[0]
        yield problem.best_cut(rule)


class CoreSolver(PlaneSolver):
    """Keeps each subset's cores from one question to the next."""

    most_witnesses = 64
    _fewest_mistakes = -1, 0  # the sample's age, and a quick fit's mistakes then

    @cached_property
    def subsets(self) -> list[KnownCores]:
        """In the order that breaks ties. Rules on fewer columns are among theirs."""
        return list(map(KnownCores, combinations(self.columns, self.most)))

    def obstacle(self) -> str | None:
        """As for any solver, but a sample that is far past hopeless is refused here."""
        sample = self.sample
        n_points = len(sample.rows)
        shape = len(self.columns), self.most
        if _log_overrun(n_points, n_points / 2, *shape) < 0:  # whatever the labels
            return None
        require_core_room(n_points, *shape)
        age, mistakes = self._fewest_mistakes
        if age != sample.age:
            # A fit on all the columns errs low for their subsets, and so towards a search.
            problem = Subproblem(sample, KnownCores(tuple(self.columns)), None)
            mistakes = min(len(problem.mistakes(rule)) for rule in _annealed(problem))
            self._fewest_mistakes = sample.age, mistakes
        overrun = _log_overrun(n_points, mistakes, *shape)
        reason = (
            f"Halfspaces on {self.most} columns, with about {mistakes:,} mistakes among "
            f"{n_points:,} distinct rows, would take many hours to prove: use fewer rows or columns"
        )
        if overrun > log(_BEYOND_DOUBT):
            raise too_slow(reason)
        return reason if overrun > 0 else None

    def search(
        self, question: Question, known: Found, constant_loss: int, deadline: Deadline
    ) -> Answer:
        require_core_room(len(self.sample.rows), len(self.columns), self.most)
        proof = _Proof(self, question, deadline, known.loss, question.lower)
        plane = failure = None
        try:
            proof.run()
            if question.first and proof.loss < constant_loss:
                problem, rule = proof.best = proof.first(cast(Halfspace, known.hypothesis))
                plane = problem.centred(rule, deadline)
        except DeadlinePassedError:
            failure = deadline.reason
        if proof.best:
            problem, rule = proof.best
            plane = plane or (problem.centred(rule, None) if failure else rule.plane)
            known = self.found(problem.columns, plane, rule.loss)
        return Answer(known, proof.lower, failure)


@dataclass
class _Proof:
    """One question's least `loss` so far and proven `lower` bound, and the work that moves them.

    `best` has the rule with that loss, unless the member known at the start is still unbeaten.
    Each kind of work is a generator, which yields when another may take a turn.
    """

    solver: CoreSolver
    question: Question
    deadline: Deadline
    loss: int
    lower: int
    best: tuple[Subproblem, ScoredPlane] | None = None

    def _problems(self) -> Iterator[Subproblem]:
        for known in self.solver.subsets:
            yield Subproblem(self.solver.sample, known, self.question.forbidden)

    def _limit(self) -> int:
        """The loss that a rule must be under to matter."""
        return min(self.loss, self.question.below)

    def _offer(self, problem: Subproblem, rule: ScoredPlane | None) -> None:
        if rule and rule.loss < self._limit():
            self.best = problem, rule
            self.loss = rule.loss

    def run(self) -> None:
        """Answer the question, giving the helpers a share of the work."""
        # A depth-first search proves nothing past its root until it ends.
        timed = self.deadline.remaining < inf
        helpers = chain(self._heuristics(), self._raise_bound() if timed else ())
        proof = self._exhaust(NO_CHALLENGER)
        until_helper = WORK_PER_CALL
        while self.lower < self._limit() and self.loss > self.question.enough:
            if until_helper > 0:
                until_helper -= next(proof, 0)
            else:
                next(helpers, None)
                until_helper += _PROOF_SLICES * WORK_PER_CALL

    def _exhaust(self, target: int) -> Iterator[int]:
        """Meet every rule under `target` that matters. Yields the work of each step."""

        def limit() -> int:
            return min(target, self._limit())

        for problem in self._problems():
            search = BranchAndBound(problem, problem.required)
            for rule in search.rules(limit, self.deadline):
                self._offer(problem, rule)
                if len(self.solver.subsets) == 1:
                    self.lower = max(self.lower, min(search.lower_bound, self.loss))
                yield search.work
                search.work = 0
            yield search.work
        self.lower = max(self.lower, limit())

    def _heuristics(self) -> Iterator[None]:
        """Annealed fits, and then a large-neighbourhood search around the best rule.

        That frees only the points nearest to the rule, and more of them when it finds nothing.
        """
        for problem in self._problems():
            for fitted in _annealed(problem):
                self._offer(problem, fitted)
                self.deadline.check()
            yield
        n_freed = _FEWEST_FREED
        while (start := self.best) and 2 * n_freed < len(start[0].levels):
            problem, ((weights, cut), labels, _) = start
            nearest = abs(products(problem.levels, weights) - cut).argsort()[:n_freed]
            required = np.where(problem.gains == 0, EITHER, labels)
            required[nearest] = EITHER
            search = BranchAndBound(problem, np.maximum(required, problem.required))
            for rule in search.rules(self._limit, self.deadline):
                self._offer(problem, rule)
                yield
                if search.work > _MOST_WORK_NEARBY:
                    break
            if self.best is start:
                if search.work > _MOST_WORK_NEARBY:
                    return
                n_freed += n_freed // 2

    def _raise_bound(self) -> Iterator[None]:
        """Iterative deepening on the loss, in steps that each take a few times the last's work."""
        share = 1 / 64  # of the distance between the bound and the limit
        last_work = inf
        while self.lower < self._limit():
            work = 1
            step = max(int(share * (self._limit() - self.lower)), 1)
            for spent in self._exhaust(self.lower + step):
                work += spent
                yield
            share = min(share * 2, 1 / 6) if work < 3 * last_work else share / 2
            last_work = work

    def first(self, known: Halfspace) -> tuple[Subproblem, ScoredPlane]:
        """The first rule with the least loss, in an order that no history changes."""
        slopes = dict(zip(known.columns, known.weights, strict=True))
        for problem in self._problems():
            rule: ScoredPlane | None
            if self.best and self.best[0].columns == problem.columns:
                rule = self.best[1]
            elif not self.best and set(slopes) <= set(problem.columns):
                rule = problem.score(([slopes.get(c, 0) for c in problem.columns], known.cut))
            else:
                rule = problem.any_rule(problem.required, self.loss, self.deadline)
            if rule:
                return problem, problem.first_tie(rule, self.deadline)
        raise AssertionError("no rule has the least loss")
