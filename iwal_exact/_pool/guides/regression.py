"""Ridge logistic regression on the features, with each labelled row left out of its own fit."""

from statistics import NormalDist

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray

from ..ledger import Known
from .features import Features

_RIDGE, _INTERCEPT_RIDGE = 0.7, 0.1
_RAREST_CATEGORY = 0.005
_MOST_TERMS = 256
_MOST_NEWTON_STEPS = 9


def _terms(codes: AnyArray, ordered: bool) -> FloatArray:
    """A column's centred terms at each code: its normal score, or one for each common category."""
    shares = np.bincount(codes) / len(codes)
    if not ordered:
        common = np.flatnonzero(shares >= _RAREST_CATEGORY)
        return np.asarray((np.arange(len(shares))[:, None] == common) - shares[common])
    ranks = (np.cumsum(shares) - shares / 2).clip(1e-4, 1 - 1e-4)
    scores = np.array(list(map(NormalDist().inv_cdf, ranks)))
    scores -= shares @ scores
    return np.asarray(scores[:, None] / np.sqrt(shares @ scores**2))


def _sigmoid(logits: AnyArray) -> AnyArray:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-20, 20))))


def _fit(design: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The coefficients, and each row's logit after one Newton step away from that row."""
    ridge = np.append(np.full(design.shape[1] - 1, _RIDGE), _INTERCEPT_RIDGE)
    coefficients = np.zeros(design.shape[1])
    for _ in range(_MOST_NEWTON_STEPS):
        chance = _sigmoid(design @ coefficients)
        curvature = chance * (1 - chance)
        hessian = (design.T * curvature) @ design + np.diag(ridge)
        step = np.linalg.solve(hessian, design.T @ (target - chance) - ridge * coefficients)
        coefficients += step
        if np.abs(step).max() < 0.05:
            break
    logits = design @ coefficients
    leverage = ((design @ np.linalg.inv(hessian)) * design).sum(axis=1)
    shift = leverage * (_sigmoid(logits) - target) / np.maximum(1 - leverage * curvature, 0.02)
    return coefficients, logits + shift


class Regression:
    """One regression for each label against the rest, on as many columns as stay quick."""

    def __init__(self, features: Features, n_classes: int) -> None:
        self._n_rows, self._n_classes = features.codes.shape[1], n_classes
        self._columns: list[tuple[AnyArray, FloatArray]] = []
        room = _MOST_TERMS
        for codes, ordered in zip(*features, strict=True):
            if room and (terms := _terms(codes, ordered)[:, :room]).size:
                self._columns.append((codes, terms))
                room -= terms.shape[1]

    def __call__(self, known: Known) -> AnyArray:
        parts = [terms[codes[known.rows]] for codes, terms in self._columns]
        design = np.column_stack([*parts, np.ones(len(known.rows))])
        logits = np.full((self._n_classes, self._n_rows), -9, np.float32)
        binary = self._n_classes == 2
        for label in [0] if binary else np.unique(known.labels).tolist():
            coefficients, left_out = _fit(design, 1.0 * (known.labels == label))
            logits[label], start = coefficients[-1], 0
            for codes, terms in self._columns:
                effects = terms @ coefficients[start : start + terms.shape[1]]
                logits[label] += effects.astype(np.float32).take(codes)
                start += terms.shape[1]
            logits[label, known.rows] = left_out
        if binary:
            logits[1] = -logits[0]
        return _sigmoid(logits).T
