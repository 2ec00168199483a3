"""One learner on one seed of one setting, with its two passive baselines."""

from bisect import bisect
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import take_rows
from hypothesis_classes._driver import CostMapping, Costs

from .._pool.learner import PoolLearner
from .._stream.algorithm.step import UNIT
from .._stream.algorithm.tally import CostScale, Tally
from .._stream.learner import ActiveLearner
from ._learners import Learner
from ._settings import Scorer, SeededSetting, Setting
from ._strategies import Strategy

SAMPLINGS = ACTIVE, SAME_LABELS, ALL_LABELS = "active", "passive_same", "passive_all"
# The columns of a curve. Those from "error" on are a hypothesis's score.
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
Curves = list[list[Any]]
# Is told the share of a trial that is done.
OnProgress = Callable[[float], object]


class TrialName(NamedTuple):
    """The columns that tell one trial's results from another's."""

    setting: str
    learner: str
    seed: int


@dataclass(frozen=True)
class Trial:
    """All that a run depends on, but for its setting, which may be large and is sent apart.

    `H` and `rule` are the learner's, made for this seed. The rule may be an outside `Strategy`.
    """

    name: TrialName
    learner: Learner
    H: HypothesisClass
    rule: Any
    points: tuple[int, ...]
    costs: CostMapping | None

    def run(
        self, setting: Setting, on_progress: OnProgress = lambda _share: None
    ) -> tuple[TrialName, Curves]:
        """The three learning curves, under the trial's name."""
        name = self.name
        points = self.points
        source = SeededSetting(setting, name.seed, points[-1])
        try:
            score = source.scorer(self.H, self.costs)
            learn = self._pool if self.learner.pool else self._stream
            if isinstance(self.rule, Strategy):
                learn = self._outside
            active = learn(source, score, on_progress)
            n_labels = [point[1] for point in active]
            # The stream is in random order, so any start of it is a random sample.
            counts = sorted({*points, *n_labels})
            passive = self._fits(source.pieces(counts), counts, score)
        except Exception as error:
            error.add_note(
                f"This happened in the run of {name.learner!r} on {name.setting!r} "
                f"with seed {name.seed}."
            )
            raise
        curves = active, *([[n, n, *passive[n]] for n in each] for each in (n_labels, points))
        return name, [
            [sampling, rows, *point]
            for sampling, curve in zip(SAMPLINGS, curves, strict=True)
            for rows, point in zip(points, curve, strict=True)
        ]

    def _pool_counts(self) -> list[int]:
        """At each point, a pool has spent that share of its budget. The last is all of it."""
        n_rows = self.points[-1]
        budget = n_rows if self.learner.budget is None else min(self.learner.budget, n_rows)
        return [budget * point // n_rows for point in self.points]

    def _fits(self, pieces: Iterable[Any], counts: list[int], score: Scorer) -> dict[int, Any]:
        """The score of H's minimiser on so many labels, by their number.

        The labels come as `SeededSetting.pieces` gives them.
        """
        H = self.H
        costs = None if self.learner.H is None else self.costs  # an outside model takes none
        tally = Tally(H, CostScale(Costs(H.labels, costs)))
        scores = {} if counts[0] else {0: score(tally.oracle.best().hypothesis)}
        for X, y, done in pieces:
            tally.add(H.encode(X), H.labels.encode(y), np.full(len(y), UNIT))
            if done == counts[len(scores)]:
                scores[done] = score(tally.oracle.best().hypothesis)
        return scores

    # Each of these gives, for each point, the rows seen, the labels used, and the score.

    def _pool(self, source: SeededSetting, score: Scorer, on_progress: OnProgress) -> Curves:
        """One `run`, measured as it asks for labels, so that measuring changes no batch."""
        X, y = source.whole()
        pool = PoolLearner(
            self.H,
            X,
            seed=self.name.seed,
            guide=self.learner.guide,
            costs=self.costs,
            progress=False,
        )
        counts = self._pool_counts()
        budget = counts[-1]
        curve: Curves = []

        def measure_up_to(n_labels: int) -> None:
            if n_due := bisect(counts, n_labels) - len(curve):
                curve.extend([[len(y), pool.n_labels, *score(pool.hypothesis)]] * n_due)

        def label(position: int) -> Any:
            measure_up_to(pool.n_labels)
            on_progress(pool.n_labels / budget)
            return y[position]

        pool.run(label, budget)
        measure_up_to(budget)  # a pool that stopped early keeps its last rule
        return curve

    def _stream(self, source: SeededSetting, score: Scorer, on_progress: OnProgress) -> Curves:
        # A rule that keeps state must start afresh here, as it would in another process.
        rule = deepcopy(self.rule)
        learner = ActiveLearner(
            self.H, rule, self.name.seed, self.learner.budget, costs=self.costs, keep_sample=False
        )
        points = self.points
        curve: Curves = []
        for X, y, done in source.pieces(points):
            stopped = learner.run(X, y).stopped
            on_progress(done / points[-1])
            if stopped or done == points[len(curve)]:
                curve.append([learner.n_seen, learner.n_labels, *score(learner.hypothesis)])
            if stopped:
                break
        return curve + curve[-1:] * (len(points) - len(curve))

    def _outside(self, source: SeededSetting, score: Scorer, on_progress: OnProgress) -> Curves:
        """The strategy makes all its queries first, so that measuring changes none of them."""
        X, y = source.whole()
        due = self._pool_counts()
        chosen = self.rule.choose(X, y, due[-1], on_progress)
        if self.rule.pool:
            seen = [len(y)] * len(due)
            n_labels = np.minimum(due, len(chosen)).tolist()
        else:
            end = max(chosen, default=-1) + 1 if len(chosen) == due[-1] else len(y)
            seen = np.minimum(self.points, end).tolist()
            n_labels = np.searchsorted(chosen, self.points).tolist()
        counts = sorted({0, *n_labels})
        pieces = ((take_rows(X, chosen[a:b]), y[chosen[a:b]], b) for a, b in pairwise(counts))
        scores = self._fits(pieces, counts, score)
        return [[rows, n, *scores[n]] for rows, n in zip(seen, n_labels, strict=True)]
