"""What a way of learning from a pool must provide."""

from typing import Protocol

from hypothesis_classes import Hypothesis
from hypothesis_classes._support import FloatArray, IntArray

from .ledger import Ledger
from .stakes import Stakes


class Assessment(Protocol):
    """What follows from the labels so far. It depends only on the ledger and the seed."""

    @property
    def hypothesis(self) -> Hypothesis:
        """The exact minimiser of the tally."""

    @property
    def certified(self) -> bool:
        """Whether the hypothesis is proven to be within the tolerance."""

    def stakes(self, scores: FloatArray, rows: IntArray) -> Stakes | None:
        """A proof's bets on a round that is drawn by those scores."""

    def scores(self) -> FloatArray:
        """How much each row's label is worth; 0 where it could change nothing."""

    def error(self) -> tuple[float, float]:
        """A rough estimate of the hypothesis's mean cost on the pool, and its standard error."""

    def excess(self) -> FloatArray:
        """Plausible values of its mean cost above the best member's."""


class Chooser(Protocol):
    """A way of learning from a pool."""

    def assess(self, ledger: Ledger) -> Assessment:
        """Fit the labels in a ledger."""

    def round_size(self, n_labels: int) -> int:
        """How many rows `run` asks about next."""
