"""Rows that stay as the caller gave them, for the caller's own code to read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support.types import AnyArray
from .cells import as_objects, beyond_floats
from .rows import Layout, Rows


class TableArray(np.ndarray[Any, Any]):
    """Raw cells that remember their columns, so that a model gets the caller's kind of table."""

    layout: Layout

    @staticmethod
    def of(rows: Rows) -> "TableArray":
        """The cells of some rows."""
        cells = rows.values().view(TableArray)
        cells.layout = Layout(rows.width, rows.names, flat=rows.flat, types=rows.column_types())
        return cells

    def __array_finalize__(self, parent: Any) -> None:
        self.layout = getattr(parent, "layout", Layout())

    def __array_function__(self, function: Any, *arguments: Any) -> Any:
        result = super().__array_function__(function, *arguments)
        if function is np.concatenate:  # which would give a plain array
            result = result.view(TableArray)
            result.layout = self.layout
        return result


def as_given(cells: AnyArray, layout: Layout) -> Any:
    """Raw cells as a fresh table of the caller's kind, which a model may keep or change."""
    return layout.stored(np.array(cells)).as_given()


def stack_cells(tables: Sequence[AnyArray]) -> AnyArray:
    """Join tables without turning a cell into another value."""
    kinds = {table.dtype.kind for table in tables}
    if len(kinds) == 1 or kinds <= set("iuf"):
        joined = np.concatenate(tables)
        if len(kinds) == 1 or not beyond_floats(joined):
            return joined
    return np.concatenate(list(map(as_objects, tables)))
