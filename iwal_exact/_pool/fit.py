"""What follows from the labels so far: the guide's predictions, and the exact minimiser.

In the tally an unlabelled row counts as the guide's soft label q. A labelled one counts as
``q + wᵃ·(its label − q)``, with its working weight w. At a = 1 that is the doubly robust estimate
of Zrnic and Candès (2024), which a useless guide cannot bias. Trust in the guide lowers a, which
trades bias for far less variance.
"""

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from hypothesis_classes import Hypothesis, Oracle
from hypothesis_classes._driver import Costs, losses_in
from hypothesis_classes._support import FloatArray, IntArray

from .estimates.estimator import Estimator
from .estimates.weights import Weights
from .gaps import narrowed, scaled_gaps
from .guides.guidance import Guidance, Guide
from .guides.voting import vote_chances
from .ledger import Known, Ledger
from .table import PoolTable
from .tally import integer_gains, merged, oracle_on, oracle_on_all_labels, row_weight

_LEAST_POWER = 0.25  # a, at full trust


class Fit:
    """Each part is worked out when first needed, and depends only on the ledger and the seed."""

    def __init__(
        self,
        table: PoolTable,
        costs: Costs,
        guide: Guide,
        ledger: Ledger,
        seed: int,
        found: dict[bytes, Hypothesis],
    ) -> None:
        self.table, self.costs, self.ledger, self.seed = table, costs, ledger, seed
        self.guide = guide
        self.found = found  # earlier fits' members by their predictions, lest a solve time out
        self.memo: dict[type, dict[Any, Any]] = {}  # for aims, which asking makes anew

    @cached_property
    def known(self) -> Known:
        return self.ledger.known()

    @cached_property
    def drawn(self) -> Known:
        """Those of the labels that were drawn at random. Held ones may be typical of nothing."""
        return Known._make(
            part[self.ledger.chances[self.ledger.labels >= 0] > 0] for part in self.known
        )

    @property
    def labels_are_answers(self) -> bool:
        """False if no model's answer has ever been right, as when labels are in another format."""
        told = self.ledger.told
        return not len(told) or bool(told.min() < len(self.table.H.classes))

    @cached_property
    def weights(self) -> Weights:
        """The unbiased weights."""
        return Weights.of(self.ledger, self.table.choices.shape[1])

    def estimator(self, confidence: float) -> Estimator:
        return Estimator(self.table, self.costs, self.weights, confidence)

    @cached_property
    def vote_chances(self) -> FloatArray:
        """For each group of members that agree on a row, about the chance that it is right."""
        return vote_chances(self.table, self.drawn, self.guide.hints)

    @cached_property
    def guidance(self) -> Guidance:
        return self.guide(self)

    @cached_property
    def label_weights(self) -> FloatArray:
        """The factor wᵃ of each label."""
        return np.asarray(self.known.weights ** (1 - (1 - _LEAST_POWER) * self.guidance.trust))

    def gains(self, label_weights: FloatArray) -> IntArray:
        """The tally of each distinct row and label."""
        rows, labels, _ = self.known
        soft = self.guidance.soft_labels.astype(np.float64)
        soft[rows] *= 1 - label_weights[:, None]
        soft[rows, labels] += label_weights
        return integer_gains(merged(self.table, soft), self.costs)

    @cached_property
    def oracle(self) -> Oracle:
        """An oracle that holds the tally."""
        if self.ledger.complete:
            return oracle_on_all_labels(self.table, self.known, self.costs)
        return oracle_on(self.table, self.table.distinct[0], self.gains(self.label_weights))

    @cached_property
    def minimiser(self) -> Hypothesis:
        """The exact minimiser of the tally."""
        with losses_in(Fraction(1, 1 if self.ledger.complete else row_weight(self.costs))):
            return self.oracle.best().hypothesis

    @cached_property
    def gaps(self) -> tuple[IntArray, int]:
        """Each row's gap on the tally, or a bound from above, and the scale of the small ones."""
        quick = narrowed(self.table, self.oracle, self.gains(self.label_weights), self.known.rows)
        return scaled_gaps(*quick, row_weight(self.costs))
