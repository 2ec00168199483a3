"""Learn a generated noisy problem whose best rule is known, beside passive learning."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from .. import problems
from .._sheets.settings import counted
from .._support.kinds import KINDS
from .comparison import (
    add_comparison_arguments,
    check_arguments,
    compare,
    deliver,
    indented,
    outcome,
)
from .costs import chosen_costs
from .options import whole_number


class _Demo(NamedTuple):
    problem: Callable[..., problems.Problem]
    kind: str
    bins: int


# Each class holds its problem's true rule, so the excess error is also that over the class's best.
_DEMOS = {
    "threshold": _Demo(problems.threshold, "stumps", 2**14),
    "interval": _Demo(problems.interval, "intervals", 2**12),
    "tree": _Demo(problems.tree, "trees", 2**9),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add = parser.add_argument_group("the problem").add_argument
    add("--problem", choices=list(_DEMOS), default="threshold", help="default threshold")
    add(
        "--noise",
        metavar="P",
        type=float,
        default=0.1,
        help="the probability of a wrong label, below 0.5 (default 0.1)",
    )
    add(
        "--rows",
        metavar="N",
        type=whole_number(1),
        default=20_000,
        help="the length of each stream (default 20000)",
    )
    add_comparison_arguments(parser, seeds=20)


def execute(args: argparse.Namespace) -> None:
    """Run the command."""
    check_arguments(args)
    demo = _DEMOS[args.problem]
    problem = demo.problem(noise=args.noise)
    H = KINDS[demo.kind].build(problem.grid(demo.bins), problem.classes, {})
    results, described = compare(args, lambda _X, _classes: H, problem, args.rows)
    best = str(problem.best(H, costs=chosen_costs(args, problem.classes)))
    report = {"problem": args.problem, "noise": args.noise, "best_hypothesis": best}
    introduction = indented(
        f"{counted(args.rows, 'generated row')} per seed, with {100 * args.noise:g}% of the labels "
        "flipped. The best rule:",
        best,
    )
    report |= described | outcome(results, "excess_error")
    deliver(args, results, report, introduction + "\n", "excess_error")
