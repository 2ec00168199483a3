"""The weighted estimate of a fixed model's error is unbiased."""

from typing import Any

import pandas as pd

from hypothesis_classes import Grid, Intervals, Stumps
from iwal_exact import IWAL, ActiveLearner, Rule
from iwal_exact.problems import interval, threshold

from . import figures
from .common import Finding, Options, Test, Verdict, intervals, intervals_in_words, stacked

ROWS = 1000
PROBLEM = threshold(noise=0.1)
H = Stumps(PROBLEM.grid(64), PROBLEM.classes)
MODELS = {
    "in H": threshold(0.5).best(H),
    "outside H": interval(0.25, 0.875).best(Intervals(Grid([[0.25, 0.875]]), H.classes)),
}


class Halving:
    """A query rule that is not the paper's: P halves with every 0.05 of gap, down to 0.05."""

    def probability(self, gap: float, k: int) -> float:
        return max(0.5 ** (gap / 0.05), 0.05)


RULES: dict[str, Rule] = {"c0 = 8": IWAL(8), "c0 = 0.1": IWAL(0.1), "own rule": Halving()}


def misses(rule: Rule, seed: int) -> list[dict[str, Any]]:
    """For each model, by how much one stream's two estimates exceed the true error."""
    learner = ActiveLearner(H, rule, seed)
    learner.run(*PROBLEM.sample(ROWS, seed))
    sample = learner.sample
    records = []
    for name, model in MODELS.items():
        wrong = model.predict(sample.X) != sample.y
        truth = PROBLEM.error(model)
        records.append(
            {
                "model": name,
                "labels": len(sample),
                "weighted": sample.weight[wrong].sum() / ROWS - truth,
                "unweighted": wrong.mean() - truth,
            }
        )
    return records


def measure(options: Options, rules: dict[str, Rule], seeds: int) -> pd.DataFrame:
    runs = {name: options.over_seeds(seeds, misses, rule) for name, rule in rules.items()}
    return stacked(runs, "rule")


def bias(runs: pd.DataFrame, estimate: str) -> pd.DataFrame:
    return intervals(runs, ["rule", "model"], estimate)


def judge(runs: pd.DataFrame, estimate: str) -> Verdict:
    found = bias(runs, estimate)
    covers = (found.low <= 0) & (found.high >= 0)
    evidence = (
        f"{covers.sum()} of {len(covers)} intervals hold 0, over {runs.seed.nunique():,} seeds"
    )
    return Verdict(f"the {estimate} estimate", bool(covers.all()), evidence)


def _figure(runs: pd.DataFrame) -> Any:
    figure, axes = figures.panels(1, 2, (9, 3.2), sharey=True)
    titles = {"weighted": "With importance weights", "unweighted": "Control: without them"}
    for index, (estimate, text) in enumerate(titles.items()):
        found = 100 * bias(runs, estimate)
        names = [f"{rule}, model {model}" for rule, model in found.index]
        axes[index].axvline(0, **figures.BOUND)
        figures.draw_intervals(axes[index], found, names, index)
        figures.title(axes[index], text)
    figure.supxlabel(f"Estimate less true error, in points ({figures.INTERVAL})", fontsize="medium")
    return figure


def check(options: Options) -> Finding:
    runs = measure(options, RULES, seeds=1000 if options.full else 200)
    figures.save(_figure(runs), options.output / "unbiased")
    weighted = bias(runs, "weighted")
    table = pd.DataFrame(
        {
            "Labels": runs.groupby(["rule", "model"], sort=False).labels.mean().round().astype(int),
            "Bias": weighted["mean"],
            "From": weighted.low,
            "To": weighted.high,
            "Bias without weights": bias(runs, "unweighted")["mean"],
        }
    )
    statement = (
        "it fails if any interval for the mean of (estimate − true error) misses 0 "
        f"({intervals_in_words(len(table))})."
    )
    test = Test(statement, [judge(runs, "weighted")], judge(runs, "unweighted"))
    return Finding(table.rename_axis(["Query rule", "Model"]).reset_index(), [test])
