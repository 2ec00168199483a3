"""All that has happened in a pool: its aims, how each row was drawn, and what came back."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from hypothesis_classes._support import AnyArray, BoolArray, Codes, FloatArray, IntArray

from .._guides.experts import Known
from .._storage.parts import Count
from .quantize import LEVELS

PENDING, ABANDONED = -1, -2  # in place of a label index
HELD = -1  # in place of an aim, for labels that the caller already had


class _Record(Struct, frozen=True, eq=False, omit_defaults=True):
    """Checkpoints store these field by field, so a new field needs a new format."""


class AimRecord(_Record, frozen=True):
    """What labels were asked for from some moment on.

    `model` is a prediction for each row. It has only a placeholder on the rows `unknown`, which
    the table gained after the model was frozen.
    """

    kind: str
    settings: Mapping[str, Any] = {}
    model: AnyArray | None = None
    unknown: IntArray | None = None

    @property
    def n_unknown(self) -> int:
        return 0 if self.unknown is None else len(self.unknown)

    def is_about(self, predictions: AnyArray) -> bool:
        """Whether those are its model's predictions, wherever they are known."""
        if self.model is None:
            return False
        differs = self.model != predictions
        if self.n_unknown:
            differs[self.unknown] = False
        return not differs.any()


class Milestone(_Record, frozen=True):
    """How things stood before a round was drawn.

    `judge` is the aim that had the rule, and `predictions` are that rule's, for each row.
    """

    n_labels: Count
    judge: Count
    rule: str
    predictions: AnyArray
    proven_tolerance: float | None
    labels_needed: Count | None


class Lost(_Record, frozen=True):
    """A round's draws as they were made, kept once the table has lost `n_rows` of its rows.

    Attributes
    ----------
    kept
        For each draw, in order: whether it is still an entry of the ledger.
    scores, masses
        The drawn row's score, and the total score of the rows that were left.
    costs
        For a lost draw, the most that the rule which the round backed can have cost on it.
    """

    n_rows: Count
    kept: BoolArray
    scores: FloatArray
    masses: FloatArray
    costs: FloatArray


class Round(_Record, frozen=True):
    """What was fixed before some rows were drawn. No later label or release can move it.

    Attributes
    ----------
    aim
        Its place among the ledger's aims, or `HELD`.
    scores
        A level for each row, in proportion to which rows are drawn. None if they were not drawn.
    efficiency
        About how many uniform draws one of its draws is worth to an estimate.
    forecast
        The guide's packed probabilities, which are the estimates' control variate.
    notes, row_notes
        The aim's bets. Each array in `row_notes` has one entry for each row.
    lost
        None unless the table has lost rows since.
    """

    aim: int
    scores: AnyArray | None = None
    efficiency: Annotated[float, Meta(ge=0)] = 0.0
    forecast: AnyArray | None = None
    milestone: Milestone | None = None
    notes: Mapping[str, Any] = {}
    row_notes: Mapping[str, AnyArray] = {}
    lost: Lost | None = None

    @property
    def has_bets(self) -> bool:
        return bool(self.notes or self.row_notes)


class Draw(NamedTuple):
    """Rows in the order drawn, each with its chance among the rows then left, or 0 if held."""

    rows: IntArray
    chances: FloatArray


class Answers(NamedTuple):
    """Distinct rows, and for each a label index, `PENDING` or `ABANDONED`.

    `texts` has, by row, the labels that share the index of "an answer that no model gave".
    """

    rows: IntArray
    labels: Codes
    texts: Mapping[Any, Any] = {}


class Change(_Record, frozen=True):
    """One step of a job, and one line of its journal. The `draw` joins the latest round.

    A `restart` gives up all the bets so far. The bounds that they proved stay in the milestones.
    """

    aim: AimRecord | None = None
    round: Round | None = None
    draw: Draw | None = None
    answers: Answers | None = None
    restart: bool = False


class SetAside(NamedTuple):
    """The label of a row that the table has lost. An older job kept no fingerprint."""

    id: Any
    fingerprint: int | None
    label: Any


