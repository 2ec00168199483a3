"""Conjunctions of tests and negated tests."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise, permutations, product
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core.hypothesis import Chain, ChainHypothesis, GridHypothesis, Hypothesis
from .._data.columns import OrderedColumn
from .._data.grid import Grid
from .._support.checks import whole_number
from .._support.types import BoolArray
from ..cpsat._parts import Choice, any_of, if_else, new_choice, new_flags, where
from .base import SubsetClass, Tests, unflagged
from .cell_kernels import BOXES

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, LiteralT


@dataclass(frozen=True)
class Box(ChainHypothesis):
    """Label index `inside` where each test has its `wanted` outcome, and `outside` elsewhere."""

    _json_kind = "box"

    tests: Tests
    wanted: tuple[bool, ...]
    inside: int
    outside: int

    def _chain(self) -> Chain:
        # A row leaves at the first condition that it breaks.
        conditions = zip(self.tests, self.wanted, strict=True)
        return [(test, not wanted, self.outside) for test, wanted in conditions], self.inside

    def __str__(self) -> str:
        conditions = list(map(self.grid.describe, self.tests, self.wanted))
        if len(conditions) > 1:
            conditions = [f"({text})" if " or " in text else text for text in conditions]
        note = self.grid._missing_note("also", *compress(self.tests, self.wanted))
        return (
            f"if {' and '.join(conditions)} then {self.label_text(self.inside)} "
            f"else {self.label_text(self.outside)}{note}"
        )


class _Variables(NamedTuple):
    n_tests: Any
    unread: list[Any]
    must_fail: list[Any]
    inside: Choice
    outside: Choice
    must_pass: list[Any]


class Boxes(SubsetClass):
    """One label where up to `max_tests` tests or negated tests all hold, another elsewhere.

    Among equal losses the first in iteration order wins: fewer tests, then earlier ones.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        Two or more distinct labels.
    max_tests : int, default 3
    solver : {"auto", "search", "cp-sat"}, default "auto"
        A compiled search of the sets of tests, or CP-SAT. Both give the same hypothesis;
        "auto" takes the search, and turns to CP-SAT where that would take long.
    time_limit : float, optional
        Seconds for one solve, after which it raises `UnprovenError`. By default, no limit.

    Examples
    --------
    >>> H = Boxes(Grid({"age": [30, 50]}), ["no", "yes"])
    >>> print(H.minimize([[20], [40], [60]], ["no", "yes", "no"]).hypothesis)
    if age > 30 and age <= 50 then 'yes' else 'no'
    """

    def __init__(
        self,
        grid: Grid,
        classes: Iterable[Any],
        max_tests: int = 3,
        *,
        solver: str = "auto",
        time_limit: float | None = None,
    ) -> None:
        self.max_tests = whole_number("max_tests", max_tests, 1)
        super().__init__(grid, classes, solver, time_limit, BOXES, self.max_tests)

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        return isinstance(hypothesis, Box) and len(hypothesis.tests) <= self.max_tests

    def _count_on(self, n_tests: int) -> int:
        return len(self.classes) * (len(self.classes) - 1) << n_tests

    def _choices_on(self, n_tests: int) -> Iterator[Sequence[int]]:
        for negated in product((0, 1), repeat=n_tests):
            for labels in permutations(range(len(self.classes)), 2):
                yield *negated, *labels

    def _member(self, tests: Tests, choice: Sequence[int]) -> Hypothesis:
        wanted = tuple(not negated for negated in choice[: len(tests)])
        return Box(self.grid, self.labels, tests, wanted, *choice[len(tests) : len(tests) + 2])

    def _model_parts(self) -> int:
        return 4 * len(self.grid)

    def variables(self, model: "CpModel") -> _Variables:
        """Whether each test is unread, must pass or must fail, and the two labels."""
        n_tests, unread = self._new_subset(model)
        must_pass, must_fail = (new_flags(model, len(self.grid)) for _ in range(2))
        inside, outside = (new_choice(model, len(self.classes)) for _ in range(2))
        for roles in zip(unread, must_pass, must_fail, strict=True):
            model.add_exactly_one(roles)
        for both in zip(inside.flags, outside.flags, strict=True):
            model.add_at_most_one(both)
        # Of two such conditions on one column, one implies or contradicts the other.
        spans = pairwise(self.grid._first_test.tolist())
        for column, (start, stop) in zip(self.grid._columns, spans, strict=True):
            model.add_at_most_one(must_pass[start:stop])
            if isinstance(column, OrderedColumn):
                model.add_at_most_one(must_fail[start:stop])
        return _Variables(n_tests, unread, must_fail, inside, outside, must_pass)

    def predicts(
        self, model: "CpModel", variables: _Variables, passed: BoolArray, label: int
    ) -> "LiteralT":
        """A row is outside the box if it breaks any condition."""
        broken = where(variables.must_fail, passed) + where(variables.must_pass, ~passed)
        is_outside = any_of(model, broken)
        return if_else(
            model, is_outside, variables.outside.flags[label], variables.inside.flags[label]
        )

    def decode(self, values: _Variables) -> Hypothesis:
        """The box with these values of the variables."""
        tests = unflagged(values.unread)
        negated = [values.must_fail[test] for test in tests]
        return self._described(tests, [*negated, values.inside.value, values.outside.value])
