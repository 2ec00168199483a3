"""Existing models, known only by their predictions."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, cast

import numpy as np

from .._core.document import Field, values
from .._core.hypothesis import Hypothesis
from .._core.sql import Sql, SqlTable
from .._data.cells import as_objects
from .._data.containers import items_of, typed_column
from .._data.labels import UNKNOWN, Labels, name_sequence
from .._data.names import quoted
from .._data.rows import Layout, Rows
from .._support.checks import require_memory, whole_number
from .._support.types import AnyArray, Fields
from .answers import AnswerLabels
from .base import Listed
from .sql import answer
from .vocabulary import find_strays, infer_vocabulary

# The encoded answers, a copy of those that count, and the oracle's comparisons.
_BYTES_PER_CELL = 12
_FEW_CELLS = 2**20


def _named(labels: Labels) -> tuple[Any, ...]:
    """The classes, without those that stand for another answer or for none."""
    return getattr(labels, "named", labels.classes)


@dataclass(frozen=True)
class Candidate(Hypothesis):
    """Predicts the cell of a row at `index`."""

    _json_kind = "candidate"

    index: int
    labels: Labels
    layout: Layout

    @property
    def name(self) -> Hashable:
        """Its column's name, or its index if the columns have none."""
        return self.layout.names[self.index] if self.layout.names else self.index

    def predict(self, X: Any) -> AnyArray:
        labels = self.labels
        column = typed_column(self.layout.read(X).source, self.index).cells()
        if not isinstance(labels, AnswerLabels):
            return labels.decode(labels.encode(column, f"column {self.index} of X"))
        found = labels.find_answers(column)
        known = found != UNKNOWN
        if known.all():
            return labels.decode(found)
        answers = as_objects(column)  # new rows may have new answers
        answers[known] = labels.decode(found[known])
        return answers

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return rows[:, self.index]

    def _sql_layout(self) -> Layout:
        return self.layout

    def _sql(self, table: SqlTable) -> Sql:
        return answer(table.cell(self.index), self.labels)

    def _json_content(self) -> Fields:
        labels = self.labels
        answers = None
        if isinstance(labels, AnswerLabels):
            answers = {"open_ended": labels.open_ended, "strays": values(labels.strays)}
        return {
            "classes": values(_named(labels)),
            "rule": {"index": self.index},
            "names": values(self.layout.names),
            "width": self.layout.width,
            "answers": answers,
        }

    @classmethod
    def _from_document(cls, document: Field) -> Self:
        answers = document["answers"]
        make: Any = Labels
        if answers.content is not None:
            strays = answers["strays"].each(Field.value)
            make = partial(AnswerLabels, open_ended=answers["open_ended"].flag(), strays=strays)
        labels = document["classes"].labels(make)
        width = document["width"].whole(1, sys.maxsize)
        layout = Layout(width, document["names"].names(width))
        return cls(document["rule"]["index"].whole(0, width - 1), labels, layout)

    def __str__(self) -> str:
        return f"candidate {self.index}" + (f" ({self.name})" if self.layout.names else "")


