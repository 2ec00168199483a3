"""Carrying a job to a table that has gained, lost, changed or reordered rows.

The ledger is rewritten for the new table.

1. A *kept* row has the same cells for the class as before. It keeps its part in every round.
2. A *gained* row has the score 0 in the old rounds, since they could not have drawn it.
3. A *lost* row leaves the ledger. If it was drawn, its round remembers that draw in `Round.lost`,
   since people drop the very rows on which a rule failed. Its label is set aside.
4. A *changed* row is lost and gained. Its label is kept, but no longer as a random draw.
5. Each gained or lost row is charged its worst case, in the bounds so far and in the bets.

The argument does not assume that the change is independent of the labels. In units of the largest
cost, with G rows gained and L lost:

- **A bound.** On any row, one prediction beats another by at most 1. So every member's lead over
  the rule, and hence the rule's regret, moves by at most G + L.
- **A bet** stays on g₀, the best member of the table on which betting began, which no draw has
  chosen. Let g be the best member now. Going row by row, g₀'s lead on any round's table, less g's
  lead now, is at least the same difference on the first table, which is at least 0, less G + L.
  A lost row's own term in the bet is at most 1 more. So the bets bound the present regret less
  G + 2L. A lost row that was drawn keeps its place among the draws, and its factor takes its least
  value.
- **An estimate** takes the draws of the kept rows, each with its chance given that a kept row
  came. That is exact if the loss had nothing to do with the draws. If it had, the error is at most
  the lost rows and the rows that the lost draws stood for, and the interval widens by those.
  Gained rows count as their worst until later rounds can draw them.
"""

from copy import deepcopy
from typing import Any

import numpy as np
from msgspec.structs import replace

from hypothesis_classes import Candidates, HypothesisClass
from hypothesis_classes._data import collected
from hypothesis_classes._driver import ANOTHER_ANSWER
from hypothesis_classes._support import AnyArray, IntArray, warn

from ..._support.memo import Memo
from ..aims.leads import nearest_member
from ..draws import held
from ..hints import checked_hints
from ..job import Job
from ..ledger import (
    HELD,
    AimRecord,
    Answers,
    Change,
    Draw,
    Ledger,
    Lost,
    Milestone,
    Round,
    SetAside,
)
from ..table import PoolTable, TableRecord
from .matching import match_rows, places_of


def new_table(H: HypothesisClass, X: Any, ids: Any, old: TableRecord) -> PoolTable:
    """The changed table, with its ids."""
    if ids is None and old.ids is not None and old.id_column is None:
        raise ValueError("the job's ids are not a column of X, so give the new table's as ids=")
    X = collected(X)
    ids = old.id_column if ids is None else ids
    try:
        table = PoolTable(H, X, ids)
    except ValueError:
        if not (isinstance(H, Candidates) and H.open_ended):
            raise
        found = Candidates.from_predictions(H._layout.read(X).as_table()).classes
        new_answers = [answer for answer in found if H.labels.match(answer) == len(H.classes)]
        wider = Candidates(H.n, [*H.classes, *new_answers], names=H.names, open_ended=True)
        table = PoolTable(wider, X, ids)
    table.check_size()
    table.fingerprinted = old.fingerprinted
    return table


