"""A job's table: where it is, how it was read at the start, and reading it so again."""

import contextlib
import dataclasses
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import msgspec

from hypothesis_classes._data import folded, object_array
from hypothesis_classes._support import AnyArray

from ..._sheets import CsvError, CsvSettings, TextTable, TypedTable, read_table
from ..._sheets.settings import blaming, listed, shown
from ..._sheets.text import clean
from ..._sheets.typed_table import Form

if TYPE_CHECKING:
    import pandas as pd


class Source(msgspec.Struct, kw_only=True):
    """What a checkpoint keeps for the command. It is stored, so a new field needs a default."""

    path: str = ""  # from the job's folder, so that the two can move together
    absolute_path: str = ""
    reading: dict[str, Any] = {}  # the fields of CsvSettings
    id: str | None = None
    features: dict[str, Form] = {}
    models: list[str] = []
    hidden: list[str] = []  # columns of labels, which sheets do not show
    sent: list[str] = []  # the ids of pending rows that are known to have been on a sheet

    @classmethod
    def of(cls, stored: Any) -> Self:
        return msgspec.convert(stored, cls)

    def stored(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    @property
    def settings(self) -> CsvSettings:
        fields = {k: tuple(v) if isinstance(v, list) else v for k, v in self.reading.items()}
        fields["skip_lines"] = tuple(range(*ends) for ends in self.reading.get("skip_lines", ()))
        return CsvSettings(**fields)  # type: ignore[arg-type]

    def remember(self, job: Path, table: Path, settings: CsvSettings) -> None:
        """Note where the table is, and the options with which it is read."""
        self.path = self.absolute_path = os.path.abspath(table)
        with contextlib.suppress(ValueError):  # on another drive
            near = table.parent.resolve() / table.name
            self.path = Path(os.path.relpath(near, job.resolve().parent)).as_posix()
        skipped = [[part.start, part.stop] for part in settings.skip_lines]
        self.reading = dataclasses.asdict(settings) | {"skip_lines": skipped}

    def places(self, job: Path) -> list[Path]:
        """Where the table may be: as near to the job as it was, or just where it was."""
        near = Path(os.path.normpath(job.resolve().parent / self.path))
        return list(dict.fromkeys([near, Path(self.absolute_path)]))

    def find(self, job: Path) -> Path:
        """The table's file."""
        if found := next(filter(Path.is_file, self.places(job)), None):
            return found
        raise FileNotFoundError(
            f"the job's table is missing: it is not at {' or '.join(map(str, self.places(job)))}. "
            f"Put it back, or say where it is with: {command('update', job)} TABLE"
        )


class Table(NamedTuple):
    """A table that has been read. `X` also has, as text, the columns that only people read."""

    path: Path
    text: TextTable
    X: "pd.DataFrame"


def command(name: str, *words: object) -> str:
    """A command to advise, as it is typed in a shell."""
    return shlex.join(["iwal-exact", name, *map(str, words)])


def _ids(text: TextTable, name: str) -> AnyArray:
    ids, first = list(map(clean, text.cells(name))), dict[str, int]()
    for row, id in enumerate(ids):
        if not id:
            raise CsvError(f"{text.place(row, name)} has no id in column {shown(name)}")
        if first.setdefault(id, row) != row:
            raise CsvError(
                f"{text.place(first[id], name)} and {text.place(row, name)} both have the id "
                f"{shown(id)} in column {shown(name)}: ids must be distinct"
            )
    return object_array(ids)


def _words(cells: Iterable[str], missing: Iterable[str] = ()) -> AnyArray:
    if absent := set(map(folded, missing)):
        cells = ("" if folded(cell) in absent else cell for cell in cells)
    return object_array([cell if cell.strip() else None for cell in cells])


def frame_of(typed: TypedTable, source: Source) -> "pd.DataFrame":
    """Every column, in the file's order. No guess is made afresh about what a column holds."""
    import pandas as pd

    text, missing = typed.text, source.settings.missing
    wanted = [*filter(None, [source.id]), *source.features, *source.models]
    lost = [name for name in wanted if len(text.matching(name)) != 1]
    if lost:
        raise CsvError(f"it lacks the job's column{'s' * (len(lost) > 1)} {listed(lost)}")
    known, columns = {text.matching(name)[0]: name for name in wanted}, dict[str, Any]()
    hidden = set(map(folded, source.hidden))
    for found in text.names:
        name = known.get(found, found)
        if name == source.id:
            columns[name] = _ids(text, found)
        elif name in source.features:
            values = typed.recall(found, source.features[name])
            columns[name] = pd.Categorical(values) if values.dtype == object else values
        elif name in source.models:
            columns[name] = _words(text.cells(found), missing)
        elif folded(name) not in hidden and not is_label_name(name):
            columns[name] = _words(text.cells(found))
    return pd.DataFrame({name: pd.Series(v, dtype=v.dtype) for name, v in columns.items()})


def is_label_name(name: str) -> bool:
    """Whether a column is named like the one that people fill in."""
    return bool(re.fullmatch(r"(.*[ _.-])?labels?(_*|[ _.-]?\(?\d+\)?)", folded(name)))


def read_source(path: Path, source: Source) -> Table:
    """Read the table as it was read at the start."""
    names = [*filter(None, [source.id]), *source.features, *source.models][:2]
    with blaming(path):
        text = read_table(path, names, source.settings)
        # Options that chose the columns have done their work, and may name one that has gone.
        as_written = [name for name in source.settings.categorical if text.matching(name)]
        settings = dataclasses.replace(
            source.settings, ignore=(), keep=(), categorical=tuple(as_written)
        )
        typed = TypedTable(text, settings)
        typed.ignored = {*source.settings.ignore} & {*text.names}
        return Table(path, text, frame_of(typed, source))
