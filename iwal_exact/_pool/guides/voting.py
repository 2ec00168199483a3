"""The guide for a list of models: a forecast of each row's label from their votes."""

import numpy as np

from hypothesis_classes._driver import Costs
from hypothesis_classes._support import BoolArray, Codes, FloatArray

from ..ledger import Known
from ..table import ELSE, PoolTable
from ..votes import Votes
from .calibration import Calibration, Term, log_term
from .experts import FOLDS, folds_of
from .guidance import Evidence, Guidance

_LEARNING_RATE = 0.5  # per mistake at first; it falls with the root of the labels
_PRIOR_VARIANCE = 5  # of all the regression's weights together, in units of a row's noise
_MOST_STEPS = 20


def _centred(votes: Votes, values: FloatArray) -> FloatArray:
    """Only the differences within a row tell members apart."""
    return np.asarray(values - (votes.by_row(values) / votes.counts)[votes.row_of])


def _ridge(votes: Votes, targets: FloatArray, prior: FloatArray) -> FloatArray:
    """Members' weights, with prior variances, whose support fits the groups' targets.

    Conjugate gradients need no matrix of members by members.
    """
    weights, residual = np.zeros(len(prior)), votes.totals(_centred(votes, targets))
    direction = prior * residual
    size = first = float((residual * direction).sum())
    for _ in range(_MOST_STEPS):
        if size <= 1e-6 * first:
            break
        image = votes.totals(_centred(votes, votes.support(direction))) + direction / prior
        step = size / float((direction * image).sum())
        weights += step * direction
        residual -= step * image
        size, before = float((prior * residual**2).sum()), size
        direction = prior * residual + size / before * direction
    return weights


def _consensus(votes: Votes, trust: FloatArray, possible: BoolArray) -> FloatArray:
    """Each group's chance of being right, going by a sharpened vote."""
    shares = (votes.support(trust) ** 2 + 1e-9) * possible[votes.answers]
    shares /= np.maximum(votes.by_row(shares), 1e-9)[votes.row_of]
    return np.asarray((0.8 * shares + 0.2 / votes.counts[votes.row_of]) * possible[votes.answers])


def _calibration(
    table: PoolTable, known: Known, chances: FloatArray, hints: list[Term]
) -> Calibration:
    """What turns the groups' chances into probabilities, which allow that all may be wrong."""
    shares, given = np.zeros((2, *table.choices.shape), np.float32)
    groups = table.votes.row_of, table.group_columns
    shares[groups], given[groups] = chances.clip(0, 1), 1
    terms = [log_term(shares, 0.4 if hints else 0.8, 0.5, 0.05), Term(given, 0, 1.5), *hints]
    columns = table.columns_of(known.rows, known.labels)
    if table.has_all_choices:
        return Calibration(terms, known.rows, columns, 0.7, table.possible[None])
    possible = (table.choices != ELSE) & table.possible[table.choices]
    possible[:, -1] = True
    return Calibration(terms, known.rows, columns, 0, possible)


def vote_chances(table: PoolTable, known: Known, hints: list[Term]) -> FloatArray:
    """About the chance that each group is right, if any on its row is.

    It is a vote that favours the members with few mistakes, plus a regression of that vote's
    errors on who gave the answer. The regression finds the blocs that are wrong together. It is
    linear, so values may leave [0, 1]; clipping them would bias the members' totals.
    """
    votes, possible, labels = table.votes, table.possible, np.full(len(table), -1)
    labels[known.rows] = known.labels
    told = (labels >= 0) & (votes.counts > 1)
    seen, in_seen = votes.take(np.flatnonzero(told)), told[votes.row_of]
    right = seen.answers == labels[told][seen.row_of]
    hits = seen.totals(right)
    trust = np.exp(_LEARNING_RATE * (hits - hits.max()) / np.sqrt(1 + seen.n_rows / 30))
    trust /= trust.sum()
    chances = _consensus(votes, trust, possible)
    if hints:
        found = _calibration(table, known, chances, hints)()[votes.row_of, table.group_columns]
        chances = found / votes.by_row(found).clip(min=1e-9)[votes.row_of]
    prior = _PRIOR_VARIANCE * (trust + 1 / votes.n_members) / 2
    weights = _ridge(seen, right - chances[in_seen], prior)
    return chances + _centred(votes, votes.support(weights))


def _held_out(table: PoolTable, costs: Costs, known: Known) -> Codes:
    """For each labelled row, the answer of the member that is best on the other folds."""
    said, folds = table.encoded[known.rows], folds_of(known)
    losses = (np.arange(FOLDS)[:, None] == folds) @ costs.of(known.labels[:, None], said)
    best = (losses.sum(axis=0) - losses).argmin(axis=1)
    return np.asarray(said[np.arange(len(folds)), best[folds]], np.int32)


class Voting:
    """It learns only from labels that were drawn at random."""

    def __init__(self, table: PoolTable, costs: Costs, hints: list[Term]) -> None:
        self._table, self._costs, self.hints = table, costs, hints

    def check(self) -> None:
        """Votes can always be counted."""

    def __call__(self, evidence: Evidence) -> Guidance:
        calibration = _calibration(self._table, evidence.drawn, evidence.vote_chances, self.hints)
        found, held_out = calibration(), _held_out(self._table, self._costs, evidence.known)
        return Guidance(found, found, found, calibration, held_out)
