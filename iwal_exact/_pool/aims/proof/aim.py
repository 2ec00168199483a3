"""Labels for proving that no member beats the learner's rule, or a model, by a tolerance."""

import contextlib
import hashlib
import itertools
import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hypothesis_classes import Hypothesis, UnprovenError
from hypothesis_classes._support import AnyArray, BoolArray

from ...ledger import Milestone, Round
from ...tally import best_found
from ..base import Aim, Plan
from ..learn import learning_plan
from . import planning
from .bounds import Bets, LowerBound, UpperBound, most_behind
from .leads import Leads, maximum, sum_at
from .wealth import is_safe

# The k-th member that is put up against a model gets 0.7 × 0.3^(k − 1) of δ.
_FIRST_SHARE = 0.7
_KEPT_SHARE_OF_LEAD = 0.6
_BELIEVED_SHARE = 0.7  # of the lead that the guide forecasts for its own favourite
# Labels only teach the guide until there are this many, and this share of what the proof should
# take beyond an easy one's, which is that many over the tolerance.
_FIRST_LABELS, _TEACHING_SHARE, _EASY_PROOF, _MOST_TEACHING = 55, 0.25, 3.5, 300
_GROWTH, _LEAST_GROWTH, _LEAST_ROUND = 0.2, 0.03, 8


class Choice(NamedTuple):
    """A member's predictions, and the member itself if it is at hand."""

    predictions: AnyArray
    member: Hypothesis | None = None


