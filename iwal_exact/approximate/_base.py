"""What the inexact stand-ins share: a kept sample, integer losses, and a safe gap."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from hypothesis_classes import Grid, Hypothesis, HypothesisClass, Optimum, Oracle, Stumps, Trees
from hypothesis_classes._data import Layout, Rows, TableArray, as_given, read_sample
from hypothesis_classes._driver import Comparison, RawSample, Weighted
from hypothesis_classes._support import AnyArray, Codes, FloatArray, IntArray

from .._stream.algorithm.stream import WEIGHT_UNIT
from .._support.fingerprint import fingerprint
from .._support.oracle_functions import Forbid


@dataclass(frozen=True)
class Columns:
    """How encoded rows reach a model: as a grid's tests, or as the caller gave them."""

    grid: Grid | None
    layout: Layout

    def table(self, encoded: AnyArray) -> Any:
        """A fresh table, which the model may keep or change."""
        if self.grid is not None:
            return self.grid.passes(encoded).astype(np.float32)
        return as_given(encoded, self.layout)


@dataclass(frozen=True, eq=False)
class Guess(Hypothesis):
    """A hypothesis that is not proven optimal. Two are equal if their fitted models are."""

    owner: "Approximate"
    columns: Columns

    def __eq__(self, other: object) -> bool:
        try:
            return self is other or (
                type(other) is type(self) and self._digest() == other._digest()
            )
        except TypeError:  # a model that cannot be looked into is equal only to itself
            return False

    def __hash__(self) -> int:
        return hash((type(self), self.owner.labels))

    def _digest(self) -> str:
        own = {key: value for key, value in vars(self).items() if key not in ("owner", "columns")}
        return fingerprint((self.owner.classes, self.columns.grid, own), "the hypothesis")

    def inside(self, H: HypothesisClass) -> bool:
        """Whether this is known to predict as a hypothesis of `H` does. False is always safe."""
        return False

    def predict(self, X: Any) -> AnyArray:
        blocks = self.owner._blocks(self.columns.layout.read(X))
        return self._predict_blocks(map(self.owner._encode, blocks), self.owner.labels)


@dataclass(frozen=True, eq=False)
class Always(Guess):
    """A constant, for a sample that is empty or has one label."""

    label: int

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return np.full(len(rows), self.label)

    def inside(self, H: HypothesisClass) -> bool:
        return isinstance(H, Stumps | Trees)

    def __str__(self) -> str:
        return f"always {self.owner.classes[self.label]!r} (inexact)"


class ApproximateOracle(Oracle):
    """Keeps the sample, refits after it changes, and scores every answer in integers."""

    def __init__(self, owner: "Approximate"):
        self.owner = owner
        self.unit = float(WEIGHT_UNIT)  # what a model is given for an integer weight of 1
        self.columns = Columns(owner.grid, owner._layout)
        self.kept = RawSample()
        self._best: Optimum | None = Optimum(self.always(0), 0)  # None when it is out of date
        self._counts = {"failed_challengers": 0, "negative_gaps": 0}

    @abstractmethod
    def fit(self) -> Hypothesis:
        """A good hypothesis for the sample, which is not empty."""

    @abstractmethod
    def challenge(self, row: AnyArray, label: int) -> Optimum | None:
        """One that avoids `label` at `row`, for a sample that is not empty; None on failure."""

    def _count_in(self, unit: Fraction) -> None:
        self.unit = float(unit)

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        self.add_many(row[None], np.array([label]), np.array([weight]))

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        if not len(rows):
            return
        if not self.kept.age and isinstance(rows, TableArray):
            self.columns = Columns(None, rows.layout)
        self.kept.add(rows, labels, weights)
        self._best = None

    @property
    def sample(self) -> Weighted:
        return self.kept.since(0)

    @property
    def float_weights(self) -> FloatArray:
        return self.sample.weights * np.float64(self.unit)

    def always(self, label: int) -> Always:
        return Always(self.owner, self.columns, label)

    def scored(self, hypothesis: Hypothesis) -> Optimum:
        return Optimum(hypothesis, self.kept.loss(hypothesis))

    def if_avoids(self, hypothesis: Hypothesis, row: AnyArray, label: int) -> Optimum | None:
        """The hypothesis with its loss, unless it gives the row that label."""
        return None if hypothesis.predict_row(row) == label else self.scored(hypothesis)

    def best(self) -> Optimum:
        if self._best is None:
            self._best = self.scored(self.fit())
        return self._best

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum | None:
        if not self.kept.age:
            return Optimum(self.always(int(label == 0)), 0)
        return self.challenge(row, label)

    def compare(self, row: AnyArray) -> Comparison:
        # Failing to find a challenger proves nothing about the row, so it must not be skipped.
        best, rival, gap = super().compare(row)
        self._counts["failed_challengers"] += rival is None
        self._counts["negative_gaps"] += gap < 0
        return best, rival, 0 if rival is None else max(gap, 0)

    def counts(self) -> dict[str, int]:
        return dict(self._counts)


