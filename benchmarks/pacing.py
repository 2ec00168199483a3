"""How close `Paced` lands to its target, and its test error beside random labels."""

import numpy as np
import pandas as pd

from examples.tables import CREDITS, load_table, split
from hypothesis_classes import Grid, Trees
from iwal_exact import ActiveLearner, Paced

SEEDS = 20


def one_run(X: pd.DataFrame, y: np.ndarray, share: float, seed: int) -> dict[str, float]:
    stream, labels, test, truth = split(X, y, seed)
    H = Trees(Grid.from_data(stream, bins=16, binning="quantile"), np.unique(y), depth=2)
    target = round(share * len(stream))
    learner = ActiveLearner(H, Paced(target, len(stream)), seed)
    queried = learner.run(stream, labels).queried
    passive = H.minimize(stream[: learner.n_labels], labels[: learner.n_labels]).hypothesis
    errors = [100 * np.mean(model.predict(test) != truth) for model in (learner, passive)]
    return {
        "target": target,
        "landed": learner.n_labels / target,
        "late": queried[-len(queried) // 10 :].sum() / target,
        "paced": errors[0],
        "passive": errors[1],
    }


def main() -> None:
    print("table | target | labels ÷ target | least share in the last tenth | paced | passive")
    for name in CREDITS:
        X, y = load_table(name)
        for share in (0.02, 0.1):
            runs = pd.DataFrame(one_run(X, y, share, seed) for seed in range(SEEDS))
            errors = (f"{runs[c].mean():.2f} ({runs[c].sem():.2f})" for c in ("paced", "passive"))
            print(
                f"| {name} | {share:.0%} ({runs.target[0]:,}) "
                f"| {runs.landed.min():.3f}–{runs.landed.max():.3f} | {runs.late.min():.0%} "
                f"| {' | '.join(errors)} |"
            )


if __name__ == "__main__":
    main()
