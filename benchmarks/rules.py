"""Label ratios of IWAL and its successors, for depth-2 trees on the six tables.

``python -m benchmarks.rules [SEEDS]`` prints them and draws docs/figures/rules.png.
"""

import sys

import numpy as np

from benchmarks.label_ratio import Task, geometric_mean, ratio, task
from examples.tables import CREDITS
from examples.variance_rule import VarianceAware
from iwal_exact import IWAL, ActiveCover, ActiveLearner, OracularCAL, Paced

# Each rule, and the values of c0 that it is tried at.
RULES = {
    "IWAL": (IWAL, (0.001, 0.003, 0.01, 0.03, 0.1)),
    "Variance-aware": (VarianceAware, (0.01, 0.03, 0.1)),
    "Oracular CAL": (OracularCAL, (0.1, 0.3, 1)),
    "Active Cover": (ActiveCover, (0.1, 0.3, 1)),
}


def curve(job: Task, rule, seed: int) -> list[float]:
    """One stream's excess as it reaches each budget; it stays the same once the rows run out."""
    order, learner, excess = job.order(seed), ActiveLearner(job.H, rule, seed), []
    X, y = job.X.iloc[order], job.y[order]
    for learner.budget in job.budgets:
        learner.run(X.iloc[learner.n_seen :], y[learner.n_seen :])
        excess.append(job.excess(learner.hypothesis))
    return excess


def paced_curve(job: Task, seed: int) -> list[float]:
    """`Paced` aims at its budget, so each one is a stream of its own."""
    order = job.order(seed)
    X, y = job.X.iloc[order], job.y[order]
    learners = [ActiveLearner(job.H, Paced(n, len(y)), seed, n) for n in job.budgets]
    for learner in learners:
        learner.run(X, y)
    return [job.excess(learner.hypothesis) for learner in learners]


def measure(name: str, seeds: int) -> dict:
    """The ratio of each rule and c0 on one table."""
    job = task(name, binning="quantile", depth=2)
    random_needed = job.random_needed()

    def ratio_of(curves) -> float:
        return ratio(random_needed, job.needed(job.budgets, np.mean(curves, axis=0)))

    found = {("Paced", None): ratio_of([paced_curve(job, seed) for seed in range(seeds)])}
    for title, (kind, settings) in RULES.items():
        for c0 in settings:
            found[title, c0] = ratio_of([curve(job, kind(c0), seed) for seed in range(seeds)])
    return found


def summarise(tables: dict) -> dict:
    """For each rule: its best single c0, the ratios there, and each table's best ratio."""
    summary = {}
    for title, (_, settings) in {"Paced": (Paced, (None,)), **RULES}.items():
        ratios = {c0: [found[title, c0] for found in tables.values()] for c0 in settings}
        for c0, row in ratios.items():
            cells = " ".join(f"{value:9.2f}" for value in [*row, geometric_mean(row)])
            print(f"{title:15}{c0 or '':<6} {cells}")
        single = max(settings, key=lambda c0: geometric_mean(ratios[c0]))
        summary[title] = single, ratios[single], np.max(list(ratios.values()), axis=0).tolist()
        print(f"{title:15}{'best':6} {geometric_mean(summary[title][2]):69.2f}")
    return summary


def draw(names: list[str], summary: dict, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(names) + 1)
    for index, (title, (c0, single, best)) in enumerate(summary.items()):
        at, color = places + (index - 2) * 0.15, f"C{index}"
        single, best = ([*row, geometric_mean(row)] for row in (single, best))
        axes.vlines(at, single, best, color=color, linewidth=1)
        axes.plot(at, best, "o", color=color, markerfacecolor="white")
        axes.plot(at, single, "o", color=color, label=title + (f", c0 = {c0}" if c0 else ""))
    axes.plot([], [], "o", color="gray", markerfacecolor="white", label="best c0 for the table")
    axes.axhline(1, color="black", linewidth=1, label="random labels")
    for edge in places[:-1] + 0.5:
        axes.axvline(edge, color="0.9", linewidth=1, zorder=0)
    axes.set(yscale="log", ylabel="label ratio (higher saves more)", xlim=(-0.5, len(names) + 0.5))
    low, high = axes.get_ylim()
    ticks = [tick for tick in (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50) if low <= tick <= high]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xticks(places, [*names, "geometric\nmean"])
    axes.minorticks_off()
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def main(seeds: int = 6) -> None:
    tables = {name: measure(name, seeds) for name in CREDITS}
    print(" " * 21, *(f"{name:>9}" for name in [*tables, "mean"]))
    draw(list(tables), summarise(tables), "docs/figures/rules.png")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
