"""The quantities in the paper's theorems."""

from math import inf, log, log10, sqrt
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import (
    Candidates,
    ClassTooLargeError,
    Enumerated,
    HypothesisClass,
    Intervals,
    Stumps,
)
from hypothesis_classes._driver import NO_CHALLENGER
from hypothesis_classes._support import real_number, whole_number

from ._guides.tally import Distinct
from ._support.oracle_functions import predicted, rows_for_exact

__all__ = [
    "LabelBound",
    "consistency_bound",
    "disagreement_coefficient",
    "label_bound",
    "tsybakov_order",
]

# Classes whose oracles are fast however many hypotheses they have.
_ALWAYS_QUICK = (Candidates, Enumerated, Intervals, Stumps)


def disagreement_coefficient(
    H: HypothesisClass, X: Any, h: Any, *, max_size: int | None = 10**7
) -> float:
    """θ around `h`, exactly, for the uniform distribution on the rows of `X`.

    θ is the greatest ``Pr(x in DIS(r)) / r``, where DIS(r) holds each x on which some hypothesis
    within distance r of `h` differs from `h`. A row enters DIS at the least loss, on `X` labelled
    by `h`, of a hypothesis that differs from `h` there. So the work is one constrained
    minimisation per distinct row, and no matrix of hypotheses × rows is built.

    Parameters
    ----------
    H : HypothesisClass
        An exact class.
    X : array of shape (rows, columns), DataFrame, or list of rows
    h : Hypothesis, or any object with ``predict(X)``
    max_size : int or None, default 10**7
        Refuse a class with more hypotheses, since its minimisations may take very long. It does
        not apply to `Stumps`, `Intervals`, `Enumerated` and `Candidates`.

    Returns
    -------
    float
        0 if no hypothesis differs from `h` on any row.

    Raises
    ------
    ClassTooLargeError
        If the class has more than `max_size` hypotheses.

    Examples
    --------
    >>> from hypothesis_classes import Grid, Stumps
    >>> X = [[x] for x in range(100)]
    >>> H = Stumps(Grid.from_data(X, bins=None), [False, True])
    >>> disagreement_coefficient(H, X, H.minimize(X, [x > 40 for x in range(100)]).hypothesis)
    2.0
    """
    table = rows_for_exact(H, X)
    if not hasattr(h, "predict"):
        raise TypeError(f"h must be a hypothesis, or have predict(X); got {type(h).__name__}")
    limit = inf if max_size is None else whole_number("max_size", max_size, 1)
    if not isinstance(H, _ALWAYS_QUICK) and H.size > limit:
        raise ClassTooLargeError(
            f"H is too large to enumerate, with about 10**{log10(H.size):.0f} hypotheses against "
            f"max_size={max_size:,}: use fewer bins or a simpler class, or pass max_size=None to "
            "wait for one exact solve per distinct row"
        )
    # An iterator of rows is spent by now.
    labels = predicted(h, X if hasattr(X, "__len__") else table.as_table(), H.labels, "h")
    rows = H._encode(table)
    # Rows that the class cannot tell apart, and that h labels alike, are solved once.
    kinds = Distinct.of(rows).group * len(H.labels) + labels
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    rows = rows[firsts]
    labels = labels[firsts]

    oracle = H.oracle()
    oracle.add_many(rows, labels, counts)
    nearest, distance = oracle.best()
    # A row's radius is the distance from h, in rows, of the nearest hypothesis that differs there.
    radii = np.full(len(rows), distance)
    agrees = nearest.predict_encoded(rows) == labels
    radii[agrees] += oracle.gaps(rows[agrees])
    order = radii.argsort()
    ratios = counts[order].cumsum() / radii[order]
    return float(ratios[radii[order] < NO_CHALLENGER].max(initial=0))


def consistency_bound(n: int, c0: float) -> float:
    """How far the true error of h_n can lie above that of h*: ``√(2b) + 2b``.

    Here ``b = c0·log n / (n − 1)``, and h_n has seen n − 1 rows. The bound holds for all n at once
    with probability 1 − δ, for i.i.d. rows and the constants of ``IWAL.certified(H, δ)``. Its form
    was not checked against the printed paper.

    Parameters
    ----------
    n : int
        At least 2.
    c0 : float

    Returns
    -------
    float

    Examples
    --------
    >>> round(consistency_bound(10**6, c0=302.5), 4)
    0.0998
    """
    n = whole_number("n", n, 2)
    b = real_number("c0", c0) * log(n) / (n - 1)
    return sqrt(2 * b) + 2 * b


class LabelBound(NamedTuple):
    """The terms of the bound ``explicit + O(root_order + log_order)`` on the expected labels.

    The paper gives no constant for the O, so the sum of the three is not a bound.

    Attributes
    ----------
    explicit : float
        ``1 + 2·θ·err(h*)·(n − 1)``.
    root_order : float
        ``θ·√(c0·n·log n)``.
    log_order : float
        ``θ·c0·log³ n``.
    """

    explicit: float
    root_order: float
    log_order: float


def label_bound(n: int, c0: float, theta: float, best_error: float) -> LabelBound:
    """The terms of the bound on the labels queried in `n` rows, for two classes.

    Parameters
    ----------
    n : int
    c0 : float
        That of ``IWAL.certified(H)``.
    theta : float
        The disagreement coefficient around h*.
    best_error : float
        The true error of h*.

    Returns
    -------
    LabelBound
    """
    n = whole_number("n", n, 1)
    c0 = real_number("c0", c0)
    theta = real_number("theta", theta, zero=True)
    best_error = real_number("best_error", best_error, 1, zero=True)
    return LabelBound(
        1 + 2 * theta * best_error * (n - 1),
        theta * sqrt(c0 * n * log(n)),
        theta * c0 * log(n) ** 3,
    )


def tsybakov_order(n: int, c0: float, theta: float, alpha: float) -> float:
    """The order of the labels under Tsybakov noise: ``θ·(c0·log n)^(α/2)·n^(1 − α/2)``.

    The paper gives no constant, so only the growth with `n` means anything.

    Parameters
    ----------
    n, c0, theta
        As for `label_bound`.
    alpha : float
        The noise exponent, above 0 and at most 1.

    Returns
    -------
    float
    """
    n = whole_number("n", n, 1)
    half = real_number("alpha", alpha, 1) / 2
    growth: float = (real_number("c0", c0) * log(n)) ** half * n ** (1 - half)
    return real_number("theta", theta, zero=True) * growth
