"""Replay another program's log, and check its probabilities and weights.

The log has one line for each row that the program saw, in order, with a label where it queried.
The command looks for the columns label, probability, weight and queried. Options of those names
choose others; given --probability or --weight, it does not look for the other. A column k must
number the rows. Every other column is a feature, unless you --ignore it.

The probabilities can match only if the hypothesis class, its thresholds and the query rule are
the program's own.
"""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from hypothesis_classes import Grid, HypothesisClass
from hypothesis_classes._data import spelling
from hypothesis_classes._support import AnyArray

from .._audit import audit_log
from .._audit.log import DEFAULT_TOLERANCE, LogRowError
from .._sheets import TypedTable, write_csv
from .._sheets.settings import listed, option, shown
from .costs import COST, chosen_costs, cost_lines, cost_records
from .options import (
    CLASS,
    FILE,
    READING,
    RULE,
    SHARE,
    Option,
    build_class,
    build_rule,
    chosen_kind,
    open_table,
    rule_options,
)
from .output import check_outputs, note, print_report

_FAULT_FOUND = 3
_TRUE = ("true", "yes", "y", "t", 1)
_FALSE = ("false", "no", "n", "f", 0, "")

OPTIONS = [
    FILE,
    "the log",
    Option("--label COLUMN", "the column of labels (default label)", default="label"),
    Option("--probability COLUMN", "its P (default probability, if there is one)"),
    Option("--weight COLUMN", "its 1/P, 0 if skipped (default weight, if there is one)"),
    Option("--queried COLUMN", "true or false (default queried, if there is one)"),
    Option(
        "--tolerance SHARE",
        "the relative difference up to which probabilities match (default 1e-4)",
        type=SHARE,
        default=DEFAULT_TOLERANCE,
    ),
    Option("--weights-only", "check the weights, and no probability"),
    Option("--thresholds JSON", 'a file of its own thresholds, as {"age": [30, 50]}, not --bins'),
    COST,
    *CLASS,
    *RULE,
    *READING,
    "output",
    Option("--json", "print the totals as JSON"),
    Option("--output CSV", "write every step, with the exact P beside its own"),
    Option("--plot IMAGE", "draw the weights and the probabilities"),
    Option(
        "--check",
        f"exit with {_FAULT_FOUND} if a probability differs or is unproven, or if the weights "
        "cannot support unbiased estimates",
    ),
]


def _log_columns(table: TypedTable, args: Namespace) -> dict[str, str]:
    """The file's name for each column of the log that it has."""
    named = args.probability is not None or args.weight is not None
    columns = {}
    for role in ("probability", "weight", "queried"):
        given = getattr(args, role)
        if given is None and table.text.matching(role) and (role == "queried" or not named):
            given = role
        if given is not None:
            columns[role] = table.text.find(given, f"--{role}")
    if not {"probability", "weight"} & set(columns):
        raise ValueError(
            "a log needs probabilities or weights: pass --probability COLUMN or --weight COLUMN; "
            f"the columns are {listed(table.text.names)}"
        )
    return columns


def _step_columns(table: TypedTable) -> list[str]:
    """The columns named k, which number the steps. A gap in one is refused."""
    names = [name for name in table.text.matching("k") if name not in table.kept | table.ignored]
    for name in names:
        k = table.numbers(name)
        wrong = np.flatnonzero(k != np.arange(len(k)) + (k[0] != 0))
        if len(wrong):
            row = wrong[0]
            raise ValueError(
                f"line {table.text.lines[row]} has {k[row]:.15g} in column {shown(name)}, "
                "but a log must hold every row seen, in order; if that column does not number the "
                f"rows, pass {option('--keep', name)} or {option('--ignore', name)}"
            )
    return names


def _flags(table: TypedTable, name: str) -> list[bool]:
    keys = list(map(spelling, table.values(name)))
    for row, key in enumerate(keys):
        if key not in _TRUE + _FALSE:
            raise ValueError(
                f"line {table.text.lines[row]} has {shown(table.text.cells(name)[row])} in column "
                f"{shown(name)}, which is not true or false"
            )
    return [key in _TRUE for key in keys]


def _own_grid(path: str, table: TypedTable, X: Any) -> Grid:
    """The grid of a ``--thresholds`` file. Categories all get tests, and unlisted numbers none."""
    try:
        given = json.loads(Path(path).read_bytes())
        if not isinstance(given, dict):
            raise TypeError('it must hold an object such as {"age": [30, 50]}')
        cuts = {table.text.find(name, "the name"): values for name, values in given.items()}
        for name in cuts:
            if name not in X or X[name].dtype.kind != "f":
                raise ValueError(f"{shown(name)} is not a numeric feature")
        categories = {
            name: sorted(set(cells.dropna()))
            for name, cells in X.items()
            if cells.dtype.kind == "O"
        }
        return Grid({name: cuts.get(name, []) for name in X}, categories=categories)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"--thresholds {path}: {error}") from None


def _class(args: Namespace, table: TypedTable, X: Any, y: AnyArray) -> HypothesisClass:
    classes = sorted(set(y) - {None})
    if len(classes) == 1:
        classes.append(f"not {classes[0]}")
        note(f"the log has one label, so the other is called {shown(classes[1])}")
    grid = None if args.thresholds is None else _own_grid(args.thresholds, table, X)
    return build_class(args, X, classes, grid)


def _check_options(args: Namespace) -> None:
    chosen_kind(args)
    if args.weights_only and (idle := rule_options(args)):
        raise ValueError(f"--weights-only uses no rule, so {idle[0]} is idle")
    if args.thresholds is not None and args.binning:
        raise ValueError("--thresholds gives the grid, so --binning is idle")
    check_outputs(args, args.file, args.thresholds)


def execute(args: Namespace) -> int | None:
    """Audit the file."""
    _check_options(args)
    table = open_table(args, every_row=True)
    label = table.text.find(args.label, "--label")
    columns = _log_columns(table, args)
    used = [label, *columns.values()]
    if len(set(used)) < len(used):
        raise ValueError(f"the label and the log need a column each, but got {listed(used)}")
    log = {
        role: _flags(table, name) if role == "queried" else table.numbers(name)
        for role, name in columns.items()
    }
    y = table.labels(label)
    X = table.features([*used, *_step_columns(table)])
    note(*table.text.notes)
    H = _class(args, table, X, y)
    rule = None if args.weights_only else build_rule(args, H)
    costs = chosen_costs(args, H.classes)
    try:
        report = audit_log(H, X, y, **log, rule=rule, tolerance=args.tolerance, costs=costs)
    except LogRowError as error:
        raise ValueError(f"line {table.text.lines[error.row]} {error.problem}") from None

    priced = cost_records(costs)
    totals = report.summary() | {"features": list(X)} | priced
    print_report(args, totals, f"Features: {listed(X.columns)}", *cost_lines(priced), str(report))
    if report.exact is False and report.explanation is None:
        note("probabilities match only if the class, its thresholds and the rule are the program's")
    if report.n_unproven:
        note("to compare every row, pass a longer --time-limit, fewer --bins or a smaller class")
    if args.output:
        steps = report.to_frame().reset_index()
        steps.insert(1, "line", list(table.text.lines))
        write_csv(args.output, steps)
    if args.plot:
        report.plot().savefig(args.plot)
    fault = report.mismatch.any() or report.n_unproven or not report.supports_unbiased_estimates
    return _FAULT_FOUND if args.check and fault else None
