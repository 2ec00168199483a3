"""What the checks share: their options, and how they report."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd
from joblib import Parallel, delayed

from hypothesis_classes import Grid, Trees
from iwal_exact.experiments import Table, run_experiment

from ..tables import CREDITS, data_folder, load_table

T = TypeVar("T")


class Finding(NamedTuple):
    table: pd.DataFrame
    verdict: str


@dataclass(frozen=True)
class Options:
    full: bool
    workers: int
    output: Path
    progress: bool = False

    def run(self, learners: Any, settings: Any, **sizes: Any) -> pd.DataFrame:
        how = {"workers": self.workers, "folder": self.output / "runs", "progress": self.progress}
        return run_experiment(learners, settings, **how, **sizes)

    def over_seeds(self, seeds: int, measure: Callable[..., T], *arguments: Any) -> list[T]:
        return Parallel(self.workers)(delayed(measure)(*arguments, seed) for seed in range(seeds))

    def save(self, figure: Any, name: str) -> None:
        figure.savefig(self.output / f"{name}.png", dpi=90)


def trees(X: Any, classes: tuple[Any, ...]) -> Trees:
    return Trees(Grid.from_data(X, bins=32, binning="quantile"), classes, depth=2, progress=False)


def shared_tables() -> dict[str, Table]:
    mark = "" if data_folder() else "generated in place of "
    return {mark + name: Table(*load_table(name)) for name in CREDITS}


def standing(advantage: float, standard_error: float) -> str:
    """Active against passive learning with the same labels, at two paired standard errors."""
    if not abs(advantage) > 2 * standard_error + 1e-12:  # one seed has an error of NaN
        return "tie"
    return "win" if advantage > 0 else "loss"


def comparison(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary in per cent, each mean with its standard error."""

    def percent(name: str, digits: int = 2, whole: Any = 1) -> list[str]:
        pairs = zip(100 * summary[name] / whole, 100 * summary[f"{name}_se"] / whole, strict=True)
        return [f"{mean:z.{digits}f} ± {error:.{digits}f}" for mean, error in pairs]

    columns = {
        "Labels": summary["labels"].round().astype(int),
        "% of rows": percent("labels", 1, summary["rows"]),
        "Active": percent("active"),
        "Passive, same labels": percent("passive_same"),
        "Passive, all labels": percent("passive_all"),
        "Advantage": percent("advantage"),
        "Result": list(map(standing, summary["advantage"], summary["advantage_se"])),
    }
    return pd.DataFrame(columns, summary.index).rename_axis(["Data", "Learner"]).reset_index()


def markdown(table: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    lines = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)
