"""Carry a job over to a table that has changed or moved, or give it another tolerance.

A job looks for its table at the same place relative to itself, and then at the old absolute
path, so the two may move together. If the ids do not just count the rows, saving the table again
in another form does no harm. If its rows, its ids or any cell that the class reads have changed,
every other command stops until you put the table back or run this one.

Labels follow their rows, as in PoolLearner.update, and a sheet that is out can still be told.
The class keeps its grid. A table on which labels might land on other rows is refused, unless
you pass --same-ids. Options for reading carry over, except --skip-lines, since lines move.
"""

from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from ..._sheets import CsvError
from ..._sheets.settings import counted
from ..._storage import ChangedTableError
from ..options import READING_VALUES, TOLERANCE, Option, reading_settings
from ..output import note, print_text
from .opened import JOB, OpenJob, source_of

OPTIONS = [
    JOB,
    Option("file TABLE", "where the table is now", type=Path, nargs="?"),
    TOLERANCE,
    Option("--same-ids", "the ids stayed with their rows; cells were edited"),
    *READING_VALUES,
]


def execute(args: Namespace) -> None:
    """Run the command."""
    file = args.job
    source = source_of(file)
    path = args.file or source.find(file)
    source.reading = reading_settings(args, source.reading)
    try:
        job = OpenJob(source, path, file).load()
    except (CsvError, ChangedTableError):
        if source.reading.skip_lines and not args.skip_lines:
            note("the lines may have moved, so the earlier --skip-lines no longer holds")
            source.reading = replace(source.reading, skip_lines=())
        job = OpenJob(source, path, file).load(update=True, same_ids=args.same_ids)
        note(*job.text.notes)
    if args.tolerance is not None:
        job.pool.prove(args.tolerance)
    job.store_source()
    print_text(f"{file} reads {path}: {counted(len(job.X), 'row')}, {job.counts}")
