"""Checking a caller's answers against the ledger, before anything changes."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from hypothesis_classes._data import is_blank, is_pandas, label_sequence, plain
from hypothesis_classes._support import AnyArray, Codes, IntArray

from .ledger import ABANDONED, Ledger
from .sheets import Spellings
from .table import PoolTable

Purpose: TypeAlias = Literal["tell", "correct", "add_labels"]


class Answers(NamedTuple):
    """Distinct rows, and a label index or `ABANDONED` for each."""

    rows: IntArray
    labels: Codes


def checked_positions(rows: Any, n_rows: int) -> IntArray:
    """One position or a sequence of them, as an array."""
    values = label_sequence([rows] if np.isscalar(rows) else rows, "rows")
    for value in values.tolist() if values.dtype.kind not in "iu" else ():
        if type(plain(value)) is not int:
            raise TypeError(f"rows must be positions in X, such as batch.rows; got {value!r}")
    outside = values[(values < 0) | (values >= n_rows)] if len(values) else values
    if len(outside):
        raise ValueError(f"rows holds {outside[0]}, but X has the positions 0 to {n_rows - 1}")
    return values.astype(np.int64)


def _reorders(labels: Any, rows: list[int]) -> bool:
    """Whether labels come with an index of their own that holds the rows in another order."""
    index = labels.index.tolist() if is_pandas(labels, "Series") else rows
    return index != rows and index != list(range(len(index))) and set(index) == set(rows)


class Checker:
    """Gathers answers, and then raises one error that names every bad one by its id."""

    def __init__(self, table: PoolTable, ledger: Ledger, purpose: Purpose) -> None:
        self._table, self._ledger, self._purpose = table, ledger, purpose
        self._answers: dict[int, int] = {}
        self._faults: list[str] = []

    def by_position(self, rows: Any, labels: Any) -> Answers:
        """Labels exactly as the class has them."""
        positions = checked_positions(rows, len(self._table))
        cells = [labels] if np.isscalar(rows) else label_sequence(labels, "labels")
        if len(cells) != len(positions):
            raise ValueError(f"labels has {len(cells)} entries for {len(positions)} rows")
        if _reorders(labels, positions.tolist()):
            raise ValueError(
                "the index of labels holds these rows in another order: pass labels.index as the "
                "rows, or labels.to_numpy() to match by position"
            )
        for row, cell in zip(positions.tolist(), cells, strict=True):
            self._take(row, cell, lambda _: [])
        return self._finish()

    def by_id(self, ids: AnyArray, cells: AnyArray) -> Answers:
        """Ids and labels as a spreadsheet may have respelled them."""
        asked = self._ledger.rows
        rows = Spellings(self._table.ids_at(asked).tolist())
        classes = Spellings(self._table.H.classes)
        for line, (id, cell) in enumerate(zip(ids, cells, strict=True), 1):
            found = [] if is_blank(id) else rows.find(id)
            if len(found) == 1:
                self._take(int(asked[found[0]]), cell, classes.find)
            elif is_blank(id) and not is_blank(cell):
                self._faults.append(f"row {line} of the sheet has a label but no id")
            elif not is_blank(cell):
                why = "several rows could have" if found else "no row that was asked about has"
                self._faults.append(f"id {plain(id)!r}: {why} this id; is it read as text?")
        return self._finish()

    def _take(self, row: int, cell: Any, respelled: Callable[[Any], list[int]]) -> None:
        labels = self._table.H.labels
        try:
            label = self._label(cell, [] if is_blank(cell) else respelled(cell))
        except ValueError as error:
            if not is_blank(cell):
                self._fault(row, str(error))
            return
        entry = int(self._ledger.entry_of[row])
        before = ABANDONED if entry < 0 else int(self._ledger.labels[entry])
        if self._answers.setdefault(row, label) != label:
            self._fault(row, "it is given two different labels")
        elif self._purpose == "correct" and before < 0:
            self._fault(row, "it has no label to correct")
        elif self._purpose == "tell" and entry < 0:
            self._fault(row, "it was never asked about; add_labels takes labels that you hold")
        elif self._purpose != "correct" and before >= 0 and before != label:
            self._fault(row, f"it has the label {labels.classes[before]!r}; correct changes one")

    def _label(self, cell: Any, near: list[int]) -> int:
        """The index of a cell's label, given those of the labels that it looks like."""
        labels, text = self._table.H.labels, isinstance(cell, str)
        if not near:
            retyped = isinstance(labels.classes[0], str) and not text
            return labels.index(cell, "unknown label" + " (is it read as text?)" * retyped)
        for index in near:
            if text and labels.classes[index] in (cell, cell.strip()):
                return index
        # Where any text can be the true answer, "Paris" may be meant to differ from "paris".
        if len(near) > 1 or (text and getattr(labels, "open_ended", False)):
            alike = " or ".join(repr(labels.classes[index]) for index in near)
            raise ValueError(f"{plain(cell)!r} may mean {alike}; retype it, or insist with tell")
        return near[0]

    def _fault(self, row: int, what: str) -> None:
        self._faults.append(f"id {self._table.ids_at(np.array([row])).tolist()[0]!r}: {what}")

    def _finish(self) -> Answers:
        if self._faults:
            count = f"{len(self._faults)} bad answer{'s' * (len(self._faults) > 1)}"
            raise ValueError("\n  ".join([f"{count}, so none was taken:", *self._faults]))
        rows = np.fromiter(self._answers, np.int64, len(self._answers))
        labels = np.fromiter(self._answers.values(), np.int32, len(rows))
        entries = self._ledger.entry_of[rows]
        new = entries < 0
        new[~new] = self._ledger.labels[entries[~new]] != labels[~new]
        return Answers(rows[new], labels[new])