class Move:
    """Rewrites the ledger of a job that has been given a new table.

    `H` and `old` are the class and the record of the old table.

    Attributes
    ----------
    places
        For each old row, its position in the new table, or −1.
    is_kept
        For each old row, whether it is there with the same cells for the class.
    gained
        The positions of the other rows of the new table.
    n_changes
        The rows gained plus the rows lost.
    """

    def __init__(self, job: Job, H: HypothesisClass, old: TableRecord, places: IntArray):
        table = self._table = job.table
        new: Any = table.record  # which has every kind of digest
        self._job = job
        self._ledger = job.ledger
        self._old = old
        self._new = new
        self.places = places
        if old.digests is None:  # an older job has only the digest of the whole table
            is_alike = old.cells == new.cells
        else:
            is_alike = old.digests == new.digests[places]
        self.is_kept = (places >= 0) & is_alike
        self.gained = np.delete(np.arange(len(table)), places[self.is_kept])
        self._n_lost = int((~self.is_kept).sum())
        self.n_changes = len(self.gained) + self._n_lost
        # A list's new answers go after its classes, and before its two further label indices.
        self._classes = H.classes
        self._label_index = np.arange(len(H.labels), dtype=table.label_type)
        self._label_index[len(H.classes) :] += len(table.H.classes) - len(H.classes)
        self._nearest = Memo()

    def _moved(self, array: Any, fill: Any = 0) -> Any:
        """An array with an entry for each old row, as one for each new row."""
        if array is None:
            return None
        moved = np.full((self._new.rows, *array.shape[1:]), fill, array.dtype)
        moved[self.places[self.is_kept]] = array[self.is_kept]
        return moved

    def _predictions(self, old: AnyArray, solve: bool = True) -> AnyArray:
        """A rule's predictions. On the gained rows, `solve` finds those of the nearest member."""
        new: AnyArray = self._moved(self._label_index[old])
        gained = self.gained
        if solve and len(gained):
            member = self._nearest.once(old.tobytes(), nearest_member, self._job.fit, new, gained)
            new[gained] = member.predict_encoded(self._table.encoded[gained])
        return new

    def _aim(self, aim: AimRecord) -> AimRecord:
        if aim.model is None:
            return aim
        is_unknown = np.zeros(self._old.rows, bool)
        if aim.n_unknown:
            is_unknown[aim.unknown] = True
        unknown = np.flatnonzero(self._moved(is_unknown, True))
        return replace(aim, model=self._predictions(aim.model), unknown=unknown)

    def _milestone(self, then: Milestone) -> Milestone:
        """One whose bound allows for each gained and lost row."""
        proven = then.proven_tolerance
        if proven is not None and self.n_changes:
            largest = self._job.costs.largest
            total = (proven * self._old.rows + self.n_changes * largest) * (1 + 1e-12)
            proven = min(total / self._new.rows, largest)
        predictions = self._predictions(then.predictions, solve=proven is not None)
        return replace(then, predictions=predictions, proven_tolerance=proven)

    def _lost(self, number: int, round: Any, span: slice) -> Lost:
        """What a round has lost, in earlier moves and in this one."""
        ledger = self._ledger
        costs = self._job.costs
        rows = ledger.rows[span]
        labels = ledger.labels[span]
        worst = np.full(len(rows), costs.largest)
        if round.has_bets and round.milestone:
            backed = ledger.backed_by(round)[rows]
            known = costs.of(self._label_index[labels], self._label_index[backed])
            worst = np.where(labels >= 0, known, worst)
        before = ledger.as_drawn(number)
        lost = deepcopy(before)
        lost.kept[before.kept] = self.is_kept[rows]
        lost.costs[before.kept] = worst
        return replace(lost, n_rows=lost.n_rows + int((round.scores[~self.is_kept] > 0).sum()))

    def _fits(self, array: AnyArray) -> bool:
        """Whether an array's columns are still the table's choices, which a list's may not be."""
        width = self._table.choices.shape[1]
        if array.ndim == 1 or array.shape[1] == 1:
            return True
        n_labels = len(self._label_index)
        is_wider = n_labels < len(self._table.H.labels)
        return array.shape[1] == width and not (is_wider and width == n_labels)

    def _round(self, number: int, round: Round, span: slice) -> Round:
        # On a gained row, a baseline is the highest (code 255), and no prediction is settled (−1).
        row_notes = {
            name: self._predictions(array) if name == "rival" else self._moved(array, np.int8(-1))
            for name, array in round.row_notes.items()
        }
        has_forecast = round.forecast is not None and self._fits(round.forecast)
        moved = replace(
            round,
            scores=self._moved(round.scores),
            forecast=self._moved(round.forecast) if has_forecast else None,
            milestone=round.milestone and self._milestone(round.milestone),
            row_notes=row_notes,
        )
        if round.scores is None or not self._n_lost:
            return moved
        # The lost share of the rows may bias an estimate by as much, beside a variance of at most
        # 1/4n. So the old draws' weight is cut, as in weighting by the inverse squared error.
        asked = self._ledger.rows
        share = max(self._n_lost / self._old.rows, (~self.is_kept[asked]).sum() / (len(asked) + 1))
        efficiency = round.efficiency / (1 + 4 * len(asked) * share**2)
        return replace(moved, efficiency=float(efficiency), lost=self._lost(number, round, span))

    def _carry_labels(self, old: Ledger, new: Ledger, same_ids: bool) -> None:
        """Give each label and pending state to its row, or set the label aside."""
        table = self._table
        places = self.places.tolist()
        before = self._old.fingerprints
        after = self._new.fingerprints
        values = old.label_values([*self._classes, ANOTHER_ANSWER])
        states = {}  # by position in the new table: a label index, PENDING or ABANDONED
        told = {}
        aside = list(old.set_aside)
        new.former_ids = {id: at if at < 0 else places[at] for id, at in old.former_ids.items()}
        for row, state in zip(old.rows.tolist(), old.labels, strict=True):
            place = places[row]
            id = self._old.id_of(row)
            fingerprint = None if before is None else before.item(row)
            if place < 0 and row in values:
                aside.append(SetAside(id, fingerprint, values[row]))
            elif row in values:
                told[place] = values[row]
            elif place >= 0:
                states[place] = state
            is_intact = self.is_kept[row] and fingerprint in (None, after[place])
            if not is_intact or self._new.id_of(place) != id:
                new.former_ids[id] = place

        # A label that was set aside returns to the row with its content, and with its id unless
        # ids only count the rows.
        ids_only_count = self._old.ids_only_count or self._new.ids_only_count
        by_id = places_of((each.id for each in aside), table).tolist()
        for each, place in zip(aside, by_id, strict=True):
            alike = np.flatnonzero(after == each.fingerprint)
            trusts_id = same_ids or (each.fingerprint is None and not ids_only_count)
            if not (trusts_id or place in alike):
                place = alike.item() if ids_only_count and len(alike) == 1 else -1
            if place < 0 or place in told:
                new.set_aside.append(each)
            else:
                told[place] = each.label

        texts = {}
        for place, label in told.items():
            states[place] = table.H.labels.match(label)
            if states[place] == len(table.H.classes) and label is not ANOTHER_ANSWER:
                texts[place] = label
        rows = np.array(list(states), int)
        new.apply(held(new, Answers(rows, np.array(list(states.values()), np.int32), texts)))

    def make(self, same_ids: bool, closing: Milestone | None = None) -> None:
        """Give the job its new ledger. `closing` is how things last stood on the old table."""
        job = self._job
        old = self._ledger
        new = Ledger(len(job.table))
        new.aims = list(map(self._aim, old.aims))
        for number, (round, span) in enumerate(old.spans()):
            rows = old.rows[span]
            stays = self.is_kept[rows]
            drawn = Draw(self.places[rows[stays]], old.chances[span][stays])
            new.apply(Change(round=self._round(number, round, span), draw=drawn))
            if self._n_lost and round.scores is not None:  # each chance, given that a kept row came
                chances = drawn.chances * old.masses(number)[stays] / new.masses(number)
                new.chances[new.starts[number] :] = chances.clip(max=1)
        if self.n_changes:  # no later draw may join a round of the old table
            new.apply(Change(round=Round(HELD, milestone=closing and self._milestone(closing))))
        self._carry_labels(old, new, same_ids)
        new.revised = old.revised
        new.old_history = old.old_history
        if any(round.has_bets for round in old.rounds):
            new.charge = old.charge + len(self.gained) + 2 * self._n_lost
        if not all(self._fits(each) for round in old.rounds for each in round.row_notes.values()):
            new.apply(Change(restart=True))
        job.reset(job.table, new, job.hints)

    def report(self) -> None:
        """Say what has changed."""
        ledger = self._job.ledger
        n_changed = (self.places[~self.is_kept] >= 0).sum()
        notes = [
            f"{ledger.n_labels:,} labels were carried over to the changed table",
            f"rows gained: {len(self.gained) - n_changed:,}, lost: {self._n_lost - n_changed:,}, "
            f"changed: {n_changed:,}, and proofs and estimates count each as its worst case",
        ]
        if ledger.set_aside:
            notes.append(f"{len(ledger.set_aside):,} labels of rows that it lacks are kept aside")
        if ledger.aims[-1].n_unknown:
            notes.append(f"call {ledger.aims[-1].kind} again, to give the model's new predictions")
        if self.n_changes:
            warn("; ".join(notes))


def update(job: Job, X: Any, ids: Any, hints: Any, same_ids: bool) -> Move:
    """Move a job to a changed table."""
    if job.n_running:
        raise RuntimeError("the table cannot change while run is labelling it")
    if hints is None and job.hints is not None:
        raise ValueError("the job has hints, so give those of the new table as hints=")
    old = job.table.record
    table = new_table(job.table.H, X, ids, old)
    moved = Job(table, job.settings, job.ledger, checked_hints(table, hints))
    move = Move(moved, job.table.H, old, match_rows(old, table, job.ledger.rows, same_ids))
    move.make(same_ids, job.closing_milestone() if move.n_changes else None)
    job.reset(table, moved.ledger, moved.hints)
    return move
