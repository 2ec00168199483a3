"""Existing models, known only by their predictions."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .._core.hypothesis import Hypothesis
from .._data.cells import is_blank, object_array
from .._data.containers import typed_column
from .._data.labels import UNKNOWN, Labels, name_sequence
from .._data.rows import Layout, Rows
from .._support.checks import require_memory, whole_number
from .._support.types import AnyArray
from .answers import NO_ANSWER, Answers, distinct_answers
from .base import Listed


@dataclass(frozen=True)
class Candidate(Hypothesis):
    """Predicts the cell of a row at `index`."""

    index: int
    labels: Labels = field(repr=False)
    layout: Layout = field(repr=False)

    @property
    def name(self) -> Hashable:
        """Its column's name, or its index if the columns have none."""
        return self.index if self.layout.names is None else self.layout.names[self.index]

    def predict(self, X: Any) -> AnyArray:
        column = typed_column(self.layout.read(X).source, self.index).cells()
        if isinstance(self.labels, Answers):
            found = self.labels.find_answers(column)
            if found.min(initial=0) != UNKNOWN:
                return self.labels.decode(found)
            if self.labels.open_ended:  # new rows have new answers
                return object_array([NO_ANSWER if is_blank(cell) else cell for cell in column])
            row = int(np.argmin(found))
            raise self.labels.unknown(column[row], f"unknown prediction by {self} for row {row}")
        return self.labels.decode(self.labels.encode(column, f"column {self.index} of X"))

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return rows[:, self.index]

    def __str__(self) -> str:
        names = self.layout.names
        return f"candidate {self.index}" + ("" if names is None else f" ({names[self.index]})")


class Candidates(Listed):
    """A choice among `n` existing models: member i predicts ``x[i]``.

    A row holds the models' predictions. Among equal losses the lowest index wins.
    ``H[name]`` or ``H[index]`` gives a member. `from_predictions` makes the class from a table.

    Parameters
    ----------
    n : int
        The number of models.
    classes : sequence
        Two or more distinct labels.
    names : sequence, optional
        A name per model. With names, DataFrames, Series and dicts are matched by name.
    blanks : bool
        Whether a missing or empty cell is a model that gave no answer, and so is wrong.
    open_ended : bool
        Whether a true label may be outside `classes`, making every model wrong. Implies `blanks`.

    Examples
    --------
    >>> H = Candidates(2, ["cat", "dog"], names=["small", "large"])
    >>> print(H.minimize([["cat", "dog"], ["cat", "cat"]], ["dog", "cat"]).hypothesis)
    candidate 1 (large)
    """

    blanks = False
    open_ended = False

    def __init__(
        self,
        n: int,
        classes: Iterable[Any],
        *,
        names: Sequence[Hashable] | None = None,
        blanks: bool = False,
        open_ended: bool = False,
    ) -> None:
        self.blanks, self.open_ended = bool(blanks or open_ended), bool(open_ended)
        self.labels = Answers(classes, self.open_ended) if self.blanks else Labels(classes)
        self.n = whole_number("n", n, 1)
        require_memory(24 * self.n, f"a class of {self.n} candidates", "lower n")
        self.names = name_sequence(names, "names")
        if self.names is not None and not len(set(self.names)) == len(self.names) == self.n:
            raise ValueError(f"names must be {self.n} distinct names")

    @classmethod
    def from_predictions(cls, frame: Any, classes: Iterable[Any] | None = None) -> Self:
        """Make the class from a table with one column of answers for each model.

        Answers are compared exactly, and may differ from row to row, as free text does. A missing
        or empty cell is a model that gave no answer, which counts as wrong.

        Parameters
        ----------
        frame : DataFrame, array of shape (rows, models), or list of rows
            Its column names become the models' names.
        classes : sequence, optional
            All the possible labels, so that any other is refused. By default they are the table's
            answers, and any other true label makes every model wrong on its row.

        Examples
        --------
        >>> answers = [{"small": "Rome", "large": "Paris"}, {"small": None, "large": "7"}]
        >>> H = Candidates.from_predictions(answers)
        >>> found = H.minimize(answers, ["Paris", "8"])
        >>> print(found.hypothesis, found.loss)
        candidate 1 (large) 1
        """
        rows = Layout().read(frame)
        if not (len(rows) and rows.width):
            raise ValueError("the table of predictions is empty")
        if classes is not None:
            made = cls(rows.width, classes, names=rows.names, blanks=True)
            made._check(rows)
            return made
        answers = distinct_answers(rows)
        if not answers:
            raise ValueError("every cell in the table of predictions is blank")
        return cls(rows.width, answers, names=rows.names, open_ended=True)

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in order."""
        return self.labels.named if isinstance(self.labels, Answers) else self.labels.classes

    def _arguments(self) -> dict[str, Any]:
        return {name: value for name, value in super()._arguments().items() if value is not False}

    def __repr__(self) -> str:
        if not self.blanks:
            return super().__repr__()
        return f"Candidates({self.n} models, classes={self.labels!r})"

    @property
    def _names(self) -> Sequence[Hashable]:
        return range(self.n) if self.names is None else self.names

    @property
    def size(self) -> int:
        """The number of models."""
        return self.n

    def _member(self, index: int) -> Hypothesis:
        return Candidate(index, self.labels, self._layout)

    def __iter__(self) -> Iterator[Hypothesis]:
        return map(self._member, range(self.n))

    @property
    def _layout(self) -> Layout:
        return Layout(self.n, self.names)

    def _encode(self, rows: Rows) -> AnyArray:
        find = self.labels.find_answers if isinstance(self.labels, Answers) else self.labels.find
        if rows.columnar:
            listed = [column.dictionary() for column in rows.columns()]
            found = np.stack([d.spread(find(d.cells)) for d in listed], axis=1)
        else:
            found = find(rows.values())
        if found.min(initial=0) == UNKNOWN:
            row, column = np.argwhere(found == UNKNOWN)[0].tolist()
            name = column if rows.names is None else rows.names[column]
            where = f"unknown prediction in row {rows.start + row}, column {name!r}"
            raise self.labels.unknown(rows.part(row, row + 1).values()[0, column], where)
        return found

    def _check(self, rows: Rows) -> None:
        for block in rows.blocks(self.n):
            if not (block.numeric and self.labels.surely_holds(block.values())):
                self._encode(block)

    def _surely_holds(self, model: object) -> bool:
        return isinstance(model, Candidate) and model == self._member(model.index)
