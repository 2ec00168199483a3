"""The table that an expression reads."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ..._data.columns import OrderedColumn
from ..._data.grid import Grid, column_position
from ..._data.rows import Names
from .cell import Cell
from .syntax import Case, negation

ColumnNames: TypeAlias = Iterable[str] | Mapping[Any, str] | None


def _caseless(name: str) -> bytes:
    return name.encode(errors="replace").lower()  # both databases ignore the case of ASCII alone


class SqlTable:
    """Gives out cells and tests, and remembers what would make a row unreadable."""

    def __init__(self, width: int, names: Names | None, given: ColumnNames) -> None:
        self._names = [
            name if isinstance(name, str) else str(name) for name in names or range(width)
        ]
        if isinstance(given, Mapping):
            for key, name in given.items():
                self._names[column_position(key, names, width, "columns")] = name
        elif given is not None:
            if isinstance(given, str | bytes) or not isinstance(given, Iterable):
                raise TypeError(f"columns must be a sequence or a mapping of names, got {given!r}")
            self._names = list(given)
            if len(self._names) != width:
                raise ValueError(f"columns must hold {width} names, got {len(self._names)}")
        for name in self._names:
            if not isinstance(name, str):
                raise TypeError(f"columns must hold names as text, got {name!r}")
        self._uses = Counter(map(_caseless, self._names))
        self._faults: dict[str, None] = {}

    def cell(self, column: int) -> Cell:
        """The cell of the column at a position."""
        name = self._names[column]
        if self._uses[_caseless(name)] > 1:
            alike = [other for other in self._names if _caseless(other) == _caseless(name)]
            raise ValueError(
                f"SQL cannot tell the columns {alike} apart: give their names in the database, "
                "as to_sql(columns=...)"
            )
        return Cell(name)

    def refuse(self, condition: str | None) -> None:
        """Give no label where a condition holds."""
        if condition is not None:
            self._faults[condition] = None

    def test(self, grid: Grid, test: int, passed: bool = True) -> str:
        """True where a row passes a test of the grid, or fails it; else false or NULL."""
        position, within = grid._place(test)
        column, cell = grid._columns[position], self.cell(position)
        if isinstance(column, OrderedColumn):
            self.refuse(cell.unreadable(column))
            condition = cell.at_most(column, column.thresholds[within])
        else:
            self.refuse(cell.absent())
            values = column.categories[within : within + 1] or column.categories
            condition = cell.equals_any(values, column._codes)
        return condition if passed else negation(condition)

    def expression(self, rule: Case | str) -> str:
        """A rule's text, with NULL for the rows that cannot be read."""
        return Case([(fault, "NULL") for fault in self._faults], rule).written()
