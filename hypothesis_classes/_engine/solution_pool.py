"""Every member near the optimum, listed by one run of a solver that then serves many rows."""

from operator import attrgetter

from .._core.oracle import NO_CHALLENGER
from .question import Answer, Found, Question
from .sample import MergedSample
from .witnesses import Witnesses

MOST_MEMBERS = 400


class SolutionPool:
    """The members whose loss was under `floor`. Losses only grow, so no other's is under it.

    Listing them is tried after some plain solves, and fails if it meets too many members or takes
    too long. Each failure doubles the wait, so a class that does not suit it loses little.
    """

    _floor = 0
    _share = 1 / 16  # of the total weight, between the optimum and the next floor
    _wait = 4  # the plain solves before the next try
    _solves = 0
    _effort = 0.0

    def __init__(self, sample: MergedSample):
        self._sample = sample
        self._members = Witnesses(sample, MOST_MEMBERS)

    def answer(self, question: Question) -> Answer | None:
        """The answer, if the list holds it."""
        if question.lower >= self._floor:
            return None
        enough = -1 if question.first else question.enough
        found = self._members.best(question.forbidden, enough, min(question.below, self._floor))
        if found:
            return Answer(found, question.lower if found.loss <= enough else found.loss)
        return Answer(None, question.below) if question.below <= self._floor else None

    def note_solve(self, effort: float) -> None:
        """Count a plain solve, and its effort in the solver's deterministic time."""
        self._solves += 1
        self._effort += effort

    @property
    def due(self) -> bool:
        """Whether to try one now."""
        return self._solves >= self._wait

    @property
    def most_effort(self) -> float:
        """The effort at which a try gives up."""
        return 8 * self._effort + 0.05

    def next_floor(self, least: int) -> int:
        """The floor to try for, given the optimal loss."""
        return min(least + int(self._share * self._sample.total) + 1, NO_CHALLENGER)

    def record(self, members: list[Found] | None, floor: int) -> None:
        """Take the members under `floor`, or None for a failure."""
        self._solves = 0
        self._effort = 0.0
        if members is None:
            self._wait *= 2
            self._share /= 2
            return
        listed = Witnesses(self._sample, MOST_MEMBERS)
        # Of two descriptions of one hypothesis, the one with the least values must stay.
        for found in sorted(members, key=attrgetter("values"), reverse=True):
            listed.add(found)
        self._members = listed
        self._floor = floor
        self._wait = 2
        if len(members) < MOST_MEMBERS // 4:
            self._share = min(1.5 * self._share, 1.0)
