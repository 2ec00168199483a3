"""A job's labels by id, from a ledger or from files whose table is not at hand."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._data import plain
from hypothesis_classes._driver import ANOTHER_ANSWER
from hypothesis_classes._support import AnyArray

from ..._storage.keeper import Stored
from ..._storage.schema import checked
from ..._storage.values import Codec
from ..ledger import PENDING, AimRecord, Answers, Ledger
from ..table import PoolTable
from .forms import change_of
from .schema import ChangeForm


class Record(NamedTuple):
    """By id: the labels, and `PENDING` or `ABANDONED` for the other rows that were asked about."""

    labels: dict[Any, Any]
    waiting: dict[Any, int]


def _record(
    ids: AnyArray | None, classes: Sequence[Any], answers: Iterable[Answers], absent: Any
) -> Record:
    """A label whose text was not kept is the placeholder that follows the classes."""
    latest, record = {}, Record({}, {})
    for rows, labels, texts in answers:
        for row, label in zip(rows.tolist(), labels.tolist(), strict=True):
            latest[row] = label, texts.get(row, ANOTHER_ANSWER)
    for row, (label, text) in sorted(latest.items()):
        id = row if ids is None else plain(ids[row])
        if label < 0:
            record.waiting[id] = label
        else:
            record.labels[id] = classes[label] if label < len(classes) else text
    record.labels.update(absent)
    return record


def record_of(table: PoolTable, ledger: Ledger) -> Record:
    """That of a job: in the order of X, and then the labels of rows that X has lost."""
    answers = Answers(ledger.rows, ledger.labels, ledger.texts)
    return _record(table.ids.values, table.H.classes, [answers], ledger.absent)


def _answers(stored: Stored, codec: Codec) -> Iterator[Answers]:
    if stored.format == 4:
        yield Answers(*(codec.read(stored.document["ledger"][name]) for name in ("rows", "labels")))
        yield from (Answers(np.array(e["rows"]), np.array(e["labels"])) for e in stored.entries)
        return
    for form in (*stored.document["changes"], *stored.entries):
        parts = {name: form[name] for name in ("draw", "answers") if name in form}
        _, _, draw, answers = change_of(checked(parts, ChangeForm), codec)
        if draw is not None:
            yield Answers(draw.rows, np.full(len(draw.rows), PENDING, np.int32))
        if answers is not None:
            yield answers


def stored_record(stored: Stored, codec: Codec) -> Record:
    """That of a job on disk."""
    document = stored.document
    classes = document["class"]["labels"]
    # Labels of the caller's own types are stored only as they print, and go by their order.
    classes = codec.known if isinstance(classes, str) else codec.read(classes)
    absent = codec.read(document.get("absent", []))
    return _record(codec.read(document["ids"]), classes, _answers(stored, codec), absent)


def stored_aims(stored: Stored) -> list[AimRecord]:
    """The aims of a job on disk."""
    if stored.format == 4:
        return [AimRecord("learn", {"tolerance": stored.document["tolerance"]})]
    forms = (form for form in (*stored.document["changes"], *stored.entries) if "aim" in form)
    changes = (change_of(checked({"aim": form["aim"]}, ChangeForm), None) for form in forms)
    return [change.aim for change in changes if change.aim]