class Approximate(HypothesisClass):
    """The base of the inexact stand-ins.

    It has no `size`, members or `minimize`, since those would promise exactness; so
    `IWAL.certified` refuses it too. Call it instead, as `audit` does.

    A negative gap, or a failure to disagree, gives the query rule's greatest P, and the learner's
    `solver_counts` counts both. With costs, a stand-in is fitted to copies of the rows whose
    weights carry those costs.

    Parameters
    ----------
    classes : sequence
        Two or more distinct labels.
    grid : Grid, optional
        If given, models see ``grid.transform(X)`` in place of `X`.
    """

    exact = False

    def __init__(self, classes: Iterable[Any], *, grid: Grid | None = None):
        if not isinstance(grid, Grid | None):
            raise TypeError(f"grid must be a Grid or None, got {type(grid).__name__}")
        super().__init__(classes)
        self.grid = grid

    @property
    def size(self) -> int:
        """Raise TypeError."""
        raise TypeError(
            f"{type(self).__name__} is inexact, so it has no size, and the guarantees for a "
            "finite class do not hold for it"
        )

    def __iter__(self) -> Iterator[Hypothesis]:
        raise TypeError(f"{type(self).__name__} is inexact, so it has no list of members")

    def minimize(self, *_sample: Any, **_options: Any) -> NoReturn:
        """Raise TypeError."""
        raise TypeError(
            f"{type(self).__name__} is inexact, so it has no proven minimiser; for its best "
            "guess, call it: H(X, y, weights, forbid)"
        )

    @abstractmethod
    def oracle(self) -> ApproximateOracle:
        """Open an oracle with an empty sample."""

    def __call__(
        self, X: Any, y: Any, weights: Any = None, forbid: Forbid = None
    ) -> Hypothesis | None:
        """Fit one weighted sample, with no proof that the answer is the best.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows
        y : sequence of shape (rows,)
        weights : sequence of shape (rows,), optional
        forbid : (row, label), optional
            Try not to predict `label` at `row`.

        Returns
        -------
        Hypothesis or None
            None if the attempt to meet `forbid` failed.
        """
        rows, labels, scaled = read_sample(self._layout, self.labels, X, y, weights)
        counted = scaled.integers > 0
        oracle = self.oracle()
        oracle._count_in(scaled.unit)
        oracle.add_many(self._encode(rows)[counted], labels[counted], scaled.integers[counted])
        return self._answer(oracle, forbid, rows)

    def _answer(self, oracle: ApproximateOracle, forbid: Forbid, rows: Rows) -> Hypothesis | None:
        if forbid is None:
            return oracle.best().hypothesis
        found = oracle.best_avoiding(*self._constraint(forbid, rows))
        return found.hypothesis if found else None

    @property
    def _layout(self) -> Layout:
        return Layout() if self.grid is None else self.grid._layout

    def _blocks(self, rows: Rows) -> Iterator[Rows]:
        return rows.blocks(1 if self.grid is None else len(self.grid))

    def _encode(self, rows: Rows) -> AnyArray:
        if self.grid is not None:
            return self.grid._encode(rows)
        return TableArray.of(rows)
