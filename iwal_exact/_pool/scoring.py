"""How much each row's label is worth, under a guide."""

import numpy as np

from hypothesis_classes._driver import NO_CHALLENGER, Costs
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

FAR = 6  # gaps past this many times their scale count alike, so they need only a bound

# The draws go to the rows that teach the guide most, to those that decide between members, and to
# any row, which bounds the weights.
_TEACHING, _DECIDING, _UNIFORM = 0.45, 0.45, 0.1
_TEACHING_ROWS, _LEAST_TEACHING_ROWS = 0.4, 12  # per label so far: about two rounds' worth


def _margins(probabilities: AnyArray, costs: Costs) -> FloatArray:
    """From 0, where the two cheapest predictions for a row are alike, to 1 where one is sure."""
    expected = 1 - probabilities if costs.plain else probabilities @ costs.matrix
    least, second = np.full((2, len(expected)), np.inf)
    for column in expected.T:
        second = np.minimum(second, np.maximum(least, column))
        least = np.minimum(least, column)
    total = second + least
    return np.asarray((second - least) / (total + 0.02 * total.mean() + 1e-300))


def scores(
    probabilities: AnyArray,
    skill: float,
    costs: Costs,
    labelled: IntArray,
    gaps: IntArray,
    scale: int,
) -> FloatArray:
    """Each row's score, from the guide's doubt and its gap; 0 where all members agree.

    Without `skill`, both are noise, and uniform draws are best.
    """
    disputed = gaps < NO_CHALLENGER
    wanted = disputed.copy()
    wanted[labelled] = False
    if not (len(labelled) and wanted.any()):
        return disputed.astype(np.float64)
    margins = _margins(probabilities, costs)
    deciding = (1 - margins) ** 3 / (1 + (gaps / scale).clip(max=FAR) ** 2) + 1e-12
    open_margins = margins[wanted]
    rank = max(int(_TEACHING_ROWS * len(labelled)), _LEAST_TEACHING_ROWS)
    rank, least = min(rank, len(open_margins) - 1), open_margins.min()
    reach = max(np.partition(open_margins, rank)[rank] - least, 1e-3)
    teaching = np.exp(-2 * (margins - least).clip(min=0) / reach)
    mixed = _TEACHING * teaching / teaching[wanted].mean()
    mixed += _DECIDING * deciding / deciding[wanted].mean()
    return np.asarray(disputed * (skill * (mixed + _UNIFORM) + 1 - skill))
