"""A caller's cheap guess for every row: a label, or a probability for each class."""

from typing import Any

import numpy as np

from hypothesis_classes._data import (
    UNKNOWN,
    Layout,
    Matcher,
    Rows,
    collected,
    is_blank,
    label_sequence,
)
from hypothesis_classes._support import AnyArray, one_per_row

from .._guides.logistic import Term, log_term
from .digests import codes_digest
from .table import ELSE, PoolTable

_SUM_TOLERANCE = 0.05  # enough for probabilities that were rounded for print


def _class_order(table: PoolTable, rows: Rows) -> list[int]:
    """The column of each class: by name where the names are the classes, and else in order."""
    in_order = list(range(rows.width))
    columns = rows.names
    if columns is None or list(columns) == in_order:
        return in_order
    names = Matcher(columns)
    places = [names.find(label) for label in table.H.classes]
    if sorted(places) == [[place] for place in in_order]:
        return [place for (place,) in places]
    if any(found not in ([], [place]) for place, found in enumerate(places)):
        raise ValueError(
            f"the columns of hints, {list(columns)}, name only some of the classes: give them "
            f"the names or the order of {table.H.labels!r}"
        )
    return in_order


def _probabilities(table: PoolTable, rows: Rows) -> AnyArray:
    if rows.width != len(table.H.classes):
        raise ValueError(
            f"hints has {rows.width} columns, but must be one label for each row, or have a "
            f"probability for each of the {len(table.H.classes)} classes"
        )
    values = rows.values()[:, _class_order(table, rows)]
    if values.dtype.kind not in "biuf":
        import pandas as pd

        values = pd.DataFrame(values).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    values = values.astype(np.float32)
    good = (values >= 0).all(axis=1) & (abs(values.sum(axis=1) - 1) <= _SUM_TOLERANCE)
    if not good.all():
        row = int(good.argmin())
        raise ValueError(
            f"hints for {table.ids.name(row)} must be probabilities that sum to 1, but are "
            f"{rows.part(row, row + 1).values()[0].tolist()}"
        )
    return values


def checked_hints(table: PoolTable, given: Any) -> AnyArray | None:
    """A caller's hints, if any, as label indices or as probabilities in the classes' order."""
    if given is None:
        return None
    try:
        given = collected(given)
    except TypeError:
        raise TypeError(
            f"hints must hold a label or probabilities for each row, got {type(given).__name__}"
        ) from None
    one_per_row(given, table, "hints", "rows")
    table.ids.check_order(given, "hints")
    first = given[0] if isinstance(given, list) else None
    is_nested = isinstance(first, (list, dict, np.ndarray)) or (
        isinstance(first, tuple) and first not in table.H.classes
    )
    if is_nested or getattr(given, "ndim", 1) > 1:
        try:
            rows = Layout().read(given)
        except ValueError as error:
            raise ValueError(f"hints cannot be read as a table: {error}") from None
        if rows.width > 1:
            return _probabilities(table, rows)
        given = rows.columns()[0].cells()

    cells = label_sequence(given, "hints")
    found = table.H.labels.find(cells)
    for row in np.flatnonzero(found == UNKNOWN).tolist():
        if not is_blank(cell := cells[row]):  # a blank is no guess
            problem = f"unknown label in hints for {table.ids.name(row)}"
            if isinstance(cell, (float, np.floating)) and 0 < cell < 1:
                problem += " (probabilities need a column for each class)"
            found[row] = table.H.labels.match(cell, problem)
    return found


def hints_digest(hints: Any) -> str | None:
    """What tells some checked hints from others."""
    return None if hints is None else codes_digest(hints.view(np.int32))


def hint_terms(table: PoolTable, hints: Any) -> list[Term]:
    """What they add to a guide's calibration. The priors let a few labels overrule them.

    Labels give one term, which marks the hinted choice. Probabilities give their logarithms too.
    """
    if hints is None:
        return []
    if hints.ndim == 1:
        return [Term(table.marks(hints), 1.5, 1.5)]
    padded = np.pad(hints, ((0, 0), (0, len(table.H.labels) - hints.shape[1])))
    shares = np.take_along_axis(padded, table.choices, 1) * (table.choices != ELSE)
    if not table.has_all_choices:
        shares[:, -1] = (1 - shares.sum(axis=1)).clip(min=0)
    return [log_term(shares, 0.8, 0.5), Term(table.marks(hints.argmax(axis=1)), 0, 0.7)]
