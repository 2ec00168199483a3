"""Deciding the next rows of a guided stream, an epoch at a time."""

from contextlib import suppress
from math import ceil
from typing import Any

import numpy as np

from hypothesis_classes import Hypothesis, Oracle, UnprovenError
from hypothesis_classes._data import UNKNOWN, Rows
from hypothesis_classes._driver import check_class
from hypothesis_classes._support import AnyArray, FloatArray, HeldInterrupt, IntArray

from ..._guides.classifier import FIRST_BATCH, CallersClassifier, prepared_guide
from ..._guides.tally import check_costs, row_weight
from ..._support.memo import Memo
from ..algorithm.guided import Epoch, Kept, Record, encoded_rows
from ..algorithm.step import LEAST_PROBABILITY, UNIT
from ..algorithm.stream import Stream
from .betting import Planner
from .fit import Fit, answered
from .judge import Judge
from .plans import Plan, learning_plan

# An epoch that learns adds this share to the rows, and expects at least so many labels.
_GROWTH = 0.2
_LEAST_LABELS = 4
# Twice so many rows are all kept, and then about so many each time that the stream grows e-fold.
_ROWS_KEPT = 2**15


class Steering(Judge):
    """A judge that also decides the rows.

    All that it does follows from the stream and its `Record`, so a restart changes nothing.
    """

    def __init__(self, stream: Stream, record: Record):
        check_class(stream.H, exact=True)
        check_costs(stream.costs)
        super().__init__(stream, record)
        guide = getattr(stream.schedule.rule, "guide", "auto")  # `prove` may change the rule
        if self._choices.is_list and not isinstance(guide, str | None):
            raise ValueError("guide would not be used: a list of models is guided by its own votes")
        self._guide = prepared_guide(stream.H, guide)
        self._plans = Memo()
        self._minimisers = Memo()

    def _fit(self, stop: int, late: tuple[int, ...]) -> Fit | None:
        told = answered(self._stream, stop, late)
        kept = self.record.rows(0, stop)
        if not (kept and len(told.k)):
            return None
        return Fit(self._stream, self._choices, kept, told, self._guide)

    def _new_plan(self, start: int, late: tuple[int, ...]) -> Plan:
        """The epoch after so many rows, by what was known then."""
        rule = self._stream.schedule.rule
        fit = self._fit(start, late)
        proof = self.proof_at(start, late)
        age = start - proof.aim.start if proof else start
        n_rows = ceil(max(_GROWTH * age, _LEAST_LABELS / rule.rate))
        stride = max(age // _ROWS_KEPT, 1)
        # Only the rows seen may steer, so a fault in a whole table changes nothing here.
        fault = proof.disorder_seen if proof else None
        epoch = Epoch(start, start + n_rows, stride, late, disorder=fault)
        if fit and proof and proof.epochs and not (fault or proof.is_won):
            # A bet waits for a guide that can forecast it: 54 labels for one point, and 20 for
            # three. Bets on a rule that is later dropped are lost, so a long proof of the learner's
            # own waits longer: a third of its forecast beyond an easy one's, 3 / tolerance.
            n_labels = len(fit.known.rows)
            easy = 3 / max(proof.tolerance, 1e-3)
            with suppress(UnprovenError):
                if n_labels >= np.clip(0.18 * easy, 20, 54):
                    plan = Planner(epoch, fit, proof).plan()
                    needed = (plan.epoch.forecast or 0) - n_labels
                    is_ready = proof.aim.has_model or any(each.stake for each in proof.epochs)
                    if is_ready or n_labels >= min((needed - easy) / 3, 450):
                        return plan
        return learning_plan(epoch, fit, rule)

    def _plan_at(self, start: int, late: tuple[int, ...]) -> Plan:
        return self._plans.latest((start, late, self.record.aim), self._new_plan, start, late)

    def plan(self) -> Plan:
        """That of the next row's epoch. Whatever was decided beyond the rows seen is forgotten."""
        seen = self._stream.n_seen
        self.record.forget_after(seen)
        epochs = self.record.epochs

        # An epoch is under way. After a restart its plan is made again, and should be the same.
        if epochs and seen < (last := epochs[-1]).stop:
            plan = self._plan_at(last.start, last.late)
            if plan.epoch == last:
                return plan
            self.end_epoch()  # another release, or a time limit, plans it otherwise

        # A new one begins. Its plan lasts until its first row is consumed, or a label comes.
        plan = self._plan_at(seen, tuple(self._stream.pending))
        self.warn_of_disorder()
        return plan

    def next_probabilities(self, rows: Rows) -> FloatArray:
        """P for any rows in the latest epoch. A `run` may be under way, so nothing is forgotten."""
        (plan,) = self._plans.values() or [self.plan()]
        return plan.decide(rows, encoded_rows(self._stream.H, rows), self.said(rows))[0]

    def decide(
        self, plan: Plan, rows: Rows, encoded: AnyArray, whole: Rows | None
    ) -> tuple[IntArray, Any]:
        """The integer weights of the next rows, and which are asked about.

        They lie in the plan's epoch. The record keeps them, and they count once the stream has
        consumed them. `whole` has any further columns, for a model.
        """
        stream = self._stream
        epoch = plan.epoch
        k = stream.n_seen + 1 + np.arange(len(rows))
        kept = np.flatnonzero(k % epoch.stride == 0)
        some = rows.take(kept) if epoch.stride > 1 else rows
        said = self.said(whole.take(kept) if whole else some)
        unknown = np.full(len(kept), UNKNOWN, np.int32)
        notes = [unknown, unknown, np.zeros((len(kept), self._choices.width), "f4")]
        chances = np.full(len(rows), stream.schedule.rule._floor)
        if not epoch.stake:
            (chances,) = plan.decide(rows, encoded, said)
        elif len(kept):
            chances[kept], *notes = plan.decide(some, encoded[kept], said)

        # The paper's step 5, with the weights and coins of any other rule
        weights = (UNIT / chances.clip(min=LEAST_PROBABILITY)).astype(np.int64)
        is_asked = stream.coins.span(k.item(0), len(rows)) < UNIT / weights
        cells = np.array(some.values())
        stream.recorder.check(cells)
        is_first_batch = not stream.n_seen and len(rows) >= FIRST_BATCH
        if is_first_batch and isinstance(self._guide, CallersClassifier):
            self._guide.check(stream.layout.stored(cells))  # before any label is paid for
        part = Kept._make([k[kept], (weights * is_asked)[kept], said, *notes, cells, encoded[kept]])
        with HeldInterrupt():
            self.record.epochs += [epoch] * (epoch.start == stream.n_seen)
            self.record.parts += [part] * bool(len(kept))
        return weights, is_asked

    def tally(self, plan: Plan, encoded: AnyArray) -> tuple[Oracle, AnyArray, float]:
        """A plan's oracle, some rows' codes for it, and the gap that is G = 1."""
        stream = self._stream
        if fit := plan.fit:
            fit.oracle.oracle.time_limit = stream.oracle.time_limit
            return fit.oracle, self._choices.codes(encoded), fit.n_seen * row_weight(stream.costs)
        return stream.oracle, encoded, max(stream.n_seen, 1) * stream.schedule.unit

    @property
    def hypothesis(self) -> Hypothesis:
        """The member that a proof is about, or else the minimiser of a fresh tally."""
        if (proof := self.proof) and (member := proof.hypothesis):
            return member
        return self._minimisers.latest(self._stream.n_labels, self._minimiser)

    def _minimiser(self) -> Hypothesis:
        fit = self._fit(self._stream.labelled().k.max(initial=0), ())
        return (fit or self._stream).oracle.best().hypothesis
