"""A sheet on its way back: its ids and labels, and a check of its other cells."""

import io
import itertools
import os
import reprlib
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._data import (
    Layout,
    Matcher,
    Rows,
    folded,
    is_blank,
    is_missing,
    is_pandas,
    object_array,
    plain,
    same_cell,
    spelling,
)
from hypothesis_classes._support import AnyArray, IntArray

from ..._sheets import CsvSettings, Keys, TextTable, cell_of, marked, read_table
from ..._sheets.settings import blaming, counted, listed
from ..ids import column_of
from ..ledger import Answers, Ledger
from ..table import PoolTable
from .answers import Checker
from .columns import file_names, own_place, table_names

IN_PYTHON = CsvSettings(in_python=True)
_FEWEST_STRANGERS, _STRANGERS_SHOWN = 3, 3


class Terms(NamedTuple):
    """What the caller says of a sheet: the arguments of `PoolLearner.tell_file`."""

    id: Hashable | None = None
    label: Hashable | None = None
    correct: bool = False
    held: bool = False
    random: bool = False
    settings: CsvSettings = IN_PYTHON


def id_keys(table: PoolTable) -> Keys:
    """How the table's ids stand in a sheet."""
    return Keys(table.ids.matcher.values)


def _read_as_missing(values: Iterable[Any]) -> list[str]:
    import pandas as pd

    words = [each for each in values if isinstance(each, str) and 0 < len(each.strip()) < 10]
    text = pd.Series(words, name="word").to_csv()
    lost = pd.read_csv(io.StringIO(text, newline=""), dtype=str)["word"].isna()
    return list(itertools.compress(words, lost))


def _refuse_lost_classes(table: PoolTable, cells: AnyArray) -> None:
    """Pandas reads words such as "None" and "NA" as NaN, which cannot be told from a blank."""
    if not any(cell is not None and is_missing(cell) for cell in cells):
        return
    words = _read_as_missing(table.H.classes)
    if words and not _read_as_missing(cells):
        raise ValueError(
            f"pandas reads the label {words[0]!r} as missing, so the sheet's missing labels may be "
            "that: read the file with keep_default_na=False, or fill true blanks with ''"
        )


def _shows(original: Any, returned: Any) -> bool:
    """Whether a sheet's cell may be X's, as it stands or as we write it."""
    if same_cell(original, returned):
        return True
    text = cell_of(original)
    return isinstance(text, str) and any(same_cell(t, returned) for t in (text, marked(text)))


