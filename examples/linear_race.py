"""Linear learners against the exact one on all the rounded columns: an audit, and a race.

python examples/linear_race.py [SEEDS]
"""

import sys

import pandas as pd
from all_columns import ROWS, TABLES, all_columns
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from iwal_exact import IWAL, audit
from iwal_exact.approximate import ForcedRefit
from iwal_exact.experiments import Learner, Table, run_experiment, summarize
from iwal_exact.vowpal_wabbit import VowpalWabbit

RULE, AUDITED_STEPS = IWAL(c0=0.01), 20
MODELS = {
    "Logistic regression": LogisticRegression(solver="newton-cholesky"),
    "Linear SVM": LinearSVC(dual=False),
}


def race(learners: dict[str, Learner], table: Table, seeds: int, rows: int) -> None:
    results = run_experiment(learners, table, seeds=seeds, rows=rows, points=[rows], progress=False)
    summary = summarize(results).drop(columns="seeds")
    summary.loc[:, "active":] *= 100
    print(summary.round(2).to_string(), flush=True)


def main(seeds: str = "5") -> None:
    for name in TABLES:
        H, table = all_columns(name)
        for title, model in MODELS.items():
            oracle, reports = ForcedRefit(model, H.classes), []
            for seed in range(int(seeds)):
                X, y = (part[:ROWS] for part in table.split(seed)[:2])
                reports.append(audit(oracle, H, X, y, RULE, seed, steps=AUDITED_STEPS).to_frame())
            steps = pd.concat(reports)
            print(
                f"{title}: h_k not optimal at {(steps.excess_loss > 0).mean():.1%} of steps, "
                f"by {steps.excess_loss[ROWS].mean():.3g} at the last; outside H at "
                f"{steps.outside_class.mean():.1%}, coin differs at "
                f"{steps.coin_differs.mean():.1%}; median gap ratio "
                f"{(steps.gap / steps.true_gap).median():.3g}, P ratio "
                f"{steps.probability_ratio.median():.3g}"
            )
        learners = {"exact": Learner(H, RULE), "Vowpal Wabbit": Learner(VowpalWabbit(H), RULE)}
        race(learners, table, int(seeds), ROWS)


if __name__ == "__main__":
    main(*sys.argv[1:])
