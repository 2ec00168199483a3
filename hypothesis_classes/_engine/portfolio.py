"""The compiled search and CP-SAT in turn, for classes that the search is slow on."""

from dataclasses import dataclass

from .._support.checks import ClassTooLargeError
from .._support.jit import running_time
from .._support.types import Codes, IntArray
from .question import Answer, Deadline, Question, Solver

_FIRST_TRY_SECONDS = 0.5


@dataclass
class Portfolio(Solver):
    """Gives CP-SAT a turn at what the search cannot answer at once, for `_allowance` s in all.

    CP-SAT's time grows with the rows and the search's with the tests, so on few rows it can win
    by far. Both break ties alike, so the clock decides only who answers.
    """

    _search: Solver
    _sat: Solver
    _allowance: float

    @property
    def solves(self) -> int:  # type: ignore[override]
        """Those of both solvers."""
        return self._search.solves + self._sat.solves

    def prepare(self) -> None:
        self._search.prepare()
        self._sat.prepare()

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        if self._allowance > 0:
            start = running_time()
            answer = self._search.solve(question, deadline.within(_FIRST_TRY_SECONDS))
            if not answer.failure:
                return answer
            turn = deadline.within(min(self._allowance, deadline.remaining / 2))
            try:
                answer = self._sat.solve(_narrowed(question, answer), turn)
            except ClassTooLargeError:  # the search may still fit
                self._allowance = 0
            self._allowance -= running_time() - start
            if not answer.failure:
                return answer
            question = _narrowed(question, answer)
        return self._search.solve(question, deadline)

    def rival_losses(
        self, rows: Codes, labels: IntArray, below: int, deadline: Deadline
    ) -> IntArray | None:
        return self._search.rival_losses(rows, labels, below, deadline)


def _narrowed(question: Question, partial: Answer) -> Question:
    """The same question, given what an unfinished solve found and proved."""
    enough = max(question.enough, partial.lower)
    return question._replace(lower=partial.lower, enough=enough, known=partial.found)
