"""What a learner hands back."""

from dataclasses import dataclass
from typing import Any

from hypothesis_classes import Hypothesis
from hypothesis_classes._support import AnyArray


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
        P_k, the query probability: the query rule's, rounded up by under 1 part in 2**24.
    weight : float
        ``1 / probability``, the label's importance weight if it is wanted.
    gap : float
        G_k, in units of the largest cost; infinite if there is no challenger.
    prediction
        The label that `best` gives the row.
    best : Hypothesis
        h_k, the best hypothesis so far.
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
