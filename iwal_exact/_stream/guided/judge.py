"""What a stream is to prove, about which model, and on which rows."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from msgspec.structs import replace

from hypothesis_classes import Hypothesis
from hypothesis_classes._data import UNKNOWN, Matcher, Rows
from hypothesis_classes._driver import is_model
from hypothesis_classes._support import Codes, HeldInterrupt, warn

from ..._labels.marking import all_columns, marked
from ..._storage import CheckpointError
from ..._support.fingerprint import fingerprint
from ..._support.memo import Memo
from ..algorithm.guided import Aim, Record, encoded_rows
from ..algorithm.stream import Stream
from .choices import Choices
from .order import RUN_ROWS, disorder, were_streamed
from .proof import Proof

# The order of a large table is tested on so many runs of adjacent rows, from all over it.
_RUNS = 1024
_FIRST_ROWS = 2**13  # of a table, which are compared with the rows used already


class Judge:
    """Keeps the aim of a stream's `Record`, and gives its `Proof`."""

    _has_warned = False

    def __init__(self, stream: Stream, record: Record):
        self._stream = stream
        self.record = record
        self._choices = Choices(stream.H, stream.costs)
        self._memo = Memo()
        self._proofs = Memo()
        stored = record.aim.model if record.aim else None
        if isinstance(stored, str):
            record.model = Hypothesis.from_json(stored)
        elif stored is not None:
            record.model = list(stream.H)[stored]

    def proof_at(self, stop: int, late: tuple[int, ...]) -> Proof | None:
        """The proof as it stood after so many rows, with those queries pending."""
        aim = self.record.aim
        key = aim, stop, late
        shared = self._stream, self._choices, self.record, self._memo
        return self._proofs.latest(key, Proof, *shared, *key) if aim else None

    @property
    def proof(self) -> Proof | None:
        """As things stand. It changes when an epoch ends, or a label of such an epoch comes."""
        stream = self._stream
        stop = max((e.stop for e in self.record.epochs[-2:] if e.stop <= stream.n_seen), default=0)
        return self.proof_at(stop, tuple(k for k in stream.pending if k <= stop))

    # The model

    @property
    def has_model(self) -> bool:
        return bool(self.record.aim and self.record.aim.has_model)

    def whole(self, read: Callable[[Any], Rows], X: Any) -> Rows | None:
        """All the named columns of some rows, if there is a model: it may read more than H does.

        A key that the rows lack, if they are dicts, is a missing cell, as it is for a class.
        """
        rows = all_columns(read, X) if self.has_model else None
        if not (rows and rows.names and rows.is_array) or rows.from_tuples:
            return rows
        fitted = getattr(self.record.model, "feature_names_in_", ())
        wanted = dict.fromkeys([*fitted, *(self._stream.layout.names or ())])
        given = rows.names
        absent = [name for name in wanted if not (name in given or Matcher(given).find(name))]
        blanks = np.full((len(rows), len(absent)), None)
        return Rows(np.hstack([rows.source, blanks]), (*given, *absent))

    def _predictions(self, model: Any, rows: Rows) -> Codes:
        return marked(self._stream.H, model, rows, "model", lambda _: "a row")

    def said(self, rows: Rows) -> Codes:
        """The label indices that the model gives some rows, if there is one."""
        if not self.has_model:
            return np.full(len(rows), UNKNOWN, np.int32)
        if self.record.model is None:
            raise ValueError(
                "the model being judged is your own code, which a checkpoint does not store: "
                "pass it again, as load(path, model=...)"
            )
        return self._predictions(self.record.model, rows)

    def _aim_at(self, given: Any, tolerance: float) -> tuple[Any, Aim]:
        """A model that will go on predicting as it does now, and a new proof's aim about it."""
        H = self._stream.H
        model = H._resolve(given)
        aim = Aim(self._stream.n_seen, tolerance, model is not None)
        if model is None:
            return None, aim
        if not is_model(model):
            raise TypeError(
                "model must have predict or be a function, since new rows will come; "
                f"got {type(model).__name__}"
            )
        if isinstance(model, Hypothesis):
            if self._choices.is_list and model in (members := list(H)):
                return model, replace(aim, model=members.index(model))
            with suppress(TypeError):
                return model, replace(aim, model=model.to_json())
        elif hasattr(model, "predict"):
            model = deepcopy(model)
        with suppress(Exception):  # it may hold anything, such as an open connection
            aim = replace(aim, fingerprint=fingerprint(model, "model"))
        return model, aim

    def _is_judged(self, model: Any, new: Aim) -> bool:
        """Whether a model, or the learner's own hypothesis for None, is surely the one judged.

        A model is known by its predictions on the proof's rows. If it needs columns that the class
        does not keep, it is known by what the aim stores of it.
        """
        aim = self.record.aim
        if not aim or aim.has_model != new.has_model:
            return False
        kept = self.record.rows(aim.start, new.start)
        if not (kept and aim.has_model):
            return True
        with suppress(AttributeError, LookupError, ValueError):
            said = self._predictions(model, self._stream.layout.stored(kept.cells))
            return np.array_equal(said, kept.said)
        return (new.model, new.fingerprint) == (aim.model, aim.fingerprint) != (None, None)

    def resume(self, given: Any) -> None:
        """Take the model that a loaded proof is about."""
        aim = self.record.aim
        model, new = self._aim_at(given, 0)
        if not (aim and self._is_judged(model, new)):
            raise CheckpointError(
                "model is not the one that the checkpoint's proof is about, or cannot be shown to "
                "be. To keep the labels and start a new proof, load without it and call prove"
            )
        self.record.model = model
        if aim.start == new.start:  # the proof has no rows yet, so this may be another model
            self.prove(aim.tolerance, model)

    # The aim

    def end_epoch(self) -> None:
        """End the epoch in hand at the rows seen. Only a whole checkpoint can record that."""
        seen = self._stream.n_seen
        epochs = self.record.epochs
        self._stream.recorder.outdate()
        self.record.forget_after(seen)
        epochs[-1:] = [replace(last, stop=min(last.stop, seen)) for last in epochs[-1:]]

    def prove(self, tolerance: float, given: Any) -> None:
        """Go on with the proof if it is surely about the same rule, and else start one."""
        record = self.record
        proof = self.proof
        model, aim = self._aim_at(given, tolerance)
        if proof and not proof.disorder and self._is_judged(model, aim):
            aim = replace(aim, start=proof.aim.start)
        with HeldInterrupt():
            if aim != record.aim:
                self.end_epoch()
                record.aim = aim
            record.model = model
            self._has_warned = False

    # The rows

    def check_order(self, table: Rows) -> None:
        """Test a table that is about to be streamed, together with the proof's rows so far.

        This may withhold a verdict, and changes no decision. A small table waits for the test that
        ends each epoch.
        """
        stream = self._stream
        H = stream.H
        seen = stream.n_seen
        proof = self.proof
        kept = proof and self.record.rows(proof.aim.start, seen)
        if not proof or proof.disorder or len(table) <= (len(kept.k) // 20 if kept else 0):
            return
        first_cells = table.part(0, _FIRST_ROWS).values()
        if len(table) > _RUNS * RUN_ROWS:
            starts = np.linspace(0, len(table) - RUN_ROWS, _RUNS).astype(int)
            table = table.take((starts[:, None] + np.arange(RUN_ROWS)).ravel())
        new = encoded_rows(H, table)
        # The guide was fitted on the rows before the proof too, so those count as used.
        used = self.record.rows(0, seen)
        if (used and were_streamed(H, used.encoded, new)) or (
            seen and proof.used_rows.come_again(seen, seen, first_cells)
        ):
            if proof.is_done:
                return
            raise ValueError(
                "X holds rows that were streamed already, and a proof needs new ones: the "
                f"learner has seen {seen:,} rows, so go on from the next"
            )
        if fault := disorder(H, kept.encoded if kept else new[:0], new):
            stream.recorder.outdate()
            self.record.aim = replace(proof.aim, disorder=fault)
            stream.recorder.flush()
            self.warn_of_disorder()

    def warn_of_disorder(self) -> None:
        """Say once why there will be no verdict, if so."""
        if not self._has_warned and (proof := self.proof) and proof.disorder:
            self._has_warned = True
            warn(
                f"{proof.status}. If they were only sorted, shuffle them for a new learner. If "
                "their source has changed, call prove again to start afresh"
            )
