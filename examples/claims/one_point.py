"""The labels that a guarantee of one point takes: by the paper's theorem, and by a proof."""

from bisect import bisect_left
from math import ceil, inf, log, log1p, nan
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hypothesis_classes import GridClass, Hypothesis, Stumps, Trees
from iwal_exact import IWAL, ActiveLearner
from iwal_exact.problems import Problem, band, threshold, tree
from iwal_exact.theory import consistency_bound

from . import figures
from .common import (
    DELTA,
    LEVEL,
    Finding,
    Options,
    Test,
    Verdict,
    few_break,
    few_break_in_words,
    follow,
    stacked,
)

STUMPS = Stumps(threshold().grid(1000), [0, 1])
SETTINGS = {
    "threshold, 10% noise": (threshold(noise=0.1), STUMPS),
    "band, err(h*) = 0.1": (band(0.4, 0.6), STUMPS),
    "tree, 10% noise": (tree(noise=0.1), Trees(tree().grid(16), [0, 1], depth=2)),
}
THEOREM = "the theorem, with IWAL.certified"
HOEFFDING = "every row labelled, Hoeffding's bound"
EVERY_ROW = "every row labelled, the proof's bet"
PROOF = "the stream's proof"
STAKES = 0.02, 0.05, 0.1, 0.2, 0.4, 0.7
MOST_ROWS = 500_000  # a bet that has not ended by then counts as taking infinitely many labels
TOLERANCE = 0.01


def theorem_rows(c0: float) -> int:
    """The fewest rows after which the consistency bound is within the tolerance."""

    def is_enough(rows: int) -> bool:
        return consistency_bound(rows + 1, c0) <= TOLERANCE

    return bisect_left(range(10**12), True, lo=2, key=is_enough)


def hoeffding_rows(H: GridClass) -> int:
    """The textbook count: every hypothesis's error is then known to half the tolerance."""
    return ceil(2 * log(2 * H.size / DELTA) / TOLERANCE**2)


def bet_bound(H: GridClass, h: Hypothesis, X: Any, y: Any) -> float:
    """What the proof's bet says of the excess error of `h`, if every row is labelled.

    With d = [g is right] − [h is right], it is (log(1/δ) + max over g of Σ −log(1 − λ·d)) / (λ·n).
    The stake λ is chosen afterwards, which a valid proof may not do, so this flatters the baseline.
    """
    wrong = h.predict(X) != y
    bounds = []
    for stake in STAKES:
        gain = -log1p(-stake)
        # The sum is every gain on offer, less g's loss under these weights.
        solution = H.minimize(X, y, np.where(wrong, gain, log1p(stake)))
        largest_sum = gain * wrong.sum() - float(solution.loss)
        bounds.append((largest_sum - log(DELTA)) / (stake * len(y)))
    return min(bounds)


def by_betting_on_every_row(problem: Problem, H: GridClass, seed: int) -> float:
    """The labels that the bet needs when it is given h* for nothing. It looks at steps of 5%."""
    X, y = problem.sample(MOST_ROWS, seed)
    best = problem.best(H)
    count = ceil(-log(DELTA) / TOLERANCE)  # no fewer could do
    while count <= MOST_ROWS:
        if bet_bound(H, best, X[:count], y[:count]) <= TOLERANCE:
            return count
        count = ceil(1.05 * count)
    return inf


def race(problem: Problem, H: GridClass, seed: int) -> list[dict[str, Any]]:
    """The proof and the every-row bet on one stream, and the controls of both tests."""
    learner = ActiveLearner(H, seed=seed, tolerance=TOLERANCE, confidence=1 - DELTA)
    for X, y in problem.blocks(MOST_ROWS, seed):
        learner.run(X, y)
        if learner.certified:
            break
    hasty = H.minimize(*problem.sample(5, seed)).hypothesis
    least_error = problem.error(problem.best(H))
    record = {
        "every_row": by_betting_on_every_row(problem, H, seed),
        "other_stream": by_betting_on_every_row(problem, H, seed + 10**6),
        "hasty_excess": problem.error(hasty) - least_error,
    }
    if not learner.certified:
        return [record | {"rows": inf, "labels": inf, "excess": nan}]
    excess = problem.error(learner.hypothesis) - least_error
    return [record | {"rows": learner.n_seen, "labels": learner.n_labels, "excess": excess}]


def measure(options: Options, settings: dict[str, Any], seeds: int) -> Any:
    runs = {name: options.over_seeds(seeds, race, *pair) for name, pair in settings.items()}
    return stacked(runs, "problem")


