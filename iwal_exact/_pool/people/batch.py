"""A batch of rows on its way to the people who label it."""

import reprlib
from typing import TYPE_CHECKING

from hypothesis_classes._data import Matcher, typed_frame
from hypothesis_classes._support import IntArray

from ..table import PoolTable

if TYPE_CHECKING:
    import pandas as pd


def own_column(table: PoolTable, name: str) -> str:
    """The name of a sheet's column, with underscores added until X has none that it may mean."""
    names = Matcher(table.whole.names or ())
    while names.find(name):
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
        self._table, self._rows = table, rows.copy()
        self.rows, self.ids = rows.copy(), table.ids.at(rows)

    def __len__(self) -> int:
        return len(self._rows)

    def to_frame(self) -> "pd.DataFrame":
        """A sheet to fill in and hand to `PoolLearner.tell_frame`.

        Returns
        -------
        DataFrame
            ``id``, all the columns of X, and an empty ``label``. Where X has a column of either
            name, ours gains a trailing underscore.
        """
        import pandas as pd

        rows = self._table.whole.take(self._rows)
        cells = rows.as_table()
        if rows.names is None:
            cells = typed_frame(rows.values(), range(rows.width), None)
        frame: pd.DataFrame = cells.reset_index(drop=True)
        ids = pd.Series(self._table.ids.at(self._rows)).infer_objects()
        frame.insert(0, own_column(self._table, "id"), ids)
        frame[own_column(self._table, "label")] = None
        return frame

    def __repr__(self) -> str:
        return f"PoolBatch({len(self)} rows: {reprlib.repr(self._rows.tolist())})"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=10, max_cols=12, index=False, show_dimensions=True)
