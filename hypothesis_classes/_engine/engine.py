"""An oracle that asks its solver only what earlier answers leave open.

A new row never lowers a loss. So a past optimum stays a lower bound, and a past minimiser stays one
while it gets every new label right. Past answers, with their present losses, are upper bounds. The
solver is asked only if the two bounds leave a question open.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._core.hypothesis import Hypothesis
from .._core.oracle import NO_CHALLENGER, DeadlinePassedError, Optimum, Oracle, UnprovenError
from .._support.checks import too_slow
from .._support.types import AnyArray, Codes, IntArray
from .question import Deadline, Forbidden, Found, Question, Solver
from .sample import Sample
from .witnesses import Witness, Witnesses, allowed

# For a solve that looks hopeless, since an easy sample may end it early.
TRIAL_SECONDS = 10.0
_MOST_FACTS = 2**14
# Fewer rows are better served by what earlier answers proved.
_ROWS_WORTH_A_SOLVE = 8

# A forbidden row's bytes and label, or None for the whole class.
_Key = tuple[bytes, int] | None


class _Fact(NamedTuple):
    """What the solves under one constraint proved; losses only grow, so it stays true.

    `lower` leaves out the weight of the forbidden label on its row, which every allowed member
    pays, so that the bound rises with that weight. `first` was the first minimiser at its age.
    """

    lower: int = 0
    first: Witness | None = None
    satisfiable: bool | None = None


class Engine(Oracle):
    """Keeps past answers as witnesses and past proofs as bounds, and checks every new answer.

    `constants` are the constant rules, if they are members: then every constraint can be met.
    `obstacle` says why the present sample looks hopeless, or gives None. Without a time limit, a
    hopeless solve gets a short trial, and is then refused.
    """

    def __init__(
        self,
        sample: Sample,
        solver: Solver,
        most_witnesses: int,
        constants: Sequence[Hypothesis],
        obstacle: Callable[[], str | None] | None = None,
    ):
        self._sample = sample
        self._solver = solver
        self._witnesses = Witnesses(sample, most_witnesses)
        self._constants = constants
        self._obstacle = obstacle
        self._facts: OrderedDict[_Key, _Fact] = OrderedDict()
        self._leader: Witness | None = None
        self._avoided = 0

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        self.add_many(row[None], np.array([label]), np.array([weight]))

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        self._sample.add(rows, labels, weights)

    def counts(self) -> dict[str, int]:
        return {"solves": self._solver.solves, "solves_avoided": self._avoided}

    def best(self) -> Optimum:
        found = _some(self._first(None))
        self._leader = Witness(found, self._sample.age)
        return Optimum(found.hypothesis, found.loss)

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum | None:
        found = self._first(Forbidden(row, label))
        return found and Optimum(found.hypothesis, found.loss)

    def gap(self, row: AnyArray, low: int = -1, high: int = NO_CHALLENGER) -> int:
        leader = self._any_minimiser()
        forbidden = Forbidden(row, leader.hypothesis.predict_row(row))
        rival = self._least(forbidden, leader.loss + low, min(leader.loss + high, NO_CHALLENGER))
        if rival:
            return rival.loss - leader.loss
        return high if self._satisfiable(forbidden) else NO_CHALLENGER

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        if len(rows) >= _ROWS_WORTH_A_SOLVE and self._constants:
            leader = self._any_minimiser()
            labels = np.asarray(leader.hypothesis.predict_encoded(rows), np.int64)
            below = min(leader.loss + high, NO_CHALLENGER)
            with suppress(DeadlinePassedError):  # then what was proved serves single rows
                losses = self._solver.rival_losses(rows, labels, below, self._deadline()[0])
                if losses is not None:
                    return losses - leader.loss
        return super().gaps(rows, high)

    def _any_minimiser(self) -> Found:
        leader = self._unbeaten(self._leader) or _some(self._least(None))
        self._leader = Witness(leader, self._sample.age)
        return leader

    def _unbeaten(self, minimiser: Witness | None) -> Found | None:
        """A past minimiser, if it got every later label right: then it is still one."""
        if minimiser is None or minimiser.caught_up(self._sample).loss > minimiser.found.loss:
            return None
        self._avoided += 1
        return minimiser.found

    def _key(self, forbidden: Forbidden | None) -> _Key:
        return forbidden and (self._sample.key(forbidden.row), forbidden.label)

    def _fact(self, forbidden: Forbidden | None) -> _Fact:
        return self._facts.get(self._key(forbidden), _Fact())

    def _note(self, forbidden: Forbidden | None, **proved: Any) -> None:
        key = self._key(forbidden)
        facts = self._facts
        facts[key] = facts.pop(key, _Fact())._replace(**proved)
        if len(facts) > _MOST_FACTS:
            facts.popitem(last=False)

    def _forced_loss(self, forbidden: Forbidden | None) -> int:
        key = self._key(forbidden)
        return self._sample.weight_of(*key) if key else 0

    def _lower(self, forbidden: Forbidden | None) -> int:
        own = self._fact(forbidden).lower + self._forced_loss(forbidden)
        least = self._leader.found.loss if self._leader else 0
        return max(own, least, self._sample.unavoidable_loss)

    def _first(self, forbidden: Forbidden | None) -> Found | None:
        """The first minimiser in the class's order, which no history can change."""
        found = self._unbeaten(self._fact(forbidden).first) or self._least(forbidden, first=True)
        if found:
            self._note(forbidden, first=Witness(found, self._sample.age))
        return found

    def _least(
        self,
        forbidden: Forbidden | None,
        enough: int = -1,
        below: int = NO_CHALLENGER,
        first: bool = False,
    ) -> Found | None:
        """The best member with a loss under `below`, or any with a loss of at most `enough`."""
        lower = self._lower(forbidden)
        if lower >= below or self._fact(forbidden).satisfiable is False:
            self._avoided += 1
            return None
        enough = max(enough, lower)
        known = self._witnesses.best(forbidden, enough, below)
        if known and known.loss <= enough and not first:
            self._avoided += 1
            return known
        return self._solve(Question(forbidden, lower, enough, below, known, first))

    def _deadline(self) -> tuple[Deadline, str | None]:
        """The deadline of a new solve, and the obstacle if it is only a trial."""
        obstacle = self._obstacle() if self._obstacle and self.time_limit is None else None
        return Deadline(TRIAL_SECONDS if obstacle else self.time_limit), obstacle

    def _solve(self, question: Question) -> Found | None:
        solver = self._solver
        solver.prepare()
        solves = solver.solves
        deadline, obstacle = self._deadline()
        found, lower, failure = solver.solve(question, deadline)
        if obstacle and failure:
            raise too_slow(obstacle)
        self._avoided += solver.solves == solves and not failure
        forbidden = question.forbidden
        if found:
            self._check(found, forbidden)
            self._witnesses.add(found)
        self._note(forbidden, lower=lower - self._forced_loss(forbidden))
        if found or lower == NO_CHALLENGER:
            self._note(forbidden, satisfiable=bool(found))
        if failure:
            best = found or self._witnesses.best(forbidden, -1, NO_CHALLENGER)
            barred = forbidden and forbidden.label
            known = [h for label, h in enumerate(self._constants) if label != barred]
            known += [best.hypothesis] if best else []
            member = min(known, key=self._sample.loss, default=None)
            loss = None if member is None else self._sample.loss(member)
            raise UnprovenError(failure, member, loss, lower)
        return found

    def _check(self, found: Found, forbidden: Forbidden | None) -> None:
        """Trust neither the solver's loss nor its constraint."""
        loss = self._sample.loss(found.hypothesis)
        if loss != found.loss:
            fault = f"has a loss of {loss}, not the solver's {found.loss}"
        elif not allowed(found, forbidden):
            fault = "predicts the label that the solver had to avoid"
        else:
            return
        raise RuntimeError(f"{self._solver.fault}: {found.hypothesis!r} {fault}")

    def _satisfiable(self, forbidden: Forbidden) -> bool:
        known = bool(self._constants) or self._fact(forbidden).satisfiable
        return bool(self._least(forbidden, enough=NO_CHALLENGER - 1)) if known is None else known


def _some(found: Found | None) -> Found:
    if found is None:
        raise ValueError("the class has no member: the constraints in `variables` conflict")
    return found
