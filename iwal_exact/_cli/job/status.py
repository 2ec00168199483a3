"""Print a job's rule, its error, and whether to go on labelling."""

import argparse
from typing import Any

from ..._sheets.settings import counted
from ..output import print_json, print_text
from .opened import OpenJob, add_job_argument, open_job
from .source import command


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add_job_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def _verdict(job: OpenJob, report: dict[str, Any]) -> str:
    pending, needed, tolerance = report["pending"], report["labels_needed"], report["tolerance"]
    if report["labels"] == report["rows"]:
        return "Stop. Every row is labelled, and no rule of the class is better on this table."
    if tolerance is None:
        advice = command("update", job.path, "--tolerance", 0.01)
        return f"No verdict, since the job has no tolerance. To aim at a proof: {advice}"
    if report["certified"]:
        return (
            f"Stop. With {100 * report['confidence']:g}% confidence, no rule of the class is "
            f"better by more than {tolerance:g} on this table."
        )
    forecast = "It is too early to say how many more labels that takes."
    if needed is not None:
        forecast = f"By a rough forecast that takes about {counted(max(needed, 1), 'more label')}."
    first = f" Start with the {counted(pending, 'pending row')}." if pending else ""
    return (
        f"Go on. The rule is proven within {report['proven_tolerance']:.3g} of the best, and the "
        f"aim is {tolerance:g}. {forecast}{first}"
    )


def _report(job: OpenJob) -> dict[str, Any]:
    pool, state = job.pool, job.pool._job
    tolerance, confidence = state.judge.tolerance, state.settings.confidence
    report = {
        "table": str(job.table.path),
        "rows": len(job.table.X),
        "labels": pool.n_labels,
        "pending": len(pool.pending),
        "rule": None,
        "error": None,
        "confidence": confidence,
        "tolerance": tolerance,
        "certified": bool(pool.certified),
        "proven_tolerance": pool.proven_tolerance,
        "labels_needed": pool.labels_needed,
    }
    if job.has_rule:
        error = pool.estimate_error(pool.hypothesis, confidence=confidence)
        report["rule"] = str(pool.hypothesis)
        report["error"] = {"value": error.value, "low": error.low, "high": error.high}
    return report | {"verdict": _verdict(job, report)}


def execute(args: argparse.Namespace) -> None:
    """Run the command."""
    job = open_job(args.job)
    report = _report(job)
    if args.json:
        return print_json(report)
    lines = [f"{args.job}: {counted(report['rows'], 'row')}, {job.counts}", ""]
    if error := report["error"]:
        lines += [f"    {line}" for line in report["rule"].split("\n")]
        lines += [
            "",
            f"{'Mean cost' if job.pool.costs else 'Error'} on the table: {error['value']:.4f} "
            f"({100 * report['confidence']:g}% interval {error['low']:.4f} to {error['high']:.4f})",
        ]
    else:
        lines.append("There is no rule until there are labels.")
    return print_text("\n".join([*lines, report["verdict"]]))
