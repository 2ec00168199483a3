"""The label ratio: how many times as many random labels reach the same excess error.

python -m benchmarks.label_ratio pool|stream|rules [--seeds 16] [TABLE ...]

A learner's excess is its error on the table's rows less the best hypothesis's. Its mean over seeds
is taken at points that grow by √2, and interpolated to the labels from which it stays under 0.5
points, and under 0.2. The ratio is random labelling's count over the learner's, as a geometric mean
over both tolerances. No count is taken as less than 25.

pool    The table is the pool. The budget is 1,600 labels, or what random labelling needs if that
        is more. A curve that is not there by then is charged the whole table.
stream  Rows are drawn from the table with replacement, and learners ask about 4% of them. Guided
        curves run to a third of what random labelling needs, but from 400 to 1,600 labels. A curve
        that is not there by then is charged as much as random labelling, or its own length if more.
rules   The table is streamed once, with no budget. It also prints the share of rows labelled.
"""

import argparse
import functools
import math

import numpy as np
import pandas as pd
from skactiveml.base import SkactivemlClassifier
from skactiveml.pool import UncertaintySampling
from skactiveml.stream import VariableUncertainty
from skactiveml.stream.budgetmanager import BalancedIncrementalQuantileFilter

from benchmarks.tasks import TOLERANCES, geometric_mean, labels_needed, ladder, ratio, task
from examples.tables import CONTINUOUS
from iwal_exact import IWAL, ActiveCover, Guided, OracularCAL, Paced, PoolLearner
from iwal_exact._guides.experts import Known
from iwal_exact._guides.tally import integer_gains, oracle_on
from iwal_exact.experiments import Learner, Table, run_experiment

RATE = Guided().rate
FEWEST_LABELS = 25
MOST_LABELS = 1600
RANDOM_SEEDS = 80
RULES = [*map(IWAL, (1, 0.1, 0.01, 0.001)), OracularCAL(0.3), ActiveCover(0.3)]


class Source(Table):
    """Some of a task's rows as the stream, and all of them as the test rows.

    With `positions`, a row is given as its position in the table and its position in the stream.
    """

    def __init__(self, job, rows, positions=False):
        super().__init__(job.X, job.y)
        self.stream_rows = len(rows)
        self.rows = rows
        self.positions = positions

    def split(self, _seed):
        X, X_test = self.X.iloc[self.rows], self.X
        if self.positions:
            X, X_test = (np.c_[each, : len(each)] for each in (self.rows, range(len(self.y))))
        return X, self.y[self.rows], X_test, self.y


def guide_as_classifier(job, stream, seed, is_pool):
    """Our guide as a classifier of scikit-activeml, which reads a `Source`'s positions.

    Its probabilities are the guide's. It predicts with the exact tree on all the rows seen, in
    which the guide fills in the missing labels. So a peer differs from us in its queries alone.
    """
    own = PoolLearner(job.H, job.X, seed=seed)._job
    encoded, _ = job.encoded
    one_hot = np.eye(len(job.H.classes))

    @functools.cache
    def guidance(told):
        rows, labels = np.array(told).T
        known = Known(rows, labels, np.ones(len(rows)))
        return own.guide(own.table.distinct, known, 10**6 * seed + len(rows))

    class Guide(SkactivemlClassifier):
        def fit(self, X, y, sample_weight=None):
            rows, places = X[~np.isnan(y)].astype(int).T
            self.told_ = dict(zip(rows.tolist(), y[~np.isnan(y)].astype(int).tolist(), strict=True))
            # The first rows alone are a random baseline of the experiment, which has no guide.
            self.is_guided_ = len(places) <= places.max()
            self.seen_ = stream if is_pool and self.is_guided_ else stream[: places.max() + 1]
            return self

        def predict_proba(self, X):
            shares = guidance(tuple(self.told_.items())).probabilities
            return shares[X[:, 0].astype(int)].astype(float)

        def predict(self, X):
            filled = np.zeros((len(encoded), len(one_hot)))
            if self.is_guided_:
                found = guidance(tuple(self.told_.items()))
                filled[:] = one_hot[found.probabilities.argmax(1)] if is_pool else found.soft_labels
            filled[list(self.told_)] = one_hot[list(self.told_.values())]
            counts = np.bincount(self.seen_, minlength=len(encoded))[:, None]
            best = oracle_on(job.H, encoded, integer_gains(counts * filled, own.costs)).best()
            return best.hypothesis.predict_encoded(encoded)[X[:, 0].astype(int)]

    return Guide()


