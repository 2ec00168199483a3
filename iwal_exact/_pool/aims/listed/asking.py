"""Which rows would tell the members apart, and what to stake on them.

These choices decide how many labels a proof takes. Its truth needs only that every disputed row
has a positive score, and that no label can lose more than `MOST_AT_RISK`.
"""

from math import inf

import numpy as np

from hypothesis_classes._support import Fields, FloatArray

from ...ledger import ABANDONED
from .certificate import MOST_AT_RISK, RESERVE
from .standings import Standings

_FLOOR = 0.02  # of the mean score, for every disputed row
_SHARE_OF_KELLY = 0.75  # since the forecast flatters the leader that it chose


def _threats(standings: Standings) -> FloatArray:
    """For each rival, about twice the chance that it is ahead of the leader, by a normal tail."""
    errors = standings.errors
    z = (standings.gaps / errors.clip(min=1e-150)).clip(0, 30)
    return np.where(errors > 0, np.exp(-(z**2) / 2) / (1 + z), 0)


def _worth_for_choosing(standings: Standings, threats: FloatArray) -> FloatArray:
    """Query by committee: the Gini impurity of a row's vote, to the fourth power.

    The leader has half of the vote, and the rivals share the rest by their threats.
    """
    votes = standings.votes
    weights = threats / (2 * threats.sum() or 1)
    weights[standings.leader] = 1 - weights.sum()
    worth = (1 - votes.by_row(votes.support(weights) ** 2)).clip(min=0) ** 4
    if not standings.fit.costs.plain:  # times the mean square of the cost at stake
        worth *= votes.by_row(standings.squares) / (votes.counts - 1).clip(min=1)
    return worth  # type: ignore[no-any-return]


def _worth_for_proving(standings: Standings) -> FloatArray:
    """Neyman's allocation: the root of a row's variances against the rivals, weighted by effort².

    Refuting a rival takes about the share 1 − exp(−effort) of the rows on which it differs, where
    effort = log(1 + 2·log(1/δ)·noise / room²), and log(1/δ) is taken as 3.
    """
    votes = standings.votes
    certificate = standings.certificate
    room = certificate.least_above(certificate.allowance) + standings.gaps.clip(min=0)
    ratio = np.divide(standings.noise, room**2, np.full(len(room), 1e6), where=room > 0)
    effort = np.log1p(6 * ratio) * ~certificate.beaten
    return np.sqrt(votes.by_row(votes.support(effort**2).clip(min=0) * standings.squares))


def scores(standings: Standings) -> FloatArray | None:
    """How much each row's label is worth; 0 where all members agree. None if none can help."""
    votes = standings.votes
    ledger = standings.fit.ledger
    disputed = votes.counts > 1
    wanted = disputed & ledger.unasked

    def to_mean_1(worth: FloatArray) -> FloatArray:
        return worth * wanted.sum() / (worth[wanted].sum() or inf)  # type: ignore[no-any-return]

    worth = to_mean_1(_worth_for_proving(standings))
    if not standings.is_proving:
        # Labels go to choosing a leader, and once it looks safe, mostly to checking it.
        threats = _threats(standings)
        share = 0.03 + 0.8 / (1 + 10 * threats.sum())
        worth = share * worth + (1 - share) * to_mean_1(_worth_for_choosing(standings, threats))
    elif not worth[wanted].any() and ledger.n_labels < len(ledger.rows):
        # The proof has stalled if every row that it still needs is pending or discarded.
        n_left = votes.totals(standings.apart & ledger.unasked[votes.row_of])
        if not n_left[~standings.certificate.beaten].any():
            return None
    return disputed * (wanted * worth + _FLOOR)


def bets(standings: Standings, scores: FloatArray) -> tuple[Fields, float]:
    """A round's notes, and the number of labels after which the slowest bet should have won.

    The stakes are fractional Kelly bets, against each rival that might still be the best. In the
    letters of `certificate`, for each unit of Σ(1/T) the log wealth grows by about
    ``k·(X claimed − X expected) − k²·Σ(x²/s)/2``.
    """
    votes = standings.votes
    certificate = standings.certificate
    s = scores[votes.row_of]
    live = standings.apart & (s > 0)  # by group: the rows that are still bet on
    per_score = 1 / np.where(live, s, inf)
    worst_x = standings.costs.most_behind(standings.beside)
    mean_x = standings.expected[standings.beside] - standings.expected
    spread = votes.totals(standings.squares * per_score)  # Σ(x²/s)
    steepest = votes.largest(worst_x * per_score)
    rivals = np.flatnonzero(~certificate.refutes(0) & (spread > 0) & (steepest > 0))
    spread = spread[rivals]
    T = votes.totals(s * live)[rivals]

    # X, the leader's cost above each rival's on the live rows: as forecast, and as it would be if
    # the rival were ahead by more than the allowance.
    expected = -(standings.gaps + votes.totals(mean_x * ~live))[rivals]
    discarded = (standings.labels == ABANDONED)[votes.row_of]
    so_far = votes.totals(np.where(discarded, worst_x, mean_x) * ~live)[rivals]
    claimed = certificate.least_above(certificate.allowance) - certificate.charge - so_far
    kelly = (claimed - expected) / np.maximum(spread - claimed * expected / T, spread / 10)
    k = np.minimum(_SHARE_OF_KELLY * kelly, MOST_AT_RISK / steepest[rivals])
    notes = {
        "leader": standings.leader,
        "rivals": rivals[k > 0],
        "sizes": k[k > 0],
        "masses": T[k > 0],
    }

    growth = (k * (claimed - expected) - k**2 * spread / 2).clip(min=1e-12)
    wealth = certificate.peaks(certificate.allowance)[rivals].clip(
        1 - RESERVE, 1 / certificate.delta
    )
    still_to_win = -np.log(certificate.delta * wealth) * ~certificate.beaten[rivals]
    # By then a row has been drawn with the chance 1 − exp(−its score × Σ(1/T)).
    labels = -np.expm1(-(still_to_win / growth).max(initial=0) * scores).sum()
    return notes, max(labels, 1)
