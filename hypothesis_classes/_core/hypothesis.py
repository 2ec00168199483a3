"""What every hypothesis can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from reprlib import recursive_repr
from typing import Any, ClassVar, Self

import numpy as np

from .._data.grid import Grid
from .._data.labels import Labels
from .._data.rows import Layout, Rows
from .._support.types import AnyArray, Fields
from .document import Field, dump, grid_content, parse, rule_field, values
from .sql import Case, ColumnNames, Sql, SqlTable, label_literals

# Each rule's test, the outcome that matches and its label; then the label if no rule matches.
Chain = tuple[list[tuple[int, bool, int]], int]

# The built-in members that can leave Python, by their names in JSON.
_KINDS: dict[str, type["Hypothesis"]] = {}


class Hypothesis(ABC):
    """One element of a hypothesis class: a function from rows to labels.

    It is immutable, comparable with ``==``, hashable and picklable. ``str()`` puts it into words,
    and so does ``repr()``, which is what a notebook shows.
    """

    _json_kind: ClassVar[str] = ""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_json_kind" in vars(cls):
            _KINDS.setdefault(cls._json_kind, cls)
        # The dataclass decorator writes a repr unless it finds one in the class itself.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    @recursive_repr("")
    def _in_words(self) -> str:
        """``str(self)``, but empty on the way back in, where that only calls `repr`."""
        return str(self)

    def __repr__(self) -> str:
        if words := self._in_words():
            return words
        if not is_dataclass(self):
            return object.__repr__(self)
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
        return f"{type(self).__qualname__}({', '.join(shown)})"

    @abstractmethod
    def predict(self, X: Any) -> AnyArray:
        """Predict a label for each row.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows

        Returns
        -------
        ndarray of shape (rows,)
            Labels from the class's ``classes``.
        """

    @abstractmethod
    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        """Predict an index into ``classes`` for each row as its class encodes it."""

    def _regions(self, rows: AnyArray) -> AnyArray:
        """A small number for each encoded row: its leaf in a tree, or else its label's index."""
        return np.asarray(self.predict_encoded(rows), np.intp)

    def predict_row(self, row: AnyArray) -> int:
        """Predict an index into ``classes`` for one encoded row."""
        return int(self.predict_encoded(row[None])[0])

    def _predict_blocks(self, blocks: Iterable[AnyArray], labels: Labels) -> AnyArray:
        """The labels for encoded rows that come in blocks, of which there may be none."""
        indices = map(self.predict_encoded, blocks)
        return labels.decode(np.concatenate([np.empty(0, np.intp), *indices]))

    def _input(self, rows: Rows) -> Any:
        """Rows that are read already, in a form that `predict` takes."""
        return rows.as_table()

    def to_sql(self, columns: ColumnNames = None) -> str:
        """The hypothesis as one SQL expression, whose value is the predicted label.

        The same text runs in SQLite, DuckDB and PostgreSQL, and agrees with `predict` in each. It
        is tested on SQLite 3.40, DuckDB 2.0 and PostgreSQL 15. Where a cell that it reads is not
        of its column's type, such as 'E1' among numbers, it gives NULL or the database raises an
        error.

        Parameters
        ----------
        columns : sequence or mapping, optional
            The columns' names in the database: all of them in order, or some by their name or
            position here. By default they keep their own names. Columns without names are
            ``"0"``, ``"1"``..., as pandas writes them. Names are always quoted.

        Returns
        -------
        str

        Raises
        ------
        TypeError
            If the hypothesis runs Python code, as those of `Enumerated`, of stand-ins and of your
            own classes do. Also if a label or a category has no form in SQL: a tuple, an interval
            or another object, or a category of bytes that are not plain ASCII.
        ValueError
            If two names differ only in case, two labels would be one text, or a text has a NUL.

        Notes
        -----
        How the database must hold each kind of column:

        Missing values
            NULL, NaN and an unseen category fail every test, as in `predict`. Under `Halfspaces`
            a missing cell gives NULL.
        Numbers
            Any numeric type, or in SQLite and DuckDB their text. They are compared exactly,
            float32, ±inf and 64-bit integers included. 19.99 is written ``1999 / 1e2``, since
            SQLite misreads the last bit of some decimals. In SQLite, an integer that no float
            holds gives NULL, unless its column has a threshold beyond 2**53. `Halfspaces` rounds
            and clips as in `predict`, and its sum is exact for weights of any size.
        Booleans
            ``BOOLEAN``, 0 and 1, or ``true``, ``True`` and ``TRUE`` as text. PostgreSQL raises an
            error on a ``BOOLEAN`` under `Halfspaces`, or if the grid has no note that the column
            is Boolean, as when you gave its thresholds. Cast it to an integer there.
        Text
            It is compared exactly, padding included, unless a DuckDB column has a collation such
            as ``NOCASE``. The category "10" also matches the integer 10. Where loading has changed
            the spelling, as "007" to 7 or "yes" to true, the result is NULL. So it is where two
            categories, such as 1 and "1", are the same text.
        Dates
            A date or timestamp type, or ISO text such as ``2024-02-29``, ``2024-02-29 09:30`` or
            ``2024-02-29T09:30:00.5+01:00``, to the microsecond. No zone means UTC, whatever the
            connection's zone.
        Times of day
            ``TIME``, or text such as ``09:30:00``.
        Durations
            ``INTERVAL``, or in SQLite a real number of seconds. An integer, which pandas writes,
            has no known unit and gives NULL. Where the thresholds or ranges are plain numbers,
            the column must hold numbers too.
        Models' answers, for `Candidates`
            A cell gives its label if it is written as ``a``, ``a.``, ``(a)`` or ``**a**``, in any
            case and with any spaces around it. Any other cell gives NULL, or in free text comes
            out as it is. The expression grows with the labels, and DuckDB takes seconds to plan
            one with hundreds.

        Labels come out as text, numbers, Booleans (0 and 1 in SQLite) or bytes (a bit string in
        PostgreSQL). Labels of any other type, or of mixed types, come out as text.

        SQLite reads the quoted name of a column that the table lacks as a string. The expression
        then gives NULL, unless that name is also one of the column's categories.

        Examples
        --------
        >>> import sqlite3
        >>> H = Stumps(Grid({"age": [30]}), ["no", "yes"])
        >>> best = H.minimize([[20], [40]], ["no", "yes"]).hypothesis
        >>> query = f"SELECT {best.to_sql()} FROM (SELECT 41 AS age)"
        >>> sqlite3.connect(":memory:").execute(query).fetchall()
        [('yes',)]
        """
        self._require_built_in("SQL")
        table = SqlTable.named(self._sql_layout(), columns)
        return table.expression(self._sql(table))

    def to_json(self) -> str:
        """The hypothesis as one line of JSON, which `from_json` reads in every later release.

        Returns
        -------
        str

        Raises
        ------
        TypeError
            If the hypothesis runs Python code, or holds values of your own types, such as enums.

        Notes
        -----
        The document is an object with these fields:

        ``format``, ``version``
            ``"iwal-exact hypothesis"`` and 1, or 2 if a column has the note ``boolean``.
        ``kind``
            ``constant``, ``stump``, ``intervals``, ``threshold``, ``tree``, ``shallow tree``,
            ``box``, ``rule list``, ``scorecard``, ``halfspace`` or ``candidate``.
        ``classes``, ``names``
            The labels, and the columns' names or null.
        ``rule``
            The hypothesis's own fields. Labels, tests and columns are given by position, and a
            tree's split is ``[test, passed, failed]``.
        ``columns``
            The whole grid: each column's ``thresholds`` or ``categories``, and notes on its type.
        ``ranges``, ``levels``
            For a halfspace, how its columns are rounded.
        ``width``, ``answers``
            For a candidate, the number of models and how their answers are read.

        A value that JSON lacks names its type: ``{"date": "2024-02-29"}`` or ``{"float": "inf"}``.
        """
        self._require_built_in("JSON")
        return dump(self._json_kind, self._json_content())

    @staticmethod
    def from_json(text: str | bytes) -> "Hypothesis":
        """Read what `to_json` wrote. This runs no code from the text.

        Parameters
        ----------
        text : str or bytes

        Returns
        -------
        Hypothesis
            Equal to the one that was written.

        Raises
        ------
        ValueError
            If the text is no hypothesis, or is nested more than 100 levels deep. The message names
            the field that is wrong.
        """
        document = parse(text)
        return _KINDS[document["kind"].one_of(sorted(_KINDS))]._from_document(document)

    def _require_built_in(self, form: str) -> None:
        if _KINDS.get(self._json_kind) is not type(self):  # a subclass may predict in its own way
            raise TypeError(
                f"this {type(self).__name__} predicts by running Python code, so it has no {form} "
                "form. Hypotheses of the built-in classes that read columns have one; those of "
                "Enumerated, of stand-ins and of your own classes can only be pickled"
            )

    # A built-in member has a `_json_kind`, and gives the four methods below.

    def _sql_layout(self) -> Layout:
        """The columns that its SQL may read."""
        raise NotImplementedError

    def _sql(self, table: SqlTable) -> Sql:
        raise NotImplementedError

    def _json_content(self) -> Fields:
        raise NotImplementedError

    @classmethod
    def _from_document(cls, document: Field) -> Self:
        raise NotImplementedError


