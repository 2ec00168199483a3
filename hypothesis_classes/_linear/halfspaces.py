"""Every linear threshold rule on some or all of the rounded columns."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, compress
from math import comb, floor, gcd
from typing import Any, Self

import numpy as np

from .._core.base import HypothesisClass
from .._core.hypothesis import Hypothesis
from .._core.oracle import Oracle
from .._data.labels import name_sequence
from .._data.names import quoted
from .._data.rows import Layout, Rows
from .._engine.sample import MergedSample, require_sample_room
from .._support.checks import (
    ClassTooLargeError,
    optional_seconds,
    require_memory,
    too_slow,
    whole_number,
)
from .._support.types import AnyArray
from .geometry import count_planes, planes
from .lattice import MOST_LEVELS, Lattice, checked_range, numbers_in
from .member import Halfspace
from .pencil_search import PencilSolver, most_points, pencil_obstacle, require_pencil_room
from .solver import HalfspaceOracle
from .wide.solver import CoreSolver, core_pool_obstacle, require_core_room

_MOST_FOR_PENCILS = 3  # rules on more columns are found through cores
# This keeps what `pencils` calls u and v under 2**20: on three columns each is twice the area of a
# triangle in a square of levels.
_MOST_LEVELS_ON_THREE = 2**10
_BYTES_PER_SUBSET = 2**12


class Halfspaces(HypothesisClass):
    """Every linear classifier on at most `max_columns` rounded columns, for two labels.

    `minimize` minimises the weighted mistakes themselves, where logistic regression or an SVM
    minimises a convex substitute. So this class is the exact baseline for linear learners. It
    also holds the constant hypotheses. The table may have more columns than one hypothesis reads.

    To make the class finite, column j is rounded to the nearest of `levels` equally spaced points
    from ``ranges[j][0]`` to ``ranges[j][1]``, in exact arithmetic. A value midway goes to the even
    level, counting from 0, and one outside the range to the nearer end. A printed inequality is
    about the rounded columns, in their own units.

    Columns must hold numbers. A missing value is refused, and so is a duration or a time of day:
    give it in seconds.

    Parameters
    ----------
    ranges : sequence of (low, high), or a mapping from column name to one
        A column with equal ends is constant, and is never read. `from_data` finds the ranges.
    classes : sequence
        Exactly two labels.
    max_columns : int or None, default 2
        The most columns in one hypothesis; None for all. Each subset of that size is searched.
    levels : int, default 256
        From 2 to 65,536, or to 1,024 for hypotheses on exactly three columns, whose geometry must
        fit 64-bit integers.
    names : sequence, optional
        Column names. With names, DataFrames, Series and dicts are matched by name.
    time_limit : float, optional
        Seconds for one solve, after which it raises `UnprovenError`. On more than three columns a
        quarter of the time goes to that error's hypothesis and bound, so a proof takes longer.

    Notes
    -----
    Two methods share the work. Without a `time_limit`, either gives a solve that is expected to
    take over ten hours a trial of ten seconds, and then raises `ClassTooLargeError`. A pool that
    would pass a limit on time or memory is refused before its first label.

    **Up to three columns**, a line is turned about each distinct row, or a plane about each pair.

    - On n distinct rows that takes up to n² steps for a pair of columns, and n³ for a triple.
      One triple is refused from about 15,000 rows.
    - Each subset of the columns takes 36·n bytes, or 18·n² for a triple. So 1 GB holds about
      2,000 rows for any 3 of 4 columns. Bounds that spare later solves take up to 128 MB more.
    - Among equal losses a constant wins, then fewer columns, then earlier ones. The boundary has
      the widest margin, in levels, between the rows that it gets right.

    **On more columns**, a branch and bound looks for small sets of rows that no hypothesis gets
    all right. Floats only propose such sets, and integers prove them.

    - The time grows steeply with the best hypothesis's mistakes, and more so on more columns. A
      quick fit counts those mistakes for the estimate of time, which errs low, most on random
      labels. A solve that is expected to take over fifty hours gets no trial.
    - A distinct row on d columns takes about 170·(d + 5) bytes, however long the search runs.
    - In a pool each row's gap takes a search. It is refused if those would take ten hours at an
      error of 3%, which is from about 1,800 distinct rows on 7 columns.
    - Among equal losses a constant wins, then earlier columns, then the hypothesis that is right
      on the first row, in order of levels, where two differ. Its weights are small integers,
      with a margin within 1% of the widest.

    Examples
    --------
    >>> H = Halfspaces({"width": (0, 4), "height": (0, 4)}, ["small", "big"], levels=5)
    >>> X, y = [[0, 3], [3, 0], [1, 3], [3, 1]], ["small", "small", "big", "big"]
    >>> print(H.minimize(X, y).hypothesis)
    if width + height > 3.5 then 'big' else 'small'
    """

    _refuses_times = False  # so for an old pickle or a stored job, whose rows may hold durations

    def __init__(
        self,
        ranges: Iterable[Iterable[float]] | Mapping[Any, Iterable[float]],
        classes: Iterable[Any],
        max_columns: int | None = 2,
        levels: int = 256,
        *,
        names: Sequence[Hashable] | None = None,
        time_limit: float | None = None,
    ):
        super().__init__(classes)
        if len(self.classes) != 2:
            raise ValueError(f"Halfspaces takes two classes, got {len(self.classes)}")
        if isinstance(ranges, Mapping):
            names = list(ranges) if names is None else names
            ranges = ranges.values()
        if not isinstance(ranges, Iterable):
            raise TypeError(f"ranges must hold (low, high) for each column, got {ranges!r}")
        pairs = list(ranges)
        if not pairs:
            raise ValueError("ranges is empty, but Halfspaces needs a column")
        self.names = name_sequence(names, "names", len(pairs))
        self.ranges = tuple(
            checked_range(pair, quoted(self.names, j)) for j, pair in enumerate(pairs)
        )
        self.max_columns = (
            None if max_columns is None else whole_number("max_columns", max_columns, 1)
        )
        self.levels = whole_number("levels", levels, 2)
        self.time_limit = optional_seconds(time_limit)
        self._refuses_times = True
        self._lattice = Lattice(self.ranges, self.levels, self.names)
        width = len(self._lattice.varying)
        self._depth = depth = min(self.max_columns or width, width)  # the most columns in a rule
        most = _MOST_LEVELS_ON_THREE if depth == 3 else MOST_LEVELS
        if self.levels > most:
            raise ClassTooLargeError(
                f"levels must be at most {most:,} for rules on {depth} columns, so that the "
                f"geometry is exact in 64 bits; got {self.levels:,}"
            )
        if depth > _MOST_FOR_PENCILS:
            require_core_room(0, width, depth)
        needed = _BYTES_PER_SUBSET * comb(width, depth)
        require_memory(needed, f"every {depth} of {width:,} columns", "use fewer of either")

    def _check_size(self, n_rows: int, rows: AnyArray | None) -> None:
        depth = self._depth
        width = len(self._lattice.varying)
        require_sample_room(n_rows, n_rows, len(self.ranges), 2)
        n_points = min(n_rows, self.levels**depth)
        if depth > _MOST_FOR_PENCILS:
            require_core_room(n_rows, width, depth)
            reason = core_pool_obstacle(n_points, width, depth)
        else:
            n_points = n_points if rows is None else most_points(rows, depth)
            require_pencil_room(n_points, depth, sum(comb(width, s) for s in self._sizes))
            reason = pencil_obstacle(n_points, width, depth)
        if reason and self.time_limit is None:
            raise too_slow(reason)

    @classmethod
    def from_data(
        cls,
        X: Any,
        classes: Iterable[Any],
        max_columns: int | None = 2,
        levels: int = 256,
        *,
        time_limit: float | None = None,
    ) -> Self:
        """Take the columns' names, and their least and greatest finite values, from some rows.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows
            Unlabelled numbers.
        classes, max_columns, levels, time_limit
            As for the class.

        Returns
        -------
        Halfspaces
        """
        rows = Layout().read(X)
        if not len(rows):
            raise ValueError("X has no rows to take ranges from")
        columns = numbers_in(rows, refusing_times=True).T
        finite = (column[np.isfinite(column)] for column in columns)
        ranges = [(cells.min(), cells.max()) if len(cells) else (0, 0) for cells in finite]
        return cls(ranges, classes, max_columns, levels, names=rows.names, time_limit=time_limit)

    def rounded(self, X: Any) -> Any:
        """The columns as the hypotheses see them, in their own units.

        A linear model that is fitted to at most `max_columns` of them is in the class, so give
        this table to an audit of a linear learner. The audit cannot prove that the model reads so
        few columns; that is yours to ensure. `encode` gives the same points as whole numbers,
        from 0 to ``levels - 1``.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows

        Returns
        -------
        ndarray of float, of shape (rows, columns)
            In the order of `ranges`.
        """
        return self._lattice.decode(self.encode(X))

    @property
    def _sizes(self) -> range:
        """How many columns a description names. The widest hold the rest, with weights of 0."""
        return range(self._depth if self._depth > _MOST_FOR_PENCILS else 1, self._depth + 1)

    @property
    def size(self) -> int:
        """The number of hypotheses that iteration yields, which repeats some of them."""
        width = len(self._lattice.varying)
        return 2 + sum(comb(width, n) * count_planes(n, self.levels) for n in self._sizes)

    def __iter__(self) -> Iterator[Hypothesis]:
        yield from (self._member((), (), -label) for label in (0, 1))
        for size in self._sizes:
            for columns in combinations(self._lattice.varying, size):
                yield from (self._member(columns, *plane) for plane in planes(size, self.levels))

    def oracle(self) -> Oracle:
        """Open an oracle with an empty sample."""
        kind = CoreSolver if self._depth > _MOST_FOR_PENCILS else PencilSolver
        sample = MergedSample(len(self.ranges), 2)
        solver = kind(sample, self._lattice.varying, self._depth, self._member)
        oracle = HalfspaceOracle(
            sample, solver, solver.most_witnesses, solver.constants, solver.obstacle
        )
        oracle.time_limit = self.time_limit
        return oracle

    def _member(self, columns: Sequence[int], weights: Sequence[int], cut: int) -> Hypothesis:
        """A rule, without unread columns or a common factor, or as a plain constant."""
        top = self.levels - 1
        least, most = (top * sum(pick(weight, 0) for weight in weights) for pick in (min, max))
        if not least <= cut < most:  # every point is on one side
            return Halfspace(self._lattice, self.labels, (), (), -int(cut < least))
        factor = gcd(*weights)
        read = tuple(compress(columns, weights))
        reduced = tuple(weight // factor for weight in weights if weight)
        return Halfspace(self._lattice, self.labels, read, reduced, cut // factor)

    def _nearest(self, coefficients: Sequence[float], intercept: float) -> Hypothesis:
        """The member for ``coefficients @ x + intercept > 0`` in the columns' units, to 24 bits."""
        lattice = self._lattice
        # Level i of a column stands for x = low + i * step.
        at_level_0 = Fraction(intercept) + sum(
            Fraction(slope) * Fraction(low)
            for slope, (low, _) in zip(coefficients, self.ranges, strict=True)
        )
        per_level = [Fraction(coefficients[j]) * lattice.step(j) for j in lattice.varying]
        scale = 2**24 / (max(map(abs, per_level), default=0) or Fraction(1))
        weights = [round(scale * slope) for slope in per_level]
        return self._member(lattice.varying, weights, floor(-scale * at_level_0))

    @property
    def _layout(self) -> Layout:
        return self._lattice.layout

    def _encode(self, rows: Rows) -> AnyArray:
        return self._lattice.encode(rows, self._refuses_times)

    def _surely_holds(self, model: object) -> bool:
        return (
            isinstance(model, Halfspace)
            and (model.lattice, model.labels) == (self._lattice, self.labels)
            and len(model.columns) <= self._depth
        )
