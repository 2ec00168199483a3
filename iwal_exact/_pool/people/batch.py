"""A batch of rows on its way to the people who label it."""

import os
import reprlib
from typing import TYPE_CHECKING

from hypothesis_classes._data import typed_frame
from hypothesis_classes._support import IntArray

from ..ledger import Ledger
from ..table import PoolTable
from .columns import own_column
from .sending import check_target, write_sheet

if TYPE_CHECKING:
    import pandas as pd


class PoolBatch:
    """Rows whose labels are wanted.

    Attributes
    ----------
    rows : ndarray of int
        Their positions in the pool's X.
    ids : ndarray
        The caller's ids; by default the positions.
    """

    def __init__(self, table: PoolTable, ledger: Ledger, rows: IntArray) -> None:
        self._table, self._ledger, self._rows = table, ledger, rows.copy()
        self.rows, self.ids = rows.copy(), table.ids.at(rows)

    def __len__(self) -> int:
        return len(self._rows)

    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a sheet for people to fill in, atomically. `PoolLearner.tell_file` reads it back.

        It has ``id``, all the columns of X, and an empty ``label``. In a CSV file, text that a
        spreadsheet would run or alter, such as ``=1+1`` or ``007``, gets a leading apostrophe.

        Parameters
        ----------
        path : str or path
            It ends in ``.csv`` or ``.xlsx``. A workbook has a drop-down list of the classes.
        overwrite : bool, default False
            Replace the file whatever it holds.

        Raises
        ------
        FileExistsError
            If the file has labels that the pool has not been told, or is no sheet.
        """
        check_target(self._table, self._ledger, path, overwrite)
        write_sheet(self._table, self._rows, path)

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
