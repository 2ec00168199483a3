"""A hypothesis class that is stated as a CP-SAT model, and the solver that answers for it."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .._core.base import GridClass
from .._core.hypothesis import Hypothesis
from .._core.oracle import DeadlinePassedError, Oracle, UnprovenError
from .._data.grid import Grid
from .._engine.engine import Engine
from .._engine.question import Answer, Deadline, Question, Solver
from .._engine.sample import MergedSample, require_sample_room
from .._engine.solution_pool import MOST_MEMBERS, SolutionPool
from .._support.checks import ClassTooLargeError, optional_seconds, require_memory
from .._support.types import AnyArray, BoolArray

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, LiteralT

    from ._model import Model

# Trying a witness takes microseconds, and one CP-SAT solve at least milliseconds.
SAT_WITNESSES = 512
# Each solve builds its model anew. This many variables and constraints take about half a minute
# before the first row is added, and leave CP-SAT no chance of a proof.
_MOST_PARTS = 3 * 10**6
# Low estimates, for Python's objects, the model and the solver's copy together.
_BYTES_PER_PART = 300
_BYTES_PER_OUTCOME = 8
_MOST_COUNTED = 100_000


class Formulation(GridClass):
    """A class whose hypotheses are the solutions of a CP-SAT model.

    A subclass gives `variables`, `predicts` and `decode`. The engine adds the weights and the
    constraint of ``forbid``, keeps bounds and past answers, and checks each answer by predicting
    with it. Among equal losses, the least values of the variables win, compared in order. Store
    each argument of your constructor as an attribute of the same name, so that a checkpoint can
    recognise the class.

    Only `time_limit` bounds the size of the model. If it passes before any hypothesis is found,
    ``UnprovenError.best`` is None.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        Two or more distinct labels.
    time_limit : float, optional
        Seconds for one solve, building the model included, after which it raises
        `UnprovenError`. By default, no limit.
    """

    _has_constants = False
    # About how many variables and constraints `variables` adds for each test, or 0 if unknown.
    _parts_per_test = 0

    def __init__(self, grid: Grid, classes: Iterable[Any], *, time_limit: float | None = None):
        super().__init__(grid, classes)
        self.time_limit = optional_seconds(time_limit)

    @abstractmethod
    def variables(self, model: "CpModel") -> Any:
        """Add the variables that describe a hypothesis, and the constraints among them.

        Keep every constant small, since CP-SAT can prove a wrong optimum with large ones in a
        constraint. The variables that you return must determine all the others.

        Parameters
        ----------
        model : ortools.sat.python.cp_model.CpModel

        Returns
        -------
        a variable, or lists, tuples and dicts of them, nested at will
            Put a count of its parts first, and ties go to the simplest hypothesis.
        """

    @abstractmethod
    def predicts(
        self, model: "CpModel", variables: Any, passed: BoolArray, label: int
    ) -> "LiteralT":
        """Add a literal that is true exactly when the hypothesis predicts `label` on a row.

        Parameters
        ----------
        model : ortools.sat.python.cp_model.CpModel
        variables
            What `variables` returned.
        passed : ndarray of bool, of shape (tests,)
            The row, as the tests of the grid that it passes.
        label : int
            An index into ``classes``.

        Returns
        -------
        a Boolean variable, its negation, or a bool
        """

    @abstractmethod
    def decode(self, values: Any) -> Hypothesis:
        """Turn a solution into a hypothesis.

        Parameters
        ----------
        values
            What `variables` returned, with an int in place of each variable.

        Returns
        -------
        Hypothesis
        """

    @property
    def size(self) -> int:
        """The number of solutions. CP-SAT counts up to 100,000; override this for more."""
        if self._counted is None:
            raise ClassTooLargeError(
                f"{type(self).__name__} has too many members to count within the time limit, "
                f"or over {_MOST_COUNTED:,}: give it a `size` property"
            )
        return self._counted

    @cached_property
    def _counted(self) -> int | None:
        """A count that failed is not tried again, since every estimate of a member asks for it."""
        from ._model import Model

        listed = None
        with suppress(DeadlinePassedError):
            listed = Model(self, Deadline(self.time_limit)).all_members(_MOST_COUNTED)
        return None if listed is None else len(listed)

    def __iter__(self) -> Iterator[Hypothesis]:
        """Lazily yield the hypotheses in the order that breaks ties."""
        from ._model import Model

        member = None
        while True:
            deadline = Deadline(self.time_limit)
            try:
                member, _, failure = Model(self, deadline).member_after(member)
            except DeadlinePassedError:
                failure = deadline.reason
            if failure:
                raise UnprovenError(failure, None, None, 0)
            if member is None:
                return
            yield member.hypothesis

    def oracle(self) -> Oracle:
        """Open an oracle with an empty sample."""
        oracle = self._oracle_on(MergedSample(self.grid.width, len(self.classes)))
        oracle.time_limit = self.time_limit
        return oracle

    def _oracle_on(self, sample: MergedSample) -> Oracle:
        constants = self._constants() if self._has_constants else []
        return Engine(sample, SatSolver(self, sample), SAT_WITNESSES, constants)

    def _check_size(self, n_rows: int, rows: AnyArray | None) -> None:
        n_classes = len(self.classes)
        require_sample_room(n_rows, n_rows * (n_classes - 1), self.grid.width, n_classes)
        self._require_solver_fits(n_rows)

    def _require_model_fits(self, n_rows: int) -> None:
        """Refuse a model on that many distinct rows which is known to be hopeless."""
        parts = self._parts_per_test * len(self.grid)
        what = f"the CP-SAT model of {type(self).__name__} on {len(self.grid):,} tests"
        if parts > _MOST_PARTS:
            raise ClassTooLargeError(
                f"{what} has about {parts:,} variables and constraints, over the limit of "
                f"{_MOST_PARTS:,}: use fewer bins or columns"
            )
        if parts:
            needed = _BYTES_PER_PART * parts + _BYTES_PER_OUTCOME * n_rows * len(self.grid)
            require_memory(needed, what, "use fewer bins, columns or rows")

    _require_solver_fits = _require_model_fits  # a class with another solver overrides this


@dataclass
class SatSolver(Solver):
    """Answers from a solution pool if it can, and otherwise builds a model for the question."""

    _owner: Formulation
    _sample: MergedSample
    _least_loss = 0

    def __post_init__(self) -> None:
        self._pool = SolutionPool(self._sample)

    def prepare(self) -> None:
        import_module("._model", __package__)

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        listed = self._pool.answer(question)
        answer = listed or self._solve(question, deadline)
        if question.forbidden is None:
            self._least_loss = answer.lower
        if listed is None and self._pool.due:
            with suppress(DeadlinePassedError):
                self._fill_pool(deadline)
        return answer

    def _new_model(self, deadline: Deadline) -> "Model":
        from ._model import Model

        self.solves += 1
        self._owner._require_model_fits(len(self._sample.rows))
        model = Model(self._owner, deadline)
        model.charge(self._sample)
        return model

    def _solve(self, question: Question, deadline: Deadline) -> Answer:
        answer = Answer(question.known, question.lower)
        try:
            model = self._new_model(deadline)
            answer = model.least_loss(question)
            if question.first and answer.found and not answer.failure:
                answer = model.first_among_equals(answer.found)
        except DeadlinePassedError:
            return answer._replace(failure=deadline.reason)
        self._pool.note_solve(model.effort)
        return answer

    def _fill_pool(self, deadline: Deadline) -> None:
        """List every member with a loss under a floor, from which later questions are answered."""
        model = self._new_model(deadline)
        floor = self._pool.next_floor(max(self._least_loss, self._sample.unavoidable_loss))
        losses = model.members_within(floor - 1, MOST_MEMBERS, self._pool.most_effort)
        listed = []
        for values, loss in (losses or {}).items():
            deadline.check()
            listed.append(model.member(values, loss))
        self._pool.record(None if losses is None else listed, floor)
