"""One stored job, a checkpoint and its journal, for either learner.

`keeper` writes a job and `reading` reads it. `_stream/schema.py` and `_pool/stored/forms.py` list
the fields of each kind, and docs/learn/storage.md the formats. Neither file holds a pickle. Cells
and ids may be text, numbers, dates, UUIDs, paths, and tuples, lists or dicts of those, nested up to
about 100 deep. One that cannot be stored is refused before anything changes.

A checkpoint's permissions and access list outlast a save. They also limit its journal, its lock
and its temporary files, from the next write on, though their owner can always write the journal
and the lock. Temporary files that a kill left go with the next write. Where a folder cannot be
synced, a power cut just after a save may bring back the files from before it. On Windows, a save
that meets an open reader raises, and can be repeated.
"""

from .files import ChangedTableError as ChangedTableError, CheckpointError as CheckpointError
