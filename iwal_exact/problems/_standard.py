"""The usual problems. Their default cuts lie on every even grid of 8, 16, 32, ... bins."""

from dataclasses import replace

from hypothesis_classes._support import real_number, whole_number

from ._problem import Problem


def threshold(at: float = 0.375, *, noise: float = 0, alpha: float = 1) -> Problem:
    """One column, with label 1 above a threshold. `Stumps` holds the Bayes classifier.

    Parameters
    ----------
    at : float, default 0.375
    noise, alpha : float
        As for `Problem`.

    Returns
    -------
    Problem
    """
    return Problem([[real_number("at", at, 1)]], [0, 1], noise=noise, alpha=alpha)


def interval(
    low: float = 0.25, high: float = 0.625, *, noise: float = 0, alpha: float = 1
) -> Problem:
    """One column, with label 1 where ``low < x <= high``. `Intervals` holds the Bayes classifier.

    Parameters
    ----------
    low, high : float, default 0.25 and 0.625
    noise, alpha : float
        As for `Problem`.

    Returns
    -------
    Problem
    """
    ends = [real_number("low", low, 1), real_number("high", high, 1)]
    return Problem([ends], [0, 1, 0], noise=noise, alpha=alpha)


def band(low: float = 0.375, high: float = 0.625) -> Problem:
    """One column, with label 0 up to `low`, label 1 above `high`, and a coin flip in between.

    Every threshold inside the band is best, with an error of half the band's width. No number of
    labels tells them apart, so the paper's learner never stops querying there.

    Parameters
    ----------
    low, high : float, default 0.375 and 0.625

    Returns
    -------
    Problem

    Examples
    --------
    >>> band(0.25, 0.5).bayes_error
    0.125
    """
    return replace(interval(low, high), labels=[0, None, 1])


def tree(n_classes: int = 2, *, noise: float = 0, alpha: float = 1) -> Problem:
    """Two columns, labelled by a tree of depth 2. `Trees` holds the Bayes classifier.

    The root tests ``x0 <= 0.375``; then ``x1 <= 0.625`` where it passes, and ``x1 <= 0.25`` where
    it fails.

    Parameters
    ----------
    n_classes : {2, 3, 4}, default 2
    noise, alpha : float
        As for `Problem`.

    Returns
    -------
    Problem
    """
    leaves = {2: (0, 1, 1, 0), 3: (0, 1, 1, 2), 4: (0, 1, 2, 3)}
    a, b, c, d = leaves[whole_number("n_classes", n_classes, 2, 4)]
    return Problem([[0.375], [0.25, 0.625]], [[a, a, b], [c, d, d]], noise=noise, alpha=alpha)


def stripes(*, noise: float = 0, alpha: float = 1) -> Problem:
    """One column in four stripes, so that no stump or single interval is the Bayes classifier.

    The label is 1 on (0.375, 0.625] and above 0.75. With uniform noise the best stump cuts at
    0.375, and is wrong on the stripe between those two.

    Parameters
    ----------
    noise, alpha : float
        As for `Problem`.

    Returns
    -------
    Problem
    """
    return Problem([[0.375, 0.625, 0.75]], [0, 1, 0, 1], noise=noise, alpha=alpha)
