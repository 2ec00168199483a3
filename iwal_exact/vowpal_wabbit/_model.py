"""Vowpal Wabbit's online model on the rounded columns, with no coin of its own."""

import os
import weakref
from collections.abc import Sequence
from math import isnan
from tempfile import mkstemp

import numpy as np

from hypothesis_classes import Halfspaces, Hypothesis
from hypothesis_classes._support import Codes, FloatArray

from ._input import Arguments, check_magnitude, checked_arguments, degree_of, start


def linear_arguments(H: Halfspaces, arguments: Arguments) -> tuple[str, ...]:
    """The checked arguments, if they keep Vowpal Wabbit's model inside `H`."""
    if not isinstance(H, Halfspaces):
        raise TypeError(
            f"H must be Halfspaces, such as Halfspaces.from_data(X, classes); got {H!r}"
        )
    width = len(H._lattice.varying)
    if H.max_columns is not None and H.max_columns < width:
        raise ValueError(
            f"Vowpal Wabbit's model reads all {width} columns, but H has max_columns="
            f"{H.max_columns}: pass max_columns=None"
        )
    checked = tuple(checked_arguments(arguments))
    if degree_of(checked) > 1:
        raise ValueError("arguments: with interactions, the model is not linear in H's columns")
    for column, reach in enumerate(np.abs(H.ranges).max(axis=1).tolist()):
        check_magnitude(reach, 2, f"the ranges of H: column {column}")  # learning squares it
    return checked


class OnlineModel:
    """Learns weighted rows in order. Labels are indices, and rows are as `H` encodes them.

    Python sees the estimate of the gap only among the predictions that ``--confidence`` writes, so
    those go to a temporary file.
    """

    def __init__(self, H: Halfspaces, arguments: Sequence[str]):
        self._H = H
        self._written, path = mkstemp(prefix="iwal-exact-")
        # Finalisers run latest first, so the file is closed by both before it is removed.
        weakref.finalize(self, os.unlink, path)
        weakref.finalize(self, os.close, self._written)
        shaping = [word for word in arguments if word != "--direct"]  # which belongs to --active
        self._workspace = start(
            ["--no_daemon", "--quiet", "--confidence", f"--predictions={path}", *shaping]
        )
        weakref.finalize(self, self._workspace.finish)

    def _pass(self, head: str, values: FloatArray, learning: bool = False) -> tuple[float, float]:
        """A row's unclipped score and its confidence."""
        workspace = self._workspace
        features = " ".join(f"n{column}:{value:.9g}" for column, value in enumerate(values))
        example = workspace.parse(f"{head} |x {features}")
        if learning:
            workspace.learn(example)
        else:
            # Confidence reads the example's last prediction, so the first pass supplies one.
            workspace.predict(example)
            workspace.predict(example)
            example.set_test_only(True)  # or it would count towards the decay of the step size
        score = example.get_partial_prediction()
        workspace.finish_example(example)
        return score, float(os.read(self._written, 2**16).split()[-1])

    def learn(self, row: Codes, label: int, weight: float) -> None:
        """Take one step. A weight of 0 only widens the range that predictions are clipped to."""
        self._pass(f"{2 * label - 1} {weight:.9g}", self._H._lattice.decode(row), learning=True)

    def reverting_weight(self, row: Codes, label: int | None = None) -> float:
        """Its estimate of the weight that would flip its prediction, which stands for the gap.

        The step size comes from the gradient at `label`, by default the one not predicted.
        """
        head = "" if label is None else str(2 * label - 1)
        _, weight = self._pass(head, self._H._lattice.decode(row))
        return 0.0 if isnan(weight) else weight

    def member(self) -> Hypothesis:
        """The model as a member of H, read from its scores, which include any regularisation."""
        # The score at the origin, and at a point far along each axis, gives the coefficients.
        reaches = np.abs(self._H.ranges).max(axis=1)
        reaches[reaches == 0] = 1
        intercept, *scores = (
            self._pass("", values)[0] for values in (0 * reaches, *np.diag(reaches))
        )
        return self._H._nearest(((np.array(scores) - intercept) / reaches).tolist(), intercept)
