"""How often a pool's 95% intervals hold, and how wide they are beside random labels' and ppi_py's.

python -m benchmarks.pool_intervals [RUNS]

The runs are for each table. Models are fitted on rows that the pool does not hold. A width is the
mean over runs, divided by that of Clopper and Pearson's interval on as many random labels, and
then averaged geometrically over the tables.
"""

import functools
import sys
import warnings
from statistics import geometric_mean
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import beta
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import print_row
from examples.tables import CREDITS, load_table
from hypothesis_classes import Candidates, Grid, Thresholds, Trees
from iwal_exact import PoolLearner
from iwal_exact._pool import job as pool_job

# The other untuned tables are so small that 400 labels are much of a pool. That would flatter us,
# since Clopper and Pearson's interval gains nothing as rows run out.
TUNED, UNTUNED = tuple(CREDITS), ("rice", "eeg")
TRAINING_ROWS, MOST_ROWS, GUIDED_ROWS = 300, 10_000, 3000
JUDGE_IS_RIGHT = 0.93
LABELS = 400


class Case:
    """A table's rows, their label indices, and some models' predictions and scores."""

    def __init__(self, name):
        X, labels = load_table(name)
        order = np.random.default_rng(0).permutation(len(X))
        training, rows = order[:TRAINING_ROWS], order[TRAINING_ROWS:][:MOST_ROWS]
        y = np.unique(labels, return_inverse=True)[1]
        self.classes, self.X, self.y = (
            range(y.max() + 1),
            X.iloc[rows].reset_index(drop=True),
            y[rows],
        )
        numbers = pd.get_dummies(X, dtype=float).fillna(0).to_numpy()
        models = [
            make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
            RandomForestClassifier(50, random_state=0),
            *(
                DecisionTreeClassifier(max_depth=d, max_features=0.5, random_state=d)
                for d in range(2, 10)
            ),
        ]
        self.scores = np.zeros((len(models), len(rows), len(self.classes)))
        for scores, model in zip(self.scores, models, strict=True):
            model.fit(numbers[training], y[training])
            scores[:, model.classes_] = model.predict_proba(numbers[rows])
        self.votes = self.scores.argmax(axis=2).T
        counts = np.bincount(self.y)
        self.rare = int(np.where(counts >= 0.02 * len(rows), counts, len(rows)).argmin())

    @functools.cached_property
    def trees(self):
        return Trees(Grid.from_data(self.X[:GUIDED_ROWS], 8), self.classes)

    @functools.cached_property
    def best_error(self):
        return float(self.trees.minimize(self.X[:GUIDED_ROWS], self.y[:GUIDED_ROWS]).loss) / len(
            self.y[:GUIDED_ROWS]
        )

    @functools.cache  # noqa: B019
    def random_width(self, metric, model):
        rows = confusion(metric, self.votes[:, model], self.y, self.rare)
        return random_width(metric, *rows, LABELS)

    def verdicts(self, rng):
        wrong = rng.random(len(self.y)) >= JUDGE_IS_RIGHT
        return (self.y + wrong * rng.integers(1, len(self.classes), len(self.y))) % len(
            self.classes
        )


def figures(pool, said, y, label):
    """Each kind of estimate for some predictions, with the truth."""
    hits, flagged, true = (
        ((said == label) & (y == label)).sum(),
        (said == label).sum(),
        (y == label).sum(),
    )
    yield "error", pool.estimate_error(said), np.mean(said != y)
    yield "recall", pool.estimate_recall(said, label), hits / true
    yield "F1", pool.estimate_f1(said, label), 2 * hits / (flagged + true)
    if flagged:
        yield "precision", pool.estimate_precision(said, label), hits / flagged


def own_hypothesis(pool, X, y):
    return pool.estimate_error(pool.hypothesis), np.mean(pool.predict(X) != y)


