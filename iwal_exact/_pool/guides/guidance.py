"""What a guide is given, and what it gives."""

from typing import NamedTuple, Protocol

from hypothesis_classes._support import AnyArray, Codes, FloatArray

from ..ledger import Known
from .calibration import Calibration, Term


class Evidence(Protocol):
    """The labels so far: all of them, those drawn at random, and the members' votes by those."""

    @property
    def known(self) -> Known: ...

    @property
    def drawn(self) -> Known: ...

    @property
    def vote_chances(self) -> FloatArray: ...


class Guidance(NamedTuple):
    """A guide's view of every row. A labelled row's comes from fits that did not see it.

    Attributes
    ----------
    probabilities, soft_labels
        For each row and choice: its chance, and what the tally counts.
    calibrated, calibration
        Those chances as the labels and hints bear them out, and what gives them.
    held_out
        For each labelled row, what a minimiser of the other labels predicts.
    skill
        1, unless no expert beats the label frequencies.
    trust
        The share of that which the guide proper has earned.
    """

    probabilities: AnyArray
    soft_labels: AnyArray
    calibrated: AnyArray
    calibration: Calibration
    held_out: Codes
    skill: float = 1.0
    trust: float = 0.0


class Guide(Protocol):
    """Predicts the pool from its labels, and from the terms of any `hints`."""

    hints: list[Term]

    def check(self) -> None:
        """Raise now what would stop it once labels have been paid for."""

    def __call__(self, evidence: Evidence) -> Guidance: ...
