"""The protocol between a hypothesis class and whatever drives it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .._data.weights import TOTAL_LIMIT
from .._support.types import AnyArray, Codes, IntArray
from .hypothesis import Hypothesis

# Weights total less than this, so no real gap reaches it.
NO_CHALLENGER = TOTAL_LIMIT
NO_LABEL = -1  # in place of the label that a hypothesis must avoid


class Optimum(NamedTuple):
    """An oracle's answer.

    Attributes
    ----------
    hypothesis : Hypothesis
    loss : int
        The total integer weight of the rows that it gets wrong.
    """

    hypothesis: Hypothesis
    loss: int


Comparison = tuple[Optimum, Optimum | None, int]  # the minimiser, the challenger and the gap


class UnprovenError(RuntimeError):
    """A solve stopped, usually at its `time_limit`, before it had proven the optimum.

    A limit is in seconds for one solve. It covers building a solver's tables or model, but not
    reading the rows, importing or compiling. The error comes within about a second of it.

    In a stream this error, like Ctrl-C, leaves the row undecided: raise ``learner.time_limit``,
    and go on from row ``learner.n_seen``. An audit or a proof goes on with what is proven.

    Attributes
    ----------
    best : Hypothesis or None
        The best hypothesis found, which may not be optimal.
    loss : Fraction or None
        Its loss.
    lower_bound : Fraction
        A proven lower bound on the optimal loss, which is often weak. With a `leaf_cost`, it is on
        the loss of every tree with at most as many leaves as `best`, without the leaves' cost.
    """

    def __init__(
        self,
        reason: str,
        best: Hypothesis | None,
        loss: int | Fraction | None,
        lower_bound: int | Fraction,
    ):
        self.best = best
        self.loss = None if loss is None else Fraction(loss)
        self.lower_bound = Fraction(lower_bound)
        super().__init__(reason, best, self.loss, self.lower_bound)  # a pickle passes these again

    def __str__(self) -> str:
        found = "no member found" if self.loss is None else f"best loss {float(self.loss):.10g}"
        return f"{self.args[0]} ({found}, lower bound {float(self.lower_bound):.10g})"


class DeadlinePassedError(Exception):
    """Unwinds a search to where its result can be reported."""


@contextmanager
def losses_in(unit: Fraction, offset: Fraction | int = 0) -> Iterator[None]:
    """Restate an oracle's `UnprovenError` in the caller's terms: its loss × `unit` + `offset`."""
    try:
        yield
    except UnprovenError as error:
        error.loss = None if error.loss is None else error.loss * unit + offset
        error.lower_bound = max(error.lower_bound * unit + offset, Fraction(0))
        raise


class Oracle(ABC):
    """A growing weighted sample, and the exact minimisers over it.

    Rows arrive as its class encodes them, labels as indices into ``classes``, and weights as
    positive integers that total less than 2**62. Adding is quick and never fails, so solving
    belongs in the questions. A question that raises leaves the oracle usable.

    Attributes
    ----------
    time_limit : float or None
        Seconds for one solve, for oracles that can stop; they raise `UnprovenError`.
    """

    time_limit: float | None = None

    @abstractmethod
    def add(self, row: AnyArray, label: int, weight: int) -> None:
        """Add one labelled row. Copy `row` to keep it."""

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        """Add several labelled rows."""
        for row, label, weight in zip(rows, labels.tolist(), weights.tolist(), strict=True):
            self.add(row, label, weight)

    @abstractmethod
    def best(self) -> Optimum:
        """The hypothesis with the least loss."""

    @abstractmethod
    def best_avoiding(self, row: AnyArray, label: int) -> Optimum | None:
        """The best hypothesis that does not predict `label` at `row`, or None if all do."""

    def compare(self, row: AnyArray) -> Comparison:
        """The best hypothesis, the challenger that disagrees with it at `row`, and their `gap`."""
        best = self.best()
        rival = self.best_avoiding(row, best.hypothesis.predict_row(row))
        return best, rival, rival.loss - best.loss if rival else NO_CHALLENGER

    def gap(self, row: AnyArray, low: int = -1, high: int = NO_CHALLENGER) -> int:
        """The extra loss of the best hypothesis that disagrees with the best of all at `row`.

        Only a gap strictly between `low` and `high` must be exact. For a gap of at most `low`
        any value from 0 to `low` will do, and for one of at least `high` any value from `high`
        to 2**62 - 1. If all hypotheses agree at `row`, the answer is always 2**62.
        """
        return self.compare(row)[2]

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        """The `gap` at each of several rows, exact where it is under `high`."""
        return np.fromiter((self.gap(row, -1, high) for row in rows), np.int64, len(rows))

    def _count_in(self, unit: Fraction) -> None:  # noqa: B027
        """Learn what an integer weight of 1 stands for. Only an inexact oracle needs to."""

    def _foresee(self, rows: AnyArray, highs: Iterator[int]) -> None:  # noqa: B027
        """Learn the `row` and `high` of the next calls of `gap`. That may only save work."""

    def counts(self) -> dict[str, int]:
        """Counters of the work done and avoided, for oracles that keep any."""
        return {}