def peer(job, stream, seed, budget=None):
    """The least sure rows by scikit-activeml: of a pool if there is a budget, else of a stream.

    The guide is fitted again as often as ours, when the labels have grown by a fifth.
    """
    is_pool = budget is not None
    if is_pool:
        strategy = UncertaintySampling("margin_sampling")
    else:  # below a running quantile of confidence
        manager = BalancedIncrementalQuantileFilter(budget=RATE)
        strategy = VariableUncertainty(budget_manager=manager, budget=RATE)
    return Learner(
        strategy=strategy,
        model=guide_as_classifier(job, stream, seed, is_pool),
        budget=budget,
        batch_size=lambda n: round(max(n // 5, 6) / (1 if is_pool else RATE)),
        warm_up=6,
    )


def curve(job, learner, stream, seed, points, sampling="active"):
    """One run's labels and excess error at each point."""
    source = Source(job, stream, positions=learner.strategy is not None)
    results = run_experiment(learner, source, seeds=[seed], points=points, progress=False)
    return results[results.sampling == sampling][["labels", "error"]].to_numpy() - [
        0,
        job.best_error,
    ]


def needed(curves, charged):
    """The labels for each tolerance, from the mean of some seeds' curves."""
    labels, excess = np.mean(list(curves), axis=0).T
    labels = labels.clip(FEWEST_LABELS)
    return [labels_needed(labels, excess, *each) for each in zip(TOLERANCES, charged, strict=True)]


def random_needed(job, stream_of):
    n_rows = len(stream_of(0))
    learner, points = Learner(job.H, budget=0), ladder(FEWEST_LABELS, n_rows)
    runs = (
        curve(job, learner, stream_of(s), s, points, "passive_all") for s in range(RANDOM_SEEDS)
    )
    return needed(runs, [n_rows] * 2)


def pool(job, seeds):
    n_rows = len(job.y)
    random = random_needed(job, job.order)
    yield "random labels", geometric_mean(random)

    budget = min(max(MOST_LABELS, int(max(random))), n_rows)
    points = [math.ceil(n * n_rows / budget) for n in ladder(FEWEST_LABELS, budget)]
    learners = {
        "pool": lambda _seed: Learner(job.H, budget=budget, pool=True),
        "margin": lambda seed: peer(job, job.order(seed), seed, budget),
    }
    for name, learner in learners.items():
        runs = (curve(job, learner(seed), job.order(seed), seed, points) for seed in seeds)
        yield name, ratio(random, needed(runs, [n_rows] * 2))


def stream(job, seeds):
    random = random_needed(job, functools.partial(job.draws, count=25_600))
    yield "random labels", geometric_mean(random)

    # Past a third of the random labels, a curve would have a ratio under 3.
    most = int(np.clip(max(random) / 3, 400, MOST_LABELS))
    points = [round(n / RATE) for n in ladder(FEWEST_LABELS / 2, most)]
    learners = {
        "Guided": lambda _rows, _seed: Learner(job.H, Guided()),
        "least sure": functools.partial(peer, job),
    }
    streams = {seed: job.draws(seed, points[-1]) for seed in seeds}
    for name, learner in learners.items():
        runs = (curve(job, learner(rows, s), rows, s, points) for s, rows in streams.items())
        yield name, ratio(random, needed(runs, np.maximum(random, most)))

    def paced(seed):
        """It aims at its budget, so each budget is a run of its own."""
        for budget in ladder(FEWEST_LABELS, most):
            rows = job.draws(seed, round(budget / RATE))
            yield curve(job, Learner(job.H, Paced(budget, len(rows)), budget), rows, seed, 1)[0]

    most = int(np.clip(max(random), 400, 6400))
    runs = (list(paced(seed)) for seed in seeds)
    yield "Paced", ratio(random, needed(runs, np.maximum(random, most)))


def rules(job, seeds):
    n_rows = len(job.y)
    points = ladder(FEWEST_LABELS, n_rows)
    random = random_needed(job, job.order)
    for rule in RULES:
        runs = [curve(job, Learner(job.H, rule), job.order(seed), seed, points) for seed in seeds]
        name = f"{type(rule).__name__}({rule.c0})"
        yield name, ratio(random, needed(runs, [n_rows] * 2))
        yield f"{name}, % labelled", 100 * np.mean(runs, axis=0)[-1, 0] / n_rows


def main():
    parts = {part.__name__: part for part in (pool, stream, rules)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("tables", nargs="*", default=list(CONTINUOUS))
    parser.add_argument("--seeds", type=int, default=16)
    args = parser.parse_intermixed_args()
    found = {}
    for name in args.tables:
        found[name] = pd.Series(dict(parts[args.part](task(name), range(args.seeds))))
        print(name, found[name].round(2).to_dict(), flush=True)
    table = pd.DataFrame(found)
    table["geometric mean"] = table.apply(geometric_mean, axis=1)
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
