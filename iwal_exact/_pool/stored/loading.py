"""Reading a pool from a checkpoint and its journal, or from a pickle."""

from collections import namedtuple
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec.structs import replace

from hypothesis_classes import ClassTooLargeError, HypothesisClass
from hypothesis_classes._data import folded, is_missing, reorders
from hypothesis_classes._driver import Costs, check_class
from hypothesis_classes._support import Fields, FilePath

from ..._guides.classifier import checked_guide
from ..._storage import ChangedTableError, CheckpointError
from ..._storage.parts import class_differences, codec_for, rebuild_class
from ..._storage.reading import interpreting, read_job, require
from ..hints import checked_hints, hints_digest
from ..job import Job, Settings
from ..ledger import Change, Ledger
from ..table import PoolTable, TableRecord
from .checkpoint import PoolFiles, guide_form, read_checkpoint
from .forms import AsTheyAre, ledger_fields, replayed
from .matching import match_rows
from .update import Move, new_table
from .upgrade import with_changes

_UPDATE = "update=True carries the labels over"


def _check_job(job: Job) -> None:
    """Refuse a ledger that does not fit the table, or whose bets its aims cannot have placed."""
    for round in job.ledger.rounds:
        require(
            round.forecast is None or round.forecast.shape == job.table.choices.shape, "forecasts"
        )
    require(job.judge, "aims")
    for number in range(len(job.ledger.aims)):
        job.aim_at(number).check()


def _table_with_stored_ids(H: HypothesisClass, X: Any, ids: Any, old: TableRecord) -> PoolTable:
    if ids is not None:
        raise ValueError(
            "the checkpoint has its ids: ids= is for a changed table, with update=True"
        )
    try:
        table = PoolTable(H, X, None)
    except ClassTooLargeError:
        raise
    except ValueError as error:
        raise ChangedTableError(str(error)) from error
    if len(table) != old.rows:
        raise ChangedTableError(f"it has {len(table):,} rows, not {old.rows:,}", _UPDATE)
    table.ids.values = old.ids
    table.ids.column = old.id_column
    table.fingerprinted = old.fingerprinted
    if None not in (names := (table.record.names, old.names)) and names[0] != names[1]:
        raise ChangedTableError("its columns have other names, or another order", _UPDATE)
    return table


def _shows_ids(table: PoolTable, old: TableRecord) -> bool:
    """Whether a column of X has the ids. Raise if one, or X's index, has them on other rows."""
    ids = table.ids
    if ids.values is None:
        return False
    columns = table.named_columns
    if any(map(ids.are_in, columns.values())):
        return True
    if ids.column is not None and (column := columns.get(folded(str(ids.column)))):
        for row, cell in enumerate(column.cells().tolist()):
            id = old.id_of(row)
            if is_missing(cell) or (id != cell and row not in ids.matcher.find(cell, intact=True)):
                why = f"position {row} had the id {id!r}, and now has {cell!r}"
                raise ChangedTableError(why, _UPDATE)
        return True
    # The ids were given apart from X. A column that held them too is in no fingerprint.
    others = [columns[name].cells() for name in columns.keys() - old.fingerprinted]
    for cells in others if ids.index is None else [*others, ids.index]:
        if ids.matcher.find(cells[0]) and reorders(cells.tolist(), ids.values.tolist()):
            raise ChangedTableError("it has the stored ids in another order", _UPDATE)
    return False


def _refuse_other_rows(old: TableRecord, table: PoolTable, ledger: Ledger, same_ids: bool) -> None:
    """Raise unless every row is where it was, with the same cells for the class."""
    if table.record.cells != old.cells:
        raise ChangedTableError("some cell, or the order of the rows, differs", _UPDATE)
    if not _shows_ids(table, old):  # then only its position says which row is which
        old = replace(old, ids=None)
    if old.fingerprints is not None:
        places = match_rows(old, table, ledger.rows, same_ids)
        has_moved = (places >= 0) & (places != np.arange(old.rows))
        if has_moved.any() or (places[ledger.rows] < 0).any():
            why = "the columns that the class does not read show other rows, or another order"
            raise ChangedTableError(why, f"{_UPDATE}, and same_ids=True takes it as edited")


