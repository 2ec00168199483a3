"""A list of the caller's own functions or fitted models."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.hypothesis import Hypothesis
from .._core.models import is_model, predicted_indices
from .._data.containers import items_of
from .._data.labels import Labels, name_sequence
from .._data.rows import Layout, Rows
from .._support.types import AnyArray, Codes
from .base import Listed


@dataclass(frozen=True, eq=False)
class Member(Hypothesis):
    """The function or fitted `model` at `index` of the list."""

    index: int
    name: str
    model: Any
    labels: Labels
    layout: Layout
    rowwise: bool | None

    def __eq__(self, other: object) -> bool:
        # Most models compare by identity, which a pickled copy does not keep.
        return isinstance(other, Member) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash((self.index, self.name))

    def _key(self) -> tuple[Any, ...]:
        model = self.model
        if hasattr(model, "predict") and not isinstance(model, Hypothesis):
            model = type(model)
        return self.index, self.name, self.labels, model

    def _indices(self, rows: Rows) -> Codes:
        return predicted_indices(self.model, rows, self.labels, str(self), self.rowwise)

    def _input(self, rows: Rows) -> Any:
        # A DataFrame would hide that the rows were named tuples, which the model takes by position.
        return rows if self.layout.names is None else rows.as_table()

    def predict(self, X: Any) -> AnyArray:
        return self.labels.decode(self._indices(self.layout.read(X)))

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return rows[:, self.index]

    def __str__(self) -> str:
        return f"hypothesis {self.index} ({self.name})"


def _name(model: Any) -> str:
    if isinstance(model, Hypothesis):
        return str(model)
    return str(getattr(model, "__name__", type(model).__name__))


class Enumerated(Listed):
    """A class that lists your own functions or fitted models, which must be deterministic.

    If their predictions are already computed, use `Candidates`. Among equal losses the earliest
    in the list wins. ``H[name]`` or ``H[index]`` gives a hypothesis; a name comes before an index.

    Parameters
    ----------
    hypotheses : sequence, or mapping from a name to each
        Objects with ``predict(X)``, functions of a table, or functions of one row. Rows with
        names reach them as a DataFrame, or one by one as a Series. Named tuples reach them as an
        array, unless `columns` is given.
    classes : sequence
        The possible labels: two or more.
    rowwise : bool, optional
        Whether the functions take one row. By default each is tried on a small table first, and
        is called row by row unless it returns a label per row.
    columns : sequence, optional
        The names of the columns that the models expect, in order.

    Examples
    --------
    >>> H = Enumerated({"low": lambda x: x[0] > 1, "high": lambda x: x[0] > 5}, [False, True])
    >>> print(H.minimize([[0], [3], [9]], [False, False, True]).hypothesis)
    hypothesis 1 (high)
    """

    def __init__(
        self,
        hypotheses: Iterable[Any] | Mapping[Any, Any],
        classes: Iterable[Any],
        *,
        rowwise: bool | None = None,
        columns: Sequence[Hashable] | None = None,
    ):
        super().__init__(classes)
        if isinstance(hypotheses, Mapping):
            named = [(str(name), model) for name, model in hypotheses.items()]
        else:
            named = [(_name(model), model) for model in items_of(hypotheses, "hypotheses")]
        if not named:
            raise ValueError("hypotheses is empty")
        self.hypotheses = tuple(model for _, model in named)
        for index, model in enumerate(self.hypotheses):
            if not is_model(model):
                raise TypeError(f"hypotheses[{index}] is not callable and has no predict method")
        self.columns = name_sequence(columns, "columns")
        self._members = tuple(
            Member(index, name, model, self.labels, self._layout, rowwise)
            for index, (name, model) in enumerate(named)
        )

    def __repr__(self) -> str:
        return f"Enumerated({self.size} hypotheses, classes={self.classes!r})"

    def _member(self, index: int) -> Hypothesis:
        return self._members[index]

    @property
    def _names(self) -> Sequence[Hashable]:
        return [member.name for member in self._members]

    def _places_of(self, name: Any) -> list[int]:
        return super()._places_of(str(name))

    @property
    def _layout(self) -> Layout:
        return Layout() if self.columns is None else Layout(len(self.columns), self.columns)

    def _blocks(self, rows: Rows) -> Iterator[Rows]:
        # A model's call has a fixed cost, so blocks stay long even for a long list.
        return rows.blocks(min(self.size, 64))

    def _encode(self, rows: Rows) -> AnyArray:
        return np.stack([member._indices(rows) for member in self._members], axis=1)

    def _check(self, rows: Rows) -> None:
        """Skip the check, which would run every model twice."""

    def _surely_holds(self, model: object) -> bool:
        given = model.model if isinstance(model, Member) else model
        return any(given is listed for listed in self.hypotheses)
