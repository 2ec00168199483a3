"""What a stream's bets prove about new rows. `_bounds.bets` has the argument.

A bet may back one rule and then another. With probability 1 − δ, after every epoch,

    Σ over the rules (the Σλ on it × its regret) ≤ log(1/δ) + the best member's sum in F.

No member's regret is negative. So the largest sum of any member bounds the regret of each rule.

A member is *out* once its own sum shows that, were it the best, the rule's regret would be within
the tolerance. A row is *settled* if every member that differs there from the maximiser is out,
which the paper's gap on F tells. Those predictions then get a penalty in place of a bet, and need
no more labels: if the best member ever pays it, the claim is already true.

That serves one rule and one tolerance, so a change of either then starts a new bet, on its own
share of δ. A young bet therefore settles rows at the tolerance 0, which serves every rule.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_UP, Context
from functools import cached_property
from itertools import groupby
from math import floor
from typing import Any

import numpy as np

from hypothesis_classes import Hypothesis, SolverClass, UnprovenError
from hypothesis_classes._data import UNKNOWN
from hypothesis_classes._driver import subclass_around
from hypothesis_classes._support import AnyArray, Codes, FloatArray

from ..._bounds import bets
from ..._guides.tally import Distinct, Maximum, largest_sum, oracle_on, sum_at
from ..._steering.gaps import row_gaps
from ..._support.kinds import class_name
from ..._support.memo import Memo
from ..algorithm.batches import Batch
from ..algorithm.guided import Aim, Epoch, Kept, Record, joined
from ..algorithm.step import UNIT
from ..algorithm.stream import Stream
from .choices import Choices
from .fit import answered
from .order import UsedRows, disorder, in_runs

_PENALTY = 4.0
_FIRST_SHARE = 0.9  # of δ
_SURELY_SORTED = 20  # labels in sorted order, beyond those of the commonest value

Bet = Sequence[Epoch]


def staked_on(bet: Bet, rule: int) -> float:
    """The Σλ that a bet has put on one rule."""
    return sum(epoch.staked for epoch in bet if epoch.rule == rule)


def none_settled(distinct: Distinct) -> Codes:
    """`Kept.settled` where nothing is known."""
    return np.full(len(distinct.group), -1, np.int32)


@dataclass(eq=False)
class Proof:
    """The bets of the epochs that had ended by row `stop`, without the labels that are `late`.

    Regrets and tolerances are in units of the largest cost. `memo` outlasts the proof, and has what
    later labels cannot change.
    """

    stream: Stream
    choices: Choices
    record: Record
    memo: Memo
    aim: Aim
    stop: int
    late: tuple[int, ...]

    @property
    def tolerance(self) -> float:
        return self.aim.tolerance / self.stream.costs.largest

    @cached_property
    def epochs(self) -> list[Epoch]:
        """Those of this proof."""
        return [e for e in self.record.epochs if self.aim.start <= e.start and e.stop <= self.stop]

    def bets(self, is_challenge: bool) -> list[Bet]:
        """The *challenges*, of one member against the model; or the *backings* of a rule."""
        epochs = (e for e in self.epochs if e.staked and e.is_challenge == is_challenge)
        return [list(bet) for _, bet in groupby(epochs, lambda epoch: epoch.bet)]

    def debt(self, epoch: Epoch) -> float:
        """The log wealth that an epoch's bet must win."""
        delta = 1 - self.stream.confidence
        return bets.log_threshold(bets.share_of(delta, epoch.bet, _FIRST_SHARE))

    def member(self, rule: int, predictions: bytes = b"") -> Hypothesis:
        """A rule by its number: the first member that predicts the rows then kept as it did.

        A caller's solver may break that tie in another way after a load. So its answer must also
        predict the rows that were bet on since, as the rule did.
        """

        def find() -> Hypothesis:
            kept: Any = self.record.rows(0, rule)
            choices = np.frombuffer(predictions, "<u2")
            if isinstance(self.stream.H, SolverClass):
                later: list[Any] = [
                    self.record.rows(e.start, e.stop) for e in epochs if e.stake and e.rule == rule
                ]
                kept = joined([kept, *filter(None, later)])
                choices = np.append(choices, kept.backed[len(choices) :])
            gains = np.eye(self.choices.width, dtype=np.int64)[choices]
            codes = self.choices.codes(kept.encoded)
            member, loss = oracle_on(self.stream.limited_class, codes, gains).best()
            if loss:
                reason = "no member of the class now predicts as the rule being proven did"
                raise UnprovenError(reason, member, None, 0)
            return member

        epochs = self.record.epochs
        predictions = predictions or next(e.predictions for e in epochs if e.start == rule)
        return self.memo.once((rule, predictions), find)

    # F

    @cached_property
    def _told(self) -> Batch:
        return answered(self.stream, self.stop, self.late)

    def table(
        self, bet: Bet, guess: Callable[[Kept], AnyArray] | None = None
    ) -> tuple[Kept, FloatArray]:
        """A bet's rows, and F. A missing label counts as the worst for each prediction.

        For a forecast, `guess` gives the choices to use in place of labels that are still to come.
        """
        parts: list[Any] = [self.record.rows(epoch.start, epoch.stop) for epoch in bet]
        kept = joined(parts)
        stakes = np.repeat([epoch.stake for epoch in bet], [len(rows.k) for rows in parts])
        asked = np.flatnonzero(kept.weights)
        rows = kept.take(asked)
        is_told = np.isin(rows.k, self._told.k)
        labels = np.full(len(asked), UNKNOWN)
        labels[is_told] = self._told.labels[np.isin(self._told.k, rows.k)]
        true = self.choices.of(labels, rows.encoded, rows.said)
        if guess and (is_late := np.isin(rows.k, self.late)).any():
            true[is_late] = guess(rows.take(is_late))
            is_told |= is_late
        known = self.choices.leads(true, rows.backed)
        leads = np.zeros(kept.baselines.shape)
        leads[asked] = np.where(is_told[:, None], known, self.choices.highs[rows.backed])
        values = bets.stream_loss_table(stakes, kept.baselines, leads, kept.weights / UNIT)
        values[self.choices.ruled_out(kept.settled)] = -_PENALTY
        return kept, values

    def maximum(self, distinct: Distinct, values: FloatArray, stake: float) -> Maximum:
        """The largest sum of any member. Rounding is finer by the stake, as the values are."""
        found = largest_sum(self.stream.limited_class, self.stream.costs, distinct, values / stake)
        return found._replace(bound=found.bound * stake, unit=found.unit / stake)

    def _solved(self, bet: Bet) -> Maximum:
        kept, values = self.table(bet)
        return self.maximum(Distinct.of(self.choices.codes(kept.encoded)), values, bet[-1].stake)

    def settling(self, bet: Bet, rule: int, tolerance: float) -> Callable[[Distinct], Codes]:
        """What gives `Kept.settled` for new rows. A class whose gaps are costly settles none."""
        while bet and any(bet[-1].start < k <= bet[-1].stop for k in self.late):
            bet = bet[:-1]  # its missing labels would count as the worst
        if not bet:
            return none_settled
        found = self._solved(bet)
        first = self.record.parts[0].encoded[:1]
        if not found.is_exact or subclass_around(self.stream.H, found.oracle, first):
            return none_settled
        # A member is out if its sum is under this. Its gap has 2 to spare for rounding.
        out = staked_on(bet, rule) * tolerance - self.debt(bet[-1])
        high = max(floor((found.bound - out) * found.unit) + 2, 1)

        def settled(distinct: Distinct) -> Codes:
            with suppress(UnprovenError):
                known = found.member.predict_encoded(distinct.rows)[distinct.group]
                is_settled = row_gaps(distinct, found.oracle, high) >= high
                return np.where(is_settled, known.astype(np.int32), -1)
            return none_settled(distinct)

        return settled

    # What it proves

    def bound_after(self, bet: Bet) -> float:
        """The most by which a member beats the rule that a backing ends on.

        Of a challenge, it is the most by which the model beats that rule, so it should be negative.
        """
        last = bet[-1]
        if last.is_challenge:
            kept, values = self.table(bet)
            most = sum_at(values, self.choices.of(kept.said, kept.encoded, kept.said))
        else:
            most = self._solved(bet).bound
        bound = (self.debt(last) + most) / staked_on(bet, last.rule)
        return bound if last.is_challenge else max(bound, *(epoch.settled_at for epoch in bet))

    def _least_bounds(self, is_challenge: bool) -> dict[int, float]:
        """By each rule's number, in order. A bound holds after every epoch, so the best counts."""
        least: dict[int, float] = {}
        for bet in self.bets(is_challenge):
            for count, last in enumerate(bet, 1):
                # An epoch's bound changes only as its late labels come, so their number keys it.
                key = last.start, last.stop, sum(k <= last.stop for k in self.late)
                bound = self.memo.once(key, self.bound_after, bet[:count])
                least[last.rule] = min(least.get(last.rule, 1), bound)
        return least

    @cached_property
    def _proven(self) -> tuple[int | None, float]:
        """The rule last backed, or the last one within the tolerance; and what is proven of it."""
        bounds = list(self._least_bounds(False).items())
        won = [(rule, bound) for rule, bound in bounds if bound <= self.tolerance]
        return (won or bounds)[-1] if bounds else (None, 1)

    @cached_property
    def winner(self) -> int | None:
        """The number of a member that is proven to beat the model by more than the tolerance."""
        bounds = self._least_bounds(True)
        return next((rule for rule in bounds if bounds[rule] < -self.tolerance), None)

    @property
    def is_won(self) -> bool:
        """Whether there is a verdict, were the rows in random order."""
        return self.winner is not None or self._proven[1] <= self.tolerance

    # Its assumption

    @property
    def used_rows(self) -> UsedRows:
        return self.memo.once(UsedRows, UsedRows, self.stream, self.record)

    @cached_property
    def _own_labels(self) -> Codes:
        """Those of this proof's rows, in order."""
        return self._told.labels[self._told.k > self.aim.start]

    def _fault_in_rows(self, start: int, stop: int) -> str | None:
        if self.used_rows.come_again(start, stop):
            return "rows that were streamed already come again"
        kept = self.record.rows(start, stop)
        return kept and disorder(self.stream.H, kept.encoded)

    @cached_property
    def disorder_seen(self) -> str | None:
        """Why the rows of these epochs cannot be in random order, if a test has ever failed."""
        if not self.epochs:
            return None
        last = self.epochs[-1]
        span = self.aim.start, last.stop
        fault = last.disorder or self.memo.once(span, self._fault_in_rows, *span)
        labels = self._own_labels
        if in_runs(labels) and len(labels) - np.bincount(labels).max() >= _SURELY_SORTED:
            return fault or "they are sorted by label"
        return fault

    @property
    def disorder(self) -> str | None:
        """The same, or what was wrong with a whole table."""
        return self.aim.disorder or self.disorder_seen

    @cached_property
    def _is_trusted(self) -> bool:
        """Whether the bounds may be shown.

        The start of a table that is sorted by label looks just like a source with one label, and
        only a label that comes back after another tells them apart. So the bounds wait for that.
        It also holds back labels in another format than a list's answers, which all count as one.
        """
        return not (self.disorder or in_runs(self._own_labels))

    # What the learner shows

    @property
    def is_done(self) -> bool:
        """Whether there is a verdict."""
        return self.is_won and self._is_trusted

    @property
    def refuted(self) -> bool:
        return self.is_done and self.winner is not None

    @property
    def certified(self) -> bool:
        return self.is_done and self.winner is None

    @property
    def hypothesis(self) -> Hypothesis | None:
        """The member that is being proven, or that has refuted the model."""
        rule = self.winner if self.aim.has_model else self._proven[0]
        return self.member(rule) if rule is not None and self._is_trusted else None

    @property
    def proven_tolerance(self) -> float:
        """In the caller's units, which must not round a certified tolerance up."""
        proven = (max(self._proven[1], 0) if self._is_trusted else 1) * self.stream.costs.largest
        return min(proven, self.aim.tolerance) if self.certified else proven

    @property
    def labels_needed(self) -> int | None:
        """By the last forecast."""
        if not (self.epochs and self._is_trusted):
            return None
        forecast = self.epochs[-1].forecast
        return 0 if self.is_won else forecast and max(forecast - self.stream.n_labels, 1)

    @property
    def status(self) -> str:
        """How far it has come, for a message."""
        subject = "the model" if self.aim.has_model else "its rule"
        scope = f"{class_name(self.stream.H)}, on new rows"
        if self.disorder:
            return f"nothing can be proven, as the rows are not in random order: {self.disorder}"
        if self.refuted:
            return f"the model is refuted, at {self.aim.tolerance:g}, by a member of {scope}"
        if self.certified or (self._proven[1] < 1 and self._is_trusted):
            bound = Context(3, ROUND_UP).create_decimal(repr(self.proven_tolerance)).normalize()
            verdict = "certified" if self.certified else "proven"
            text = f"{subject} is {verdict} within {bound:f} of the best of {scope}"
        elif self.is_won:
            text = (
                "there is no verdict while the labels are all the same, or in sorted order, "
                "since the rows may be sorted by label"
            )
        else:
            text = f"nothing is proven yet of {subject}"
        return f"{text}; about {needed:,} more labels" if (needed := self.labels_needed) else text
