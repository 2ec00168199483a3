"""One step of an audit: the exact answers, the oracle's, and how they compare."""

import math
from typing import NamedTuple

from hypothesis_classes._driver import NO_CHALLENGER

from .._stream.algorithm import step as kernels
from .._stream.algorithm.step import UNIT
from .._stream.algorithm.tally import CostScale
from .bounds import UNPROVEN, Bounds
from .oracle_report import Step
from .replay import Claimed, RuleReplay, StepReplay


class Truth(NamedTuple):
    """The exact oracle's answers at one row, after `size` labels.

    If the gap is `UNPROVEN`, `loss` and `prediction` are those of the best member found, and
    `bounds` are on the least loss, and on the least without that prediction.
    """

    position: int
    size: int
    loss: int
    prediction: int
    gap: int
    bounds: tuple[Bounds, Bounds] | None = None

    def targets(self, label: int) -> tuple[Bounds, Bounds]:
        """What h_k is held to, and the challenger of an h_k that predicts `label`."""
        least, other = self.loss, min(self.loss + self.gap, NO_CHALLENGER)
        best, rival = self.bounds or (Bounds(None, least, least), Bounds(None, other, other))
        overall = best if best.upper <= rival.upper else rival._replace(lower=best.lower)
        return overall, rival if label == self.prediction else best


class Claim(NamedTuple):
    """The audited oracle's answers at that row. `rival_loss` is None if it failed to disagree."""

    loss: int
    prediction: int
    rival_loss: int | None
    refused: bool = False
    members: bool = True  # every model that it returned is one of H's own
    outside: bool = False  # no member predicts as its h_k does


def _ratio(true_weight: int | None, weight: int | None) -> float:
    """One probability over another, from their reciprocals; a weight of 0 stands for P = 0."""
    if weight is None or true_weight is None:
        return math.nan
    if weight == true_weight:
        return 1.0
    return 0.0 if not weight else true_weight / weight if true_weight else math.inf


def _ignoring_rounding(claim: Claim, truth: Truth, doubt: int) -> Claim:
    """The claim, with the exact losses in place of any that only rounding tells from them."""
    rival, same_label = claim.rival_loss, claim.prediction == truth.prediction
    if abs(claim.loss - truth.loss) <= doubt:
        # A minimiser of the unrounded costs may take the other side of a near tie.
        label = truth.prediction if truth.gap <= doubt else claim.prediction
        claim = claim._replace(loss=truth.loss, prediction=label)
    if rival is not None and abs(rival - truth.loss - truth.gap * same_label) <= doubt:
        side = truth.gap * (claim.prediction == truth.prediction)
        claim = claim._replace(rival_loss=truth.loss + side)
    return claim


def _chance(weight: int | None) -> float:
    return math.nan if weight is None else UNIT / weight if weight else 0.0


def judge(
    truth: Truth, claim: Claim, rule: RuleReplay | StepReplay, scale: CostScale, coin: float
) -> Step:
    """The report's row for a step."""
    forbidden, unit, gap_unit = claim.prediction, float(scale.unit), scale.gap_unit
    proven, doubt = truth.gap != UNPROVEN, scale.doubt(truth.size)
    if proven and not scale.exact:
        claim, doubt = _ignoring_rounding(claim, truth, doubt), 0
    k, rival_loss = truth.position + 1, claim.rival_loss
    # Its challenger is held to the optimum under the constraint that it was really given.
    best, rival = truth.targets(claim.prediction)
    excess, most_excess = (0, 0) if claim.refused else best.excess(claim.loss, doubt)
    rival_excess: tuple[float, float]
    if rival_loss is None:
        gap, rival_excess = 0, (math.nan, math.nan)
    elif rival_loss == NO_CHALLENGER:
        gap, rival_excess = NO_CHALLENGER, (0, 0)
    else:
        gap, rival_excess = rival_loss - claim.loss, rival.excess(rival_loss, doubt)
    # No member with another label at the row can have less than the best such one's loss.
    others = best if claim.prediction == truth.prediction else truth.targets(truth.prediction)[1]
    right = proven and (gap, claim.loss) == (truth.gap, truth.loss)
    claimed = None if right else Claimed(max(gap, 0), claim.loss)
    true_weight, weight = rule.weights(k, truth.gap, claimed)
    true_gap = gap_error = math.nan
    if proven:
        true_gap = kernels.mean_gap(truth.gap, k, gap_unit)
        unbounded = truth.gap == NO_CHALLENGER != gap
        gap_error = -math.inf if unbounded else kernels.mean_gap(gap - truth.gap, k, gap_unit)
    coins = {kernels.coin_asks(coin, each) for each in (true_weight, weight) if each is not None}
    return Step(
        k=k,
        forbidden=forbidden,
        excess_loss=excess * unit,
        most_excess_loss=most_excess * unit,
        challenger_excess_loss=rival_excess[0] * unit,
        most_challenger_excess_loss=rival_excess[1] * unit,
        disagrees=rival_loss is not None,
        gap=kernels.mean_gap(gap, k, gap_unit),
        true_gap=true_gap,
        gap_error=gap_error,
        probability=_chance(weight),
        true_probability=_chance(true_weight),
        probability_ratio=_ratio(true_weight, weight),
        coin_differs=len(coins) > 1,
        outside_class=claim.outside or claim.loss + doubt < others.lower or rival_excess[0] < 0,
        members=claim.members,
        refused=claim.refused,
    )
