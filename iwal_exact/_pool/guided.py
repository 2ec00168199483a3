"""The paper's exact minimiser and gap, on a tally that the unlabelled rows are part of.

An unlabelled row counts as the guide's soft label q. A labelled one counts as
``q + wᵃ·(its label − q)``, with its working weight w. At a = 1 that is the doubly robust estimate
of Zrnic and Candès (2024), which a useless guide cannot bias. Trust in the guide lowers a, which
trades bias for far less variance.
"""

from fractions import Fraction
from statistics import NormalDist
from typing import Any

import numpy as np

from hypothesis_classes._driver import NO_CHALLENGER, Costs, losses_in
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from .drawing import RESAMPLING, uniforms
from .guide import Guide
from .ledger import Known, Ledger
from .progress import progress_bar
from .scoring import FAR, scores
from .table import PoolTable
from .tally import ROW_WEIGHT, integer_gains, merged, oracle_on, oracle_on_all_labels

_LEAST_POWER = 0.25  # a, at full trust
_NEAR_SHARE = 0.03  # of the rows, whose gaps set the scale of all
_PROBED_ROWS = 500
_ROWS_PER_TICK = 2**16
_RESAMPLES = 20
_LEAST_ROUND, _GROWTH = 6, 0.2


def _residuals(probabilities: AnyArray, known: Known) -> FloatArray:
    residuals = -probabilities[known.rows].astype(np.float64)
    residuals[np.arange(len(known.rows)), known.labels] += 1
    return residuals


def _spread(n_rows: int, most: int) -> IntArray:
    """Some positions all over a table, at no regular step that its order could share."""
    return np.arange(n_rows) if n_rows <= most else (uniforms(0, 0, 0, most) * n_rows).astype(int)


class GuidedAssessment:
    """One round's tally, and what follows from it."""

    certified = False

    def __init__(self, chooser: "Guided", known: Known) -> None:
        self._chooser, self._known = chooser, known
        table, costs = self._table, self._costs = chooser.table, chooser.costs
        with progress_bar(chooser.progress, 5, "model") as bar:
            complete = len(known.rows) == len(table)
            guided = Known._make(part[:0] for part in known) if complete else known
            self._probabilities, self._q, self._skill, trust = chooser.guide(guided, bar.update)
            self._residuals = _residuals(self._q, known)
            self._pulls = known.weights ** (1 - (1 - _LEAST_POWER) * trust)
            self.gains = self._gains(self._pulls)
            if complete:
                self.oracle = oracle_on_all_labels(table, known, costs)
            else:
                self.oracle = oracle_on(table, table.distinct[0], self.gains)
            with losses_in(Fraction(1, 1 if complete else ROW_WEIGHT)):
                self.hypothesis = self.oracle.best().hypothesis

    def _soft_labels(self, pulls: FloatArray) -> FloatArray:
        soft = self._q.astype(np.float64)
        soft[self._known.rows] += pulls[:, None] * self._residuals
        return soft

    def _gains(self, pulls: FloatArray) -> IntArray:
        return integer_gains(merged(self._table, self._soft_labels(pulls)), self._costs)

    def gaps(self) -> tuple[IntArray, int]:
        """Each row's gap, exact up to `FAR` times the scale, and that scale."""
        rows, group = self._table.distinct
        probed = rows[group[_spread(len(group), _PROBED_ROWS)]]
        high = ROW_WEIGHT * max(len(group) // 500, 4)
        while True:
            gaps = self.oracle.gaps(probed, high)
            gaps = np.sort(gaps[gaps < NO_CHALLENGER])
            scale = max(int(gaps[int(_NEAR_SHARE * len(gaps))]) if len(gaps) else 0, ROW_WEIGHT)
            if scale < high:
                break
            high *= 4
        parts = []
        with progress_bar(self._chooser.progress, len(rows), "gap") as bar:
            for start in range(0, len(rows), _ROWS_PER_TICK):
                parts.append(self.oracle.gaps(rows[start : start + _ROWS_PER_TICK], FAR * scale))
                bar.update(len(parts[-1]))
        return np.concatenate(parts)[group], scale

    def stakes(self, scores: FloatArray, rows: IntArray) -> None:
        return None

    def scores(self) -> FloatArray:
        return scores(self._probabilities, self._skill, self._costs, self._known.rows, *self.gaps())

    def error(self) -> tuple[float, float]:
        rows, group = self._table.distinct
        predicted = np.asarray(self.hypothesis.predict_encoded(rows), np.intp)[group]
        costs = self._costs.of(np.arange(self._q.shape[1]), predicted[:, None])
        weights, residuals = self._known.weights, _residuals(self._probabilities, self._known)
        surprises = np.einsum("ij,ij->i", residuals, costs[self._known.rows])
        total = np.einsum("ij,ij->", self._probabilities, costs) + weights @ surprises
        variance = (weights * (weights - 1)) @ surprises**2
        mean = min(max(float(total) / len(group), 0), self._costs.largest)
        return mean, float(np.sqrt(variance)) / len(group)

    def excess(self) -> FloatArray:
        rows, weights = self._table.distinct[0], self._known.weights
        draws = uniforms(self._chooser.seed, RESAMPLING, 0, _RESAMPLES * len(weights))
        noise = np.array(list(map(NormalDist().inv_cdf, draws))).reshape(_RESAMPLES, -1)
        everywhere, own, regrets = np.arange(len(rows)), self.hypothesis.predict_encoded(rows), []
        for each in noise * np.sqrt(weights * (weights - 1)):
            gains = self._gains(self._pulls + each)
            best = oracle_on(self._table, rows, gains).best().hypothesis.predict_encoded(rows)
            regrets.append((gains[everywhere, best] - gains[everywhere, own]).sum())
        unit = self._costs.largest / (ROW_WEIGHT * len(self._table))
        return np.asarray(np.array(regrets) * unit)


class Guided:
    """Chooses with the help of a guide."""

    def __init__(
        self, table: PoolTable, costs: Costs, guide: Any, seed: int, progress: bool = False
    ) -> None:
        self.table, self.costs, self.seed, self.progress = table, costs, seed, progress
        self.guide = Guide(table, costs, guide, seed)

    def assess(self, ledger: Ledger) -> GuidedAssessment:
        return GuidedAssessment(self, ledger.known())

    def round_size(self, n_labels: int) -> int:
        return max(int(_GROWTH * n_labels), _LEAST_ROUND)
