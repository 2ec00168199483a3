"""The end of each curve, averaged over seeds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from hypothesis_classes._data import is_pandas

from ._trial import ACTIVE, ALL_LABELS, SAME_LABELS

if TYPE_CHECKING:
    import pandas as pd

_CURVE_COLUMNS = ("setting", "learner", "seed", "sampling", "rows", "labels", "exact")


def check_results(results: Any, more_columns: Iterable[str] = ()) -> None:
    """Refuse what is not a result of `run_experiment`, or some of its rows."""
    if not is_pandas(results, "DataFrame"):
        raise TypeError(
            f"results must be a DataFrame from run_experiment, got {type(results).__name__}"
        )
    absent = [name for name in (*_CURVE_COLUMNS, *more_columns) if name not in results.columns]
    if absent:
        raise ValueError(f"results lacks the columns {absent}")
    if results.empty:
        raise ValueError("results has no rows")
    if results.duplicated(["setting", "learner", "seed", "sampling", "rows"]).any():
        raise ValueError("results holds a run twice: give different learners different names")


def summarize(results: "pd.DataFrame", column: str = "error") -> "pd.DataFrame":
    """Compare each learner with its passive baselines at the end of the stream.

    Parameters
    ----------
    results : DataFrame
        From `run_experiment`.
    column : {"error", "excess_error"}, default "error"
        Mean costs, if the experiment had costs.

    Returns
    -------
    DataFrame
        Indexed by setting and learner, with ``exact``, ``seeds`` and ``rows``, then the means over
        seeds of ``labels``, of the errors ``active``, ``passive_same`` and ``passive_all``, and of
        ``advantage``, which is ``passive_same - active``. Each mean has its standard error in a
        column that ends in ``_se``; that of ``advantage`` is paired by seed.
    """
    check_results(results, [column])
    names = ["setting", "learner"]
    final = results[results["rows"] == results.groupby(names)["rows"].transform("max")]
    runs = final[final["sampling"] == ACTIVE].set_index([*names, "seed"])
    errors = final.pivot(index=[*names, "seed"], columns="sampling", values=column)
    for sampling in (ACTIVE, SAME_LABELS, ALL_LABELS):
        if sampling not in errors:
            raise ValueError(f"results has no rows whose sampling is {sampling!r}")
    runs = runs[["exact", "rows", "labels"]].join(errors)
    runs["advantage"] = runs[SAME_LABELS] - runs[ACTIVE]
    groups = runs.groupby(names, sort=False)
    summary = groups.agg(exact=("exact", "all"), seeds=("rows", "size"), rows=("rows", "max"))
    for name in ("labels", ACTIVE, SAME_LABELS, ALL_LABELS, "advantage"):
        summary[name], summary[f"{name}_se"] = groups[name].mean(), groups[name].sem()
    return summary
