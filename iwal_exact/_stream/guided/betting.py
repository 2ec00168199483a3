"""An epoch that bets: the rule to back, the stake, and each row's P and baselines.

A proof rests on three things here. The stake is fixed before the epoch's rows come. The baselines
keep every factor of the wealth positive. And a bet goes on only while its settled rows serve its
rule and tolerance. All other choices decide only how many labels it takes.

A rival's *luck* is its sum in F so far, and its *lead* what it should add for each unit of Σλ.
"""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np
from msgspec.structs import replace

from hypothesis_classes import Hypothesis
from hypothesis_classes._data import Rows
from hypothesis_classes._support import AnyArray, FloatArray

from ..._bounds.bet_sizing import Outlook
from ..._guides.tally import Distinct, best_found, sum_at
from ..._steering import pricing
from ..algorithm.guided import MODEL, Epoch
from .fit import Fit
from .forecast import Forecast, Guessed, row_noise
from .plans import Plan, apart
from .proof import Bet, Proof, none_settled, staked_on

# A higher stake λ ends a proof in fewer rows, and costs more labels. It is the highest that:
_MOST_STAKE = 0.5  # is at most this,
_STAKE_RATES = 5  # and so many times the rate, with which an easy proof takes 4,000 rows;
_MOST_RATES = 12  # asks about at most so many times the rate;
_MOST_CHANCE = 0.5  # keeps the higher P under this, or 10 times the rate, since P stops at 1;
_HASTE = 0.2  # and takes at most this share of the room that the hardest rival leaves.

# Once its stakes on a rule are worth this share of its debt, a bet settles rows at the tolerance.
_YOUTH = 0.2
# After so many rows, and at so many times its debt, it is overdue. A bet that lacks little looks
# only a short way ahead, so even prices at which it loses wealth leave a small shortfall, and it
# can hover there for good. An overdue bet therefore accepts almost none.
_OVERDUE_ROWS = 2**15
_OVERDUE = 4
_OVERDUE_SHORTFALL = 1.0


def _baselines(outlook: Outlook, stake: float, chances: FloatArray) -> AnyArray:
    """Those that leave a factor of at least `LEAST_FACTOR` × (1 − λ·high), whatever the label.

    With the highest lead, an asked row's factor is 1 − λ·high − (λ/P − λ)·(high − b).
    """
    chances = chances[:, None]
    # `Outlook` leaves 1 − (high − b)/ρ. With this ρ, the factor is that times 1 − λ·high.
    scores = chances / stake * (1 - stake * outlook.highs) / (1 - chances).clip(min=0.01)
    return outlook.baselines(scores).astype(np.float32)


