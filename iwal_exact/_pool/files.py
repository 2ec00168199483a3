"""A pool's checkpoint and journal entries, written and read.

Labels are appended to the journal. Drawing changes every row's exposure, and takes far longer than
writing them, so it writes a whole checkpoint.
"""

import os
from functools import cached_property
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass

from .._storage import parts
from .._storage.files import CheckpointError, interpreting
from .._storage.journal import altered, journal_path
from .._storage.keeper import Keeper, Stored, read_job
from .._storage.schema import checked
from .._storage.values import Codec
from .answers import Answers
from .job import Job, Milestone, Settings
from .ledger import ABANDONED, Ledger
from .schema import POOL_FORMAT, LedgerForm, PoolCheckpoint, PoolEntry
from .stakes import Stakes
from .table import PoolTable


def ledger_arrays(ledger: Ledger) -> LedgerForm:
    """A ledger as plain arrays."""
    ledger.settle()
    return LedgerForm(
        rows=ledger.rows,
        labels=ledger.labels.copy(),
        chances=ledger.chances,
        rounds=ledger.rounds,
        weights=ledger.weights,
        exposure=ledger.exposure.copy(),
    )


def restored_ledger(form: LedgerForm, table: PoolTable) -> Ledger:
    """The ledger with those arrays, unless no pool can have them."""
    ledger, arrays = Ledger(len(table)), dict[str, Any](form)
    for name, array in arrays.items():
        length = len(table) if name == "exposure" else len(form["rows"])
        if (array.dtype, array.shape) != (getattr(ledger, name).dtype, (length,)):
            raise ValueError(f"the {name} of the ledger have the wrong type or length")
        if not (array >= {"labels": ABANDONED, "weights": 1}.get(name, 0)).all():
            raise ValueError(f"the {name} of the ledger are out of range")
        setattr(ledger, name, array.copy())
    ledger.entry_of[ledger.rows] = np.arange(len(ledger.rows))
    ledger.n_labels = int((ledger.labels >= 0).sum())
    repeated = len(ledger.rows) > (~ledger.unasked).sum()
    if repeated or ledger.labels.max(initial=0) >= len(table.H.labels):
        raise ValueError("the ledger holds a row twice, or an unknown label")
    return ledger


def restored_stakes(arrays: dict[str, Any], ledger: Ledger, H: HypothesisClass) -> Stakes:
    """The stakes with those arrays, unless they cannot be that ledger's."""
    stakes = Stakes(**{name: array.copy() for name, array in arrays.items()})
    if not stakes.fit(ledger.rounds, H.size):
        raise ValueError("the stakes are not those of the ledger")
    return stakes


def _guide_form(guide: Any) -> str | None:
    return guide if guide is None or isinstance(guide, str) else parts.outline(guide)


class PoolFiles:
    """Saves a job, and records its changes while it has a journal."""

    def __init__(self, job: Job) -> None:
        self._job, self.keeper = job, Keeper(self._describe)
        job.record = self._record

    @cached_property
    def _unchanging(self) -> dict[str, Any]:
        table, settings = self._job.table, self._job.settings
        codec = parts.codec_for(table.H)
        return {
            "kind": "pool",
            "class": parts.describe_class(table.H),
            "table": {
                "rows": len(table),
                "names": parts.storable(table.rows.names),
                "cells": table.digest,
                "encoded": table.encoding_digest,
            },
            "ids": codec.write(table.ids),
            "seed": settings.seed,
            "guide": _guide_form(settings.guide),
            "costs": codec.write(settings.costs),
            "tolerance": settings.tolerance,
            "confidence": settings.confidence,
        }

    def _describe(self) -> tuple[int, dict[str, Any]]:
        arrays = ledger_arrays(self._job.ledger)
        return POOL_FORMAT, {
            **self._unchanging,
            "ledger": {name: Codec().write(array) for name, array in arrays.items()},
            "stakes": {n: Codec().write(a) for n, a in self._job.ledger.stakes._asdict().items()},
            "history": self._job.history,
        }

    def _record(self, answers: Answers | None) -> None:
        if answers is None:
            self.keeper.append(None)
        else:
            rows, labels = answers
            self.keeper.append(lambda: {"rows": rows.tolist(), "labels": labels.tolist()})


