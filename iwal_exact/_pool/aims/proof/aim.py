"""Labels for proving that no member beats the learner's rule, or a model, by a tolerance."""

import weakref
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from math import floor, inf
from typing import Any

import numpy as np

from hypothesis_classes import Hypothesis, UnprovenError
from hypothesis_classes._support import AnyArray, BoolArray

from ...._bounds.bets import is_safe, share_of
from ...._guides.tally import best_found
from ...._steering.pricing import TRUSTED_LEAD
from ...ledger import Round
from ...quantize import LEVELS
from ..base import Aim, Plan
from ..leads import Leads, maximum, most_behind, nearest_member
from ..learn import learning_plan
from . import planning
from .bounds import Backed, BetsOnRules, LowerBound, UpperBound

_FIRST_LABELS = 55  # before which the guide cannot forecast a proof


def _check_notes(round: Round, leads: Leads) -> None:
    settled = round.row_notes.get("settled", np.int32(0))
    if settled.dtype != np.int32 or settled.ndim > 1 or settled.max() >= leads.lows.shape[1]:
        raise ValueError("a proof's settled rows are malformed")
    codes = round.row_notes["baselines"]
    fits = codes.shape == leads.lows.shape and codes.dtype == np.uint8
    if not (fits and is_safe(leads.highs, leads.baselines(codes), LEVELS[round.scores])):
        raise ValueError("a proof's stakes are not safe")


