"""Reading a pool from a checkpoint and its journal, or from a pickle."""

import os
from collections import namedtuple
from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np

from hypothesis_classes import ClassTooLargeError, HypothesisClass
from hypothesis_classes._data import plain
from hypothesis_classes._driver import Costs

from ..._storage import parts
from ..._storage.files import CheckpointError, interpreting
from ..._storage.journal import altered, journal_path
from ..._storage.keeper import Stored, read_job
from ..._storage.schema import checked
from ..._storage.values import Codec
from ..digests import cells_digest, codes_digest
from ..draws import held
from ..guides.hints import Hints
from ..ids import RowIds, column_of
from ..job import Job, Settings
from ..ledger import Answers, Change, Ledger
from ..table import PoolTable
from . import format_4
from .checkpoint import PoolFiles, guide_form
from .forms import change_of, replay
from .schema import ChangeForm, Checkpoint


def _ledger(state: Mapping[str, Any], table: PoolTable, costs: Any, codec: Codec | None) -> Ledger:
    """The ledger in a checkpoint's fields; without a codec, in a pickle's."""
    ledger, read = Ledger(len(table)), codec.read if codec else lambda value: value
    if "changes" in state:
        replay((change_of(form, codec) for form in state["changes"]), ledger, table)
        ledger.revised, ledger.absent = state["revised"], dict(read(state["absent"]))
        ledger.old_history = list(state["old_history"])
        return ledger
    arrays, stakes = ({n: read(v) for n, v in state[part].items()} for part in ("ledger", "stakes"))
    replay(format_4.changes(table, state["tolerance"], arrays, stakes), ledger, table)
    largest = Costs(table.H.labels, costs).largest
    ledger.old_history = format_4.old_history(state["history"], largest)
    return ledger


def _journal(stored: Stored, codec: Codec, ledger: Ledger, verify: bool) -> Iterator[Change]:
    """The journal's changes. After a lost line the draws are in doubt, so rows count as held."""
    intact = True
    for number, document in enumerate(stored.entries, 1):
        if document["entry"] != number and verify:
            raise altered(journal_path(stored.path), number + 1)
        if stored.format == 4:
            entry = checked(document, format_4.Entry)
            told = np.array(entry["rows"], np.int64), np.array(entry["labels"], np.int32)
            yield Change(answers=Answers(*told))
            continue
        change = change_of(checked(document, ChangeForm), codec)
        intact = intact and document["entry"] == number
        if not intact and (rows := change.draw or change.answers):
            new = rows.rows[ledger.entry_of[rows.rows] < 0]
            entered = held(ledger, new, False, 0) if len(new) else Change()
            change = entered._replace(answers=change.answers)
        yield change


def _checked_job(table: PoolTable, settings: Settings, ledger: Ledger, hints: Hints | None) -> Job:
    job = Job(table, settings, ledger, hints)
    for number in range(len(ledger.aims)):
        job.aim_at(number).check()
    job.judge.check()
    return job


def _check_table(saved: Mapping[str, Any], table: PoolTable, verify: bool) -> None:
    form, names = saved["table"], parts.storable(table.rows.names)
    if len(table) != form["rows"]:
        why = f"it has {len(table):,} rows, not {form['rows']:,}"
    elif None not in (names, form["names"]) and names != form["names"]:
        why = "its columns have other names, or another order"
    elif verify and cells_digest(table.rows) != form["cells"]:
        why = "some cell, or the order of the rows, differs; verify=False goes by position anyway"
    elif verify and codes_digest(table.encoded) != form["encoded"]:
        raise CheckpointError("H is not the checkpoint's class: it reads or predicts X otherwise")
    else:
        return
    raise CheckpointError(f"X is not the checkpoint's table: {why}")


def _check_ids(table: PoolTable) -> None:
    """Refuse a table whose own column or index has the stored ids on other rows."""
    ids, whole = table.ids, table.whole
    if ids.values is None:
        return
    place = None if ids.column is None else column_of(whole, ids.column)
    stored = ids.values.tolist()
    if place is not None:
        for row, (id, cell) in enumerate(zip(stored, whole.columns()[place].cells(), strict=True)):
            if id != cell and row not in ids.matcher.find(cell, intact=True):
                raise CheckpointError(
                    f"X is not the checkpoint's table: position {row} had the id {id!r}, and its "
                    f"{ids.column!r} is now {plain(cell)!r}"
                )
    elif ids.column is None and not isinstance(stored[0], int):
        # No column is known to hold them, but one with just these ids must have their order.
        columns: list[Any] = [column.cells() for column in whole.columns() if whole.names]
        for cells in columns + [ids.index] * (ids.index is not None):
            listed = cells.tolist() if ids.matcher.find(cells[0]) else stored
            if listed != stored and set(map(repr, listed)) == set(map(repr, stored)):
                raise CheckpointError(
                    "X is not the checkpoint's table: it has the stored ids in another order"
                )


