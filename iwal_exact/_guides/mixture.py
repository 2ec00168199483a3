"""The guide for a table: experts, each weighted by how well it predicts the labels out of fold.

1. The *main* experts are a forest and a regression, or the caller's classifier, or none. Two more
   stand by in case they fail: the label frequencies, and the class's own minimisers.
2. They are stacked: their weights maximise the likelihood of the labels, by EM.
3. The mixture is calibrated, together with any hints.
4. The soft labels are the mixture, sharpened, and shrunk to even ones as far as it lacks skill.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import Rows
from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, Codes, FloatArray, ProgressBar

from .classifier import CallersClassifier
from .experts import Known, Opinion, View, frequencies, own_minimisers
from .features import Bins
from .forest import random_forest
from .logistic import Calibration, Term, combined, intercepts, log_term, normalised, weighted_sum
from .regression import Regression
from .tally import Distinct

# EM starts as if this many labels had favoured the main experts, and one each the other two.
_PRIOR_LABELS = 6
_EM_STEPS = 30
_POWERS = np.array([1, 1.25, 1.6, 2, 2.6, 3.3, 4.5])  # of which `_sharpness` takes a mean
_HINTS_TRUST = 0.75  # as far as the guide with them shows skill
_LEAST_POWER = 0.25  # of the importance weights, at full trust
_FAINT = 0.02  # of a row's likeliest label


class Guidance(NamedTuple):
    """A guide's view of every row.

    Attributes
    ----------
    probabilities, soft_labels : ndarray of shape (rows, choices)
        The chance of each choice, which says where the guide is unsure; and what a tally counts.
    calibrated, calibration
        Those chances as the labels and hints bear them out, and what gives them.
    skill
        From 0, if the guide predicts no better than the label frequencies, to 1.
    trust
        The skill, times the weight of the main experts.
    predict
        From new rows and their encoding, their `probabilities` and `calibrated`. It takes no hints.
    """

    probabilities: AnyArray
    soft_labels: AnyArray
    calibrated: AnyArray
    calibration: Calibration
    skill: float = 1.0
    trust: float = 0.0
    predict: Any = None

    @classmethod
    def of(cls, calibration: Calibration, trust: float = 0.0) -> "Guidance":
        """That which takes the calibrated chances for everything."""
        chances = calibration()
        return cls(chances, chances, chances, calibration, trust=trust)

    def damped(self, weights: FloatArray) -> FloatArray:
        """The importance weights to a power, which trust lowers: bias for far less variance."""
        return weights ** (1 - (1 - _LEAST_POWER) * self.trust)

    def tally(self, counts: Any, known: Known) -> FloatArray:
        """How much of each label each row has, where it stands for `counts` rows.

        Each of those counts as the soft label q, and a label with the weight w adds
        ``w·(label − q)``. With undamped weights that is the doubly robust estimate of Zrnic and
        Candès (2024), which a useless guide cannot bias.
        """
        rows, labels, weights = known
        amounts = np.zeros(len(self.soft_labels)) + counts
        amounts[rows] -= weights
        tally = amounts[:, None] * self.soft_labels
        tally[rows, labels] += weights
        return tally  # type: ignore[no-any-return]


def _likelihoods(probabilities: AnyArray, known: Known) -> AnyArray:
    """Of each label. The floor keeps one confident mistake from ruling an expert out."""
    return 0.98 * probabilities[known.rows, known.labels] + 0.02 / probabilities.shape[1]  # type: ignore[no-any-return]


def _stacking_weights(likelihoods: AnyArray, importance: FloatArray, prior: AnyArray) -> FloatArray:
    """The mixture under which the labels are likeliest. `likelihoods` is labels × experts."""
    weights = prior / prior.sum()
    for _ in range(_EM_STEPS):
        weights = importance @ normalised(likelihoods * weights) + prior
        weights /= weights.sum()
    return weights  # type: ignore[no-any-return]


def _skill(likelihoods: FloatArray, by_frequency: FloatArray, weights: FloatArray) -> float:
    """From 0, if the log loss is that of the label frequencies, to 1 once it is a tenth lower.

    That cannot show in under 20 labels, nor where one label is so common that the frequencies lose
    under 0.3. There the guide gets the benefit of the doubt, which fades out at twice those.
    """
    loss, baseline = (-np.average(np.log(p), weights=weights) for p in (likelihoods, by_frequency))
    shown = (1 - loss / baseline) / 0.1
    presumed = max(2 - len(weights) / 20, 2 - baseline / 0.3)
    return float(np.clip(max(shown, presumed), 0, 1))


def _sharpness(out_of_fold: AnyArray, labels: Codes, importance: FloatArray) -> float:
    """Temperature scaling: the posterior mean of a power, under a log-normal prior around 1.6."""
    powered = out_of_fold.astype(float) ** _POWERS[:, None, None]
    likelihoods = powered[:, np.arange(len(labels)), labels] / powered.sum(axis=2) + 0.005
    logs = np.log(likelihoods) @ importance - 2 * np.log(_POWERS / 1.6) ** 2
    return float(np.average(_POWERS, weights=np.exp(logs - logs.max())))


@dataclass
class Mixture:
    """The guide for some rows, which it reads only when first needed.

    Parameters
    ----------
    rows, whole, encoded
        The columns that the class reads; all of them, for a caller's classifier; and its codes.
    given
        "auto", None, or a `CallersClassifier`.
    hints
        Further opinions about every row.
    """

    H: HypothesisClass
    rows: Rows
    whole: Rows
    encoded: AnyArray
    costs: Costs
    given: Any
    hints: list[Term]

    @cached_property
    def _bins(self) -> Callable[[Rows, AnyArray], Any]:
        return Bins(self.H, self.rows) if self.given == "auto" else lambda *_: None

    @cached_property
    def _binned(self) -> Any:
        return self._bins(self.rows, self.encoded)

    @cached_property
    def experts(self) -> list[Callable[[View, Known, int], Opinion | None]]:
        """The main ones."""
        if self.given != "auto":
            return [self.given] if self.given else []
        n_classes = len(self.H.classes)
        return [partial(random_forest, n_classes), Regression(n_classes, self._binned)]

    def check(self) -> None:
        """Raise now what would stop an expert once labels have been paid for."""
        for expert in self.experts:
            if isinstance(expert, CallersClassifier):
                expert.check(self.whole)

    def _terms(self, mixed: AnyArray) -> list[Term]:
        own = log_term(mixed, 0.5 if self.hints else 1.1, 0.5)
        return [*intercepts(mixed.shape[1]), own, *self.hints]

    def __call__(self, distinct: Distinct, known: Known, seed: int) -> Guidance:
        """Predict the rows, which the class encodes as `distinct`. The seed is under 2⁶⁴."""
        n_classes = len(self.H.classes)
        even = np.broadcast_to(np.float32(1) / n_classes, (len(self.rows), n_classes))
        if not len(known.rows):
            return Guidance.of(Calibration(self._terms(even), *known[:2]), trust=bool(self.hints))

        # 1
        view = View(self.whole, distinct, self._binned)
        opinions = []
        with ProgressBar(len(self.experts), "model") as bar:
            for expert in self.experts:
                if opinion := expert(view, known, seed):
                    opinions.append(opinion)
                bar.update()
        n_main = len(opinions)
        opinions.append(frequencies(n_classes, view, known))
        opinions.append(own_minimisers(self.H, self.costs, view, known))
        predictors = [opinion.predict for opinion in opinions]
        shares = [normalised(opinion.shares) for opinion in opinions]
        del opinions

        # 2. The roots of the importance weights correct some of the bias, and add little noise.
        likelihoods = np.array([_likelihoods(each, known) for each in shares]).T
        importance = np.sqrt(known.weights)
        importance /= importance.mean()
        prior = np.array([_PRIOR_LABELS / max(n_main, 1)] * n_main + [1, 1])
        weights = _stacking_weights(likelihoods, importance, prior)
        mixed = weighted_sum(weights, shares)
        trust = float(weights[:n_main].sum())

        # 3
        calibration = Calibration(self._terms(mixed), *known[:2])
        coefficients = calibration.coefficients()
        calibrated = combined(coefficients, calibration.terms)

        def predict(rows: Rows, encoded: AnyArray) -> tuple[AnyArray, AnyArray]:
            new = View(rows, Distinct(encoded, np.arange(len(rows))), self._bins(rows, encoded))
            mixed = weighted_sum(weights, (normalised(each(new)) for each in predictors))
            calibrated = combined(coefficients, self._terms(mixed))
            if not n_main:
                return np.full_like(mixed, 1 / n_classes), calibrated
            return mixed if self.costs.plain else calibrated, calibrated

        if not (n_main or self.hints):
            return Guidance(even, even, calibrated, calibration, predict=predict)
        if self.hints:
            mixed = calibrated
            trust = max(trust, _HINTS_TRUST)
        skill = _skill(_likelihoods(mixed, known), likelihoods[:, n_main], known.weights)

        # 4
        if self.costs.plain:
            # A good guide's doubts move the minimiser more than its errors do.
            power = _sharpness(mixed[known.rows], known.labels, importance) ** (1 + trust)
            relative = (mixed / reduce(np.maximum, mixed.T)[:, None]) ** power
            # Faint labels are dropped, since each would cost the oracle a whole row.
            soft = normalised(relative * (relative >= _FAINT))
        else:
            # Under costs a small probability can decide, and there an average is far too timid.
            soft = mixed = calibrated
        soft = skill * soft + (1 - skill) * even
        return Guidance(mixed, soft, calibrated, calibration, skill, skill * trust, predict)
