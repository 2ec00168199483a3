"""Driving a stream over a table: compiled where it can be, row by row where it cannot."""

from functools import cache
from typing import Any

import numpy as np

from hypothesis_classes._data import (
    TOTAL_LIMIT,
    UNKNOWN,
    Layout,
    Rows,
    check_same_order,
    collected,
    label_sequence,
    read_only,
)
from hypothesis_classes._driver import CompiledOracle, steps_per_call
from hypothesis_classes._support import (
    AnyArray,
    Codes,
    FloatArray,
    HeldInterrupt,
    ProgressBar,
    one_per_row,
)

from .._labels.result import RunResult
from .._labels.source import LabelSource
from .algorithm import loop
from .algorithm.batches import Batch
from .algorithm.step import UNIT, mean_gap
from .algorithm.stream import Stream, chance_of
from .guided.steering import Steering


class _Block:
    """The next rows of a run, from position `start` on. An *index* counts from there.

    Attributes
    ----------
    weights
        For each row, its integer weight if it is asked about, and else 0.
    """

    def __init__(
        self,
        stream: Stream,
        rows: Rows,
        start: int,
        source: LabelSource,
        ids: AnyArray | None,
        trace: FloatArray,
    ):
        self._stream = stream
        self._rows = rows
        self._start = start
        self._source = source
        self._ids = None if ids is None else ids[start : start + len(rows)].astype(object)
        self._trace = trace[start:]
        self._seen_before = stream.n_seen
        self._encoded = stream.H._encode(rows)
        self._values = cache(rows.values)
        self.weights = np.zeros(len(rows), np.int64)
        if stream.recorder.path:
            stream.recorder.check(self._values(), self._ids)

    @property
    def next_index(self) -> int:
        return self._stream.n_seen - self._seen_before

    def consume(self, bar: ProgressBar) -> None:
        """Decide every row, or as many as the budget allows."""
        stream = self._stream
        n_rows = len(self._rows)
        compiled = isinstance(stream.oracle, CompiledOracle) and stream.schedule.constants
        if compiled:
            labels = self._source.at_hand(slice(self._start, self._start + n_rows), n_rows)
            if not stream.costs.plain:  # a label may make several rows, so Python takes each query
                labels = np.full_like(labels, UNKNOWN)
            coins = stream.coins.span(stream.n_seen + 1, n_rows)
            arrays = read_only(self._encoded), read_only(labels), coins
        while self.next_index < n_rows and not stream.budget_spent:
            if (not compiled or self._fast_forward(arrays)) and not stream.budget_spent:
                self._consume_row(self.next_index)
            bar.update(self._start + self.next_index - bar.n)

    def _fast_forward(self, arrays: tuple[Codes, Codes, FloatArray]) -> bool:
        """Run the compiled loop for a moment, and say whether it left a row to Python."""
        stream: Any = self._stream
        weights = self.weights
        with stream.lock, HeldInterrupt():
            steps = stream.oracle.steps
            first = self.next_index
            stop = min(first + stream.prepare(), first + steps_per_call(steps), len(weights))
            budget = TOTAL_LIMIT if stream.budget is None else min(stream.budget, TOTAL_LIMIT)
            end = loop.advance(
                (steps.add, steps.gap, steps.state),
                stream.schedule.constants,
                stream.counters,
                budget,
                arrays,
                first,
                stop,
                weights,
                self._trace,
            )
            asked = first + np.flatnonzero(weights[first:end])
            if len(asked):
                batch = Batch(
                    self._seen_before + 1 + asked,
                    weights[asked],
                    arrays[1][asked],
                    self._rows.take(asked).values(),
                    None if self._ids is None else self._ids[asked],
                )
                stream.keep(batch, self._source.given(self._start + asked))
                stream.recorder.record(asked=batch)
        return end < stop

    def consume_guided(self, steering: Steering, whole: Rows | None, bar: ProgressBar) -> None:
        """Decide an epoch's rows at a time, until there is a verdict or the budget is spent."""
        stream = self._stream
        while (first := self.next_index) < len(self._rows):
            with stream.lock:
                proof = steering.proof
                if stream.budget_spent or (proof and proof.is_done):
                    return
                if proof:
                    bar.set_status(proof.status)
                plan = steering.plan()
                stop = min(first + plan.epoch.stop - stream.n_seen, len(self._rows))
                encoded = self._encoded[first:stop]
                columns = whole and whole.part(self._start + first, self._start + stop)
                weights, is_asked = steering.decide(
                    plan, self._rows.part(first, stop), encoded, columns
                )
                if len(self._trace):
                    oracle, codes, scale = steering.tally(plan, encoded)
                    gaps = [mean_gap(gap, 2, scale) for gap in oracle.gaps(codes).tolist()]
                    self._trace[first:stop] = np.c_[gaps, UNIT / weights]
            for index in [*(first + np.flatnonzero(is_asked)).tolist(), stop]:
                with stream.lock:
                    if stream.budget_spent:
                        return
                    stream.counters[loop.SEEN] = self._seen_before + index  # the rows before it
                    if index == stop:
                        stream.record_unasked()
                        break
                    self.weights[index] = weights[index - first]
                self._consume_row(index)
            bar.update(self._start + stop - bar.n)

    def _consume_row(self, index: int) -> None:
        """Decide the next row in Python, and fetch its label if it is asked about."""
        stream = self._stream
        row = self._encoded[index]
        id = None if self._ids is None else self._ids[index]
        weight = self.weights.item(index)  # the loop may have decided it, but lacked its label
        with stream.lock:
            if not weight:
                step = stream.next_step(row, self._values, index)
                is_traced = len(self._trace) > 0
                if not is_traced:
                    stream.foresee(self._encoded[index:])
                gap, weight, is_asked = stream.decide(step, exact=is_traced)
                if is_traced:
                    mean = mean_gap(gap, step.k, stream.schedule.unit)
                    self._trace[index] = mean, chance_of(weight)
                if not is_asked:
                    stream.skip(step, weight, id)
                    return
            stream.admit(weight)
        self.weights[index] = weight
        values = self._values()[index]

        def keep(label: int, given: Any) -> None:
            with stream.lock:
                stream.query(weight, values, row, id, label, given)

        try:
            stream.fetching = True
            self._source.receive(self._start + index, keep)
        finally:
            stream.fetching = False


