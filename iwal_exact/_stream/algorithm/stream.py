"""The state of one stream, and every way in which it changes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cache
from itertools import count
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import HypothesisClass, Oracle
from hypothesis_classes._data import UNKNOWN, Rows, object_array
from hypothesis_classes._driver import CostMapping, Costs
from hypothesis_classes._support import AnyArray, FloatArray, HeldInterrupt

from ..._support.memo import Memo
from .batches import Batch
from .coins import Coins
from .cutoffs import EXACT
from .guided import Guided, Record
from .loop import ASKED, N_COUNTERS, SEEN, UNASKABLE, WEIGHT
from .schedule import AnyRule, Schedule, sees_step
from .step import UNIT, integer_weight, step
from .step_rules import Stepper, Successor
from .tally import (
    WEIGHT_UNIT as WEIGHT_UNIT,
    CostScale,
    Tally,
    WeightOverflowError as WeightOverflowError,
)
from .view import Step
from .weighted_sample import WeightedSample


def chance_of(weight: int) -> float:
    """The bias of the coin, which is the reciprocal of the integer weight; 0 for a weight of 0."""
    return UNIT / weight if weight else 0.0


def as_used(chance: float) -> float:
    """A rule's P as the learner uses it: the reciprocal of an integer weight."""
    return chance_of(integer_weight(chance))


def _one_row(k: int, weight: int, label: int, values: AnyArray, id: Any) -> Batch:
    ids = None if id is None else object_array([id])
    labels = np.array([label], np.int32)
    return Batch(np.array([k]), np.array([weight]), labels, values[None].copy(), ids)


class Reply(NamedTuple):
    """A query's label, as an index and as the caller gave it. `UNKNOWN` discards the query."""

    k: int
    label: int = UNKNOWN
    given: Any = None


@dataclass
class _Counted:
    """An oracle that adds the work of each call to `totals`, which outlast it."""

    oracle: Oracle
    totals: Counter[str]

    def __getattr__(self, method: str) -> Any:
        def call(*arguments: Any) -> Any:
            self.totals.subtract(self.oracle.counts())
            try:
                return getattr(self.oracle, method)(*arguments)
            finally:
                self.totals.update(self.oracle.counts())

        return call


