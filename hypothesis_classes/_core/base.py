"""What every hypothesis class can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from inspect import signature
from typing import Any, NamedTuple

import numpy as np

from .._data.grid import Grid
from .._data.labels import Labels
from .._data.rows import Layout, Rows
from .._data.weights import ScaledWeights, read_sample
from .._support.types import AnyArray, Codes, Fields
from .costs import CostMapping, Costs
from .hypothesis import Constant, GridHypothesis, Hypothesis
from .loss import WeightedRows, total_cost
from .oracle import Oracle, UnprovenError, losses_in


def _brief(number: Fraction) -> str:
    """A fraction itself if it is short, and else its first ten digits."""
    if number.numerator < 10**15 and number.denominator < 1000:
        return str(number)
    return f"{(Decimal(number.numerator) / number.denominator).normalize(Context(10)):g}"


@dataclass(frozen=True)
class Solution:
    """The result of `minimize`: a hypothesis that is proven to have the least loss.

    Attributes
    ----------
    hypothesis : Hypothesis
    loss : Fraction
        Its exact loss, in your own weights and costs, without any `leaf_cost`.
    slack : Fraction
        A proven bound on how far `loss` can be above the optimum. The solvers count in 62-bit
        integers, so it is 0 unless the weights, times the costs, need more bits than that. A
        `leaf_cost` needs depth + 1 bits more.
    """

    hypothesis: Hypothesis
    loss: Fraction
    slack: Fraction

    def __repr__(self) -> str:
        slack = f", slack {_brief(self.slack)}" if self.slack else ""
        return f"{self.hypothesis}\n(loss {_brief(self.loss)}{slack})"


class Problem(NamedTuple):
    """The arguments of `minimize`, encoded, and the rows as they are `counted` by an oracle."""

    rows: AnyArray
    labels: Codes
    weights: ScaledWeights
    costs: Costs
    forbid: tuple[AnyArray, int] | None
    counted: WeightedRows

    def loss(self, member: Hypothesis) -> Fraction:
        """The oracle's weights may be rounded down, so score again in the caller's own."""
        predicted = np.asarray(member.predict_encoded(self.rows))
        return total_cost(self.labels, predicted, self.weights, self.costs)

    def solve(self, oracle: Oracle) -> Solution | None:
        """Fill an empty oracle, and ask it once."""
        counted = self.counted
        oracle.add_many(self.rows.take(counted.positions, 0), counted.labels, counted.weights)
        try:
            with losses_in(counted.unit, counted.offset):
                optimum = oracle.best_avoiding(*self.forbid) if self.forbid else oracle.best()
        except UnprovenError as error:
            if error.best is not None:
                error.loss = self.loss(error.best)
            raise
        if optimum is None:
            return None
        return Solution(optimum.hypothesis, self.loss(optimum.hypothesis), counted.slack)


class HypothesisClass(ABC):
    """A finite, immutable set of hypotheses, in which `minimize` finds the best one exactly.

    Iteration yields the hypotheses lazily, simplest first. Among equal losses the order of the
    rows never decides; each class says what does.

    To write a class, give `size`, iteration and `oracle`, and override `encode` unless the oracle
    takes the cells as they are. Store each argument of the constructor, once, under the
    argument's name.

    Parameters
    ----------
    classes : sequence
        The possible labels: two or more distinct values of any hashable type. A missing value is
        never a label.

    Attributes
    ----------
    exact : bool
        False only for a stand-in, whose oracle may miss the optimum.
    labels
        Converts labels to their indices in `classes` and back.

    Notes
    -----
    **Tables.** Wherever a table ``X`` is taken, it may be an array (masked or structured too), a
    list of rows, or a table of pandas, polars, Arrow or any other library that narwhals reads. A
    lazy frame or a database cursor is read to its end. A sparse matrix is refused. A table with
    one dimension is one column. Labels, weights and ids go with the rows by position, and keep
    their types. A Series whose index has the table's rows in another order is refused.

    **Rows.** A row may be a list, a tuple, a named tuple, a database's row, a dict, a Series or a
    table of one row. It may also be a dataclass, if the class has column names.

    **Columns.** If the class has column names, whatever carries names is matched by them, and
    other columns are ignored. A name that is absent may be spelt in another case, spacing or
    Unicode form. Rows without names are matched by position. If the class has no names, all
    matching is by position, and a dict needs positions as its keys. A learner, though, adopts the
    names of the first table that it sees.

    **Missing values** are ``None``, NaN, ``NaT``, ``pd.NA``, a null, a masked cell, and a key
    that a dict or a Series lacks. A column that any other table lacks is an error.

    **Your own code**, such as a model or an oracle, receives a table with names as a pandas
    DataFrame, whichever library it came from. No value is rounded on the way, and a null is NaN.
    """

    exact = True

    def __init__(self, classes: Iterable[Any]):
        self.labels = Labels(classes)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ and not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} is immutable: cannot change {name}")
        super().__setattr__(name, value)

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in order."""
        return self.labels.classes

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of hypotheses. Two of them may predict alike on every row."""

    @abstractmethod
    def __iter__(self) -> Iterator[Hypothesis]:
        """Lazily yield the `size` hypotheses, simplest first."""

    @abstractmethod
    def oracle(self) -> Oracle:
        """Open an oracle with an empty sample."""

    # The learners and the audits call the members from here to `encode`, and `_arguments`.
    # The underscore keeps them out of the supported interface, and out of a subclass's way.

    @property
    def _layout(self) -> Layout:
        """The columns that rows must have."""
        return Layout()

    def _encode(self, rows: Rows) -> AnyArray:
        """Rows as the oracle takes them: 2-D, and contiguous int32 for a compiled oracle."""
        encoded = np.asarray(self.encode(rows.as_table()))
        if encoded.ndim != 2 or len(encoded) != len(rows):
            raise ValueError(
                f"{type(self).__name__}.encode must return a 2-D array with one row per row of X, "
                f"but gave shape {encoded.shape} for {len(rows)} rows"
            )
        return encoded

    def _predict(self, member: Hypothesis, rows: Rows) -> AnyArray:
        """A member's labels for rows that are read already."""
        return member.predict(rows.as_table() if self._encodes_publicly else rows)

    @property
    def _encodes_publicly(self) -> bool:
        """Whether `encode` defines the encoding, so that the class knows nothing of `Rows`."""
        return type(self)._encode is HypothesisClass._encode

    def _blocks(self, rows: Rows) -> Iterator[Rows]:
        """The rows in pieces small enough to encode."""
        return rows.blocks(self._layout.width or 1)

    def _check(self, rows: Rows) -> None:
        """Raise now what `_encode` would raise on a later block."""
        for block in self._blocks(rows):
            self._encode(block)

    def _check_size(self, n_rows: int, rows: AnyArray | None) -> None:  # noqa: B027
        """Raise `ClassTooLargeError` now if a pool of `n_rows` distinct rows is out of reach.

        The oracle is taken to hold each row under all labels but one, and to be asked for `best`
        and `gaps`. Given the encoded `rows`, a class need not assume that they differ in every
        column.
        """

    def _resolve(self, model: Any) -> Any:
        """The member that a name or an index stands for; anything else as it is."""
        return model

    def _surely_holds(self, model: object) -> bool:
        """Whether a model is plainly a member. False is always a safe answer."""
        return False

    def encode(self, X: Any) -> AnyArray:
        """Encode rows as the oracle takes them.

        A direct subclass may override this. The library then calls it with a pandas DataFrame if
        the columns have names, and else with an array. A row's encoding must not depend on the
        other rows. ``super().encode(X)`` gives the cells of any table as a 2-D array.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows

        Returns
        -------
        ndarray with one row per row of `X`
        """
        rows = self._layout.read(X)
        return rows.values() if self._encodes_publicly else self._encode(rows)

    def minimize(
        self,
        X: Any,
        y: Any,
        weights: Any = None,
        *,
        forbid: tuple[Any, Any] | None = None,
        costs: CostMapping | None = None,
    ) -> Solution | None:
        """Find the hypothesis with the least loss, which is the weighted sum of mistakes or costs.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows
        y : sequence of shape (rows,)
            Each row's label, which must be in `classes`.
        weights : sequence of shape (rows,), optional
            Finite and not negative; 1 by default.
        forbid : (row, label), optional
            Consider only the hypotheses that do not predict `label` at `row`. With the best
            hypothesis's own prediction as `label`, this finds the challenger.
        costs : mapping, optional
            ``{(true label, predicted label): cost}``, finite and not negative. A pair left out
            costs 1, or 0 if the two are equal. A row's cost is multiplied by its weight.

        Returns
        -------
        Solution or None
            None if every hypothesis predicts the forbidden label.

        Raises
        ------
        UnprovenError
            If the class has a time limit, and it passes before the optimum is proven.
        ClassTooLargeError
            If the rows do not fit in memory; or, without a time limit, if the solve is expected
            to take hours and a short trial does not end it.

        Notes
        -----
        Weights and costs are taken at their exact values, which for the float 0.1 has 55 binary
        places. If their products need over 62 bits they are rounded down, and the solution's
        `slack` bounds what that can cost. Integers, `Fraction` and `Decimal` need fewer bits.
        """
        return self._problem(X, y, weights, forbid, costs).solve(self.oracle())

    def _problem(
        self, X: Any, y: Any, weights: Any, forbid: Any, costs: CostMapping | None
    ) -> Problem:
        """Check and encode the arguments of `minimize`."""
        rows, labels, scaled = read_sample(self._layout, self.labels, X, y, weights)
        prices = Costs(self.labels, costs)
        constraint = None if forbid is None else self._constraint(forbid, rows)
        counted = WeightedRows.of(labels, scaled, prices)
        return Problem(self._encode(rows), labels, scaled, prices, constraint, counted)

    def _constraint(self, forbid: Any, rows: Rows) -> tuple[AnyArray, int]:
        if not isinstance(forbid, (tuple, list)) or len(forbid) != 2:
            raise TypeError(f"forbid must be a pair (row, label), got {forbid!r}")
        try:
            row = self._encode(self._layout.following(rows).read_one(forbid[0]))[0]
        except ValueError as error:
            raise ValueError(f"the row in forbid: {error}") from None
        return row, self.labels.index(forbid[1], "unknown label in forbid")

    def _arguments(self) -> Fields:
        """The constructor's arguments, which a checkpoint stores."""
        names = signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments().items())
        return f"{type(self).__name__}({arguments})"


