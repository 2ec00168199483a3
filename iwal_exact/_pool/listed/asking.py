"""Which rows would settle the contest, and what to stake on them.

These choices decide how many labels a proof takes. Its truth needs only that every disputed row
has a positive score, and that no stake can lose a gambler all that she has.
"""

import numpy as np

from hypothesis_classes._support import FloatArray, IntArray

from ..ledger import ABANDONED
from ..stakes import Stakes
from .standings import Standings

_GREED = 4  # the power to which a row's worth for choosing is raised
_FLOOR = 0.02  # of the mean score, for every disputed row
_SHARE_OF_KELLY = 0.75  # since the forecast flatters the leader that it chose
_MOST_AT_RISK = 0.9  # of a gambler's wealth, on one label
_LEAST_CHECKING, _MOST_CHECKING = 0.03, 0.8  # shares of the score, without a tolerance


def _threats(standings: Standings) -> FloatArray:
    """For each rival, about twice the chance that it is ahead of the leader."""
    gaps, spreads = standings.gaps
    z = np.divide(gaps, spreads, np.zeros(len(gaps)), where=spreads > 0).clip(0, 30)
    return np.where(spreads > 0, np.exp(-(z**2) / 2) / (1 + z), 0)


def _worth_for_choosing(standings: Standings, threats: FloatArray) -> FloatArray:
    """How evenly a row splits the leader, with half of the weight, and those who threaten it."""
    votes, prices = standings.contest.votes, standings.contest.prices
    weights = threats / (2 * threats.sum() or 1)
    weights[standings.leader] = 1 - weights.sum()
    worth = (1 - votes.by_row(votes.support(weights) ** 2)).clip(min=0)
    if not prices.costs.plain:
        worth *= (votes.by_row(standings.squares) / (votes.counts - 1).clip(min=1)) ** 0.25
    return np.asarray(worth**_GREED)


def _worth_for_proving(standings: Standings) -> FloatArray:
    """The root of the variance that a label removes, summed over rivals by the effort they need."""
    votes, aim = standings.contest.votes, standings.contest.aim
    room = aim.least_above(aim.allowance) + standings.gaps.values.clip(min=0)
    ratio = np.divide(standings.noise, room**2, np.full(len(room), 1e6), where=room > 0)
    # Refuting a rival takes about the share 1 − exp(−effort) of the rows where it differs.
    effort = np.log1p(6 * ratio) * ~standings.certificate.beaten
    return np.sqrt(votes.by_row(votes.support(effort**2).clip(min=0) * standings.squares))


def _is_stalled(standings: Standings) -> bool:
    """Whether every row that the proof still needs is pending or abandoned."""
    votes = standings.contest.votes
    left = votes.totals(standings.apart & standings.ledger.unasked[votes.row_of])
    return not left[~standings.certificate.beaten].any()


def scores(standings: Standings) -> FloatArray:
    """How much each row's label is worth; 0 where all members agree."""
    disputed = (standings.contest.votes.counts > 1) & standings.ledger.unasked

    def scaled(worth: FloatArray) -> FloatArray:
        return np.asarray(worth * disputed.sum() / (worth[disputed].sum() or np.inf))

    worth = scaled(_worth_for_proving(standings))
    if standings.contest.proving and not worth[disputed].any() and _is_stalled(standings):
        return np.zeros(len(disputed))
    if not standings.contest.proving:
        # Once the leader looks safe, labels go to checking that.
        threats = _threats(standings)
        share = _LEAST_CHECKING + _MOST_CHECKING / (1 + 10 * threats.sum())
        worth = share * worth + (1 - share) * scaled(_worth_for_choosing(standings, threats))
    return np.asarray(disputed * (worth + _FLOOR))


def stakes(standings: Standings, scores: FloatArray, rows: IntArray) -> Stakes:
    """Kelly's bets under the forecast, against each rival that might still be the best."""
    votes, aim = standings.contest.votes, standings.contest.aim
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
    claim = aim.least_above(aim.allowance) - so_far
    kelly = (claim - forecast) / np.maximum(spread - claim * forecast / mass, spread / 10)
    sizes = np.minimum(_SHARE_OF_KELLY * kelly, _MOST_AT_RISK / steepest[rivals])
    placed = sizes > 0
    turn = np.array([[standings.ledger.n_rounds + 1], [standings.leader], [placed.sum()]], np.int64)
    return Stakes(
        turn[0], turn[1], turn[2], rivals[placed], sizes[placed], mass[placed], scores[rows]
    )
