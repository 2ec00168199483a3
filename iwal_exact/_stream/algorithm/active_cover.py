"""Active Cover, of Huang, Agarwal, Hsu, Langford and Schapire (2015), with exact oracles."""

from dataclasses import dataclass
from fractions import Fraction
from math import log, sqrt
from typing import Any

import numpy as np

from hypothesis_classes import Hypothesis
from hypothesis_classes._data import UNKNOWN, scale_weights
from hypothesis_classes._driver import exact_products
from hypothesis_classes._support import AnyArray, IntArray, require_memory

from ..._support.memo import Memo
from .cover import Cover, chances
from .oracular import FIRST_ROWS, integer_radius, radius
from .rules import keep_checked
from .step import UNIT
from .step_rules import StepRule, Successor
from .tally import Tally
from .view import Step
from .weighted_sample import WeightedSample

_LARGEST_CONSTANT = 1e9
# The price of regret is rounded down to sixteenths, which only tightens the constraints.
_PRICE_STEPS = 16


@dataclass(frozen=True)
class ActiveCover(Successor):
    """Asks about disputed rows with the least probabilities that keep every variance bounded.

    Each epoch fixes the minimiser h, its error L and the radius Δ of `OracularCAL` on the τ rows
    before it. An undisputed row gets h's label, which costs no budget and biases error estimates.
    On disputed rows P minimises the mean of 1/(1 − P) subject to, for every hypothesis g,

        mean(I/P) ≤ 2·alpha²·mean(I) + 2·beta²·regret(g)·τ·Δ + xi·τ·Δ²

    where I marks the disputed rows on which g differs from h. Means are over the τ rows, so the
    learner keeps them all. The defaults are practical ones, which no theorem covers.

    Parameters
    ----------
    c0 : float, default 8
        Sets the radius. Lower asks for fewer labels, and risks imputing wrong ones for good.
    alpha : float, default 1
        At least 1. Where the best hypotheses disagree, P is about ``1 / (2·alpha²)``.
    beta : float, optional
        How fast P falls with regret; by default ``√(alpha / (10·c0))``.
    xi : float, default 0
        Room that every hypothesis has, however few its rows.
    growth : float, default 1.25
        Each epoch ends at this many times the rows before it; above 1 and at most 2.

    Notes
    -----
    The solution is ``P = q / (1 + q)``. Here q² is ``4·Pmin²`` plus the multiplier λ of each
    hypothesis that differs from h on the row, and ``Pmin = min(1/2, 1 / (√(τ·L) + ln τ))``.

    The theorems of Huang et al. need the radius γ·Δ instead, with ``Δ = c1·√(ε·L) + c2·ε·ln τ``,
    ``ε = 32·ln(|H|·τ/δ) / τ``, γ ≥ 216, c1 ≥ 2·alpha·√6 and c2 ≥ 216·c1². They also bound beta and
    xi by the horizon, and let an epoch at most double the rows.
    """

    c0: float = 8
    alpha: float = 1
    beta: float | None = None
    xi: float = 0
    growth: float = 1.25

    _reads_all_rows = True

    def __post_init__(self) -> None:
        keep_checked(self, "c0", _LARGEST_CONSTANT)
        keep_checked(self, "alpha", 1000)
        keep_checked(self, "xi", _LARGEST_CONSTANT, zero=True)
        keep_checked(self, "growth", 2)
        if self.beta is not None:
            keep_checked(self, "beta", _LARGEST_CONSTANT, zero=True)
        if self.alpha < 1:
            raise ValueError(f"alpha must be at least 1, got {self.alpha!r}")
        if self.growth <= 1:
            raise ValueError(f"growth must be above 1, got {self.growth!r}")

    def _start(self) -> StepRule:
        return _Epochs(self)


