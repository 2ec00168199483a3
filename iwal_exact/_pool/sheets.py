"""A batch on its way to a spreadsheet, and its answers on their way back."""

import contextlib
import reprlib
import warnings
from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any

import numpy as np

from hypothesis_classes._data import Layout, is_blank, is_pandas, plain, typed_frame
from hypothesis_classes._support import AnyArray, IntArray

from .table import PoolTable

if TYPE_CHECKING:
    import pandas as pd

_SPREADSHEET_DIGITS = 15


def column_name(table: PoolTable, name: str) -> str:
    """The name, with underscores added until the table has no such column."""
    while name in (table.whole.names or ()):
        name += "_"
    return name


class PoolBatch:
    """Rows whose labels are wanted.

    Attributes
    ----------
    rows : ndarray of int
        Their positions in the pool's X.
    ids : ndarray
        The caller's ids; by default the positions.
    """

    def __init__(self, table: PoolTable, rows: IntArray) -> None:
        self._table, self.rows, self.ids = table, rows.copy(), table.ids_at(rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_frame(self) -> "pd.DataFrame":
        """A sheet to fill in and hand to `PoolLearner.tell_frame`.

        Returns
        -------
        DataFrame
            ``id``, all the columns of X, and an empty ``label``. Where X has a column of either
            name, ours gains a trailing underscore.
        """
        import pandas as pd

        rows = self._table.whole.take(self.rows)
        cells = rows.as_table()
        if rows.names is None:
            cells = typed_frame(rows.values(), range(rows.width), None)
        frame: pd.DataFrame = cells.reset_index(drop=True)
        frame.insert(0, column_name(self._table, "id"), pd.Series(self.ids).infer_objects())
        frame[column_name(self._table, "label")] = None
        return frame

    def __repr__(self) -> str:
        return f"PoolBatch({len(self)} rows: {reprlib.repr(self.rows.tolist())})"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=10, max_cols=12, index=False, show_dimensions=True)


def _respelled(value: Any) -> Hashable:
    """What a value has in common with the forms in which a spreadsheet may give it back."""
    text = str(plain(value)).strip().casefold()
    with contextlib.suppress(InvalidOperation):
        if (number := Decimal(text)).is_finite():
            return number
    return text.removesuffix(" 00:00:00")


class Spellings:
    """Finds values by how they come back: 7 for "007", 1.0 for 1, " Yes" for "yes"."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._exact = {value: index for index, value in enumerate(values)}
        self._near: dict[Hashable, list[int]] = {}
        for value, index in self._exact.items():
            self._near.setdefault(_respelled(value), []).append(index)

    def find(self, cell: Any) -> list[int]:
        """The index of each value that the cell may stand for."""
        cell = plain(cell)
        if isinstance(cell, float) and abs(cell) >= 10**_SPREADSHEET_DIGITS:
            return []  # rounded, perhaps to another's digits
        with contextlib.suppress(KeyError, TypeError):
            return [self._exact[cell]]
        return self._near.get(_respelled(cell), [])


def _our_column(table: PoolTable, name: str, present: Collection[Hashable]) -> str:
    """The name that `to_frame` gave, even if X then had columns that it has since lost."""
    name = column_name(table, name)
    while f"{name}_" in present and f"{name}_" not in (table.whole.names or ()):
        name += "_"
    return name


def read_sheet(
    table: PoolTable, sheet: Any, id: Hashable | None, label: Hashable | None
) -> tuple[AnyArray, AnyArray]:
    """The cells of the id and label columns. The ids may be a pandas frame's index."""
    if is_pandas(sheet, "DataFrame") and sheet.index.name not in (None, *sheet.columns):
        sheet = sheet.reset_index()
    rows = Layout().read(sheet)
    if not len(rows):
        return np.empty(0), np.empty(0)
    names, columns, found = rows.names or (), rows.columns(), []
    for given, argument in ((id, "id"), (label, "label")):
        name = _our_column(table, argument, names) if given is None else given
        if name not in names:
            raise ValueError(
                f"the sheet has no column {name!r}: pass {argument}= one of {list(names)}"
            )
        found.append(columns[names.index(name)].cells())
    if all(map(is_blank, found[1])):
        warnings.warn(f"the sheet's column {name!r} is blank, so nothing was told", stacklevel=3)
    return found[0], found[1]
