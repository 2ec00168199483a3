"""One question on one subset of the columns: its points, its rules, and its exact search."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._engine.question import Deadline, Forbidden
from ..._engine.sample import MergedSample
from ..._support.types import BoolArray, FloatArray, IntArray
from ..geometry import InseparableError, Plane, coarse_margin, products, widest_margin
from ..solver import merge_points
from .branching import (
    BRANCH,
    CLOSE,
    DONE,
    FREE,
    LEAF,
    LIMIT,
    N_COUNTERS,
    PHASE,
    ROOT_BOUND,
    Cores,
    Node,
    Points,
    explore,
)
from .certificates import primes_for
from .floats import new_floats

# Multiplications in one compiled call: about a hundredth of a second between looks at the clock.
WORK_PER_CALL = 2**24
KEPT_CORES = 512
EITHER = -1  # in place of the label that is required at a point
MOST_FIT_WEIGHT = 30


def _integers(*shape: int) -> IntArray:
    return np.zeros(shape, np.int64)


class ScoredPlane(NamedTuple):
    """A plane on a subproblem's columns, its label for each point, and its loss."""

    plane: Plane
    labels: BoolArray
    loss: int


class KnownCores:
    """The cores on some columns. A core stays one for ever, so they outlast a question."""

    def __init__(self, columns: tuple[int, ...]):
        self.columns = columns
        sizes, used, n_free = _integers(3, KEPT_CORES)
        members = _integers(KEPT_CORES, len(columns) + 2)
        self._cores = Cores(members, sizes, used, n_free, _integers(1))
        self._levels = _integers(0, len(columns))  # of the points that the cores name by position

    def valid_for(self, levels: IntArray) -> Cores:
        """The cores, less those of points that have lost their numbers, as a forbidden row may."""
        shared = min(len(levels), len(self._levels))
        n_kept = (levels[:shared] == self._levels[:shared]).all(axis=1).cumprod().sum()
        members, sizes = self._cores[:2]
        in_use = np.arange(members.shape[1]) < sizes[:, None]
        sizes[(in_use & (members >> 1 >= n_kept)).any(axis=1)] = 0
        self._levels = levels
        return self._cores


