"""A forecast of each row's label from the members' votes. No proof relies on it."""

import numpy as np

from hypothesis_classes._support import BoolArray, Codes, FloatArray

from .votes import Votes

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


def forecast(votes: Votes, labels: Codes, possible: BoolArray) -> FloatArray:
    """About the chance that each group is right, given a label index for each row or a negative.

    It is a vote that favours the members with few mistakes, plus a regression of that vote's
    errors on who gave the answer. The regression finds the blocs that are wrong together. It is
    linear, so values may leave [0, 1]; clipping them would bias the members' totals.
    """
    told = (labels >= 0) & (votes.counts > 1)
    seen, in_seen = votes.take(np.flatnonzero(told)), told[votes.row_of]
    right = seen.answers == labels[told][seen.row_of]
    hits = seen.totals(right)
    trust = np.exp(_LEARNING_RATE * (hits - hits.max()) / np.sqrt(1 + seen.n_rows / 30))
    trust /= trust.sum()
    chances = _consensus(votes, trust, possible)
    prior = _PRIOR_VARIANCE * (trust + 1 / votes.n_members) / 2
    weights = _ridge(seen, right - chances[in_seen], prior)
    return chances + _centred(votes, votes.support(weights))