class Planner:
    """Plans one epoch of a proof. Leads and the tolerance are in units of the largest cost."""

    _backed: Hypothesis | None = None  # or the model

    def __init__(self, epoch: Epoch, fit: Fit, proof: Proof):
        self._epoch = epoch
        self._fit = fit
        self._proof = proof
        self._rule = proof.stream.schedule.rule
        self._tolerance = max(proof.tolerance, 1 / epoch.start)  # no finer one can be planned for
        self._most_stake = min(_STAKE_RATES * self._rule.rate * epoch.stride, _MOST_STAKE)
        self._forecast = Forecast(fit, proof)
        self._favourite = best_found(fit.H, fit.oracle)

    def plan(self) -> Plan:
        """Against a model, a challenge if the guide expects one to win; and else a backing."""
        proof = self._proof
        forecast = self._forecast
        surplus = (
            forecast.lead(self._favourite, None) - self._tolerance if proof.aim.has_model else 0
        )
        is_challenge = surplus > 0
        bets = proof.bets(is_challenge)
        bet = bets[-1] if bets else []
        forecast.take(bet)
        rule = bet[-1].rule if bet else MODEL
        self._backed = None if rule == MODEL else proof.member(rule)

        if is_challenge:
            # A new challenger starts again on less of δ, so the last stays while nearly as good.
            if (
                not self._backed
                or forecast.lead(self._backed, None) < self._tolerance + 0.6 * surplus
            ):
                rule = self._adopt()
                bet = []
        elif not (proof.aim.has_model or (self._backed and self._keeps(bet))):
            rule = self._adopt()
        # Rows that were settled for another rule, or a looser tolerance, do not serve this claim.
        settled_at = max((each.settled_at for each in bet), default=0)
        if not bet or settled_at > proof.tolerance or (settled_at and rule != bet[-1].rule):
            forecast.take(bet := [])
        number = len(bets) - bool(bet)
        self._epoch = replace(self._epoch, rule=rule, is_challenge=is_challenge, bet=number)
        return self._challenge(bet) if is_challenge else self._backing(bet)

    def _keeps(self, bet: Bet) -> bool:
        """Whether a change to the favourite would cost more than the lead that it seems to have."""
        tolerance = self._tolerance
        lead = pricing.TRUSTED_LEAD * self._forecast.lead(self._favourite, self._backed)
        staked = staked_on(bet, bet[-1].rule)
        debt = self._proof.debt(bet[-1])
        luck = max(self._forecast.luck(self._favourite), staked * lead)
        needed = max(debt + luck - staked * tolerance, 0.3 * debt)
        # A new bet has a debt that is higher by about 2, and no settled rows, which doubles it.
        forfeited = 2 * (debt + 2) - needed if bet[-1].settled_at else staked * tolerance
        return lead <= 0 or pricing.is_worth_keeping(needed, forfeited, lead, tolerance)

    def _adopt(self) -> int:
        """Back the favourite, as the member that its predictions lead back to, and number it."""
        rule = self._epoch.start
        kept: Any = self._proof.record.rows(0, rule)
        choices = self._favourite.predict_encoded(self._fit.choices.codes(kept.encoded))
        self._epoch = replace(self._epoch, predictions=np.asarray(choices, "<u2").tobytes())
        self._backed = self._proof.member(rule, self._epoch.predictions)
        return rule

    def _outlook(self, rows: Guessed, settled: AnyArray) -> Outlook:
        """A challenge is about the model's predictions alone."""
        known = rows.said if self._epoch.is_challenge else settled
        return rows.outlook(self._fit.choices, rows.choices_of(self._backed), known)

    def _bounds(self, outlook: Outlook, prices: AnyArray | float, stake: float) -> FloatArray:
        """What each lead should add to a bound, for Σλ = 1."""
        scores = outlook.scores(prices).clip(min=self._rule._floor / stake)
        return outlook.bounds(scores[:, None]) + stake * row_noise(outlook)

    def _challenge(self, bet: Bet) -> Plan:
        """A bet on one member against the model, with one price for all rows."""
        forecast = self._forecast
        tolerance = self._tolerance
        said = forecast.typical.said
        outlook = self._outlook(forecast.typical, said)
        lead = -sum_at(forecast.weights * outlook.means, said)
        noise = sum_at(forecast.weights * row_noise(outlook), said) + 1e-12
        stake = min(_HASTE * max(lead - tolerance, 0.3 * tolerance) / noise, self._most_stake)

        def at_price(price: float) -> tuple[float, float]:
            bound = sum_at(forecast.weights * self._bounds(outlook, price, stake), said)
            return bound + lead, float(outlook.scores(price) @ forecast.weights[:, 0])

        lacking = self._proof.debt(self._epoch) + forecast.luck(None)
        lacking += staked_on(bet, self._epoch.rule) * tolerance
        price, to_come = pricing.challenge_price(at_price, lead, tolerance, lacking)
        return self._plan(stake, to_come, outlook.scores(price), 1, lambda *_: price, none_settled)

    def _backing(self, bet: Bet) -> Plan:
        """A bet on a rule against every member."""
        proof = self._proof
        forecast = self._forecast
        typical = forecast.typical
        tolerance = self._tolerance
        rule = self._epoch.rule
        staked = staked_on(bet, rule)
        worth = staked * tolerance  # what those stakes have paid of the debt
        debt = proof.debt(self._epoch)

        # 1. The rows that are settled
        if rule == MODEL or worth >= _YOUTH * debt or (bet and bet[-1].settled_at):
            self._epoch = replace(self._epoch, settled_at=proof.tolerance)
        settle = proof.settling(bet, rule, self._epoch.settled_at)
        distinct = Distinct.of(typical.codes)
        settled = settle(distinct)
        outlook = self._outlook(typical, settled)
        leads = forecast.means(outlook.means, settled)

        def luck_and_lead(rival: Hypothesis) -> tuple[float, float]:
            return forecast.luck(rival), sum_at(leads, typical.choices_of(rival))

        # 2. The Σλ to come, against the rule itself, the favourite and the luckiest member so far
        members = self._backed, self._favourite, forecast.maximum(leads).member
        rivals = [luck_and_lead(member) for member in members if member]
        lacking = debt - worth
        needs = [(lacking + luck, lead) for luck, lead in rivals]
        to_come = pricing.stake_to_come(needs, tolerance, staked)

        # 3. The stake: the highest λ for which every rival has
        #        luck / to_come + lead + λ·noise ≤ the hardest one's at λ = 0, plus some to spare.
        # Each solve finds a rival that λ is too high for, as in Dinkelbach's method.
        noise = forecast.weights * row_noise(outlook)
        spare = _HASTE * max(tolerance - max(lead for _, lead in rivals), tolerance / 2)
        hardest = max(luck / to_come + lead for luck, lead in rivals)
        stake = self._most_stake
        for _ in range(4):
            rival = forecast.maximum(to_come * (leads + stake * noise)).member
            luck, lead = luck_and_lead(rival)
            behind = max(hardest - luck / to_come - lead, 0)
            highest = (spare + behind) / (sum_at(noise, typical.choices_of(rival)) + 1e-12)
            if highest >= 0.9 * stake:
                break
            stake = highest

        # 4. The prices
        def shortfalls(prices: AnyArray | float) -> pricing.Shortfalls:
            bounds = forecast.means(self._bounds(outlook, prices, stake), settled)
            found = forecast.maximum(to_come * bounds)
            most = lacking + found.bound - to_come * tolerance
            return pricing.Shortfalls(self._fit.H, forecast.distinct, found, np.arange(0), most, 1)

        is_late = worth >= debt / 2
        is_old = self._epoch.start - proof.aim.start >= _OVERDUE_ROWS
        is_overdue = is_old and worth >= _OVERDUE * debt
        accepted = _OVERDUE_SHORTFALL if is_overdue else pricing.CLEAR
        backed = typical.choices_of(self._backed)
        ladder = pricing.Ladder(shortfalls, distinct, backed, is_late, accepted)
        # A row with a surplus should be settled that much sooner.
        needed = max(lacking, 1)
        lasting = needed / (needed - ladder.shortfalls.clip(max=0))
        scores = outlook.scores(ladder.prices)
        return self._plan(
            stake, to_come, scores, lasting, lambda *rows: ladder.climb(*rows)[0], settle
        )

    def _plan(
        self,
        stake: float,
        to_come: float,
        scores: FloatArray,
        lasting: FloatArray | float,
        price: Callable[[Distinct, AnyArray], Any],
        settle: Callable[[Distinct], AnyArray],
    ) -> Plan:
        """The epoch with these `scores` on the typical rows, where that Σλ is `to_come`.

        Each row should be asked about for the share `lasting` of that. `price` and `settle` take
        new rows.
        """
        epoch = self._epoch
        floor = self._rule._floor
        weights = self._forecast.weights[:, 0]
        scores = scores + 1e-12
        mean = scores @ weights
        most_asked = _MOST_RATES * self._rule.rate * epoch.stride
        high_score = np.cbrt(scores**4 @ weights / mean)  # their cubic mean, on the rows asked
        most_chance = max(_MOST_CHANCE, 10 * self._rule.rate)
        stake = float(min(stake, most_asked / mean, most_chance / high_score))

        # An epoch adds a tenth to the labels, and less near the end, since a verdict ends one.
        chances = (stake * scores).clip(floor, 1)
        asked = chances @ weights
        rows_needed = to_come / stake
        n_labels = len(self._fit.known.rows)
        n_rows = min(max(n_labels / 10, 8) / asked, 0.3 * rows_needed)
        n_rows = ceil(max(n_rows, min(0.03 * n_labels / asked, epoch.start / epoch.stride / 20)))

        def decide(rows: Rows, encoded: AnyArray, said: AnyArray) -> list[AnyArray]:
            new = self._forecast.guessed(rows, encoded, said)
            distinct = apart(new.codes)
            backed = new.choices_of(self._backed).astype(np.int32)
            settled = settle(distinct)
            outlook = self._outlook(new, settled)
            chances = (stake * outlook.scores(price(distinct, backed))).clip(floor, 1)
            return [chances, backed, settled, _baselines(outlook, stake, chances)]

        stop = epoch.start + n_rows * epoch.stride
        forecast = n_labels + ceil(rows_needed * (chances * lasting) @ weights)
        return Plan(replace(epoch, stop=stop, stake=stake, forecast=forecast), self._fit, decide)