class Ledger:
    """One *entry* for each row that was asked about or whose label was already held, in order.

    Attributes
    ----------
    rows, labels, chances : ndarray
        For each entry: its position in X; its label index, `PENDING` or `ABANDONED`; and its
        chance at its draw, or 0 if it was held.
    entry_of : ndarray
        For each row of X, its entry, or −1.
    texts : dict
        By position, the labels that no listed model gave.
    starts : list of int
        The first entry of each round.
    revised : int
        How many rounds there were when a label was last changed. Their milestones are outdated.
    charge : float
        The rows gained since betting began, plus twice the rows lost. A changed row is both.
    set_aside : list of SetAside
    former_ids : dict
        For each row that was asked about, and has since been lost, edited or renumbered: by the
        id that it had, its position now, or −1.
    old_history : list of tuple
        Rows of `history` that can no longer be worked out: labels, error, low, high and rule.
    """

    def __init__(self, n_rows: int):
        self.aims: list[AimRecord] = []
        self.rounds: list[Round] = []
        self.starts: list[int] = []
        self.rows = np.empty(0, int)
        self.labels: Codes = np.empty(0, np.int32)
        self.chances = np.empty(0)
        self.texts: dict[int, Any] = {}
        self.entry_of = np.full(n_rows, -1)
        self.n_labels = self.revised = 0
        self.charge = 0.0
        self.former_ids: dict[Any, int] = {}
        self.set_aside: list[SetAside] = []
        self.old_history: list[tuple[int, float, float, float, str]] = []
        self._masses: list[float] = []  # each round's total score, of the rows then unasked

    @property
    def unasked(self) -> BoolArray:
        return self.entry_of < 0

    @property
    def pending(self) -> IntArray:
        return self.rows[self.labels == PENDING]  # type: ignore[no-any-return]

    @property
    def discarded(self) -> IntArray:
        return self.rows[self.labels == ABANDONED]  # type: ignore[no-any-return]

    @property
    def told(self) -> Codes:
        """The label indices that have come back."""
        return self.labels[self.labels >= 0]

    @property
    def complete(self) -> bool:
        """Whether every row has a label."""
        return self.n_labels == len(self.entry_of)

    def by_row(self) -> Codes:
        """For each row, its label index, `ABANDONED`, or else `PENDING`."""
        labels = np.full_like(self.entry_of, PENDING, np.int32)
        labels[self.rows] = self.labels
        return labels

    @property
    def absent(self) -> dict[Any, Any]:
        """The labels that are set aside, by id."""
        return {each.id: each.label for each in self.set_aside}

    def label_values(self, values: Sequence[Any]) -> dict[int, Any]:
        """Each labelled row's label, in the order of X, given the value of each label index."""
        labels = self.by_row()
        rows = np.flatnonzero(labels >= 0).tolist()
        return {row: self.texts.get(row, values[labels[row]]) for row in rows}

    def spans(self) -> Iterator[tuple[Round, slice]]:
        """Each round, with its entries."""
        stops = [*self.starts[1:], len(self.rows)]
        return zip(self.rounds, map(slice, self.starts, stops), strict=False)

    def backed_by(self, round: Any) -> Any:
        """The predictions that a round bet on: its challenger's, its model's, or the learner's."""
        model = self.aims[round.aim].model
        return round.row_notes.get("rival", round.milestone.predictions if model is None else model)

    def _drawn_scores(self, number: int) -> FloatArray:
        scores: Any = self.rounds[number].scores
        start, stop, *_ = *self.starts[number : number + 2], None  # the last round has no stop
        return LEVELS[scores[self.rows[start:stop]]]  # type: ignore[no-any-return]

    def masses(self, number: int) -> FloatArray:
        """At each draw of a round, the total score of the rows that were left."""
        drawn = self._drawn_scores(number)
        return self._masses[number] - drawn.cumsum() + drawn  # type: ignore[no-any-return]

    def as_drawn(self, number: int) -> Lost:
        """A round's draws as they were made, whether or not the table has lost any."""
        drawn = self._drawn_scores(number)
        return self.rounds[number].lost or Lost(
            0, drawn >= 0, drawn, self.masses(number), 0 * drawn
        )

    def lost_rows(self) -> tuple[float, float]:
        """How many rows the rounds' tables have lost, and how many their lost draws stood for.

        Both are means over the draws, each of which counts as its round's efficiency.
        """
        worth = n_lost = stood_for = 0.0
        for round, span in self.spans():
            lost = round.lost
            share = round.efficiency * (len(lost.kept) if lost else span.stop - span.start)
            worth += share
            if lost:
                n_lost += share * lost.n_rows
                # Each draw stands for 1 / its chance rows.
                stood_for += round.efficiency * (lost.masses / lost.scores)[~lost.kept].sum()
        return (n_lost / worth, stood_for / worth) if worth else (0.0, 0.0)

    def known(self) -> Known:
        """The labelled rows, in the order asked.

        A row's *working weight* is ``1 / (1 − exp(−Σ score / mass))``, with the sum over all draws:
        the reciprocal of about its chance of having been drawn by now. It is steady, but biased,
        since a row's label moves its own later scores.
        """
        told = np.flatnonzero(self.labels >= 0)
        rows = self.rows[told]
        exposure = np.zeros(len(told))
        for number, (round, span) in enumerate(self.spans()):
            # Asking alone must not move the weights.
            if round.scores is not None and len(told) and span.start <= told[-1]:
                masses = self.masses(number)[: told[-1] + 1 - span.start]
                exposure += LEVELS[round.scores[rows]] * (1 / masses).sum()
        drawn = (self.chances[told] > 0) & (not self.complete)
        reached = (-np.expm1(-exposure)).clip(1 / len(self.entry_of))
        return Known(rows, self.labels[told], 1 / np.where(drawn, reached, 1))

    def _add_aim(self, aim: AimRecord) -> None:
        """Add an aim. If its model is an earlier one's, it fills in that one's placeholders.

        They stay if a bet could have drawn one of those rows, since that bet was on them. A
        checkpoint lists its aims before any round, and as they were left, so none is filled in.
        """
        for number, earlier in enumerate(self.aims if self.rounds else ()):
            if earlier.n_unknown and aim.model is not None and earlier.is_about(aim.model):
                scores: Any = (round.scores for round in self.rounds if round.row_notes)
                if not any(each[earlier.unknown].any() for each in scores):
                    self.aims[number] = replace(earlier, model=aim.model, unknown=aim.unknown)
        self.aims.append(aim)

    def apply(self, change: Change) -> None:
        """Make a change that has been checked."""
        if change.restart:
            self.charge = 0.0
            self.rounds = [
                replace(round, aim=HELD, notes={}, row_notes={}) if round.has_bets else round
                for round in self.rounds
            ]
        if change.aim:
            self._add_aim(change.aim)
        if change.round:
            scores = change.round.scores
            self._masses.append(0 if scores is None else LEVELS[scores[self.unasked]].sum())
            self.rounds.append(change.round)
            self.starts.append(len(self.rows))
        if change.draw:
            rows, chances = change.draw
            self.entry_of[rows] = len(self.rows) + np.arange(len(rows))
            self.rows = np.append(self.rows, rows)
            self.labels = np.append(self.labels, np.full(len(rows), PENDING, np.int32))
            self.chances = np.append(self.chances, chances)
        if change.answers:
            rows, labels, texts = change.answers
            entries = self.entry_of[rows]
            replaced = int((self.labels[entries] >= 0).sum())
            if replaced:
                self.revised = len(self.rounds)
            self.n_labels += int((labels >= 0).sum()) - replaced
            self.labels[entries] = labels
            for row in rows.tolist():
                self.texts.pop(row, None)
            self.texts.update(texts)

    def changes(self) -> list[Change]:
        """The fewest changes that make this ledger, but for the attributes in `forms.Memory`."""
        rounds = [
            Change(round=round, draw=Draw(self.rows[span], self.chances[span]))
            for round, span in self.spans()
        ]
        answers = Answers(self.rows, self.labels.copy(), dict(self.texts))
        return [*map(Change, self.aims), *rounds, Change(answers=answers)]
