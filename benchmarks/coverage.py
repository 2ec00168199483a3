"""How often a stream's 95% intervals hold the truth, and how wide they are.

python -m benchmarks.coverage [RUNS]

A table's rows are the source: each run draws its stream from them with replacement, so the truth
is a mean over the table. It exits with 1 if a kind of use falls short, or the planted bias passes.
A width is that of the interval for one hypothesis's error, divided by the width of Clopper and
Pearson's interval on as many random labels.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import print_row
from benchmarks.model_pools import published
from benchmarks.pool_intervals import random_width
from examples.tables import load_table
from hypothesis_classes import Candidates, Grid, HypothesisClass, Stumps, Trees
from iwal_exact import (
    IWAL,
    ActiveCover,
    ActiveLearner,
    Estimate,
    Guided,
    OracularCAL,
    Paced,
    Passive,
)

LEAST_OVERALL, LEAST_ON_A_TABLE = 0.93, 0.90
FIGURES = ("error", "members", "outsider", "own error", "own less member")


class Source(NamedTuple):
    """A class, the rows that streams are drawn from, two members and a model outside it."""

    H: HypothesisClass
    X: np.ndarray
    y: np.ndarray
    member: Any
    rival: Any
    outsider: Callable[[np.ndarray], np.ndarray]


@cache
def listed(table: str, n_models: int = 20) -> Source:
    """Fitted models' votes. The members are the second best and the median; the outsider votes."""
    votes, y = published(table)
    votes, H = votes[:, :n_models].astype(int), Candidates(n_models, np.unique(y).tolist())
    order = np.argsort((votes != y[:, None]).mean(axis=0), kind="stable").tolist()

    def outsider(X: np.ndarray) -> np.ndarray:
        return np.where(X[:, 1] == X[:, 2], X[:, 1], X[:, 0])

    return Source(H, votes, y, H[order[1]], H[order[n_models // 2 + 1]], outsider)


@cache
def gridded(table: str, build: Callable[..., HypothesisClass] = Stumps, bins: int = 16) -> Source:
    """A class on a table's columns. The members and a deeper tree are fitted on other rows."""
    frame, labels = load_table(table)
    X = frame.select_dtypes("number").to_numpy(float)
    y = np.unique(labels, return_inverse=True)[1]
    train, rest = np.split(np.random.default_rng(0).permutation(len(y))[:6000], [500])
    H = build(Grid.from_data(X[train], bins), np.unique(y).tolist())
    member, rival = (H.minimize(X[rows], y[rows]).hypothesis for rows in (train[:100], train[-15:]))
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X[train], y[train])
    return Source(H, X[rest], y[rest], member, rival, tree.predict)


SHALLOW = partial(Trees, depth=2)
ADULT = {"adult, 20 models": partial(listed, "adult")}
USUAL = {**ADULT, "htru2, stumps": partial(gridded, "htru2")}
MANY_CLASSES = {"pendigits, 20 models": partial(listed, "pendigits")}
AGREEING = {f"{name}, 5 models": partial(listed, name, 5) for name in ("adult", "htru2")}
RARE = {"shuttle, stumps": partial(gridded, "shuttle"), "htru2": partial(listed, "htru2")}
LARGE = {f"{name}, trees": partial(gridded, name, SHALLOW, 8) for name in ("eeg", "rice")}


def at_once(learner: ActiveLearner, X: np.ndarray, y: np.ndarray, _: np.ndarray) -> None:
    learner.run(X, y)


def withheld(learner: ActiveLearner, X: np.ndarray, y: np.ndarray, wrong: np.ndarray) -> None:
    """In the last rows, the member's mistakes are discarded or left pending, by turns."""
    start = len(y) - 60
    learner.run(X[:start], y[:start])
    for at in range(start, len(y)):
        if (decision := learner.ask(X[at])).query:
            if not wrong[at]:
                learner.tell(decision.k, y[at])
            elif at % 2:
                learner.discard(decision.k)


def planted(learner: ActiveLearner, X: np.ndarray, y: np.ndarray, wrong: np.ndarray) -> None:
    """Half of the member's mistakes never reach the stream."""
    kept = ~wrong | (np.arange(len(y)) % 2 == 0)
    learner.run(X[kept], y[kept])


class Use(NamedTuple):
    rule: Any
    rows: int
    tables: dict[str, Callable[[], Source]] = USUAL
    budget: int | None = None
    costs: dict[tuple[int, int], int] | None = None
    feed: Callable[..., None] = at_once
    own_share: float = 1  # of the rows, after which the learner's own rule is taken


USES = {
    "Passive, few labels": Use(Passive(0.05), 1000),
    "Passive": Use(Passive(0.2), 2500),
    "Default rule": Use(IWAL(), 3000, {**USUAL, **MANY_CLASSES}),
    "Floor of 0.05": Use(IWAL(floor=0.05), 3000, {**USUAL, **MANY_CLASSES}),
    "Guided": Use(Guided(), 3000),
    "Paced": Use(Paced(100, 1000), 1000),
    "Spent budget": Use(IWAL(), 1000, budget=50),
    "Withheld, default rule": Use(IWAL(), 200, feed=withheld),
    "Withheld, Passive": Use(Passive(0.6), 100, feed=withheld),
    "Imputed, OracularCAL": Use(OracularCAL(0.2), 150),
    "Imputed, ActiveCover": Use(ActiveCover(growth=2), 200, ADULT),
    "Costs, default rule": Use(IWAL(0.01), 200, ADULT, costs={(1, 0): 10}),
    "Costs, Passive": Use(Passive(0.1), 500, costs={(1, 0): 10}),
    "Rare classes": Use(IWAL(0.01, floor=0.02), 3000, RARE),
    "Models that agree": Use(IWAL(), 3000, AGREEING),
    "Large class": Use(IWAL(), 50, LARGE),
    "Large class, earlier rule": Use(Passive(), 70, LARGE, own_share=0.7),
    "Planted bias": Use(Passive(0.2), 2500, ADULT, feed=planted),
}


def trials(use: Use, source: Source, runs: int) -> Iterator[list[tuple[bool, float, int]]]:
    """For each run and each of `FIGURES`: whether it held, its width, and the labels."""
    H, X, y, member, rival, outsider = source
    prices = 1.0 - np.eye(len(H.classes))
    for pair, cost in (use.costs or {}).items():
        prices[pair] = cost

    @cache
    def truth(model: Any) -> float:
        return float(prices[y, getattr(model, "predict", model)(X)].mean())

    wrong = member.predict(X) != y
    for seed in range(runs):
        drawn = np.random.default_rng([seed, 1]).integers(len(y), size=use.rows)
        first, later = np.split(drawn, [int(use.own_share * use.rows)])
        learner = ActiveLearner(H, use.rule, seed, use.budget, costs=use.costs)
        use.feed(learner, X[first], y[first], wrong[first])
        own = given = learner.hypothesis
        if len(later):
            learner.run(X[later], y[later])
        elif seed % 2:
            given = own.predict(learner.sample.X)
        found: list[tuple[Estimate, float]] = [
            (learner.estimate_error(member), truth(member)),
            (learner.estimate_difference(member, rival), truth(member) - truth(rival)),
            (learner.estimate_difference(outsider, member), truth(outsider) - truth(member)),
            (learner.estimate_error(given), truth(own)),
            (learner.estimate_difference(own, member), truth(own) - truth(member)),
        ]
        yield [(e.low <= t <= e.high, e.high - e.low, learner.n_labels) for e, t in found]


def width_ratio(source: Source, widths: np.ndarray, labels: np.ndarray) -> float:
    wrong = source.member.predict(source.X) != source.y
    return widths.mean() / random_width("error", np.ones_like(wrong), wrong, round(labels.mean()))


def main(runs: int = 150) -> int:
    print_row("Use", "Labels", "Error held", "Width", "Least held of any figure")
    failed = []
    for name, use in USES.items():
        sources = [source() for source in use.tables.values()]
        found = np.array([list(trials(use, source, runs)) for source in sources])
        held, widths, labels = np.moveaxis(found, -1, 0)  # each by table, run and figure
        overall = held.mean(axis=(0, 1))
        ratio = geometric_mean(map(width_ratio, sources, widths[..., 0], labels[..., 0]))
        width = "" if use.costs else f"{ratio:.2f}"
        print_row(name, round(labels.mean()), f"{overall[0]:.1%}", width, f"{overall.min():.1%}")
        passed = overall.min() >= LEAST_OVERALL and held.mean(axis=1).min() >= LEAST_ON_A_TABLE
        if passed == (use.feed is planted):
            failed.append(name)
    print(f"Not as required: {failed}" if failed else "All as required")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
