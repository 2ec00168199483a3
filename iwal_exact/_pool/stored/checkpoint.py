"""Writing a pool: a checkpoint lists its changes, and its journal adds one line for each."""

from typing import Any

from msgspec.structs import replace

from hypothesis_classes._support import Fields

from ..._storage.keeper import Keeper
from ..._storage.parts import Codec, codec_for, describe_class, outline, storable, stored_labels
from ..._storage.reading import Stored, require
from ..hints import hints_digest
from ..job import Job
from ..ledger import Change
from .forms import Checkpoint, change_form, form_of, from_form, ledger_fields, replayed
from .matching import match_rows
from .upgrade import with_changes, with_table_record


def guide_form(guide: Any) -> str | None:
    """What a checkpoint keeps of a guide."""
    return guide if isinstance(guide, str | None) else outline(guide)


def read_checkpoint(stored: Stored, codec: Codec) -> Checkpoint:
    """A stored pool's fields, with the caller's values read."""
    saved: Checkpoint = from_form(with_table_record(stored.document), Checkpoint)
    table = saved.table
    table.ids = codec.read(table.ids)
    table.id_column = codec.read(table.id_column)
    saved.costs = codec.read(saved.costs)
    for array in table.ids, table.digests, table.fingerprints:
        require(array is None or array.shape == (table.rows,), "ids or fingerprints")
    return saved


class PoolFiles(Keeper):
    """Saves a job, and records its changes while it has a journal.

    `source` is any JSON object that says where X came from. Checkpoints keep it.
    """

    kind = "pool"

    def __init__(self, job: Job, source: Fields | None = None):
        super().__init__(job.table.H)
        self.source = source
        self.job = job
        job.record = self._record

    def _record(self, change: Change | None) -> None:
        if change:
            self.append(lambda: change_form(change, self.codec))
        else:
            self.flush()

    def describe(self) -> Fields:
        job = self.job
        self.codec = codec = codec_for(job.table.H)  # an update may widen the class
        record = job.table.record
        settings = job.settings
        saved = Checkpoint(
            replace(record, ids=codec.write(record.ids), id_column=storable(record.id_column)),
            settings.seed,
            guide_form(settings.guide),
            codec.write(settings.costs),
            settings.confidence,
            hints_digest(job.hints),
            self.source,
        )
        return {
            "class": describe_class(job.table.H),
            **form_of(saved),
            **ledger_fields(job.ledger, codec),
        }

    def labels_beside(self, stored: Stored) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """They go by position in our table, or by id if they are set aside."""
        job = self.job
        table = job.table
        old = read_checkpoint(stored, self.codec).table
        values = stored_labels(stored.document["class"], table.H)
        state = with_changes(stored.document, stored.entries, self.codec, table, job.costs)
        ledger = replayed(*state, old.rows, len(values) + 1, self.codec)
        ours = job.ledger.label_values(table.H.labels.classes)
        labels = ledger.label_values(values)
        if not (labels or ledger.set_aside):
            return {}, ours
        places = match_rows(old, table, ledger.rows, False).tolist()
        theirs = {("id", id): label for id, label in ledger.absent.items()}
        for row, label in labels.items():
            theirs[places[row] if places[row] >= 0 else ("id", old.id_of(row))] = label
        return theirs, ours | {
            ("id", id): label for id, label in (job.labels_by_id() | job.ledger.absent).items()
        }
