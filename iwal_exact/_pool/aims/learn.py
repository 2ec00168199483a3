"""Labels for finding the best rule: where the guide is unsure, and the paper's gap is small."""

import numpy as np

from hypothesis_classes._driver import NO_CHALLENGER, Costs
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from ..fit import Fit
from ..gaps import FAR
from ..quantize import relative_levels
from .base import Aim, Plan

_TEACHING_ROWS, _LEAST_TEACHING_ROWS = 0.4, 12  # per label so far: about two rounds' worth
# Some draws go to any row, which bounds the weights. The first labels are the dearest to spare.
_UNIFORM_AT_LABELS, _UNIFORM_SHARES = (80, 160), (0.1, 0.18)
_LABELS_TO_HALF_EFFICIENCY = 25  # an early guide is a poor control variate


def _margins(probabilities: AnyArray, costs: Costs | None) -> FloatArray:
    """From 0, where the two cheapest predictions for a row are alike, to 1 where one is sure."""
    expected = 1 - probabilities if costs is None else probabilities @ costs.matrix
    least, second = np.full((2, len(expected)), np.inf)
    for column in expected.T:
        second = np.minimum(second, np.maximum(least, column))
        least = np.minimum(least, column)
    total = second + least
    return np.asarray((second - least) / (total + 0.02 * total.mean() + 1e-300))


def _teaching(margins: FloatArray, wanted: AnyArray, n_labels: int) -> FloatArray:
    open_margins = margins[wanted]
    rank = min(max(int(_TEACHING_ROWS * n_labels), _LEAST_TEACHING_ROWS), len(open_margins) - 1)
    least = open_margins.min()
    reach = max(np.partition(open_margins, rank)[rank] - least, 1e-3)
    scores = np.exp(-2 * (margins - least).clip(min=0) / reach)
    return np.asarray(scores / scores[wanted].mean())


def learning_plan(fit: Fit, gaps: IntArray, scale: int) -> Plan:
    """Half for the rows that teach the guide most, and half for those that decide between members.

    Rows on which all members agree get nothing. Without skill, uniform draws are best.
    """
    disputed, n_labels = gaps < NO_CHALLENGER, len(fit.known.rows)
    wanted = disputed.copy()
    wanted[fit.known.rows] = False
    if not (n_labels and wanted.any()):
        return Plan(relative_levels(1.0 * disputed), _UNIFORM_SHARES[0])
    guidance = fit.guidance
    closeness, parts = 1 / (1 + (gaps / scale).clip(max=FAR) ** 2), []
    # Under costs, the scores for plain mistakes are what finds the rare labels.
    for costs in [None] if fit.costs.plain else [None, fit.costs]:
        margins = _margins(guidance.probabilities, costs)
        deciding = (1 - margins) ** 3 * closeness + 1e-12
        parts += [_teaching(margins, wanted, n_labels), deciding / deciding[wanted].mean()]
    aimed = np.mean(parts, axis=0)
    uniform = float(np.interp(n_labels, _UNIFORM_AT_LABELS, _UNIFORM_SHARES))
    share = guidance.skill * (1 - uniform)
    efficiency = uniform * n_labels / (n_labels + _LABELS_TO_HALF_EFFICIENCY)
    return Plan(relative_levels(disputed * (share * aimed + 1 - share)), efficiency)


class Learn(Aim):
    """It has no end, but for a fully labelled pool."""

    kind = "learn"

    def plan(self) -> Plan:
        return learning_plan(self.fit, *self.fit.gaps)
