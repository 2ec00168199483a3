"""Which rows would tell the members apart, and what to stake on them.

These choices decide how many labels a proof takes. Its truth needs only that every disputed row
has a positive score, and that no stake can lose all the wealth.
"""

from typing import Any

import numpy as np

from hypothesis_classes._support import FloatArray

from ...ledger import ABANDONED
from .standings import Standings

_SHARPNESS = 4  # the power to which a row's worth for choosing is raised
_FLOOR = 0.02  # of the mean score, for every disputed row
_SHARE_OF_KELLY = 0.75  # since the forecast flatters the leader that it chose
_MOST_AT_RISK = 0.9  # of the wealth against a rival, on one label
_LEAST_CHECKING, _MOST_CHECKING = 0.03, 0.8  # shares of the score, without a tolerance


def _threats(standings: Standings) -> FloatArray:
    """For each rival, about twice the chance that it is ahead of the leader."""
    gaps, errors = standings.gaps
    z = np.divide(gaps, errors, np.zeros(len(gaps)), where=errors > 0).clip(0, 30)
    return np.where(errors > 0, np.exp(-(z**2) / 2) / (1 + z), 0)


def _worth_for_choosing(standings: Standings, threats: FloatArray) -> FloatArray:
    """How evenly a row splits the leader, with half of the weight, and those who threaten it."""
    votes = standings.votes
    weights = threats / (2 * threats.sum() or 1)
    weights[standings.leader] = 1 - weights.sum()
    worth = (1 - votes.by_row(votes.support(weights) ** 2)).clip(min=0)
    if not standings.costs.costs.plain:
        worth *= (votes.by_row(standings.squares) / (votes.counts - 1).clip(min=1)) ** 0.25
    return np.asarray(worth**_SHARPNESS)


def _worth_for_proving(standings: Standings) -> FloatArray:
    """The root of the variance that a label removes, summed over rivals by the effort they need."""
    votes, claim = standings.votes, standings.claim
    room = claim.least_above(claim.allowance) + standings.gaps.values.clip(min=0)
    ratio = np.divide(standings.noise, room**2, np.full(len(room), 1e6), where=room > 0)
    # Refuting a rival takes about the share 1 − exp(−effort) of the rows where it differs.
    effort = np.log1p(6 * ratio) * ~standings.certificate.beaten
    return np.sqrt(votes.by_row(votes.support(effort**2).clip(min=0) * standings.squares))


def _is_stalled(standings: Standings) -> bool:
    """Whether every row that the proof still needs is pending or abandoned."""
    votes = standings.votes
    if standings.ledger.n_labels == len(standings.ledger.rows):
        return False
    left = votes.totals(standings.apart & standings.ledger.unasked[votes.row_of])
    return not left[~standings.certificate.beaten].any()


def scores(standings: Standings) -> FloatArray | None:
    """How much each row's label is worth; 0 where all members agree. None if none can help."""
    disputed = (standings.votes.counts > 1) & standings.ledger.unasked

    def scaled(worth: FloatArray) -> FloatArray:
        return np.asarray(worth * disputed.sum() / (worth[disputed].sum() or np.inf))

    worth = scaled(_worth_for_proving(standings))
    if standings.claim.proving and not worth[disputed].any() and _is_stalled(standings):
        return None
    if not standings.claim.proving:
        # Once the leader looks safe, labels go to checking that.
        threats = _threats(standings)
        share = _LEAST_CHECKING + _MOST_CHECKING / (1 + 10 * threats.sum())
        worth = share * worth + (1 - share) * scaled(_worth_for_choosing(standings, threats))
    return np.asarray((standings.votes.counts > 1) * (disputed * worth + _FLOOR))


def bets(standings: Standings, scores: FloatArray) -> tuple[dict[str, Any], float]:
    """Kelly's bets under the forecast, against each rival that might still be the best.

    With them comes the number of labels after which the slowest should have won.
    """
    votes, claim = standings.votes, standings.claim
    score = scores[votes.row_of]
    live = standings.apart & (score > 0)
    per_score = np.divide(1, score, np.zeros(len(score)), where=live)
    worst = standings.losses.most_behind(standings.beside)
    behind = standings.expected[standings.beside] - standings.expected
    lost = (standings.labels == ABANDONED)[votes.row_of]
    spread, steepest = votes.totals(standings.squares * per_score), votes.largest(worst * per_score)
    out = standings.certificate.refutes(np.zeros(votes.n_members))
    rivals = np.flatnonzero(~out & (spread > 0) & (steepest > 0))
    mass, spread = votes.totals(score * live)[rivals], spread[rivals]
    # How far the leader is behind on the unasked rows: by the forecast, and as the rival claims.
    forecast = -(standings.gaps.values + votes.totals(behind * ~live))[rivals]
    so_far = votes.totals(np.where(lost, worst, behind) * ~live)[rivals]
    needed = claim.least_above(claim.allowance) - so_far
    kelly = (needed - forecast) / np.maximum(spread - needed * forecast / mass, spread / 10)
    sizes = np.minimum(_SHARE_OF_KELLY * kelly, _MOST_AT_RISK / steepest[rivals])
    placed = sizes > 0
    found = {"rivals": rivals[placed], "sizes": sizes[placed], "masses": mass[placed]}
    growth = (sizes * (needed - forecast) - sizes**2 * spread / 2).clip(min=1e-12)
    wealth = standings.certificate.peaks_at_tolerance[rivals].clip(0.75, 1 / (1 - claim.confidence))
    deficits = -np.log((1 - claim.confidence) * wealth) * ~standings.certificate.beaten[rivals]
    # The draws of each row, were it replaced, say how many of the rows will be drawn.
    draws = (deficits / growth).max(initial=0) * scores
    return {"leader": standings.leader, **found}, max(float(-np.expm1(-draws).sum()), 1)
