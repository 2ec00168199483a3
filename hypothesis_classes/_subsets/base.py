"""Classes whose members each read a few distinct tests, which two solvers can search."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING, Any

from .._core.hypothesis import Constant, Hypothesis
from .._core.oracle import Oracle
from .._data.grid import Grid
from .._engine.engine import Engine
from .._engine.portfolio import Portfolio
from .._engine.question import Solver
from .._engine.sample import MergedSample
from .._support.checks import one_of, too_slow
from ..cpsat._formulation import SAT_WITNESSES, Formulation, SatSolver
from ..cpsat._parts import new_flags
from .chain_oracle import ChainOracle, suits_chains
from .marking import require_marks_room
from .plan import MOST_SECONDS, SearchPlan
from .search import SearchSolver

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, IntVar

Tests = tuple[int, ...]  # by their numbers in the grid

_SOLVERS = ("auto", "search", "cp-sat")
# The search keeps a shortlist of its own, and needs witnesses only for a good start.
_SEARCH_WITNESSES = 32
_LONG_SWEEP_SECONDS = 5
# A pool sweeps for every batch, so it gives up on the search sooner than one solve does.
_MOST_POOL_SWEEP_SECONDS = 600
# Distinct rows times tests: ten times what CP-SAT proves in a minute on noisy labels.
_MOST_SAT_OUTCOMES = 10**6


class SubsetClass(Formulation):
    """Members are ordered by their number of tests, then by the tests, then by the subclass.

    Iteration, the model's variables and the search's kernels all follow that order, so the
    choice of solver never changes an answer.
    """

    def __init__(
        self,
        grid: Grid,
        classes: Iterable[Any],
        solver: str,
        time_limit: float | None,
        kind: int,
        most_tests: int,
        most_points: int = 0,
    ):
        super().__init__(grid, classes, time_limit=time_limit)
        self.solver = one_of("solver", solver, _SOLVERS)
        self._depth = min(most_tests, len(grid))
        self._plan = SearchPlan(kind, len(grid), len(self.classes), self._depth, most_points)
        if solver == "search":
            self._plan.require_fit(type(self).__name__)
        elif not self._is_searched():
            self._require_model_fits(0)

    def _is_searched(self) -> bool:
        return self.solver == "search" or (self.solver == "auto" and self._plan.is_practical())

    @abstractmethod
    def _count_on(self, n_tests: int) -> int:
        """The members that read exactly some given tests, one or more."""

    @abstractmethod
    def _choices_on(self, n_tests: int) -> Iterator[Sequence[int]]:
        """Those members in order, as the search's kernel describes them."""

    @abstractmethod
    def _member(self, tests: Tests, choice: Sequence[int]) -> Hypothesis:
        """The member with a description on one or more tests."""

    def _described(self, tests: Tests, choice: Sequence[int]) -> Hypothesis:
        """The member on any number of tests. With none, the choice is a label."""
        if tests:
            return self._member(tests, choice)
        return Constant(self.grid, self.labels, choice[0])

    @property
    def size(self) -> int:
        """The number of hypotheses. Two of them may predict alike on every row."""
        sizes = range(1, self._depth + 1)
        return len(self.classes) + sum(
            comb(len(self.grid), size) * self._count_on(size) for size in sizes
        )

    def __iter__(self) -> Iterator[Hypothesis]:
        yield from self._constants()
        for size in range(1, self._depth + 1):
            for tests in combinations(range(len(self.grid)), size):
                for choice in self._choices_on(size):
                    yield self._member(tests, choice)

    def _new_subset(self, model: "CpModel") -> tuple["IntVar", list["IntVar"]]:
        """The number of tests read, and a flag on each unread test: 0 first puts early first."""
        count = model.new_int_var(0, self._depth, "")
        unread = new_flags(model, len(self.grid))
        model.add(count + sum(unread) == len(unread))
        return count, unread

    def _obstacle(self, n_rows: int, most_seconds: float) -> str | None:
        """Why a solve on so many noisy rows looks hopeless, or None."""
        # A rough fit to columns of yes and no. Columns of many tests are quicker.
        seconds = self._plan.sweep_seconds * (1 + n_rows / 250)
        quick = self._plan.is_practical() and seconds <= most_seconds
        few = n_rows * len(self.grid) <= _MOST_SAT_OUTCOMES and self.solver != "search"
        if quick or few:
            return None
        return (
            f"{type(self).__name__} of up to {self._depth} of {len(self.grid):,} tests on "
            f"{n_rows:,} distinct rows would take too long to prove: allow fewer tests, or "
            "use fewer bins or columns"
        )

    def _sample_obstacle(self, sample: MergedSample) -> str | None:
        return self._obstacle(len(sample.rows), MOST_SECONDS)

    def _require_solver_fits(self, n_rows: int) -> None:
        if self._is_searched():
            require_marks_room(n_rows, len(self.grid))
        else:
            self._require_model_fits(n_rows)
        reason = self._obstacle(n_rows, _MOST_POOL_SWEEP_SECONDS)
        if reason and self.time_limit is None:
            raise too_slow(reason)

    def _oracle_on(self, sample: MergedSample) -> Oracle:
        obstacle = partial(self._sample_obstacle, sample)
        constants = self._constants()
        if not self._is_searched():
            return Engine(sample, SatSolver(self, sample), SAT_WITNESSES, constants, obstacle)
        plan = self._plan
        solver: Solver = SearchSolver(plan, self.grid, self._described, sample)
        if both := self.solver == "auto" and plan.sweep_seconds > _LONG_SWEEP_SECONDS:
            solver = Portfolio(solver, SatSolver(self, sample), plan.sweep_seconds / 2)
        engine = Engine(sample, solver, _SEARCH_WITNESSES, constants, obstacle)
        if both or not suits_chains(plan):
            return engine
        return ChainOracle(plan, self.grid, engine, sample)


def unflagged(unread: Sequence[int]) -> Tests:
    """The tests whose flag is not set."""
    return tuple(test for test, flag in enumerate(unread) if not flag)
