"""Rows and labels in the forms that a caller's scikit-learn classifier takes."""

from typing import Any

import numpy as np

from hypothesis_classes._data import Labels


def takes_as_classes(labels: Labels) -> bool:
    """Whether scikit-learn takes these labels for classes. If not, models learn their indices."""
    own = labels.decode(np.arange(len(labels)))
    if own.dtype.kind == "f":
        return all(x.is_integer() and abs(x) < 2**53 for x in own.tolist())
    return own.dtype.kind in "biU"


def as_features(table: Any) -> Any:
    """Bare numbers become one feature. Bare texts stay as they are, which suits a vectoriser."""
    return table[:, None] if table.ndim == 1 and table.dtype.kind in "biuf" else table
