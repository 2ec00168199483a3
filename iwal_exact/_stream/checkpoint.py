"""Writing a stream's checkpoint and journal entries."""

import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import to_builtins

from hypothesis_classes._data import UNKNOWN, Layout, UnstorableError, is_missing
from hypothesis_classes._support import Fields

from .._storage.files import CheckpointError
from .._storage.keeper import Keeper
from .._storage.parts import describe_class, storable, stored_labels
from .._storage.reading import Stored
from .algorithm.batches import Batch, join
from .algorithm.keys import lookup_key
from .algorithm.stream import Reply, Stream
from .loading import describe_rule, replayed
from .snapshot import columns, position, rule_state


def _labels_by_row(queries: Batch, others: Any, values: Sequence[Any]) -> dict[Any, Any]:
    """Each query's label, or None while it is pending, by its k, id and cells.

    `values` has the label of each index, and `others`, by k, those that are outside the classes.
    """
    ids = [None] * len(queries.k) if queries.ids is None else queries.ids
    found = {}
    rows = zip(queries.k.tolist(), queries.labels.tolist(), ids, queries.values, strict=True)
    for k, label, id, cells in rows:
        row = k, *(None if is_missing(cell) else lookup_key(cell) for cell in (id, *cells))
        found[row] = None if label == UNKNOWN else others.get(k, values[label])
    return found


class StreamFiles(Keeper):
    """Saves a stream, and records its changes while it has a journal."""

    kind = "stream"

    def __init__(self, stream: Stream):
        super().__init__(stream.H)
        stream.recorder = self
        self._stream: Stream = weakref.proxy(stream)  # a cycle would delay freeing its oracle
        self._journalled: Layout | None = None  # the last columns in the journal
        self._deferred: list[Batch] = []
        self._seen_on_disk = stream.n_seen  # or fewer: an entry may repeat a guided stream's rows

    def record(self, asked: Batch | None = None, replies: Sequence[Reply] = ()) -> None:
        """Record a change that has been made. Unlabelled `asked` rows are pending."""
        self.append(lambda: self._entry(asked, replies))

    def defer(self, unasked: Batch) -> None:
        """Record these rows with the next change. Nothing was paid for them, so they can wait."""
        if self.path:
            self._deferred.append(unasked)

    def _rows_form(self, rows: Batch | None) -> Any:
        return rows and self.codec.write(list(rows))

    def _other_labels(self, ks: Iterable[int]) -> list[tuple[int, Any]]:
        """Those of these queries' labels that are outside the classes; as text if need be."""
        given = self._stream.other_labels
        forms = ((k, storable(given[k])) for k in ks if k in given)
        return [(k, str(given[k]) if form is None else form) for k, form in forms]

    def _storable_type(self, dtype: Any) -> Any:
        try:
            self.codec.check(dtype)
        except UnstorableError:  # such categories are found again in the cells
            return "category"
        return dtype

    def _columns_form(self) -> Any:
        described = columns(self._stream)
        types = described["types"] and tuple(map(self._storable_type, described["types"]))
        return self.codec.write({**described, "types": types})

    def _rule_fields(self, start: int) -> Fields:
        """What a guided stream has recorded since so many rows, and any state of the rule."""
        stream = self._stream
        fields = {}
        if stream.record:
            record = stream.record.between(start, stream.n_seen)
            fields["epochs"] = to_builtins(record.epochs)
            fields["kept"] = self.codec.write(list(record.parts[0][:-1])) if record.parts else None
        for state in rule_state(stream):  # at most one
            try:
                fields["rule_state"] = self.codec.write(state)
            except UnstorableError as error:
                error.add_note("That value is in what the rule's get_state() returned.")
                raise
        return fields

    def describe(self) -> Fields:
        stream = self._stream
        index = stream.H.labels.index
        costs = (stream.costs.given or {}).items()
        self.codec.check(stream.budget)
        self._journalled = None
        if not self.path:
            self._seen_on_disk = stream.n_seen
        return {
            "class": describe_class(stream.H),
            "rule": describe_rule(stream.schedule.rule),
            "seed": stream.seed,
            "keyed_coins": stream.coins.keyed,
            "costs": [(index(y), index(c), self.codec.write(cost)) for (y, c), cost in costs],
            "position": position(stream),
            "columns": self._columns_form(),
            "queries": self._rows_form(stream.queries()),
            "unasked": self._rows_form(join(stream.unasked)),
            "other_labels": self._other_labels(stream.other_labels),
            "discarded": sorted(stream.discarded),
            # A discard is the way to be rid of an id that cannot be stored.
            "discarded_ids": list(map(storable, stream.discarded_ids)),
            "confidence": stream.confidence,
            "aim": to_builtins(stream.record and stream.record.aim),
            **self._rule_fields(0),
        }

    def _entry(self, asked: Batch | None, replies: Sequence[Reply]) -> Fields:
        stream = self._stream
        entry = {
            "position": position(stream),
            "asked": self._rows_form(asked),
            "told": [(k, label) for k, label, _ in replies if label != UNKNOWN],
            "discarded": [k for k, label, _ in replies if label == UNKNOWN],
            **self._rule_fields(self._seen_on_disk),
        }
        self._seen_on_disk = stream.n_seen
        if stream.other_labels:
            ks = asked.k.tolist() if asked else [reply.k for reply in replies]
            entry["other_labels"] = self._other_labels(ks)
        if self._deferred:
            entry["unasked"] = self._rows_form(join(self._deferred))
            self._deferred = []
        if stream.layout is not self._journalled:  # it seldom changes, and can be large
            entry["columns"] = self._columns_form()
            self._journalled = stream.layout
        return entry

    def labels_beside(self, stored: Stored) -> tuple[dict[Any, Any], dict[Any, Any]]:
        stream = self._stream
        saved, snapshot, rowless = replayed(stored, self.codec)
        asked = _labels_by_row(
            snapshot.queries, snapshot.other_labels, stored_labels(saved.H, stream.H)
        )
        theirs = {row: label for row, label in asked.items() if label is not None}
        ours = _labels_by_row(stream.queries(), stream.other_labels, stream.H.labels.classes)
        # A job that has labels is under way, so the queries that are out with people count too.
        n_out = sum(k not in stream.discarded for k, *_ in asked.keys() - ours)
        if n_out and theirs and theirs.keys() <= ours.keys():
            raise CheckpointError(
                f"it awaits the labels of queries that this learner lacks, {n_out:,} in all"
            )
        return theirs | dict.fromkeys(rowless), ours
