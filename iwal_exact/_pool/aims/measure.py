"""Labels for one figure of a fixed model: where its outcome is in doubt, and matters most.

A row is drawn in proportion to the standard deviation of its part of the figure, by the guide's
forecast. That is Neyman allocation. A forecast can be sure and wrong, and the rows that are drawn
least set the interval's width then, so no row's score is under a floor.
"""

from functools import cached_property, partial
from math import inf
from typing import Any

import numpy as np

from hypothesis_classes._support import AnyArray

from ..._bounds.quantities import cost_of, count_of
from ..._guides.logistic import Term
from ..estimates.estimator import METRICS, Estimator
from ..quantize import relative_levels
from .base import Aim, Plan

_FLOOR = 1.3  # these two are in units of the mean deviation
_LEAST_FLOOR = 0.3
_HORIZON = 1.3  # the floor is chosen for this many times the labels so far
_LEAST_HORIZON = 200  # labels
_EFFICIENCY = 1.5  # about how many uniform draws one of these is worth
_GROWTH = 0.4  # of the labels so far, in a round of `run`; less as the width nears its goal
_LEAST_GROWTH = 0.04
_LEAST_ROUND = 20


def _scores(deviations: AnyArray, spans: AnyArray, floor: AnyArray, n_labels: float) -> Any:
    """The deviations, raised to a multiple of `floor`. A span is the most that a label can move.

    Neyman's draws give the least standard error. Draws by `floor` give the lightest term for the
    worst surprise. A margin needs both, so the multiple is 1.3·√(that term / the standard error).
    """
    floor = floor / floor.mean()
    mean = deviations.mean() + 1e-9 * spans.mean()
    standard_error = mean / n_labels**0.5
    heaviest = np.max(spans / (floor + 1e-9)) / n_labels
    multiple = max(_FLOOR * (heaviest / standard_error) ** 0.5, _LEAST_FLOOR)
    return np.maximum(multiple * floor, deviations / mean)


def _linearised(metric: str, flagged: AnyArray, positive: AnyArray) -> tuple[AnyArray, float]:
    """How far each row's being positive moves a ratio, times its denominator; and the denominator.

    That is the delta method, at the forecast chances `positive`. The interval's ends matter more
    than its middle, so the ratio is taken to be well inside (0, 1).
    """
    if metric == "precision":
        return flagged, flagged.sum()
    is_f1 = metric == "f1"
    per_hit = 1 + is_f1  # F1 is 2·hits / (positives + flags), and recall is hits / positives
    denominator = positive.sum() + is_f1 * flagged.sum() + 1e-9
    ratio = np.clip(per_hit * (positive @ flagged) / denominator, 0.15, 0.75)
    return np.where(flagged, per_hit - ratio, ratio), denominator


class Measure(Aim):
    """Its record has the model's predictions, the ``metric``, any ``label``, and any ``width``."""

    kind = "measure"
    chooses_rule = False

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        settings = self.record.settings
        self._metric = settings["metric"]
        self._label = settings["label"]
        self.width = settings["width"]

    def check(self) -> None:
        labels = [None] if self._metric == "error" else range(len(self.table.H.classes))
        fits = self._metric in METRICS and self._label in labels
        if self.model is None or not fits or not (self.width is None or self.width > 0):
            raise ValueError("a measurement lacks its model, or has a bad setting")

    def width_by(self, estimator: Estimator) -> float:
        """That of the figure's interval, by some rounds' labels."""
        found = estimator.metric(self.model, self._metric, self._label)
        return found.high - found.low

    @cached_property
    def _width_now(self) -> float:
        return self.width_by(self.fit.estimator())

    @property
    def goal(self) -> str | None:
        return None if self.width is None else f"an interval {self.width:g} wide"

    @property
    def status(self) -> str:
        return f"{self._metric} to a width of {self._width_now:.3g}"

    @property
    def done(self) -> bool:
        return self.width is not None and self._width_now <= self.width

    @property
    def _worth(self) -> float:
        """The labels so far, in draws of this aim."""
        is_told = self.ledger.labels >= 0
        told = sum(round.efficiency * is_told[span].sum() for round, span in self.ledger.spans())
        return told / _EFFICIENCY

    @property
    def labels_needed(self) -> int | None:  # type: ignore[override]
        if self.done:
            return 0
        worth = self._worth
        if self.width is None or worth < _LEAST_ROUND or not self.ledger.unasked.any():
            return None
        # A width falls a little faster than 1/√n, and faster still as the pool is used up.
        left = len(self.table) - self.ledger.n_labels
        more = worth * ((self._width_now / self.width) ** 1.8 - 1)
        return int(1 + more / (1 + (more + worth) / max(left, 1)))

    def round_size(self) -> int:
        worth = self._worth
        size = _GROWTH * worth
        if (needed := self.labels_needed) is not None:
            size = min(size, 0.7 * needed)
        return int(max(size, _LEAST_GROWTH * worth, _LEAST_ROUND))

    def plan(self) -> Plan | None:
        table = self.table
        # The model's own answers are a hint too.
        chances = self.fit.guidance.calibration(Term(table.marks(self.model), 0.5, 1.5))
        if (label := self._label) is None:
            values, lows, highs = cost_of(self.costs, self.model)
            floor = highs - lows
            denominator: float = len(table)
        else:
            flagged = 1 * (self.model == label)
            positive = (chances * (table.choices == label)).sum(axis=1)
            slopes, denominator = _linearised(self._metric, flagged, positive)
            values, lows, highs = count_of(label, slopes)
            # Hits and misses have a margin each, of about slope · rows / draws. Their sum is
            # least where each side's draws are in proportion to √(slope · rows).
            floor = np.sqrt(slopes / np.bincount(flagged)[flagged])
        spans = highs - lows
        discarded = spans[self.ledger.discarded].sum()
        # No label can move the figure, or the discarded rows alone keep its interval too wide.
        if not spans.any() or discarded > (self.width or inf) * denominator:
            return None
        by_choice = values(table.choices.T)
        expected = partial(np.einsum, "ij,ji->i", chances)  # on each row, over its choices
        deviations = np.sqrt(expected((by_choice - expected(by_choice)) ** 2))
        horizon = max(_HORIZON * self._worth, _LEAST_HORIZON)
        levels = relative_levels(_scores(deviations, spans, floor, horizon))
        is_blind = not self.ledger.n_labels and not self.fit.guide.hints
        return Plan(levels, _EFFICIENCY, forecast=None if is_blind else chances)
