"""Questions about a formulation, answered by CP-SAT."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.hypothesis import Hypothesis
from .._core.oracle import DeadlinePassedError, UnprovenError
from .._engine.question import Answer, Deadline, Found, Question, Solver
from .._engine.sample import MergedSample
from .._engine.solution_pool import MOST_MEMBERS, SolutionPool
from .._support.checks import ClassTooLargeError
from ._model import Model, Result, Statement, cp_model

_MOST_COUNTED = 100_000

# The linear relaxation of a count of mistakes bounds nothing, and on models of this kind
# simplifying takes longer than it saves.
_TUNING: dict[str, Any] = {
    "linearization_level": 0,
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
    "use_sat_inprocessing": False,
}


def _in_order() -> dict[str, Any]:
    """Parameters under which the first solution found is nearly always the least."""
    return {
        "search_branching": cp_model().FIXED_SEARCH,
        "keep_all_feasible_solutions_in_presolve": True,
        "stop_after_first_solution": True,
    }


class _LossModel(Model):
    """A model in which a member's loss is a fixed offset plus a multiple of its cost."""

    def __init__(self, owner: Statement, sample: MergedSample, deadline: Deadline) -> None:
        owner._require_model_fits(len(sample.rows))
        super().__init__(owner, deadline)
        # Weight that all labels of a row share costs every member the same.
        shared = sample.weights.min(axis=1)
        self._offset: int = int(shared.sum()) * (sample.weights.shape[1] - 1)
        self._unit: int = 1
        literals, costs = [], []
        for row, weights in zip(sample.rows, sample.weights - shared[:, None], strict=True):
            deadline.check()
            for label in np.flatnonzero(weights).tolist():
                literals.append(self.misses(row, label))
                costs.append(int(weights[label]))
        if costs:
            self._unit = math.gcd(*costs)
            self.charge(literals, [cost // self._unit for cost in costs])

    def loss(self, cost: int) -> int:
        """The loss at a cost."""
        return self._offset + self._unit * cost

    def cost(self, loss: int) -> int:
        """The highest cost within a loss."""
        return (loss - self._offset) // self._unit

    def found(self, result: Result) -> Found | None:
        """The member with which a run ended."""
        if result.values is None:
            return None
        return Found(self.decode(result.values), self.loss(result.cost), result.values)


class SatSolver(Solver):
    """Answers from a solution pool if it can, and otherwise builds a model for the question."""

    def __init__(self, owner: Statement, sample: MergedSample) -> None:
        self._owner, self._sample, self._pool = owner, sample, SolutionPool(sample)
        self._least_loss = 0

    def prepare(self) -> None:
        cp_model()

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        listed = self._pool.answer(question)
        answer = listed or self._solve(question, deadline)
        if question.forbidden is None:
            self._least_loss = answer.lower
        if listed is None and self._pool.due:
            with contextlib.suppress(DeadlinePassedError):
                self._fill_pool(deadline)
        return answer

    def _solve(self, question: Question, deadline: Deadline) -> Answer:
        self.solves += 1
        answer = Answer(question.known, question.lower)
        try:
            model = _LossModel(self._owner, self._sample, deadline)
            if question.forbidden is not None:
                model.model.add_bool_or([model.misses(*question.forbidden)])
            answer = _least(model, question)
            if question.first and answer.found is not None and answer.failure is None:
                answer = _first_among_equals(model, answer.found)
        except DeadlinePassedError:
            return answer._replace(failure=deadline.reason)
        self._pool.note_solve(model.effort)
        return answer

    def _fill_pool(self, deadline: Deadline) -> None:
        model = _LossModel(self._owner, self._sample, deadline)
        floor = self._pool.next_floor(max(self._least_loss, self._sample.unavoidable_loss))
        self.solves += 1
        model.keep_roughly_within(model.cost(floor - 1))
        effort = self._pool.most_effort
        costs = model.list_all(MOST_MEMBERS, max_deterministic_time=effort, **_TUNING)
        listed = []
        for values, cost in (costs or {}).items():
            deadline.check()
            listed.append(Found(model.decode(values), model.loss(cost), values))
        self._pool.record(None if costs is None else listed, floor)


def _failure(deadline: Deadline) -> str:
    # CP-SAT stops a little early when it expects to overrun.
    timed = deadline.remaining < math.inf
    return deadline.reason if timed else "CP-SAT stopped without a proof"


def _least(model: _LossModel, question: Question) -> Answer:
    known, below = question.known, question.below
    if known is not None and not known.values:  # the search's: a bound, but no start for ties
        below = known.loss + 1
    elif known is not None:
        if known.loss <= question.enough:
            return Answer(known, question.lower)
        model.hint(known.values)
        below = known.loss
    model.minimize_within(model.cost(below - 1))
    result = model.run(lambda _, cost: model.loss(cost) <= question.enough, **_TUNING)
    found = model.found(result) or known
    reached = below if found is None else found.loss
    if result.finished:
        return Answer(found, reached)
    if result.values is not None and reached <= question.enough:
        return Answer(found, question.lower)
    lower = max(question.lower, min(model.loss(result.bound), reached))
    return Answer(found, lower, _failure(model.deadline))


def _first_among_equals(model: _LossModel, found: Found) -> Answer:
    """Step to earlier minimisers until there is proof that none is left."""
    model.minimize_within(model.cost(found.loss))
    model.search_in_order()
    while True:
        model.require_order(found.values, before=True)
        result = model.run(**_TUNING | _in_order())
        earlier = model.found(result)
        if earlier is None:
            return Answer(found, found.loss, None if result.finished else _failure(model.deadline))
        if earlier.loss != found.loss:
            raise RuntimeError(f"CP-SAT proved a least loss of {found.loss}, then {earlier.loss}")
        found = earlier


def _next_member(owner: Statement, last: Found | None) -> Found | None:
    deadline, values = Deadline(owner.time_limit), None
    with contextlib.suppress(DeadlinePassedError):
        model = Model(owner, deadline)
        model.search_in_order()
        if last is not None:
            model.require_order(last.values, before=False)
        while (result := model.run(**_in_order())).values is not None:
            values = result.values
            model.require_order(values, before=True)
        if result.finished:
            return None if values is None else Found(model.decode(values), 0, values)
    raise UnprovenError(_failure(deadline), None, None, 0)


def members(owner: Statement) -> Iterator[Hypothesis]:
    """Every member, in the order of the variables' values."""
    cp_model()  # imported off the clock
    found = None
    while (found := _next_member(owner, found)) is not None:
        yield found.hypothesis


def count_members(owner: Statement) -> int:
    """The number of members, if it is small enough to count."""
    cp_model()  # imported off the clock
    listed = None
    with contextlib.suppress(DeadlinePassedError):
        listed = Model(owner, Deadline(owner.time_limit)).list_all(_MOST_COUNTED)
    if listed is None:
        raise ClassTooLargeError(
            f"{type(owner).__name__} has too many members to count within the time limit, or "
            f"over {_MOST_COUNTED:,}: give it a `size` property"
        )
    return len(listed)
