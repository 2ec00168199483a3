"""Vowpal Wabbit's own active learning against the exact steps, on the same rounded columns.

python examples/vw_audit.py [SEEDS] [FOLDER]

Run it once per version, with one folder: the figure shows every version that has run.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from all_columns import ROWS, TABLES, all_columns

from iwal_exact.vowpal_wabbit import audit_simulation, simulate

MELLOWNESS, ASKS_FOR_ALL = 0.01, 1e12


def draw(folder: Path) -> None:
    from matplotlib.figure import Figure

    figure, entries = Figure((10, 6), layout="constrained"), {}
    gaps, excesses = figure.subplots(2, 3, sharex="row", sharey="row")
    for shade, path in enumerate(sorted(folder.glob("vw-*.csv"))):
        steps, style = pd.read_csv(path).query("k > 50"), {"color": f"C{shade}"}
        for name, gap, excess in zip(TABLES, gaps, excesses, strict=True):
            own = steps[steps.table == name]
            first = own.query("seed == 0 and gap > 0 and true_gap > 0")
            gap.loglog(first.true_gap, first.gap, ".", markersize=2, alpha=0.4, **style)
            gap.plot([1e-4, 3], [1e-4, 3], "k:", linewidth=1)
            gap.set(title=name, xlabel="Exact gap")
            curve = (100 * own.excess_loss / own.weight_before).groupby(own.k).mean()
            (entries[f"Vowpal Wabbit {path.stem[3:]}"],) = excess.plot(curve, **style)
            excess.set(xlabel="Rows seen")
    gaps[0].set(ylabel="Its gap, seed 0")
    excesses[0].set(ylabel="Its excess loss, in % of its weights", ylim=(0, None))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(folder / "vw-audit.png", dpi=80)


def main(seeds: str = "5", folder: str = "vw-audit") -> None:
    records, steps = [], []
    for name in TABLES:
        H, table = all_columns(name)
        for seed in range(int(seeds)):
            X, y, X_test, y_test = table.split(seed)
            report = audit_simulation(H, X[:ROWS], y[:ROWS], mellowness=MELLOWNESS, seed=seed)
            total, count = report.summary(), report.n_labels
            passive = simulate(X[:count], y[:count], H.classes, mellowness=ASKS_FOR_ALL)
            models = report.simulation, report.solution.hypothesis, passive
            errors = [100 * np.mean(model.predict(X_test) != y_test) for model in models]
            records.append(
                {
                    "table": name,
                    "labels": count,
                    "weights / rows": report.weight_sum / ROWS,
                    "not optimal, %": 100 * total["suboptimal_steps"] / ROWS,
                    "last excess": 100 * total["last_excess_share"],
                    "gap ratio": total["median_gap_ratio"],
                    "implied P ratio": total["median_implied_probability_ratio"],
                    "labels / exact P sum": count / report.true_probability.sum(),
                    **dict(zip(("error", "exact refit", "random"), errors, strict=True)),
                }
            )
            before = report.weight.cumsum() - report.weight
            steps.append(report.to_frame().assign(table=name, seed=seed, weight_before=before))
    runs = pd.DataFrame(records).groupby("table", sort=False)
    print(f"Vowpal Wabbit {total['version']}, {ROWS:,} rows, {seeds} seeds; errors in percent")
    print(runs.agg(["mean", "sem", "median"]).T.round(3).to_string())
    Path(folder).mkdir(exist_ok=True)
    pd.concat(steps).to_csv(Path(folder) / f"vw-{total['version']}.csv")
    draw(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