def _replay(stored: Stored, job: Job, verify: bool) -> None:
    ledger, n_classes = job.ledger, len(job.table.H.labels)
    for number, document in enumerate(stored.entries, 1):
        entry = checked(document, PoolEntry)
        if verify and entry["entry"] != number:
            raise altered(journal_path(stored.path), number + 1)
        rows, labels = np.array(entry["rows"], np.int64), np.array(entry["labels"], np.int32)
        distinct = len(set(entry["rows"])) == len(labels) == len(rows)
        if not distinct or (ledger.entry_of[rows] < 0).any() or (labels >= n_classes).any():
            raise ValueError(f"entry {number} is no answer to rows that were asked about")
        ledger.label(rows, labels)


def _check_table(saved: PoolCheckpoint, table: PoolTable, verify: bool) -> None:
    form, names = saved["table"], parts.storable(table.rows.names)
    if len(table) != form["rows"]:
        why = f"it has {len(table):,} rows, not {form['rows']:,}"
    elif None not in (names, form["names"]) and names != form["names"]:
        why = "its columns have other names, or another order"
    elif verify and table.digest != form["cells"]:
        why = "some cell, or the order of the rows, differs; verify=False goes by position anyway"
    elif verify and table.encoding_digest != form["encoded"]:
        raise CheckpointError("H is not the checkpoint's class: it reads or predicts X otherwise")
    else:
        return
    raise CheckpointError(f"X is not the checkpoint's table: {why}")


def load_job(
    where: str | os.PathLike[str],
    X: Any,
    given: tuple[HypothesisClass | None, Any],
    verify: bool,
    progress: bool,
) -> tuple[Job, PoolFiles]:
    """Read a checkpoint and replay its journal. `given` is the caller's class and guide."""
    parts.check_given(given[0])
    stored = read_job(where, verify)
    if stored.document.get("kind") != "pool":
        raise CheckpointError(f"{stored.path} holds a stream: open it with ActiveLearner.load")
    with interpreting(stored.path):
        saved = checked(stored.document, PoolCheckpoint)
        H = parts.rebuild_class(saved["class"], given[0], verify)
    guide = saved["guide"] if given[1] is None else given[1]
    if isinstance(guide, str) and guide != "auto":
        raise CheckpointError(
            f"the checkpoint's guide, {guide}, is your own, which a checkpoint does not store: "
            "pass it again, as load(path, X, guide=...)"
        )
    if verify and _guide_form(guide) != saved["guide"]:
        raise CheckpointError(f"guide is not the checkpoint's, {saved['guide']}")
    try:
        table = PoolTable(H, X, None)
    except ValueError as error:
        raise CheckpointError(f"X is not the checkpoint's table: {error}") from error
    _check_table(saved, table, verify)
    with interpreting(stored.path):
        codec = parts.codec_for(H)
        table.ids = codec.read(saved["ids"])
        if table.ids is not None and table.ids.shape != (len(table),):
            raise ValueError("there is not one id for each row")
        costs, aim = codec.read(saved["costs"]), (saved["tolerance"], saved["confidence"])
        job = Job(table, Settings(saved["seed"], guide, costs, *aim, progress))
        arrays = {name: codec.read(form) for name, form in saved["ledger"].items()}
        job.ledger = restored_ledger(checked(arrays, LedgerForm), table)
        arrays = {name: codec.read(form) for name, form in saved["stakes"].items()}
        job.ledger.stakes = restored_stakes(arrays, job.ledger, H)
        job.history = [Milestone(*each) for each in saved["history"]]
        _replay(stored, job, verify)
    pool_files = PoolFiles(job)
    pool_files.keeper.resume(stored)
    return job, pool_files
