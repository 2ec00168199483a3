"""A job's files and its table, opened."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec import convert, to_builtins

from ..._pool import PoolLearner
from ..._pool.people.desk import Desk
from ..._pool.stored.loading import stored_source
from ..._sheets import CsvError
from ..._sheets.settings import blaming, counted
from ..._storage import ChangedTableError, CheckpointError
from ..._storage.reading import interpreting
from ..options import Option
from ..output import show_progress
from .source import Source, Table, command

JOB = Option("job JOB", "the file that start made", type=Path)

_MISREAD = (
    "\n  If nobody changed it, an earlier release misread it, as it did 1.125 and merged cells, "
    "and the job's thresholds are wrong too. Then run update --same-ids, tell any sheet that is "
    "out, export --as labels, start a new job, and give it those labels with tell --held"
)


class OpenJob(NamedTuple):
    """What every command after ``start`` works on."""

    path: Path
    source: Source
    table: Table
    pool: PoolLearner

    @property
    def desk(self) -> Desk:
        """Where the pool's sheets go out and come back."""
        return self.pool._desk

    def store_source(self) -> None:
        """Write a checkpoint with the source as it now is, unless another command has written."""
        self.source.remember(self.path, self.table)
        self.pool._store_source(to_builtins(self.source))

    @property
    def has_rule(self) -> bool:
        """Whether the pool's hypothesis rests on anything."""
        return bool(self.pool.n_labels or self.pool.certified)

    @property
    def counts(self) -> str:
        """How far the job has come, in words."""
        ledger = self.desk.ledger
        discarded = f", {len(ledger.discarded):,} discarded" if len(ledger.discarded) else ""
        return f"{counted(ledger.n_labels, 'label')}, {len(ledger.pending):,} pending{discarded}"


def source_of(job: Path) -> Source:
    """What a job knows of its table."""
    if not (source := stored_source(job)):
        raise CheckpointError(
            f"{job} was saved from Python, so it does not say where its table is: open it there"
        )
    with interpreting(job):
        return convert(source, Source)


def open_with(job: Path, table: Table, X: Any = None, **updating: Any) -> OpenJob:
    """Open a job on that file, or on the `X` that it is known to hold.

    `updating` has the arguments of `PoolLearner.load` for a change.
    """
    with blaming(table.path):
        X = table.X if X is None else X
    pool = PoolLearner.load(job, X, progress=show_progress(), **updating)
    return OpenJob(job, table.source, table, pool)


def open_job(job: Path, needs_text: bool = True) -> OpenJob:
    """Open a job on its own table. Unless its text is needed, pandas alone reads a plain file."""
    source = source_of(job)
    path = source.find(job)
    try:
        X = None if needs_text else source.read_plain(path.read_bytes())
        return open_with(job, Table(source, path), X)
    except (CsvError, ChangedTableError) as error:
        why = f"{path}: {error.why}" if isinstance(error, ChangedTableError) else error
        # Only a job that was last written by an earlier release has no digest.
        was_misread = not source.digest and path.suffix.lower() == ".xlsx"
        raise ValueError(
            f"the job's table has changed: {why}. Nothing is lost: put the table back as it was, "
            f"or carry the labels over with: {command('update', job)}" + _MISREAD * was_misread
        ) from None
