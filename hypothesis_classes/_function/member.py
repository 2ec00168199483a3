"""What a solver returned, as a hypothesis."""

import pickle
from collections.abc import Callable, Hashable
from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np

from .._core.hypothesis import GridHypothesis, Hypothesis
from .._data.labels import Labels
from .._data.raw import TableArray, as_given
from .._data.rows import Layout
from .._support.types import AnyArray
from .calls import predicted, snapshot


def _identity(model: Any) -> Hashable:
    """What two models must share to be equal. Their own ``==`` need not give a bool."""
    if isinstance(model, Hypothesis):
        return model
    try:
        return sha256(pickle.dumps(model)).digest()
    except Exception:  # it cannot be looked into, so it is equal only to itself
        return object()


@lru_cache(4)
def _table(cells: bytes, layout: Layout) -> Any:
    """Pickled cells as a table. Many models read the same rows, and a DataFrame is slow to make."""
    return as_given(pickle.loads(cells), layout)


class Solved(Hypothesis):
    """The `model` that a solver returned, and the columns that it was fitted to."""

    def __init__(self, labels: Labels, layout: Layout, model: Any):
        self.labels = labels
        self.layout = layout
        self.model = snapshot(model)
        self._identity = _identity(self.model)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Solved) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        return str(self.model)

    def predict(self, X: Any) -> AnyArray:
        blocks = self.layout.read(X).blocks(1)
        return self._predict_blocks(map(TableArray.of, blocks), self.labels)

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        if not len(rows):  # many models refuse an empty table
            return np.empty(0, np.int32)
        cells = np.asarray(rows)
        if isinstance(self.model, GridHypothesis):  # which reads cells quicker than a DataFrame
            table = self.layout.stored(cells)
        else:
            table = _table(pickle.dumps(cells), self.layout).copy()
        return predicted(self.model, table, self.labels, "solve")


class Unsolved(Solved):
    """The minimiser of an empty sample, which is any hypothesis at all.

    Only the solver can name one, and it needs a row to know the columns. So `solve_on` is called
    with the first row that there is to predict.
    """

    def __init__(self, labels: Labels, solve_on: Callable[[AnyArray], Solved]):
        super().__init__(labels, Layout(), None)
        self._solve_on: Any = solve_on
        self._identity = object()

    def __str__(self) -> str:
        return "any hypothesis" if self.model is None else str(self.model)

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        if self.model is None and len(rows):
            solved = self._solve_on(rows[0])
            self.layout = solved.layout
            self.model = solved.model
            self._solve_on = None  # it holds the sample, which a pickle must not
        return super().predict_encoded(rows)
