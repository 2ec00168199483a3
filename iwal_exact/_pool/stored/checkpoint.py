"""Writing a pool: a checkpoint lists its changes, and its journal adds one line for each."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from hypothesis_classes._data import spelling
from hypothesis_classes._driver import ANOTHER_ANSWER

from ..._storage import parts
from ..._storage.files import CheckpointError
from ..._storage.keeper import Keeper, Stored
from ..._storage.schema import NEWEST_FORMAT
from ..digests import cells_digest, codes_digest, row_digests
from ..job import Job
from ..ledger import Change
from .forms import form_of, packed
from .labels import record_of, stored_record


def guide_form(guide: Any) -> str | None:
    """What a checkpoint keeps of a guide."""
    return guide if guide is None or isinstance(guide, str) else parts.outline(guide)


def ledger_state(job: Job, codec: Any) -> dict[str, Any]:
    """The ledger's fields of a checkpoint; without a codec, of a pickle."""
    ledger = job.ledger
    return {
        "changes": [form_of(change, codec) for change in ledger.changes()],
        "revised": ledger.revised,
        "absent": codec.write(ledger.absent) if codec else dict(ledger.absent),
        "old_history": list(ledger.old_history),
    }


class PoolFiles:
    """Saves a job, and records its changes while it has a journal.

    `source` is any JSON object that says where X came from. Checkpoints keep it.
    """

    def __init__(self, job: Job, source: dict[str, Any] | None = None) -> None:
        self.source = source
        self._job, self.keeper = job, Keeper(self._describe, self._lacking)
        self._codec = parts.codec_for(job.table.H)
        job.record = self._record

    @cached_property
    def _unchanging(self) -> dict[str, Any]:
        table, settings, codec = self._job.table, self._job.settings, self._codec
        return {
            "kind": "pool",
            "class": parts.describe_class(table.H),
            "table": {
                "rows": len(table),
                "names": parts.storable(table.rows.names),
                "cells": cells_digest(table.rows),
                "encoded": codes_digest(table.encoded),
            },
            "ids": codec.write(table.ids.values),
            "id_column": parts.storable(table.ids.column),
            "row_digests": None if table.ids.values is None else packed(row_digests(table.rows)),
            "seed": settings.seed,
            "guide": guide_form(settings.guide),
            "hints": self._job.hints and self._job.hints.digest,
            "costs": codec.write(settings.costs),
            "confidence": settings.confidence,
        }

    def outdate(self) -> None:
        """Learn that the job has another table, so that its next write is a whole checkpoint."""
        vars(self).pop("_unchanging", None)
        self._codec = parts.codec_for(self._job.table.H)
        self.keeper.outdate()

    def check(self, texts: Mapping[int, Any]) -> None:
        """Refuse labels that the journal could not hold, before anything changes."""
        for text in texts.values() if self.keeper.path else ():
            self._codec.check(text)

    def _describe(self) -> tuple[int, dict[str, Any]]:
        changing = {"source": self.source, **ledger_state(self._job, self._codec)}
        return NEWEST_FORMAT, self._unchanging | changing

    def _record(self, change: Change | None) -> None:
        if change is None:
            self.keeper.flush()
        else:
            self.keeper.append(lambda: form_of(change, self._codec))

    def _lacking(self, stored: Stored) -> int:
        if stored.document.get("kind") != "pool":
            raise CheckpointError("it holds a stream")
        job, theirs = self._job, stored_record(stored, self._codec).labels
        same_rows = stored.document["table"]["cells"] == self._unchanging["table"]["cells"]
        if job.table.ids.values is None and not same_rows:  # then positions name other rows
            return len(theirs)
        ours = record_of(job.table, job.ledger).labels
        return sum(
            id not in ours
            or (label is not ANOTHER_ANSWER and spelling(ours[id]) != spelling(label))
            for id, label in theirs.items()
        )
