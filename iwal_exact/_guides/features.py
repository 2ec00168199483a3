"""Cells as the built-in experts see them: the numbers of quantile bins, and of categories."""

from typing import NamedTuple

import numpy as np

from hypothesis_classes import Grid, GridClass, HypothesisClass
from hypothesis_classes._data import OrderedColumn, Rows, choose_thresholds, ordered_cells
from hypothesis_classes._support import AnyArray, BoolArray

_BINS = 256
_ROWS_FOR_BINS = 50_000


class Binned(NamedTuple):
    """`codes` has the shape (columns, rows). `ordered` says which columns' codes have an order."""

    codes: AnyArray
    ordered: BoolArray


def _finer(grid: Grid, rows: Rows) -> Grid:
    """The rows' quantiles, and the grid's own thresholds, so as to tell apart whatever it can."""
    columns = []
    for index, (column, given) in enumerate(zip(grid._columns, rows.columns(), strict=True)):
        finer = OrderedColumn(())
        if isinstance(column, OrderedColumn) and column.thresholds:
            cells = ordered_cells(given.quantities(), column.dates, str(index))
            own = column.thresholds[:: len(column.thresholds) // _BINS + 1]
            cuts = sorted({*own, *choose_thresholds(cells, _BINS, "quantile")})
            finer = OrderedColumn(tuple(cuts), column.dates)
        columns.append(finer)
    return Grid._from_columns(columns, grid.names)


class Bins:
    """Bins that are chosen on some rows, and then apply to any."""

    def __init__(self, H: HypothesisClass, rows: Rows):
        some = rows.take(np.arange(0, len(rows), -(-len(rows) // _ROWS_FOR_BINS)))
        self._H = H
        if isinstance(H, GridClass):
            self._grid = _finer(H.grid, some)
            columns = H.grid._columns
        else:
            self._grid = Grid.from_data(some, _BINS)
            columns = self._grid._columns
        self._ordered = np.array([isinstance(column, OrderedColumn) for column in columns], bool)

    def __call__(self, rows: Rows, encoded: AnyArray) -> Binned:
        """Bin some rows, which the class has `encoded`."""
        blocks = [self._grid._encode(block).astype(np.uint16) for block in self._H._blocks(rows)]
        codes = np.concatenate(blocks).T.copy()
        if isinstance(self._H, GridClass):  # its codes serve for the categories
            codes[~self._ordered] = encoded.T[~self._ordered]
        return Binned(codes, self._ordered)
