"""The public tables that the examples and benchmarks use, or generated ones in their place.

IWAL_EXACT_DATA names their folder. docs/measurements/README.md has its layout and the credits.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

# UCI Machine Learning Repository sets (CC BY 4.0), and who made them.
CREDITS = {
    "occupancy": "Candanedo and Feldheim (2016)",
    "htru2": "Lyon et al. (2016)",
    "shuttle": "Catlett, NASA (Statlog)",
    "pendigits": "Alpaydin and Alimoglu (1998)",
    "mushroom": "Schlimmer; Audubon field guide",
    "adult": "Becker and Kohavi (1996)",
}
# The same, scaled to [0, 1], as distributed with ConTree.
CONTINUOUS = {
    "banknote": "Lohweg",
    "raisin": "Çınar, Koklu and Taşdemir",
    "rice": "Çınar and Koklu",
    "segment": "Vision Group, University of Massachusetts",
    "steel-faults": "Buscema, Terzi and Tastle (Semeion)",
    "eeg": "Roesler",
}


def data_folder() -> Path | None:
    folder = os.environ.get("IWAL_EXACT_DATA")
    return Path(folder) if folder else None


def load_table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A table's columns and labels in file order. Shuffle them before streaming."""
    folder = data_folder()
    if folder is None:
        print(f"IWAL_EXACT_DATA is not set: using generated data for {name}", file=sys.stderr)
        # The second number keeps the table apart from a shuffle with the same seed.
        rng = np.random.default_rng([[*CREDITS, *CONTINUOUS].index(name), 3])
        X = pd.DataFrame(rng.random((6000, 5)), columns=list("abcde"))
        return X, (((X.a > 0.3) & (X.b < 0.7)) ^ (rng.random(len(X)) < 0.05)).to_numpy(int)
    path = folder / ("continuous" if name in CONTINUOUS else "tables") / f"{name}.csv.gz"
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.drop(columns="label"), np.array(table["label"].tolist())


def numeric_table(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The numeric columns and label indices of one of our tables, or of scikit-learn's."""
    if name in CREDITS | CONTINUOUS:
        frame, labels = load_table(name)
        X = frame.select_dtypes("number").to_numpy(float)
    else:
        from sklearn import datasets

        X, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(1).permutation(len(X))
    return X[order], np.unique(labels[order], return_inverse=True)[1]


def binary_table(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The 0/1 columns and labels of a CP4IM set."""
    folder = data_folder()
    if folder is None:
        raise SystemExit("the CP4IM sets are needed: set IWAL_EXACT_DATA")
    table = np.loadtxt(folder / "cp4im" / f"{name}.txt.gz", np.intc)
    return table[:, 1:].copy(), table[:, 0].copy()


def split(
    X: pd.DataFrame, y: np.ndarray, seed: int, held_out: float = 0.25
) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]:
    """A shuffled stream and its labels, then a held-out part and its labels."""
    order = np.random.default_rng(seed).permutation(len(X))
    test, stream = np.split(order, [int(held_out * len(X))])
    return X.iloc[stream], y[stream], X.iloc[test], y[test]
