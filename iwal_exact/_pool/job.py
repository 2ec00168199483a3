"""The state of one pool, and every way in which it changes."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from hypothesis_classes._driver import Costs, Listed
from hypothesis_classes._support import HeldInterrupt, IntArray

from .answers import Answers
from .chooser import Assessment, Chooser
from .drawing import draw, held
from .guided import Guided
from .ledger import Ledger
from .listed.chooser import ListAssessment, ListChooser
from .table import PoolTable


class Settings(NamedTuple):
    """The arguments of a `PoolLearner`, checked."""

    seed: int
    guide: Any
    costs: dict[tuple[Any, Any], Any] | None
    tolerance: float | None
    confidence: float
    progress: bool


class Milestone(NamedTuple):
    """How things stood before a batch was drawn."""

    labels: int
    error: float
    standard_error: float
    rule: str


class Job:
    """A table, its ledger and its history. Callers hold `lock`.

    Fitting changes nothing, so it may fail or be interrupted. `record` is told of each change
    once it is made: of the answers, or None if rows were entered.
    """

    def __init__(self, table: PoolTable, settings: Settings) -> None:
        self.table, self.settings = table, settings
        self.costs = Costs(table.H.labels, settings.costs)
        self.ledger = Ledger(len(table))
        self.history: list[Milestone] = []
        self.chooser: Chooser
        if isinstance(table.H, Listed) or settings.tolerance is not None:
            aim = settings.tolerance, settings.confidence
            self.chooser = ListChooser(table, self.costs, settings.seed, *aim)
        else:
            self.chooser = Guided(
                table, self.costs, settings.guide, settings.seed, settings.progress
            )
        self.record: Callable[[Answers | None], None] = lambda _: None
        self.lock = threading.RLock()
        self.turn = threading.RLock()  # of one `run`, so that no label is bought twice
        self._assessment: Assessment | None = None

    @property
    def assessment(self) -> Assessment:
        """What follows from the labels so far."""
        if self._assessment is None:
            self._assessment = self.chooser.assess(self.ledger)
        return self._assessment

    @property
    def contest(self) -> ListAssessment | None:
        """The assessment, if members are compared one by one."""
        listed = isinstance(self.chooser, ListChooser)
        return cast(ListAssessment, self.assessment) if listed else None

    @property
    def certified(self) -> bool:
        """Whether a tolerance was given, and is proven."""
        return self.settings.tolerance is not None and self.assessment.certified

    def history_until_now(self) -> list[Milestone]:
        """The history, ending with the present if there is a label."""
        count = self.ledger.n_labels
        if not count:
            return []
        error, spread = self.assessment.error()
        spread = spread if self.ledger.speaks_for_all else self.costs.largest
        now = Milestone(count, error, spread, str(self.assessment.hypothesis))
        return [*(each for each in self.history if each.labels < count), now]

    def ask(self, count: int) -> IntArray:
        """Draw up to that many rows, which become pending."""
        if not (count and self.ledger.unasked.any()):
            return np.empty(0, np.int64)
        scores = self.assessment.scores()
        drawn = draw(self.ledger, scores, count, self.settings.seed)
        history = self.history_until_now()
        if len(drawn.rows):
            stakes = self.assessment.stakes(scores, drawn.rows)
            with HeldInterrupt():
                self.ledger.enter(drawn)
                if stakes:
                    self.ledger.stakes, self._assessment = self.ledger.stakes.then(stakes), None
                self.history = history
                self.record(None)
        return drawn.rows

    def tell(self, answers: Answers, at_random: bool = False) -> None:
        """Take checked answers. Rows that were never asked about are entered as held."""
        if not len(answers.rows):
            return
        ledger, seed = self.ledger, self.settings.seed
        new = answers.rows[ledger.entry_of[answers.rows] < 0]
        with HeldInterrupt():
            if len(new):
                ledger.enter(held(ledger, new, at_random, seed))
            ledger.label(*answers)
            self._assessment = None
            self.record(None if len(new) else answers)
