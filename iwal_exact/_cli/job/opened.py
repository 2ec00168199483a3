"""A job's files and its table, opened."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from msgspec import convert, to_builtins
from msgspec.structs import replace

from ..._pool import PoolLearner
from ..._pool.people.desk import Desk
from ..._sheets import CsvError
from ..._sheets.settings import blaming, counted
from ..._storage import ChangedTableError, CheckpointError
from ..._storage.reading import interpreting, read_job
from ..options import Option
from ..output import show_progress
from .source import Source, Table, command

JOB = Option("job JOB", "the file that start made", type=Path)

_MISREAD = (
    "\n  If nobody changed it, an earlier release misread it, as it did 1.125 and merged cells, "
    "and the job's thresholds are wrong too. Then run update --same-ids, tell any sheet that is "
    "out, export --as labels, start a new job, and give it those labels with tell --held"
)


@dataclass
class OpenJob(Table):
    """What the commands work on: a table, the job's own `file`, and the pool once it is loaded."""

    file: Path

    def load(self, **updating: Any) -> Self:
        """Load the pool. `updating` has the arguments of `PoolLearner.load` for a change."""
        with blaming(self.path):
            X = self.X
        self.pool = PoolLearner.load(self.file, X, progress=show_progress(), **updating)
        return self

    @property
    def desk(self) -> Desk:
        """Where the pool's sheets go out and come back."""
        return self.pool._desk

    def store_source(self) -> None:
        """Write a checkpoint with the source as it now is, unless another command has written."""
        source = self.source
        source.path = source.absolute_path = os.path.abspath(self.path)
        with suppress(ValueError):  # on another drive
            near = self.path.parent.resolve() / self.path.name
            source.path = Path(os.path.relpath(near, self.file.resolve().parent)).as_posix()
        source.reading = replace(
            source.reading, worksheet=None, last_worksheet=self.text.page.title
        )
        self.pool._files.source = to_builtins(source)
        self.pool._files.append(None)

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
    if not (source := read_job(job, "pool", verify=True, quiet=True).document.get("source")):
        raise CheckpointError(
            f"{job} was saved from Python, so it does not say where its table is: open it there"
        )
    with interpreting(job):
        return convert(source, Source)


def open_job(job: Path) -> OpenJob:
    """Open a job on its own table."""
    source = source_of(job)
    path = source.find(job)
    try:
        return OpenJob(source, path, job).load()
    except (CsvError, ChangedTableError) as error:
        why = f"{path}: {error.why}" if isinstance(error, ChangedTableError) else error
        # Only a job that was last written by an earlier release names no worksheet.
        was_misread = not source.reading.last_worksheet and path.suffix.lower() == ".xlsx"
        raise ValueError(
            f"the job's table has changed: {why}. Nothing is lost: put the table back as it was, "
            f"or carry the labels over with: {command('update', job)}" + _MISREAD * was_misread
        ) from None
