"""A stream as plain data. The oracle is left out: the sample rebuilds it."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import numpy as np

from hypothesis_classes import Enumerated, HypothesisClass
from hypothesis_classes._data import UNKNOWN, Layout
from hypothesis_classes._driver import ListOracle
from hypothesis_classes._support import BoolArray

from .._storage.reading import require
from .algorithm.batches import Batch, join
from .algorithm.coins import Coins
from .algorithm.guided import Record, encoded_rows
from .algorithm.loop import UNASKABLE, WEIGHT
from .algorithm.pacing import Pace
from .algorithm.schedule import AnyRule
from .algorithm.step import UNIT
from .algorithm.stream import Stream
from .schema import Columns, Position


def tallies(stream: Stream) -> str | None:
    """A digest of the losses of the caller's own models, which only they can reproduce."""
    if not (isinstance(stream.H, Enumerated) and isinstance(stream.oracle, ListOracle)):
        return None
    return sha256(stream.oracle.losses.astype("<i8").tobytes()).hexdigest()


def position(stream: Stream) -> Position:
    """A stream's counters and limits."""
    pace = stream.schedule.pace
    return Position(
        seen=stream.n_seen,
        asked=stream.n_asked,
        total_weight=stream.counters.item(WEIGHT),
        unaskable=stream.counters.item(UNASKABLE),
        pace=pace and (*pace,),
        budget=stream.budget,
        time_limit=stream.oracle.time_limit,
        tallies=tallies(stream),
    )


def columns(stream: Stream) -> Columns:
    """The columns of the stored rows."""
    return {name: getattr(stream.layout, name) for name in Columns.__annotations__}  # type: ignore[return-value]


def rule_state(stream: Stream) -> tuple[Any, ...]:
    """The rule's state, alone in a tuple; empty for a rule that declares none."""
    stepper = stream.schedule.stepper
    return (stepper.state(stream.n_seen),) if stepper and stepper.stateful else ()


@dataclass(frozen=True)
class Snapshot:
    """`queries` holds the answered and the pending rows; a pending one has label -1."""

    seed: int
    position: Position
    columns: Columns
    queries: Batch
    discarded: tuple[int, ...]
    costs: dict[tuple[Any, Any], Any] | None = None
    unasked: Batch | None = None
    rule_state: tuple[Any, ...] = ()
    other_labels: dict[int, Any] | None = None
    discarded_ids: tuple[Any, ...] = ()
    keyed_coins: bool = False  # the defaults are what older pickles lack
    confidence: float = 0.95
    record: Record | None = None

    @classmethod
    def of(cls, stream: Stream) -> "Snapshot":
        return cls(
            stream.seed,
            position(stream),
            columns(stream),
            stream.queries(),
            tuple(sorted(stream.discarded)),
            stream.costs.given,
            join(stream.unasked),
            rule_state(stream),
            dict(stream.other_labels),
            tuple(stream.discarded_ids),
            stream.coins.keyed,
            stream.confidence,
            stream.record and stream.record.between(0, stream.n_seen),
        )

    def check(self, H: HypothesisClass) -> None:
        """Refuse numbers that no stream can have, since the kernels check nothing."""
        queries = self.queries
        unasked = self.unasked or queries.take([])
        at = self.position
        widths = {self.columns["width"], H._layout.width}
        for k, weights, labels, values, ids in (queries, unasked):
            require(k.dtype == weights.dtype == np.int64 and labels.dtype == np.int32, "types")
            require(k.shape == weights.shape == labels.shape == values.shape[:1], "arrays")
            require(ids is None or ids.shape == k.shape, "ids")
            require(
                values.ndim == 2 and (not len(k) or widths <= {None, values.shape[1]}), "columns"
            )
            require((np.diff(k, prepend=0, append=at["seen"] + 1) > 0).all(), "row numbers")
            require(((labels >= UNKNOWN) & (labels < len(H.labels))).all(), "labels")
        require(len(queries.k) <= at["asked"] <= at["seen"], "counts")
        require(not np.isin(unasked.k, queries.k).any(), "unasked rows")
        require(
            (queries.weights > 0).all()
            and np.array_equal(unasked.weights, UNIT * (unasked.labels != UNKNOWN))
            and sum(queries.weights.tolist()) + int(unasked.weights.sum()) <= at["total_weight"],
            "weights",
        )
        if self.record:
            require(self.record.is_whole(at["seen"]), "epochs")

    def restore(self, H: HypothesisClass, rule: AnyRule) -> Stream:
        """A stream that continues as the original would."""
        stream = Stream(H, rule, self.seed, True, self.costs)
        saved = self.position
        stream.coins = Coins(self.seed, self.keyed_coins)
        stream.counters[:] = (
            saved["seen"],
            saved["asked"],
            saved["total_weight"],
            saved["unaskable"],
        )
        stream.schedule.restore(saved["pace"] and Pace(*saved["pace"]))
        stream.budget = saved["budget"]
        stream.oracle.time_limit = saved["time_limit"]
        stream.layout = Layout(**self.columns)
        stream.discarded = set(self.discarded)
        stream.discarded_ids = list(self.discarded_ids)
        if given := self.other_labels:  # a damaged journal may have lost the row of one
            others = self.queries.k[self.queries.labels == len(H.classes)].tolist()
            stream.other_labels = {k: given[k] for k in others if k in given}
        encoded, told = _tallied(stream, self.queries)
        stream.keep(self.queries.take(told))
        for index in np.flatnonzero(~told):
            stream.await_label(self.queries.take([index]), encoded[index])
        if self.unasked:
            _tallied(stream, self.unasked)
            stream.keep_unasked(self.unasked)
        stream.confidence = self.confidence
        if stream.record and self.record:
            parts = [
                rows._replace(encoded=encoded_rows(H, stream.layout.stored(rows.cells)))
                for rows in self.record.parts
            ]
            stream.record = replace(self.record, parts=parts)
        stepper = stream.schedule.stepper
        if self.rule_state and stepper and stepper.stateful:
            stepper.restore(*self.rule_state)
        return stream


def _tallied(stream: Stream, batch: Batch) -> tuple[Any, BoolArray]:
    """Tally the rows that have labels. Return all the rows encoded, and which those are."""
    told = batch.labels != UNKNOWN
    if not len(told):
        return None, told
    encoded = encoded_rows(stream.H, stream.rows_of(batch))
    stream.tally.add(encoded[told], batch.labels[told], batch.weights[told])
    return encoded, told
