"""Checking a caller's answers against the ledger, before anything changes."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from hypothesis_classes._data import (
    Matcher,
    is_blank,
    is_column,
    is_pandas,
    label_sequence,
    object_array,
    plain,
    spelling,
)

from ..._sheets.settings import counted
from ..ledger import ABANDONED, PENDING, Answers, Ledger
from ..table import PoolTable

Purpose = Literal["tell", "correct", "add_labels", "discard", "retract"]
UNSET: Any = type("Unset", (), {"__repr__": lambda _: "..."})()
UNASKED = -3  # in place of a label index
_MOST_FAULTS_SHOWN = 50


class Checker:
    """Gathers answers, and then raises one error that names every bad one."""

    def __init__(self, table: PoolTable, ledger: Ledger, purpose: Purpose):
        self._table = table
        self._ids = table.ids
        self._ledger = ledger
        self._purpose = purpose
        # How messages name a row, and advise a method's call. A file has other words for both.
        self._name: Callable[[int], str] = table.ids.name
        self._advice: Callable[..., str] = table.ids.call
        self._where = ""  # the line or cell of a sheet that is being checked
        self._labels: dict[int, int] = {}
        self._texts: dict[int, Any] = {}
        self._faults: list[str] = []
        self._may_add = purpose != "tell"
        self._may_correct = purpose == "correct"

    def arguments(self, rows: Any, labels: Any, by_id: bool | None) -> Answers:
        """The answers in a call's arguments. Without labels, `rows` maps each row to its own."""
        ids = self._ids
        if labels is UNSET:
            if isinstance(rows, Mapping):
                by_id = ids.are_keys_ids(list(rows), by_id)
                labels = list(rows.values())
                rows = list(rows)
            elif is_pandas(rows, "Series"):
                if ids.look_like_positions:
                    by_id = ids.are_keys_ids(rows.index.tolist(), by_id)
                labels = rows.to_numpy(object)
                rows = rows.index
            else:
                raise TypeError("give labels as well, or one mapping from each row to its label")
        if self._is_one_key(rows):
            keys = object_array([rows])
            cells = object_array([labels])
        else:
            keys = label_sequence(rows, "rows")
            has_labels = self._purpose not in ("discard", "retract")
            cells = label_sequence(labels, "labels") if has_labels else np.zeros(len(keys))
        if len(cells) != len(keys):
            raise ValueError(f"labels has {len(cells)} entries for {len(keys)} rows")
        if by_id and ids.values is None and keys.dtype.kind in "iu":
            positions = ids.positions(rows, keys)  # which then are the ids
        elif by_id or ids.are_meant(keys):
            pairs = zip(keys, cells, strict=True)
            positions = np.array([self.find(ids.matcher, *pair) for pair in pairs], np.int64)
        else:
            positions = ids.positions(rows, keys)
            if by_id is None:
                asked = None if self._purpose == "add_labels" else ~self._ledger.unasked
                ids.refuse_ambiguous(rows, positions, asked)
        if not self._faults and (positions >= 0).all():
            ids.check_labels(rows, labels, positions)
        for row, cell in zip(positions.tolist(), cells, strict=True):
            if row >= 0:
                self.take(row, cell)
        if self._faults and not by_id and ids.look_like_positions:
            last = min(len(self._faults), _MOST_FAULTS_SHOWN) - 1
            self._faults[last] += "\n  The rows were taken as positions; for ids pass by_id=True."
        return self.finish()

    def _is_one_key(self, rows: Any) -> bool:
        """Whether an argument names one row: a number, a text, a date, or a tuple that is an id."""
        if isinstance(rows, tuple) and isinstance(self._ids.matcher.values[0], tuple):
            return bool(self._ids.matcher.find(rows))
        return isinstance(rows, (str, bytes)) or not (is_column(rows) or hasattr(rows, "__iter__"))

    def find(self, ids: Matcher, id: Any, label: Any, intact: bool = True) -> int:
        """The place of an id among the `ids`, or −1. A bad id is a fault only beside a label."""
        try:
            if is_blank(id):
                raise ValueError("there is a label but no id")
            return ids.index(id, "id", intact)
        except ValueError as error:
            if not is_blank(label):
                lost = ": its row left X in an update" * (plain(id) in self._ledger.absent)
                self._faults.append(f"{self._where}{error}{lost}")
            return -1

    def _before(self, row: int) -> int:
        """A row's label index so far, `PENDING`, `ABANDONED` or `UNASKED`."""
        entry = self._ledger.entry_of[row]
        return UNASKED if entry < 0 else int(self._ledger.labels[entry])

    def take(self, row: int, cell: Any) -> None:
        """Check one row's label."""
        before = self._before(row)
        if self._purpose == "discard":
            if before not in (PENDING, ABANDONED):
                self.fault(row, "it is not pending")
            self._labels[row] = ABANDONED
        elif self._purpose == "retract":
            if before in (UNASKED, ABANDONED):
                self.fault(row, "it has no label to take back")
            self._labels[row] = PENDING
        elif not is_blank(cell):
            self._take_label(row, cell, before)
        elif self._purpose == "correct" and before >= 0:
            retract = self._advice("retract", row)
            self.fault(row, f"the new label is blank; to take the old one back, {retract}")

    def _take_label(self, row: int, cell: Any, before: int) -> None:
        H = self._table.H
        labels = H.labels
        try:
            label = labels.match(cell)
            if before != label == len(H.classes):  # a new label that no model gave
                labels.refuse_restyled(cell, self._table.encoded[row])  # type: ignore[attr-defined]
        except ValueError as error:
            self.fault(row, str(error))
            return
        is_text = label == len(H.classes)
        shown = plain(cell) if is_text else labels.classes[label]
        first_text = self._texts.setdefault(row, shown) if is_text else shown
        if self._labels.setdefault(row, label) != label or spelling(first_text) != spelling(shown):
            self.fault(row, "it is given two different labels")
        elif before == UNASKED and not self._may_add:
            advice = self._advice("add_labels", row, shown)
            self.fault(row, f"it was never asked about; for a label that you hold, {advice}")
        elif before < 0:
            if self._purpose == "correct":
                advice = self._advice("add_labels" if before == UNASKED else "tell", row, shown)
                self.fault(row, f"it has no label to correct; {advice}")
        elif not self._may_correct and self._changes(row):
            old = self._ledger.texts.get(row, labels.classes[before])
            advice = self._advice("correct", row, shown)
            self.fault(row, f"it has the label {old!r}; to change that, {advice}")

    def _changes(self, row: int) -> bool:
        if row in self._texts and row in self._ledger.texts:
            return spelling(self._texts[row]) != spelling(self._ledger.texts[row])
        return self._before(row) != self._labels[row]

    def fault(self, row: int, what: str) -> None:
        """Note what is wrong with a row's answer."""
        self._faults.append(f"{self._where}{self._name(row)}: {what}")

    def _news(self) -> dict[int, int]:
        """The answers that the ledger lacks, or has otherwise."""
        return {
            row: label
            for row, label in self._labels.items()
            if self._changes(row) or (row in self._texts and row not in self._ledger.texts)
        }

    def finish(self, may_refuse_format: bool = True) -> Answers:
        """The answers that change anything. A label that only we hold must not be refused."""
        if count := len(self._faults):
            head = f"{counted(count, 'bad answer')}, so none was taken:"
            if count > _MOST_FAULTS_SHOWN:
                self._faults[_MOST_FAULTS_SHOWN:] = [f"and {count - _MOST_FAULTS_SHOWN:,} more"]
            raise ValueError("\n  ".join([head, *self._faults]))
        new = self._news()
        if may_refuse_format and self._purpose in ("tell", "add_labels"):
            given = np.append(self._ledger.told, list(self._labels.values()))
            self._table.H.labels.check_format(given[given >= 0], "this job")
        texts = {row: text for row, text in self._texts.items() if row in new}
        return Answers(np.array(list(new), np.int64), np.array(list(new.values()), np.int32), texts)
