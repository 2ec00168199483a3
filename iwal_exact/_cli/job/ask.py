"""Write a sheet of the rows that are most worth labelling.

Each sheet has new rows, so to give several people work at once, ask again with another --output.
If an earlier ask drew rows but could not write their sheet, this one starts with them. Once no
row would help, the sheet is empty. Prefer .xlsx, which opens alike in every locale.

A file is replaced only if it holds nothing but the job's own cells, and labels that the job has
been told. The answers of the models being compared are left out, since a labeller who leans on
them biases the verdict.
"""

import os
import re
from argparse import Namespace

import numpy as np

from ..._pool.people.batch import check_target, write_sheet
from ..._sheets import CsvSettings
from ..._sheets.settings import counted
from ..._sheets.text import clean
from ..options import Option
from ..output import check_output, note, print_text
from .opened import JOB, open_job
from .source import command

_CODE = re.compile(r"0\d+|\d{12,}")

OPTIONS = [
    JOB,
    Option("n N", "how many rows", nargs="?"),
    Option("--output SHEET", "a .csv or .xlsx file", required=True),
    Option("--pending", "send the rows that await a label again; with N, first among N rows"),
    Option("--overwrite", "replace SHEET even if it holds untold work"),
    Option("--show-answers", "show the answers of the models being judged"),
]


def execute(args: Namespace) -> None:
    """Run the command."""
    if args.n is None and not args.pending:
        raise ValueError("say how many rows to ask for, or pass --pending")
    job = open_job(args.job)
    pool = job.pool
    output = args.output
    check_output(output, "--output", job.path, args.job)
    check_target(job.desk, output, args.overwrite, CsvSettings())

    # A draw is on disk before its sheet is. Rows whose sheet never was written go first.
    pending = pool.pending_batch
    sent = set(job.source.sent)
    due = np.array([args.pending or str(id) not in sent for id in pending.ids], bool)
    again = pending.rows[due][: args.n]
    rows = np.append(again, pool.ask((args.n or len(again)) - len(again)).rows)

    # A column of numbers may hold codes such as 007, which people need as the file has them.
    text = job.text
    codes = {}
    for name, column in job.X.iloc[rows].select_dtypes(float).items():
        words = map(clean, text.stored(text.matching(str(name))[0])[rows])
        pairs = zip(words, column, strict=True)
        codes[name] = [word if _CODE.fullmatch(word) else number for word, number in pairs]
    # An empty sheet must not replace the one that the pending rows are on.
    if len(rows) or not (len(pending) and os.path.exists(output)):
        write_sheet(job.desk, rows, output, args.show_answers, codes)
    if not len(rows):
        why = "no row is pending" if args.n is None else "no further row would help"
        print_text(f"Asked for no rows, since {why}. See: {command('status', args.job)}")
        return
    job.source.sent = sorted(sent.union(map(str, job.desk.table.ids.at(rows))))
    job.store_source()

    if len(again) and not args.pending:
        note(f"the sheet starts with {counted(len(again), 'row')} that an earlier ask had drawn")
    if others := len(pending) - len(again):
        note(f"{counted(others, 'earlier row')} still pending; --pending sends them again")
    print_text(
        f"Wrote {counted(len(rows), 'row')} to {output}. Fill in its label column, with "
        f"'cannot tell' where you cannot, then: {command('tell', args.job, output)}"
    )
