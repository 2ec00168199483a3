"""CSV files as people save them, for the command line. Messages name its options."""

from .settings import CsvError, CsvSettings
from .table import Table, read_table
from .writer import write_csv

__all__ = ["CsvError", "CsvSettings", "Table", "read_table", "write_csv"]
