"""What ``demo`` and ``run`` share: the learner beside random labelling, over several seeds."""

from argparse import Namespace
from collections.abc import Callable
from math import ceil, floor, log10
from textwrap import indent
from typing import TYPE_CHECKING, Any

from hypothesis_classes import HypothesisClass
from hypothesis_classes._support import Fields

from .._sheets import write_csv
from .._sheets.settings import counted
from .._stream.algorithm.guided import Guided
from .._stream.algorithm.pacing import Paced
from .._support.kinds import class_name
from ..experiments import Learner, Table, run_experiment, summarize
from ..experiments._settings import Setting
from ..plots import error_curves
from .costs import chosen_costs, cost_lines, cost_records
from .options import RULE, Option, build_rule, rule_options, whole_number
from .output import check_outputs, print_report, show_progress

if TYPE_CHECKING:
    import pandas as pd

_CURVE_POINTS = 20
_MOST_SEEDS = 10_000
_POOL_LABELS = 500
_SAMPLINGS = {
    "active": "active learning",
    "passive_same": "random labelling",
    "passive_all": "every label",
}


def comparison_options(seeds: int) -> list[Any]:
    """The options for the query rule, the seeds and the output."""
    return [
        *RULE,
        Option("--labels N", "instead: spread at most N labels over the stream"),
        Option("--guided", "instead: let a guide choose about 4%% of the rows, or --labels"),
        Option(
            "--pool",
            "instead of streaming: choose --labels rows among them all, in rounds "
            f"(default {_POOL_LABELS} labels, or a quarter of the rows if that is fewer)",
        ),
        "seeds and output",
        Option("--seed N", "the first seed (default 0)", type=whole_number(0), default=0),
        Option("--seeds N", "how many seeds (default %(default)s)", default=seeds),
        Option("--json", "print the report as JSON"),
        Option("--plot FILE", "draw error against labels: .png, .pdf or .svg (the plot extra)"),
        Option("--output CSV", "write every seed's learning curves to a CSV file"),
    ]


def check_arguments(args: Namespace, *sources: str) -> None:
    """Refuse what can be known to fail before the work starts."""
    for option in rule_options(args) + ["--guided"] * args.guided:
        if args.pool:
            raise ValueError(f"--pool uses no query rule, so {option} is idle")
        if option != "--guided" and (args.labels or args.guided):
            setter = "--guided" if args.guided else "--labels"
            raise ValueError(f"{setter} sets the rule itself, so {option} cannot")
    if args.seeds > _MOST_SEEDS:
        raise ValueError(f"--seeds must be at most {_MOST_SEEDS:,}")
    check_outputs(args, *sources)


def _outcome(results: "pd.DataFrame", column: str) -> Fields:
    """The final errors: their mean and standard error over the seeds, and each run."""
    summary = summarize(results, column).iloc[0]
    final = results[results["rows"] == summary["rows"]]
    report = {"rows": summary["rows"], "seeds": final["seed"].unique()}
    for sampling in _SAMPLINGS:
        runs = final[final["sampling"] == sampling]
        report[sampling] = {
            "labels": runs["labels"].mean(),
            column: summary[sampling],
            "standard_error": summary[f"{sampling}_se"],
            "runs": runs[["seed", "labels", column, "hypothesis"]].to_dict("records"),
        }
    report["advantage"] = {"mean": summary["advantage"], "standard_error": summary["advantage_se"]}
    return report


def indented(title: str, hypothesis: object) -> str:
    """A hypothesis, of one or more lines, below its title."""
    return f"{title}\n{indent(str(hypothesis), '    ')}"


def _as_text(report: Fields, column: str) -> list[str]:
    """The report's lines. An error is shown in per cent, and a cost as it is."""
    seeds = report["seeds"]
    with_costs = "costs" in report
    noun, scale, unit = ("cost", 1, "") if with_costs else ("error", 100, "%")
    source = "test" if column == "error" else "true excess"
    # Two digits of the least error, and from 4 to 10 decimals of a share.
    least = min(filter(None, (report[sampling][column] for sampling in _SAMPLINGS)), default=1)
    decimals = min(max(1 - floor(log10(least)), 4), 10) - (0 if with_costs else 2)

    def amount(entry: dict[str, float], key: str) -> str:
        spread = f" +/- {scale * entry['standard_error']:.{decimals}f}" if len(seeds) > 1 else ""
        return f"{scale * entry[key]:.{decimals}f}{unit}{spread}"

    lines = [
        f"Class: {report['hypothesis_class']} on {counted(report['tests'], 'test')}",
        f"Query rule: {report['query_rule']}",
        *cost_lines(report),
        indented(f"Learned with seed {seeds[0]}:", report["active"]["runs"][0]["hypothesis"]),
        "",
        f"Mean over seeds {seeds[0]} to {seeds[-1]}, +/- one standard error:"
        if len(seeds) > 1
        else "One seed only, so a difference may be chance:",
        f"    {'':20} {'labels':>11} {'of rows':>8}   {source} {noun}{' per row' * with_costs}",
    ]
    for sampling, name in _SAMPLINGS.items():
        labels = report[sampling]["labels"]
        error = amount(report[sampling], column)
        lines.append(f"    {name:20} {labels:11,.0f} {labels / report['rows']:8.1%}   {error}")
    difference = amount(report["advantage"], "mean")
    return [*lines, "", f"Random labelling's {noun} less active learning's: {difference}"]


def compare(
    args: Namespace,
    make_class: Callable[..., Any],
    setting: Setting,
    rows: int,
    report: Fields,
    introduction: str,
) -> None:
    """Run the experiment, write the files that were asked for, and print the outcome.

    That comes after the `introduction`, or as JSON after the entries of `report`.
    """
    labels = args.labels
    if labels and labels > rows:
        source = "pool" if args.pool else "stream"
        raise ValueError(f"--labels {labels} is more than the {source}'s {counted(rows, 'row')}")
    costs = chosen_costs(args, setting.classes)
    made = []  # each seed's class; the report describes the first

    def recorded_class(X: Any, classes: Any) -> Any:
        made.append(make_class(X, classes))
        return made[-1]

    def rule(H: HypothesisClass) -> Any:
        if args.guided:
            return Guided(labels / rows) if labels else Guided()
        return Paced(labels, rows) if labels else build_rule(args, H)

    if args.pool:
        budget = labels or min(_POOL_LABELS, ceil(rows / 4))
        learners = {"pool": Learner(recorded_class, budget=budget, pool=True)}
    else:
        learners = {"Guided" if args.guided else "IWAL": Learner(recorded_class, rule, labels)}
    results = run_experiment(
        learners,
        setting,
        seeds=range(args.seed, args.seed + args.seeds),
        rows=rows,
        points=_CURVE_POINTS if args.plot or args.output else 1,
        costs=costs,
        progress=show_progress(),
    )

    H = made[0]
    column = "error" if isinstance(setting, Table) else "excess_error"
    report |= {
        "hypothesis_class": class_name(H),
        "tests": len(H.grid),
        "query_rule": f"PoolLearner(budget={budget})" if args.pool else repr(rule(H)),
        **cost_records(costs),
        **_outcome(results, column),
    }
    try:
        if args.output:
            write_csv(args.output, results.drop(columns=["setting", "learner"]))
        if args.plot:
            error_curves(results, column).savefig(args.plot)
    finally:  # a full disk must not cost the report
        print_report(args, report, introduction, *_as_text(report, column))
