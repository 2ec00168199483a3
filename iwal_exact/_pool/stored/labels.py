"""A job's labels by id, from a ledger or from files whose table is not at hand."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hypothesis_classes._data import plain

from ..._storage.keeper import Stored
from ..._storage.schema import checked
from ..._storage.values import Codec
from ..ids import RowIds
from ..ledger import Answers, Ledger
from .forms import change_of
from .schema import ChangeForm


def labels_by_id(ids: RowIds, classes: Sequence[Any], ledger: Ledger) -> dict[Any, Any]:
    """The labels in the order of X, and then those of rows that it has lost."""
    rows = np.sort(ledger.rows[ledger.labels >= 0])
    found = zip(ids.at(rows), rows.tolist(), ledger.labels[ledger.entry_of[rows]], strict=True)
    return {plain(id): ledger.texts.get(row, classes[at]) for id, row, at in found} | ledger.absent


def _answers(stored: Stored, codec: Codec) -> Iterator[Answers]:
    if stored.format == 4:
        yield Answers(*(codec.read(stored.document["ledger"][name]) for name in ("rows", "labels")))
        yield from (Answers(np.array(e["rows"]), np.array(e["labels"])) for e in stored.entries)
        return
    for form in (*stored.document["changes"], *stored.entries):
        if "answers" in form:
            answers = change_of(checked({"answers": form["answers"]}, ChangeForm), codec).answers
            yield from filter(None, [answers])


def stored_labels(stored: Stored, codec: Codec) -> dict[Any, Any]:
    """Those on disk. None stands for a label whose text was not kept."""
    document, by_row = stored.document, {}
    classes = document["class"]["labels"]
    # Labels of the caller's own types are stored only as they print, and go by their order.
    classes = codec.known if isinstance(classes, str) else codec.read(classes)
    for rows, labels, texts in _answers(stored, codec):
        for row, label in zip(rows.tolist(), labels.tolist(), strict=True):
            by_row[row] = label, texts.get(row)
    ids = codec.read(document["ids"])
    return {
        row if ids is None else plain(ids[row]): classes[label] if label < len(classes) else text
        for row, (label, text) in by_row.items()
        if label >= 0
    } | dict(codec.read(document.get("absent", [])))