class Subproblem:
    """The sample's distinct points on some columns, oldest first, and any forbidden row's.

    Each point has its `levels`, its gain, and a `required` label, which every rule must give.
    """

    def __init__(self, sample: MergedSample, known: KnownCores, forbidden: Forbidden | None):
        self.known = known
        self.columns = known.columns
        rows = sample.rows
        gains = sample.weights[:, 1] - sample.weights[:, 0]
        if forbidden:
            rows = np.vstack([rows, forbidden.row])
            gains = np.append(gains, 0)
        rows = np.ascontiguousarray(rows[:, self.columns], ">u2")  # its bytes sort as its levels
        keys = rows.view(f"V{2 * rows.shape[1]}").ravel()
        firsts, self.gains, self._by_levels = merge_points(keys, gains)
        self.levels = rows[firsts].astype(np.int64)
        self.required = np.full(len(firsts), EITHER)
        if forbidden:
            self.required[keys[firsts] == keys[-1]] = 1 - forbidden.label
        self._loss_of_zeros = sample.label_totals.item(1)
        self.points = self._for_kernels()

    def _for_kernels(self) -> Points:
        centred = self.levels - self.levels.sum(axis=0) // len(self.levels)
        reach = max(int(abs(centred).max()), 1)
        wanted = self.gains > 0
        weights = abs(self.gains)
        typical = np.median(weights[weights > 0]) if weights.any() else 1
        return Points(
            np.column_stack([centred, np.full(len(centred), (reach + 1) // 2)]),
            wanted.astype(np.int64),
            weights,
            np.minimum(weights / typical, MOST_FIT_WEIGHT),
            self._loss(wanted),
            reach,
            primes_for(len(self.columns) + 1, reach),
        )

    def _loss(self, labels: BoolArray) -> int:
        return int(self._loss_of_zeros - self.gains[labels].sum())

    def score(self, plane: Plane) -> ScoredPlane:
        """A plane's exact labels and loss."""
        labels = products(self.levels, plane[0]) > plane[1]
        return ScoredPlane(plane, labels, self._loss(labels))

    def normal(self, direction: FloatArray) -> IntArray:
        """A rule in floats, less its constant, in integers whose scores fit 64 bits."""
        slopes = np.nan_to_num(direction[:-1], posinf=0, neginf=0)
        largest = 2**45 // len(slopes)  # levels have 16 bits
        return np.asarray(np.rint(slopes / (abs(slopes).max() or 1) * largest), np.int64)

    def best_cut(self, direction: FloatArray) -> ScoredPlane:
        """The best allowed plane across a direction."""
        normal = self.normal(direction)
        scores = self.levels @ normal
        order = scores.argsort()
        cuts = np.append(scores[order[0]] - 1, scores[order])
        losses = np.append(0, self.gains[order].cumsum())  # less that of label 1 everywhere
        allowed = np.append(cuts[:-1] < cuts[1:], True)
        for point in np.flatnonzero(self.required != EITHER):
            allowed &= (scores[point] > cuts) == self.required[point]
        return self.score((normal.tolist(), int(cuts[allowed][losses[allowed].argmin()])))

    def mistakes(self, rule: ScoredPlane) -> IntArray:
        """Where, in the order of the points' levels, a rule is wrong."""
        wrong = np.where(rule.labels, self.gains < 0, self.gains > 0)
        return np.flatnonzero(wrong[self._by_levels])

    def any_rule(self, required: IntArray, most: int, deadline: Deadline) -> ScoredPlane | None:
        """Some rule that gives the `required` labels at a loss of at most `most`."""
        rules = BranchAndBound(self, required).rules(lambda: most + 1, deadline)
        return next(filter(None, rules), None)

    def first_tie(self, rule: ScoredPlane, deadline: Deadline) -> ScoredPlane:
        """Of the minimisers, the one that is right on the first point where two of them differ.

        Ties can be too many to list. So take each mistake in turn, keep the labels of all the
        points before it, and put it right if that costs nothing.
        """
        n_settled = 0
        while n_settled < len(mistakes := self.mistakes(rule)):
            point = self._by_levels[mistakes[n_settled]]
            earlier = self._by_levels[: mistakes[n_settled]]
            earlier = earlier[self.gains[earlier] != 0]
            required = self.required.copy()
            required[earlier] = rule.labels[earlier]
            required[point] = self.points.wanted[point]
            if self.required[point] == EITHER and (
                tie := self.any_rule(required, rule.loss, deadline)
            ):
                rule = tie
            else:
                n_settled += 1
        return rule

    def centred(self, rule: ScoredPlane, deadline: Deadline | None) -> Plane:
        """A plane in small integers with a wide margin between the points that `rule` gets right.

        With no deadline to spend, it keeps the rule's own direction.
        """
        right = np.where(rule.labels, self.gains > 0, self.gains < 0) | (self.required != EITHER)
        inside, outside = self.levels[right & rule.labels], self.levels[right & ~rule.labels]
        if not (len(inside) and len(outside)):  # a constant does as well
            return [0] * len(self.columns), -1 if len(inside) else 0
        plane = rule.plane if deadline is None else widest_margin(inside, outside, deadline.check)
        return coarse_margin(inside, outside, plane[0])


class BranchAndBound:
    """Meets every rule that gives the `required` labels at a loss under a limit, which may fall."""

    def __init__(self, problem: Subproblem, required: IntArray):
        self.work = 0
        self._problem = problem
        n_points, width = problem.points.vectors.shape
        self._node = Node(
            counters=_integers(N_COUNTERS),
            labels=np.where(required == EITHER, problem.points.wanted, required),
            fixed_at=np.where(required == EITHER, FREE, 0),
            left=_integers(n_points),
            in_core=_integers(n_points),
            branched=_integers(n_points),
            both_tried=_integers(n_points),
            rules=np.zeros((n_points + 1, width)),
            point_of=_integers(n_points),
            priority=np.zeros(n_points),
            members=_integers(width + 1),
            vectors=_integers(width + 1, width),
            scratch=_integers(width + len(problem.points.primes) + 1, width + 1),
            proposal=np.zeros(width),
        )

    @property
    def lower_bound(self) -> int:
        """The root's bound, which holds for every rule that is still under the limit."""
        return int(self._node.counters[[ROOT_BOUND, LIMIT]].min())

    def rules(self, limit: Callable[[], int], deadline: Deadline) -> Iterator[ScoredPlane | None]:
        """Yield rules, and None after each slice of work."""
        points = self._problem.points
        cores = self._problem.known.valid_for(self._problem.levels)
        floats = new_floats(*points.vectors.shape)
        counters = self._node.counters
        budget = WORK_PER_CALL
        while counters[PHASE] != DONE:
            deadline.check()
            counters[LIMIT] = limit()
            left = explore(points, self._node, cores, *floats, budget)
            self.work += budget - left
            budget = left
            if counters[PHASE] == LEAF:
                yield self._decide_leaf(deadline)
            if budget <= 0:
                budget = WORK_PER_CALL
                yield None

    def _decide_leaf(self, deadline: Deadline) -> ScoredPlane | None:
        """The rule of a node in which floats found no core. If it has an exact one, branch."""
        problem = self._problem
        node = self._node
        counted = np.flatnonzero(node.left)  # the points that are fixed or have weight
        is_inside = node.labels[counted] == 1
        inside, outside = counted[is_inside], counted[~is_inside]
        node.counters[PHASE] = CLOSE
        normal = problem.normal(node.proposal)
        scores = problem.levels @ normal
        cut = scores[outside].max(initial=scores.min() - 1)
        if (scores[inside] > cut).all():
            return problem.score((normal.tolist(), int(cut)))
        try:
            levels = problem.levels
            return problem.score(widest_margin(levels[inside], levels[outside], deadline.check))
        except InseparableError as core:
            node.in_core[inside[core.args[0]]] = node.in_core[outside[core.args[1]]] = 1
            node.counters[PHASE] = BRANCH
            return None
