"""Deciding the next rows of a guided stream, an epoch at a time."""

from contextlib import suppress
from math import ceil
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from hypothesis_classes import Hypothesis, Oracle, UnprovenError
from hypothesis_classes._data import UNKNOWN, Rows
from hypothesis_classes._driver import check_class
from hypothesis_classes._support import AnyArray, Codes, FloatArray, HeldInterrupt, IntArray

from ..._guides.classifier import FIRST_BATCH, CallersClassifier, prepared_guide
from ..._guides.tally import check_costs, row_weight
from ..algorithm.guided import Epoch, Kept, Record, encoded_rows
from ..algorithm.step import LEAST_PROBABILITY, UNIT
from ..algorithm.stream import Stream
from .betting import Planner
from .choices import Choices
from .fit import Fit, answered
from .judge import Judge
from .plans import Plan, learning_plan

# An epoch that learns adds this share to the rows, and expects at least so many labels.
_GROWTH = 0.2
_LEAST_LABELS = 4
# Twice so many rows are all kept, and then about so many each time that the stream grows e-fold.
_ROWS_KEPT = 2**15


class Steering:
    """All that it does follows from the stream and its `Record`, so a restart changes nothing."""

    _plan: Plan | None = None
    _planned_for: Any = None
    _minimiser: tuple[int, Any] = -1, None  # a cache, made after so many labels

    def __init__(self, stream: Stream, record: Record) -> None:
        check_class(stream.H, exact=True)
        check_costs(stream.costs)
        self._stream = stream
        self._choices = Choices(stream.H, stream.costs)
        self.record = record
        self.judge = Judge(stream, self._choices, record)
        guide = getattr(stream.schedule.rule, "guide", "auto")  # `prove` may change the rule
        if self._choices.is_list and not isinstance(guide, str | None):
            raise ValueError("guide would not be used: a list of models is guided by its own votes")
        self._guide = prepared_guide(stream.H, guide)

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
        proof = self.judge.proof_at(start, late)
        age = start - proof.aim.start if proof else start
        n_rows = ceil(max(_GROWTH * age, _LEAST_LABELS / rule.rate))
        epoch = Epoch(start, start + n_rows, max(age // _ROWS_KEPT, 1), late)
        # Only the rows seen may steer, so a fault in a whole table changes nothing here.
        epoch = replace(epoch, disorder=proof and proof.disorder_seen)
        if fit and proof and proof.epochs and not (epoch.disorder or proof.is_won):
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

    def plan(self) -> Plan:
        """That of the next row's epoch. Whatever was decided beyond the rows seen is forgotten."""
        seen = self._stream.n_seen
        self.record.forget_after(seen)
        epochs = self.record.epochs

        # An epoch is under way. After a restart its plan is made again, and should be the same.
        if epochs and seen < (last := epochs[-1]).stop:
            if not (self._plan and self._plan.epoch == last):
                self._plan = self._new_plan(last.start, last.late)
            if self._plan.epoch == last:
                return self._plan
            self.judge.end_epoch()  # another release, or a time limit, plans it otherwise

        # A new one begins. Its plan lasts until its first row is consumed, or a label comes.
        late = tuple(self._stream.pending)
        if self._plan is None or self._planned_for != (seen, late, self.record.aim):
            self._plan = None  # its arrays are large
            self._plan = self._new_plan(seen, late)
            self._planned_for = seen, late, self.record.aim
        self.judge.warn_of_disorder()
        return self._plan

    def _chances(self, plan: Plan, rows: Rows, encoded: AnyArray, said: Codes) -> list[AnyArray]:
        """What `Plan.decide` gives."""
        codes = self._choices.codes(encoded)
        chances, *notes = plan.decide(rows, codes, self._choices.of(said, encoded, said))
        return [chances.clip(self._stream.schedule.rule._floor, 1), *notes]

    def next_probabilities(self, rows: Rows) -> FloatArray:
        """P for any rows in the latest epoch. A `run` may be under way, so nothing is forgotten."""
        encoded = encoded_rows(self._stream.H, rows)
        return self._chances(self._plan or self.plan(), rows, encoded, self.judge.said(rows))[0]

    def decide(self, rows: Rows, encoded: AnyArray, whole: Rows | None) -> tuple[IntArray, Any]:
        """The integer weights of the next rows, which lie in one epoch, and which are asked about.

        The record keeps them, and they count once the stream has consumed them. `whole` has any
        further columns, for a model.
        """
        stream = self._stream
        plan = self.plan()
        epoch = plan.epoch
        k = stream.n_seen + 1 + np.arange(len(rows))
        kept = np.flatnonzero(k % epoch.stride == 0)
        some = rows.take(kept) if epoch.stride > 1 else rows
        said = self.judge.said(whole.take(kept) if whole else some)
        unknown = np.full(len(rows), UNKNOWN, np.int32)
        notes = [unknown[kept], unknown[kept], np.zeros((len(kept), self._choices.width), "f4")]
        chances = np.full(len(rows), stream.schedule.rule._floor)
        if not epoch.stake:
            (chances,) = self._chances(plan, rows, encoded, unknown)
        elif len(kept):
            chances[kept], *notes = self._chances(plan, some, encoded[kept], said)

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

    def tally(self, encoded: AnyArray) -> tuple[Oracle, AnyArray, float]:
        """For rows just decided: their epoch's oracle, their codes, and the gap that is G = 1."""
        stream = self._stream
        if fit := self._plan and self._plan.fit:
            fit.oracle.oracle.time_limit = stream.oracle.time_limit
            return fit.oracle, self._choices.codes(encoded), fit.n_seen * row_weight(stream.costs)
        return stream.oracle, encoded, max(stream.n_seen, 1) * stream.schedule.unit

    @property
    def hypothesis(self) -> Hypothesis:
        """The member that a proof is about, or else the minimiser of a fresh tally."""
        stream = self._stream
        if (proof := self.judge.proof) and (member := proof.hypothesis):
            return member
        if self._minimiser[0] != stream.n_labels:
            fit = self._fit(stream.labelled().k.max(initial=0), ())
            self._minimiser = stream.n_labels, (fit or stream).oracle.best().hypothesis
        return cast(Hypothesis, self._minimiser[1])
