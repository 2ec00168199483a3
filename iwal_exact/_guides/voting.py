"""The guide for a list of models: a forecast of each row's label from their votes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import BoolArray, Codes, FloatArray, IntArray

from .logistic import Calibration, Term, intercepts, log_term
from .tally import columns_among
from .votes import Votes

_LEARNING_RATE = 0.5  # per mistake at first; it falls with the root of the labels
_PRIOR_VARIANCE = 5  # of all the regression's weights together, in units of a row's noise
_MOST_STEPS = 20


def _centred(votes: Votes, values: FloatArray) -> FloatArray:
    """Groups' values less their row's mean: only differences within a row tell members apart."""
    return values - (votes.by_row(values) / votes.counts)[votes.row_of]


def _ridge(votes: Votes, targets: FloatArray, prior: FloatArray) -> FloatArray:
    """Members' weights, with prior variances, whose support fits the groups' targets.

    It is solved by conjugate gradients, preconditioned by the prior, which need no matrix of
    members by members.
    """
    weights = np.zeros(len(prior))
    residual = votes.totals(_centred(votes, targets))
    direction = prior * residual
    norm = first_norm = (residual * direction).sum()
    for _ in range(_MOST_STEPS):
        if norm <= 1e-6 * first_norm:
            break
        image = votes.totals(_centred(votes, votes.support(direction))) + direction / prior
        step = norm / (direction * image).sum()
        weights += step * direction
        residual -= step * image
        earlier_norm = norm
        norm = (prior * residual**2).sum()
        direction = prior * residual + norm / earlier_norm * direction
    return weights


class Voting(NamedTuple):
    """The votes on some rows, and what a row's label can be.

    Attributes
    ----------
    choices : ndarray of shape (rows, choices)
        The labels that are told apart on each row: all of them, or else its own answers and then
        −1, which stands for any other label.
    group_columns : ndarray
        For each group of the votes, where its answer is among its row's choices.
    possible : ndarray
        For each label index, whether it can be the true one.
    hints
        Further opinions about every row.
    """

    votes: Votes
    choices: Codes
    group_columns: IntArray
    possible: BoolArray
    hints: list[Term]

    def _majority(self, trust: FloatArray) -> FloatArray:
        """Each group's chance by a vote. Squaring sharpens it, and a fifth is spread evenly."""
        votes = self.votes
        possible = self.possible[votes.answers]
        shares = votes.normalised((votes.support(trust) ** 2 + 1e-9) * possible)
        return (0.8 * shares + 0.2 / votes.counts[votes.row_of]) * possible

    def fit(self, labels: Codes) -> tuple[FloatArray, Callable[["Voting"], FloatArray]]:
        """About the chance that each group is right, if any on its row is; and that for new rows.

        It is a weighted majority (Littlestone and Warmuth, 1994), plus a ridge regression of that
        vote's errors on who gave the answer. The regression finds the blocs that are wrong
        together. It is linear, so values may leave [0, 1]; clipping them would bias the members'
        totals. `labels` has a label index for each row, or a negative. New rows have no hints.
        """
        votes = self.votes
        informative = (labels >= 0) & (votes.counts > 1)
        seen = votes.take(informative)
        right = seen.answers == labels[informative][seen.row_of]
        hits = seen.totals(right)
        trust = np.exp(_LEARNING_RATE * (hits - hits.max()) / np.sqrt(1 + len(seen.codes) / 30))
        trust /= trust.sum()
        chances = self._majority(trust)
        if self.hints:
            hinted = self.calibration(labels, chances)()
            chances = votes.normalised(hinted[votes.row_of, self.group_columns])

        prior = _PRIOR_VARIANCE * (trust + 1 / len(trust)) / 2
        weights = _ridge(seen, right - chances[informative[votes.row_of]], prior)

        def correction(votes: Votes) -> FloatArray:
            return _centred(votes, votes.support(weights))

        return chances + correction(votes), lambda new: new._majority(trust) + correction(new.votes)

    def terms(self, chances: FloatArray) -> list[Term]:
        """Those of `calibration`, from the groups' chances."""
        choices = self.choices
        shares, is_offered = np.zeros((2, *choices.shape), np.float32)
        groups = self.votes.row_of, self.group_columns
        shares[groups] = chances.clip(0, 1)
        is_offered[groups] = 1
        own = log_term(shares, 0.4 if self.hints else 0.8, 0.5, 0.05)
        terms = [own, Term(is_offered, 0, 1.5), *self.hints]
        impossible = (choices < 0) | ~self.possible[choices]
        if choices[0, -1] < 0:  # the last choice stands for any other label
            impossible[:, -1] = False
        else:
            terms = intercepts(choices.shape[1]) + terms
        return [*terms, Term(impossible.astype(np.float32), -60, 1e-6)]  # a fixed offset

    def calibration(self, labels: Codes, chances: FloatArray) -> Calibration:
        """What turns the groups' chances into probabilities, which allow that all may be wrong."""
        rows = np.flatnonzero(labels >= 0)
        chosen = columns_among(self.choices[rows], labels[rows])
        return Calibration(self.terms(chances), rows, chosen)