def run(
    stream: Stream, steering: Steering | None, X: Any, labels: Any, ids: Any, trace: bool
) -> RunResult:
    """One call of `ActiveLearner.run`, made with the stream's turn held."""
    H = stream.H
    whole = None
    if steering and steering.has_model:
        X = collected(X)
        whole = steering.whole(Layout().read, X)
    table = stream.layout.read(X)
    n_rows = len(table)
    source = LabelSource(labels, n_rows, H.labels, X)
    if ids is not None:
        check_same_order(ids, X, "ids")
        ids = label_sequence(ids, "ids")
        one_per_row(ids, table, "ids", "entries")
    blocks = list(H._blocks(table))
    if len(blocks) > 1:
        H._check(table)
    with stream.lock:
        stream.recorder.flush()  # buy no more labels while the last ones cannot be written
        if steering:
            steering.check_order(table)

    seen_before = stream.n_seen
    queried = np.zeros(n_rows, bool)
    traced = np.empty((n_rows if trace else 0, 2))  # each row's gap and probability
    try:
        with ProgressBar(n_rows, "row") as bar:
            for rows in blocks:
                start = stream.n_seen - seen_before
                with stream.taking(rows):
                    block = _Block(stream, rows, start, source, ids, traced)
                    if steering:
                        block.consume_guided(steering, whole, bar)
                    else:
                        block.consume(bar)
                queried[start : start + len(rows)] = block.weights > 0
                if block.next_index < len(rows):  # the budget is spent, or there is a verdict
                    break
    except BaseException as error:
        if done := stream.n_seen - seen_before:
            error.add_note(
                f"The first {done} rows were consumed and their labels are kept; "
                f"go on from row {done}."
            )
        raise
    done = stream.n_seen - seen_before
    gap, probability = traced[:done].T if trace else (None, None)
    is_spent = done < n_rows
    reason = None
    with stream.lock:
        if steering and (proof := steering.proof):
            steering.warn_of_disorder()
            ending = "the budget was spent" if is_spent else "the rows ran out"
            if proof.is_done:
                is_spent = False
                ending = "it was done" if done else "it kept its verdict on earlier rows"
            reason = f"{ending}: {proof.status}"
    return RunResult(queried[:done], gap, probability, is_spent, H.exact, reason)
