"""Vowpal Wabbit's own active learning, recorded as a log."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hypothesis_classes._data import Labels, Layout
from hypothesis_classes._support import (
    AnyArray,
    BoolArray,
    FloatArray,
    one_per_row,
    real_number,
    require,
    whole_number,
)

from ._input import (
    LARGEST_FLOAT32,
    SIMULATION,
    Arguments,
    Features,
    checked_arguments,
    degree_of,
    start,
)


@dataclass(frozen=True, eq=False)
class Simulation:
    """Vowpal Wabbit's log and its final model.

    Attributes
    ----------
    y : ndarray of shape (rows,)
        The label where it queried, and None elsewhere.
    weight : ndarray of float, of shape (rows,)
        The importance weight that it trained with; 0 where it did not query.
    version : str
        Vowpal Wabbit's version.
    arguments : tuple of str
        Everything that it was started with.
    exact : bool
        Always False.
    """

    y: AnyArray
    weight: FloatArray
    version: str
    arguments: tuple[str, ...]
    _workspace: Any
    _features: Features
    _labels: Labels
    exact: bool = False

    @property
    def queried(self) -> BoolArray:
        """Which rows it asked about."""
        return self.weight > 0

    @property
    def n_labels(self) -> int:
        """How many labels it used."""
        return int(self.queried.sum())

    def predict(self, X: Any) -> AnyArray:
        """Predict a label for each row of an array, a DataFrame or a list of rows."""
        lines = self._features.lines(self._features.layout.read(X), learning=False)
        scores = np.array([self._workspace.predict(line) for line, _ in lines])
        return self._labels.decode((scores > 0).astype(int))

    def __repr__(self) -> str:
        return f"Simulation(version={self.version!r}, arguments={self.arguments}, exact=False)"

    def __str__(self) -> str:
        return (
            f"Vowpal Wabbit {self.version} (inexact) asked for {self.n_labels:,} labels in "
            f"{len(self.weight):,} rows, with weights that sum to {self.weight.sum():,.1f}"
        )


def simulate(
    X: Any,
    y: Any,
    classes: Iterable[Any],
    *,
    mellowness: float = 0.01,
    seed: int = 0,
    arguments: Arguments = (),
) -> Simulation:
    """Stream labelled rows through ``vw --active --simulation --no_daemon``.

    Parameters
    ----------
    X : array of shape (rows, columns), DataFrame, or list of rows
        Numbers are features as they are, each category is an indicator, and missing cells are
        left out. Numbers that would overflow its 32-bit floats are refused: from about 1e18,
        or the square or cube root of that with interactions. It learns poorly from numbers
        below about 1e-19.
    y : sequence of shape (rows,)
    classes : sequence
        The two labels.
    mellowness : float, default 0.01
        Its counterpart of c0: lower asks for fewer labels.
    seed : int, default 0
        Fixes its own coins, which are not ours.
    arguments : str or sequence of str, optional
        Options that shape the model, such as ``"--loss_function logistic -q xx"``; the features'
        namespace is ``x``. Any option that could open a socket or a file is refused.
        ``--min_prediction`` and ``--max_prediction`` must come together, on either side of 0,
        since it leaves a missing bound at 0, where the label changes.

    Returns
    -------
    Simulation
    """
    labels = Labels(classes)
    rows = Layout().read(X)
    if len(labels) != 2:
        raise ValueError(f"classes must hold two labels for Vowpal Wabbit, got {labels!r}")
    indices = labels.encode(y)
    one_per_row(indices, rows)
    command = (
        *SIMULATION,
        f"--mellowness={real_number('mellowness', mellowness, LARGEST_FLOAT32)!r}",
        f"--random_seed={whole_number('seed', seed, 0, 2**63 - 1)}",
        *checked_arguments(arguments),
    )
    workspace = start(command)
    features = Features(Layout().following(rows), degree_of(command))
    weights = np.zeros(len(rows))
    squared_gradients = 0.0
    for position, (line, peak) in enumerate(features.lines(rows, learning=True)):
        example = workspace.parse(f"{2 * indices[position] - 1} {line}")
        workspace.learn(example)
        weights[position] = example.get_simplelabel_weight()
        # Its step sizes come from a 32-bit sum of these, and are 0 for good once that overflows.
        squared_gradients += 4 * example.get_loss() * peak ** (2 * features.degree)
        workspace.finish_example(example)
        if not squared_gradients <= LARGEST_FLOAT32:
            raise ValueError(
                f"by row {position}, the squared gradients overflow Vowpal Wabbit's 32-bit "
                "floats; scale the columns down"
            )
    logged = np.where(weights > 0, labels.decode(indices), None)  # type: ignore[call-overload]
    version = require("vowpalwabbit", "vw").__version__
    return Simulation(logged, weights, version, command, workspace, features, labels)
