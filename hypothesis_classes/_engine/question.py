"""What the engine asks of a solver, and what it gets back."""

from abc import ABC, abstractmethod
from math import inf
from typing import NamedTuple

from .._core.hypothesis import Hypothesis
from .._core.oracle import DeadlinePassedError
from .._support.jit import running_time
from .._support.types import Codes, IntArray


class Forbidden(NamedTuple):
    """A label that a member must not predict at an encoded row."""

    row: Codes
    label: int


class Found(NamedTuple):
    """A member, its loss as its solver counts it, and any values that break ties."""

    hypothesis: Hypothesis
    loss: int
    values: tuple[int, ...] = ()


class Question(NamedTuple):
    """Find the best member that respects `forbidden` and has a loss under `below`.

    No member's loss is under `lower`, and one with a loss of at most `enough` ends the solve.
    `known` is the best such member so far. With `first`, ties go to the class's first member.
    """

    forbidden: Forbidden | None
    lower: int
    enough: int
    below: int
    known: Found | None
    first: bool


class Answer(NamedTuple):
    """The best member found, a proven bound on every member, and why the proof is missing."""

    found: Found | None
    lower: int
    failure: str | None = None


class Deadline:
    """The moment at which a solve must stop, so many `seconds` from now without any compiling."""

    def __init__(self, seconds: float | None):
        self.seconds = inf if seconds is None else seconds
        self._end = running_time() + self.seconds

    @property
    def remaining(self) -> float:
        """The seconds left, possibly infinite."""
        return max(self._end - running_time(), 0.0)

    def check(self) -> None:
        """Raise `DeadlinePassedError` if no time is left."""
        if not self.remaining:
            raise DeadlinePassedError

    def within(self, seconds: float) -> "Deadline":
        """A deadline that many seconds away, or sooner if this one is."""
        return Deadline(min(seconds, self.remaining))

    @property
    def reason(self) -> str:
        """Words for having passed it."""
        return f"no proof within the time limit of {self.seconds:g} s: raise time_limit"


class Solver(ABC):
    """Answers questions about the sample that it was opened on.

    `solves` counts its searches of the whole class. `fault` starts the error for a wrong answer.
    """

    solves = 0
    fault = "`predicts` and `decode` disagree"

    def prepare(self) -> None:  # noqa: B027
        """Import and compile, on which no time limit is to be spent."""

    @abstractmethod
    def solve(self, question: Question, deadline: Deadline) -> Answer:
        """Answer, or at the deadline say how far the work got."""

    def rival_losses(
        self, rows: Codes, labels: IntArray, below: int, deadline: Deadline
    ) -> IntArray | None:
        """For many rows at once, the least loss that avoids the row's label, or else `below`.

        None, the default, leaves them to be asked one by one, and so does `DeadlinePassedError`.
        """
        return None
