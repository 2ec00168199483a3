"""What the checks share: running streams, the two statistical tests, and the report."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

from hypothesis_classes import GridClass
from iwal_exact import ActiveLearner, Rule
from iwal_exact.problems import Problem

LEVEL = 0.01  # of each verdict, shared among its comparisons by Bonferroni's correction
DELTA = 0.05  # the chance with which a guarantee may fail


class Verdict(NamedTuple):
    subject: str
    passes: bool
    evidence: str


class Test(NamedTuple):
    """A test in words, its verdicts, and its verdict on a control that it ought to fail."""

    statement: str
    verdicts: list[Verdict]
    control: Verdict

    def __str__(self) -> str:
        lines = [f"Test: {self.statement}"]
        for subject, passes, evidence in self.verdicts:
            lines.append(f"- {'Passes' if passes else 'FAILS'}: {subject}; {evidence}.")
        subject, passes, evidence = self.control
        outcome = "PASSES, so the test shows nothing" if passes else "fails, as it should"
        lines.append(f"- The control {outcome}: {subject}; {evidence}.")
        return "\n".join(lines)


class Finding(NamedTuple):
    table: pd.DataFrame
    tests: list[Test]


@dataclass(frozen=True)
class Options:
    full: bool
    workers: int
    output: Path

    def over_seeds(self, seeds: int, measure: Callable[..., Any], *arguments: Any) -> pd.DataFrame:
        """The records that ``measure(*arguments, seed)`` gives for each seed, in one table."""
        runs = Parallel(self.workers)(delayed(measure)(*arguments, seed) for seed in range(seeds))
        return pd.DataFrame(each | {"seed": seed} for seed, run in enumerate(runs) for each in run)


def stacked(tables: dict[str, pd.DataFrame], name: str) -> pd.DataFrame:
    """The tables one below another, with their keys in a new column."""
    return pd.concat(tables, names=[name]).reset_index(name).reset_index(drop=True)


def log_spaced(first: float, last: int, count: int) -> list[int]:
    return np.unique(np.geomspace(first, last, count).round().astype(int)).tolist()


def follow(
    problem: Problem, H: GridClass, rule: Rule, points: list[int], told: list[int] | None, seed: int
) -> list[dict[str, Any]]:
    """After each number of rows in `points`: the labels bought, and the true error above h*.

    A control passes `told`, the label that the learner is told in place of each true one.
    """
    learner = ActiveLearner(H, rule, seed, keep_sample=False)
    least_error = problem.error(problem.best(H))
    records = []
    for X, y in problem.blocks(points[-1], seed):
        labels = y if told is None else np.take(told, y)
        start = learner.n_seen
        end = start + len(y)
        for stop in [*(point for point in points if start < point < end), end]:
            part = slice(learner.n_seen - start, stop - start)
            learner.run(X[part], labels[part])
            if stop in points:
                excess = round(problem.error(learner.hypothesis) - least_error, 14)
                records.append({"rows": stop, "labels": learner.n_labels, "excess": excess})
    return records


def intervals(runs: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Each group's mean over seeds, with t intervals that all hold together at 1 − LEVEL.

    A verdict and its error bars are both read from this table.
    """
    groups = runs.groupby(by, sort=False)[column]
    t = stats.t.isf(LEVEL / (2 * groups.ngroups), groups.count() - 1)
    mean = groups.mean()
    reach = t * groups.sem()
    return pd.DataFrame({"mean": mean, "low": mean - reach, "high": mean + reach})


def intervals_in_words(count: int) -> str:
    return f"t intervals over seeds, at level {LEVEL} with Bonferroni's correction for {count}"


def few_break(subject: str, runs: pd.DataFrame, broken: pd.Series) -> Verdict:
    """The binomial test that, on each problem, a stream breaks a guarantee with chance ≤ DELTA."""
    streams = broken.groupby([runs.problem, runs.seed]).any().groupby("problem")
    counts = streams.sum()
    sizes = streams.size()
    p = pd.Series(stats.binom.sf(counts - 1, sizes, DELTA), counts.index)
    worst = p.idxmin()
    return Verdict(
        subject,
        bool(p[worst] > LEVEL / len(p)),
        f"at worst {counts[worst]} of {sizes[worst]} streams broke it (p = {p[worst]:.2g})",
    )


def few_break_in_words(count: int) -> str:
    return (
        f"It fails if more streams break that than a chance of {DELTA} explains (one-sided "
        f"binomial test, at level {LEVEL} with Bonferroni's correction for {count} problems)."
    )


def markdown(table: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    lines = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)