class _Sheet(Checker):
    """The answers in one sheet. `text` is the file that it came from, if it is not a frame."""

    def __init__(
        self, table: PoolTable, ledger: Ledger, sheet: Rows, terms: Terms, text: TextTable | None
    ) -> None:
        super().__init__(table, ledger, "tell")
        self._sheet, self._terms, self._text = sheet, terms, text
        self._may_add, self._may_correct = terms.held, terms.correct
        self._names, self._columns = sheet.names or (), sheet.columns()
        self._id_at, self._label_at = self._place(terms.id, "id"), self._place(terms.label, "label")
        if self._id_at == self._label_at:
            raise ValueError(
                f"{self._names[self._id_at]!r} cannot hold both the ids and the labels"
            )
        self.ids = self._keyed(self._id_at, Keys([*table.ids.matcher.values, *ledger.absent]))
        self.labels = self._keyed(self._label_at, Keys(table.H.classes))
        self.filled = np.array([not is_blank(cell) for cell in self.labels], bool)
        self._where = ""
        self._strangers = set[int]()  # lines whose row this job does not know so

    def _place(self, given: Hashable | None, argument: str) -> int:
        table, sheet = self._table, self._sheet
        place = own_place(table, sheet, argument) if given is None else column_of(sheet, given)
        if place is None:
            raise ValueError(
                f"the sheet has no column {argument if given is None else given!r}: its columns "
                f"are {listed(map(str, self._names))}; name the {argument} column with "
                f"{self._terms.settings.option(argument)}"
            )
        return place

    def _keyed(self, place: int, keys: Keys) -> AnyArray:
        cells = self._columns[place].cells()
        return object_array(list(map(keys.value, cells))) if cells.dtype.kind in "OU" else cells

    def _look_at(self, line: int, place: int) -> None:
        text = self._text
        self._where = f"{text.place(line, text.names[place])}: " if text else ""

    def fault(self, row: int, what: str) -> None:
        name = f"id {plain(self._ids.at(np.array([row]))[0])!r}" if self._text else None
        self._faults.append(f"{self._where}{name or self._ids.name(row)}: {what}")

    def _bad_id(self, place: int, what: str) -> None:
        self._look_at(place, self._id_at)
        if is_blank(self.ids[place]):
            what = "there is a label but no id" if self._text else what
        elif self._was_told_before_it_left(place):
            return
        elif what.endswith("is unknown"):
            self._strangers.add(place)
        self._faults.append(self._where + what)

    def _was_told_before_it_left(self, line: int) -> bool:
        """Whether the table has lost that line's row, and its label is already kept."""
        found = self._absent.find(self.ids[line])
        kept = [self._ledger.absent[self._absent.values[at]] for at in found]
        return list(map(spelling, kept)) == [spelling(self.labels[line])]

    @cached_property
    def _absent(self) -> Matcher:
        return Matcher(list(self._ledger.absent))

    def _advice(self, method: str, row: int, label: Any) -> str:
        if self._text is None:
            return super()._advice(method, row, label)
        name = "correct" if method == "correct" else "held"
        return f"pass {self._terms.settings.option(name, 'True')}"

    def _shared_columns(self) -> Iterator[tuple[int, int]]:
        """The place in the sheet, and in X, of each column that surely is in both."""
        written = file_names(self._table)
        known = {(str(name), at) for at, name in enumerate(table_names(self._table))}
        pairs = sorted(known | {(name, at) for at, name in written.items()})
        uses = Counter(folded(name) for name, _ in pairs)
        pairs = [pair for pair in pairs if uses[folded(pair[0])] == 1]
        keys, matcher = Keys(name for name, _ in pairs), Matcher(name for name, _ in pairs)
        for place, name in enumerate(self._names):
            found = matcher.find(keys.value(name))
            if place not in (self._id_at, self._label_at) and len(found) == 1:
                yield place, pairs[found[0]][1]

    def _check_cells(self, lines: IntArray, rows: IntArray) -> None:
        """Note each line whose cells are not those of the row with its id."""
        originals, faulty = self._table.whole.take(rows).columns(), set[int]()
        for place, own in self._shared_columns():
            cells = originals[own].cells(), self._columns[place].cells()[lines]
            for line, row, was, now in zip(lines.tolist(), rows.tolist(), *cells, strict=True):
                if line not in faulty and not _shows(was, now):
                    faulty.add(line)
                    self._look_at(line, place)
                    self.fault(
                        row,
                        f"its {self._names[place]!r} is {reprlib.repr(plain(was))}, but the sheet "
                        f"has {reprlib.repr(plain(now))}: the sheet is another table's, or was "
                        "sorted in part; if the cell was edited on purpose, drop that column",
                    )
        self._strangers |= faulty

    def _refuse_other_columns(self) -> None:
        """Two tables may well share their ids, and then only the columns tell them apart."""
        terms, known = self._terms, table_names(self._table)
        shared = {place: known[own] for place, own in self._shared_columns()}
        if terms.id or terms.label or terms.held or {*shared.values()} - {self._ids.column}:
            return
        places = (at for at in range(self._id_at + 1, self._label_at) if at not in shared)
        between = {at: self._columns[at].cells() for at in places}
        names = [
            str(self._names[at])
            for at, cells in between.items()
            if len(set(cells)) > 1 and not any(map(is_blank, cells))
        ]
        if names:
            raise ValueError(
                f"it seems to be another job's sheet: it has {listed(names)}, and none of the "
                "columns of this job's table. If you made it for this job, name its id column "
                f"with {terms.settings.option('id')}"
            )

    def _refuse_own_labels(self, lines: IntArray, rows: IntArray) -> None:
        """A frame that has lost our column must not pass X's own "label" off as the answers."""
        name, whole = self._names[self._label_at], self._table.whole
        if self._terms.label is not None or (own := column_of(whole, name)) is None:
            return
        if not len(lines) or own in (at for _, at in self._shared_columns()):
            return
        if all(map(_shows, whole.take(rows).columns()[own].cells(), self.labels[lines])):
            raise ValueError(
                f"the sheet's {name!r} only repeats the table's own column of that name: if those "
                f"are the answers, say so with {self._terms.settings.option('label')}"
            )

    def _refuse_strangers(self) -> None:
        """Where most lines are not this job's, one message says more than a list of them."""
        count, filled = len(self._strangers), int(self.filled.sum())
        if self._text and count >= _FEWEST_STRANGERS and 2 * count > filled:
            head = (
                f"it seems to be another job's sheet, so no label was taken: {count:,} of its "
                f"{counted(filled, 'labelled row')} are not rows that this job sent out, such as"
            )
            raise ValueError("\n  ".join([head, *self._faults[:_STRANGERS_SHOWN]]))

    def _lines(self) -> tuple[IntArray, IntArray]:
        """The lines with a label and a good id, and their rows."""
        rows = np.array(list(self.rows_with(self.ids, self.labels, intact=False)), np.int64)
        lines = np.flatnonzero(self.filled & (rows >= 0))
        return lines, rows[lines]

    def _take_all(self, lines: IntArray, rows: IntArray) -> None:
        for line, row in zip(lines.tolist(), rows.tolist(), strict=True):
            self._look_at(line, self._label_at)
            self.take(row, self.labels[line])
            if self._ledger.entry_of[row] < 0 and not self._may_add:
                self._strangers.add(line)

    def answers(self) -> Answers:
        """All of them, or an error that names each bad one."""
        if self._text:
            self._refuse_other_columns()
        else:
            _refuse_lost_classes(self._table, self.labels)
        if len(self.filled) and not self.filled.any():
            name = self._names[self._label_at]
            message = f"the sheet's column {name!r} is blank, so nothing was told"
            warnings.warn(message, stacklevel=7 if self._text else 6)
        lines, rows = self._lines()
        self._refuse_own_labels(lines, rows)
        self._check_cells(lines, rows)
        self._take_all(lines, rows)
        self._refuse_strangers()
        return self.finish()

    def count_untold(self) -> int:
        """How many of its labels the job lacks, or has otherwise."""
        lines, rows = self._lines()
        if len(lines):
            self._refuse_other_columns()
        self._check_cells(lines, rows)
        told = self._ledger.by_row()[rows] >= 0
        self._take_all(lines[told], rows[told])
        return min(len(self._faults) + int((~told).sum()), int(self.filled.sum()))


