"""The guide for a table: experts, each trusted as far as it predicts the labels out of fold."""

import warnings
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, Codes, FloatArray, progress_bar

from ..ledger import Known
from ..table import PoolTable
from . import experts
from .calibration import Calibration, Term, log_term
from .classifier import CallersClassifier
from .experts import Expert
from .features import features_of
from .guidance import Evidence, Guidance
from .regression import Regression

# The mixture starts as if this many labels had favoured the guide proper, and one each the others.
_PRIOR_LABELS = 6
_MIXING_STEPS = 30
_POWERS = np.array([1, 1.25, 1.6, 2, 2.6, 3.3, 4.5])
_CLEAR_GAIN, _FEW_LABELS, _LOPSIDED_LOSS = 0.1, 20, 0.3
_HINTS_TRUST = 0.75  # as far as the guide with them shows skill
_FAINT = 0.02  # of a row's likeliest label


def checked_guide(guide: Any) -> Any:
    """Return `guide`, or say what it should have been."""
    built_in = guide is None or (isinstance(guide, str) and guide == "auto")
    usable = hasattr(guide, "fit") and hasattr(guide, "predict_proba")
    if not built_in and (isinstance(guide, type) or not usable):
        raise TypeError(
            f"guide must be 'auto', None, or a classifier with fit and predict_proba; got {guide!r}"
        )
    return guide


def _mixture(likelihoods: FloatArray, importance: FloatArray, prior: FloatArray) -> FloatArray:
    """The shares of the experts under which the labels are likeliest, by EM."""
    shares = prior / prior.sum()
    for _ in range(_MIXING_STEPS):
        credit = likelihoods * shares
        shares = importance @ (credit / credit.sum(axis=1, keepdims=True)) + prior
        shares /= shares.sum()
    return np.asarray(shares)


def _skill(likelihoods: FloatArray, by_frequency: FloatArray, weights: FloatArray) -> float:
    """From 0, if the mixture is no better than the frequencies, to 1 once it clearly is.

    Few labels, or few of any but one kind, cannot show that, so they get the benefit of the doubt.
    """
    loss, baseline = (-np.average(np.log(p), weights=weights) for p in (likelihoods, by_frequency))
    shown = (1 - loss / baseline) / _CLEAR_GAIN
    presumed = max(2 - len(weights) / _FEW_LABELS, 2 - baseline / _LOPSIDED_LOSS)
    return float(np.clip(max(shown, presumed), 0, 1))


def _sharpness(out_of_fold: AnyArray, labels: Codes, importance: FloatArray) -> float:
    """The power of the probabilities that the labels bear out: a posterior mean over a few."""
    powered = out_of_fold.astype(np.float64) ** _POWERS[:, None, None]
    likelihoods = powered[:, np.arange(len(labels)), labels] / powered.sum(axis=2) + 0.005
    logs = np.log(likelihoods) @ importance - 2 * np.log(_POWERS / 1.6) ** 2
    return float(np.average(_POWERS, weights=np.exp(logs - logs.max())))


def _sharpened(probabilities: AnyArray, power: float) -> AnyArray:
    """Raised to a power, less the faint labels, each of which would cost the oracle a whole row."""
    relative = (probabilities / reduce(np.maximum, probabilities.T)[:, None]) ** power
    relative *= relative >= _FAINT
    return np.asarray(relative / np.einsum("ij->i", relative)[:, None])


class Mixture:
    """Mixes the guide proper with the label frequencies and the class's own minimisers."""

    def __init__(
        self, table: PoolTable, costs: Costs, given: Any, seed: int, hints: list[Term]
    ) -> None:
        self._table, self._costs, self._given, self._seed = table, costs, given, seed
        self._n_classes, self.hints = len(table.H.classes), hints

    @cached_property
    def proper(self) -> list[Expert]:
        """The experts that the caller chose."""
        if self._given is None:
            return []
        if not isinstance(self._given, str):
            return [CallersClassifier(self._table, self._given, self._seed)]
        features = features_of(self._table)
        return [
            partial(experts.random_forest, features, self._n_classes, self._seed),
            Regression(features, self._n_classes),
        ]

    def check(self) -> None:
        """Raise now what would stop an expert once labels have been paid for."""
        for expert in self.proper:
            if isinstance(expert, CallersClassifier):
                expert.check()

    def _opinions(self, known: Known) -> list[AnyArray]:
        opinions = []
        with progress_bar(len(self.proper), "model") as bar:
            for expert in self.proper:
                try:
                    opinions.append(expert(known))
                except Exception as error:
                    if not isinstance(expert, CallersClassifier):
                        raise
                    # It passed its trial, so the labels that were paid for must stay usable.
                    message = f"guide failed on these labels, and sits this round out: {error}"
                    warnings.warn(message, stacklevel=2)
                bar.update()
        return opinions

    def _calibration(self, mixed: AnyArray, known: Known) -> Calibration:
        own = log_term(mixed, 0.5 if self.hints else 1.1, 0.5)
        possible = np.ones((1, self._n_classes), bool)
        return Calibration([own, *self.hints], known.rows, known.labels, 0.7, possible)

    def __call__(self, evidence: Evidence) -> Guidance:
        known, ones = evidence.known, np.ones(self._n_classes, np.float32)
        even = np.broadcast_to(ones / self._n_classes, (len(self._table), self._n_classes))
        if len(known.rows) in (0, len(self._table)):
            calibration = self._calibration(even, known)
            found = calibration()
            return Guidance(found, found, found, calibration, known.labels, trust=bool(self.hints))
        n_proper = len(opinions := self._opinions(known))
        minimisers, held_out = experts.own_minimisers(self._table, self._costs, known)
        opinions += [experts.frequencies(self._table, known), minimisers]
        opinions = [each / (each @ ones)[:, None] for each in opinions]
        # The floor keeps one confident mistake from ruling an expert out.
        likelihoods = np.array([each[known.rows, known.labels] for each in opinions]).T
        likelihoods = 0.98 * likelihoods + 0.02 / self._n_classes
        importance = np.sqrt(known.weights) / np.sqrt(known.weights).mean()
        prior = np.array([_PRIOR_LABELS / max(n_proper, 1)] * n_proper + [1, 1])
        shares = _mixture(likelihoods, importance, prior)
        mixed = sum(share * each for share, each in zip(shares.tolist(), opinions, strict=True))
        mixed, trust = np.asarray(mixed), float(shares[:n_proper].sum())
        calibration = self._calibration(mixed, known)
        calibrated, fitted = calibration(), likelihoods @ shares
        if not (n_proper or self.hints):
            return Guidance(even, even, calibrated, calibration, held_out)
        # Under costs a small probability can decide, and there an average is far too timid.
        if self.hints or not self._costs.plain:
            mixed = calibrated
        if self.hints:
            fitted = 0.98 * mixed[known.rows, known.labels] + 0.02 / self._n_classes
            trust = max(trust, _HINTS_TRUST)
        soft = mixed
        if self._costs.plain:
            # A good guide's doubts move the minimiser more than its errors do.
            power = _sharpness(mixed[known.rows], known.labels, importance) ** (1 + trust)
            soft = _sharpened(mixed, power)
        skill = _skill(fitted, likelihoods[:, n_proper], known.weights)
        soft = skill * soft + (1 - skill) * even
        return Guidance(mixed, soft, calibrated, calibration, held_out, skill, skill * trust)
