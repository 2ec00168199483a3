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
    """Conjunctions: one label where up to `max_tests` conditions all hold, and another elsewhere.

    A condition is a test of the grid, or its negation. The class also holds the constant
    hypotheses. Among equal losses fewer tests win, then earlier ones, whichever solver runs.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        The possible labels: two or more.
    max_tests : int, default 3
        The most conditions in a box.
    solver : {"auto", "search", "cp-sat"}, default "auto"
        ``"search"`` is a compiled branch and bound over the sets of tests. Its time grows with
        the number of sets, and little with the rows. ``"cp-sat"`` is OR-Tools' CP-SAT, whose time
        grows with the rows, their noise and the tests, and varies widely between like problems.
        ``"auto"`` takes the search. If one sweep of the sets would take over about 5 seconds,
        CP-SAT first gets half of that time. If it would take over an hour, or too much memory,
        CP-SAT works alone.
    time_limit : float, optional
        Seconds for one solve, after which it raises `UnprovenError`. By default, no limit.

    Raises
    ------
    ClassTooLargeError
        If the class is left to CP-SAT, and its model has over 3 million variables and
        constraints. With the default sizes, that is past 750,000 tests for `Boxes`, 150,000 for
        `RuleLists` and about 333,000 for `Scorecards`.

    Notes
    -----
    **Streams.** Boxes and rule lists of up to three tests stream in compiled code, on up to about
    1,200 tests, or fewer with many labels. Other classes, and ``ask``, need tens to hundreds of
    sweeps, so choose a grid that solves well within a second; ``bins=8`` is the first remedy.
    Noise and fine grids keep many hypotheses near the optimum, and stream more slowly.
    ``learner.solver_counts`` gives the ``solves``, and the ``solves_avoided`` by earlier answers.

    **Long solves.** Without a `time_limit`, a solve gets a trial of ten seconds and then raises
    `ClassTooLargeError`, if both of these hold:

    - the search would take over an hour, as on 2,000 rows and 10,000 tests, or does not fit;
    - distinct rows × tests pass a million, which is too many for CP-SAT, or ``solver="search"``.

    A pool sweeps for every batch, so it is refused from ten minutes a sweep. A smaller sample
    that is left to CP-SAT is never refused, and may run long: give it a `time_limit`. CP-SAT
    ignores its clock while it loads a model, so the error is raised 0.1 s after the limit anyway,
    and its thread stops in the background.

    **Memory**, in bytes, for K labels and d columns. The sample takes about 24·K + 12·d + 150 for
    each distinct row, and 72 for each labelled one; a pool counts as K − 1 labelled rows for each
    distinct row. The search takes 8·(K − 1) for each set of fewer than `max_tests` tests, at most
    1 for each distinct row and test, and up to three shortlists of 128 MB. A compiled stream adds
    its labelled rows, up to 256 MB of tallies and up to 128 MB of bounds.

    Examples
    --------
    >>> H = Boxes(Grid({"age": [30, 50]}), ["no", "yes"])
    >>> print(H.minimize([[20], [40], [60]], ["no", "yes", "no"]).hypothesis)
    if age > 30 and age <= 50 then 'yes' else 'no'
    """

    _parts_per_test = 4

    def __init__(
        self,
        grid: Grid,
        classes: Iterable[Any],
        max_tests: int = 3,
        *,
        solver: str = "auto",
        time_limit: float | None = None,
    ):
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
