"""What follows from the labels so far: the guide's predictions, and the exact minimiser."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from hypothesis_classes import Hypothesis, Oracle
from hypothesis_classes._data import scale_weights
from hypothesis_classes._driver import Costs, WeightedRows, losses_in
from hypothesis_classes._support import Codes, FloatArray, IntArray

from .._guides.experts import Known
from .._guides.mixture import Guidance, Mixture
from .._guides.tally import integer_gains, oracle_on, row_weight
from .._guides.voting import Voting
from .._steering.gaps import QuickGaps
from .._steering.learning import FAR
from .._support.memo import Memo
from .._support.seeds import guide_seed
from .estimates.estimator import Estimator
from .estimates.weights import Weights
from .ledger import PENDING, Ledger
from .table import PoolTable


@dataclass(eq=False, repr=False)
class Fit:
    """Each part is worked out when first needed, and depends only on the ledger and the seed.

    A fit and its `memo` last until the next answers come. `found` outlasts them: it has the
    members that earlier fits chose, by their predictions, in case a solve for one runs out of time.
    """

    table: PoolTable
    costs: Costs
    guide: Mixture
    ledger: Ledger
    seed: int
    confidence: float
    found: dict[bytes, Hypothesis]
    memo: Memo = field(default_factory=Memo, init=False)

    @cached_property
    def known(self) -> Known:
        return self.ledger.known()

    @cached_property
    def drawn(self) -> Codes:
        """`Ledger.by_row`, without the labels that were held: they may be typical of nothing."""
        labels = self.ledger.by_row()
        labels[self.ledger.rows[self.ledger.chances == 0]] = PENDING
        return labels

    @property
    def labels_are_answers(self) -> bool:
        """False if no model's answer has ever been right, as when labels are in another format."""
        told = self.ledger.told
        return not len(told) or int(told.min()) < len(self.table.H.classes)

    def weights(self, first_aim: int) -> Weights:
        """The unbiased weights of the draws from some aim on."""
        return self.memo.once(
            (Weights, first_aim),
            lambda: Weights(self.ledger, self.table.choices, first_aim).through(),
        )

    def estimator(self, confidence: float | None = None) -> Estimator:
        """By default at the job's own confidence."""
        return Estimator(
            self.table,
            self.costs,
            confidence or self.confidence,
            self.weights,
            lambda: self.guidance.calibrated,
        )

    @property
    def voting(self) -> Voting:
        """The guide for members that can be listed."""
        table = self.table
        return Voting(
            table.votes, table.choices, table.group_columns, table.possible, self.guide.hints
        )

    @cached_property
    def vote_chances(self) -> FloatArray:
        """For each group of members that agree on a row, about the chance that it is right."""
        return self.voting.fit(self.drawn)[0]

    @cached_property
    def guidance(self) -> Guidance:
        """A list is guided by its own votes, and any other class by the mixture."""
        if self.table.is_list:
            return Guidance.of(self.voting.calibration(self.drawn, self.vote_chances))
        known = self.known
        if self.ledger.complete:  # there is nothing to predict
            known = Known._make(part[:0] for part in known)
        return self.guide(self.table.distinct, known, guide_seed(self.seed, len(known.rows)))

    def gains(self, noise: Any = 0) -> IntArray:
        """The tally of each distinct row and label, with any noise added to the labels' weights."""
        weights = self.guidance.damped(self.known.weights) + noise
        soft = self.guidance.tally(1, self.known._replace(weights=weights))
        return integer_gains(self.table.distinct.merged(soft), self.costs)

    @cached_property
    def oracle(self) -> Oracle:
        """An oracle with the tally; once every row is labelled, with what `minimize` gives it."""
        table = self.table
        if not self.ledger.complete:
            return oracle_on(table.H, table.distinct.rows, self.gains())
        rows, labels, _ = self.known
        copies = WeightedRows.of(labels, scale_weights(None, len(rows)), self.costs)
        oracle = table.H.oracle()
        oracle.add_many(table.encoded[rows[copies.positions]], copies.labels, copies.weights)
        return oracle

    @cached_property
    def minimiser(self) -> Hypothesis:
        """The exact minimiser of the tally. At a time limit it raises `UnprovenError`."""
        with losses_in(Fraction(1, 1 if self.ledger.complete else row_weight(self.costs))):
            return self.oracle.best().hypothesis

    @cached_property
    def gaps(self) -> tuple[IntArray, int]:
        """Each row's gap on the tally, or a bound from above, and the scale of the small ones."""
        distinct = self.table.distinct
        gaps = QuickGaps(self.table.H, distinct, self.oracle, self.gains(), self.known.rows)
        scale = gaps.scale(distinct, row_weight(self.costs))
        return gaps(distinct, FAR * scale), scale
