"""Query rules: from the gap at a row to the probability of asking for its label."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan, log2, sqrt
from numbers import Real
from typing import Protocol, Self

from hypothesis_classes import HypothesisClass
from hypothesis_classes._driver import check_class
from hypothesis_classes._support import real_number, whole_number

from .step import Constants

# Far past any useful setting, and small enough that the formula cannot overflow.
LARGEST_CONSTANT = 1e100


class Rule(Protocol):
    """Anything that turns a gap into a probability can be a learner's query rule."""

    def probability(self, gap: float, k: int) -> float:
        """The probability, from 0 to 1, of asking about row `k` given its gap G.

        G is infinite where the whole class agrees.
        """
        ...


def rule_constants(*values: float) -> Constants:
    """`Constants` of floats, so that the kernels compile once."""
    return Constants(*map(float, values))


def keep_checked(
    rule: object, name: str, most: float = LARGEST_CONSTANT, zero: bool = False
) -> None:
    """Check a constant of a frozen rule, and keep it as a plain number."""
    vars(rule)[name] = real_number(name, getattr(rule, name), most, zero=zero)


class Formula:
    """A rule that is the paper's formula with some constants, and so can run compiled."""

    _constants: Callable[[], Constants]

    def probability(self, gap: float, k: int) -> float:
        """The query probability, before it is rounded to an importance weight.

        Parameters
        ----------
        gap : float
            G_k; infinite where all hypotheses agree.
        k : int
            The row's number, from 1.

        Returns
        -------
        float
        """
        if not isinstance(gap, Real):
            raise TypeError(f"gap must be a number, got {gap!r}")
        if isnan(gap):
            raise ValueError("gap is NaN")
        return self._constants().chance(None, float(gap), whole_number("k", k, 1, 2**63 - 1))


@dataclass(frozen=True)
class IWAL(Formula):
    """The query rule of Beygelzimer, Hsu, Langford and Zhang (2010).

    With ``b = c0·log(k) / (k − 1)``, row k is always queried if its gap is at most ``√b + b``.
    Beyond that, the query probability falls as the gap grows. The default constants lie outside the
    paper's theorems, which hold for `IWAL.certified`. The weights are unbiased for any constants.

    Parameters
    ----------
    c0 : float, default 0.1
        How large a gap must be before labels are skipped. A lower one asks for fewer: try 0.01 when
        labels are dear. Go no lower without a test set, since rare queries then get huge weights,
        which can spoil the result.
    c1, c2 : float, default 1
        How slowly the probability falls as the gap grows.
    floor : float, default 0
        The least probability, also used where all hypotheses agree. `estimate_error` needs one to
        give a useful interval.

    Examples
    --------
    >>> round(IWAL(c0=8).probability(gap=0.5, k=1000), 6)
    0.412894
    """

    c0: float = 0.1
    c1: float = 1
    c2: float = 1
    floor: float = 0

    def __post_init__(self) -> None:
        for name in ("c0", "c1", "c2"):
            keep_checked(self, name)
        keep_checked(self, "floor", 1, zero=True)

    @classmethod
    def certified(cls, H: HypothesisClass, delta: float = 0.05) -> Self:
        """The constants under which the paper's theorems hold for a class.

        They are ``c0 = 16·log2(12·|H| / delta)``, ``c1 = 5 + 2·√2`` and ``c2 = 5``. This c0 has not
        been checked against the printed paper.

        Parameters
        ----------
        H : HypothesisClass
        delta : float, default 0.05
            The probability with which the guarantees may fail.

        Returns
        -------
        IWAL
        """
        check_class(H)
        if real_number("delta", delta, 1) == 1:
            raise ValueError("delta must be below 1")
        c0 = 16 * (log2(12 * H.size) - log2(delta))
        return cls(c0, 5 + 2 * sqrt(2), 5)

    def _constants(self) -> Constants:
        return rule_constants(self.c0, self.c1, self.c2, self.floor, 1)


@dataclass(frozen=True)
class Passive(Formula):
    """Random labelling, with a fixed probability: the baseline for any claim of labels saved.

    Parameters
    ----------
    rate : float, default 1
        Above 0 and at most 1.
    """

    rate: float = 1

    def __post_init__(self) -> None:
        keep_checked(self, "rate", 1)

    def _constants(self) -> Constants:
        return rule_constants(1, 1, 1, self.rate, self.rate)
