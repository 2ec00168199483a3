"""The solver for up to three columns: a best-first search of subsets, and of their `pencils`.

Losses only grow, so every bound that a sweep leaves stays true, and a stream repeats few sweeps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import combinations
from math import comb

import numpy as np

from .._core.oracle import DeadlinePassedError
from .._data.containers import slices
from .._engine.question import Answer, Deadline, Found, Question
from .._engine.sample import MergedSample
from .._support.checks import HOPELESS_SECONDS, ClassTooLargeError, memory_limit, require_memory
from .._support.types import AnyArray, Codes, IntArray
from .geometry import Plane, widest_margin
from .pencils import (
    ANY_LABEL,
    MOST_POINTS,
    SECTORS,
    Cloud,
    Goals,
    Pencils,
    new_sweep,
    scan,
    screen,
    sides,
)
from .solver import PlaneSolver, merge_points

# Points met by one compiled call: some hundredths of a second between looks at Ctrl-C.
_WORK_PER_CALL = 2**21
# A pencil's share of the bytes that a projection keeps, and of those that it needs as it works.
_BYTES_KEPT, _BYTES_AT_WORK = 36, 48
ROWS_WORTH_A_SCREEN = 100  # see `pencils.screen`
_MOST_BYTES_BY_SECTOR = 2**27
_DIGITS = np.array([2**40, 2**20, 1])  # a point's product with these is a key, in order of levels


def require_pencil_room(n_points: int, width: int, count: int) -> None:
    """Refuse so many distinct points in each of `count` projections on `width` columns."""
    if n_points > MOST_POINTS:
        raise ClassTooLargeError(
            f"Halfspaces can search {MOST_POINTS:,} distinct points, but these rows have "
            f"{n_points:,}: use 1,024 levels or fewer"
        )
    require_memory(
        comb(n_points, max(width - 1, 1)) * (_BYTES_KEPT * count + _BYTES_AT_WORK),
        f"a search of {width} columns at a time on {n_points:,} distinct rows",
        "lower max_columns, or use fewer columns, levels or rows",
    )


def pencil_obstacle(n_points: int, n_columns: int, most: int) -> str | None:
    """Why a solve on so many noisy points looks hopeless, or None."""
    seconds = comb(n_columns, most) * n_points**most * (1e-8 if most == 3 else 1e-9)
    if seconds < HOPELESS_SECONDS:
        return None
    return (
        f"Halfspaces on every {most} of {n_columns:,} columns and {n_points:,} distinct points "
        "would take many hours to prove: lower max_columns, or use fewer columns, levels or rows"
    )


def most_points(rows: Codes, most: int) -> int:
    """The distinct points on the `most` columns that have the most levels in use."""
    finest = np.argsort([-len(np.unique(column)) for column in rows.T], kind="stable")[:most]
    return len(np.unique(rows[:, finest] @ _DIGITS[:most]))


@dataclass
class _Projection:
    """The sample's points on some columns, and their pencils. No rule has a loss under `floor`.

    It catches up with the sample only when that bound leaves hope. It is one of `_count`, which
    share the memory.
    """

    _sample: MergedSample
    columns: tuple[int, ...]
    _count: int
    floor = _age = 0

    def __post_init__(self) -> None:
        none = np.zeros(0, np.int64)
        self._cloud = Cloud(self.points(self._sample.rows[:0]), none, 0)
        self._pencils = Pencils(np.zeros((0, 2), np.int32), none, none.reshape(0, SECTORS))

    def points(self, rows: AnyArray) -> Codes:
        """Encoded rows on these columns, padded to three coordinates."""
        points = np.zeros((len(rows), 3), np.int32)
        points[:, : len(self.columns)] = rows[:, self.columns]
        return points

    def catch_up(self) -> bool:
        """Take in the sample's new rows, and say whether there were any.

        Ctrl-C may come anywhere in this, so the points are replaced and never changed.
        """
        sample = self._sample
        if self._age == sample.age:
            return False
        positions, labels, weights = sample.log[self._age :].T
        points = np.vstack([self._cloud.points, self.points(sample.rows[positions])])
        gains = np.append(self._cloud.gains, (2 * labels - 1) * weights)
        firsts, gains, _ = merge_points(points @ _DIGITS, gains)
        cloud = Cloud(points[firsts], gains, sample.label_totals.item(1))
        grown = self._pencils_for(len(firsts))
        # Many new rows leave the old floors far too low, and a screen raises them all at once.
        if len(self.columns) < 3 and len(labels) >= ROWS_WORTH_A_SCREEN:
            centred = cloud.points - np.median(cloud.points, axis=0).astype(np.int64)
            unavoidable = cloud.base - gains.clip(0).sum()  # from contradictory labels
            np.maximum(grown.floors, unavoidable + screen(centred, gains), out=grown.floors)
            self.floor = int(grown.floors.min())
        self._cloud, self._pencils, self._age = cloud, grown, sample.age  # all or none
        return True

    def _pencils_for(self, n_points: int) -> Pencils:
        """The old pencils, then those through the new points, which start at this one's floor."""
        require_pencil_room(n_points, len(self.columns), self._count)
        ends, floors, sector_floors = self._pencils
        firsts = seconds = np.arange(len(self._cloud.points), n_points)
        if len(self.columns) == 3:  # join each new point to every earlier one
            firsts = np.concatenate([firsts[:0], *map(np.arange, seconds)])
            seconds = seconds.repeat(seconds)
        ends = np.vstack([ends, np.column_stack([firsts, seconds])], dtype=np.int32)
        floors = np.append(floors, np.full(len(seconds), self.floor))
        most = min(_MOST_BYTES_BY_SECTOR, memory_limit() // 4) // (8 * SECTORS * self._count)
        if len(sector_floors) < min(len(floors), most):
            larger = np.zeros((min(2 * len(floors), most), SECTORS), np.int64)
            larger[: len(sector_floors)] = sector_floors
            sector_floors = larger
        return Pencils(ends, floors, sector_floors)

    def search(
        self, goals: Goals, enough: int, deadline: Deadline, in_order: bool = False
    ) -> Iterator[int]:
        """Lower the goals' limits, until one falls to `enough`, and yield pencils that did.

        The lowest bounds go first, or with `in_order` the pencils whose ends have the least levels.
        """
        deadline.check()
        self.catch_up()
        points = self._cloud.points
        ends, floors, _ = self._pencils
        order = np.flatnonzero(floors < goals.limits.max())
        if in_order:
            keys = np.sort((points @ _DIGITS)[ends[order]], axis=1)
            order = order[np.lexsort(keys.T)]
        else:
            order = order[floors[order].argsort()]
        sweep = new_sweep(len(points))
        at_once = _WORK_PER_CALL // (len(points) + len(goals.limits) + SECTORS) + 1
        for part in slices(len(order), at_once):
            deadline.check()
            winner = scan(self._cloud, self._pencils, order[part], goals, enough, sweep)
            if winner >= 0:
                yield winner
                if goals.limits.min() <= enough:
                    break
        if len(floors):
            self.floor = int(floors.min())

    def plane(self, pencil: int, goal: Goals) -> Plane:
        """The widest margin between the points that a pencil gets right at the goal's limit."""
        points, gains, _ = self._cloud
        labels = sides(self._cloud, self._pencils.ends, pencil, goal, new_sweep(len(points)))
        right = np.where(labels, gains > 0, gains < 0)
        # A goal with ANY_LABEL is on neither side.
        levels = np.vstack([points[right], goal.points], dtype=np.int64)[:, : len(self.columns)]
        labels = np.append(labels[right], goal.labels)
        return widest_margin(levels[labels == 1], levels[labels == 0])


class PencilSolver(PlaneSolver):
    """Answers a question from one `_Projection` for each subset of the columns."""

    most_witnesses = 16

    @cached_property
    def _projections(self) -> list[_Projection]:
        """In the order that breaks ties: fewer columns, then earlier ones."""
        sizes = range(1, self.most + 1)
        subsets = [each for size in sizes for each in combinations(self.columns, size)]
        return [_Projection(self.sample, subset, len(subsets)) for subset in subsets]

    def obstacle(self) -> str | None:
        rows = self.sample.rows
        shape = len(self.columns), self.most
        # Counting the points sorts the rows, so the rows' own count goes first.
        return pencil_obstacle(len(rows), *shape) and pencil_obstacle(
            most_points(rows, self.most), *shape
        )

    def _hopeful(self, limits: IntArray, enough: int, deadline: Deadline) -> Iterator[_Projection]:
        """The projections by their floors, while those are under one of the falling limits."""
        heap = sorted((each.floor, index) for index, each in enumerate(self._projections))
        while heap and max(heap[0][0], enough) < limits.max():
            deadline.check()
            _, index = heappop(heap)
            projection = self._projections[index]
            if projection.catch_up():  # which may raise its floor
                heappush(heap, (projection.floor, index))
            else:
                yield projection

    def search(
        self, question: Question, known: Found, constant_loss: int, deadline: Deadline
    ) -> Answer:
        row = np.zeros(self.sample.rows.shape[1], np.int32)
        label = ANY_LABEL
        if forbidden := question.forbidden:
            row = forbidden.row
            label = 1 - forbidden.label

        def goal(projection: _Projection, limit: IntArray) -> Goals:
            return Goals(projection.points(row[None]), np.array([label]), limit)

        limit = np.array([min(known.loss, question.below)])  # the kernels lower it in place
        lower = question.lower
        winner = failure = None
        try:
            for each in self._hopeful(limit, question.enough, deadline):
                for pencil in each.search(goal(each, limit), question.enough, deadline):
                    winner = each, pencil
            least = limit.item()
            if least > question.enough:
                lower = least
            if question.first and least < constant_loss:
                # The first pencil that has the least loss, in an order that no history changes.
                winner = next(
                    (each, pencil)
                    for each in self._projections
                    if each.floor <= least
                    for pencil in each.search(goal(each, limit + 1), least, deadline, in_order=True)
                )
        except DeadlinePassedError:
            floor = min(each.floor for each in self._projections)
            lower = max(lower, min(floor, limit.item()))
            failure = deadline.reason
        if winner:
            each, pencil = winner
            known = self.found(each.columns, each.plane(pencil, goal(each, limit)), limit.item())
        return Answer(known, lower, failure)

    def rival_losses(
        self, rows: Codes, labels: IntArray, below: int, deadline: Deadline
    ) -> IntArray:
        """Each sweep serves every row."""
        self.solves += 1
        limits = np.minimum(self.sample.label_totals[labels], below)  # the other constant's loss
        for projection in self._hopeful(limits, -1, deadline):
            left = np.flatnonzero(limits > projection.floor)
            goals = Goals(projection.points(rows[left]), 1 - labels[left], limits[left])
            for _ in projection.search(goals, -1, deadline):
                limits[left] = goals.limits
        return limits