@dataclass(frozen=True)
class GridHypothesis(Hypothesis):
    """A hypothesis made of a grid's tests. Subclasses are frozen dataclasses.

    Attributes
    ----------
    grid : Grid
    labels
        Its class's ``labels``.
    """

    _two_labels: ClassVar[bool] = False
    _read_field = staticmethod(rule_field)

    grid: Grid = field(repr=False)
    labels: Labels = field(repr=False)

    def predict(self, X: Any) -> AnyArray:
        """Predict a label for each row of an array, a DataFrame or a list of rows."""
        blocks = self.grid._layout.read(X).blocks(self.grid.width)
        return self._predict_blocks(map(self.grid._encode, blocks), self.labels)

    def label_text(self, index: int) -> str:
        """A label as a printed hypothesis shows it."""
        return repr(self.labels.classes[index])

    def _tests_read(self) -> Sequence[int]:
        """Tests that include all on which the prediction depends."""
        return range(len(self.grid))

    def _thresholds_read(self) -> list[list[float]]:
        """For each column, thresholds that include all at which the prediction can change."""
        thresholds = self.grid.thresholds
        used: list[list[float]] = [[] for _ in thresholds]
        for column, within in map(self.grid._place, self._tests_read()):
            used[column] += thresholds[column][within : within + 1]  # none, for categories
        return used

    def _sql_layout(self) -> Layout:
        return self.grid._layout

    def _json_content(self) -> Fields:
        rule = {each.name: getattr(self, each.name) for each in fields(self)[2:]}
        return {"classes": values(self.labels.classes), "rule": rule, **grid_content(self.grid)}

    @classmethod
    def _from_document(cls, document: Field) -> Self:
        grid = document.grid()
        labels = document["classes"].labels()
        document["classes"].require(len(labels) == 2 or not cls._two_labels, "two labels")
        rule = document["rule"]
        parts = (cls._read_field(rule, each.name, grid, labels) for each in fields(cls)[2:])
        return cls(grid, labels, *parts)


