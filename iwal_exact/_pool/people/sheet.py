"""A sheet on its way back: its ids and labels, and a check of its other cells."""

import reprlib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property
from io import StringIO
from itertools import compress
from pathlib import Path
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
    keeps_long_numbers,
    object_array,
    plain,
    spelling,
)
from hypothesis_classes._support import FilePath, warn

from ..._sheets import CsvSettings, Keys, TextTable, may_show, read_table
from ..._sheets.settings import blaming, counted, listed
from ..._sheets.workbook import has_additions
from ..ids import column_of
from ..ledger import ABANDONED, PENDING, Answers
from .answers import UNASKED, Checker
from .desk import Desk

IN_PYTHON = CsvSettings(in_python=True)
CANNOT_TELL = "cannot tell"

_GIVING_UP = (CANNOT_TELL, "can't tell", "unsure", "skip")
_DISCARD = object()  # in place of a label
_FEWEST_STRANGERS = 3  # lines that the job never sent, before a sheet is called another job's
_OPTIONS = {"add_labels": "held", "correct": "correct"}  # which do for a file what the methods do


class Terms(NamedTuple):
    """What the caller says of a sheet: the arguments of `PoolLearner.tell_file`."""

    id: Hashable | None = None
    label: Hashable | None = None
    correct: bool = False
    held: bool = False
    random: bool = False
    settings: CsvSettings = IN_PYTHON
    discard: Sequence[str] = ()  # more words for "cannot tell"


class Difference(NamedTuple):
    """A cell of a sheet that is not what X holds for that line's row."""

    line: int
    place: int
    was: Any
    now: Any


