"""A stream's checkpoint and journal entries, written and read."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from hypothesis_classes import HypothesisClass

from .._storage import parts
from .._storage.files import CheckpointError, interpreting
from .._storage.journal import altered, journal_path
from .._storage.keeper import Keeper, Stored, read_job
from .._storage.schema import NEWEST_FORMAT, Columns, StreamCheckpoint, StreamEntry, checked
from .._storage.values import Codec, UnstorableError
from .algorithm.batches import Batch, join
from .algorithm.schedule import AnyRule, Schedule
from .algorithm.stream import Change, Stream
from .snapshot import Snapshot, columns, position, rule_state
from .stored_rules import describe_rule, rebuild_rule


def _columns_form(described: Columns, codec: Codec) -> Any:
    """The columns as a value. Categories that cannot be stored are found again in the cells."""

    def storable(dtype: Any) -> Any:
        try:
            codec.check(dtype)
        except UnstorableError:
            return "category"
        return dtype

    types = described["types"]
    return codec.write({**described, "types": types and tuple(map(storable, types))})


class StreamFiles:
    """Saves a stream, and is its recorder while it has a journal."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._keeper = stream, Keeper(self._describe)
        self._codec: Codec | None = None
        self._columns: Columns | None = None  # as the journal last gave them
        self._rule_state: list[Any] = []  # likewise, as written
        self._deferred: list[Batch] = []

    @property
    def codec(self) -> Codec:
        if self._codec is None:
            self._codec = parts.codec_for(self._stream.H)
        return self._codec

    def save(self, where: str | os.PathLike[str], journal: bool | None) -> None:
        """Write a checkpoint, and start, continue or end its journal."""
        try:
            self._keeper.save(where, journal)
        finally:
            self._attach()

    def resume(self, stored: Stored) -> None:
        """Go on with the files that the stream was read from."""
        self._keeper.resume(stored)
        self._attach()

    def _attach(self) -> None:
        self._stream.recorder = None if self._keeper.path is None else self

    def check(self, value: object) -> None:
        self.codec.check(value)

    def record(self, change: Change) -> None:
        self._keeper.append(lambda: self._entry(change))

    def defer(self, unasked: Batch) -> None:
        self._deferred.append(unasked)

    def _state_form(self, state: tuple[Any, ...]) -> list[Any]:
        try:
            return [self.codec.write(value) for value in state]
        except UnstorableError as error:
            error.add_note("That value is in what the rule's get_state() returned.")
            raise

    def _describe(self) -> tuple[int, dict[str, Any]]:
        stream, codec = self._stream, self.codec
        snapshot, described = Snapshot.of(stream), parts.describe_class(stream.H)
        codec.check(snapshot.position["budget"])
        document: StreamCheckpoint = {
            "class": described,
            "rule": describe_rule(stream.schedule.rule),
            "seed": snapshot.seed,
            "position": snapshot.position,
            "columns": _columns_form(snapshot.columns, codec),
            "discarded": list(snapshot.discarded),
            "queries": codec.write(list(snapshot.queries)),
        }
        if snapshot.costs is not None:
            index = stream.H.labels.index
            pairs = snapshot.costs.items()
            document["costs"] = [(index(y), index(c), codec.write(cost)) for (y, c), cost in pairs]
        if snapshot.unasked is not None:
            document["unasked"] = codec.write(list(snapshot.unasked))
        if snapshot.rule_state:
            (document["rule_state"],) = self._state_form(snapshot.rule_state)
        self._columns, self._rule_state = None, []
        return NEWEST_FORMAT, dict(document)

    def _entry(self, change: Change) -> dict[str, Any]:
        entry = {
            "position": position(self._stream),
            "asked": change.asked and self.codec.write(list(change.asked)),
            "told": list(change.told),
            "discarded": list(change.discarded),
        }
        if (described := columns(self._stream)) != self._columns:
            entry["columns"] = _columns_form(described, self.codec)
            self._columns = described
        if (state := self._state_form(rule_state(self._stream))) != self._rule_state:
            (entry["rule_state"],) = self._rule_state = state
        if self._deferred:
            entry["unasked"], self._deferred = self.codec.write(list(join(self._deferred))), []
        return entry