class ChainHypothesis(GridHypothesis):
    """A decision list: a row gets the label of the first rule that it matches.

    Constants, stumps, thresholds, unions of intervals, boxes and rule lists are all such chains.
    """

    @abstractmethod
    def _chain(self) -> Chain: ...

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        rules, default = self._chain()
        predicted = np.full(len(rows), default)
        for test, outcome, label in reversed(rules):
            predicted = np.where(self.grid.passes(rows, test) == outcome, label, predicted)
        return predicted

    def predict_row(self, row: AnyArray) -> int:
        rules, default = self._chain()
        for test, outcome, label in rules:
            if self.grid._tests.passes(row, test) == outcome:
                return label
        return default

    def _tests_read(self) -> Sequence[int]:
        return [test for test, _, _ in self._chain()[0]]

    def _sql(self, table: SqlTable) -> Sql:
        labels = label_literals(self.labels.classes)
        rules, default = self._chain()
        branches = [
            (table.test(self.grid, test, outcome), labels[label]) for test, outcome, label in rules
        ]
        return Case(branches, labels[default])


@dataclass(frozen=True)
class Constant(ChainHypothesis):
    """Predicts one label everywhere."""

    _json_kind = "constant"

    label: int

    def _chain(self) -> Chain:
        return [], self.label

    def __str__(self) -> str:
        return f"always {self.label_text(self.label)}"
