"""What an aim must provide, and what the two proofs share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from math import floor, inf
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hypothesis_classes import Hypothesis
from hypothesis_classes._support import AnyArray, BoolArray

from ..._support.kinds import class_name
from ..fit import Fit
from ..ledger import Milestone, Round
from .leads import most_behind


class Plan(NamedTuple):
    """An aim's part of the next `Round`, and about how many more labels it needs to be done.

    Without a `forecast`, the guide's is kept.
    """

    scores: AnyArray
    efficiency: float
    notes: Mapping[str, Any] = {}
    row_notes: Mapping[str, AnyArray] = {}
    forecast: AnyArray | None = None
    labels_needed: int | None = None


class Aim(ABC):
    """What labels are for, as things stand. It scores the rows, and says when it is done.

    An aim is made anew after each change. Its state is its record in the ledger, and the notes
    that it leaves in its rounds.

    Attributes
    ----------
    tolerance, epsilon
        The regret per row that is to be proven, if any; and that, or else 0.
    model
        The predictions that it is about, or None for the learner's own rule.
    """

    kind: ClassVar[str]
    chooses_rule: ClassVar[bool] = True  # else the aim before it keeps the rule and the verdicts
    # An aim with a goal works these out.
    certified = False
    refuted = False
    labels_needed: int | None = None  # a forecast of how many more it takes to be `done`

    def __init__(self, fit: Fit, number: int):
        self.fit = fit
        self.number = number
        self.confidence = fit.confidence
        self.table = fit.table
        self.costs = fit.costs
        self.ledger = fit.ledger
        self.record = fit.ledger.aims[number]
        self.model: Any = self.record.model
        self.tolerance: float | None = self.record.settings.get("tolerance")
        self.epsilon = self.tolerance or 0.0
        # The numbers of the aims that it continues: those that differ at most in their tolerance.
        self._continued = {
            at
            for at, other in enumerate(fit.ledger.aims)
            if other.kind == self.kind and np.array_equal(other.model, self.model)  # type: ignore[arg-type]
        }

    @abstractmethod
    def plan(self) -> Plan | None:
        """How to draw the next round; None if no row is of use.

        A row that might be drawn has a positive score even once it has been asked about.
        """

    def check(self) -> None:  # noqa: B027
        """Raise ValueError unless it can have left the notes in its rounds."""

    def round_size(self) -> int:
        """How many rows `run` asks about next."""
        return max(self.ledger.n_labels // 5, 6)

    def rounds(self) -> Iterator[tuple[int, Round]]:
        """Each round of the aims that this one continues, with its number."""
        for number, round in enumerate(self.ledger.rounds):
            if round.aim in self._continued:
                yield number, round

    @cached_property
    def milestone(self) -> Milestone | None:
        """The latest one that those aims judged, unless a correction has outdated it."""
        for round in reversed(self.ledger.rounds[self.ledger.revised :]):
            if round.milestone and round.milestone.judge in self._continued:
                return round.milestone
        return None

    def proven_earlier(self, rule: AnyArray) -> float:
        """What that milestone proves of a rule, per row: the *carried* bound.

        It outlasts a change of the table, and a restart of the bets. It still rests on the δ of the
        bets that proved it.
        """
        then = self.milestone
        if not then or then.proven_tolerance is None:
            return inf
        behind = most_behind(self.fit, rule, then.predictions) if self.model is None else 0
        return then.proven_tolerance + behind * self.costs.largest / len(self.table)

    def allowance_in(self, unit: Fraction | int) -> float:
        """The tolerance, read as the decimal typed, as a total over the pool.

        Without costs every total is a whole number, so it is rounded down to one.
        """
        total = Fraction(repr(min(self.epsilon, 1e100))) * len(self.table) / unit
        return float(floor(total) if self.costs.plain else total)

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
        scope = f"{class_name(self.table.H)}, against the labels given"
        if self.refuted:
            return f"refuted at tolerance {self.tolerance:g} by a member of {scope}"
        verdict = "certified" if self.certified else "proven"
        return f"{verdict} within {self.proven_tolerance:.3g} of the best of {scope}"

    @property
    def done(self) -> bool:
        return self.certified or self.refuted

    @property
    def proven_tolerance(self) -> float:
        return self.costs.largest

    def beaten(self) -> BoolArray:
        """For each of the table's members, whether a proof has ruled it out."""
        raise NotImplementedError
