"""The state of one pool, and every way in which it changes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import UnprovenError
from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, HeldInterrupt, IntArray

from .._guides.classifier import prepared_guide
from .._guides.mixture import Mixture
from .._support.memo import Memo
from .aims import AIMS
from .aims.base import Aim
from .draws import draw, held
from .fit import Fit
from .hints import hint_terms
from .ledger import HELD, AimRecord, Answers, Change, Ledger, Milestone, Round
from .quantize import packed_probabilities
from .table import PoolTable

# A round's record has an entry for every row, so small batches share a round until the labels
# have grown by a tenth or by ten, and at least by a fiftieth.
_GROWTH = 0.1
_LABELS = 10
_LEAST_GROWTH = 0.02
# A proof takes about tolerance^-1.5 labels. So once changed rows use up this share of the
# tolerance, finishing the old bets costs more than making new ones.
_MOST_CHARGE = 1 / 3


class Settings(NamedTuple):
    """The arguments of a `PoolLearner` that never change, checked."""

    seed: int
    guide: Any
    costs: dict[tuple[Any, Any], Any] | None
    confidence: float
    progress: bool


class Job:
    """A table and its ledger. Callers hold `lock`.

    Fitting changes nothing, so it may fail or be interrupted. `record` is told of each change
    once it is made, and of None where a call changed nothing.
    """

    def __init__(self, table: PoolTable, settings: Settings, ledger: Ledger, hints: Any):
        self.settings = settings
        self.record: Callable[[Change | None], None] = lambda _: None
        self.lock = RLock()
        self.turn = RLock()  # of one `run`, so that no label is bought twice
        self.n_running = 0  # a labelling function may call `run` again
        self.reset(table, ledger, hints)

    def reset(self, table: PoolTable, ledger: Ledger, hints: Any) -> None:
        """Take another table, with its ledger and its checked hints, if any."""
        H = table.H
        settings = self.settings
        costs = Costs(H.labels, settings.costs)
        given = None if table.is_list else prepared_guide(H, settings.guide)  # a list has its votes
        terms = hint_terms(table, hints)
        with HeldInterrupt():
            self.table = table
            self.costs = costs
            self.ledger = ledger
            self.hints = hints
            self.guide = Mixture(H, table.rows, table.whole, table.encoded, costs, given, terms)
            self.fit = Fit(table, costs, self.guide, ledger, settings.seed, settings.confidence, {})
            self._aims = Memo()

    def aim_at(self, number: int) -> Aim:
        """One of the ledger's aims."""
        return self._aims.once(number, AIMS[self.ledger.aims[number].kind], self.fit, number)

    @property
    def aim(self) -> Aim:
        """What labels now go to."""
        return self.aim_at(len(self.ledger.aims) - 1)

    @property
    def judge(self) -> Aim:
        """The aim that has the rule and the verdicts."""
        aims = enumerate(self.ledger.aims)
        return self.aim_at(max(at for at, aim in aims if AIMS[aim.kind].chooses_rule))

    def labels_by_id(self) -> dict[Any, Any]:
        """Every label, in the order of X; then those set aside, unless another row has the id."""
        ids = self.table.ids
        labels = self.ledger.label_values(self.table.H.labels.classes)
        found = {ids.of_row(row): label for row, label in labels.items()}
        for id, label in self.ledger.absent.items():
            if not ids.matcher.find(id, intact=True):
                found[id] = label
        return found

    def milestone(self, forecasts: bool = True) -> Milestone:
        """How things stand, with or without a forecast of the labels still needed."""
        judge = self.judge
        return Milestone(
            self.ledger.n_labels,
            judge.number,
            str(judge.hypothesis),
            judge.predictions,
            None if judge.tolerance is None else judge.proven_tolerance,
            self.aim.labels_needed if forecasts else None,
        )

    def closing_milestone(self) -> Milestone | None:
        """What is proven by now, to be kept when the table changes or the bets are given up."""
        with suppress(UnprovenError):
            if self.judge.tolerance is not None and self.ledger.n_labels:
                return self.milestone(forecasts=False)
        return None

    def apply(self, change: Change) -> None:
        """Make a change, and record it."""
        with HeldInterrupt():
            self.ledger.apply(change)
            self._aims.clear()
            if change.answers or change.restart:
                self.fit = replace(self.fit)  # the same fields, with nothing worked out yet
            self.record(change)

    def set_aim(self, kind: str, model: AnyArray | None, **settings: Any) -> None:
        """Send later labels to an aim, which may be about a model's predictions."""
        last = self.ledger.aims[-1]
        is_alike = (last.kind, last.settings, last.n_unknown) == (kind, settings, 0)
        if is_alike and np.array_equal(last.model, model):  # type: ignore[arg-type]
            self.record(None)
        else:
            self.apply(Change(aim=AimRecord(kind, settings, model)))

    def _last_round_serves(self, count: int) -> bool:
        """Whether that many more draws can join the last round."""
        ledger = self.ledger
        last = ledger.rounds[-1] if len(ledger.rounds) > ledger.revised else None
        if not (last and last.aim == self.aim.number and last.milestone):
            return False
        then = last.milestone.n_labels
        since = ledger.n_labels - then
        enough = max(min(_GROWTH * then, _LABELS), _LEAST_GROWTH * then)
        return not since or since + count <= enough

    def _next_round(self) -> Round | None:
        if not (plan := self.aim.plan()):
            return None
        forecast = plan.forecast
        if forecast is None and self.ledger.n_labels:
            forecast = self.fit.guidance.calibrated
        return Round(
            self.aim.number,
            plan.scores,
            plan.efficiency,
            None if forecast is None else packed_probabilities(forecast),
            self.milestone(),
            plan.notes,
            plan.row_notes,
        )

    def ask(self, count: int) -> IntArray:
        """Draw up to that many rows, which become pending."""
        ledger = self.ledger
        none = np.empty(0, int)
        self.table.H.labels.check_format(ledger.told, "this job")
        if not count or not ledger.unasked.any() or self.aim.done:
            return none
        tolerance = self.aim.tolerance
        charge = ledger.charge * self.costs.largest / len(self.table)  # in mean cost
        if tolerance is not None and charge > _MOST_CHARGE * tolerance:
            self.apply(Change(round=Round(HELD, milestone=self.closing_milestone()), restart=True))
        is_new = not self._last_round_serves(count)
        round = self._next_round() if is_new else ledger.rounds[-1]
        if not round or round.scores is None:
            return none
        drawn = draw(ledger, round.scores, count, self.settings.seed)
        if len(drawn.rows):
            self.apply(Change(round=round if is_new else None, draw=drawn))
        return drawn.rows

    def tell(self, answers: Answers, at_random: bool = False) -> None:
        """Take checked answers. Rows that were never asked about are entered as held."""
        if len(answers.rows):
            self.apply(held(self.ledger, answers, self.settings.seed if at_random else None))
        else:
            self.record(None)
