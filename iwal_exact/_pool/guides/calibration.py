"""Several opinions about every row, weighed by a small logistic regression on the labels."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray, IntArray

_MOST_STEPS = 12
_MOST_INTERCEPTS = 32


class Term(NamedTuple):
    """A number for each row and choice, and the normal prior of its coefficient."""

    values: AnyArray
    mean: float
    deviation: float


def log_term(probabilities: AnyArray, mean: float, deviation: float, least: float = 1e-4) -> Term:
    """The term that gives those probabilities back at a coefficient of 1."""
    return Term(np.log(probabilities + np.float32(least), dtype=np.float32), mean, deviation)


def _softmax(logits: AnyArray) -> AnyArray:
    shares = np.exp(logits - reduce(np.maximum, logits.T)[:, None])
    return np.asarray(shares / (shares @ np.ones(shares.shape[1], shares.dtype))[:, None])


def _coefficients(
    design: FloatArray, offsets: AnyArray, columns: IntArray, mean: FloatArray, prior: FloatArray
) -> FloatArray:
    """The posterior mode, by damped Newton steps. `design` is rows × choices × terms."""
    coefficients, observed = mean.copy(), design[np.arange(len(columns)), columns].sum(axis=0)
    flat = design.reshape(-1, len(mean))

    def objective(at: FloatArray) -> tuple[float, FloatArray]:
        shares = _softmax(design @ at + offsets)
        fit = np.log(shares[np.arange(len(columns)), columns] + 1e-300).sum()
        return float(fit - prior @ (at - mean) ** 2 / 2), shares

    value, shares = objective(coefficients)
    for _ in range(_MOST_STEPS):
        expected = np.einsum("ij,ijk->ik", shares, design)
        hessian = (flat.T * shares.ravel()) @ flat - expected.T @ expected + np.diag(prior)
        slope = observed - expected.sum(axis=0) - prior * (coefficients - mean)
        step = np.linalg.solve(hessian, slope)
        if slope @ step < 0.02:
            break
        while (tried := objective(coefficients + step))[0] < value and np.abs(step).max() > 1e-6:
            step /= 2
        coefficients, (value, shares) = coefficients + step, tried
    return coefficients


class Calibration(NamedTuple):
    """Terms, and the choice that each of some rows turned out to have.

    `intercept` is the prior deviation of each choice's own intercept. `possible` marks the
    choices that each row, or every row, can have.
    """

    terms: Sequence[Term]
    rows: IntArray
    columns: AnyArray
    intercept: float
    possible: AnyArray

    def __call__(self, *more: Term) -> AnyArray:
        """Each row's probabilities, by these terms and any more."""
        terms, rows, width = [*self.terms, *more], self.rows, self.possible.shape[1]
        own = np.eye(width, width if self.intercept and width <= _MOST_INTERCEPTS else 0)
        given = np.stack([term.values[rows] for term in terms], axis=2)
        design = np.concatenate([given, np.broadcast_to(own, (len(rows), *own.shape))], axis=2)
        priors = [term[1:] for term in terms] + [(0, self.intercept)] * own.shape[1]
        means, deviations = np.array(priors, float).T
        offsets = np.where(self.possible, np.float32(0), np.float32(-60))
        at_rows = offsets[rows] if len(offsets) > 1 else offsets
        found = _coefficients(design, at_rows, self.columns, means, deviations**-2)
        logits = offsets + (own @ found[len(terms) :]).astype(np.float32)
        for term, coefficient in zip(terms, found.tolist(), strict=False):
            logits = logits + coefficient * term.values
        return _softmax(logits)
