"""An epoch that learns: P is `rate` times the score for learning, scaled to a mean of 1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hypothesis_classes import UnprovenError
from hypothesis_classes._data import Rows
from hypothesis_classes._driver import NO_CHALLENGER
from hypothesis_classes._support import AnyArray, FloatArray

from ..._guides.tally import Distinct, row_weight
from ..._steering.gaps import QuickGaps
from ..._steering.learning import FAR, LearningScores, uniform_share
from ..algorithm.guided import Epoch, Guided
from .fit import Fit

_TEACHING = 0.7  # the rows for teaching, as a share of those asked about


class Plan(NamedTuple):
    """An epoch, the fit that it came from, and how it decides rows.

    `decide` takes rows, their encoding, and the model's label for each. It gives P, and in a bet
    `backed`, `settled` and `baselines`, as `Kept` has them.
    """

    epoch: Epoch
    fit: Fit | None
    decide: Callable[..., list[AnyArray]]


def apart(codes: AnyArray) -> Distinct:
    """Rows, with no search for those that are equal."""
    return Distinct(codes, np.arange(len(codes)))


def learning_plan(epoch: Epoch, fit: Fit | None, rule: Guided) -> Plan:
    """Without labels, or gaps, it asks about every row alike."""
    even = Plan(epoch, fit, lambda rows, *_: [np.full(len(rows), rule.rate)])
    if not fit:
        return even
    n_typical = len(fit.counts)
    typical = Distinct.of(fit.codes)
    try:
        gaps_at = QuickGaps(fit.H, fit.distinct, fit.oracle, fit.gains, fit.known.rows)
        scale = gaps_at.scale(typical, row_weight(fit.costs))
        gaps = gaps_at(typical, FAR * scale)
    except UnprovenError:
        return even
    disputed = gaps < NO_CHALLENGER
    if not disputed.any():
        return even
    chances = fit.guidance.probabilities[:n_typical]
    aimed = fit.guidance.skill * (1 - uniform_share(len(fit.known.rows)))
    rank = max(int(_TEACHING * rule.rate * n_typical), 4)
    scores_of = LearningScores(fit.costs, chances, gaps, scale, disputed, rank, aimed)

    # P stops at 1, so the factor that gives the rate is found by iteration.
    scores = scores_of(chances, gaps)
    factor = rule.rate
    floor = rule._floor
    for _ in range(8):
        factor *= rule.rate / np.average((factor * scores).clip(floor, 1), weights=fit.counts)

    def decide(rows: Rows, encoded: AnyArray, _said: AnyArray) -> list[FloatArray]:
        codes = fit.choices.codes(encoded)
        chances, _ = fit.guidance.predict(rows, codes)
        return [(factor * scores_of(chances, gaps_at(apart(codes), FAR * scale))).clip(floor, 1)]

    return Plan(epoch, fit, decide)
