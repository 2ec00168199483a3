"""The exact learner, made to follow queries that are already known.

Every audit is a view of the table that `Replay.run` returns. The replay takes its queries and
weights from the log and not from its own coins, so one fault does not spoil the later steps.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cache
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import HypothesisClass, UnprovenError
from hypothesis_classes._data import UNKNOWN, Rows
from hypothesis_classes._driver import NO_CHALLENGER, CostMapping
from hypothesis_classes._support import AnyArray, BoolArray, Codes, FloatArray, IntArray

from .._stream.algorithm.guided import Guided
from .._stream.algorithm.schedule import AnyRule, sees_step
from .._stream.algorithm.step import UNIT, integer_weight, mean_gap
from .._stream.algorithm.stream import as_used
from .._stream.algorithm.view import Step
from .._stream.learner import ActiveLearner
from .bounds import Bounds, Patience

UNPROVEN = -1  # in place of a gap


class Log(NamedTuple):
    """Every row that a learner saw, in order, and what it did there.

    `weights` are integers, and 0 for a row outside the sample. A row that has a weight but was not
    `queried` has an imputed label. The replay fills in those that its rule imputes.
    """

    rows: Rows
    queried: BoolArray
    labels: Codes
    weights: IntArray


class ExactStep(NamedTuple):
    """The exact answers at the row at `position`, on a sample of `n_labels` rows.

    `best` bounds the least loss, and its member gives the row the label `prediction`. `rival`
    bounds the least loss of the members that give it another. Unless both are proven, `gap` is
    `UNPROVEN`.
    """

    position: int
    n_labels: int
    best: Bounds
    prediction: int
    rival: Bounds
    gap: int


class StepTable(NamedTuple):
    """For each replayed row, G_k and P_k (NaN if unproven), the least loss, and the rule in force.

    The rule is there since `Paced` changes its constants as the stream goes on.
    """

    gap: FloatArray
    probability: FloatArray
    best: tuple[Bounds, ...]
    rule: tuple[Any, ...]


def exact_learner(
    H: HypothesisClass, rule: AnyRule, seed: int | None, costs: CostMapping | None, rows: Rows
) -> ActiveLearner:
    """A learner for these rows, which leaves the state of the caller's rule as it is."""
    if isinstance(rule, Guided):
        raise TypeError(
            "an audit compares minimisers of the weighted sample, which Guided does not use: audit "
            "under another rule, or judge the learner's model with prove(tolerance, model)"
        )
    learner = ActiveLearner(H, deepcopy(rule) if sees_step(rule) else rule, seed, costs=costs)
    learner._stream.layout = H._layout.following(rows)
    return learner


def drive(learner: ActiveLearner, rows: Rows, labels: Codes) -> list[int]:
    """Run a learner. Returns the rows that it asked about with P = 1, for lack of proof.

    Those are each row at which a solve ran out of time, and the rest that `Patience` then grants.
    """
    H = learner.H
    stream = learner._stream
    patience = Patience()
    forced = []
    while (start := learner.n_seen) < len(rows):
        try:
            learner.run(rows.part(start, len(rows)), H.labels.decode(labels[start:]), progress=True)
        except UnprovenError:
            stuck_at = learner.n_seen
            if stuck_at > start:  # it decided some rows since the last time limit
                patience.record(True)
            patience.record(False)
            part = rows.part(stuck_at, stuck_at + 1 + patience.rest)
            for values, row in zip(part.values(), H._encode(part), strict=True):
                forced.append(learner.n_seen)
                stream.prepare()
                stream.admit(UNIT)
                stream.query(UNIT, values, row, None, labels.item(forced[-1]))
    return forced


def gap_between(loss: int, rival_loss: int) -> int:
    """loss(h'_k) − loss(h_k), or `NO_CHALLENGER` if there is no h'_k."""
    return NO_CHALLENGER if rival_loss == NO_CHALLENGER else rival_loss - loss


