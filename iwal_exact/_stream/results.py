"""What a learner hands back."""

from dataclasses import dataclass, field
from typing import Any

from hypothesis_classes import Hypothesis
from hypothesis_classes._support import AnyArray, BoolArray, FloatArray


class BudgetSpentError(RuntimeError):
    """`ask` was called after `budget` labels had been asked for."""


@dataclass(frozen=True)
class Decision:
    """One step of the algorithm.

    Attributes
    ----------
    k : int
        The row's number, from 1.
    query : bool
        Whether the label is wanted.
    probability : float
        P_k, the bias of the coin: the rule's probability, rounded up by under 1 part in 2**24.
    weight : float
        ``1 / probability``, the label's weight if it is wanted.
    gap : float
        G_k, in units of the largest cost; infinite if there is no challenger.
    prediction
        The label that `best` gives the row.
    best : Hypothesis
        h_k, the minimiser so far.
    challenger : Hypothesis or None
        h'_k, the best hypothesis that disagrees with `best` on the row.
    id
        The caller's own id for the row, if any.
    exact : bool
        False if `best` and `challenger` come from an approximate oracle.
    imputed : bool
        Whether the row joined the sample unasked, with a label from the rule.
    """

    k: int
    query: bool
    probability: float
    weight: float
    gap: float
    prediction: Any
    best: Hypothesis
    challenger: Hypothesis | None
    id: Any = None
    exact: bool = True
    imputed: bool = False


@dataclass(frozen=True, eq=False)
class Query:
    """A row that awaits its label.

    Attributes
    ----------
    k : int
    id
        The caller's own id for the row, if any.
    x : ndarray of shape (columns,)
    weight : float
        The weight that it was issued with.
    """

    k: int
    id: Any
    x: AnyArray
    weight: float


@dataclass(frozen=True, eq=False)
class RunResult:
    """What one call of `run` did, with one entry per row that it consumed.

    Attributes
    ----------
    queried : ndarray of bool
    gap, probability : ndarray of float, or None
        The exact G_k and P_k, with ``trace=True``.
    stopped : bool
        Whether the budget ran out before the rows did.
    exact : bool
        False if an approximate oracle made the decisions.
    """

    queried: BoolArray
    gap: FloatArray | None = field(default=None, repr=False)
    probability: FloatArray | None = field(default=None, repr=False)
    stopped: bool = False
    exact: bool = True

    @property
    def n_rows(self) -> int:
        """How many rows were consumed."""
        return len(self.queried)

    def __str__(self) -> str:
        return (
            f"asked for {int(self.queried.sum()):,} labels in {self.n_rows:,} rows"
            + (", then the budget was spent" if self.stopped else "")
            + ("" if self.exact else " (inexact oracle)")
        )
