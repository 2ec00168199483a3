"""Learn a generated noisy problem whose best hypothesis is known. It needs no file or network.

First a guided stream runs until it has proven its error within 0.01 of the best. Then the
paper's query rule, or the one that you choose, is compared with random labelling over several
seeds. The options for the query rule, the costs and the output concern that comparison.

The excess error is a hypothesis's true error less the best one's, in closed form. "Random
labelling" minimises over the same class with exactly as many labels as active learning took,
and "every label" with all of them. The last line is paired by seed: active learning has helped
if it is above 0 by more than about two standard errors.

--json prints the comparison alone, with the keys that "iwal-exact run --help" lists for both
commands, and with problem, noise and best_hypothesis.
"""

from argparse import Namespace

from hypothesis_classes import Intervals, Stumps, Trees
from hypothesis_classes._support import Fields

from .. import problems
from .._sheets.settings import counted
from .._stream.learner import ActiveLearner
from .comparison import check_arguments, compare, comparison_options, indented
from .costs import COST, chosen_costs
from .options import Option

# A problem, a class and its bins. Each class holds its problem's best hypothesis, so the excess
# error is also that over the class's best.
_DEMOS: Fields = {
    "threshold": (problems.threshold, Stumps, 2**14),
    "interval": (problems.interval, Intervals, 2**12),
    "tree": (problems.tree, Trees, 2**9),
}
_ROWS = 20_000
_PROVEN = (
    "it is proven with 95% confidence\nthat no hypothesis has an error over one point below that of"
)

OPTIONS = [
    "the problem",
    Option(
        "--problem",
        "learned by stumps, intervals or trees of depth 2 (default threshold)",
        choices=_DEMOS,
        default="threshold",
    ),
    Option(
        "--noise P",
        "the probability of a wrong label, below 0.5 (default 0.1)",
        type=float,
        default=0.1,
    ),
    Option("--rows N", f"the length of each stream (default {_ROWS})", default=_ROWS),
    COST,
    *comparison_options(seeds=20),
]


def execute(args: Namespace) -> None:
    """Run the command."""
    check_arguments(args)
    make_problem, kind, bins = _DEMOS[args.problem]
    problem = make_problem(noise=args.noise)
    H = kind(problem.grid(bins), problem.classes)
    best = str(problem.best(H, costs=chosen_costs(args, problem.classes)))
    report = {"problem": args.problem, "noise": args.noise, "best_hypothesis": best}
    parts = [
        indented(
            f"{counted(args.rows, 'generated row')}, with {100 * args.noise:g}% of the labels "
            "flipped. The best hypothesis is",
            best,
        )
    ]
    if not args.json:
        learner = ActiveLearner(H, seed=args.seed, tolerance=0.01)
        learner.run(*problem.sample(min(args.rows, _ROWS), args.seed))
        title = f"After {counted(learner.n_seen, 'row')} and {counted(learner.n_labels, 'label')}, "
        title += _PROVEN if learner.certified else "nothing is proven yet of"
        parts.append(indented(f"1. Stopping at a proof.\n{title}", learner.hypothesis))
    parts.append("2. Active learning beside random labelling, on all the rows.")
    compare(args, lambda _X, _classes: H, problem, args.rows, report, "\n\n".join(parts))