class GridClass(HypothesisClass):
    """A class whose hypotheses are made of a grid's tests.

    Its oracle receives rows of bin indices, to which `Grid.passes` applies the tests.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        Two or more distinct labels.
    """

    def __init__(self, grid: Grid, classes: Iterable[Any]):
        if not isinstance(grid, Grid):
            raise TypeError(
                f"grid must be a Grid, such as Grid.from_data(X); got {type(grid).__name__}"
            )
        super().__init__(classes)
        self.grid = grid

    @property
    def _layout(self) -> Layout:
        return self.grid._layout

    def _encode(self, rows: Rows) -> AnyArray:
        return self.grid._encode(rows)

    def _check(self, rows: Rows) -> None:
        self.grid._check(rows)

    def _surely_holds(self, model: object) -> bool:
        return (
            isinstance(model, GridHypothesis)
            and (model.grid, model.labels) == (self.grid, self.labels)
            and (isinstance(model, Constant) or self._allows(model))
        )

    def _constants(self) -> list[Constant]:
        """The rules that give one label everywhere."""
        return [Constant(self.grid, self.labels, label) for label in range(len(self.classes))]

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        """Whether a hypothesis on this grid is of this class's kind and within its limits."""
        return False


def check_class(H: object, exact: bool = False) -> None:
    """Refuse what is not a hypothesis class and, if `exact`, one that only approximates."""
    if not isinstance(H, HypothesisClass):
        raise TypeError(
            f"H must be an instance of a hypothesis class, such as Trees(...); got {H!r}"
        )
    if exact and not H.exact:
        raise TypeError(f"H must be an exact hypothesis class, but {type(H).__name__} is inexact")
