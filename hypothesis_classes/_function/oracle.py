"""The engine around a caller's function, which is called as seldom as exactness allows.

A past answer can show that a gap is small. To show that one is large takes a solve, since answers
say nothing of rows that the function has not seen. But one solve can do so for a *group* of coming
rows. Let h* be the minimiser. Add each row x of the group, with a weight w(x), under every label
but h*(x), and solve. Up to a constant, that finds

    M = min over h of  loss(h) − (the sum of w(x) over the group's rows where h(x) ≠ h*(x)).

So every h that differs from h* at x has a loss of at least M + w(x). If h* still reaches the
minimum, the gap at each x is at least w(x). The group is chosen so that no known hypothesis beats
h* there, and w(x) is a little over the gap at which the row's coin is lost.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.oracle import NO_CHALLENGER, UnprovenError
from .._data.labels import Labels
from .._data.raw import as_given
from .._data.rows import Layout
from .._engine.engine import Engine, _some
from .._engine.question import Answer, Deadline, Forbidden, Found, Question, Solver
from .._engine.sample import RawSample, Weighted, joined
from .._engine.witnesses import allowed
from .._support.types import AnyArray
from .calls import OracleFunction, model_in, row_at
from .member import Solved, Unsolved

_WITNESSES = 128
_LOOKAHEAD = 64  # rows
_SPARE = 1.1  # w(x) over the gap that is needed, since the minimiser's loss may grow before x comes
_UNPROVEN = "solve returned no proven minimiser"


class Answers(deque[Solved]):
    """A class's latest answers, on any sample. They only check later ones, so a copy is empty."""

    def __reduce__(self) -> Any:
        return Answers, ((), self.maxlen)


