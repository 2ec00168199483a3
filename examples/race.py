"""Race five learners on NASA's Shuttle data (UCI Statlog; Catlett), and draw race.svg."""

import pandas as pd
from river import datasets, linear_model, preprocessing
from skactiveml.stream import Split
from sklearn.tree import DecisionTreeClassifier

from hypothesis_classes import Grid, Halfspaces, Trees
from iwal_exact import IWAL, Guided, plots, vowpal_wabbit
from iwal_exact.experiments import Learner, Table, run_experiment


def trees(X, classes):
    return Trees(Grid.from_data(X, bins=16), classes, depth=2)


def vw(X, classes):
    return vowpal_wabbit.VowpalWabbit(Halfspaces.from_data(X, classes, max_columns=None))


def race(rows=8000, budget=200, seeds=10, points=10, workers=1):
    X, y = zip(*datasets.Shuttle().take(rows), strict=True)
    table = Table(pd.DataFrame(X), y)
    logistic = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    greedy = DecisionTreeClassifier(max_depth=2)
    learners = {
        "river": Learner(logistic, IWAL(c0=0.01), budget),
        "Vowpal Wabbit": Learner(vw, IWAL(c0=0.01), budget),
        "scikit-activeml": Learner(strategy=Split(), model=greedy, budget=budget, batch_size=10),
        "IWAL": Learner(trees, IWAL(c0=0.01), budget),
        "Guided": Learner(trees, Guided(rate=budget / table.stream_rows), budget),
    }
    return run_experiment(learners, table, seeds=seeds, points=points, workers=workers)


if __name__ == "__main__":
    plots.error_curves(race(workers=2), log=True).savefig("race.svg")
