"""The sample projected on a few columns, and lower bounds on the rules that read them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._engine.question import Deadline
from .._engine.sample import MergedSample
from .._support.checks import ClassTooLargeError, memory_limit, require_memory
from .._support.types import AnyArray, Codes, IntArray
from . import pencils
from .geometry import Plane
from .margin import widest_margin
from .pencils import ANY_LABEL, MOST_POINTS, SECTORS, Cloud, Goals, Pencils
from .screen import screen

# Points met by one compiled call: some hundredths of a second between looks at Ctrl-C.
_WORK_PER_CALL = 2**21
# A pencil's share of the bytes that a projection keeps, and of those that it needs as it works.
_BYTES_KEPT, _BYTES_AT_WORK = 36, 48
_MOST_BYTES_BY_SECTOR = 2**27
_DIGITS = np.array([1 << 40, 1 << 20, 1])  # one number for a point
ROWS_WORTH_A_SCREEN = 100


def require_pencil_room(n_points: int, width: int, count: int) -> None:
    """Refuse so many distinct points in each of `count` projections on `width` columns."""
    if n_points > MOST_POINTS:
        raise ClassTooLargeError(
            f"Halfspaces can search {MOST_POINTS:,} distinct points, but these rows have "
            f"{n_points:,}: use 1,024 levels or fewer"
        )
    require_memory(
        math.comb(n_points, max(width - 1, 1)) * (_BYTES_KEPT * count + _BYTES_AT_WORK),
        f"a search of {width} columns at a time on {n_points:,} distinct rows",
        "lower max_columns, or use fewer columns, levels or rows",
    )


def distinct_points(rows: AnyArray, columns: Sequence[int]) -> int:
    """How many distinct points encoded rows have on up to three columns."""
    return len(np.unique(rows[:, list(columns)] @ _DIGITS[: len(columns)]))


class Projection:
    """The pencils on some columns. No rule on them has a loss under `floor`.

    It catches up with the sample only when that bound leaves hope. It is one of `count`, which
    share the memory.
    """

    def __init__(self, sample: MergedSample, columns: tuple[int, ...], count: int) -> None:
        self.columns, self.floor = columns, 0
        self._sample, self._age = sample, 0
        self._count = count
        self._cloud = Cloud(np.zeros((0, 3), np.int32), np.zeros(0, np.int64), 0)
        self._pencils = Pencils(
            np.zeros((0, 2), np.int32), np.zeros(0, np.int64), np.zeros((0, SECTORS), np.int64)
        )

    def goals(self, rows: Codes, labels: IntArray, limits: IntArray) -> Goals:
        """Labels wanted at encoded rows, and the losses to beat."""
        return Goals(self._points(rows), labels, limits)

    def _points(self, rows: AnyArray) -> Codes:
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
        points, gains, _ = self._cloud
        positions, labels, weights = sample.log[self._age :].T
        every = np.concatenate([points, self._points(sample.rows[positions])])
        keys = every @ _DIGITS
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        totals = np.zeros(len(firsts), np.int64)
        np.add.at(totals, groups, np.concatenate([gains, (2 * labels - 1) * weights]))
        by_age = firsts.argsort()
        cloud = Cloud(every[firsts[by_age]], totals[by_age], sample.label_totals.item(1))
        grown = self._pencils_for(len(firsts))
        if len(self.columns) < 3 and len(labels) >= ROWS_WORTH_A_SCREEN:
            centre = np.median(cloud.points, axis=0).astype(np.int64)
            np.maximum(grown.floors, screen(cloud, centre), out=grown.floors)
            self.floor = int(grown.floors.min())
        self._cloud, self._pencils, self._age = cloud, grown, sample.age
        return True

    def _pencils_for(self, n_points: int) -> Pencils:
        """The old pencils, then those through the new points."""
        ends, floors, reach = self._pencils
        new = np.arange(len(self._cloud.points), n_points, dtype=np.int32)
        width, firsts = len(self.columns), new
        require_pencil_room(n_points, width, self._count)
        if width == 3:
            firsts = np.concatenate([new[:0], *(np.arange(last, dtype=np.int32) for last in new)])
            new = new.repeat(new)
        ends = np.concatenate([ends, np.column_stack([firsts, new])])
        floors = np.concatenate([floors, np.full(len(new), self.floor)])
        most = min(_MOST_BYTES_BY_SECTOR, memory_limit() // 4) // (8 * SECTORS * self._count)
        if len(reach) < min(len(floors), most):
            kept, reach = (
                reach,
                np.zeros((min(2 * len(floors), most), SECTORS), np.int64),
            )
            reach[: len(kept)] = kept
        return Pencils(ends, floors, reach)

    def search(
        self, goals: Goals, enough: int, deadline: Deadline, in_order: bool = False
    ) -> Iterator[int]:
        """Lower the goals' limits, until one falls to `enough`, and yield pencils that did.

        The most hopeful go first, or with `in_order` those whose points have the least levels.
        """
        deadline.check()
        self.catch_up()
        cloud, (ends, floors, _) = self._cloud, self._pencils
        lower = pencils.bounds(cloud.points, self._pencils, goals)
        order = np.flatnonzero(lower < goals.limits.max())
        if in_order:
            keys = np.sort((cloud.points @ _DIGITS)[ends[order]], axis=1)
            order = order[np.lexsort(keys.T)]
        else:
            order = order[lower[order].argsort()]
        sweep = pencils.new_sweep(len(cloud.points))
        at_once = _WORK_PER_CALL // (len(cloud.points) + len(goals.limits) + SECTORS) + 1
        for start in range(0, len(order), at_once):
            deadline.check()
            part = order[start : start + at_once]
            winner = pencils.scan(cloud, self._pencils, part, goals, enough, sweep)
            if winner >= 0:
                yield winner
                if goals.limits.min() <= enough:
                    break
        if len(floors):
            self.floor = int(floors.min())

    def plane(self, pencil: int, goal: Goals) -> Plane:
        """The widest margin between the points that a pencil gets right at the goal's limit."""
        points, gains, _ = self._cloud
        first, second = self._pencils.ends[pencil].tolist()
        labels = pencils.sides(self._cloud, first, second, goal, pencils.new_sweep(len(points)))
        right = np.where(labels, gains > 0, gains < 0)
        points, labels = points[right], labels[right]
        if goal.labels[0] != ANY_LABEL:
            points, labels = np.concatenate([points, goal.points]), np.append(labels, goal.labels)
        points = points[:, : len(self.columns)].astype(np.int64)
        return widest_margin(points[labels == 1], points[labels == 0])
