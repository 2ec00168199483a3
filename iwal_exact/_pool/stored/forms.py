"""A ledger's changes as plain data, and the checks that stored ones must pass."""

import base64
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hypothesis_classes._support import AnyArray

from ..._storage.values import Codec
from ..ledger import ABANDONED, AimRecord, Answers, Change, Draw, Ledger, Milestone, Round
from ..table import PoolTable
from .schema import Array


def packed(array: AnyArray) -> Array:
    """An array as it is stored."""
    content = base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()
    return array.dtype.str, list(array.shape), content


def unpacked(form: Array) -> AnyArray:
    """The array that `packed` was given."""
    dtype, shape, content = np.dtype(form[0]), form[1], base64.b64decode(form[2])
    if dtype.kind not in "iuf":
        raise ValueError(f"a ledger has no arrays of {dtype}")
    try:
        return np.frombuffer(zlib.decompress(content), dtype).reshape(shape).copy()
    except zlib.error as error:
        raise ValueError(str(error)) from error


def _written(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return packed(value)
    fields = value._asdict() if hasattr(value, "_asdict") else value
    return {k: _written(v) for k, v in fields.items()} if isinstance(fields, Mapping) else value


def _read(form: Any) -> Any:
    if isinstance(form, dict):
        return {name: _read(value) for name, value in form.items()}
    return unpacked(form) if isinstance(form, tuple) else form


def form_of(change: Change, codec: Codec | None) -> dict[str, Any]:
    """A change as a `ChangeForm`. Without a codec, for a pickle, texts stay as they are."""
    form = {name: _written(part) for name in ("aim", "round") if (part := getattr(change, name))}
    if change.draw is not None:
        form["draw"] = tuple(map(packed, change.draw))
    if change.answers is not None:
        rows, labels, texts = change.answers
        form["answers"] = packed(rows), packed(labels), codec.write(texts) if codec else texts
    return form


def change_of(form: Mapping[str, Any], codec: Codec | None) -> Change:
    """The change that `form_of` was given."""
    change = Change(AimRecord(**_read(form["aim"])) if "aim" in form else None)
    if "round" in form:
        fields = _read(form["round"])
        milestone = fields["milestone"] and Milestone(**fields["milestone"])
        change = change._replace(round=Round(**fields | {"milestone": milestone}))
    if "draw" in form:
        change = change._replace(draw=Draw(*map(unpacked, form["draw"])))
    if "answers" in form:
        rows, labels, texts = form["answers"]
        texts = dict(codec.read(texts) if codec else texts)
        change = change._replace(answers=Answers(unpacked(rows), unpacked(labels), texts))
    return change


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} cannot be this pool's")


def _fits(array: AnyArray | None, kinds: str, shape: tuple[int, ...], low: int, high: int) -> bool:
    return array is None or bool(
        array.dtype.kind in kinds
        and array.shape == shape
        and ((low <= array) & (array <= high)).all()
    )


def _check_round(round: Round, ledger: Ledger, table: PoolTable) -> None:
    rows, last_label = (len(table),), len(table.H.labels) - 1
    _require(
        round.aim < len(ledger.aims)
        and (round.scores is None) == (round.efficiency == 0)
        and (round.scores is not None or round.aim < 0)
        and _fits(round.scores, "u", rows, 0, 255)
        and _fits(round.forecast, "u", table.choices.shape, 0, 255)
        and all(len(array) == len(table) for array in round.row_notes.values()),
        "a round",
    )
    if then := round.milestone:
        _require(
            then.judge < len(ledger.aims)
            and _fits(then.predictions, "u", rows, 0, last_label)
            and _fits(then.held_out, "i", ledger.rows.shape, -1, last_label),
            "a milestone",
        )


def _check(change: Change, ledger: Ledger, table: PoolTable) -> None:
    last_label, new = len(table.H.labels) - 1, np.empty(0, np.int64)
    if change.aim is not None:
        _require(_fits(change.aim.model, "u", (len(table),), 0, last_label), "a model")
        held_out = change.aim.held_out
        _require(
            held_out is None or _fits(held_out, "i", (held_out.size,), -1, last_label), "a model"
        )
        _require((change.aim.settings.get("tolerance") or 0) >= 0, "a tolerance")
    if change.round is not None:
        _check_round(change.round, ledger, table)
    for rows in (part.rows for part in (change.draw, change.answers) if part):
        _require(_fits(rows, "i", (len(np.unique(rows)),), 0, len(table) - 1), "some rows")
    if change.draw is not None:
        (new, chances), scores = change.draw, (change.round or ledger.rounds[-1]).scores
        drawn = np.zeros(len(new), bool) if scores is None else scores[new] > 0
        _require(_fits(chances, "f", new.shape, 0, 1) and ledger.unasked[new].all(), "a draw")
        _require(((chances > 0) == drawn).all() and (scores is None or drawn.all()), "a chance")
    if change.answers is not None:
        rows, labels, _ = change.answers
        entered = (ledger.entry_of[rows] >= 0) | np.isin(rows, new)
        _require(_fits(labels, "i", rows.shape, ABANDONED, last_label), "a label")
        _require(entered.all(), "an answer")


def replay(changes: Iterable[Change], ledger: Ledger, table: PoolTable) -> None:
    """Apply stored changes, unless no pool on that table can have made them."""
    for change in changes:
        _check(change, ledger, table)
        ledger.apply(change)
