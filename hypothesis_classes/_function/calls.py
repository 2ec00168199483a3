"""Calling a function ``f(X, y, weights, forbid)``, and reading its answer."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from inspect import signature
from typing import Any

from .._core.base import Solution
from .._core.hypothesis import Hypothesis
from .._data.cells import is_pandas
from .._data.containers import take_rows
from .._data.labels import Labels
from .._support.types import AnyArray, Codes

Forbid = tuple[Any, Any] | None  # a row, and the label that it must not be given
OracleFunction = Callable[[Any, AnyArray, AnyArray, Forbid], Any]


def checked_function(name: str, function: OracleFunction) -> OracleFunction:
    """Return `function`, or say what it should have been."""
    if not callable(function):
        hint = "; wrap it in approximate.ForcedRefit" if hasattr(function, "fit") else ""
        raise TypeError(
            f"{name} must be a function of (X, y, weights, forbid), got {function!r}{hint}"
        )
    with suppress(TypeError, ValueError):  # some callables have no signature
        forbid = signature(function).parameters.get("forbid")
        if forbid and forbid.kind is forbid.KEYWORD_ONLY:  # as in `minimize`
            return partial(_forbid_by_name, function)
    return function


def _forbid_by_name(function: Any, X: Any, y: Any, weights: Any, forbid: Any) -> Any:
    return function(X, y, weights, forbid=forbid)


def row_at(table: Any, position: int) -> Any:
    """The row for `forbid`; of a DataFrame, a Series in which no cell has changed its value."""
    row = take_rows(table, position)
    # Beside a float, pandas gives an integer as a float, which from 2**53 may be another number.
    if is_pandas(table, "DataFrame") and row.dtype.kind == "f" and (row.abs() >= 2**53).any():
        return table.astype(object).iloc[position]
    return row


def model_in(answer: Any, constrained: bool) -> Any:
    """The model in an answer, or None where the oracle gave up on a constraint."""
    if isinstance(answer, Solution):
        return answer.hypothesis
    if not (hasattr(answer, "predict") or (constrained and answer is None)):
        raise TypeError(f"the oracle must return something with predict(X), got {answer!r}")
    return answer


def predicted(model: Any, table: Any, labels: Labels, name: str = "the oracle") -> Codes:
    """The index of the label that a model gives each row."""
    indices = labels.encode(model.predict(table), f"{name}'s predictions")
    if len(indices) != len(table):
        raise ValueError(f"{name} gave {len(indices)} predictions for {len(table)} rows")
    return indices


def snapshot(model: Any) -> Any:
    """A copy of a model, if it can be copied, since its maker may refit it in place."""
    if not isinstance(model, Hypothesis):  # which is immutable
        with suppress(TypeError):
            return deepcopy(model)
    return model
