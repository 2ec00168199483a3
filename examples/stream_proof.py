"""The README's figure: on a real table, a stream's proven tolerance falls to its target.

    python -m examples.stream_proof docs/figures/stream-proof

Needs river, for the Shuttle table of the UCI repository (Statlog; Catlett, NASA; CC BY 4.0), and
the plot and sklearn extras.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from river.datasets import Shuttle

from hypothesis_classes import Grid, Trees
from iwal_exact import ActiveLearner

from .claims import figures
from .claims.one_point import TOLERANCE, bet_bound

SEEDS = 15
GRID_ROWS = 1000  # these set the grid, and stay out of the streams


def by_proof(H, X, y, seed):
    """The proven tolerance, by the number of labels bought."""
    learner = ActiveLearner(H, seed=seed, tolerance=TOLERANCE)
    curve = {}
    for start in range(0, len(y), 50):
        learner.run(X[start : start + 50], y[start : start + 50])
        curve[learner.n_labels] = learner.proven_tolerance
        if learner.certified:
            return pd.Series(curve)
    raise RuntimeError(f"seed {seed} ended without a proof: {learner}")


def by_every_row(H, X, y):
    """The same for the same bet on every row. It is given the table's best tree for nothing."""
    best = H.minimize(X, y).hypothesis
    curve = {}
    for count in range(10, len(y), 10):
        curve[count] = bet_bound(H, best, X[:count], y[:count])
        if curve[count] <= TOLERANCE:
            break
    return pd.Series(curve).cummin()


def draw(curves):
    """Each method's stream with the median count of labels."""
    figure, ax = figures.panels(1, 1, (7, 3.8))
    ax.axhline(100 * TOLERANCE, linestyle=":", **figures.BOUND)
    ax.text(5, 100 * TOLERANCE, "target", va="bottom")
    for index, (name, runs) in enumerate(curves.items()):
        style = figures.line_style(index) | {"marker": ""}
        runs = sorted(runs, key=lambda run: run.index[-1])
        median = runs[len(runs) // 2]
        labels = median.index[-1]
        label = f"{name}: {labels} ({runs[0].index[-1]} to {runs[-1].index[-1]})"
        ax.plot(100 * median, linewidth=2.5, label=label, **style)
        ax.plot(labels, 100 * median[labels], "o", color=style["color"])
    ax.set(xlabel="Labels bought", xlim=(0, None), yscale="log", ylim=(0.6, 30))
    ax.set_yticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    ax.set_ylabel("Proven bound on the excess error\n(percentage points, 95% confidence)")
    figures.title(ax, "Proving that no tree of depth 2 is one point better (Shuttle table)")
    ax.legend(
        title=f"Labels needed: median (range) of {SEEDS} shuffles", frameon=False, handlelength=3.5
    )
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="where to write, without .svg or .pdf")
    path = parser.parse_args().path
    rows, labels = zip(*Shuttle(), strict=True)
    X = pd.DataFrame(rows).to_numpy()
    y = np.array(labels)
    H = Trees(Grid.from_data(X[:GRID_ROWS], bins=16), [0, 1], depth=2)
    proofs = []
    every_row = []
    for seed in range(SEEDS):
        order = GRID_ROWS + np.random.default_rng(seed).permutation(len(y) - GRID_ROWS)
        proofs.append(by_proof(H, X[order], y[order], seed))
        every_row.append(by_every_row(H, X[order], y[order]))
    curves = {"The learner picks the rows": proofs, "Every row is labelled": every_row}
    for name, runs in curves.items():
        print(f"{name}: {sorted(int(run.index[-1]) for run in runs)} labels")
    figures.save(draw(curves), path)


if __name__ == "__main__":
    main()
