"""Take the labels from a filled-in sheet."""

import argparse
import os

from hypothesis_classes._data import folded

from ..._pool.people.sheet import Terms, read_sheet, text_answers
from ..._sheets import CsvSettings, TextTable
from ..._sheets.settings import blaming, counted
from ..options import add_text_arguments, reading_settings
from ..output import note, print_text
from .opened import OpenJob, add_job_argument, open_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add_job_argument(parser)
    add = parser.add_argument
    add("sheet", metavar="SHEET", help="a CSV file or workbook; - for stdin")
    add("--correct", action="store_true", help="let the sheet replace labels that the job has")
    add("--held", action="store_true", help="take labels for rows that were not asked about")
    add("--random", action="store_true", help="those rows are a uniformly random sample")
    add("--id", metavar="COLUMN", help="the column of ids (default id)")
    add("--label", metavar="COLUMN", help="the column of labels (default label)")
    add_text_arguments(parser.add_argument_group("reading the sheet"))


def _tell(job: OpenJob, text: TextTable, terms: Terms) -> int:
    state = job.pool._job
    answers = text_answers(state.table, state.ledger, text, terms)
    job.pool._take(answers, terms.random)
    return len(answers.rows)


def tell_own_column(job: OpenJob, terms: Terms) -> int:
    """Take labels from a column of the job's own table, and count the new or corrected ones."""
    text, ids = job.table.text, job.pool._job.table.ids
    with blaming(job.table.path):
        name = text.find(str(terms.label or "label"), "--label")
        absent = set(map(folded, job.source.settings.missing))
        labels = ["" if folded(cell) in absent else cell for cell in text.cells(name)]
        sheet = text.beside(name, labels, list(map(str, ids.matcher.values)))
        return _tell(job, sheet, terms._replace(id="id", label="label", settings=CsvSettings()))


def execute(args: argparse.Namespace) -> None:
    """Run the command."""
    job = open_job(args.job)
    terms = Terms(args.id, args.label, args.correct, args.held, args.random, reading_settings(args))
    before = job.pool.n_labels
    if args.sheet != "-" and os.path.samefile(args.sheet, job.table.path):
        taken = tell_own_column(job, terms)
    else:
        with blaming(args.sheet):
            text = read_sheet(job.pool._job.table, args.sheet, terms)
            for line in text.notes:
                note(line)
            taken = _tell(job, text, terms)
    if taken:  # so that a copy of the checkpoint has every label, even without its journal
        job.store_source()
    new = job.pool.n_labels - before
    corrected = f" and corrected {taken - new:,}" * (taken > new)
    print_text(f"Took {counted(new, 'new label')}{corrected}. The job has {job.counts}.")