def load_job(
    where: FilePath,
    X: Any,
    given_class: HypothesisClass | None,
    guide: Any,
    hints: Any,
    update: bool,
    ids: Any,
    same_ids: bool,
    verify: bool,
    progress: bool,
) -> PoolFiles:
    """Read a checkpoint, replay its journal, and carry the job to X if that has changed."""
    guide = checked_guide(guide)
    if given_class is not None:
        check_class(given_class)  # before the file can be blamed
    stored = read_job(where, "pool", verify)
    with interpreting(stored.path):
        described = stored.document["class"]
        H = rebuild_class(described, given_class, verify)
        is_stale = H is given_class and bool(class_differences(described, H, True))
        codec = codec_for(H)
        saved = read_checkpoint(stored, codec)
        costs = Costs(H.labels, saved.costs)
    old = saved.table
    table = (new_table if update else _table_with_stored_ids)(H, X, ids, old)
    new = table.record
    with interpreting(stored.path):
        state = with_changes(stored.document, stored.entries, codec, table, costs)
        ledger = replayed(*state, old.rows, len(H.labels), codec)
    if verify and not update:
        _refuse_other_rows(old, table, ledger, same_ids)
        # The file's own class cannot be another, though this release may read its cells otherwise.
        if H is given_class and old.encoded != new.encoded:
            raise CheckpointError(
                f"H is not the checkpoint's class: it reads or predicts X otherwise; {_UPDATE}"
            )
    is_stale |= not update and (old.cells, old.encoded) != (new.cells, new.encoded)
    if is_stale:  # the bets and the bounds were about another class, or other cells
        ledger.apply(Change(restart=True))
        ledger.revised = len(ledger.rounds)

    if table.is_list:  # which uses no guide
        guide = saved.guide = "auto"
    elif guide is None:
        guide = saved.guide
    if isinstance(guide, str) and guide != "auto":
        raise CheckpointError(
            f"the checkpoint's guide, {guide}, is your own, which a checkpoint does not store: "
            "pass it again, as load(path, X, guide=...)"
        )
    if verify and guide_form(guide) != saved.guide:
        raise CheckpointError(f"guide is not the checkpoint's, {saved.guide}")

    hints = checked_hints(table, hints)
    digest = hints_digest(hints)
    # A job that had no hints may gain some, since no proof or interval rests on them.
    if verify and saved.hints and not digest:
        raise CheckpointError(
            "the job has hints, which a checkpoint does not store: pass them again, as "
            "load(path, X, hints=...)"
        )
    if verify and not update and saved.hints not in (None, digest):
        raise CheckpointError("hints are not the checkpoint's; verify=False takes them anyway")
    settings = Settings(saved.seed, guide, saved.costs, saved.confidence, progress)
    job = Job(table, settings, ledger, hints)

    # Even a plain load may have found edits, in columns that the class does not read.
    is_moved = update or (
        not is_stale
        and old.fingerprints is not None
        and (old.fingerprints != new.fingerprints).any()
    )
    same_ids = same_ids or not verify
    places = match_rows(old, table, ledger.rows, same_ids or not update)
    with interpreting(stored.path):
        if is_moved:
            move = Move(job, H, old, places)
            move.make(same_ids and update)
            move.report()
        _check_job(job)
    files = PoolFiles(job, saved.source)
    files.resume(stored)
    if is_stale or is_moved or digest != saved.hints:
        files.outdate()
    return files


def pickled_state(job: Job) -> Fields:
    """What a learner's pickle holds."""
    table = job.table
    return {
        "arguments": {"H": table.H, "X": table.whole.as_given(), "ids": table.ids.values},
        "fields": table.whole.names if table.whole.from_tuples else None,
        "hints": job.hints,
        "id_column": table.ids.column,
        "fingerprinted": table.fingerprinted,
        "settings": job.settings._asdict(),
        **ledger_fields(job.ledger, AsTheyAre()),
    }


def unpickled_job(state: Fields) -> Job:
    """The job in a learner's pickle."""
    H, X, ids = itemgetter("H", "X", "ids")(state["arguments"])
    if fields := state.get("fields"):  # the rows were named tuples, whose type may be local
        X = list(map(namedtuple("Row", fields)._make, X))  # type: ignore[attr-defined]
    table = PoolTable(H, X, None)
    table.ids.values = ids
    table.ids.column = state.get("id_column")
    table.fingerprinted = state.get("fingerprinted", [])
    settings = Settings._make(state["settings"][name] for name in Settings._fields)
    upgraded = with_changes(state, (), AsTheyAre(), table, Costs(H.labels, settings.costs))
    ledger = replayed(*upgraded, len(table), len(H.labels), AsTheyAre())
    job = Job(table, settings, ledger, state.get("hints"))
    _check_job(job)
    return job
