"""Ridge logistic regression on binned cells, with each labelled row left out of its own fit."""

from statistics import NormalDist

import numpy as np

from hypothesis_classes._support import AnyArray, BoolArray, FloatArray

from .experts import Known, Opinion, View
from .features import Binned
from .logistic import posterior_mode

_RIDGE = 0.7
_INTERCEPT_RIDGE = 0.1
_RAREST_CATEGORY = 0.005  # the share of the rows under which a category gets no term
_MOST_TERMS = 256
_UNSEEN = -9  # the logit of a label that has not come yet


def _terms(codes: AnyArray, ordered: bool) -> FloatArray:
    """A column's centred terms at each code: its normal score, or dummies for common categories.

    One more line stands for the higher codes, which new rows may have.
    """
    shares = np.append(np.bincount(codes), 0) / len(codes)
    if not ordered:
        common = np.flatnonzero(shares >= _RAREST_CATEGORY)
        return (np.arange(len(shares))[:, None] == common) - shares[common]  # type: ignore[no-any-return]
    ranks = (shares.cumsum() - shares / 2).clip(1e-4, 1 - 1e-4)
    scores = np.array(list(map(NormalDist().inv_cdf, ranks)))
    scores -= shares @ scores
    return scores[:, None] / np.sqrt(shares @ scores**2)  # type: ignore[no-any-return]


def _sigmoid(logits: AnyArray) -> AnyArray:
    return 1 / (1 + np.exp(-logits.clip(-20, 20)))  # type: ignore[no-any-return]


def _fit(design: FloatArray, target: BoolArray) -> tuple[FloatArray, FloatArray]:
    """The coefficients, and each row's leave-one-out logit by Pregibon's one-step approximation."""
    ridge = np.append(np.full(design.shape[1] - 1, _RIDGE), _INTERCEPT_RIDGE)
    two_choices = np.stack([0 * design, design], axis=1)
    coefficients, hessian = posterior_mode(two_choices, 1 * target, 0 * ridge, ridge)
    logits = design @ coefficients
    chances = _sigmoid(logits)
    variances = ((design @ np.linalg.inv(hessian)) * design).sum(axis=1)
    leverages = variances * chances * (1 - chances)
    return coefficients, logits + variances * (chances - target) / np.maximum(1 - leverages, 0.02)


class Regression:
    """One regression for each label against the rest, on as many columns as stay quick."""

    def __init__(self, n_classes: int, features: Binned):
        self._n_classes = n_classes
        self._terms = {}  # by column
        room = _MOST_TERMS
        for index, (codes, ordered) in enumerate(zip(*features, strict=True)):
            if room and np.ptp(codes) and (terms := _terms(codes, ordered)[:, :room]).size:
                self._terms[index] = terms
                room -= terms.shape[1]

    def __call__(self, view: View, known: Known, _seed: int) -> Opinion:
        rows, labels, _ = known
        parts = [terms[view.binned.codes[index, rows]] for index, terms in self._terms.items()]
        design = np.column_stack([*parts, np.ones(len(rows))])
        binary = self._n_classes == 2
        coefficients = np.zeros((1 if binary else self._n_classes, design.shape[1]))
        coefficients[:, -1] = _UNSEEN
        left_out = coefficients @ design.T
        for label in [0] if binary else np.unique(labels):
            coefficients[label], left_out[label] = _fit(design, labels == label)

        # Looking up each column's effect by its code spares a design matrix of all the rows.
        effects = {}
        for index, terms in self._terms.items():
            own, coefficients = np.hsplit(coefficients, terms.shape[1:])
            effects[index] = (own @ terms.T).astype(np.float32)

        def chances(logits: AnyArray) -> AnyArray:
            return _sigmoid(np.vstack([logits, -logits]) if binary else logits).T

        def predict(some: View) -> AnyArray:
            logits = coefficients.astype(np.float32).repeat(len(some.whole), axis=1)  # intercepts
            for index, effect in effects.items():
                logits += effect.take(some.binned.codes[index], axis=1, mode="clip")
            return chances(logits)

        return Opinion.of(predict, view, known, chances(left_out))
