"""The labelled rows that a learner keeps."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hypothesis_classes._data import (
    ColumnTypes,
    Names,
    typed_frame,
)
from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray

from .notebook import ROWS_SHOWN, in_notebook

if TYPE_CHECKING:
    import pandas as pd

_CHARACTERS_SHOWN = 40


def _shortened(cell: Any) -> str:
    text = f"{cell:.6g}" if isinstance(cell, float) else str(cell)
    return text if len(text) <= _CHARACTERS_SHOWN else text[: _CHARACTERS_SHOWN - 1] + "…"


@dataclass(frozen=True, eq=False)
class Sample:
    """A copy of the labelled sample, in the order of the stream or of the pool's table.

    The importance weights make a fixed model's estimated error unbiased. To train another model,
    leave them out: they let a few heavy rows outvote the many near the boundary, and weaken the
    model's penalty. A model that fits the table badly can then do worse than on random labels;
    give such a model the square roots of the weights, scaled to a mean of 1. The sample has more
    hard rows than the table, so an unweighted model's probabilities need not be calibrated, and
    an unweighted error on the sample says little.

    Attributes
    ----------
    k : ndarray of int, of shape (labels,)
        Each row's number in the stream or the table, from 1.
    weight : ndarray of float, of shape (labels,)
        Each row's importance weight; in a stream, exactly as the learner counts it.
    X : ndarray of shape (labels, columns)
        The caller's own values in the class's columns; of objects if their types differ.
    y : ndarray of shape (labels,)
        The caller's own labels.
    id : ndarray of shape (labels,), or None
        The caller's own ids, if any row had one.
    columns : tuple or None
        The names of the columns of `X`, if they have any.
    imputed : ndarray of bool, of shape (labels,)
        Where the query rule gave the label, and nobody was asked.
    """

    k: IntArray
    weight: FloatArray
    X: AnyArray
    y: AnyArray
    id: AnyArray | None = None
    columns: Names | None = None
    _types: ColumnTypes = None
    _imputed: BoolArray | None = None

    @property
    def imputed(self) -> BoolArray:
        """Where the query rule gave the label, and nobody was asked."""
        return np.zeros(len(self), bool) if self._imputed is None else self._imputed

    def __len__(self) -> int:
        return len(self.k)

    def __repr__(self) -> str:
        n_imputed = int(self.imputed.sum())
        imputed = f", {n_imputed:,} of them imputed" if n_imputed else ""
        rows = f"{len(self):,} labelled row{'s' * (len(self) != 1)}"
        return f"Sample({rows}{imputed}; total weight {self.weight.sum():,.1f})"

    def _repr_html_(self) -> str:
        shown = self.to_frame().head(ROWS_SHOWN).map(_shortened).rename(columns=_shortened)
        return in_notebook(shown, self)

    def to_frame(self) -> "pd.DataFrame":
        """The rows' own columns, then ``label``, ``weight`` and any ``id``, indexed by k.

        If some labels were imputed, ``imputed`` marks them.
        A name that one of the rows' columns has already gains a trailing underscore.

        Returns
        -------
        DataFrame
        """
        import pandas as pd

        table = self.X[:, None] if self.X.ndim == 1 else self.X
        names = self.columns or tuple(range(table.shape[1]))
        frame: pd.DataFrame = typed_frame(table, names, self._types)
        frame.index = pd.Index(self.k, name="k")
        added = {"label": self.y, "weight": self.weight, "id": self.id, "imputed": self._imputed}
        for name, values in added.items():
            while name in frame.columns:
                name += "_"
            if values is not None:
                frame[name] = pd.Series(values, frame.index).infer_objects()
        return frame
