"""A batch of rows on its way to the people who label it, as a file or a frame."""

import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hypothesis_classes._data import typed_frame
from hypothesis_classes._support import FilePath, IntArray

from ..._labels.notebook import ROWS_SHOWN, in_notebook
from ..._sheets import Cell, CsvSettings, Keys, cell_of, csv_sheet, workbook_sheet
from ..._sheets.settings import MOST_CELLS, MOST_COLUMNS
from ..._storage.files import remove_leftovers, write_atomically
from .desk import Desk
from .sheet import CANNOT_TELL, IN_PYTHON, Terms, refuse_untold_work

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 2**20 - 1  # of a spreadsheet, below the header


def check_target(desk: Desk, path: FilePath, overwrite: bool, settings: CsvSettings) -> None:
    """Refuse a sheet that could not come back, or whose writing could erase someone's work."""
    Keys(desk.table.ids.matcher.values).check("ids")
    Keys(desk.table.H.classes).check("classes")
    target = Path(path)
    if target.suffix.lower() not in (".csv", ".xlsx"):
        raise ValueError(f"a sheet's name must end in .csv or .xlsx; got {str(path)!r}")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"{path} is not a plain file: write to another path")
    try:
        if not overwrite and target.exists() and target.stat().st_size:
            refuse_untold_work(desk, target, Terms(settings=settings))
    except ValueError as error:
        raise FileExistsError(
            f"{path} exists, and may hold work that writing would erase: {error}. Write to "
            f"another path, or pass {settings.option('overwrite', 'True')}"
        ) from error


def write_sheet(
    desk: Desk,
    rows: IntArray,
    path: FilePath,
    show_answers: bool,
    as_written: Mapping[Any, Any] = {},
) -> None:
    """Write those rows. `as_written` has, by column, cells to show in place of X's."""
    table = desk.table
    in_csv = Path(path).suffix.lower() == ".csv"
    hidden = () if show_answers else desk.giveaways(rows)
    names = {place: name for place, name in desk.file_names().items() if place not in hidden}
    width = len(names) + 3
    if width > MOST_COLUMNS or len(rows) > min(_MOST_ROWS, MOST_CELLS // (width + 1) - 1):
        raise ValueError(
            f"a sheet of {len(rows):,} rows and {len(names):,} columns is too large to read back: "
            "ask for fewer rows, or use to_frame"
        )
    keys = Keys(names.values())
    columns = table.whole.take(rows).columns()
    shown = (as_written.get(name, columns[place].cells()) for place, name in names.items())
    lines: list[list[Cell]] = [
        ["id", *(keys.cell(name, in_csv) for name in names.values()), "label"]
    ]
    for id, *cells in zip(table.ids.at(rows), *shown, strict=True):
        lines.append([desk.id_keys.cell(id, in_csv), *map(cell_of, cells), None])
    if in_csv:
        content = csv_sheet(lines, desk.unused("#"))
    else:
        is_free_text = getattr(table.H, "open_ended", False)
        choices = () if is_free_text else dict.fromkeys([*table.H.classes, CANNOT_TELL])
        keys = Keys(choices)
        content = workbook_sheet(lines, [keys.cell(choice, False) for choice in choices])
    target = Path(path).resolve()
    try:
        remove_leftovers(target)
        write_atomically(target, content)
    except OSError as error:  # which names a temporary file
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


class PoolBatch:
    """Rows whose labels are wanted. `PoolLearner.ask` makes one.

    Attributes
    ----------
    rows : ndarray of int
        Their positions in the pool's X.
    ids : ndarray
        The caller's ids; by default the positions.
    """

    def __init__(self, desk: Desk, rows: IntArray):
        self._desk = desk
        self._rows = rows.copy()
        self.rows = desk.table.ids.marked(rows)
        self.ids = desk.table.ids.at(rows)

    def __len__(self) -> int:
        return len(self._rows)

    def write(self, path: FilePath, *, overwrite: bool = False, show_answers: bool = False) -> None:
        """Write a sheet for people to fill in, atomically. `PoolLearner.tell_file` reads it back.

        It has the columns ``id``, those of X, and an empty ``label``. A column of X with either of
        those names gains " (table)". In both formats a control character is shown as its symbol,
        such as ␛, and text is cut at 32,000 characters; ids come back exactly all the same.

        A workbook has a frozen header, filters, and a drop-down list of the labels unless they are
        free text. Text stays text, so no formula runs.

        A CSV file has commas, and is in UTF-8. Text that a spreadsheet would run or alter gets a
        leading apostrophe: a formula, even after a semicolon, tab or line end inside a cell, and
        text like a number, date or truth value, such as ``007``, ``SEPT2`` or twelve digits. With
        letters beyond ASCII it has a byte-order mark, for Excel. A first column ``#`` then counts
        the rows, so that the mark does not spoil the name ``id``.

        Parameters
        ----------
        path : str or path
            It ends in ``.csv`` or ``.xlsx``.
        overwrite : bool, default False
            Replace the file whatever it holds.
        show_answers : bool, default False
            Keep the columns that give away the answers being judged. A labeller who leans on a
            model makes it look better than it is, and no proof can tell. They are the columns of
            a list of models; any that repeats the hints, or a listed, judged or measured model;
            and a probability that decides such an answer, unless the class reads it. They are
            known by their cells, so an answer in other words is yours to remove.

        Raises
        ------
        FileExistsError
            If the file holds anything but the pool's own cells and labels that it has been told,
            such as a note, comment, formula, title or further worksheet. The rows then stay in
            `PoolLearner.pending_batch`.
        """
        check_target(self._desk, path, overwrite, IN_PYTHON)
        write_sheet(self._desk, self._rows, path, show_answers)

    def to_frame(self, *, show_answers: bool = False) -> "pd.DataFrame":
        """A sheet to fill in and hand to `PoolLearner.tell_frame`.

        Unlike `write`, it leaves cells as they are, even text that a spreadsheet would run.

        Parameters
        ----------
        show_answers : bool, default False
            As for `write`.

        Returns
        -------
        DataFrame
            ``id``, the columns of X, and an empty ``label``. Where X has a column of either
            name, ours gains a trailing underscore.
        """
        import pandas as pd

        desk = self._desk
        table = desk.table
        rows = table.whole.take(self._rows)
        cells = rows.as_table() if rows.names else typed_frame(rows.values(), table.names, None)
        hidden = () if show_answers else desk.giveaways(self._rows)
        frame: pd.DataFrame = cells.drop(columns=cells.columns[[*hidden]]).reset_index(drop=True)
        frame.insert(0, desk.unused("id"), pd.Series(table.ids.at(self._rows)).infer_objects())
        frame[desk.unused("label")] = None
        return frame

    def __repr__(self) -> str:
        return f"PoolBatch({len(self)} rows: {reprlib.repr(self._rows.tolist())})"

    def _repr_html_(self) -> str:
        return in_notebook(self.to_frame().head(ROWS_SHOWN), self)