class Epoch:
    """What the first `tau` rows fix, less the labels of the rows `late`, which came too late."""

    def __init__(self, rule: ActiveCover, kept: WeightedSample, tau: int, late: IntArray):
        self._kept = kept
        seen = kept.queries(*kept.unasked)
        seen = seen.take(seen.k <= tau)
        self._rows = kept.H._encode(kept.rows_of(seen))
        told = self._told = np.flatnonzero((seen.labels != UNKNOWN) & ~np.isin(seen.k, late))
        self._sample = seen.labels[told], seen.weights[told]
        tally = self._tally = self._new_tally()
        tally.add(self._rows[told], *self._sample)
        self.best, self._best_loss = tally.oracle.best()
        error = tally.mean_cost(self._best_loss, tau)
        reach = radius(rule.c0, rule.alpha, error, tau)
        gap_unit = tally.scale.gap_unit
        self._most = integer_radius(reach, tau, gap_unit)
        least = min(1 / (sqrt(tau * error) + log(tau)), 0.5)
        self._floor = 4 * least * least
        # A constraint, times τ and in units: load ≤ share·rows + price·extra loss + room.
        beta_squared = rule.alpha / (10 * rule.c0) if rule.beta is None else rule.beta**2
        steps = int(min(2 * beta_squared * tau * reach, _LARGEST_CONSTANT) * _PRICE_STEPS)
        self._price = Fraction(steps, _PRICE_STEPS) * UNIT / Fraction(gap_unit)
        self._share = int(2 * rule.alpha**2 * UNIT)
        self._room = int(rule.xi * (tau * reach) ** 2 * UNIT)
        self.cover = self._solve()
        del self._rows

    def _new_tally(self) -> Tally:
        kept = self._kept
        tally = Tally(kept.H, kept.tally.scale)
        tally.oracle.time_limit = kept.oracle.time_limit
        return tally

    def _solve(self) -> list[tuple[Hypothesis, int]]:
        """The members with a λ above 0, each with it."""
        disputed = np.flatnonzero(self._tally.oracle.gaps(self._rows, self._most + 1) <= self._most)
        ours = np.asarray(self.best.predict_encoded(self._rows[disputed]), np.int32)
        cover = Cover(len(disputed), self._floor)
        members = []
        while len(disputed):
            weights = cover.row_weights()
            member = self._most_violating(disputed, ours, weights - self._share)
            predicted = np.asarray(member.predict_encoded(self._rows))
            loss = self._tally.scale.loss(predicted[self._told], *self._sample)
            differs = predicted[disputed] != ours
            bound = self._share * int(differs.sum()) + self._room
            bound += int(self._price * max(loss - self._best_loss, 0))
            if int(weights[differs].sum()) <= bound:
                break
            members.append(member)
            cover.add(differs, float(bound))
        return [(g, units) for g, units in zip(members, cover.lambdas, strict=True) if units]

    def _most_violating(self, disputed: IntArray, ours: AnyArray, gains: IntArray) -> Hypothesis:
        """The member with the most `gains` where it differs from `ours`, less its priced loss."""
        positions, labels, weights = self._tally.scale.copies(*self._sample)
        # Differing from a label gains where every other label does, and loses where it alone does.
        n_labels = len(self._kept.H.labels)
        row_bytes = self._rows[0].nbytes + 64
        what = f"Active Cover on {len(ours)} disputed rows and {n_labels} classes"
        require_memory(len(ours) * n_labels * row_bytes, what, "use OracularCAL")
        others = np.arange(n_labels) != ours[:, None]
        at, guesses = np.nonzero(others == (gains > 0)[:, None])
        factors = np.array(self._price.as_integer_ratio(), object)
        products = exact_products(
            np.concatenate([weights, abs(gains[at])]), factors.repeat([len(weights), len(at)])
        )
        # Rounding, if there is any, can hide a violation of only `rows · total · 2**-60`.
        scaled = scale_weights(products, len(products))
        counted = scaled.integers > 0
        positions = np.concatenate([self._told[positions], disputed[at]])[counted]
        labels = np.concatenate([labels, guesses]).astype(np.int32)[counted]
        oracle = self._new_tally().oracle
        oracle._count_in(scaled.unit / UNIT / self._price.denominator)
        oracle.add_many(self._rows[positions], labels, scaled.integers[counted])
        return oracle.best().hypothesis

    def probability_at(self, step: Step) -> float:
        """P for a row of this epoch."""
        oracle = self._tally.oracle
        row = step._row
        oracle.time_limit = self._kept.oracle.time_limit
        label = self.best.predict_row(row)
        if oracle.gap(row, self._most, self._most + 1) > self._most:
            return step._impute(label)
        total = sum(units for g, units in self.cover if g.predict_row(row) != label)
        return float(chances(self._floor, np.array(total))[1])


class _Epochs:
    """One stream's Active Cover. Its state names an epoch, which the stream's rows rebuild."""

    # The rows before this epoch, and the k of those then pending, as little-endian int64.
    _state = 0, b""

    def __init__(self, rule: ActiveCover):
        self._rule = rule
        self._epochs = Memo()

    def get_state(self) -> tuple[int, bytes]:
        return self._state

    def set_state(self, state: Any) -> None:
        tau, late = state
        self._state = int(tau), bytes(late)

    def probability_at(self, step: Step) -> float:
        n_seen = step.k - 1
        tau, late = self._state
        if n_seen < FIRST_ROWS:
            return 1.0
        if n_seen >= max(int(tau * self._rule.growth), tau + 1):
            tau = n_seen
            late = np.array(list(step._kept.pending), "<i8").tobytes()
        epoch = self._epochs.latest(
            (tau, late), Epoch, self._rule, step._kept, tau, np.frombuffer(late, "<i8")
        )
        self._state = tau, late
        return epoch.probability_at(step)
