"""What each group's answer costs, or may cost. Without a cost matrix nothing is K × K."""

import numpy as np

from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, BoolArray, Codes, FloatArray, IntArray, kernel

from ...votes import Votes
from .certificate import Losses

# However sure a forecast is, bets and spreads allow that any answer on the row may be right.
_DOUBT = 0.1


@kernel
def _moments(
    starts: IntArray, answers: Codes, chances: FloatArray, matrix: FloatArray, beside: IntArray
) -> FloatArray:
    """For each group, the mean of its cost, and of the square of its cost less that `beside` it."""
    out = np.zeros((2, len(answers)))
    for row in range(len(starts) - 1):
        for true in range(starts[row], starts[row + 1]):
            costs = matrix[answers[true]]
            for group in range(starts[row], starts[row + 1]):
                cost = costs[answers[group]]
                out[0, group] += chances[true] * cost
                out[1, group] += chances[true] * (cost - costs[answers[beside[group]]]) ** 2
    return out


class AnswerCosts:
    """Costs above those of each true label's cheapest answer, which moves no difference.

    `possible` says for each label index whether it can be the true one.
    """

    def __init__(self, costs: Costs, possible: BoolArray) -> None:
        self.costs = costs
        if costs.plain:
            self._least, self._most = 1.0 * ~possible, np.ones(len(possible))
        else:
            self._matrix = costs.matrix - costs.matrix.min(axis=1, keepdims=True)
            self._least = self._matrix[possible].min(axis=0)
            self._most = self._matrix[possible].max(axis=0)

    def bounds(self, votes: Votes, labels: Codes) -> Losses:
        """Given a label index for each row, or a negative."""
        true, said = labels[votes.row_of], votes.answers
        known = 1.0 * (true != said) if self.costs.plain else self._matrix[true.clip(min=0), said]
        return Losses(*(np.where(true < 0, end[said], known) for end in (self._least, self._most)))

    def expected(self, votes: Votes, chances: FloatArray) -> FloatArray:
        """Each group's mean cost, were the true label drawn from the row's answers."""
        if self.costs.plain:
            return 1 - chances
        itself = np.arange(len(chances))
        return np.asarray(_moments(votes.starts, votes.answers, chances, self._matrix, itself)[0])

    def squares(self, votes: Votes, chances: FloatArray, beside: IntArray) -> FloatArray:
        """Each group's mean square difference in cost from the group `beside` it."""
        chances = chances.clip(0, 1) + _DOUBT / votes.counts[votes.row_of]
        chances /= votes.by_row(chances)[votes.row_of]
        if self.costs.plain:
            return np.where(beside == np.arange(len(beside)), 0, chances + chances[beside])
        return np.asarray(_moments(votes.starts, votes.answers, chances, self._matrix, beside)[1])

    def exact_totals(self, votes: Votes, labels: Codes) -> AnyArray:
        """Each member's cost on the labelled rows, in exact arithmetic."""
        true = labels[votes.row_of]
        wrong = (true >= 0) & (true != votes.answers)
        totals = votes.totals(wrong).astype(np.int64).astype(object)
        for label, row in self.costs.exact.items():
            here = true == label
            for answer in row.keys() & set(votes.answers[here].tolist()):
                counts = votes.totals(here & (votes.answers == answer)).astype(np.int64)
                totals += counts.astype(object) * (row[answer] - (answer != label))
        return totals
