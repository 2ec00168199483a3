"""What the guide expects of a bet's next rows. Nothing here can make a proof wrong."""

from typing import NamedTuple

import numpy as np

from hypothesis_classes import Hypothesis
from hypothesis_classes._data import Rows
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from ..._bounds.bet_sizing import Outlook
from ..._guides.tally import Distinct, Maximum, sum_at
from ..._support.seeds import DRAWING, uniforms
from ..algorithm.guided import Kept
from .choices import Choices
from .fit import Fit
from .proof import Bet, Proof

# Which rows come is a matter of chance too. For Σλ = 1 that adds λ·mean²/2 to a bound, and a lucky
# rival gains half as much again.
_ROW_NOISE = 0.75
_OUT = -10  # a lead that keeps a member out of the running


class Guessed(NamedTuple):
    """Some rows' codes, the model's choice on each, and the guide's chances of their labels."""

    codes: AnyArray
    said: IntArray
    chances: AnyArray

    def choices_of(self, member: Hypothesis | None) -> IntArray:
        """Those of a member, or for None the model's."""
        return np.asarray(member.predict_encoded(self.codes) if member else self.said, np.intp)

    def outlook(self, choices: Choices, backed: IntArray, settled: AnyArray) -> Outlook:
        """The leads over the choices `backed`. Those that no rival makes are conceded."""
        means, squares = np.zeros((2, *self.chances.shape))
        for label, chance in enumerate(self.chances.T):
            leads = choices.leads(label, backed)
            means += chance[:, None] * leads
            squares += chance[:, None] * leads**2
        is_made = choices.made(self.codes, settled)
        highs = choices.highs[backed]
        lows = np.where(is_made, -choices.highs.T[backed], highs)
        return Outlook(lows, highs, means.clip(lows, highs), (squares - means**2).clip(0) * is_made)


class Forecast:
    """A bet's table F so far, and the fit's typical rows, which stand for those to come.

    Against a model, those are the ones that it has predicted.

    Attributes
    ----------
    typical : Guessed
    weights : ndarray of shape (rows, 1)
        Their shares of the source.
    distinct : Distinct
        The rows of F, and then the typical ones.
    """

    def __init__(self, fit: Fit, proof: Proof):
        self._fit = fit
        self._proof = proof
        kept = fit.typical
        rows = np.flatnonzero(kept.k > proof.aim.start * proof.aim.has_model)
        said = fit.choices.of(kept.said, kept.encoded, kept.said)
        self.typical = Guessed(fit.codes[rows], said[rows], fit.guidance.calibrated[rows])
        self.weights = fit.counts[rows, None] / fit.counts[rows].sum()

    def lead(self, member: Hypothesis, over: Hypothesis | None) -> float:
        """How much less a member should cost than another, or than the model."""
        typical = self.typical
        costs = self.weights * (typical.chances @ self._fit.choices.costs)
        return sum_at(costs, typical.choices_of(over)) - sum_at(costs, typical.choices_of(member))

    def guessed(self, rows: Rows, encoded: AnyArray, said: AnyArray) -> Guessed:
        """The guide's view of new rows, to which the model gives the labels `said`."""
        fit = self._fit
        codes = fit.choices.codes(encoded)
        _, chances = fit.guidance.predict(rows, codes)
        return Guessed(codes, fit.choices.of(said, encoded, said), chances)

    def _guess(self, kept: Kept) -> AnyArray:
        """Choices that are drawn from the guide, for labels that are still to come."""
        rows = self._proof.stream.layout.stored(kept.cells)
        chances = self.guessed(rows, kept.encoded, kept.said).chances
        draws = uniforms(0, DRAWING, 0, len(rows))
        return (chances.cumsum(axis=1) > draws[:, None]).argmax(axis=1)  # type: ignore[no-any-return]

    def take(self, bet: Bet) -> None:
        """Forecast this bet from now on. It may be new, and so have no epochs."""
        choices = self._fit.choices
        self._values = np.zeros((0, choices.width))
        self._past = Guessed._make(part[:0] for part in self.typical)
        if bet:
            kept, self._values = self._proof.table(bet, self._guess)
            said = choices.of(kept.said, kept.encoded, kept.said)
            self._past = self._past._replace(codes=choices.codes(kept.encoded), said=said)
        self.distinct = Distinct.of(np.concatenate([self._past.codes, self.typical.codes]))

    def luck(self, member: Hypothesis | None) -> float:
        """The sum in F of a member, or of the model."""
        return sum_at(self._values, self._past.choices_of(member)) if len(self._values) else 0

    def maximum(self, to_come: FloatArray) -> Maximum:
        """That of F, together with a table of the typical rows."""
        return self._proof.maximum(self.distinct, np.concatenate([self._values, to_come]), 0.01)

    def means(self, leads: FloatArray, settled: AnyArray) -> FloatArray:
        """A table in which a member's sum is its mean of those leads, unless it is out."""
        is_out = self._fit.choices.ruled_out(settled)
        return self.weights * np.where(is_out, _OUT, leads)  # type: ignore[no-any-return]


def row_noise(outlook: Outlook) -> FloatArray:
    """What each lead adds to a bound for a stake of 1, even if every label is as expected."""
    return _ROW_NOISE * outlook.means**2  # type: ignore[no-any-return]
