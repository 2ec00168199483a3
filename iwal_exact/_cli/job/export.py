"""Print a job's rule, labels or predictions, for another program."""

import argparse

from ..._sheets import csv_text
from ..output import note, print_data
from .opened import OpenJob, add_job_argument, open_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add_job_argument(parser)
    parser.add_argument(
        "--as",
        dest="form",
        required=True,
        choices=["sql", "json", "labels", "predictions"],
        help="the rule as SQL or JSON; or as CSV, each id with its label or the rule's prediction",
    )


def _exported(job: OpenJob, form: str) -> str:
    import pandas as pd

    pool = job.pool
    if form == "labels":
        return csv_text(pool.labels.rename_axis("id").reset_index())
    if not job.has_rule:
        raise ValueError("the job has no labels yet, so it has no rule")
    if pool._job.judge.tolerance is not None and not pool.certified:
        note(f"the rule is not certified yet: it is proven within {pool.proven_tolerance:.3g}")
    if form == "predictions":
        ids = pool._job.table.ids.matcher.values
        return csv_text(pd.DataFrame({"id": ids, "prediction": pool.predict(job.table.X)}))
    for line in job.table.text.notes:  # the rule expects cells as they were read
        note(line)
    return (pool.hypothesis.to_sql() if form == "sql" else pool.hypothesis.to_json()) + "\n"


def execute(args: argparse.Namespace) -> None:
    """Run the command."""
    print_data(_exported(open_job(args.job), args.form))
