"""One CP-SAT model of a formulation: building it, running it safely, and the searches on it.

Only the statuses OPTIMAL and INFEASIBLE count as proofs. CP-SAT's objective value is a double, so
losses are read from the variables, and the engine scores each answer again by predicting with it.
Large coefficients in constraints can give a wrong optimum, so weights enter only the objective.

This module imports OR-Tools, which is slow, so it is itself imported by the first solve.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import wraps
from math import inf
from typing import Any, NamedTuple

import numpy as np
from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import CpModel, LiteralT

from .._core.hypothesis import Hypothesis
from .._engine.question import Answer, Deadline, Found, Question
from .._engine.sample import MergedSample
from .._support.interrupts import HeldInterrupt
from .._support.types import Codes, Fields

# The values of a formulation's variables, flattened in the order that breaks ties.
Values = tuple[int, ...]

_POLL_SECONDS = 0.05
# CP-SAT does not look at its clock while it loads a model, so it is awaited only this much longer.
_GRACE_SECONDS = 0.1
_LARGEST_CONSTANT = 2**14

_EXACT = {
    "num_workers": 1,  # several are not deterministic
    "absolute_gap_limit": 0.0,  # the default is compared in doubles, and passes worse answers
    "relative_gap_limit": 0.0,
    "presolve_inclusion_work_limit": 0,  # this presolve step is wrong on large coefficients
    "catch_sigint_signal": False,  # Ctrl-C belongs to Python
}
# The linear relaxation of a count of mistakes bounds nothing, and on models of this kind
# simplifying takes longer than it saves.
_FOR_LOSSES = {
    "linearization_level": 0,
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
    "use_sat_inprocessing": False,
}
# Under these, the first solution found is nearly always the least in the order of ties.
_IN_ORDER = {
    "search_branching": cp_model.FIXED_SEARCH,
    "keep_all_feasible_solutions_in_presolve": True,
    "stop_after_first_solution": True,
}


class _TimedModel(CpModel):
    """Looks at its `deadline` at each addition, and so stops any loop that builds it."""

    deadline: Deadline


def _timed(method: Any) -> Any:
    @wraps(method)
    def checked(model: _TimedModel, /, *args: Any, **kwargs: Any) -> Any:
        model.deadline.check()
        return method(model, *args, **kwargs)

    return checked


for _name in dir(CpModel):
    if _name.startswith(("add", "new_")):
        setattr(_TimedModel, _name, _timed(getattr(CpModel, _name)))


def _mapped(nest: Any, convert: Callable[[Any], Any]) -> Any:
    """The same lists, tuples and dicts around converted leaves."""
    if isinstance(nest, Mapping):
        return {key: _mapped(item, convert) for key, item in nest.items()}
    if not isinstance(nest, (list, tuple)):
        return convert(nest)
    return getattr(nest, "_make", type(nest))([_mapped(item, convert) for item in nest])


class Result(NamedTuple):
    """Whether a run ended in a proof, the loss of each solution that it met, and a lower bound."""

    finished: bool
    losses: dict[Values, int]
    bound: int


class Model:
    """The variables of `owner`, a `Formulation`, in a new model.

    A member's loss is ``offset + unit * cost``. Only the cost enters the model, since CP-SAT holds
    an offset as a float. Past the deadline, changing or running the model raises
    `DeadlinePassedError`. So nothing changes under a run that was left to stop by itself.
    """

    def __init__(self, owner: Any, deadline: Deadline):
        self._owner = owner
        self._name = type(owner).__name__
        self._deadline = deadline
        self.model: Any = _TimedModel() if deadline.remaining < inf else CpModel()
        self.model.deadline = deadline  # type: ignore[attr-defined]
        self._variables = owner.variables(self.model)
        self._flat: list[Any] = []
        _mapped(self._variables, self._collect)
        self._offset = 0
        self._unit = 1
        self._mistakes: list[Any] = []  # a Boolean variable for each
        self._costs: list[int] = []
        self.effort = 0.0  # of all runs, in CP-SAT's deterministic time

    def _collect(self, variable: Any) -> None:
        self._deadline.check()
        if not isinstance(variable, cp_model.IntVar):
            raise TypeError(
                f"{self._name}.variables must return the model's variables, "
                f"alone or in lists, tuples and dicts; got {variable!r}"
            )
        self._flat.append(variable)

    def _misses(self, row: Codes, label: int) -> LiteralT:
        """The literal for not predicting `label` on an encoded row."""
        self._deadline.check()
        passed = self._owner.grid.passes(row)
        literal = self._owner.predicts(self.model, self._variables, passed, label)
        if isinstance(literal, (bool, np.bool_)):
            return not literal
        if isinstance(literal, cp_model.NotBooleanVariable) or getattr(
            literal, "is_boolean", False
        ):
            return ~literal  # type: ignore[no-any-return]
        raise TypeError(
            f"{self._name}.predicts must return a Boolean variable, its negation or a bool; "
            f"got {literal!r}"
        )

    def member(self, values: Values, loss: int) -> Found:
        """The member with these values of the variables."""
        remaining = iter(values)
        hypothesis = self._owner.decode(_mapped(self._variables, lambda _: next(remaining)))
        if not isinstance(hypothesis, Hypothesis):
            raise TypeError(f"{self._name}.decode must return a Hypothesis, got {hypothesis!r}")
        return Found(hypothesis, loss, values)

    def _best_of(self, result: Result) -> Found | None:
        """The member with which a run ended."""
        return self.member(*result.losses.popitem()) if result.losses else None

    def charge(self, sample: MergedSample) -> None:
        """Define a member's loss on a sample."""
        # Weight that all labels of a row share costs every member the same.
        shared = sample.weights.min(axis=1)
        self._offset = int(shared.sum()) * (sample.weights.shape[1] - 1)
        weights = sample.weights - shared[:, None]
        rows, labels = weights.nonzero()
        self._unit = int(np.gcd.reduce(weights[rows, labels])) or 1
        self._costs = (weights[rows, labels] // self._unit).tolist()
        literals = list(map(self._misses, sample.rows[rows], labels.tolist()))
        for literal in literals:
            mistake = self.model.new_bool_var("")
            self.model.add_implication(literal, mistake)
            self.model.add_implication(mistake, literal)
            self._mistakes.append(mistake)

    def _total(self, costs: Sequence[int]) -> Any:
        return cp_model.LinearExpr.weighted_sum(self._mistakes, costs)

    def _minimize_within(self, loss: int) -> None:
        """Minimise the loss, among the members whose loss is at most that."""
        self._deadline.check()
        most = (loss - self._offset) // self._unit
        if most < 0:
            self.model.add_bool_or([])
        elif self._costs:
            self.model.minimize(self._total(self._costs))
            self.model.proto.objective.domain.extend([0, min(most, sum(self._costs))])

    def _require_order(self, values: Values, before: bool) -> None:
        """Allow only solutions strictly before, or strictly after, these values."""
        model = self.model
        tied: Any = True  # so far
        for variable, value in zip(self._flat, values, strict=True):
            excess = variable - value if before else value - variable
            still_tied = model.new_bool_var("")
            model.add(excess <= 0).only_enforce_if(tied)
            model.add(excess < 0).only_enforce_if(tied, ~still_tied)
            tied = still_tied
        model.add_bool_or([]).only_enforce_if(tied)

    def _run(self, parameters: Fields, enough: int = -1, most: float = inf) -> Result:
        """Solve until a proof, the deadline, a loss within `enough`, or over `most` solutions."""
        self._deadline.check()  # the formulation may have caught the error, and gone on
        solver = cp_model.CpSolver()
        for name, value in (_EXACT | parameters).items():
            setattr(solver.parameters, name, value)
        solver.parameters.max_time_in_seconds = self._deadline.remaining
        cost = self._total(self._costs)
        met: list[tuple[Values, int]] = []

        class Watcher(cp_model.CpSolverSolutionCallback):
            def on_solution_callback(watcher) -> None:  # `self` stays the model
                loss = self._offset + self._unit * watcher.value(cost)
                met.append((tuple(map(watcher.value, self._flat)), loss))
                if loss <= enough or len(met) > most:
                    watcher.stop_search()

        patience = Deadline(self._deadline.remaining + _GRACE_SECONDS)
        status = _solve_in_thread(solver, self.model, Watcher(), patience)
        if status is None:
            return Result(False, dict(met), 0)
        if status == cp_model.MODEL_INVALID:
            raise ValueError(f"CP-SAT refuses the model of {self._name}: {solver.solution_info()}")
        self.effort += solver.deterministic_time
        finished = status in (cp_model.OPTIMAL, cp_model.INFEASIBLE) and len(met) <= most
        bound = self._offset + self._unit * solver.response_proto.inner_objective_lower_bound
        return Result(finished, dict(met), bound)

    @property
    def failure(self) -> str:
        """Why a run has no proof. CP-SAT stops a little early when it expects to overrun."""
        timed = self._deadline.remaining < inf
        return self._deadline.reason if timed else "CP-SAT stopped without a proof"

    def least_loss(self, question: Question) -> Answer:
        """Search for a member that beats the question's known one."""
        if question.forbidden:
            self.model.add_bool_or([self._misses(*question.forbidden)])
        known = question.known
        below = question.below
        if known and not known.values:
            below = known.loss + 1  # another solver's member is a bound, but no start for ties
        elif known:
            if known.loss <= question.enough:
                return Answer(known, question.lower)
            # A variable may be listed twice, but hinted only once.
            hints = {hint[0].index: hint for hint in zip(self._flat, known.values, strict=True)}
            for variable, value in hints.values():
                self.model.add_hint(variable, value)
            below = known.loss
        self._minimize_within(below - 1)
        result = self._run(_FOR_LOSSES, question.enough)
        better = self._best_of(result)
        found = better or known
        reached = found.loss if found else below
        if result.finished:
            return Answer(found, reached)
        if better and reached <= question.enough:
            return Answer(found, question.lower)
        return Answer(found, max(question.lower, min(result.bound, reached)), self.failure)

    def _earliest(self, found: Found | None, parameters: Fields) -> Answer:
        """Step to earlier solutions of the same loss, until there is none or time runs out."""
        self._deadline.check()
        self.model.clear_hints()
        self.model.add_decision_strategy(
            self._flat, cp_model.CHOOSE_FIRST, cp_model.SELECT_MIN_VALUE
        )
        while True:
            if found:
                self._require_order(found.values, before=True)
            result = self._run(parameters | _IN_ORDER)
            earlier = self._best_of(result)
            if earlier is None:
                return Answer(
                    found, found.loss if found else 0, None if result.finished else self.failure
                )
            if found and earlier.loss != found.loss:
                raise RuntimeError(
                    f"CP-SAT proved a least loss of {found.loss}, then {earlier.loss}"
                )
            found = earlier

    def first_among_equals(self, minimiser: Found) -> Answer:
        """The minimiser that wins the tie."""
        self._minimize_within(minimiser.loss)
        return self._earliest(minimiser, _FOR_LOSSES)

    def member_after(self, last: Found | None) -> Answer:
        """The next member in the order of ties, if there is one."""
        if last:
            self._require_order(last.values, before=False)
        return self._earliest(None, {})

    def all_members(self, most: int, **parameters: Any) -> dict[Values, int] | None:
        """The loss of every solution, or None if CP-SAT meets more than `most` or gives up."""
        result = self._run({"enumerate_all_solutions": True, **parameters}, most=most)
        return result.losses if result.finished else None

    def members_within(self, loss: int, most: int, effort: float) -> dict[Values, int] | None:
        """As `all_members`, for those with at most that loss, and a few others.

        A constraint is not safe with large numbers, so this one has its costs rounded down.
        """
        limit = (loss - self._offset) // self._unit
        step = limit // _LARGEST_CONSTANT + 1
        rounded = [min(cost // step, _LARGEST_CONSTANT) for cost in self._costs]
        self.model.add(self._total(rounded) <= limit // step)
        return self.all_members(most, max_deterministic_time=effort, **_FOR_LOSSES)


def _solve_in_thread(solver: Any, model: Any, watcher: Any, patience: Deadline) -> Any:
    """Solve in another thread, since only a main thread that is in Python sees Ctrl-C.

    When `patience` ends the result is None, and the thread is left to stop at its own limit.
    """
    executor = ThreadPoolExecutor(1, "cp-sat")
    runs = []
    try:
        with HeldInterrupt():
            runs.append(executor.submit(solver.solve, model, watcher))
        while wait(runs, _POLL_SECONDS).not_done:
            if not patience.remaining:
                executor.shutdown(wait=False)
                return None
    except BaseException:
        while wait(runs, _POLL_SECONDS).not_done:  # a stop is lost if the search has not begun
            solver.stop_search()
        executor.shutdown()
        raise
    executor.shutdown()
    return runs[0].result()
