"""A distribution of labelled rows, with the true error of any hypothesis on a grid."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from math import nan, prod
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import ClassTooLargeError, Grid, GridClass, GridHypothesis, Hypothesis
from hypothesis_classes._data import Labels, OrderedColumn
from hypothesis_classes._driver import CostMapping, Costs
from hypothesis_classes._support import (
    FloatArray,
    IntArray,
    real_number,
    require_memory,
    whole_number,
)

from .._support import seeds
from ._axis import Axis

_MOST_CELLS = 2**24


def _checked_cuts(cuts: Iterable[Iterable[float]]) -> tuple[tuple[float, ...], ...]:
    if not isinstance(cuts, Iterable):
        raise TypeError(f"cuts must hold one sequence per column, got {cuts!r}")
    columns = tuple(tuple(OrderedColumn.checked(c, str(j)).thresholds) for j, c in enumerate(cuts))
    if not columns or not all(0 < cut < 1 for column in columns for cut in column):
        raise ValueError(f"cuts must lie strictly between 0 and 1, on some column; got {columns}")
    return columns


def _checked_labels(labels: Any) -> Any:
    """Nested lists of labels as nested tuples, which cannot change."""
    if isinstance(labels, list):
        return tuple(map(_checked_labels, labels))
    return None if labels is None else whole_number("each of labels", labels, 0, 2**16)


class _Cells(NamedTuple):
    """Boxes on which a hypothesis and the true label are both constant.

    `points` has one row from each. `margins` is the probability that a row falls in the cell and
    is given the true label by design, not by chance, which is what a wrong prediction there adds
    to the error. `volumes` is the probability that it falls there at all.
    """

    points: FloatArray
    truth: IntArray
    margins: FloatArray
    volumes: FloatArray

    def label_masses(self, n_classes: int) -> FloatArray:
        """The probability of a row in each cell with each label."""
        require_memory(16 * len(self.truth) * n_classes, "costs on this grid", "use fewer bins")
        by_chance = np.maximum(self.volumes - self.margins, 0) / n_classes
        masses = by_chance[:, None].repeat(n_classes, axis=1)
        masses[np.arange(len(masses)), self.truth] += self.margins
        return masses


@dataclass(frozen=True)
class Problem:
    """Rows uniform on the unit cube, whose true label is constant on boxes.

    A label is the true one with a probability called the margin, and is otherwise drawn evenly
    from all the possible labels. `best`, and `error` for a model with a grid, work cell by cell,
    and raise `ClassTooLargeError` beyond 2**24 cells.

    Parameters
    ----------
    cuts : sequence of sequences of float
        For each column, increasing values strictly between 0 and 1. A cut belongs to the box
        below it.
    labels : array of int or None, of shape (cuts of column 0 + 1, cuts of column 1 + 1, ...)
        The true label of each box, or None for a box of pure noise, where the margin is 0. The
        possible labels are 0 up to the greatest of them.
    noise : float, default 0
        The probability of a wrong label; with `alpha`, that farthest from the cuts.
    alpha : float, default 1
        The Tsybakov exponent, above 0 and at most 1. The margin is multiplied, in each column, by
        ``(distance to the nearest cut / greatest such distance) ** (1 / alpha - 1)``, so moving a
        cut by t costs an excess error of order ``t ** (1 / alpha)``.

    Examples
    --------
    >>> from hypothesis_classes import Stumps
    >>> problem = Problem([[0.3]], [0, 1], noise=0.1)
    >>> best = problem.best(Stumps(problem.grid(bins=4), problem.classes))
    >>> print(best)
    if x <= 0.25 then 0 else 1
    >>> round(problem.error(best), 12)
    0.14
    """

    cuts: Sequence[Sequence[float]]
    labels: Any
    _: KW_ONLY
    noise: float = 0
    alpha: float = 1

    def __post_init__(self) -> None:
        cuts = _checked_cuts(self.cuts)
        labels = np.array(self.labels, object)
        shape = tuple(len(column) + 1 for column in cuts)
        if labels.shape != shape:
            raise ValueError(f"labels must have shape {shape}, got {labels.shape}")
        vars(self).update(  # the fields are frozen
            cuts=cuts,
            labels=_checked_labels(labels.tolist()),
            noise=real_number("noise", self.noise, 1, zero=True),
            alpha=real_number("alpha", self.alpha, 1),
        )
        if self._top_margin <= 0:
            raise ValueError(
                f"noise must be below {1 - 1 / len(self.classes):.3g}, where labels become "
                f"pure chance; got {self.noise}"
            )

    @property
    def classes(self) -> tuple[int, ...]:
        """The labels that rows can have."""
        return tuple(range(int(np.nanmax(self._box_labels, initial=1)) + 1))

    @property
    def bayes_error(self) -> float:
        """The error of the Bayes classifier, which predicts the true label. No model errs less."""
        cells = self._cells([()] * len(self.cuts))
        # Fading and pure noise take this much from the top margin, and leave it to chance.
        lost = float((self._top_margin * cells.volumes - cells.margins).sum())
        return self.noise + lost * (1 - 1 / len(self.classes))

    @property
    def _box_labels(self) -> FloatArray:
        """`labels` in a flat array, with NaN for pure noise."""
        return np.array(self.labels, float).ravel()

    @property
    def _axes(self) -> list[Axis]:
        return [Axis(cuts, 1 / self.alpha - 1 if cuts else 0) for cuts in self.cuts]

    @property
    def _top_margin(self) -> float:
        """The margin farthest from the cuts, where ``noise = (1 − margin)·(1 − 1 / classes)``."""
        return 1 - self.noise / (1 - 1 / len(self.classes))

    def grid(self, bins: int = 1024) -> Grid:
        """An even grid on columns named ``x``, or ``x0``, ``x1``, ... if there are several.

        Parameters
        ----------
        bins : int, default 1024
            Bins per column.

        Returns
        -------
        Grid
        """
        bins = whole_number("bins", bins, 1, _MOST_CELLS)
        width = len(self.cuts)
        names = ["x"] if width == 1 else [f"x{column}" for column in range(width)]
        column = OrderedColumn(np.arange(1, bins) / bins)
        return Grid._from_columns([column] * width, tuple(names))

    def _truth(self, X: FloatArray) -> tuple[IntArray, FloatArray]:
        """Each row's true label, and its margin before fading. In pure noise both are 0."""
        box = np.zeros(len(X), np.int64)
        for cuts, column in zip(self.cuts, X.T, strict=True):
            box *= len(cuts) + 1
            for cut in cuts:  # for a few cuts, far quicker than a binary search
                box += column > cut
        labels = self._box_labels
        margins = self._top_margin * np.isfinite(labels)
        return np.nan_to_num(labels).astype(np.int64)[box], margins[box]

    def _draw(self, generator: np.random.Generator, rows: int) -> tuple[FloatArray, IntArray]:
        # One row of draws per row of data, so that the size of a block changes nothing.
        draws = generator.random((rows, len(self.cuts) + 1))
        X = np.ascontiguousarray(draws[:, :-1])
        y, margin = self._truth(X)
        margin *= prod(map(Axis.margin, self._axes, X.T))
        # The last draw moves the label on by 1, 2, ... classes, each with this probability.
        n_classes = len(self.classes)
        per_wrong_label = (1 - margin) / n_classes
        for step in range(1, n_classes):
            y += draws[:, -1] < step * per_wrong_label
        y -= n_classes * (y >= n_classes)
        return X, y

    def sample(self, rows: int, seed: int = 0) -> tuple[FloatArray, IntArray]:
        """The first rows of a seed's stream.

        Parameters
        ----------
        rows : int
        seed : int, default 0
            The rows are independent of ``default_rng(seed)``, and of the coins of a learner with
            the same seed.

        Returns
        -------
        X : ndarray of shape (rows, columns)
        y : ndarray of int, of shape (rows,)
        """
        rows = whole_number("rows", rows, 0)
        require_memory(16 * rows * (len(self.cuts) + 1), f"{rows:,} rows", "stream them in blocks")
        # In blocks, the draws and margins take next to no memory. No rows would give no block.
        X, y = map(np.concatenate, zip(*self.blocks(rows or 1, seed), strict=True))
        return X[:rows], y[:rows]

    def blocks(
        self, rows: int, seed: int = 0, *, block_rows: int = 2**15
    ) -> Iterator[tuple[FloatArray, IntArray]]:
        """The same rows as `sample`, a block at a time and in constant memory.

        Parameters
        ----------
        rows : int
        seed : int, default 0
        block_rows : int, default 32768
            The most rows in a block.

        Returns
        -------
        iterator of (X, y)
        """
        rows = whole_number("rows", rows, 0)
        size = whole_number("block_rows", block_rows, 1)
        generator = seeds.generator(seed, seeds.PROBLEM_ROWS)
        return (self._draw(generator, min(size, rows - start)) for start in range(0, rows, size))

    def _cells(self, thresholds: Sequence[Any]) -> _Cells:
        """The cells of a grid, cut again by the problem's own cuts."""
        if len(thresholds) != len(self.cuts):
            raise ValueError(
                f"the grid has {len(thresholds)} columns, but the problem has {len(self.cuts)}"
            )
        edges = list(map(Axis.edges, self._axes, thresholds))
        n_cells = prod(len(each) - 1 for each in edges)
        if n_cells > _MOST_CELLS:
            raise ClassTooLargeError(
                f"the grid cuts the input into {n_cells:,} cells, over the limit of "
                f"{_MOST_CELLS:,} for a closed form: use fewer bins"
            )
        # A cell's upper corner lies inside it, because tests are ``x <= t``.
        corners = np.meshgrid(*(each[1:] for each in edges), indexing="ij", copy=False)
        points = np.stack(corners, axis=-1).reshape(n_cells, -1)
        truth, margins = self._truth(points)
        margins *= _products(map(Axis.masses, self._axes, edges))
        return _Cells(points, truth, margins, _products(map(np.diff, edges)))

    def _true_cost(
        self, hypothesis: Any, grid: Grid | None, costs: CostMapping | None
    ) -> tuple[float, float]:
        """The expected cost on a row, and its excess over the least that any model reaches."""
        cells = self._cells(_thresholds_of(hypothesis, grid))
        prices = Costs(Labels(self.classes), costs)
        predicted = prices.labels.encode(hypothesis.predict(cells.points), "the predictions")
        if prices.plain:
            excess = float(cells.margins[predicted != cells.truth].sum())
            return self.bayes_error + excess, excess
        expected = cells.label_masses(len(self.classes)) @ prices.matrix
        paid = expected[np.arange(len(predicted)), predicted]
        # Where the margin fades, the cheapest prediction can change inside a cell.
        excess = float((paid - expected.min(axis=1)).sum()) if self.alpha == 1 else nan
        return float(paid.sum()), excess

    def excess_error(
        self, hypothesis: Any, grid: Grid | None = None, *, costs: CostMapping | None = None
    ) -> float:
        """A hypothesis's true error less `bayes_error`, in closed form.

        Parameters
        ----------
        hypothesis : a hypothesis on a grid, or with `grid` any model with ``predict(X)``
        grid : Grid, optional
            A grid on whose cells the model is constant.
        costs : mapping, optional
            As in `minimize`. The result is then the expected cost of a row less the least that
            any model reaches; NaN if `alpha` is below 1.

        Returns
        -------
        float
        """
        return self._true_cost(hypothesis, grid, costs)[1]

    def error(
        self, hypothesis: Any, grid: Grid | None = None, *, costs: CostMapping | None = None
    ) -> float:
        """The probability that a hypothesis gets a new row wrong, in closed form.

        Parameters
        ----------
        hypothesis, grid
            As for `excess_error`.
        costs : mapping, optional
            As in `minimize`. The result is then the expected cost of a row.

        Returns
        -------
        float
        """
        return self._true_cost(hypothesis, grid, costs)[0]

    def best(self, H: GridClass, *, costs: CostMapping | None = None) -> Hypothesis:
        """h*, the hypothesis in a class with the least true error.

        It is the exact minimiser over the grid's cells, each weighted by its closed-form cost.

        Parameters
        ----------
        H : an exact class on a grid
        costs : mapping, optional
            As in `minimize`, for the hypothesis with the least expected cost.

        Returns
        -------
        Hypothesis
        """
        if not isinstance(H, GridClass) or not H.exact:
            raise TypeError(f"H must be an exact class on a grid, got {type(H).__name__}")
        if set(H.classes) != set(self.classes):
            raise ValueError(f"H has the classes {H.classes}, but the problem has {self.classes}")
        cells = self._cells(H.grid.thresholds)
        if Costs(H.labels, costs).plain:
            solution = H.minimize(cells.points, cells.truth, cells.margins)
        else:
            masses = cells.label_masses(len(self.classes))
            at, labels = masses.nonzero()
            solution = H.minimize(cells.points[at], labels, masses[at, labels], costs=costs)
        assert solution
        return solution.hypothesis


def _products(factors: Iterable[FloatArray]) -> FloatArray:
    """For each cell, the product of its factors along the columns."""
    return np.ravel(reduce(np.multiply.outer, factors))


def _thresholds_of(hypothesis: Any, grid: Grid | None) -> Sequence[Any]:
    """Thresholds between which a hypothesis is constant."""
    if not isinstance(grid, Grid | None):
        raise TypeError(f"grid must be a Grid, got {type(grid).__name__}")
    if isinstance(hypothesis, GridHypothesis):
        return hypothesis._thresholds_read()
    if grid is not None and hasattr(hypothesis, "predict"):
        return grid.thresholds
    raise TypeError(
        "hypothesis must come from a class on a grid, or have predict(X) and come "
        f"with a grid on whose cells it is constant; got {type(hypothesis).__name__}"
    )
