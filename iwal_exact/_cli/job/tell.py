"""Take the labels from a filled-in sheet.

The sheet may be sorted, filtered or half done, and may be told twice. A row with a blank label
stays pending, and one labelled "cannot tell" is discarded. If any answer is bad then none is
taken, and the error has a line for each. To correct labels, edit the sheet and pass --correct.
With --held, SHEET is any file with ids and existing labels, even the job's own table.
"""

from argparse import Namespace

from ..._pool.people.sheet import Sheet, Terms, tell_file
from ..._sheets import CsvSettings
from ..._sheets.settings import blaming, counted
from ..options import READING_CELLS, Option, reading_settings
from ..output import note, print_text
from .opened import JOB, OpenJob, open_job

OPTIONS = [
    JOB,
    Option("sheet SHEET", "a CSV file or workbook; - for stdin"),
    Option("--correct", "let the sheet replace labels that the job has"),
    Option("--held", "take existing labels, for rows that were not asked about"),
    Option("--random", "those rows are a uniformly random sample"),
    Option(
        "--discard WORD",
        "give up on rows with this label, as on 'cannot tell'; without WORD, on blank ones",
        action="append",
        nargs="?",
        const="",
        default=[],
    ),
    Option("--id COLUMN", "the column of ids (default id)"),
    Option("--label COLUMN", "the column of labels (default label)"),
    *READING_CELLS,
]


def tell_own_column(job: OpenJob, terms: Terms) -> None:
    """Take labels from a column of the job's own table, whose lines are the pool's rows."""
    with blaming(job.path):
        sheet = Sheet(job.desk, job.text, terms, has_ids=False)
        sheet.take_lines(range(len(job.X)))
        job.desk.take(sheet.finish(), terms.random)


def execute(args: Namespace) -> None:
    """Run the command."""
    job = open_job(args.job)
    # Of how the table is read, only the words for a blank hold for its sheets too.
    table = job.source.reading
    blanks = CsvSettings(missing=table.missing, not_missing=table.not_missing)
    settings = reading_settings(args, blanks)
    terms = Terms(args.id, args.label, args.correct, args.held, args.random, settings, args.discard)
    before = job.pool.labels
    if args.sheet != "-" and not args.worksheet and job.path.samefile(args.sheet):
        tell_own_column(job, terms)
    else:
        note(*tell_file(job.desk, args.sheet, terms))
    job.store_source()  # so that a copy of the checkpoint has every label, even without its journal
    after = job.pool.labels
    changed = sum(after[before.index] != before)
    corrected = f" and corrected {changed:,}" * bool(changed)
    new = counted(len(after) - len(before), "new label")
    print_text(f"Took {new}{corrected}. The job has {job.counts}.")