class Prove(Aim):
    """All rounds about one model, or about the learner's own rule, make up one proof.

    A round that backs the rule notes its ``baselines``, and the rows ``settled`` by then. One that
    backs a member against the model notes its baselines, and that ``rival``.
    The first rounds place no bet, and only teach the guide.
    """

    kind = "prove"

    @cached_property
    def _own_rounds(self) -> list[tuple[int, Round]]:
        return [(number, round) for number, round, _ in self.rounds() if self._is_ours(round.aim)]

    def _is_ours(self, aim: int) -> bool:
        record, ours = self.ledger.aims[aim], self.record.model
        if record.kind != self.kind or (record.model is None) != (ours is None):
            return False
        return ours is None or np.array_equal(record.model, ours)  # type: ignore[arg-type]

    @cached_property
    def _backing(self) -> list[tuple[int, AnyArray]]:
        """The rounds that backed a rule, and its predictions."""
        return [
            (
                number,
                round.milestone.predictions if self.record.model is None else self.record.model,
            )
            for number, round in self._own_rounds
            if round.milestone and "settled" in round.row_notes
        ]

    @cached_property
    def _challenges(self) -> list[tuple[AnyArray, list[int]]]:
        """Each member that was put up against the model, and the rounds that backed it."""
        rounds = [(r.row_notes["rival"], n) for n, r in self._own_rounds if "rival" in r.row_notes]
        runs = (list(run) for _, run in itertools.groupby(rounds, lambda pair: pair[0].tobytes()))
        return [(run[0][0], [number for _, number in run]) for run in runs]

    def check(self) -> None:
        table, costs, model, leads = self.table, self.costs, self.record.model, None
        if self.tolerance is None or (model is None and self._challenges):
            raise ValueError("a proof lacks its tolerance or its model")
        bets = []
        for number, rule in self._backing:
            if leads is None or not np.array_equal(rule, leads.rule):
                leads = Leads.of_members(table, costs, rule)
            bets.append((number, leads))
            settled = self.ledger.rounds[number].row_notes["settled"]
            if (
                settled.dtype != np.int32
                or settled.ndim > 1
                or settled.max() >= leads.lows.shape[1]
            ):
                raise ValueError("a proof's settled rows are malformed")
        for rival, numbers in self._challenges:
            assert model is not None
            bets += itertools.product(numbers, [Leads(table, costs, rival, model[:, None])])
        for number, leads in bets:
            round = self.ledger.rounds[number]
            assert round.scores is not None
            if not is_safe(leads, round.scores, round.row_notes["baselines"]):
                raise ValueError("a proof's stakes are not safe")

    @cached_property
    def _allowance(self) -> float:
        """The tolerance as a total in units of the largest cost, read as the decimal typed."""
        tolerance = Fraction(repr(min(self.tolerance or 0.0, 1e100)))
        total = min(tolerance / self.costs.exact_largest, Fraction(1)) * len(self.table)
        return float(math.floor(total) if self.costs.plain else total)

    def _upper(self, rule: AnyArray) -> UpperBound:
        bets, bounds = (self.fit.memo.setdefault(kind, {}) for kind in (Bets, UpperBound))
        if self.number not in bets:
            bets[self.number] = Bets(self.fit, self._backing, 1 - self.confidence)
        if (key := (self.number, rule.tobytes())) not in bounds:
            bounds[key] = UpperBound(self.fit, bets[self.number], rule, self._allowance)
        return bounds[key]  # type: ignore[no-any-return]

    @cached_property
    def _remembered(self) -> Milestone | None:
        """The latest milestone of this proof that no correction has outdated."""
        for round in reversed(self.ledger.rounds[self.ledger.revised :]):
            if round.milestone and self._is_ours(round.milestone.judge):
                found: Milestone = round.milestone
                return found
        return None

    def _regret(self, rule: AnyArray) -> float:
        """The proven most, per row and in the caller's units, by which a member beats a rule."""
        scale, then = self.costs.largest / len(self.table), self._remembered
        earlier = math.inf
        if then is not None and then.proven_tolerance is not None:
            judged = then.predictions if self.record.model is None else rule
            same = np.array_equal(judged, rule)
            earlier = then.proven_tolerance + (
                0 if same else scale * most_behind(self.fit, rule, judged)
            )
            if same and earlier <= (self.tolerance or 0) and not self.ledger.complete:
                return earlier
        total = max(self._upper(rule).value, 0)
        total = math.floor(total) if self.costs.plain else total
        now, tolerance = total * self.costs.largest / len(self.table), self.tolerance or 0
        # The comparison of totals decides, so that dividing cannot round across the tolerance.
        now = (
            min(now, tolerance)
            if total <= self._allowance
            else max(now, math.nextafter(tolerance, math.inf))
        )
        return max(min(now, earlier, self.costs.largest), 0)

    @cached_property
    def _favourite(self) -> Choice:
        """The minimiser of the tally."""
        if self.table.is_list and not self.ledger.complete:
            values = self._forecast(self.table.predictions(self.table.members[0]))
            member = maximum(self.table, self.costs, values).member
        else:
            member = best_found(self.table, self.fit.oracle)
        predictions = self.table.predictions(member)
        self.fit.found[hashlib.sha256(predictions.tobytes()).digest()] = member
        return Choice(predictions, member)

    def _forecast(self, rule: AnyArray) -> AnyArray:
        """The known or expected lead of each choice over a rule."""
        leads, (rows, labels, _) = Leads.of_members(self.table, self.costs, rule), self.fit.known
        values = leads.moments(self.fit.guidance.calibrated)[0]
        values[rows] = leads.at(rows, labels)
        return values

    def _lead(self, member: AnyArray, rule: AnyArray) -> float:
        """The forecast of a member's total lead over a rule."""
        return sum_at(self._forecast(rule), self.table.columns_of(slice(None), member))

    @cached_property
    def _rule(self) -> Choice:
        """The learner's own rule. The one last backed stays, unless a change should save labels."""
        then = self._remembered
        if then is not None and (then.proven_tolerance or 0) <= (self.tolerance or 0):
            held = then.predictions
        elif self._backing:
            held = self._backing[-1][1]
        else:
            return self._favourite
        if self.ledger.complete or self._regret(held) <= (self.tolerance or 0):
            return self._favourite if self.ledger.complete else Choice(held)
        new = self._favourite.predictions
        if np.array_equal(new, held):
            return Choice(held)
        before, after = self._upper(held), self._upper(new)
        lead, allowance = _BELIEVED_SHARE * self._lead(new, held), self._allowance
        stays = planning.keeps_rule(before, after, lead, allowance)
        if stays and self.ledger.unasked[before.leads.doubtful].any():
            return Choice(held)
        return Choice(new)  # without its member, which a restart could describe otherwise

    def _member(self, choice: Choice) -> Hypothesis:
        """A member with those predictions: the same one before and after a restart."""
        if choice.member is not None:
            return choice.member
        members = self.fit.memo.setdefault(Choice, {})
        if (key := choice.predictions.tobytes()) not in members:
            agrees = 1.0 * (self.table.choices == choice.predictions[:, None])
            member = maximum(self.table, self.costs, agrees).member
            if not np.array_equal(self.table.predictions(member), choice.predictions):
                if (key := hashlib.sha256(key).digest()) not in self.fit.found:
                    reason = "the time limit passed before the rule being proven was found again"
                    raise UnprovenError(reason, member, None, 0)
                return self.fit.found[key]
            members[key] = member
        return members[key]  # type: ignore[no-any-return]

    @cached_property
    def _lower(self) -> LowerBound | None:
        """The bound for the latest member that was put up against the model."""
        if self.record.model is None or not self._challenges:
            return None
        return self._challenge(*self._challenges[-1], len(self._challenges))

    def _challenge(self, rival: AnyArray, rounds: list[int], count: int) -> LowerBound:
        assert self.record.model is not None
        delta = (1 - self.confidence) * _FIRST_SHARE * (1 - _FIRST_SHARE) ** min(count - 1, 500)
        return LowerBound(self.fit, rounds, self.record.model, rival, delta)

    @cached_property
    def _refuter(self) -> Choice | None:
        """A member that is proven to beat the model by more than the tolerance."""
        if (model := self.record.model) is None or not self.ledger.n_labels:
            return None
        if self._lower is not None and self._lower.value > self._allowance:
            return self._favourite if self._exact_regret is not None else Choice(self._lower.rival)
        if self._exact_regret is not None:
            return None if self.certified else self._favourite
        surely = -most_behind(self.fit, self._favourite.predictions, model) > self._allowance
        return self._favourite if surely else None

    @cached_property
    def _exact_regret(self) -> Fraction | None:
        """The true regret per row, once every row has its label."""
        with contextlib.suppress(UnprovenError):
            if self.ledger.complete:
                best, model = self.table.predictions(self.fit.minimiser), self.record.model
                pairs = zip(
                    self.ledger.by_row().tolist(),
                    (best if model is None else model).tolist(),
                    best.tolist(),
                    strict=True,
                )
                of = self.costs.exact_of
                total = sum(of(y, own) - of(y, other) for y, own, other in pairs if own != other)
                return max(Fraction(total), Fraction(0)) / len(self.table)
        return None

    @cached_property
    def _choice(self) -> Choice:
        return self._rule if self.record.model is None else self._refuter or self._favourite

    @property
    def hypothesis(self) -> Hypothesis:
        return self._member(self._choice)

    @cached_property
    def predictions(self) -> AnyArray:
        return self._choice.predictions

    @property
    def _judged(self) -> AnyArray:
        return self.predictions if self.record.model is None else self.record.model

    @cached_property
    def proven_tolerance(self) -> float:
        if self._exact_regret is not None:
            return float(self._exact_regret)
        return self._regret(self._judged)

    @property
    def certified(self) -> bool:
        if self._exact_regret is not None:
            return self._exact_regret <= Fraction(repr(self.tolerance))
        in_format = self.fit.labels_are_answers
        return in_format and self.proven_tolerance <= (self.tolerance or 0) and not self.refuted

    @property
    def refuted(self) -> bool:
        if self._exact_regret is not None:
            return not self.certified
        return self._refuter is not None

    def beaten(self) -> BoolArray:
        if self.record.model is not None or self.certified:
            return np.full(len(self.table.members), self.record.model is None)
        upper, table = self._upper(self.predictions), self.table
        columns = (table.columns_of(slice(None), table.predictions(m)) for m in table.members)
        return np.array([upper.of_member(each) <= self._allowance for each in columns])

    def _contender(self) -> LowerBound | None:
        """The bet against the model, if the guide expects that one to win."""
        if (model := self.record.model) is None:
            return None
        favourite, latest = self._favourite.predictions, self._lower
        if (surplus := self._lead(favourite, model) - self._allowance) <= 0:
            return None
        kept = _KEPT_SHARE_OF_LEAD * surplus + self._allowance
        if latest is not None and self._lead(latest.rival, model) >= kept:
            return latest
        return self._challenge(favourite, [], len(self._challenges) + 1)

    @cached_property
    def _next(self) -> planning.Step | None:
        """The next bet, unless the guide has yet to learn enough."""
        if self.ledger.n_labels < min(_FIRST_LABELS, len(self.table) // 10):
            return None
        if (against := self._contender()) is not None:
            return planning.refuting(self.fit, against, self._allowance)
        favourite = self.table.columns_of(slice(None), self._favourite.predictions)
        return planning.backing(self.fit, self._upper(self._judged), self._allowance, favourite)

    def plan(self) -> Plan | None:
        if (step := self._next) is not None:
            beyond = (step.labels or 0) - _EASY_PROOF / max(self._allowance, 1) * len(self.table)
            enough = min(_TEACHING_SHARE * beyond, _MOST_TEACHING, len(self.table) / 10)
            has_begun = self._backing or self._challenges or self.table.is_list
            if has_begun or self.ledger.n_labels >= enough:
                return step.plan
        if not self.table.is_list:
            with contextlib.suppress(UnprovenError):
                return learning_plan(self.fit, *self.fit.gaps)
        return planning.uniform(self._upper(self._judged).leads)

    @property
    def labels_needed(self) -> int | None:
        if self.done:
            return 0
        then = self._remembered
        if then and (then.judge, then.n_labels) == (self.number, self.ledger.n_labels):
            return then.labels_needed
        return None if self._next is None else self._next.labels

    def round_size(self) -> int:
        n_labels, needed = self.ledger.n_labels, self.labels_needed
        size = _GROWTH * n_labels if needed is None else min(_GROWTH * n_labels, needed / 2)
        return int(max(size, _LEAST_GROWTH * n_labels, _LEAST_ROUND))