class FunctionOracle(Engine, Solver):
    """An engine that is its own solver, since it holds each answer to the earlier ones."""

    fault = "solve is not exact"
    _sample: RawSample
    _coming: tuple[AnyArray, Iterator[int]] | None = None
    # A group fails where unknown hypotheses are nearly the best. Each failure adds to the wait.
    _wait = 0
    _next_group = 0
    _last: tuple[Solved, AnyArray, AnyArray] | None = None  # an answer, rows, and its predictions

    def __init__(self, function: OracleFunction, labels: Labels, answers: Answers):
        super().__init__(RawSample(), self, _WITNESSES, constants=())
        self._function = function
        self._labels = labels
        self._answers = answers

    def _foresee(self, rows: AnyArray, highs: Iterator[int]) -> None:
        self._coming = rows[:_LOOKAHEAD], highs

    def _solve(self, question: Question) -> Found | None:
        """Try a group first, and then see what the engine still lacks."""
        forbidden = question.forbidden
        is_due = self._sample.age and self.solves >= self._next_group
        if not (self._coming and is_due and forbidden) or question.first:
            return super()._solve(question)
        self._bound_group(question.known.loss if question.known else question.below, *self._coming)
        return self._least(forbidden, question.enough, question.below)

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        forbidden = question.forbidden
        if self._sample.age:
            found = self._call(forbidden)
        elif forbidden:  # every hypothesis is a minimiser, so any sample will do
            sample = _once(forbidden.row, int(not forbidden.label))
            found = self._call(forbidden, sample)
            if not found:  # a false None here would keep the sample empty, and so never be caught
                self._witnesses.add(_some(self._call(None, sample)))
        else:
            found = Found(Unsolved(self._labels, self._any_member), 0)
        loss = found.loss if found else NO_CHALLENGER
        if earlier := self._witnesses.best(forbidden, -1, loss + 1):
            self._require_no_worse(found, loss, earlier)
            if not question.first:  # a tie would only crowd the witnesses
                found = earlier
        return Answer(found, loss)

    def _bound_group(self, target: int, rows: AnyArray, highs: Iterator[int]) -> None:
        """Try to prove that the first row's challenger loses `target`, and later gaps are large."""
        self._coming = None
        n_labels = len(self._labels)
        leader = self._any_minimiser()
        labels = leader.hypothesis.predict_encoded(rows)
        constraints = list(map(Forbidden, rows, labels.tolist()))
        known = self._witnesses.present()
        differs = np.array([each.hypothesis.predict_encoded(rows) != labels for each in known])
        # Take rows while no known hypothesis would beat the leader, and the total weight fits.
        room = np.array([each.loss - leader.loss for each in known])
        most = (NO_CHALLENGER - self._sample.since(0).weights.sum()) // (n_labels * len(rows))
        weights = np.zeros(len(rows), np.int64)
        for index, (forbidden, high) in enumerate(zip(constraints, highs, strict=False)):
            weight = int(_SPARE * high) if index else target - leader.loss
            is_open = self._lower(forbidden) < leader.loss + high
            if is_open and weight < most and (weight * differs[:, index] <= room).all():
                room -= weight * differs[:, index]
                weights[index] = weight
        group = np.flatnonzero(weights).tolist()
        if len(group) < 2:
            return
        copied, others = (weights[:, None] * (labels[:, None] != range(n_labels))).nonzero()
        found = _some(self._call(None, Weighted(rows[copied], others, weights[copied])))
        least = found.loss - int(weights @ (found.hypothesis.predict_encoded(rows) != labels))
        self._require_no_worse(found, least, leader)
        self._witnesses.add(found)
        for index in group:
            self._note(constraints[index], lower=least + weights.item(index))
        self._wait = self._wait + 1 if least < leader.loss else 0
        self._next_group = self.solves + self._wait

    def _any_member(self, row: AnyArray) -> Any:
        return _some(self._call(None, _once(row, 0))).hypothesis

    def _call(self, forbidden: Forbidden | None, *extra: Weighted) -> Found | None:
        """The function's answer on the sample and some extra rows, with its loss on the sample."""
        classes = self._labels.classes
        rows, labels, weights = joined([*self._sample.parts, *extra])
        weights //= np.gcd.reduce(weights)  # small numbers suit MIP solvers
        if not np.ptp(labels):
            # Many solvers need two labels. One row under every label costs all hypotheses alike.
            every = np.arange(len(classes))
            padding = Weighted(rows[0 * every], every, np.ones_like(every))
            rows, labels, weights = joined([Weighted(rows, labels, weights), padding])
        if weights.sum() <= 2**53:  # no sum of them can round
            weights = weights.astype(float)
        layout = getattr(rows, "layout", Layout())
        forbid = forbidden and (
            row_at(as_given(forbidden.row[None], layout), 0),
            classes[forbidden.label],
        )
        self.solves += 1
        try:
            answer = self._function(
                as_given(rows, layout), self._labels.decode(labels), weights, forbid
            )
        except UnprovenError as error:  # its bounds are on a sample that is not the learner's
            raise RuntimeError(_UNPROVEN) from error
        if getattr(answer, "slack", 0):
            raise RuntimeError(_UNPROVEN)
        if self._last:  # a copy of a model may still share its state, through a closure for one
            earlier, seen, predictions = self._last
            if (earlier.predict_encoded(seen) != predictions).any():
                raise RuntimeError(
                    "solve changed an earlier answer, which copying did not protect: return a new "
                    "model from each call"
                )
        model = model_in(answer, bool(forbidden))
        member = None if model is None else Solved(self._labels, layout, model)
        if self.solves == 1:  # from here on, its own witnesses do this
            self._hold_to_others(member, forbidden, Weighted(rows, labels, weights), layout)
        if member is None:
            return None
        if member not in self._answers:
            self._answers.append(member)
        self._last = member, rows, member.predict_encoded(rows)
        found = Found(member, self._sample.loss(member))
        self._check(found, forbidden)
        if found.loss < self._lower(forbidden):
            raise RuntimeError(f"{self.fault}: {member} beats what it gave earlier as the best")
        return found

    def _hold_to_others(
        self, member: Solved | None, forbidden: Forbidden | None, sample: Weighted, layout: Layout
    ) -> None:
        """Check an answer against those of other oracles: a pool opens a new one for each solve."""
        rows, labels, weights = sample

        def scored(each: Solved) -> Found:
            return Found(each, int(weights[each.predict_encoded(rows) != labels].sum()))

        found = scored(member) if member else None
        for earlier in [scored(each) for each in list(self._answers) if each.layout == layout]:
            if allowed(earlier, forbidden):
                self._require_no_worse(found, found.loss if found else NO_CHALLENGER, earlier)

    def _require_no_worse(self, found: Found | None, loss: int, earlier: Found) -> None:
        if loss > earlier.loss:
            raise RuntimeError(
                f"{self.fault}: it returned {found and found.hypothesis}, but its earlier answer "
                f"{earlier.hypothesis} is allowed too, and better"
            )

    def rivals(self, rows: AnyArray) -> list[Found]:
        """The minimiser, and then the hypotheses known after finding the gaps of these rows."""
        self.gaps(rows)
        return [self._any_minimiser(), *self._witnesses.present()]


def _once(row: AnyArray, label: int) -> Weighted:
    """A sample of one row."""
    return Weighted(row[None], np.array([label]), np.array([1]))