def by_theorem(options: Options) -> pd.DataFrame:
    """Streams that run until the theorem applies. That is too long for a preview to wait."""
    runs = {}
    for name, (problem, H) in SETTINGS.items():
        rule = IWAL.certified(H, DELTA)
        points = [theorem_rows(rule.c0)]
        if options.full:
            runs[name] = options.over_seeds(2, follow, problem, H, rule, points, None)
        else:
            runs[name] = pd.DataFrame({"rows": points})
    return stacked(runs, "problem")


def judge_excess(subject: str, runs: pd.DataFrame, column: str) -> Verdict:
    return few_break(subject, runs, runs[column] > TOLERANCE)


def judge_saving(subject: str, runs: pd.DataFrame, column: str) -> Verdict:
    """The sign test, which needs no count for a stream that did not end."""
    wins = int((runs[column] < runs.every_row).sum())
    p = stats.binomtest(wins, len(runs), alternative="greater").pvalue
    evidence = f"it took fewer labels on {wins} of {len(runs)} streams (p = {p:.2g})"
    return Verdict(subject, bool(p <= LEVEL / len(SETTINGS)), evidence)


def _costs(proofs: pd.DataFrame, theorem: pd.DataFrame) -> pd.DataFrame:
    """By method and problem: the median labels and rows, and what the worst streams did."""
    counts = [hoeffding_rows(H) for _, H in SETTINGS.values()]
    methods = {
        THEOREM: theorem,
        HOEFFDING: pd.DataFrame({"problem": list(SETTINGS), "labels": counts, "rows": counts}),
        EVERY_ROW: proofs[["problem"]].assign(labels=proofs.every_row, rows=proofs.every_row),
        PROOF: proofs,
    }
    groups = stacked(methods, "method").groupby(["method", "problem"], sort=False)
    costs = groups.agg({"labels": "median", "rows": "median", "excess": "max"})
    return costs.assign(unfinished=groups.labels.agg(lambda labels: np.isinf(labels).sum()))


def _table(costs: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Median labels": costs.labels.map("{:,.0f}".format, "ignore").fillna("run with --full"),
        "Median rows": costs.rows.map("{:,.0f}".format),
        "Streams unfinished": costs.unfinished,
        "Greatest true excess": costs.excess.map("{:z.4f}".format, "ignore").fillna(""),
    }
    return pd.DataFrame(columns).rename_axis(["Method", "Problem"]).reset_index()


def _figure(costs: pd.DataFrame) -> Any:
    figure, axes = figures.panels(1, 2, (10, 3.6), sharex=True, sharey=True)
    methods = costs.index.unique("method")
    for ax, column in zip(axes, ("labels", "rows"), strict=True):
        for index, name in enumerate(SETTINGS):
            counts = costs[column].xs(name, level="problem")
            places = np.arange(len(methods)) + 0.22 * (index - 1)
            ax.plot(counts, places, linestyle="", label=name, **figures.marks(index))
        ax.set(xscale="log", xlabel=f"Median {column} to guarantee one point at {1 - DELTA:.0%}")
    if costs.labels.isna().any():
        axes[0].text(10**6, 0, "run with --full", ha="center", va="center")
    names = [method.replace(", ", ",\n") for method in methods]
    axes[0].set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    figures.legend(figure, 3)
    return figure


def check(options: Options) -> Finding:
    proofs = measure(options, SETTINGS, seeds=20 if options.full else 10)
    costs = _costs(proofs, by_theorem(options))
    figures.save(_figure(costs), options.output / "one-point")
    kept = Test(
        f"the hypothesis that is certified errs at most {TOLERANCE} more than h*. "
        + few_break_in_words(len(SETTINGS)),
        [judge_excess(PROOF, proofs, "excess")],
        judge_excess("stopping after five labels", proofs, "hasty_excess"),
    )
    by_problem = proofs.groupby("problem", sort=False)
    cheaper = Test(
        "it passes if the proof takes fewer labels than its bet does with every row of the same "
        f"stream labelled. A proof that has not ended in {MOST_ROWS:,} rows loses (one-sided sign "
        f"test, at level {LEVEL} with Bonferroni's correction for {len(SETTINGS)} problems).",
        [judge_saving(name, found, "labels") for name, found in by_problem],
        judge_saving("every row labelled, on other streams", proofs, "other_stream"),
    )
    return Finding(_table(costs), [kept, cheaper])
