"""Pandas' indexes, which may show that rows and their labels are not in one order."""

from typing import Any

from .cells import is_pandas


def index_of(value: Any) -> Any:
    """The index of a Series or a DataFrame; None for anything else."""
    return value.index if is_pandas(value, "Series") or is_pandas(value, "DataFrame") else None


def reorders(index: list[Any], names: list[Any]) -> bool:
    """Whether an index has those names in another order."""
    return index != names and set(index) == set(names)


def check_same_order(column: Any, X: Any, name: str) -> None:
    """Refuse to read a column by position if its index has X's rows in another order."""
    ours, theirs = map(index_of, (column, X))
    if ours is None or theirs is None or len(ours) != len(theirs) or ours.equals(theirs):
        return
    if reorders(ours.tolist(), theirs.tolist()):
        raise ValueError(
            f"the index of {name} holds the rows of X in another order: pass {name}.loc[X.index] "
            f"to match by index, or {name}.to_numpy() to match by position"
        )
