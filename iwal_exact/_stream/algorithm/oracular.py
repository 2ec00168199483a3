"""Oracular CAL, and the test for a disputed row that Active Cover shares with it."""

from dataclasses import dataclass
from math import log, sqrt

from hypothesis_classes._driver import NO_CHALLENGER

from .rules import keep_checked
from .step_rules import Successor
from .view import Step

# The radius means nothing on fewer rows, so these are always asked.
FIRST_ROWS = 3


def radius(c0: float, alpha: float, error: float, n_seen: int) -> float:
    """The largest gap of a disputed row, after rows on which the minimiser has this error."""
    return sqrt(c0 * error / n_seen) + max(2 * alpha, 4) * c0 * log(n_seen) / n_seen


def integer_radius(radius: float, n_seen: int, gap_unit: float) -> int:
    """The largest integer gap within a radius."""
    return min(int(min(radius * n_seen * gap_unit, NO_CHALLENGER)), NO_CHALLENGER - 2)


@dataclass(frozen=True)
class OracularCAL(Successor):
    """Asks about every disputed row, and gives each other row the label that is predicted.

    After t rows, on which the minimiser's error is L, a row is disputed if its gap is at most
    ``√(c0·L/t) + max(2·alpha, 4)·c0·log(t)/t``. The first three rows are always asked.

    An imputed row has the weight 1, is marked in ``sample.imputed``, costs no budget and is not in
    ``n_labels``. It biases an error estimate, whose interval allows for any label on it. If the
    best hypothesis is a model that gave no answer, there is nothing to impute, so it is asked.

    The algorithm is Hsu's (2010). This radius and its defaults are Vowpal Wabbit's practical
    ones, which no theorem covers.

    Parameters
    ----------
    c0 : float, default 8
        Lower asks for fewer labels, and risks imputing wrong ones for good.
    alpha : float, default 1
        It matters only above 2, where it widens the radius.
    """

    c0: float = 8
    alpha: float = 1

    def __post_init__(self) -> None:
        keep_checked(self, "c0")
        keep_checked(self, "alpha")

    def probability_at(self, step: Step) -> float:
        """1 for a disputed row. Any other gets its predicted label, and the probability 0."""
        n_seen = step.k - 1
        if n_seen < FIRST_ROWS:
            return 1.0
        reach = radius(self.c0, self.alpha, step.best_error, n_seen)
        most = integer_radius(reach, n_seen, step._unit)
        if step._integer_gap(most, most + 1) <= most:
            return 1.0
        return step._impute(step.best.predict_row(step._row))