def _replayed(
    snapshot: Snapshot, stored: Stored, codec: Codec, verify: bool
) -> tuple[Snapshot, bool]:
    """The snapshot after the journal's entries, and whether none was missing.

    Release 0.1.0 consumed a row that it could not write, and left out that entry's number. Such a
    gap is told from a line that went missing later by the count of queries, which it advanced.
    """
    changes, last, now, described = [], 0, snapshot.position, snapshot.columns
    unasked, state = [], snapshot.rule_state
    for line, document in enumerate(stored.entries, 2):
        entry = checked(document, StreamEntry)
        asked = None if entry["asked"] is None else Batch(*codec.read(list(entry["asked"])))
        unwritten = entry["position"]["asked"] - now["asked"] - (len(asked.k) if asked else 0)
        if verify and entry["entry"] - last - 1 > max(unwritten, 0):
            raise altered(journal_path(stored.path), line)
        changes.append(Change(asked, entry["told"], entry["discarded"]))
        last, now = entry["entry"], entry["position"]
        if "columns" in entry:
            described = checked(codec.read(entry["columns"]), Columns)
        if "unasked" in entry:
            unasked.append(Batch(*codec.read(list(entry["unasked"]))))
        if "rule_state" in entry:
            state = (codec.read(entry["rule_state"]),)
    whole = last == len(changes) and not (stored.journal and stored.journal.n_damaged)
    snapshot = replace(snapshot, position=now, columns=described, rule_state=state)
    snapshot, rowless = snapshot.with_unasked(unasked).after(changes)
    if whole and rowless:
        raise ValueError(f"the journal answers the rows {rowless}, which were never queried")
    if not whole:
        _warn_of_gaps(stored.path, rowless)
    return snapshot, whole


def _warn_of_gaps(path: Path, rowless: list[int]) -> None:
    unused = f", except those of the rows k={rowless}, whose cells it lacks" if rowless else ""
    warnings.warn(
        f"{journal_path(path)} lacks some entries; every label in it is loaded{unused}. "
        "Save the learner to end this warning",
        stacklevel=6,
    )


def load_stream(
    where: str | os.PathLike[str],
    given_class: HypothesisClass | None,
    given_rule: AnyRule | None,
    verify: bool,
) -> tuple[Stream, StreamFiles]:
    """Read a checkpoint and replay its journal."""
    parts.check_given(given_class)
    if given_rule is not None:
        Schedule(given_rule)  # a rule of the wrong kind is not the fault of the file
    stored = read_job(where, verify)
    if stored.document.get("kind") == "pool":
        raise CheckpointError(f"{stored.path} holds a pool: open it with PoolLearner.load")
    with interpreting(stored.path):
        saved = checked(stored.document, StreamCheckpoint)
        H = parts.rebuild_class(saved["class"], given_class, verify)
        rule = rebuild_rule(saved["rule"], given_rule, verify)
        codec, labels = parts.codec_for(H), H.labels.classes
        snapshot = Snapshot(
            saved["seed"],
            saved["position"],
            checked(codec.read(saved["columns"]), Columns),
            Batch(*codec.read(list(saved["queries"]))),
            tuple(saved["discarded"]),
            {(labels[y], labels[c]): codec.read(v) for y, c, v in saved.get("costs", ())},
            Batch(*codec.read(list(saved["unasked"]))) if "unasked" in saved else None,
            (codec.read(saved["rule_state"]),) if "rule_state" in saved else (),
        )
        snapshot, whole = _replayed(snapshot, stored, codec, verify)
        snapshot.check(H)
        if describe_rule(rule)["type"] != saved["rule"]["type"]:
            snapshot = replace(snapshot, rule_state=())
        # A caller's own class or rule can fail for reasons of its own, which are not the file's.
        own = given_class is not None or (given_rule is not None and snapshot.rule_state)
        stream = None if own else snapshot.restore(H, rule)
    stream = stream or snapshot.restore(H, rule)
    if verify and snapshot.rule_state and not rule_state(stream):
        raise CheckpointError(
            f"the checkpoint holds the state of its {saved['rule']['type']}, but rule has no "
            "get_state and set_state; verify=False loads the labels all the same"
        )
    if verify and whole and not snapshot.tallies_match(stream):
        raise CheckpointError(
            "H is not the checkpoint's class: its members predict otherwise on the saved rows; "
            "verify=False loads the labels all the same"
        )
    stream_files = StreamFiles(stream)
    stream_files.resume(stored)
    return stream, stream_files