class Sheet(Checker):
    """The answers in a frame, or in a file that has been read.

    A *line* is a row of the sheet, and a *place* is a column of it.
    """

    def __init__(self, desk: Desk, source: Rows | TextTable, terms: Terms, has_ids: bool = True):
        super().__init__(desk.table, desk.ledger, "tell")
        self._desk = desk
        self._terms = terms
        self._may_add = terms.held
        self._may_correct = terms.correct
        self._text = None
        option = terms.settings.option
        if isinstance(source, TextTable):
            self._text = source
            self._name = lambda row: f"id {self._ids.matcher.values[row]!r}"
            self._advice = lambda method, *_: f"pass {option(_OPTIONS[method], 'True')}"
            names = tuple(source.header[name][0].strip() or name for name in source.names)
            source = Rows(np.column_stack([*map(source.cells, source.names)]), names)
        self._sheet = source
        self._names = source.names or ()
        self._cells = [column.cells() for column in source.columns()]
        if terms.random and not terms.held:
            raise ValueError(
                f"{option('random', 'True')} is about labels that you hold, so it needs "
                f"{option('held', 'True')}"
            )
        self._id_at = self._place(terms.id, "id") if has_ids else -1
        self._label_at = self._place(terms.label, "label")
        if self._id_at == self._label_at:
            raise ValueError(
                f"{self._names[self._id_at]!r} cannot hold both the ids and the labels"
            )
        self._given = self._labels_in(self._label_at)
        self._filled = {line for line, cell in enumerate(self._given) if not is_blank(cell)}

    # Finding the columns

    def _place(self, given: Hashable | None, role: str) -> int:
        """Where the "id" or the "label" is: under the given name, or else under ours."""
        options = [given]
        if given is None:
            # In a frame, ours has gained underscores until X, as it then was, lacked the name.
            ours = (name for name in map(str, self._names) if name.rstrip("_") == role)
            name = max({*ours} - {*self._table.names}, key=len, default=role)
            options = [name, role, self._ids.column if role == "id" else None]
        for option in options:
            if option is not None and (place := column_of(self._sheet, option)) is not None:
                return place
        raise ValueError(
            f"the sheet has no column {role if given is None else given!r}: its columns are "
            f"{listed(map(str, self._names))}; name the {role} column with "
            f"{self._terms.settings.option(role)}"
        )

    @cached_property
    def _shared(self) -> dict[int, int]:
        """For each place that surely shows a column of X, that column's position."""
        named = [*enumerate(map(str, self._table.names)), *self._desk.file_names().items()]
        columns = {name: position for position, name in named}
        keys = Keys(columns)
        matcher = Matcher(list(columns))
        return {
            place: columns[matcher.values[found[0]]]
            for place, name in enumerate(self._names)
            if len(found := matcher.find(keys.value(name))) == 1
            and place not in (self._id_at, self._label_at)
        }

    def _look_at(self, line: int, place: int) -> None:
        """Have the next faults point to that cell."""
        if text := self._text:
            self._where = f"{text.place(line, text.names[place])}: "

    # Labels

    def _labels_in(self, place: int) -> list[Any]:
        """Each line's label, with None for a word such as NA, and `_DISCARD` for "cannot tell"."""
        labels = self._table.H.labels
        keys = Keys(self._table.H.classes)
        # To discard the empty word is to discard every blank.
        giving_up = dict.fromkeys(map(folded, [*_GIVING_UP, *self._terms.discard]), _DISCARD)
        special = dict.fromkeys(self._terms.settings.blanks(), giving_up.get("")) | giving_up

        @cache
        def read(text: str) -> Any:
            label = keys.value(text)
            return label if labels.meanings(label) else special.get(folded(text), label)

        return [read(cell) if isinstance(cell, str) else cell for cell in self._cells[place]]

    def take_lines(self, rows: Sequence[int], place: int | None = None) -> None:
        """Check the label of each line that has a row; or those in another column."""
        given = self._given if place is None else self._labels_in(place)
        labels = self._table.H.labels
        for line, (row, label) in enumerate(zip(rows, given, strict=True)):
            if row < 0 or is_blank(label):
                continue
            self._look_at(line, self._label_at)
            if label is _DISCARD:
                if self._before(row) == PENDING:
                    self._labels.setdefault(row, ABANDONED)
            elif labels.meanings(label):
                self.take(row, label)
            elif not getattr(labels, "open_ended", False):
                unknown = labels.unknown(label, "unknown label")
                self.fault(row, f"{unknown}; for a row that cannot be judged, put {CANNOT_TELL!r}")
            elif self._text and self._text.guessed_code_page and not label.isascii():
                self.fault(
                    row,
                    f"the file is not UTF-8, and {label!r} is only a guess at its letters: name "
                    f"the file's encoding with {self._terms.settings.option('encoding')}",
                )
            else:
                self.take(row, label)

    # Rows

    def _differences(self, place: int, rows: dict[int, int]) -> list[Difference]:
        """The cells of a shared column that are not those of each line's row."""
        position = self._shared[place]
        if self._ledger.former_ids and self._table.names[position] == self._ids.column:
            return []  # the ids may have changed since
        originals = self._table.whole.take([*rows.values()]).columns()[position].cells()
        return [
            Difference(line, place, was, now)
            for line, was, now in zip(rows, originals, self._cells[place][[*rows]], strict=True)
            if not may_show(was, now)
        ]

    def _fits(self, line: int, row: int) -> bool:
        """Whether a line may be about that row, or for −1, about a row that X has lost."""
        if row < 0:
            return not self._shows_rows
        differs = any(self._differences(place, {line: row}) for place in self._shared)
        return self._may_take(row) and not differs

    def _may_take(self, row: int) -> bool:
        return row >= 0 and (self._may_add or self._before(row) != UNASKED)

    @property
    def _shows_rows(self) -> bool:
        """Whether the sheet has a column of X besides its ids."""
        return any(self._table.names[at] != self._ids.column for at in self._shared.values())

    def _find_rows(self) -> None:
        """Find each line's row, or −1, and note the lines whose rows were lost or edited.

        Where an update numbered the rows anew, an id has an old row and a new one. The line's
        cells show which is meant.
        """
        known = self._desk.ids
        former_ids = self._ledger.former_ids
        ids = object_array(list(map(self._desk.id_keys.value, self._cells[self._id_at])))
        intact = keeps_long_numbers(ids)
        self._rows: list[int] = []  # for each line
        self._lost: dict[int, Any] = {}  # the id in each such line
        self._edited = set[int]()  # lines whose rows kept their ids, but have other cells now
        for line, id in enumerate(ids):
            self._look_at(line, self._id_at)
            row = self.find(known, id, self._given[line], intact)
            if row >= 0 and (id := known.values[row]) in former_ids:
                former = former_ids[id]
                if row == former:
                    self._edited.add(line)
                elif row >= len(self._table) or not self._fits(line, row):
                    row = former
                elif self._fits(line, former) and line in self._filled and not self._terms.id:
                    self.fault(
                        row,
                        "an update gave this id to another row. If the sheet is newer than that, "
                        f"say so by naming its id column with {self._terms.settings.option('id')}",
                    )
                if row < 0:
                    self._lost[line] = id
            self._rows.append(row)

    def _strange_cells(self) -> dict[int, Difference]:
        """By line, the first cell that the job cannot have sent out.

        A row that has been edited since was sent with other cells, so a difference there may be
        no fault. Two signs still show a sheet that was sorted in part: most lines differ in most
        columns, or a column's odd cells are mostly each other's.
        """
        rows = {line: row for line, row in enumerate(self._rows) if row >= 0}
        columns = [self._differences(place, rows) for place in self._shared]
        per_line = Counter(cell.line for cells in columns for cell in cells)
        most_lines_differ = 2 * len(per_line) > len(rows)
        strange: dict[int, Difference] = {}
        for cells in columns:
            ours = Counter(spelling(cell.was) for cell in cells)
            moved = ours & Counter(spelling(cell.now) for cell in cells)
            for cell in cells:
                is_odd = most_lines_differ and 2 * per_line[cell.line] > len(columns) + 1
                if cell.line not in self._edited or is_odd or 2 * moved.total() > len(cells):
                    strange.setdefault(cell.line, cell)
        return strange

    # Whole sheets

    def _refuse_other_columns(self) -> None:
        """Two tables may well share their ids, and then only the columns tell them apart."""
        terms = self._terms
        if terms.id or terms.label or terms.held or self._shows_rows:
            return
        names = [
            str(self._names[place])
            for place in range(self._id_at + 1, self._label_at)
            if place not in self._shared
            and len({*self._cells[place]}) > 1
            and not any(map(is_blank, self._cells[place]))
        ]
        if names:
            raise ValueError(
                f"it seems to be another job's sheet: it has {listed(names)}, and none of the "
                "columns of this job's table. If you made it for this job, name its id column "
                f"with {terms.settings.option('id')}"
            )

    def _refuse_lost_classes(self) -> None:
        """Pandas reads words such as "None" and "NA" as NaN, which cannot be told from a blank."""
        cells = self._cells[self._label_at]
        has_nan = any(cell is not None and is_missing(cell) for cell in cells)
        words = has_nan and _read_as_missing(self._table.H.classes)
        if words and not _read_as_missing(cells):
            raise ValueError(
                f"pandas reads the label {words[0]!r} as missing, so missing labels may be "
                "that: read the file with keep_default_na=False, or fill true blanks with ''"
            )

    def _refuse_own_labels(self) -> None:
        """A frame that has lost our column must not pass X's own "label" off as the answers."""
        name = self._names[self._label_at]
        whole = self._table.whole
        if self._terms.label is not None or (own := column_of(whole, name)) is None:
            return
        originals = whole.columns()[own].cells()
        lines = [line for line in self._filled if self._rows[line] >= 0]
        repeats = all(may_show(originals[self._rows[line]], self._given[line]) for line in lines)
        if lines and repeats and own not in self._shared.values():
            raise ValueError(
                f"the sheet's {name!r} only repeats the table's own column of that name: if those "
                f"are the answers, say so with {self._terms.settings.option('label')}"
            )

    def answers(self) -> Answers:
        """All of them, or an error that names each bad one."""
        if self._text:
            self._refuse_other_columns()
        else:
            self._refuse_lost_classes()
        self._find_rows()
        self._refuse_own_labels()
        strange = self._strange_cells()
        filled = self._filled
        strangers = filled & strange.keys()
        for line, place, was, now in map(strange.__getitem__, sorted(strangers)):
            self._look_at(line, place)
            self.fault(
                self._rows[line],
                f"its {self._names[place]!r} is {reprlib.repr(plain(was))}, but the sheet has "
                f"{reprlib.repr(plain(now))}: the sheet is another table's, or was sorted in "
                "part; if the cell was edited on purpose, drop that column",
            )
        self.take_lines(self._rows)
        strangers |= {
            line for line in filled.difference(self._lost) if not self._may_take(self._rows[line])
        }
        if self._text and len(strangers) >= max(_FEWEST_STRANGERS, len(filled) // 2 + 1):
            head = (
                f"it seems to be another job's sheet, so no label was taken: {len(strangers):,} of "
                f"its {len(filled):,} labelled rows are none that it sent out, such as"
            )
            raise ValueError("\n  ".join([head, *self._faults[:_FEWEST_STRANGERS]]))
        answers = self.finish()
        if self._given and not filled:
            warn(
                f"the sheet's column {self._names[self._label_at]!r} is blank, so nothing was told"
            )
        if lost := filled.intersection(self._lost):
            count = counted(len(lost), "label")
            warn(f"passed over {count} of rows that the table has lost")
        return answers

    def refuse_untold_work(self) -> None:
        """Raise unless each cell is one that the job sent out, or a label that it has been told."""
        self._find_rows()
        self._may_add = self._may_correct = True
        rows = self._rows
        self.take_lines(rows)
        lost = {id for line, id in self._lost.items() if line in self._filled}
        if count := len(self._faults) + len(self._news()) + len(lost - {*self._ledger.absent}):
            raise ValueError(f"it has {counted(count, 'label')} that this job has not been told")
        for place, name in enumerate(self._names):
            # Pandas, like a sheet in UTF-8, counts the rows in a first column.
            is_counter = place == 0 and sum(map(str.isdigit, {*self._cells[0]})) == len(rows)
            if place not in (self._id_at, *self._shared) and not is_counter:
                self.take_lines(rows, place)
                if self._faults or self._news():
                    raise ValueError(f"its column {name!r} is not this job's")
        strange = self._strange_cells()
        for line, row in enumerate(rows):
            if line in strange or (row < 0 and line not in self._lost):
                self._look_at(line, self._id_at)
                raise ValueError(f"{self._where}the row is not as this job sends it out")


def _read_as_missing(values: Iterable[Any]) -> list[str]:
    import pandas as pd

    words = [each for each in values if isinstance(each, str) and each.strip()]
    column = pd.read_csv(StringIO(pd.Series(words).to_csv(), newline=""), dtype=str)["0"]
    return list(compress(words, column.isna()))


def tell_frame(desk: Desk, frame: Any, terms: Terms) -> None:
    """Take the answers in a filled-in frame. The ids may be a pandas frame's index."""
    if is_pandas(frame, "DataFrame") and frame.index.name not in (None, *frame.columns):
        frame = frame.reset_index()
    if len(rows := Layout().read(frame)):
        desk.take(Sheet(desk, rows, terms).answers(), False)


def _read(desk: Desk, path: FilePath, terms: Terms) -> TextTable:
    names = [str(terms.id or "id"), str(terms.label or "label")]
    return read_table(
        path, names, terms.settings, lambda cell: bool(desk.ids.find(desk.id_keys.value(cell)))
    )


def tell_file(desk: Desk, path: FilePath, terms: Terms) -> list[str]:
    """Take the answers in a filled-in file, and return the reader's notes."""
    with blaming(path):
        text = _read(desk, path, terms)
        answers = Sheet(desk, text, terms).answers()
    desk.take(answers, terms.random)
    return text.notes


def refuse_untold_work(desk: Desk, path: Path, terms: Terms) -> None:
    """Raise ValueError unless the job knows all that a file holds."""
    text = _read(desk, path, terms)
    Sheet(desk, text, terms).refuse_untold_work()
    if not text.is_whole or (text.page.title and has_additions(path.read_bytes())):
        raise ValueError("it has a title, a footer, a comment, a formula or another worksheet")