def _guide(saved: Mapping[str, Any], given: Any, verify: bool, is_list: bool) -> Any:
    if is_list:  # which never used one
        return "auto"
    guide = saved["guide"] if given is None else given
    if isinstance(guide, str) and guide != "auto":
        raise CheckpointError(
            f"the checkpoint's guide, {guide}, is your own, which a checkpoint does not store: "
            "pass it again, as load(path, X, guide=...)"
        )
    if verify and guide_form(guide) != saved["guide"]:
        raise CheckpointError(f"guide is not the checkpoint's, {saved['guide']}")
    return guide


def _hints(saved: Mapping[str, Any], table: PoolTable, given: Any, verify: bool) -> Hints | None:
    """A job that had none may gain some, since no proof or interval rests on them."""
    hints, digest = Hints.of(table, given), saved.get("hints")
    if verify and digest is not None and hints is None:
        raise CheckpointError(
            "the job has hints, which a checkpoint does not store: pass them again, as "
            "load(path, X, hints=...)"
        )
    if verify and digest is not None and hints is not None and hints.digest != digest:
        raise CheckpointError("hints are not the checkpoint's; verify=False takes them anyway")
    return hints


def load_job(
    where: str | os.PathLike[str],
    X: Any,
    H: HypothesisClass | None,
    guide: Any,
    hints: Any,
    verify: bool,
    progress: bool,
) -> tuple[Job, PoolFiles]:
    """Read a checkpoint and replay its journal."""
    parts.check_given(H)
    stored = read_job(where, verify)
    if stored.document.get("kind") != "pool":
        raise CheckpointError(f"{stored.path} holds a stream: open it with ActiveLearner.load")
    with interpreting(stored.path):
        form: Any = format_4.Checkpoint if stored.format == 4 else Checkpoint
        saved = checked(stored.document, form)
        H = parts.rebuild_class(saved["class"], H, verify)
        codec = parts.codec_for(H)
        ids, column = codec.read(saved["ids"]), codec.read(saved.get("id_column"))
        if ids is not None and ids.shape != (saved["table"]["rows"],):
            raise ValueError("there is not one id for each row")
    try:
        table = PoolTable(H, X, None)
    except ClassTooLargeError:
        raise
    except ValueError as error:
        raise CheckpointError(f"X is not the checkpoint's table: {error}") from error
    guide = _guide(saved, guide, verify, table.is_list)
    _check_table(saved, table, verify)
    table.ids = RowIds(len(table), ids, column, table.ids.index)
    given = _hints(saved, table, hints, verify)
    with interpreting(stored.path):
        if verify:
            _check_ids(table)
        costs = codec.read(saved["costs"])
        ledger = _ledger(saved, table, costs, codec)
        replay(_journal(stored, codec, ledger, verify), ledger, table)
        settings = Settings(saved["seed"], guide, costs, saved["confidence"], progress)
        job = _checked_job(table, settings, ledger, given)
    files = PoolFiles(job, saved.get("source"))
    files.keeper.resume(stored)
    return job, files


def unpickled_job(state: Mapping[str, Any]) -> Job:
    """The job in a learner's pickled state."""
    arguments, settings = state["arguments"], dict(state["settings"])
    X = arguments["X"]
    if fields := state.get("fields"):  # the rows were named tuples, whose type may be local
        X = list(map(cast(Any, namedtuple)("Row", fields)._make, X))
    table = PoolTable(arguments["H"], X, None)
    table.ids = RowIds(len(table), arguments["ids"], state.get("id_column"), table.ids.index)
    state = {"tolerance": settings.pop("tolerance", None), **state}
    ledger = _ledger(state, table, settings["costs"], None)
    hints = None if state.get("hints") is None else Hints(state["hints"])
    return _checked_job(table, Settings(**settings), ledger, hints)
