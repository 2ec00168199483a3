"""Show what active learning would have asked for and learned, on a file that has its labels.

Each seed shuffles the labelled rows, holds a part out, builds the grid from the rest, and
streams them or takes them as a pool. The report is that of demo, with the error on the held-out
part. Rows without a label are counted and left out. Columns are taken in the order of their
names, so their order in the file breaks no tie. With over two labels, pass --class trees. With
a costly class, begin with --rows 1000 --seeds 1. Output paths are checked before the work starts.

--json prints one strict JSON object and nothing else. Errors are shares, and a standard error
over one seed is null. Its keys, here and in demo, are:
  active, passive_same, passive_all
      for active learning, random labelling and every label: the mean labels; the mean error (in
      demo, excess_error) and its standard_error; and runs, with each seed's labels, error and
      hypothesis
  advantage
      the mean and standard_error of random labelling's error less active learning's
  rows, seeds, hypothesis_class, tests, query_rule
      the length of the stream, the seeds, and what ran with the first seed
  costs
      with --cost only: each true, predicted and cost
Here it also has label, classes, columns, file_rows, unlabelled_rows, held_out_rows and notes.
"""

from argparse import Namespace
from functools import partial

import numpy as np

from .._sheets.settings import counted, listed, shown
from ..experiments import Table
from .comparison import check_arguments, compare, comparison_options
from .costs import COST
from .options import (
    CLASS,
    FILE,
    READING,
    SHARE,
    Option,
    build_class,
    chosen_kind,
    open_table,
)
from .output import note

OPTIONS = [
    FILE,
    Option("--label COLUMN", "the column of labels", required=True),
    Option(
        "--held-out SHARE",
        "the share of the rows kept for the test error (default 0.25)",
        type=SHARE,
        default=0.25,
    ),
    Option("--rows N", "stream at most N of the other rows"),
    COST,
    *CLASS,
    *comparison_options(seeds=5),
    *READING,
]


def execute(args: Namespace) -> None:
    """Run the command."""
    chosen_kind(args)
    check_arguments(args, args.file)
    file = open_table(args)
    label = file.text.find(args.label, "--label")
    labels = file.labels(label)
    labelled = np.array([value is not None for value in labels])
    y = labels[labelled]
    if not isinstance(y[0], str):  # NumPy would make every text as wide as the longest
        y = np.array(y.tolist())
    if len(set(y)) == 1:
        raise ValueError(
            f"the label column {shown(label)} holds only {shown(str(y[0]))}: "
            "two or more classes are needed"
        )
    held_out = int(args.held_out * len(y))
    if not held_out:
        raise ValueError(
            f"--held-out {args.held_out:g} of {counted(len(y), 'labelled row')} leaves none to "
            "test on"
        )
    X = file.features([label])[labelled]
    note(*file.text.notes)
    # Ties go to the first column, and should not depend on the order in the file.
    X = X[sorted(X, key=str.casefold)]
    table = Table(X, y, args.held_out)
    rows = min(args.rows or table.stream_rows, table.stream_rows)

    unlabelled = len(labels) - len(y)
    report = {
        "label": label,
        "classes": table.classes,
        "columns": list(X),
        "file_rows": len(labels),
        "unlabelled_rows": unlabelled,
        "held_out_rows": held_out,
        "notes": file.text.notes,
    }
    left_out = f", {unlabelled:,} without a label and left out" if unlabelled else ""
    introduction = (
        f"{counted(len(labels), 'row')}: {rows:,} {'in the pool' if args.pool else 'streamed'}, "
        f"{held_out:,} held out{left_out}; {counted(X.shape[1], 'column')} to learn from\n"
        f"Labels: {listed(map(str, table.classes))}"
    )
    compare(args, partial(build_class, args), table, rows, report, introduction)
