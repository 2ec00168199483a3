"""One question on one set of columns, and the Python side of its search."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._engine.question import Deadline, Forbidden
from ..._engine.sample import MergedSample
from ..._support.types import AnyArray, BoolArray, FloatArray, IntArray
from ..geometry import Plane
from ..margin import InseparableError, coarse_margin, products, widest_margin
from . import tree as kernels
from .checks import primes_for
from .guide import new_guide
from .simplex import new_simplex
from .tree import BRANCH, CLOSE, DONE, FLOOR, FREE, LEAF, LIMIT, PHASE, Cloud, Cores, Tree

# Multiplications in one compiled call: about a hundredth of a second between looks at the clock.
WORK_PER_CALL = 2**24
KEPT_CORES = 512


def _integers(shape: int | tuple[int, int]) -> IntArray:
    return np.zeros(shape, np.int64)


class Rule(NamedTuple):
    """A plane on a problem's columns, its label for each point, and its loss."""

    plane: Plane
    labels: BoolArray
    loss: int


class KnownCores:
    """The cores on some columns. A core stays one for ever, so they outlast a question."""

    def __init__(self, columns: tuple[int, ...]) -> None:
        self.columns, self._points = columns, _integers((0, len(columns)))
        by_core = _integers((3, KEPT_CORES))
        members = _integers((KEPT_CORES, len(columns) + 2))
        self.cores = Cores(members, by_core[0], by_core[1], by_core[2], _integers(1))

    def renumber(self, points: IntArray) -> None:
        """Drop the cores of any point that is not in its old place, as a forbidden row may be."""
        shared = min(len(points), len(self._points))
        moved = np.ones(len(self._points) + 1, np.bool_)
        moved[:shared] = (points[:shared] != self._points[:shared]).any(axis=1)
        members, sizes = self.cores.members, self.cores.sizes
        held = np.arange(members.shape[1]) < sizes[:, None]
        sizes[(moved[held * members >> 1] & held).any(axis=1)] = 0
        self._points = points


