"""One learner on one seed of one setting, with its two passive baselines."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from hypothesis_classes import Hypothesis, HypothesisClass
from hypothesis_classes._driver import CostMapping, Costs

from .._pool.learner import PoolLearner
from .._stream.algorithm.schedule import AnyRule
from .._stream.algorithm.step import UNIT
from .._stream.algorithm.tally import CostScale, Tally
from .._stream.learner import ActiveLearner
from ..problems import Problem
from ._learners import Pooled
from ._settings import Source, Table

ACTIVE, SAME_LABELS, ALL_LABELS = "active", "passive_same", "passive_all"
FIELDS = (
    "sampling",
    "rows",
    "rows_seen",
    "labels",
    "error",
    "excess_error",
    "measure",
    "exact",
    "hypothesis",
)

# One list of the values of FIELDS per point of a curve.
Curves: TypeAlias = list[list[Any]]
# A callback for the share of a run's stream that is done.
Report: TypeAlias = Callable[[float], object]
# At each point: the rows seen, the labels used, and the hypothesis's outcome.
_Active: TypeAlias = list[tuple[int, int, list[Any]]]


@dataclass(frozen=True)
class Trial:
    """Everything but the setting on which a run's result depends."""

    H: HypothesisClass
    method: AnyRule | Pooled
    budget: int | None
    seed: int
    points: tuple[int, ...]
    costs: CostMapping | None

    def run(self, setting: Problem | Table, report: Report | None = None) -> Curves:
        """The three learning curves."""
        source = Source(setting, self.seed, self.points[-1], self.costs)
        if isinstance(self.method, Pooled):
            active = self._pool(self.method, source, report)
        else:
            active = self._stream(self.method, source, report)
        passive = self._passive(source, {*self.points, *(labels for _, labels, _ in active)})
        curves: Curves = []
        for rows, (seen, labels, outcome) in zip(self.points, active, strict=True):
            curves.append([ACTIVE, rows, seen, labels, *outcome])
            curves.append([SAME_LABELS, rows, labels, labels, *passive[labels]])
            curves.append([ALL_LABELS, rows, rows, rows, *passive[rows]])
        return sorted(curves, key=lambda point: (ACTIVE, SAME_LABELS, ALL_LABELS).index(point[0]))

    def _outcome(self, source: Source, hypothesis: Hypothesis) -> list[Any]:
        return [*source.score(self.H, hypothesis), bool(self.H.exact), str(hypothesis)]

    def _pool(self, method: Pooled, source: Source, report: Report | None) -> _Active:
        """One `run`, measured as it asks for labels, so that measuring changes no batch."""
        X, y = source.whole()
        options: dict[str, Any] = {"guide": method.guide, "costs": self.costs, "progress": False}
        pool = PoolLearner(self.H, X, seed=self.seed, **options)
        budget = len(y) if self.budget is None else min(self.budget, len(y))
        counts = [budget * point // len(y) for point in self.points]
        wanted, outcomes = set(counts), {}

        def label(position: int) -> Any:
            if pool.n_labels in wanted:
                outcomes[pool.n_labels] = self._outcome(source, pool.hypothesis)
            if report:
                report(pool.n_labels / budget)
            return y[position]

        pool.run(label, budget)
        outcomes[pool.n_labels] = self._outcome(source, pool.hypothesis)
        reached = [min(count, pool.n_labels) for count in counts]
        return [(len(y), count, outcomes[count]) for count in reached]

    def _stream(self, rule: AnyRule, source: Source, report: Report | None) -> _Active:
        # A rule that keeps state must start afresh here, as it would in another process.
        learner = ActiveLearner(
            self.H, copy.deepcopy(rule), self.seed, self.budget, costs=self.costs, keep_sample=False
        )
        points, curve = set(self.points), []
        for X, y, done in source.pieces(self.points):
            stopped = learner.run(X, y).stopped
            if report:
                report(done / self.points[-1])
            if stopped or done in points:
                outcome = self._outcome(source, learner.hypothesis)
                curve.append((learner.n_seen, learner.n_labels, outcome))
            if stopped:
                break
        return curve + curve[-1:] * (len(self.points) - len(curve))

    def _passive(self, source: Source, counts: set[int]) -> dict[int, list[Any]]:
        """The stream is in random order, so its first rows are a random sample of any size."""
        H, tally = self.H, Tally(self.H, CostScale(Costs(self.H.labels, self.costs)))
        oracle = tally.oracle
        outcomes = {0: self._outcome(source, oracle.best().hypothesis)} if 0 in counts else {}
        for X, y, done in source.pieces(sorted(counts)):
            tally.add(H.encode(X), H.labels.encode(y), np.full(len(y), UNIT))
            if done in counts:
                outcomes[done] = self._outcome(source, oracle.best().hypothesis)
        return outcomes