class Candidates(Listed):
    """A choice among `n` existing models that are known only by their predictions.

    A row holds each model's prediction, and hypothesis i predicts ``x[i]``. Among equal losses
    the lowest index wins. ``H[name]`` or ``H[index]`` gives a hypothesis; a name comes before an
    index. `from_predictions` makes the class from a table.

    Parameters
    ----------
    n : int
        The number of models.
    classes : sequence
        The possible labels: two or more.
    names : sequence, optional
        A name per model. With names, DataFrames, Series and dicts are matched by name.
    blanks : bool, default False
        Whether a missing or empty cell is a model that gave no answer, and so is wrong.
    open_ended : bool, default False
        Whether a true label may be outside `classes`, making every model wrong. Implies `blanks`.
    strays : sequence, optional
        Answers outside `classes`, such as "no idea", that count as no answer. Implies `blanks`.

    Notes
    -----
    A table that must be held whole takes 12 bytes an answer, and `ClassTooLargeError` is raised
    if that does not fit.

    Examples
    --------
    >>> H = Candidates(2, ["cat", "dog"], names=["small", "large"])
    >>> print(H.minimize([["cat", "dog"], ["cat", "cat"]], ["dog", "cat"]).hypothesis)
    candidate 1 (large)
    """

    blanks = False
    open_ended = False
    strays: tuple[Any, ...] = ()

    def __init__(
        self,
        n: int,
        classes: Iterable[Any],
        *,
        names: Sequence[Hashable] | None = None,
        blanks: bool = False,
        open_ended: bool = False,
        strays: Iterable[Any] = (),
    ):
        self.strays = tuple(items_of(strays, "strays"))
        self.open_ended = bool(open_ended)
        self.blanks = bool(blanks or open_ended or self.strays)
        self.labels = (
            AnswerLabels(classes, self.open_ended, self.strays) if self.blanks else Labels(classes)
        )
        self.n = whole_number("n", n, 1)
        require_memory(24 * self.n, f"a class of {self.n} candidates", "lower n")
        self.names = name_sequence(names, "names", self.n)

    @classmethod
    def from_predictions(cls, frame: Any, classes: Iterable[Any] | None = None) -> Self:
        """Make the class from a table with one column of answers for each model.

        Two answers, or an answer and a label, match whatever their case, spacing, Unicode form or
        type, and however a number or a date is written. Thousands' commas are ignored too, and so
        are the brackets, quotes, asterisks and full stop around an answer: "(A)", "**a**" and "A."
        are one. A blank is a wrong answer.

        Parameters
        ----------
        frame : DataFrame, array of shape (rows, models), or list of rows
            Its column names become the models' names.
        classes : sequence, optional
            All the possible labels, so that any other true label is refused. A model's other
            answers are wrong, on up to 10% of the rows; more are refused. By default the labels
            are read from the table.

        Raises
        ------
        ValueError
            If a model's answers are written in another way than the rest, so that its right
            answers would count as wrong.
        ClassTooLargeError
            If the distinct answers do not fit in memory, at 800 bytes each.

        Notes
        -----
        **Reading the labels from the table.** The answers are a *closed set* if those that recur
        make up 90% of a typical model's, and are few: up to 30 with 3 rows for each, or any number
        of words with 20 rows for each. The labels are then the answers given more than once. Any
        other answer is wrong, and any other true label is refused. Otherwise the answers are *free
        text*. All of them are labels, and any other true label makes every model wrong on its row.

        **A model is refused**, by name, if under 2% of its answers are a typical model's too. In a
        closed set it is also refused if over 1% add to a label or cut it short ("Answer: B",
        "yes!", "pos"), in a form that at most half of the models, rounded up, use. Forms such as
        "a" and "A" that every model uses freely may be two labels, so they need `classes`.

        **Styles are never merged.** "$106" and "106" may be one answer or two. So a table is
        refused if, on over 0.5% of up to 2,000 sampled rows, two models' answers differ only in
        spaces, punctuation, accents, a number's separators, a currency sign or a unit; or in free
        text, by added words of which one recurs. "$106" and "€106", or "1,5" and "15", simply
        differ. To take free text as it is, use ``Candidates(n, answers, open_ended=True)``.

        A pool likewise refuses a new label that differs only in such marks or a unit from an
        answer on its row. Write it as that answer is, or if the two really differ, give the label
        "(an answer that no model gave)".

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
        make = partial(cls, rows.width, names=rows.names, blanks=True)
        if classes is None:
            named, open_ended, strays = infer_vocabulary(rows)
            return make(named, open_ended=open_ended, strays=strays)
        made = make(classes)
        with suppress(ValueError):  # most tables have no strays, which is quicker to see
            made._check(rows)
            return made
        made = make(made.classes, strays=find_strays(rows, cast(AnswerLabels, made.labels)))
        made._check(rows)
        return made

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in order."""
        return _named(self.labels)

    def _arguments(self) -> Fields:
        given = super()._arguments().items()
        return {name: value for name, value in given if value or name == "names"}

    def __repr__(self) -> str:
        if not self.blanks:
            return super().__repr__()
        return f"Candidates({self.n} models, classes={self.labels!r})"

    @property
    def _names(self) -> Sequence[Hashable]:
        return self.names or range(self.n)

    def _member(self, index: int) -> Hypothesis:
        return Candidate(index, self.labels, self._layout)

    @property
    def _layout(self) -> Layout:
        return Layout(self.n, self.names)

    def _encode(self, rows: Rows) -> AnyArray:
        n_models = self.n
        if len(rows) * n_models <= _FEW_CELLS:  # as for the one row of an `ask`
            return self._encode_block(rows)
        what = f"a table of {len(rows):,} rows and {n_models:,} models"
        require_memory(_BYTES_PER_CELL * len(rows) * n_models, what, "pass fewer rows or models")
        return np.concatenate([self._encode_block(block) for block in self._blocks(rows)])

    def _encode_block(self, rows: Rows) -> AnyArray:
        find = getattr(self.labels, "find_answers", self.labels.find)
        if rows.columnar:
            listed = [column.dictionary() for column in rows.columns()]
            found = np.stack([d.spread(find(d.cells)) for d in listed], axis=1)
        else:
            found = find(rows.values())
        if found.min(initial=0) == UNKNOWN:
            row, column = np.argwhere(found == UNKNOWN)[0].tolist()
            name = quoted(rows.names, column)
            where = f"unknown prediction in row {rows.start + row}, column {name}"
            raise self.labels.unknown(rows.part(row, row + 1).values()[0, column], where)
        return found

    def _check(self, rows: Rows) -> None:
        for block in rows.blocks(self.n):
            if not (block.numeric and self.labels.surely_holds(block.values())):
                self._encode(block)

    def _surely_holds(self, model: object) -> bool:
        return isinstance(model, Candidate) and model == self._member(model.index)
