"""CSV files and workbooks, as people save them and as we send them out.

Bytes become a `TextTable`, and that a `TypedTable`.
"""

from .cells import Cell, Keys, cell_of, marked
from .settings import CsvError, CsvSettings
from .text_table import TextTable, read_table
from .typed_table import TypedTable
from .workbook import workbook_sheet
from .writer import csv_sheet, csv_text, write_csv

__all__ = [
    "Cell",
    "CsvError",
    "CsvSettings",
    "Keys",
    "TextTable",
    "TypedTable",
    "cell_of",
    "csv_sheet",
    "csv_text",
    "marked",
    "read_table",
    "workbook_sheet",
    "write_csv",
]
