"""Print a job's hypothesis, its error on the table, and whether to go on labelling.

The verdict is about the named class, on this table, against the labels given. It is "Stop"; or
"Go on", with a rough forecast of the labels needed; or "Not proven", if every row is labelled
but a solve ran out of time.

--json prints one object, with these keys:
  table, rows, labels, pending, discarded
      the table's path, and four counts
  rule, error
      the hypothesis as it prints, and the value, low and high of its error or mean cost. Both
      are null before the first label, and value is null where the labels cannot say
  tolerance, confidence, certified, proven_tolerance, labels_needed
      as in PoolLearner
  verdict
      the sentence
"""

from argparse import Namespace
from textwrap import indent

from hypothesis_classes._support import Fields

from ..._sheets.settings import counted
from ..._support.kinds import class_name
from ..options import Option
from ..output import print_report
from .opened import JOB, OpenJob, open_job
from .source import command

_OF_THE_PROOF = "confidence", "tolerance", "certified", "proven_tolerance", "labels_needed"

OPTIONS = [JOB, Option("--json", "print the report as JSON")]


def _verdict(job: OpenJob, report: Fields) -> str:
    """Whether to go on, and just what is proven: of which class, on which rows and labels."""
    tolerance = report["tolerance"]
    proven = report["proven_tolerance"]
    claim = f"no rule of the class {class_name(job.pool.H)} is better"
    basis = "on this table, against the labels given"
    is_complete = report["labels"] == report["rows"]
    # Without a tolerance, a solve that ran out of time has raised. With one, it left a bound.
    if is_complete and (tolerance is None or proven == 0):
        return f"Stop. Every row is labelled, and {claim} {basis}."
    if tolerance is None:
        advice = command("update", job.file, "--tolerance", 0.01)
        return f"No verdict, since the job has no tolerance. To aim at a proof: {advice}"
    if report["certified"]:
        confidence = f"{100 * report['confidence']:g}% confidence"
        return f"Stop. With {confidence}, {claim} by more than {tolerance:g} {basis}."
    so_far = (
        f"The rule is proven within {proven:.3g} of the best of {class_name(job.pool.H)} "
        f"{basis}, and the aim is {tolerance:g}."
    )
    if is_complete:
        return (
            f"Not proven. Every row is labelled, but the solver ran out of time. {so_far} Start "
            "again with a longer --time-limit, fewer --bins or a smaller class."
        )
    needed = report["labels_needed"]
    forecast = (
        "It is too early to say how many more labels that takes."
        if needed is None
        else f"By a rough forecast that takes about {counted(max(needed, 1), 'more label')}."
    )
    parts = ["Go on.", so_far, forecast]
    if report["pending"]:
        parts.append(f"Start with the {counted(report['pending'], 'pending row')}.")
    if report["discarded"]:
        parts.append("Discarded rows count as the worst case until their labels are told.")
    return " ".join(parts)


def execute(args: Namespace) -> None:
    """Run the command."""
    job = open_job(args.job)
    pool = job.pool
    report = {
        "table": str(job.path),
        "rows": len(job.desk.table),
        "labels": pool.n_labels,
        "pending": len(pool.pending),
        "discarded": len(job.desk.ledger.discarded),
        "rule": None,
        "error": None,
        **{name: getattr(pool, name) for name in _OF_THE_PROOF},
    }
    summary = "There is no rule until there are labels."
    if job.has_rule:
        error = pool.estimate_error(pool.hypothesis, confidence=pool.confidence)
        report["rule"] = rule = str(pool.hypothesis)
        report["error"] = {"value": error.value, "low": error.low, "high": error.high}
        figure = "Mean cost" if pool.costs else "Error"
        summary = f"{indent(rule, '    ')}\n\n{figure} on the table: {error}"
    report["verdict"] = verdict = _verdict(job, report)
    heading = f"{args.job}: {counted(report['rows'], 'row')}, {job.counts}\n"
    print_report(args, report, heading, summary, verdict)
