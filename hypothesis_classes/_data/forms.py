"""A grid as plain values, for checkpoints and for a member's JSON."""

from typing import Any

import numpy as np

from .columns import CategoryColumn, Column, OrderedColumn
from .grid import Grid


def grid_form(grid: Grid) -> dict[str, Any]:
    """All that two equal grids share."""
    columns = [
        {"thresholds": np.array(column.thresholds, "<f8"), "dates": column.dates}
        if isinstance(column, OrderedColumn)
        else {"categories": column.categories, "splits_on_missing": column.splits_on_missing}
        for column in grid._columns
    ]
    return {"names": grid.names, "columns": columns}


def grid_notes(grid: Grid) -> list[dict[str, Any]]:
    """What each column remembers of its data, beyond its tests."""
    return [column.notes() for column in grid._columns]


def grid_from_form(form: dict[str, Any], notes: list[dict[str, Any]] | None) -> Grid:
    """The grid that `grid_form` and `grid_notes` were given."""

    def column(tests: dict[str, Any], noted: dict[str, Any]) -> Column:
        if "thresholds" in tests:
            return OrderedColumn(tuple(tests["thresholds"].tolist()), tests["dates"], **noted)
        return CategoryColumn(tests["categories"], tests["splits_on_missing"], **noted)

    pairs = zip(form["columns"], notes or [{}] * len(form["columns"]), strict=True)
    return Grid._from_columns((column(*pair) for pair in pairs), form["names"])
