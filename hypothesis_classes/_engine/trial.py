"""A short try at a solve that is expected to be hopeless, since an easy sample may end it early."""

import math
from collections.abc import Callable

from .._support.checks import too_slow
from .._support.types import Codes, IntArray
from .question import Answer, Deadline, Question, Solver

TRIAL_SECONDS = 10.0


class Trial(Solver):
    """Refuses a question that has no time limit, looks hopeless, and outlasts a trial.

    `obstacle` says why the present sample looks hopeless, or gives None.
    """

    def __init__(self, solver: Solver, obstacle: Callable[[], str | None]) -> None:
        self._solver, self._obstacle = solver, obstacle

    def prepare(self) -> None:
        self._solver.prepare()

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        obstacle = self._obstacle() if deadline.remaining == math.inf else None
        answer = self._solver.solve(question, Deadline(TRIAL_SECONDS) if obstacle else deadline)
        self.solves = self._solver.solves
        if obstacle and answer.failure is not None:
            raise too_slow(obstacle)
        return answer

    def rival_losses(
        self, rows: Codes, labels: IntArray, below: int, deadline: Deadline
    ) -> IntArray | None:
        if deadline.remaining == math.inf and self._obstacle():
            deadline = Deadline(TRIAL_SECONDS)
        losses = self._solver.rival_losses(rows, labels, below, deadline)
        self.solves = self._solver.solves
        return losses
