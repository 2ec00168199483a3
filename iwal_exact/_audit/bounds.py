"""What stays proven when the exact oracle runs into its time limit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import (
    Hypothesis,
    HypothesisClass,
    Optimum,
    Oracle,
    Solution,
    UnprovenError,
)
from hypothesis_classes._driver import NO_CHALLENGER
from hypothesis_classes._support import AnyArray, FloatArray

from .._stream.algorithm.step import mean_gap

UNPROVEN = -1  # in place of a gap


class Bounds(NamedTuple):
    """The best member found, if any, and the range of the least integer loss."""

    hypothesis: Hypothesis | None
    lower: int
    upper: int

    @classmethod
    def of(cls, solve: Callable[..., Optimum | None], *arguments: Any) -> "Bounds":
        """What an oracle's `best` or `best_avoiding` proves in its time."""
        try:
            optimum = solve(*arguments)
        except UnprovenError as error:
            upper = NO_CHALLENGER if error.loss is None else int(error.loss)
            return cls(error.best, int(error.lower_bound), upper)
        if optimum is None:
            return cls(None, NO_CHALLENGER, NO_CHALLENGER)
        return cls(optimum.hypothesis, optimum.loss, optimum.loss)

    @property
    def proven(self) -> bool:
        """Whether the least loss is known, though a tie may not have been broken."""
        return self.lower == self.upper

    def excess(self, loss: int, doubt: int = 0) -> tuple[int, int]:
        """How far a loss is from the least, as the proven part of that, and as the most.

        Rounding may have moved the difference by `doubt`.
        """
        least, most = loss - self.upper, loss - self.lower
        return max(least - doubt, min(most + doubt, 0)), most if abs(most) > doubt else 0


class Patience:
    """Spares a long history a time limit at every row.

    The second failure in a row is followed by 1 row without a try, the third by 3, and so on.
    """

    def __init__(self) -> None:
        self._failures = self.rest = 0

    def tries(self) -> bool:
        """Whether to try this row."""
        resting, self.rest = self.rest > 0, max(self.rest - 1, 0)
        return not resting

    def record(self, proven: bool) -> None:
        """Count a try."""
        self._failures = 0 if proven else self._failures + 1
        self.rest = 2 ** max(self._failures - 1, 0) - 1

    def gap(self, oracle: Oracle, row: AnyArray) -> int:
        """The exact gap, or `UNPROVEN`."""
        if not self.tries():
            return UNPROVEN
        gap = proven_gap(oracle, row)
        self.record(gap != UNPROVEN)
        return gap


def proven_gap(oracle: Oracle, row: AnyArray) -> int:
    """The exact gap, or `UNPROVEN`."""
    try:
        return oracle.gap(row)
    except UnprovenError:
        return UNPROVEN


def mean_gaps(gaps: list[int], unit: float) -> FloatArray:
    """G_k for the integer gap of every row; NaN where that is `UNPROVEN`."""
    return np.array(
        [np.nan if g == UNPROVEN else mean_gap(g, k, unit) for k, g in enumerate(gaps, 1)]
    )


def best_solution(H: HypothesisClass, *sample: Any, **options: Any) -> Solution | None:
    """`H.minimize`, or at a time limit the best member found, with what is open as its slack."""
    try:
        return H.minimize(*sample, **options)
    except UnprovenError as error:
        if error.best is None or error.loss is None:
            return None
        return Solution(error.best, error.loss, error.loss - error.lower_bound)


def above_optimum(least: float, most: float, noun: str = "") -> str:
    """Words for an excess loss."""
    amount = f"{least:.6g}" if least == most else f"at least {least:.6g} and at most {most:.6g}"
    return " ".join(filter(None, [amount, noun, "above the optimum"]))
