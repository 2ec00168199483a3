"""With the experiments' constants, the learner errs less than on as many random labels."""

from typing import Any

import pandas as pd
from sklearn.datasets import load_digits

from hypothesis_classes import Grid, Stumps, Trees
from iwal_exact import IWAL, Passive
from iwal_exact.experiments import Learner, Table, run_experiment
from iwal_exact.problems import threshold

from ..tables import CREDITS, data_folder, load_table
from . import figures
from .common import Finding, Options, Test, Verdict, intervals, intervals_in_words

RULE = IWAL(c0=8, c1=1, c2=1)
LONG_STREAM = {"threshold, 10% noise": threshold(noise=0.1)}
LONG_ROWS = 100_000
FINE_STUMPS = Stumps(threshold().grid(2**17), [0, 1])


def trees_for(X: Any, classes: tuple[Any, ...]) -> Trees:
    """Ten digits need more than four leaves, which only a coarser grid makes affordable."""
    bins, depth = (2, 4) if len(classes) == 10 and X.shape[1] == 64 else (32, 2)
    return Trees(Grid.from_data(X, bins, binning="quantile"), classes, depth=depth, progress=False)


def real_tables() -> dict[str, Table]:
    """scikit-learn's digits, and the public tables if IWAL_EXACT_DATA names their folder."""
    X, y = load_digits(return_X_y=True)
    pair = (y == 3) | (y == 5)
    tables = {"digits, 3 against 5": Table(X[pair], y[pair]), "digits, all ten": Table(X, y)}
    return tables | {name: Table(*load_table(name)) for name in CREDITS if data_folder()}


def measure(options: Options, learner: Learner, settings: Any, **sizes: Any) -> pd.DataFrame:
    """For each stream: the share of rows queried, and random labelling's error less its own."""
    results = run_experiment(
        learner, settings, points=1, workers=options.workers, progress=False, **sizes
    ).set_index(["setting", "seed"])
    active = results[results.sampling == "active"]
    random = results[results.sampling == "passive_same"]
    runs = active.assign(share=active.labels / active.rows, advantage=random.error - active.error)
    return runs.reset_index()


def on_a_long_stream(options: Options, rule: Any, seeds: int) -> pd.DataFrame:
    return measure(options, Learner(FINE_STUMPS, rule), LONG_STREAM, seeds=seeds, rows=LONG_ROWS)


def advantages(runs: pd.DataFrame) -> pd.DataFrame:
    return intervals(runs, ["setting"], "advantage")


def judge(subject: str, runs: pd.DataFrame) -> Verdict:
    wins = advantages(runs).low > 0
    evidence = (
        f"{wins.sum()} of {len(wins)} intervals lie above 0, over {runs.seed.nunique()} seeds"
    )
    return Verdict(subject, bool(wins.any()), evidence)


def _figure(tables: pd.DataFrame, long: pd.DataFrame, control: pd.DataFrame) -> Any:
    """Where every row is queried the two errors are equal, so the tables show only that share."""
    figure, (left, right) = figures.panels(1, 2, (10, 3.6))
    groups = pd.concat([tables, long]).groupby("setting", sort=False)
    names = [f"{name} ({rows:,} rows)" for name, rows in groups.rows.first().items()]
    bars = left.barh(names, 100 * groups.share.mean(), 0.6, color=figures.marks(0)["color"])
    left.bar_label(bars, fmt="%.1f", padding=3, fontsize="small")
    left.set(xlabel="Rows queried with c0 = 8 (%)", xlim=(0, 115), ylim=(len(names) - 0.5, -0.5))
    left.grid(False)
    found = 100 * pd.concat([advantages(long), advantages(control)])
    right.axvline(0, **figures.BOUND)
    figures.draw_intervals(right, found, ["c0 = 8", "Control:\nrandom\nqueries"])
    right.set_xlabel(
        f"Points of error saved on the threshold\n(mean, {figures.CONFIDENCE} interval)"
    )
    right.locator_params("x", nbins=4)
    return figure


def check(options: Options) -> Finding:
    seeds, long_seeds = (10, 200) if options.full else (3, 60)
    tables = measure(options, Learner(trees_for, RULE), real_tables(), seeds=seeds)
    long = on_a_long_stream(options, RULE, long_seeds)
    control = on_a_long_stream(options, Passive(round(long.share.mean(), 2)), long_seeds)
    figures.save(_figure(tables, long, control), options.output / "paper-setting")
    found = pd.concat([advantages(tables), advantages(long)])
    groups = pd.concat([tables, long]).groupby("setting", sort=False)
    table = pd.DataFrame(
        {
            "Rows": groups.rows.first(),
            "Share queried": groups.share.mean(),
            "Error": groups.error.mean(),
            "Advantage": found["mean"],
            "From": found.low,
            "To": found.high,
        }
    )
    statement = (
        "the advantage is the error on as many random labels less the learner's, paired by seed. "
        "It passes if the interval of any data set lies above 0 "
        f"({intervals_in_words(tables.setting.nunique())} real tables)."
    )
    verdicts = [
        judge("exact trees on real tables, which are not the paper's", tables),
        judge(f"stumps on {LONG_ROWS:,} generated rows", long),
    ]
    test = Test(
        statement, verdicts, judge("random queries at the same rate on those rows", control)
    )
    return Finding(table.rename_axis("Data").reset_index(), [test])
