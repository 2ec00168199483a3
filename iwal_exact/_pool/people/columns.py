"""What a sheet's columns are called, where X has an ``id`` or a ``label`` of its own.

In a frame, ours gives way and gains underscores. In a file, ours keeps its name, since that is
where people type, and X's gains " (table)".
"""

from collections.abc import Hashable

from hypothesis_classes._data import Matcher, Rows, folded

from ..ids import column_of
from ..table import PoolTable


def own_column(table: PoolTable, name: str) -> str:
    """The name of a frame's column, with underscores added until X has none that it may mean."""
    names = Matcher(table.whole.names or ())
    while names.find(name):
        name += "_"
    return name


def table_names(table: PoolTable) -> tuple[Hashable, ...]:
    """What X calls its columns."""
    return table.whole.names or tuple(range(table.whole.width))


def file_names(table: PoolTable) -> dict[int, str]:
    """By position in X, the name of each column that a file shows."""
    names = {}
    for place, name in enumerate(table_names(table)):
        word = folded(str(name))
        if word.rstrip("_") not in ("id", "label"):
            names[place] = str(name)
        elif word != "id" or name != table.ids.column:
            names[place] = own_column(table, f"{name} (table)")
    return names


def own_place(table: PoolTable, sheet: Rows, name: str) -> int | None:
    """Where a sheet has our "id" or "label", even if X has since lost columns."""
    longest = own_column(table, name)
    while own_column(table, f"{longest}_") == f"{longest}_" and column_of(sheet, f"{longest}_"):
        longest = f"{longest}_"
    others = [table.ids.column] if name == "id" and table.ids.column is not None else []
    places = (column_of(sheet, each) for each in (longest, name, *others))
    return next((place for place in places if place is not None), None)
