"""A rule that steers itself towards a number of labels."""

from dataclasses import dataclass
from math import exp, log
from typing import NamedTuple

from hypothesis_classes._support import whole_number

from .rules import rule_constants
from .step import Constants

# Below this c0 a few huge weights spoil the model, so fewer labels come from scaling P instead.
_SAFE_C0 = 0.03
# The least P, as a share of the rate. It bounds the weights and keeps estimates unbiased.
_FLOOR_SHARE = 0.1
_GAIN = 0.3
_MOST_EXCESS = 6
_LAST_LABELS = 4
_MOST_STRETCHES = 400
_LEVELS = (-30.0, 20.0)


class Pace(NamedTuple):
    """The controller's memory: its level, and the counts when it last moved."""

    level: float
    seen: int
    asked: int


@dataclass(frozen=True)
class Paced:
    """The paper's query rule, adjusted as it goes to spread about `labels` labels over `rows` rows.

    At fixed row numbers it raises or lowers c0, to use up the labels that are left. Below a c0 of
    0.03 a few weights would be huge, so there it scales every query probability down instead. It
    keeps that above about a tenth of the mean rate, and asks for its last few labels at random.

    It looks only at how many labels were asked for before, so the weights stay unbiased, and
    neither batching nor a restart changes a decision. It may miss its count by ten labels either
    way; for a hard cap, give the learner a `budget` too. Past `rows` it keeps the same mean rate.

    Parameters
    ----------
    labels : int
        The number of labels to aim at; at most `rows`.
    rows : int
        The expected length of the stream.
    """

    labels: int
    rows: int

    def __post_init__(self) -> None:
        vars(self)["rows"] = whole_number("rows", self.rows, 1)
        vars(self)["labels"] = whole_number("labels", self.labels, 1, self.rows)

    @property
    def _stretch(self) -> int:
        """The rows between two moves: enough to expect a label."""
        return max(self.rows // _MOST_STRETCHES, self.rows // self.labels)

    def _start(self) -> Pace:
        return Pace(log(self.labels / self.rows), 0, 0)

    def _rate(self, pace: Pace) -> float:
        """The share of the coming rows to ask about."""
        mean = self.labels / self.rows
        if pace.seen >= self.rows:
            return mean
        return min(max((self.labels - pace.asked) / (self.rows - pace.seen), mean / 4), 1)

    def _moved(self, pace: Pace, seen: int, asked: int) -> Pace:
        """The pace after a stretch. The level falls if it asked too often, and rises if not."""
        wanted = self._rate(pace) * (seen - pace.seen)
        excess = min((asked - pace.asked) / wanted - 1, _MOST_EXCESS)
        level = min(max(pace.level - _GAIN * excess, _LEVELS[0]), _LEVELS[1])
        return Pace(level, seen, asked)

    def _constants_at(self, pace: Pace) -> Constants:
        rate = self._rate(pace)
        level = pace.level + log(rate * self.rows / self.labels)
        scale = exp(min(level, 0))
        share = _FLOOR_SHARE
        if pace.seen < self.rows:
            # The last few labels leave no time to correct a miss, so P closes in on the rate.
            left = max(self.labels - pace.asked, 1)
            scale = min(scale, rate * max(left / _LAST_LABELS, 1))
            share = min(max(share, _LAST_LABELS / left), 1)
        floor = rate if 1 in (rate, share) else min(share * rate, scale)
        return rule_constants(_SAFE_C0 * exp(2 * max(level, 0)), 1, 1, floor, scale)
