"""A pool's checkpoint and journal, field by field, and the checks that stored changes must pass.

New state gets a new format. A checkpoint lists the `Change` records that make the ledger, and a
journal adds one in each line. An array is stored as its dtype, its shape, and its bytes, deflated
and in base64.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, convert, to_builtins
from msgspec.structs import asdict, replace

from hypothesis_classes._data import plain
from hypothesis_classes._support import AnyArray, Fields

from ..._storage.parts import Codec, Count, Value
from ..._storage.reading import require
from ..draws import held
from ..ledger import ABANDONED, HELD, PENDING, Answers, Change, Ledger, Round, SetAside
from ..table import TableRecord


class Checkpoint(Struct):
    """Its fields besides the envelope's, the ``class``, the ``changes`` and the ``memory``."""

    table: TableRecord
    seed: Count
    guide: str | None  # "auto", or how a caller's classifier prints
    costs: Value  # {(true, predicted): cost}, or None
    confidence: Annotated[float, Meta(gt=0, lt=1)]
    hints: str | None = None  # a digest, since they are not stored
    source: Fields | None = None  # where the command found X, and how it read it


class Memory(Struct):
    """The attributes of a `Ledger` that its changes do not make. It is stored as a `Value`."""

    old_history: list[tuple[Count, float, float, float, str]]
    revised: Count = 0
    set_aside: list[SetAside] = []
    former_ids: dict[Any, int] = {}
    charge: Annotated[float, Meta(ge=0)] = 0.0


class AsTheyAre(Codec):
    """The codec of a pickle, which can hold any value."""

    def write(self, value: Any, depth: int = 0) -> Any:
        return value

    def read(self, form: Any) -> Any:
        return form


def _packed(array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return plain(array)
    content = b64encode(zlib.compress(array.tobytes(), 1)).decode()
    return array.dtype.str, array.shape, content


def _unpacked(_kind: Any, form: Any) -> AnyArray:
    dtype, shape, content = form
    require(np.dtype(dtype).kind in "biuf", "arrays")
    content = zlib.decompress(b64decode(content))
    return np.frombuffer(content, dtype).reshape(shape).copy()


# A record as plain data; and the record of a kind, or an error that names the field that is amiss.
form_of = partial(to_builtins, enc_hook=_packed)
from_form = partial(convert, dec_hook=_unpacked)


def change_form(change: Change, codec: Codec) -> Any:
    """A change as plain data."""
    form = form_of(replace(change, answers=None))
    if change.answers:
        rows, labels, texts = change.answers
        form["answers"] = _packed(rows), _packed(labels), codec.write(texts)
    return form


def _change_of(form: Any, codec: Codec) -> Change:
    change: Change = from_form(form, Change)
    if change.answers:
        rows, labels, texts = change.answers
        change = replace(change, answers=Answers(rows, labels, dict(codec.read(texts))))
    if round := change.round:
        notes = {
            name: note if isinstance(note, int | float | None) else _unpacked(None, note)
            for name, note in round.notes.items()
        }
        change = replace(change, round=replace(round, notes=notes))
    return change


def ledger_fields(ledger: Ledger, codec: Codec) -> Fields:
    """The ``changes`` and the ``memory`` of a checkpoint or a pickle."""
    memory = {name: getattr(ledger, name) for name in Memory.__struct_fields__}
    memory["set_aside"] = list(map(tuple, ledger.set_aside))
    return {
        "changes": [change_form(change, codec) for change in ledger.changes()],
        "memory": codec.write(memory),
    }


def _fits(array: AnyArray | None, kinds: str, length: int | None, low: int, high: float) -> bool:
    """Whether an array, if there is one, is flat, and has that type, length and range."""
    return array is None or bool(
        array.dtype.kind in kinds
        and array.ndim == 1
        and length in (None, len(array))
        and low <= array.min(initial=low)
        and array.max(initial=0) <= high
    )


def _check_round(round: Round, ledger: Ledger, n_draws: int, last_label: int) -> None:
    n_rows = len(ledger.entry_of)
    require(HELD <= round.aim < len(ledger.aims), "rounds")
    require(_fits(round.scores, "u", n_rows, 0, 255), "scores")
    require((round.scores is None) == (round.efficiency == 0), "efficiencies")
    require(round.scores is not None or round.aim == HELD, "scores")
    require(round.forecast is None or round.forecast.dtype == np.uint8, "forecasts")
    arrays = round.forecast, *round.row_notes.values()
    require(all(array is None or len(array) == n_rows for array in arrays), "notes")
    if then := round.milestone:
        require(then.judge < len(ledger.aims), "milestones")
        require(_fits(then.predictions, "u", n_rows, 0, last_label), "rules")
    if lost := round.lost:
        require(lost.kept.dtype == bool and lost.kept.sum() == n_draws, "lost draws")
        arrays = lost.scores, lost.masses, lost.costs
        require(all(_fits(each, "f", len(lost.kept), 0, 1e300) for each in arrays), "lost draws")


def _apply_checked(change: Change, ledger: Ledger, last_label: int) -> None:
    """Make a change, unless no pool can have made it. The kernels check nothing."""
    n_rows = len(ledger.entry_of)
    draw = change.draw
    new = draw.rows if draw else np.empty(0, int)
    if aim := change.aim:
        require(_fits(aim.model, "u", n_rows, 0, last_label), "models")
        require(_fits(aim.unknown, "i", None, 0, n_rows - 1), "models")
        from_form(aim.settings, dict[str, str | float | None])
        require((aim.settings.get("tolerance") or 0) >= 0, "tolerances")
    if change.round:
        _check_round(change.round, ledger, len(new), last_label)
    for rows in (part.rows for part in (draw, change.answers) if part):
        require(_fits(rows, "i", len(np.unique(rows)), 0, n_rows - 1), "rows")
    if draw:
        chances = draw.chances
        scores = (change.round or ledger.rounds[-1]).scores
        require(_fits(chances, "f", len(new), 0, 1) and (ledger.entry_of[new] < 0).all(), "draws")
        require(not chances.any() if scores is None else (chances * scores[new]).all(), "chances")
    if change.answers:
        rows, labels, _ = change.answers
        require(_fits(labels, "i", len(rows), ABANDONED, last_label), "labels")
        require(((ledger.entry_of[rows] >= 0) | np.isin(rows, new)).all(), "answers")
    ledger.apply(change)


def replayed(
    state: Any, entries: Iterable[Any], n_rows: int, n_labels: int, codec: Codec
) -> Ledger:
    """The ledger in the `ledger_fields` of a checkpoint or a pickle, after a journal's entries."""
    ledger = Ledger(n_rows)
    for form in state["changes"]:
        _apply_checked(_change_of(form, codec), ledger, n_labels - 1)
    vars(ledger).update(asdict(from_form(codec.read(state["memory"]), Memory)))
    for number, entry in enumerate(entries, 1):
        change = _change_of(entry, codec)
        # After a missing line the draws are in doubt, so their rows count as held.
        if entry["entry"] != number and (part := change.answers or change.draw):
            waiting = Answers(part.rows, np.full_like(part.rows, PENDING, np.int32))
            change = held(ledger, change.answers or waiting)
        _apply_checked(change, ledger, n_labels - 1)
    return ledger
