"""The mistakes of three linear learners on whole tables, beside the fewest that are possible.

python examples/linear_fits.py [SECONDS]
"""

import sys

import numpy as np
from all_columns import all_columns
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from hypothesis_classes import UnprovenError
from iwal_exact.vowpal_wabbit import simulate

ASKS_FOR_ALL = 1e12


def main(seconds: str = "5") -> None:
    for name in "banknote", "raisin", "rice", "htru2", "occupancy":
        H, table = all_columns(name, float(seconds))
        order = np.random.default_rng(0).permutation(len(table.y))
        X, y = table.X[order], table.y[order]
        try:
            least = most = H.minimize(X, y).loss
        except UnprovenError as error:
            least, most = error.lower_bound, error.loss
        print(f"The fewest mistakes are from {least} to {most}")
        models = {
            "Logistic regression": LogisticRegression(max_iter=1000).fit(X, y),
            "Linear SVM": LinearSVC().fit(X, y),
            "Vowpal Wabbit": simulate(X, y, H.classes, mellowness=ASKS_FOR_ALL),
        }
        for title, model in models.items():
            made = int((model.predict(X) != y).sum())
            print(f"{title}: {made}, so {max(made - most, 0)} to {made - least} above the optimum")


if __name__ == "__main__":
    main(*sys.argv[1:])
