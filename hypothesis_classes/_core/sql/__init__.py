"""SQL that means the same in SQLite and in DuckDB.

Both parse and bind every branch, so only what both have may appear. ``typeof`` tells them apart:
SQLite's types are in lower case, and DuckDB's in upper case. There are no subqueries, which may
reorder rows and are barred from generated columns.
"""

from .cell import Cell
from .syntax import Case, among, double, joined, label_literals, text
from .table import ColumnNames, SqlTable

__all__ = [
    "Case",
    "Cell",
    "ColumnNames",
    "SqlTable",
    "among",
    "double",
    "joined",
    "label_literals",
    "text",
]
