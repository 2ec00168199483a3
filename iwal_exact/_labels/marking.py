"""What both learners need in order to judge a caller's model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import Rows, is_missing
from hypothesis_classes._driver import is_model, predicted_indices
from hypothesis_classes._support import Codes


def marked(
    H: HypothesisClass, model: Any, rows: Rows, name: str, row: Callable[[int], str]
) -> Codes:
    """The label index that a model, a function or a list of predictions gives each row."""
    if is_model(model):
        found = predicted_indices(model, rows.frozen(), H.labels, name)
    elif not hasattr(model, "__len__") or isinstance(model, str):
        raise TypeError(f"{name} must have predict, be a function, or be predictions: {model!r}")
    elif len(model) != len(rows):
        raise ValueError(f"{name} has {len(model)} predictions for {len(rows)} rows")
    else:
        found = H.labels.encode(model, name)

    # Answers that an open-ended list has never heard all share one index.
    unheard = np.flatnonzero(found == len(H.classes))
    if unheard.size and not is_missing(H.labels.classes[len(H.classes)]):
        raise ValueError(
            f"{name} answers {row(unheard[0])} as no listed model does, which cannot be marked: "
            "give its answers a column in Candidates.from_predictions"
        )
    return found


def all_columns(read: Callable[[Any], Rows], X: Any) -> Rows | None:
    """Every column of some rows, if they are named: a model may read more than a class does."""
    try:
        whole = read(X)
    except ValueError:  # columns that the class does not read may share a name
        return None
    return None if whole.names is None else whole
