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
from .._support.types import AnyArray
from .document import Field, dump, grid_content, parse, rule_field, values
from .sql import Case, ColumnNames, Sql, SqlTable, label_literals

# Each rule's test, the outcome that matches and its label; then the label if no rule matches.
Chain = tuple[list[tuple[int, bool, int]], int]

# The built-in members that can leave Python, by their names in JSON.
_KINDS: dict[str, type["Hypothesis"]] = {}


class Hypothesis(ABC):
    """One member of a class: immutable, comparable with ``==``, hashable and picklable.

    ``str()`` reads as a rule, and so does ``repr()``, which is what a notebook shows.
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
            Members of the class's ``classes``.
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
        """One expression whose value is the predicted label, in SQLite, DuckDB and PostgreSQL.

        Parameters
        ----------
        columns : sequence or mapping, optional
            The columns' names in the database: all of them in order, or some by their name or
            position here. By default their own names, or ``"0"``, ``"1"``... if they have none.

        Returns
        -------
        str
            Where a cell that the rule reads is not of its column's type, its value is NULL, or the
            database raises an error.

        Raises
        ------
        TypeError
            If the hypothesis runs Python code, or a label or a category has no form in SQL.

        Examples
        --------
        >>> import sqlite3
        >>> H = Stumps(Grid({"age": [30]}), ["no", "yes"])
        >>> rule = H.minimize([[20], [40]], ["no", "yes"]).hypothesis
        >>> query = f"SELECT {rule.to_sql()} FROM (SELECT 41 AS age)"
        >>> sqlite3.connect(":memory:").execute(query).fetchall()
        [('yes',)]
        """
        self._require_built_in("SQL")
        table = SqlTable.named(self._sql_layout(), columns)
        return table.expression(self._sql(table))

    def to_json(self) -> str:
        """The hypothesis as versioned JSON, which `from_json` reads in every later release.

        Returns
        -------
        str

        Raises
        ------
        TypeError
            If the hypothesis runs Python code, or holds values of the caller's own types.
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
            If the text is no hypothesis. The message names the field that is wrong.
        """
        document = parse(text)
        return _KINDS[document["kind"].one_of(sorted(_KINDS))]._from_document(document)

    def _require_built_in(self, form: str) -> None:
        if _KINDS.get(self._json_kind) is not type(self):  # a subclass may predict in its own way
            raise TypeError(
                f"this {type(self).__name__} predicts by running Python code, so it has no {form} "
                "form. Members of the built-in classes that read columns have one; those of "
                "Enumerated, of stand-ins and of your own classes can only be pickled"
            )

    # A built-in member has a `_json_kind`, and gives the four methods below.

    def _sql_layout(self) -> Layout:
        """The columns that its SQL may read."""
        raise NotImplementedError

    def _sql(self, table: SqlTable) -> Sql:
        raise NotImplementedError

    def _json_content(self) -> dict[str, Any]:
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
        """A label as a printed rule shows it."""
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

    def _json_content(self) -> dict[str, Any]:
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
