"""Reading the answers of a caller's function ``oracle(X, y, weights, forbid)``."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from hypothesis_classes import Solution
from hypothesis_classes._data import Labels
from hypothesis_classes._support import AnyArray, Codes, FloatArray

OracleFunction: TypeAlias = Callable[[Any, AnyArray, FloatArray, tuple[Any, Any] | None], Any]


def checked_function(name: str, function: OracleFunction) -> OracleFunction:
    """Return `function`, or say what it should have been."""
    if not callable(function):
        hint = "; wrap it in approximate.ForcedRefit" if hasattr(function, "fit") else ""
        raise TypeError(
            f"{name} must be a function of (X, y, weights, forbid), got {function!r}{hint}"
        )
    with contextlib.suppress(TypeError, ValueError):  # some callables have no signature
        forbid = inspect.signature(function).parameters.get("forbid")
        if forbid is not None and forbid.kind is forbid.KEYWORD_ONLY:  # as in `minimize`
            return functools.partial(_forbid_by_name, function)
    return function


def _forbid_by_name(function: Any, X: Any, y: Any, weights: Any, forbid: Any) -> Any:
    return function(X, y, weights, forbid=forbid)


def model_in(answer: Any, constrained: bool) -> Any:
    """The model in an answer, or None where the oracle gave up on a constraint."""
    if isinstance(answer, Solution):
        return answer.hypothesis
    if not (hasattr(answer, "predict") or (constrained and answer is None)):
        raise TypeError(f"the oracle must return something with predict(X), got {answer!r}")
    return answer


def predicted(model: Any, table: Any, labels: Labels) -> Codes:
    """The index of the label that a model gives each row."""
    indices = labels.encode(model.predict(table), "the oracle's predictions")
    if len(indices) != len(table):
        raise ValueError(f"the oracle gave {len(indices)} predictions for {len(table)} rows")
    return indices
