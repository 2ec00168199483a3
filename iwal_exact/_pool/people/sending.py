"""A sheet on its way out, as a file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hypothesis_classes._support import IntArray

from ..._sheets import Cell, CsvSettings, Keys, cell_of, csv_sheet, workbook_sheet
from ..._sheets.settings import counted
from ..._sheets.text_table import MOST_CELLS, MOST_COLUMNS
from ..._storage.files import remove_leftovers, write_atomically
from ..ledger import Ledger
from ..table import PoolTable
from .columns import file_names, own_column
from .sheet import IN_PYTHON, count_untold, id_keys

_MOST_ROWS = 2**20 - 1  # of a spreadsheet, below the header


def check_target(
    table: PoolTable,
    ledger: Ledger,
    path: str | os.PathLike[str],
    overwrite: bool,
    settings: CsvSettings = IN_PYTHON,
) -> None:
    """Refuse a sheet that could not come back, or whose writing could erase someone's work."""
    id_keys(table).check("ids")
    Keys(table.H.classes).check("classes")
    target = Path(path)
    if target.suffix.lower() not in (".csv", ".xlsx"):
        raise ValueError(f"a sheet's name must end in .csv or .xlsx; got {str(path)!r}")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"{path} is not a plain file: write to another path")
    if overwrite or not target.exists() or not target.stat().st_size:
        return
    advice = f"write to another path, or pass {settings.option('overwrite', 'True')}"
    try:
        count = count_untold(table, ledger, target, settings)
    except ValueError as error:
        why = f"{path} exists, and cannot be read as a sheet ({error})"
        raise FileExistsError(f"{why}: {advice}") from error
    if count:
        raise FileExistsError(
            f"{path} has {counted(count, 'label')} that this job has not been told, which writing "
            f"would erase: tell it that sheet first, {advice}"
        )


def write_sheet(
    table: PoolTable,
    rows: IntArray,
    path: str | os.PathLike[str],
    as_written: Mapping[Any, Sequence[Any]] = {},
) -> None:
    """Write those rows. `as_written` has, by column, cells to show in place of X's."""
    in_csv, names = Path(path).suffix.lower() == ".csv", file_names(table)
    width = len(names) + 3
    if width > MOST_COLUMNS or len(rows) > min(_MOST_ROWS, MOST_CELLS // (width + 1) - 1):
        raise ValueError(
            f"a sheet of {len(rows):,} rows and {len(names):,} columns is too large to read back: "
            "ask for fewer rows, or use to_frame"
        )
    columns, ids, keys = table.whole.take(rows).columns(), id_keys(table), Keys(names.values())
    shown = [[ids.cell(id, in_csv) for id in table.ids.at(rows)]]
    cells = (as_written.get(name, columns[place].cells()) for place, name in names.items())
    header: list[Cell] = ["id", *(keys.cell(name, in_csv) for name in names.values()), "label"]
    body = zip(*shown, *(map(cell_of, each) for each in cells), [None] * len(rows), strict=True)
    if in_csv:
        content = csv_sheet([header, *body], own_column(table, "#"))
    else:
        classes = () if getattr(table.H, "open_ended", False) else table.H.classes
        labels = Keys(classes)
        content = workbook_sheet([header, *body], [labels.cell(each, False) for each in classes])
    target = Path(path).resolve()
    try:
        remove_leftovers(target)
        write_atomically(target, content)
    except OSError as error:  # which names a temporary file
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