def learn(case, seed):
    """Ordinary labels; then some are withheld or held because of what they are."""
    X, y, votes = case.X[:GUIDED_ROWS], case.y[:GUIDED_ROWS], case.votes[:GUIDED_ROWS]
    said, other = votes[:, [0, 1, 3][seed % 3]], votes[:, 5]
    pool = PoolLearner(case.trees, X, seed=seed, progress=False)
    for budget in 50, 200:
        pool.run(y, budget)
        for figure, found, truth in figures(pool, said, y, case.rare):
            yield f"{figure}, {budget} ordinary labels", found, truth
        gap = np.mean(said != y) - np.mean(other != y)
        yield f"difference, {budget} ordinary labels", pool.estimate_difference(said, other), gap
        found, truth = own_hypothesis(pool, X, y)
        yield f"own hypothesis, {budget} ordinary labels", found, truth
        sample = pool.sample
        fitted = case.trees.minimize(X.iloc[sample.k - 1], sample.y, sample.weight).hypothesis
        wrong = np.mean(fitted.predict(X) != y)
        yield f"fitted to the sample, {budget} labels", pool.estimate_error(fitted), wrong
        if budget == (50, 200)[seed % 2]:
            yield "excess, at 90%", pool.estimate_excess(), truth - case.best_error
    complaints = np.flatnonzero(said != y)[:40]
    pool.add_labels(complaints, y[complaints])
    for _ in range(2):
        rows = pool.ask(60).rows
        pool.tell(right := rows[said[rows] == y[rows]], y[right])
        pool.discard(pool.pending[::2])
    yield "error, mistakes held or withheld", pool.estimate_error(said), np.mean(said != y)


def batch(case, seed):
    """The first labels of one large batch, on which a hypothesis overfits most."""
    X, y = case.X[:GUIDED_ROWS], case.y[:GUIDED_ROWS]
    pool = PoolLearner(case.trees, X, seed=seed, guide=[None, "auto"][seed % 2], progress=False)
    rows = pool.ask(500).rows[:50]
    pool.tell(rows, y[rows])
    yield "own hypothesis, 50 of one batch", *own_hypothesis(pool, X, y)
    rule, rows = pool.hypothesis, list(pool.pending[:25])
    pool.tell(rows, y[rows])
    yield (
        "that hypothesis, 25 labels later",
        pool.estimate_error(rule),
        np.mean(rule.predict(X) != y),
    )


def stop(case, seed):
    """A hypothesis is proven, and then measured to a width."""
    X, y = case.X[:GUIDED_ROWS], case.y[:GUIDED_ROWS]
    pool = PoolLearner(case.trees, X, seed=seed, tolerance=0.05, progress=False)
    pool.run(y)
    yield "own hypothesis, once proven", *own_hypothesis(pool, X, y)
    pool.measure(pool.hypothesis, width=0.08)
    pool.run(y)
    yield "own hypothesis, measured to a width", *own_hypothesis(pool, X, y)


def costs(case, seed):
    """A threshold on a score, where a miss costs 20."""
    score, y = case.scores[0, :GUIDED_ROWS, case.rare], case.y[:GUIDED_ROWS] == case.rare
    H = Thresholds.from_data(score, [False, True])
    pool = PoolLearner(H, score, seed=seed, costs={(True, False): 20}, progress=False)
    for size in 50, 50, 100:
        pool.tell(rows := pool.ask(size).rows, y[rows])
        if pool.n_labels != 100:
            cost = np.mean((pool.predict(score) != y) * np.where(y, 20, 1))
            yield f"own cost, {pool.n_labels} labels", pool.estimate_error(pool.hypothesis), cost


def choose(case, seed):
    """The winner of a list is proven, and then measured with a judge's verdicts as hints."""
    votes, y = case.votes[:GUIDED_ROWS], case.y[:GUIDED_ROWS]
    hints = case.verdicts(np.random.default_rng([seed, 1]))[:GUIDED_ROWS]
    H, errors = Candidates(votes.shape[1], case.classes), (votes != y[:, None]).mean(axis=0)
    pool = PoolLearner(H, votes, seed=seed, tolerance=0.02, hints=hints, progress=False)
    pool.run(y)
    winner = pool.hypothesis
    for index, row in pool.leaderboard()[1:].iterrows():
        yield "leaderboard, once proven", row, errors[index] - errors[winner.index]
    yield "winner, once proven", pool.estimate_error(winner), errors[winner.index]
    pool.measure(winner, width=0.05)
    pool.run(y)
    yield "winner, measured to a width", pool.estimate_error(winner), errors[winner.index]


def blind_spot(case, said, rng):
    """Hints that are sure and right, but for a few rows where they share the model's mistake."""
    hidden = (said != case.y) & (rng.random(len(said)) < 0.02 / max(np.mean(said != case.y), 0.02))
    return np.eye(len(case.classes))[np.where(hidden, said, case.y)]


def clopper_pearson(wrong):
    count, size = wrong.sum(), len(wrong)
    low = beta.ppf(0.025, count, size - count + 1) if count else 0
    return (beta.ppf(0.975, count + 1, size - count) if count < size else 1) - low


def ppi(said, y, verdicts, rows):
    from ppi_py import ppi_mean_ci

    guess = 1.0 * (said != verdicts)
    low, high = ppi_mean_ci(1.0 * (said != y)[rows], guess[rows], np.delete(guess, rows), 0.05)
    return pd.Series({"low": low.item(), "high": high.item()})