class Prove(Aim):
    """All rounds about one model, or about the learner's own rule, make up one proof.

    The *judged* rule is the model, or else the learner's. A round is of one of three kinds:

    - A warm-up places no bet, and only teaches the guide.
    - A *backing* bets on the judged rule against every member, towards `certified`. It notes its
      ``baselines``, and the rows ``settled`` by then.
    - A *challenge* bets on one member against the model, towards `refuted`. It notes its
      ``baselines``, and that ``rival``.

    Rules are handled as their predictions on the table, since that is what rounds store.
    """

    kind = "prove"

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self._backings = self._runs("settled")
        self._challenges = self._runs("rival")
        self._allowance = self.allowance_in(self.costs.exact_largest)
        # How far a bound may be off because the table has changed since a bet or the model.
        self._slack = self.ledger.charge + self.record.n_unknown

    # The bets so far

    def _runs(self, note: str) -> list[Backed]:
        """The rounds with that note, in runs that bet on one rule."""
        runs: list[Backed] = []
        for number, round in self.rounds():
            if round.milestone and note in round.row_notes:
                rule = self.ledger.backed_by(round)
                if not (runs and np.array_equal(rule, runs[-1].rule)):
                    runs.append(Backed(rule, []))
                runs[-1].rounds.append(number)
        return runs

    def check(self) -> None:
        if self.tolerance is None or (self.model is None and self._challenges):
            raise ValueError("a proof lacks its tolerance or its model")
        for runs, other in (self._backings, None), (self._challenges, self.model):
            for rule, numbers in runs:
                leads = Leads(self.fit, rule, other)
                for number in numbers:
                    _check_notes(self.ledger.rounds[number], leads)

    # What they prove

    def _upper(self, rule: AnyArray) -> UpperBound:
        # The fit keeps the bounds. If they kept it too, its arrays would outlive it until Python
        # collects cycles.
        fit = weakref.proxy(self.fit)
        once = self.fit.memo.once
        delta = 1 - self.confidence
        bets = once((BetsOnRules, self.number), BetsOnRules, fit, self._backings, delta)
        key = UpperBound, self.number, rule.tobytes()
        return once(key, UpperBound, fit, bets, rule, self._allowance - self._slack)

    def _regret(self, rule: AnyArray) -> float:
        """The proven most, per row and in the caller's units, by which a member beats a rule."""
        proven = self.proven_earlier(rule)
        # A certificate that was given stands, so no solve is needed.
        if proven > self.epsilon or self.ledger.complete:
            total = max(self._upper(rule).solved[0], 0) + self._slack
            total = floor(total) if self.costs.plain else total
            proven = min(proven, min(total / len(self.table), 1) * self.costs.largest)
        return max(proven, 0)

    def _lower(self, run: Backed, earlier_runs: int) -> LowerBound:
        """Each challenge starts a bet of its own."""
        return LowerBound(self.fit, run, self.model, share_of(1 - self.confidence, earlier_runs))

    @cached_property
    def _challenger(self) -> LowerBound | None:
        """The bound for the latest member that was put up against the model."""
        runs = self._challenges
        return self._lower(runs[-1], len(runs) - 1) if runs else None

    @property
    def _challenger_has_won(self) -> bool:
        return bool(self._challenger and self._challenger.value > self._allowance + self._slack)

    @cached_property
    def _optimum(self) -> Hypothesis | None:
        """The truly best member, once every row is labelled, unless the solve runs out of time."""
        with suppress(UnprovenError):
            if self.ledger.complete:
                return self.fit.minimiser
        return None

    @cached_property
    def _exact_regret(self) -> Fraction | None:
        """The true regret per row, if it is known."""
        if self._optimum is None or self.record.n_unknown:
            return None
        best = self.table.predictions(self._optimum)
        triples = np.column_stack([self.ledger.by_row(), self._judged, best])[self._judged != best]
        cost = self.costs.exact_of
        total = sum(cost(y, own) - cost(y, other) for y, own, other in triples.tolist())
        return Fraction(max(total, 0), len(self.table))

    @cached_property
    def proven_tolerance(self) -> float:
        exact = self._exact_regret
        return self._regret(self._judged) if exact is None else float(exact)

    @cached_property
    def certified(self) -> bool:  # type: ignore[override]
        is_within = self.proven_tolerance <= self.epsilon
        return is_within and self.fit.labels_are_answers and not self.refuted

    @cached_property
    def refuted(self) -> bool:  # type: ignore[override]
        if self._exact_regret is not None:
            return self._exact_regret > Fraction(repr(self.tolerance))
        if self.model is None:
            return False
        # The labels so far may show a lead whatever the others are, which needs no bet.
        sure_lead = -most_behind(self.fit, self._favourite, self.model)
        return self._challenger_has_won or sure_lead > self._allowance + self.record.n_unknown

    def beaten(self) -> BoolArray:
        table = self.table
        if self.certified or self.model is not None:  # a model's proof ranks no members
            return np.full(len(table.members), self.model is None)
        columns = (table.columns_of(table.predictions(member)) for member in table.members)
        return np.array(list(map(self._upper(self.predictions).has_beaten, columns)))

    # The rule

    @property
    def _judged(self) -> AnyArray:
        return self.predictions if self.model is None else self.model

    def _expected_lead(self, member: AnyArray, rule: AnyArray) -> float:
        return float(Leads(self.fit, rule, member).expected.sum())

    @cached_property
    def _favourite(self) -> AnyArray:
        """The member that seems best: the minimiser of the tally, or of a list's expected cost."""
        table = self.table
        fit = self.fit
        if table.is_list and not self.ledger.complete:
            leads = Leads(fit, table.predictions(table.members[0]))
            member = maximum(fit, leads.expected).member
        else:
            member = self._optimum or best_found(table.H, fit.oracle)
        predictions = table.predictions(member)
        fit.found[predictions.tobytes()] = member
        return predictions

    @cached_property
    def _pinned(self) -> AnyArray | None:
        """The learner's rule where the proof decides it, or None to follow the favourite.

        Against a model it is the challenger that has won. Otherwise it is the rule last backed,
        which stays unless a change should save labels.
        """
        if self.model is not None:
            has_won = self._optimum is None and self._challenger_has_won
            return self._challenges[-1].rule if has_won else None
        if self.ledger.complete:
            return None
        # A warm-up's rule is not held, unless the labels alone proved it.
        then = self.milestone
        if then and (self._backings or self.proven_earlier(then.predictions) <= self.epsilon):
            held = then.predictions
        elif self._backings:  # a correction has outdated the milestones
            held = self._backings[-1].rule
        else:
            return None
        if self._regret(held) <= self.epsilon or np.array_equal(new := self._favourite, held):
            return held
        upper = self._upper(held)
        lead = TRUSTED_LEAD * self._expected_lead(new, held)
        can_go_on = self.ledger.unasked[upper.leads.doubtful].any()
        return held if can_go_on and planning.keeps_rule(upper, self._upper(new), lead) else new

    @cached_property
    def predictions(self) -> AnyArray:
        return self._favourite if self._pinned is None else self._pinned

    @cached_property
    def hypothesis(self) -> Hypothesis:
        key = self.predictions.tobytes()
        fit = self.fit
        if (pinned := self._pinned) is not None:
            # Rounds store only predictions. The member that agrees most with them is the same
            # one whether or not the job was saved and loaded since.
            member = fit.memo.once((Hypothesis, key), nearest_member, fit, pinned)
            if np.array_equal(self.table.predictions(member), pinned):
                return member
            if key not in fit.found:
                reason = "the time limit passed before the rule being proven was found again"
                raise UnprovenError(reason, member, None, 0)
        return fit.found[key]

    # The next round

    @property
    def _is_early(self) -> bool:
        return self.ledger.n_labels < min(_FIRST_LABELS, len(self.table) // 10)

    @cached_property
    def _next_bet(self) -> Plan | None:
        """A challenge if the guide expects one to win, and else a backing."""
        favourite = self._favourite
        model = self.model
        needed = self._allowance + self._slack
        if model is None or (surplus := self._expected_lead(favourite, model) - needed) <= 0:
            return planning.backing(self.fit, self._upper(self._judged), favourite)
        # A new challenger starts again on less of δ, so the last stays while it is nearly as good.
        lower = self._challenger
        if not lower or self._expected_lead(lower.leads.rule, model) < needed + 0.6 * surplus:
            lower = self._lower(Backed(favourite, []), len(self._challenges))
        return planning.refuting(self.fit, lower, needed)

    @property
    def _planned_labels(self) -> int | None:
        """How many more the next bet expects to take, if the guide can tell yet."""
        return None if self._is_early else self._next_bet and self._next_bet.labels_needed

    def plan(self) -> Plan | None:
        table = self.table
        if not self._is_early:
            # A better guide repays more labels in a long proof. So the warm-up lasts a quarter of
            # the labels forecast beyond those of an easy proof, which takes 3.5 / tolerance.
            forecast = self._planned_labels or 0
            easy = 3.5 / max(self._allowance, 1) * len(table)
            warm_up = min(0.25 * (forecast - easy), 300, len(table) / 10)
            has_begun = self._backings or self._challenges or table.is_list
            if has_begun or self.ledger.n_labels >= warm_up:
                return self._next_bet
        with suppress(UnprovenError):  # a warm-up
            if not table.is_list:
                return learning_plan(self.fit)
        return planning.uniform(Leads(self.fit, self._judged))

    @property
    def labels_needed(self) -> int | None:  # type: ignore[override]
        if self.done:
            return 0
        then = self.milestone
        now = self.number, self.ledger.n_labels
        if then and then.labels_needed and (then.judge, then.n_labels) == now:
            return then.labels_needed
        return self._planned_labels

    def round_size(self) -> int:
        """A fifth of the labels so far, and less near the end, since a proof stops with a round."""
        n_labels = self.ledger.n_labels
        size = min(0.2 * n_labels, (self._planned_labels or inf) / 2)
        return int(max(size, 0.03 * n_labels, 8))