def frame_answers(table: PoolTable, ledger: Ledger, given: Any, terms: Terms) -> Answers:
    """The answers in a filled-in frame. The ids may be a pandas frame's index."""
    if is_pandas(given, "DataFrame") and given.index.name not in (None, *given.columns):
        given = given.reset_index()
    if not len(sheet := Layout().read(given)):
        return Checker(table, ledger, "tell").finish()
    return _Sheet(table, ledger, sheet, terms, None).answers()


def read_sheet(table: PoolTable, path: str | os.PathLike[str], terms: Terms) -> TextTable:
    """A file's cells."""
    names, keys = [str(terms.id or "id"), str(terms.label or "label")], id_keys(table)
    matcher = table.ids.matcher
    return read_table(path, names, terms.settings, lambda c: bool(matcher.find(keys.value(c))))


def _of_text(table: PoolTable, ledger: Ledger, text: TextTable, terms: Terms) -> _Sheet:
    cells = np.stack([object_array(text.cells(name)) for name in text.names], axis=1)
    names = tuple(text.header[name][0] or name for name in text.names)
    return _Sheet(table, ledger, Rows(cells, names), terms, text)


def text_answers(table: PoolTable, ledger: Ledger, text: TextTable, terms: Terms) -> Answers:
    """The answers in a file that has been read."""
    if terms.random and not terms.held:
        random, held = (terms.settings.option(name, "True") for name in ("random", "held"))
        raise ValueError(f"{random} is about labels that you hold, so it needs {held}")
    return _of_text(table, ledger, text, terms).answers()


def file_answers(
    table: PoolTable, ledger: Ledger, path: str | os.PathLike[str], terms: Terms
) -> Answers:
    """The answers in a filled-in file."""
    with blaming(path):
        return text_answers(table, ledger, read_sheet(table, path, terms), terms)


def count_untold(
    table: PoolTable, ledger: Ledger, path: str | os.PathLike[str], settings: CsvSettings
) -> int:
    """How many of a file's labels the job lacks, or has otherwise."""
    terms = Terms(settings=settings)
    return _of_text(table, ledger, read_sheet(table, path, terms), terms).count_untold()
