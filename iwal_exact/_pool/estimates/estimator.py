"""Estimates for a model on the pool's rows.

A member of the class may have been chosen on the labels, and then it looks too good on them. So
the end of its interval that this *flatters* takes a union bound over the class. A guide that
predicts each labelled row out of fold is not flattered. With that as the *reference*,

    error(member) = error(reference) + (error(member) − error(reference)),

and only the difference needs the bound, on the few rows where the two disagree. A list of models
has no such guide, so there the bound covers the whole figure.

Draws that came after `measure` or `prove` froze a model cannot have chosen it. They give a second
interval, with no union bound, and the narrower of the two is reported.

Predictions are known to be a member's by solves on the labelled rows: see `_bounds.selection`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from math import nan
from typing import Any

import numpy as np

from hypothesis_classes._driver import Copies, Costs
from hypothesis_classes._support import AnyArray

from ..._bounds.estimate import Estimate
from ..._bounds.quantities import Quantity, cost_of, count_of
from ..._bounds.selection import log_size, may_be_member
from ..._bounds.totals import effective_size, likelihood_budget
from ..ledger import HELD
from ..table import PoolTable
from .sums import Sum, Total, margins_of
from .weights import Weights

METRICS = ("error", "precision", "recall", "f1")
# The hits' parts of a ratio's budget, spaced so that the best split is within 2% of one of them.
_SPLITS = np.sin(np.linspace(0, np.pi / 2, 5)) ** 2
_NEVER = 2**62  # in place of an aim's number, and later than any
_TELLING_WIDTH = 0.1  # of a figure's whole range. Any value in a narrower interval says something.


def _count(label: int, is_flagged: bool, model: AnyArray, *others: AnyArray) -> Quantity:
    """The label's rows that a model flags (its hits) or leaves (its misses), less any other's."""
    own, *theirs = ((each == label) == is_flagged for each in (model, *others))
    return count_of(label, own - sum(theirs))


@dataclass
class Estimator:
    """Figures for models, each of which is given as a label index for every row.

    An end of an interval is named by its *sign*: −1 for the lower, and 1 for the upper. A figure
    takes some draws' weights, and the signs of the ends that a choice on the labels `flattered`.

    Attributes
    ----------
    weights
        Gives the `Weights` of the draws from some aim on.
    forecast
        Gives the guide's probabilities, if it has any yet.
    """

    table: PoolTable
    costs: Costs
    confidence: float
    weights: Callable[[int], Weights]
    forecast: Callable[[], AnyArray | None]

    def error(self, *models: AnyArray, are_members: bool = False) -> Estimate:
        """A model's mean cost, less that of any second one."""

        def mean_cost(weights: Weights, flattered: list[int]) -> Estimate:
            quantity = partial(cost_of, self.costs)
            cost = self._total(weights, quantity, models, flattered, self._cost_step)
            return self._estimate(np.divide(cost[:3], len(self.table)), self.costs.largest, cost)

        return self._narrower(mean_cost, models, are_members)

    def metric(self, model: AnyArray, metric: str, label: int | None) -> Estimate:
        """One of `METRICS`. All but the error are of a label."""
        if label is None:
            return self.error(model)
        n_flags = np.sum(model == label)
        is_f1 = metric == "f1"

        def ratio(hits: Any, misses: Any) -> Any:
            """Recall is hits / (hits + misses), and F1 is 2·hits / (hits + misses + flags)."""
            with np.errstate(invalid="ignore"):  # 0/0 is NaN
                return (1 + is_f1) * hits / (hits + misses + is_f1 * n_flags)

        def figure(weights: Weights, flattered: list[int]) -> Estimate:
            count_hits = partial(_count, label, True)
            overstated = [-sign for sign in flattered]  # a choice hides a low count of hits
            if metric == "precision":  # the misses play no part
                hits = self._total(weights, count_hits, [model], overstated)
                precision = np.divide(hits[:3], n_flags) if n_flags else (nan, 0, 1)
                return self._estimate(precision, 1, hits)
            # A profile likelihood: each end takes the worst split of its budget between the counts.
            hits = self._total(weights, count_hits, [model], overstated, part=_SPLITS)
            misses = self._total(
                weights, partial(_count, label, False), [model], flattered, part=1 - _SPLITS
            )
            low = np.nan_to_num(ratio(hits.low, misses.high), nan=0).min()
            high = np.nan_to_num(ratio(hits.high, misses.low), nan=1).max()
            return self._estimate((ratio(hits.value, misses.value), low, high), 1, hits, misses)

        return self._narrower(figure, [model])

    def gaps(self, leader: AnyArray) -> Total:
        """Every member's total cost less the leader's, as arrays.

        Members that give one answer on a row share their terms there, so this is one `Sum`.
        The dual bounds a margin at any s, so each member takes its best on a common grid.
        """
        votes = self.table.votes
        behind = cost_of(self.costs, votes.answers, leader[votes.row_of])
        found = Sum(self.weights(HELD), behind, votes.row_of)
        grid = self.costs.largest * np.geomspace(0.25, len(self.table), 20)
        budget = likelihood_budget(self.confidence) + self._log_size
        margins = {}
        for sign in -1, 1:
            dual = found.evidence(sign).dual
            margins[sign] = np.min([dual(s, budget, votes.totals) for s in grid], axis=0)
        return found.total(margins, self._cost_step, votes.totals)

    # Which draws speak for a model, and whether they may have chosen it.

    def _narrower(
        self, figure: Callable[..., Estimate], models: Any, are_members: bool = False
    ) -> Estimate:
        """A figure by all draws, or by those since the models were frozen if that is narrower."""
        chosen = [self._may_be_chosen(model, are_members) for model in models]
        # Choosing the first model hides a high cost, and choosing the second a low difference.
        found = [figure(self.weights(HELD), list(compress((1, -1), chosen)))]
        frozen_by = max(map(self._frozen_by, compress(models, chosen)), default=_NEVER)
        if frozen_by < _NEVER:
            found.append(figure(self.weights(frozen_by), flattered=[]))
        return min(found, key=lambda each: each.high - each.low)

    def _frozen_by(self, model: AnyArray) -> int:
        """The number of the first aim that froze those predictions, or `_NEVER`."""
        aims = enumerate(self.weights(HELD).ledger.aims)
        return next((number for number, aim in aims if aim.is_about(model)), _NEVER)

    def _may_be_chosen(self, model: AnyArray, is_member: bool) -> bool:
        """Whether it predicts as one of several members does, and was not frozen from the start."""
        ledger = self.weights(HELD).ledger
        frozen_by = self._frozen_by(model)
        if all(round.aim >= frozen_by for round, span in ledger.spans() if span.stop > span.start):
            return False
        rows = ledger.rows
        is_member = is_member or may_be_member(self.table.H, self.table.encoded[rows], model[rows])
        return is_member and self._log_size > 0

    @cached_property
    def _log_size(self) -> float:
        """Counting a class can be slow, so it waits until a union bound is needed."""
        return log_size(self.table.H, len(self.table))

    # The figures, by some draws.

    @property
    def _cost_step(self) -> float:
        """Every total cost is a multiple of this."""
        return 1.0 if self.costs.plain else float(Copies(self.costs).unit)

    @cached_property
    def _reference(self) -> AnyArray | None:
        """The guide's cheapest prediction for each row."""
        forecast = None if self.table.is_list else self.forecast()
        return None if forecast is None else (forecast @ self.costs.matrix).argmin(axis=1)

    def _total(
        self,
        weights: Weights,
        quantity: Callable[..., Quantity],
        models: Any,
        flattered: list[int],
        step: float = 1,
        part: Any = 1,
    ) -> Total:
        """The sum of `quantity(*models)`, which is a multiple of `step`, and its interval.

        Each end spends that `part` of its budget. An array of parts gives an array of ends.
        """
        margin_for = partial(margins_of, weights, quantity)
        margin = margin_for(models)
        budget = part * likelihood_budget(self.confidence)
        margins = {sign: margin(sign, budget) for sign in (-1, 1)}
        for sign in flattered:
            union_budget = budget + part * self._log_size
            wider = margin(sign, union_budget)
            if len(models) == 1 and self._reference is not None:
                # Out-of-fold errors are correlated, which can double their variance. That matters
                # for the first, blind draws: later ones are mostly judged by what came before them.
                blind_share = weights.forecast[-1].sum() / (weights.forecast.sum() or 1)
                shared = margin_for([self._reference])(sign, budget * (1 + blind_share))
                apart = margin_for([*models, self._reference])(sign, union_budget)
                wider = np.clip(shared + apart, margins[sign], wider)
            margins[sign] = wider
        return Sum(weights, quantity(*models)).total(margins, step)

    def _estimate(self, figure: Any, scale: float, *totals: Total) -> Estimate:
        """A value and its ends, which were made of those totals and have a range of `scale`."""
        value, low, high = np.add(figure, 0.0).tolist()  # never -0.0
        if high - low > _TELLING_WIDTH * scale and any(each.is_guess for each in totals):
            value = nan
        size = effective_size(np.sum([each.label_weights for each in totals], axis=0))
        return Estimate(value, low, high, self.confidence, size)
