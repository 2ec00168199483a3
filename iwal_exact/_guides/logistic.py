"""Multinomial logistic regression, and its use to stack and calibrate opinions about every row.

It is McFadden's conditional logit: a row has a number for each choice and term, and a choice's
logit is the sum of its numbers, each times its term's coefficient.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray, IntArray

_MOST_STEPS = 12
_CONVERGED = 0.02  # Newton's decrement, squared: twice the log posterior that a step should gain
_MOST_INTERCEPTS = 32


def normalised(values: AnyArray) -> AnyArray:
    """Each row's shares of its sum. NumPy's own `sum` and `max` are slow along so short an axis."""
    return values / reduce(np.add, values.T)[:, None]  # type: ignore[no-any-return]


def weighted_sum(weights: FloatArray, tables: Iterable[AnyArray]) -> Any:
    """In the tables' own precision, and with no copy of them all."""
    return sum(map(np.multiply, weights.tolist(), tables))


def _softmax(logits: AnyArray) -> AnyArray:
    return normalised(np.exp(logits - reduce(np.maximum, logits.T)[:, None]))


def posterior_mode(
    design: FloatArray, chosen: AnyArray, means: FloatArray, precisions: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The coefficients and the log posterior's curvature there, by Newton's method with halving.

    `design` has the shape (rows, choices, terms), and row i had the choice ``chosen[i]``. The
    coefficients have independent normal priors.
    """
    observed = np.arange(len(chosen)), chosen

    def log_posterior(at: FloatArray) -> tuple[float, FloatArray]:
        shares = _softmax(design @ at)
        log_likelihood = np.log(shares[observed] + 1e-300).sum()
        return log_likelihood - precisions @ (at - means) ** 2 / 2, shares

    coefficients = means
    value, shares = log_posterior(coefficients)
    for _ in range(_MOST_STEPS):
        centred = design - shares[:, None] @ design
        gradient = centred[observed].sum(axis=0) - precisions * (coefficients - means)
        scaled = (centred * np.sqrt(shares)[..., None]).reshape(-1, len(means))
        hessian = scaled.T @ scaled + np.diag(precisions)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _CONVERGED:
            break
        while (tried := log_posterior(coefficients + step))[0] < value and abs(step).max() > 1e-6:
            step /= 2
        coefficients = coefficients + step
        value, shares = tried
    return coefficients, hessian


class Term(NamedTuple):
    """A number for each row and choice, and the normal prior of its coefficient.

    One row of `values` stands for all rows.
    """

    values: AnyArray
    mean: float
    deviation: float


def log_term(probabilities: AnyArray, mean: float, deviation: float, least: float = 1e-4) -> Term:
    """The term that gives those probabilities back at a coefficient of 1."""
    return Term(np.log(probabilities + least, dtype=np.float32), mean, deviation)


def intercepts(n_choices: int) -> list[Term]:
    """One for each choice, unless they are too many to learn."""
    count = n_choices if n_choices <= _MOST_INTERCEPTS else 0
    return [Term(dummy[None], 0, 0.7) for dummy in np.eye(count, dtype=np.float32)]


def combined(coefficients: FloatArray, terms: Iterable[Term]) -> AnyArray:
    """Each row's probabilities, by a coefficient for each term."""
    return _softmax(weighted_sum(coefficients, (term.values for term in terms)))


class Calibration(NamedTuple):
    """Platt scaling of several terms at once, on some `rows` and the choice that each had."""

    terms: Sequence[Term]
    rows: IntArray
    chosen: AnyArray

    def coefficients(self, *more: Term) -> FloatArray:
        """One for each of these terms and any more."""
        values, means, deviations = zip(*self.terms, *more, strict=True)
        # Clipping the positions repeats a term's only row.
        design = np.stack([each.take(self.rows, 0, mode="clip") for each in values], 2, dtype=float)
        precisions = np.power(deviations, -2.0)
        return posterior_mode(design, self.chosen, np.array(means, float), precisions)[0]

    def __call__(self, *more: Term) -> AnyArray:
        """Each row's probabilities, by these terms and any more."""
        return combined(self.coefficients(*more), [*self.terms, *more])
