"""A job's table: where it is, how it was read at the start, and reading it so again."""

import os
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from hypothesis_classes._data import folded, object_array
from hypothesis_classes._support import AnyArray

from ..._sheets import CsvError, CsvSettings, TextTable, TypedTable, read_table
from ..._sheets.settings import listed, shown
from ..._sheets.text import clean, text_of
from ..._sheets.typed_table import Form

if TYPE_CHECKING:
    import pandas as pd


def command(name: str, *words: object) -> str:
    """A command to advise, as it is typed in a shell."""
    return shlex.join(["iwal-exact", name, *map(str, words)])


def is_label_name(name: str) -> bool:
    """Whether a column is named like the one that people fill in."""
    return bool(re.fullmatch(r"(.*[ _.-])?labels?(_*|[ _.-]?\(?\d+\)?)", folded(name)))


def _ids(text: TextTable, name: str) -> AnyArray:
    first: dict[str, int] = {}
    for row, id in enumerate(map(clean, text.stored(name))):
        if not id:
            raise CsvError(f"{text.place(row, name)} has no id in column {shown(name)}")
        if first.setdefault(id, row) != row:
            raise CsvError(
                f"{text.place(first[id], name)} and {text.place(row, name)} both have the id "
                f"{shown(id)} in column {shown(name)}: ids must be distinct"
            )
    return object_array(list(first))


class Source(Struct):
    """What a checkpoint keeps for the command. It is stored, so a new field needs a default."""

    reading: CsvSettings
    path: str = ""  # from the job's folder, so that the two can move together
    absolute_path: str = ""
    id: str | None = None
    features: dict[str, Form] = {}
    models: list[str] = []
    no_answer: list[str] = []  # folded words that are blanks among the models' answers
    hidden: list[str] = []  # columns of labels, which sheets do not show
    sent: list[str] = []  # the ids of rows that are known to have been on a sheet

    def find(self, job: Path) -> Path:
        """The table's file: as near to the job as it was, or else just where it was."""
        places = dict.fromkeys(
            [os.path.normpath(job.resolve().parent / self.path), self.absolute_path]
        )
        for place in filter(os.path.isfile, places):
            return Path(place)
        raise FileNotFoundError(
            f"the job's table is missing: it is not at {' or '.join(places)}. "
            f"Put it back, or say where it is with: {command('update', job)} TABLE"
        )

    @property
    def columns(self) -> list[str]:
        """Those that the job cannot do without."""
        return [*filter(None, [self.id]), *self.features, *self.models]

    def text(self, path: Path, padded: bool = False) -> TextTable:
        """The cells of the table's file."""
        return read_table(path, self.columns[:2], replace(self.reading, padded=padded))


@dataclass
class Table:
    """A job's file, which is read when it is first needed."""

    source: Source
    path: Path

    @cached_property
    def text(self) -> TextTable:
        """Its cells, as written."""
        return self.source.text(self.path)

    @cached_property
    def X(self) -> "pd.DataFrame":
        """Every column, in the file's order; as text, those that only people read.

        No guess is made afresh about what a column holds.
        """
        import pandas as pd

        source = self.source
        reading = source.reading
        text = self.text
        if lost := [name for name in source.columns if len(text.matching(name)) != 1]:
            raise CsvError(f"it lacks the job's column{'s' * (len(lost) > 1)} {listed(lost)}")
        # The options that chose the columns may name one that has gone since.
        categorical = tuple(filter(text.matching, reading.categorical))
        ignore = tuple(filter(text.matching, reading.ignore))
        typed = TypedTable(text, replace(reading, categorical=categorical, ignore=ignore, keep=()))
        known = {text.matching(name)[0]: name for name in source.columns}
        blanks = {"", *reading.blanks(set(source.no_answer))}
        columns = {}
        for found in text.names:
            name = known.get(found, found)
            if name == source.id:
                cells = _ids(text, found)
            elif name in source.features:
                cells = typed.recall(found, source.features[name])
            elif name in source.models:
                cells = text.cells(
                    found, lambda c: None if folded(text_of(c)) in blanks else text_of(c)
                )
            elif folded(name) in map(folded, source.hidden) or is_label_name(name):
                continue
            else:
                cells = text.cells(found, lambda cell: clean(cell) or None)
            columns[name] = pd.Series(cells, dtype=cells.dtype, copy=False)
        return pd.DataFrame(columns, copy=False)