class Replay:
    """One pass of an exact learner over a log.

    A rule of the gap is asked only at the rows that are wanted. A rule that sees the step may keep
    state, so it is put every row in order. Once it misses a row for lack of a proof, its later
    answers would mean nothing, and are NaN. If the logged run is known to have missed a row in
    that way, `n_decided` is its position.
    """

    def __init__(
        self,
        H: HypothesisClass,
        rule: AnyRule,
        costs: CostMapping | None,
        log: Log,
        n_decided: float = inf,
    ):
        stream = self._stream = exact_learner(H, rule, 0, costs, log.rows)._stream
        self.scale = stream.tally.scale
        self._log = log
        self._stepper: Any = stream.schedule.stepper  # None for a rule of the gap
        self._step_rule_ends = n_decided if self._stepper else 0  # it gets the rows before this
        self._constants_end = 0  # the rule's constants hold for the rows before this
        self._n_seen = 0
        self._best = Bounds()  # on the sample so far; solved again only when not `proven`

    def run(
        self,
        positions: IntArray,
        with_losses: bool = False,
        visit: Callable[[ExactStep], object] | None = None,
    ) -> StepTable:
        """Replay the rows at some increasing positions.

        The table's `best` is found only `with_losses`. If there is a `visit`, which needs those,
        it is called at each of the rows, and may ask for `probability_if` there. After repeated
        time limits other rows get a rest, but a visited row and the last are always tried.
        """
        oracle = self._stream.oracle
        for_best = Patience()
        for_gaps = Patience()
        last = positions.item(-1)
        records = []
        for position, row in self._rows_at(positions):
            must_try = visit or position == last
            if with_losses and not self._best.proven and (must_try or for_best.tries()):
                self._best = Bounds.of(oracle.best)
                for_best.record(self._best.proven)
            gap = UNPROVEN
            if (not with_losses or self._best.proven) and (must_try or for_gaps.tries()):
                with suppress(UnprovenError):
                    gap = oracle.gap(row)
                for_gaps.record(gap != UNPROVEN)
            records.append(self._record(position, row, gap, visit))
        gaps, chances, best, rules = zip(*records, strict=True)
        return StepTable(np.array(gaps), np.array(chances), best, rules)

    def probability_if(self, position: int, gap: int, loss: int) -> float:
        """P_k at the row being visited, had the oracle given this gap and this loss of h_k."""
        if not self._stepper:
            k = position + 1
            rule = self._stream.schedule.applied
            return as_used(rule.chance(None, mean_gap(gap, k, rule.unit), k))
        if position < self._step_rule_ends:
            with suppress(UnprovenError):
                step = self._next_step()
                # Compare now, or a later comparison would overwrite the two numbers.
                step._best = step._compare()[0]._replace(loss=loss)
                step._gap = gap
                return as_used(self._stepper.try_out(step))
        return nan

    def _rows_at(self, positions: IntArray) -> Iterator[tuple[int, AnyArray]]:
        """Each position and its encoded row. At each, the oracle holds the sample before it.

        Rows are encoded a block at a time, and the other methods read the block in hand.
        """
        H = self._stream.H
        for block in H._blocks(self._log.rows):
            self._start = start = block.start
            self._cells = cache(block.values)
            self._encoded = H._encode(block)
            stop = start + len(block)
            first, last = positions.searchsorted([start, stop])
            for position in positions[first:last].tolist():
                self._follow(position)
                yield position, self._encoded[position - start]
            self._follow(stop)

    def _follow(self, stop: int) -> None:
        """Take in the rows of this block up to `stop`, as the log did."""
        while self._n_seen < min(stop, self._step_rule_ends):
            self._put_to_step_rule()
        start = self._n_seen
        self._n_seen = stop
        weights = self._log.weights[start:stop]
        (new,) = weights.nonzero()
        if not len(new):
            return
        rows = self._encoded[start - self._start + new]
        sample = self._log.labels[start + new], weights[new]
        self._stream.tally.add(rows, *sample)
        # Losses only grow, so the lower bound holds. A minimiser that gets these rows right is
        # still one, and needs no new solve.
        member, lower, upper = self._best
        if member is not None:
            upper += self.scale.loss(member.predict_encoded(rows), *sample)
            self._best = Bounds(member, lower, upper)

    def _record(
        self, position: int, row: AnyArray, gap: int, visit: Callable[[ExactStep], object] | None
    ) -> tuple[float, float, Bounds, Any]:
        """One row of the table."""
        schedule = self._stream.schedule
        best = self._best
        while self._constants_end <= position:  # `Paced` sets new ones from the labels so far
            n_asked = np.count_nonzero(self._log.queried[: self._constants_end])
            self._constants_end += schedule.prepare(self._constants_end, int(n_asked))
        if gap == UNPROVEN:
            self._step_rule_ends = min(self._step_rule_ends, position)
        if visit:
            step = self._exact_step(position, row, gap)
            visit(step)
            gap = step.gap
        if gap == UNPROVEN:
            return nan, nan, best, schedule.applied
        if position < self._step_rule_ends:
            chance = self._put_to_step_rule()
        else:
            chance = self.probability_if(position, gap, best.upper)
        return mean_gap(gap, position + 1, schedule.unit), chance, best, schedule.applied

    def _exact_step(self, position: int, row: AnyArray, gap: int) -> ExactStep:
        """Add the rival's loss. If the gap ran out of time, a solve of its own bounds that."""
        member, lower, upper = best = self._best
        prediction = 0 if member is None else member.predict_row(row)
        if gap == UNPROVEN:
            rival = Bounds.of(self._stream.oracle.best_avoiding, row, prediction)
            rival = rival._replace(lower=max(rival.lower, lower))
            if best.proven and rival.proven:
                gap = gap_between(upper, rival.upper)
        else:
            rival_loss = min(upper + gap, NO_CHALLENGER)
            rival = Bounds(None, rival_loss, rival_loss)
        return ExactStep(position, self._stream.tally.n_rows, best, prediction, rival, gap)

    def _next_step(self) -> Step:
        index = self._n_seen - self._start
        return self._stream.next_step(self._encoded[index], self._cells, index)

    def _put_to_step_rule(self) -> float:
        """The next row's P under a rule that sees the step. The row is then taken in."""
        _, queried, labels, weights = self._log
        position = self._n_seen
        step = self._next_step()
        try:
            chance = self._stepper.chance(step, 0, step.k)
        except UnprovenError:
            self._step_rule_ends = position
            return nan
        if queried[position]:
            self._stream.query(weights.item(position), step.x, step._row, None, labels[position])
        else:
            self._stream.skip(step, integer_weight(chance))
            if step._imputed != UNKNOWN:
                labels[position] = step._imputed
                weights[position] = UNIT
        self._n_seen += 1
        self._best = Bounds()  # the sample may have changed
        return as_used(chance)