def measured(case, seed, said, hints, *figure, **options):
    H = Candidates(1, case.classes)
    pool = PoolLearner(H, said[:, None], seed=seed, hints=hints, progress=False)
    pool.measure(0, *figure, **options)
    return pool


def measure(case, seed):
    """One model's error or recall, with each kind of hints, and the random labels' width."""
    rng, y = np.random.default_rng([seed, 1]), case.y
    said, scores, verdicts = case.votes[:, seed % 2], case.scores[seed % 2], case.verdicts(rng)
    error, random = np.mean(said != y), case.random_width("error", seed % 2)
    hostile = blind_spot(case, said, rng) if seed % 4 < 2 else scores[:, ::-1]
    kinds = {"no hints": None, "own scores": scores, "hostile hints": hostile, "a judge": verdicts}
    for kind, hints in kinds.items():
        pool = measured(case, seed, said, hints)
        pool.run(y, 50)
        yield f"error, {kind}, 50 labels", pool.estimate_error(0), error
        pool.run(y, LABELS)
        yield f"error, {kind}", pool.estimate_error(0), error, random
    rows = rng.permutation(len(y))[:LABELS]
    yield "ppi_py, a judge", ppi(said, y, verdicts, rows), error, random

    pool = measured(case, seed, said, scores, "recall", label=case.rare)
    pool.run(y, LABELS)
    recall = np.mean(said[y == case.rare] == case.rare)
    random = case.random_width("recall", seed % 2)
    yield "recall, own scores", pool.estimate_recall(0, case.rare), recall, random


def confusion(metric, said, y, label):
    """The rows that count for a figure, and those of them that count against it."""
    flagged, true = said == label, y == label
    among = {"error": y >= 0, "precision": flagged, "recall": true, "f1": flagged | true}[metric]
    return among, (said != y) if metric == "error" else flagged != true


def figure_of(metric, share_against):
    """F1 is 2J / (1 + J), where J is the share of hits among rows that are flagged or true."""
    right = 1 - share_against
    return {"error": share_against, "f1": 2 * right / (1 + right)}.get(metric, right)


def random_width(metric, among, against, n_labels):
    """The mean width of Clopper and Pearson's interval on that many random labels."""
    kinds = [(among & against).sum(), (among & ~against).sum(), (~among).sum()]
    bad, good, _ = np.random.default_rng(0).multivariate_hypergeometric(kinds, n_labels, 2000).T
    low = np.where(bad, beta.ppf(0.025, bad, good + 1), 0)
    high = np.where(good, beta.ppf(0.975, bad + 1, good), 1)
    return np.abs(figure_of(metric, high) - figure_of(metric, low)).mean()


def planted_bias():
    """Let each draw stand only for itself, so that the hints are believed on all other rows."""
    honest = pool_job.draw

    def trusting(*arguments):
        drawn = honest(*arguments)
        return drawn._replace(chances=np.ones(len(drawn.rows)))

    return mock.patch.object(pool_job, "draw", trusting)


def biased(case, seed):
    said = case.votes[:, 0]
    with planted_bias():
        pool = measured(case, seed, said, case.scores[0])
        pool.tell(rows := pool.ask(LABELS).rows, case.y[rows])
    yield "a planted bias", pool.estimate_error(0), np.mean(said != case.y)


def record(use, interval, truth, random=np.nan):
    held = interval.low - 1e-9 <= truth <= interval.high + 1e-9
    return {"use": use, "held": held, "width": interval.high - interval.low, "random": random}


def means(name, runs):
    """For each use on one table: the share that held, the mean width, and the random labels'."""
    case, jobs = Case(name), (measure, biased, learn, batch, stop, costs, choose)
    records = [record(*found) for job in jobs for seed in range(runs) for found in job(case, seed)]
    return pd.DataFrame(records).groupby("use", sort=False).mean()


def main(runs=50):
    warnings.simplefilter("ignore")  # of the labels that are withheld on purpose
    tables = pd.concat({name: means(name, runs) for name in TUNED + UNTUNED}, names=["table"])
    print_row("Use", "Held", "On the worst table", "Width, tuned tables", "Width, untuned tables")
    for use, rows in tables.groupby("use", sort=False):
        ratios = (rows.width / rows.random).droplevel("use").dropna()
        groups = (TUNED, UNTUNED) if len(ratios) else ()
        widths = (f"{geometric_mean(ratios[list(group)]):.2f}" for group in groups)
        print_row(use, f"{rows.held.mean():.1%}", f"{rows.held.min():.0%}", *widths)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
