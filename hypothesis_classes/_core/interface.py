"""What a class and a grid offer to whatever drives them.

These are not methods of the class itself, where they would be public and stay supported.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from .._data.columns import Column
from .._data.grid import Grid
from .._data.rows import Layout, Names, Rows
from .._support.types import AnyArray, Codes
from .base import HypothesisClass
from .hypothesis import GridHypothesis, Hypothesis


class ClassInterface:
    """How a class reads rows, and what it knows of its members."""

    __slots__ = ("_H",)

    def __init__(self, H: HypothesisClass) -> None:
        self._H = H

    @property
    def layout(self) -> Layout:
        """The columns that rows must have."""
        return self._H._layout

    def blocks(self, rows: Rows) -> Iterator[Rows]:
        """The rows in pieces small enough to encode."""
        return rows.blocks(self._H._encoded_width)

    def encode(self, rows: Rows) -> AnyArray:
        """Rows as the oracle takes them."""
        return self._H._encode(rows)

    def check(self, rows: Rows) -> None:
        """Raise now what `encode` would raise on a later block."""
        self._H._check(rows)

    def check_size(self, n_rows: int, rows: AnyArray | None = None) -> None:
        """Refuse now a pool of `n_rows` distinct rows that the oracle would refuse later.

        The oracle is taken to hold each row under all labels but one, and to be asked for `best`
        and `gaps`. Given the encoded `rows`, a class need not assume that they differ in every
        column. Raises `ClassTooLargeError`.
        """
        self._H._check_size(n_rows, rows)

    def predict(self, member: Hypothesis, rows: Rows) -> AnyArray:
        """A member's labels for rows that are read already."""
        return self._H._predict(member, rows)

    def resolve(self, model: Any) -> Any:
        """The member that a name or an index stands for; anything else as it is."""
        return self._H._resolve(model)

    def surely_holds(self, model: object) -> bool:
        """Whether a model is plainly a member. False is always a safe answer."""
        return self._H._surely_holds(model)

    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments, which a checkpoint stores."""
        return self._H._arguments()


class GridInterface:
    """A grid column by column."""

    __slots__ = ("_grid",)

    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    @staticmethod
    def build(columns: Iterable[Column], names: Names | None) -> Grid:
        """The grid with those columns."""
        return Grid._from_columns(columns, names)

    @property
    def columns(self) -> tuple[Column, ...]:
        """Each column's thresholds or categories."""
        return self._grid._columns

    @property
    def layout(self) -> Layout:
        """The columns that rows must have."""
        return self._grid._layout

    def encode(self, rows: Rows) -> Codes:
        """The bin of each cell."""
        return self._grid._encode(rows)

    def thresholds_used(self, hypothesis: GridHypothesis) -> list[list[float]]:
        """For each column, thresholds that include all at which a prediction can change."""
        tests, thresholds = self._grid._tests, self._grid.thresholds
        used: list[list[float]] = [[] for _ in thresholds]
        for test in hypothesis._tests_read():
            column, code = tests.column[test], tests.high[test]
            used[column] += thresholds[column][code : code + 1]  # none, for a column of categories
        return used
