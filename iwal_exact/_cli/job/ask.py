"""Write a sheet of the rows that are most worth labelling."""

import argparse
import os
import re
from typing import Any

import numpy as np

from hypothesis_classes._support import IntArray

from ..._pool.people.sending import check_target, write_sheet
from ..._sheets import CsvSettings
from ..._sheets.settings import counted
from ..._sheets.text import clean
from ..options import whole_number
from ..output import check_output, note, print_text
from .opened import OpenJob, add_job_argument, open_job
from .source import command

_CODE = re.compile(r"0\d+|\d{12,}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add_job_argument(parser)
    add = parser.add_argument
    add("n", metavar="N", type=whole_number(1), nargs="?", help="how many rows")
    add("--output", metavar="SHEET", required=True, help="a .csv or .xlsx file")
    add("--pending", action="store_true", help="send the rows that await a label again, first")
    add("--overwrite", action="store_true", help="replace SHEET even if it holds untold labels")


def _codes(job: OpenJob, rows: IntArray) -> dict[str, list[Any]]:
    """The numeric columns for a sheet, with codes such as 007 as the file has them."""
    text, found = job.table.text, {}
    for name in (name for name, form in job.source.features.items() if form == "numbers"):
        column, numbers = text.cells(text.matching(name)[0]), job.table.X[name].to_numpy()[rows]
        cells = [clean(column[row]) for row in rows]
        pairs = zip(cells, numbers, strict=True)
        found[name] = [cell if _CODE.fullmatch(cell) else number for cell, number in pairs]
    return found


def execute(args: argparse.Namespace) -> None:
    """Run the command."""
    if args.n is None and not args.pending:
        raise ValueError("say how many rows to ask for, or pass --pending")
    job = open_job(args.job)
    pool, state = job.pool, job.pool._job
    for own in job.table.path, args.job:
        check_output(args.output, "--output", str(own))
    check_target(state.table, state.ledger, args.output, args.overwrite, CsvSettings())

    # A draw is on disk before its sheet is. Rows whose sheet never was written go first.
    pending, sent = pool.pending_batch, set(job.source.sent)
    due = np.array([args.pending or str(id) not in sent for id in pending.ids], bool)
    again = pending.rows[due][: args.n]
    rows = np.append(again, pool.ask((args.n or len(again)) - len(again)).rows)
    if not len(rows):
        why = "no row is pending" if args.n is None else "no further row would help"
        if not (len(pending) and os.path.exists(args.output)):  # it may be the pending rows' sheet
            write_sheet(state.table, rows, args.output)
        print_text(f"Asked for no rows, since {why}. See: {command('status', args.job)}")
        return
    write_sheet(state.table, rows, args.output, _codes(job, rows))
    sent.update(map(str, state.table.ids.at(rows)))
    job.source.sent = [id for id in map(str, pool.pending_batch.ids) if id in sent]
    job.store_source()

    if len(again) and not args.pending:
        note(f"the sheet starts with {counted(len(again), 'row')} that an earlier ask had drawn")
    if others := len(pool.pending) - len(rows):
        note(f"{counted(others, 'earlier row')} still pending; --pending sends them again")
    print_text(
        f"Wrote {counted(len(rows), 'row')} to {args.output}. Fill in its label column, then: "
        + command("tell", args.job, args.output)
    )
