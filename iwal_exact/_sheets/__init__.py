"""CSV files as people save them: bytes become a `TextTable`, and that a `TypedTable`."""

from .settings import CsvError, CsvSettings
from .text_table import TextTable, read_table
from .typed_table import TypedTable
from .writer import write_csv

__all__ = ["CsvError", "CsvSettings", "TextTable", "TypedTable", "read_table", "write_csv"]
