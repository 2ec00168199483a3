"""A caller's function ``oracle(X, y, weights, forbid)``, and the exact class that it is held to."""

from typing import Any

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import Rows
from hypothesis_classes._driver import (
    Forbid as Forbid,
    OracleFunction as OracleFunction,
    _forbid_by_name as _forbid_by_name,  # stored pickles name it by this module
    check_class,
    checked_function as checked_function,
    model_in as model_in,
    predicted as predicted,
    row_at as row_at,
)


def rows_for_exact(H: HypothesisClass, X: Any) -> Rows:
    """Read a table that has rows, for a class that must be exact."""
    check_class(H, exact=True)
    rows = H._layout.read(X)
    if not len(rows):
        raise ValueError("X has no rows")
    return rows
