"""Sums of a few small integer points."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core.document import MOST_POINTS
from .._core.hypothesis import GridHypothesis, Hypothesis
from .._core.sql import Case, Sql, SqlTable, joined, label_literals
from .._data.grid import Grid
from .._support.checks import whole_number
from .._support.types import AnyArray, BoolArray
from ..cpsat._parts import where
from .base import SubsetClass, Tests, unflagged
from .cell_kernels import SCORECARDS

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, LiteralT


@dataclass(frozen=True)
class Scorecard(GridHypothesis):
    """The second label where `bias` plus the `points` of the passed tests is at least 0."""

    _json_kind = "scorecard"
    _two_labels = True

    tests: Tests
    points: tuple[int, ...]
    bias: int

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        scores = self.grid.passes(rows, list(self.tests)) @ np.array(self.points)
        return np.where(scores + self.bias >= 0, 1, 0)

    def predict_row(self, row: AnyArray) -> int:
        passed = [self.grid._tests.passes(row, test) for test in self.tests]
        return int(sum(compress(self.points, passed)) + self.bias >= 0)

    def _tests_read(self) -> Sequence[int]:
        return self.tests

    def _sql(self, table: SqlTable) -> Sql:
        labels = label_literals(self.labels.classes)
        terms = [
            f"CASE WHEN {table.test(self.grid, test)} THEN {points} ELSE 0 END"
            for test, points in zip(self.tests, self.points, strict=True)
        ]
        total = joined("\n    + ", [str(self.bias), *terms])
        return Case([(f"{total} >= 0", labels[1])], labels[0])

    def __str__(self) -> str:
        names = ["start with", *map(self.grid.describe, self.tests)]
        points = [f"{value:+d}" if value else "0" for value in (self.bias, *self.points)]
        notes = ["", *(self.grid._missing_note("not", test) for test in self.tests)]
        left, right = max(map(len, names)), max(map(len, points))
        lines = [
            f"{name:<{left}}  {value:>{right}}{note}"
            for name, value, note in zip(names, points, notes, strict=True)
        ]
        verdict = f"if the total is >= 0 then {self.label_text(1)} else {self.label_text(0)}"
        return "\n".join([*lines, verdict])


class _Variables(NamedTuple):
    n_tests: Any
    unread: list[Any]
    sizes_and_signs: list[tuple[Any, Any]]
    bias: Any
    points: list[Any]


class Scorecards(SubsetClass):
    """Points tables for two labels: each test that a row passes adds a few points to its total.

    The total starts from an integer bias. A hypothesis predicts ``classes[1]`` where it is at
    least 0, and else ``classes[0]``. Among equal losses fewer tests win, then earlier ones, then
    smaller points.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        Exactly two labels.
    max_tests : int, default 4
        The most tests that carry points.
    max_points : int, default 2
        Each test's points lie within plus or minus this, which is at most 1,000.
    solver : {"auto", "search", "cp-sat"}, default "auto"
        As for `Boxes`, whose notes on speed and memory hold here too.
    time_limit : float, optional
        Seconds for one solve, after which it raises `UnprovenError`. By default, no limit.

    Examples
    --------
    >>> H = Scorecards(Grid({"age": [30], "debt": [0]}), ["no", "yes"])
    >>> print(H.minimize([[20, 0], [40, 0], [40, 5]], ["no", "yes", "no"]).hypothesis)
    start with  -1
    age <= 30   -1
    debt <= 0   +1
    if the total is >= 0 then 'yes' else 'no'
    """

    _parts_per_test = 9

    def __init__(
        self,
        grid: Grid,
        classes: Iterable[Any],
        max_tests: int = 4,
        max_points: int = 2,
        *,
        solver: str = "auto",
        time_limit: float | None = None,
    ):
        self.max_tests = whole_number("max_tests", max_tests, 1)
        self.max_points = whole_number("max_points", max_points, 1, MOST_POINTS)
        super().__init__(
            grid, classes, solver, time_limit, SCORECARDS, self.max_tests, self.max_points
        )
        if len(self.classes) != 2:
            raise ValueError(f"Scorecards needs exactly two classes, got {self.labels!r}")

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        return (
            isinstance(hypothesis, Scorecard)
            and len(hypothesis.tests) <= self.max_tests
            and max(map(abs, hypothesis.points)) <= self.max_points
        )

    def _count_on(self, n_tests: int) -> int:
        # Points whose sizes total s leave s biases at which the card is not constant.
        most = self.max_points
        return n_tests * most * (most + 1) * int((2 * most) ** (n_tests - 1))

    def _choices_on(self, n_tests: int) -> Iterator[Sequence[int]]:
        values = [sign * size for size in range(1, self.max_points + 1) for sign in (1, -1)]
        for points in product(values, repeat=n_tests):
            highest = sum(value for value in points if value > 0)
            for bias in range(-highest, highest - sum(points)):
                yield *points, bias

    def _member(self, tests: Tests, choice: Sequence[int]) -> Hypothesis:
        *points, bias = choice[: len(tests) + 1]
        return Scorecard(self.grid, self.labels, tests, tuple(points), bias)

    def variables(self, model: "CpModel") -> _Variables:
        """Each test's points, also as a size and a sign, and the bias."""
        n_tests, unread = self._new_subset(model)
        most = self.max_points
        points = []
        sizes_and_signs = []
        for flag in unread:
            value = model.new_int_var(-most, most, "")
            size = model.new_int_var(0, most, "")
            negative = model.new_bool_var("")
            model.add(value == size).only_enforce_if(~negative)
            model.add(value == -size).only_enforce_if(negative)
            model.add(size == 0).only_enforce_if(flag)
            model.add(size > 0).only_enforce_if(~flag)
            model.add_implication(flag, ~negative)
            points.append(value)
            sizes_and_signs.append((size, negative))
        bias = model.new_int_var(min(-most * self._depth, -1), max(most * self._depth - 1, 0), "")
        # A bias past the lowest or highest score only repeats a constant rule.
        spread = sum(size for size, _ in sizes_and_signs)
        centre = 2 * bias + sum(points)
        model.add(centre <= spread)
        model.add(centre >= -spread - 2)
        return _Variables(n_tests, unread, sizes_and_signs, bias, points)

    def predicts(
        self, model: "CpModel", variables: _Variables, passed: BoolArray, label: int
    ) -> "LiteralT":
        """The sign of the row's total decides."""
        total = sum(where(variables.points, passed), variables.bias)
        second = model.new_bool_var("")
        model.add(total >= 0).only_enforce_if(second)
        model.add(total < 0).only_enforce_if(~second)
        return second if label else ~second

    def decode(self, values: _Variables) -> Hypothesis:
        """The scorecard with these values of the variables."""
        tests = unflagged(values.unread)
        if not tests:
            return self._described((), [int(values.bias >= 0)])
        return self._member(tests, [*(values.points[test] for test in tests), values.bias])
