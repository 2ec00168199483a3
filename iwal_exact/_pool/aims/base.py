"""What an aim must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hypothesis_classes import Hypothesis
from hypothesis_classes._support import AnyArray, BoolArray

from ..fit import Fit
from ..ledger import Round


class Plan(NamedTuple):
    """An aim's part of the next `Round`. Without a `forecast`, the guide's is kept."""

    scores: AnyArray
    efficiency: float
    notes: Mapping[str, Any] = {}
    row_notes: Mapping[str, AnyArray] = {}
    forecast: AnyArray | None = None


class Aim(ABC):
    """What labels are for, as things stand. It scores the rows, and says when it is done.

    An aim is made anew after each change. Its state is its record in the ledger, and the notes
    that it leaves in its rounds.
    """

    kind: ClassVar[str]
    chooses_rule: ClassVar[bool] = True  # else the aim before it keeps the rule and the verdicts
    growth: ClassVar[float] = 0.2  # of the labels so far, in each round of `run`
    least_round: ClassVar[int] = 6

    def __init__(self, fit: Fit, number: int, confidence: float) -> None:
        self.fit, self.number, self.confidence = fit, number, confidence
        self.table, self.costs, self.ledger = fit.table, fit.costs, fit.ledger
        self.record = fit.ledger.aims[number]
        self.tolerance: float | None = self.record.settings.get("tolerance")

    @abstractmethod
    def plan(self) -> Plan | None:
        """How to draw the next round; None if no row is of use.

        A row that might be drawn has a positive score even once it has been asked about.
        """

    def check(self) -> None:  # noqa: B027
        """Raise ValueError unless it can have left the notes in its rounds."""

    def round_size(self) -> int:
        """How many rows `run` asks about next."""
        return max(int(self.growth * self.ledger.n_labels), self.least_round)

    def rounds(self) -> Iterator[tuple[int, Round, slice]]:
        """The number and entries of each round that was drawn for an aim of this kind."""
        for number, (round, span) in enumerate(self.ledger.spans()):
            if round.aim >= 0 and self.ledger.aims[round.aim].kind == self.kind:
                yield number, round, span

    @property
    def hypothesis(self) -> Hypothesis:
        """The learner's rule."""
        return self.fit.minimiser

    @cached_property
    def predictions(self) -> AnyArray:
        """Its label index for each row."""
        return self.table.predictions(self.hypothesis)

    @property
    def goal(self) -> str | None:
        """What it has reached once it is `done`, for a message; None if it has no end."""
        return None if self.tolerance is None else f"a proof at tolerance {self.tolerance:g}"

    @property
    def status(self) -> str:
        """How far it has come, for a message."""
        if self.refuted:
            return f"refuted at tolerance {self.tolerance:g}"
        return f"{'certified' if self.certified else 'proven'} within {self.proven_tolerance:.3g}"

    @property
    def done(self) -> bool:
        return self.certified or self.refuted

    @property
    def certified(self) -> bool:
        return False

    @property
    def refuted(self) -> bool:
        return False

    @property
    def proven_tolerance(self) -> float:
        return self.costs.largest

    @property
    def labels_needed(self) -> int | None:
        """A forecast of how many more labels it takes to be `done`."""
        return None

    def beaten(self) -> BoolArray:
        """For each of the table's members, whether a proof has ruled it out."""
        return np.zeros(len(self.table.members), bool)