class Stream(WeightedSample):
    """The oracle, the counters, the pending queries and the sample, kept in step.

    Deciding a row changes nothing, so it may fail or be interrupted. The methods that change
    things hold back Ctrl-C, and once they have begun only the journal's write can fail.

    Callers hold `lock` to read or change any of this, since even a question moves an oracle's
    bounds. They hold `turn`, which is taken first, from deciding a row until it is consumed. So
    `lock` can be free while a label is fetched.
    """

    recorder: Any  # the learner's `StreamFiles`, which make each change durable
    budget: int | None = None
    confidence = 0.95
    fetching = False

    def __init__(
        self,
        H: HypothesisClass,
        rule: AnyRule,
        seed: int,
        keep_sample: bool,
        costs: CostMapping | None,
    ):
        self.costs = Costs(H.labels, costs)
        scale = CostScale(self.costs)
        self.seed = seed
        self.schedule = Schedule(rule, scale.gap_unit)
        self.coins = Coins(seed)
        self.record = Record() if isinstance(rule, Guided) else None
        # A caller's own rule of the step may read anything in the sample.
        is_own = sees_step(rule) and not isinstance(rule, Successor)
        keeps = keep_sample or is_own or self.schedule.reads_all_rows or bool(self.record)
        super().__init__(H, Tally(H, scale), keeps)
        self.counters = np.zeros(N_COUNTERS, np.int64)
        self.discarded: set[int] = set()
        self.discarded_ids: list[Any] = []
        self.other_counts: Counter[str] = Counter()  # of the oracles that `Guided` opens
        self.id_matchers = Memo()  # by the number of queries
        self.turn = RLock()
        self.lock = RLock()

    @property
    def n_seen(self) -> int:
        return self.counters.item(SEEN)

    @property
    def n_asked(self) -> int:
        return self.counters.item(ASKED)

    @property
    def budget_spent(self) -> bool:
        return self.budget is not None and self.n_asked >= self.budget

    @property
    def limited_class(self) -> HypothesisClass:
        """The class, for further oracles: they have the stream's time limit, and are counted."""
        limited = copy(self.H)
        if hasattr(limited, "time_limit"):
            vars(limited)["time_limit"] = self.oracle.time_limit
        counted = copy(limited)
        totals = self.other_counts
        vars(counted)["oracle"] = lambda: _Counted(limited.oracle(), totals)
        return counted

    def refuse_nesting(self) -> None:
        """With `turn` held, raise if this very thread is waiting for a row's label."""
        if self.fetching:
            raise RuntimeError(
                "a labelling function may read its learner and tell it labels, but cannot call "
                "ask, run or prove: the row in hand comes first"
            )

    def guide(self, record: Record) -> None:
        """Go on under the default `Guided`, whatever the rule was."""
        self.schedule = Schedule(Guided(), self.schedule.unit)
        self.record = record

    def prepare(self) -> int:
        """Set the rule for the next row, and return for how many rows it holds."""
        return self.schedule.prepare(self.n_seen, self.n_asked)

    def next_step(self, row: AnyArray, cells: Callable[[], AnyArray], index: int) -> Step:
        """An encoded row as the next one. The caller's own values are ``cells()[index]``."""
        self.prepare()
        return Step(self, self.n_seen + 1, row, cells, index)

    def foresee(self, rows: AnyArray) -> None:
        """Tell the oracle the next rows and, should it ask, the gap at which each is skipped."""
        highs = (self.schedule.window(k, self.coins.at(k))[1] for k in count(self.n_seen + 1))
        self.oracle._foresee(rows, highs)

    def decide(self, x: Step, exact: bool) -> tuple[int, int, bool]:
        """`step` on the next row. Only what its coin needs is proven, unless `exact`."""
        coin = self.coins.at(x.k)
        low, high = EXACT if exact else self.schedule.window(x.k, coin)
        return step(x, x.k, self.schedule.applied, coin, low, high)

    def admit(self, weight: int) -> None:
        """Refuse, before its label is paid for, a next row that could not join the sample."""
        if not self.tally.holds(self.counters.item(WEIGHT) + weight):
            total = "the total weight to 2**38,"
            cure = ""
            if not self.costs.plain:
                total = "the weights times the costs"
                cure = ", or use costs of fewer digits"
            raise WeightOverflowError(
                f"weight overflow: row {self.n_seen + 1} would take {total} past what the exact "
                f"tallies hold; give the rule a floor{cure}"
            )
        stepper = self.schedule.stepper
        if self.recorder.path and stepper and stepper.stateful:
            self.recorder.check(stepper.state(self.n_seen + 1))

    def next_probabilities(self, rows: Rows) -> FloatArray:
        """P_k for each row, were it the next one. No coin is used, and no rule's state moves."""
        with self.lock, self.tally.solving():
            self.prepare()
            k = self.n_seen + 1
            rule: Any = self.schedule.applied
            chances = []
            for block in self.H._blocks(rows):
                cells = cache(block.values)
                for at, row in enumerate(self.H._encode(block)):
                    x = Step(self, k, row, cells, at)
                    is_stepper = isinstance(rule, Stepper)
                    chances.append(rule.try_out(x) if is_stepper else rule.chance(x, x.gap, k))
        return np.array(list(map(as_used, chances)))

    @contextmanager
    def taking(self, rows: Rows) -> Iterator[None]:
        """Fix any columns that the class leaves open from `rows`; undo that if none is consumed."""
        before = self.layout
        seen = self.n_seen
        layout = before.following(rows)
        if layout is not before:
            self.recorder.check(layout.names)
        self.layout = layout
        try:
            yield
        finally:
            if self.n_seen == seen:
                self.layout = before

    def skip(self, x: Step, weight: int, id: Any = None) -> None:
        """Pass over the next row, whose weight is 0 if it had P = 0, or impute its label."""
        if x._imputed != UNKNOWN or self.schedule.reads_all_rows:
            self._keep_skipped(x, id)
        elif weight:
            self.counters[SEEN] += 1
        else:
            self.counters[[SEEN, UNASKABLE]] += 1  # one statement, which Ctrl-C cannot part

    def record_unasked(self) -> None:
        """Put the rows that were passed over on disk, if a bet counts them or they end an epoch.

        Were they lost in a kill, and others came in their place, the bet would have too few rows
        that were not asked about. And the end of any epoch may bring a verdict.
        """
        if self.record and ((last := self.record.epochs[-1]).stake or last.stop == self.n_seen):
            self.recorder.record()

    def _keep_skipped(self, x: Step, id: Any) -> None:
        weight = 0 if x._imputed == UNKNOWN else UNIT
        batch = _one_row(x.k, weight, x._imputed, x.x, id if weight else None)
        self.admit(weight)
        self.recorder.check(batch.values, batch.ids)
        with HeldInterrupt():
            self.counters[SEEN] += 1
            self.counters[WEIGHT] += weight
            if weight:
                self.tally.add(x._row[None], batch.labels, batch.weights)
            self.keep_unasked(batch)
            self.recorder.defer(batch)

    def query(
        self, weight: int, values: AnyArray, row: AnyArray, id: Any, label: int, given: Any = None
    ) -> None:
        """Count the next row as asked, with its label, or as pending if that is `UNKNOWN`.

        The row has been admitted. `given` is the label as the caller gave it.
        """
        batch = _one_row(self.n_seen + 1, weight, label, values, id)
        self.recorder.check(batch.values, batch.ids)
        with HeldInterrupt():
            self.counters[SEEN] += 1
            self.counters[ASKED] += 1
            self.counters[WEIGHT] += weight
            if label == UNKNOWN:
                self.await_label(batch, row)
            else:
                self.tally.add(row[None], batch.labels, batch.weights)
                self.keep(batch, () if given is None else (given,))
            self.recorder.record(asked=batch)

    def settle(self, replies: Sequence[Reply]) -> None:
        """Answer or discard queries, which are pending or else unacknowledged."""
        with HeldInterrupt():
            fresh = [reply for reply in replies if reply.k in self.pending]
            for reply in fresh:
                self._settle(*reply)
            if fresh:
                self.recorder.record(replies=fresh)
            else:
                self.recorder.flush()
        for reply in replies:
            self.acknowledge(reply.k)

    def _settle(self, k: int, label: int, given: Any) -> None:
        batch, row = self.pending.pop(k)
        batch = self.unacknowledged[k] = batch._replace(labels=np.array([label], np.int32))
        if label != UNKNOWN:
            self.tally.add(row[None], batch.labels, batch.weights)
            self.keep(batch, (given,))
            return
        if self.schedule.reads_all_rows:
            unasked = _one_row(k, 0, UNKNOWN, batch.values[0], None)
            self.keep_unasked(unasked)
            self.recorder.defer(unasked)
        self.discarded.add(k)
        self.discarded_ids += () if batch.ids is None else batch.ids.tolist()

    def set_limits(self, budget: int | None, time_limit: float | None) -> None:
        """Change the cap on labels, or on the seconds of a solve."""
        self.recorder.check(budget)
        with HeldInterrupt():
            self.budget = budget
            self.oracle.time_limit = time_limit
            self.recorder.record()