class Problem:
    """The sample's distinct points on some columns, oldest first, and any forbidden row's."""

    def __init__(
        self, sample: MergedSample, known: KnownCores, forbidden: Forbidden | None
    ) -> None:
        rows, gains = sample.rows, sample.weights[:, 1] - sample.weights[:, 0]
        if forbidden is not None:
            rows, gains = np.concatenate([rows, forbidden.row[None]]), np.append(gains, 0)
        rows = np.ascontiguousarray(rows[:, known.columns], ">u2")  # its bytes sort as its levels
        keys = rows.view(f"V{2 * rows.shape[1]}").ravel()
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        self.by_levels = firsts.argsort().argsort()
        self.points, self.gains = rows[np.sort(firsts)].astype(np.int64), _integers(len(firsts))
        np.add.at(self.gains, self.by_levels[groups], gains)
        self.columns, self._known, self._positives = (
            known.columns,
            known,
            sample.label_totals.item(1),
        )
        self.wanted = (self.gains > 0).astype(np.int64)
        # The labels that every rule must give, or -1.
        self.required = np.full(len(firsts), -1)
        if forbidden is not None:
            self.required[self.by_levels[groups[-1]]] = 1 - forbidden.label
        self.cloud = self._cloud()

    def _cloud(self) -> Cloud:
        centred = self.points - self.points.sum(axis=0) // len(self.points)
        reach, weights = max(int(np.abs(centred).max()), 1), np.abs(self.gains)
        points = np.column_stack([centred, np.full(len(centred), (reach + 1) // 2)])
        typical = np.median(weights[weights > 0]) if weights.any() else 1
        base = self._positives - int(self.gains[self.gains > 0].sum())
        pulls, primes = np.minimum(weights / typical, 30), primes_for(points.shape[1], reach)
        return Cloud(points, self.wanted, weights, pulls, base, reach, primes)

    def rule(self, plane: Plane) -> Rule:
        """A plane, scored."""
        labels = np.asarray(products(self.points, plane[0]) > plane[1], np.bool_)
        return Rule(plane, labels, self._positives - int(self.gains[labels].sum()))

    def normal(self, direction: FloatArray) -> IntArray:
        """A rule in floats, less its constant, in integers whose scores fit 64 bits."""
        slopes = np.nan_to_num(direction[:-1], posinf=0, neginf=0)
        largest = 2**45 // len(slopes)  # levels have 16 bits
        return np.asarray(np.rint(slopes / (np.abs(slopes).max() or 1) * largest), np.int64)

    def best_cut(self, direction: FloatArray) -> Rule:
        """The best allowed plane across a direction."""
        normal = self.normal(direction)
        scores = self.points @ normal
        order = scores.argsort()
        cuts = np.append(scores[order[0]] - 1, scores[order])
        losses = np.append(0, self.gains[order].cumsum())
        allowed = np.append(cuts[:-1] < cuts[1:], True)
        for point in np.flatnonzero(self.required >= 0):
            allowed &= (scores[point] > cuts) == self.required[point]
        return self.rule((normal.tolist(), int(cuts[allowed][losses[allowed].argmin()])))

    def mistakes(self, rule: Rule) -> IntArray:
        """Where, in the order of the points' levels, a rule is wrong."""
        return np.flatnonzero(((rule.labels != self.wanted) & (self.gains != 0))[self.by_levels])

    def any_rule(self, required: IntArray, most: int, deadline: Deadline) -> Rule | None:
        """Some rule that gives the `required` labels at a loss of at most `most`."""
        return next(filter(None, self.search(required).rules(lambda: most + 1, deadline)), None)

    def first_tie(self, rule: Rule, deadline: Deadline) -> Rule:
        """Of the minimisers, the one that is right on the first point where two of them differ.

        Ties can be too many to list, so each mistake in turn is put right if that costs nothing.
        """
        settled = 0
        while settled < len(mistakes := self.mistakes(rule)):
            earlier, point = self.by_levels[: mistakes[settled]], self.by_levels[mistakes[settled]]
            required = self.required.copy()
            earlier = earlier[self.gains[earlier] != 0]
            required[earlier], required[point] = rule.labels[earlier], self.wanted[point]
            tie = self.any_rule(required, rule.loss, deadline) if self.required[point] < 0 else None
            rule, settled = rule if tie is None else tie, settled + (tie is None)
        return rule

    def centred(self, rule: Rule, deadline: Deadline | None) -> Plane:
        """A plane in small integers with a wide margin between the points that `rule` gets right.

        With no deadline to spend, it keeps the rule's own direction.
        """
        right = ((rule.labels == self.wanted) & (self.gains != 0)) | (self.required >= 0)
        inside, outside = self.points[right & rule.labels], self.points[right & ~rule.labels]
        if not (len(inside) and len(outside)):
            return [0] * len(self.columns), -1 if len(inside) else 0
        plane = rule.plane if deadline is None else widest_margin(inside, outside, deadline.check)
        return coarse_margin(inside, outside, plane[0])

    def search(self, required: IntArray | None = None) -> "Search":
        """A search of the rules that give the `required` labels, by default the problem's."""
        self._known.renumber(self.points)
        return Search(self, self._known.cores, self.required if required is None else required)


class Search:
    """A branch and bound that meets every rule with a loss under a limit, which may fall."""

    def __init__(self, problem: Problem, cores: Cores, required: IntArray) -> None:
        self._problem, self._cores, self.work = problem, cores, 0
        n_points, width = problem.cloud.points.shape
        self._simplex, self._guide = new_simplex(n_points, width), new_guide(n_points, width)
        self._tree = Tree(
            counters=_integers(kernels.N_COUNTERS),
            labels=np.where(required < 0, problem.wanted, required),
            fixed_at=np.where(required < 0, FREE, 0),
            left=_integers(n_points),
            in_core=_integers(n_points),
            branched=_integers(n_points),
            both_tried=_integers(n_points),
            rules=np.zeros((n_points + 1, width)),
            point_of=_integers(n_points),
            urgency=np.zeros(n_points),
            members=_integers(width + 1),
            vectors=_integers((width + 1, width)),
            row=_integers(width),
            proposal=np.zeros(width),
        )

    @property
    def floor(self) -> int:
        """The root's bound, which holds for every rule that is still under the limit."""
        counters = self._tree.counters
        return min(counters.item(FLOOR), counters.item(LIMIT))

    def rules(self, limit: Callable[[], int], deadline: Deadline) -> Iterator[Rule | None]:
        """Yield rules, and None after each slice of work."""
        counters, work = self._tree.counters, WORK_PER_CALL
        parts = self._problem.cloud, self._tree, self._cores, self._simplex, self._guide
        while counters[PHASE] != DONE:
            deadline.check()
            counters[LIMIT] = limit()
            left = kernels.explore(*parts, work)
            self.work, work = self.work + work - left, left
            if counters[PHASE] == LEAF:
                yield from self._decide(deadline)
            if work <= 0:
                work = WORK_PER_CALL
                yield None

    def _decide(self, deadline: Deadline) -> Iterator[Rule]:
        """Give the rule of a node in which floats found no core, or else branch on an exact one."""
        problem, tree = self._problem, self._tree
        counted: AnyArray = np.flatnonzero(tree.left)
        labels = tree.labels[counted] == 1
        inside, outside = counted[labels], counted[~labels]
        tree.counters[PHASE] = CLOSE
        normal = problem.normal(tree.proposal)
        scores = problem.points @ normal
        cut = scores[outside].max(initial=scores.min() - 1)
        if (scores[inside] > cut).all():
            yield problem.rule((normal.tolist(), int(cut)))
            return
        try:
            plane = widest_margin(problem.points[inside], problem.points[outside], deadline.check)
        except InseparableError as core:
            tree.in_core[inside[core.inside]] = tree.in_core[outside[core.outside]] = 1
            tree.counters[PHASE] = BRANCH
        else:
            yield problem.rule(plane)
