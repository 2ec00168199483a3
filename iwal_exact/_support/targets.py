"""The estimators' labels, class weights and probabilities, held to scikit-learn's conventions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from hypothesis_classes import Hypothesis
from hypothesis_classes._data import (
    Labels,
    cell_array,
    in_order,
    is_missing,
    label_sequence,
    object_array,
    plain,
    scale_weights,
)
from hypothesis_classes._driver import checked_cost
from hypothesis_classes._support import AnyArray, warn


def _is_boxed(label: Any) -> bool:
    return isinstance(label, (list, tuple, np.ndarray)) and len(label) == 1


class _BadInputError(ValueError, TypeError):
    """scikit-learn raises a ValueError for input of the wrong kind, and the classes a TypeError."""


@contextmanager
def as_value_error() -> Iterator[None]:
    """Make a TypeError a ValueError too."""
    try:
        yield
    except TypeError as error:
        raise _BadInputError(*error.args) from error


@as_value_error()
def checked_labels(y: Any, name: str = "y") -> AnyArray:
    """Labels as `minimize` reads them, held to scikit-learn's conventions."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    labels = label_sequence(y, name)
    nested = labels.dtype == object and len(labels) and all(map(_is_boxed, labels))
    if nested:
        labels = object_array([label[0] for label in labels])
    if nested or len(getattr(y, "shape", ())) == 2:
        warn(
            "A column-vector y was passed when a 1d array was expected; it is flattened",
            DataConversionWarning,
        )
    missing = list(map(is_missing, labels)) if labels.dtype == object else labels != labels
    if np.any(missing):
        raise ValueError(f"{name} has no label at row {np.argmax(missing)}: it is NaN or missing")
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        return np.asarray(y).ravel()
    if labels.dtype == object:
        items = list(map(plain, labels))
        text = isinstance(y, (list, tuple)) and set(map(type, items)) == {str}
        labels = np.array(items) if text else cell_array(items)
    # These checks take longer than a small fit, and find nothing in a few whole numbers or words.
    is_plain = labels.dtype.kind in "biuU" and 2 * len(np.unique(labels)) <= len(labels)
    if labels.dtype != object and not is_plain:
        assert_all_finite(column_or_1d(labels), input_name=name)
        check_classification_targets(labels)
    return labels


def distinct(labels: AnyArray) -> AnyArray:
    """The labels that occur, sorted."""
    return object_array(in_order(set(labels))) if labels.dtype == object else np.unique(labels)


@as_value_error()
def class_weights(
    class_weight: Any, classes: Sequence[Any], y: AnyArray, weights: Any
) -> dict[Any, Any]:
    """The weight of each class, as an exact number; `weights` are those of the rows, or None."""
    if class_weight is None:
        return dict.fromkeys(classes, 1)
    if isinstance(class_weight, str) and class_weight == "balanced":
        indices = Labels(classes).encode(y)
        scaled = scale_weights(weights, len(y))
        totals = [scaled.total(indices == index) for index in range(len(classes))]
        share = sum(totals) / sum(map(bool, totals))
        return {c: total and share / total for c, total in zip(classes, totals, strict=True)}
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, got {class_weight!r}")
    given = {
        plain(label): checked_cost(f"class_weight[{plain(label)!r}]", plain(weight))
        for label, weight in class_weight.items()
    }
    # A fold may lack a class, so an unknown key is a slip only if some class has no weight.
    unknown = given.keys() - set(classes)
    left_out = set(classes) - given.keys()
    if unknown and left_out:
        raise ValueError(
            f"class_weight names {in_order(unknown)}, which y lacks, and not {in_order(left_out)}"
        )
    found = {label: given.get(label, 1) for label in classes}
    if not any(found.values()):
        raise ValueError("class_weight must not be all zero")
    return found


def as_costs(by_class: Mapping[Any, Any], classes: Sequence[Any]) -> dict[Any, Any] | None:
    """The costs under which every mistake on a row costs the weight of its class."""
    weighted = (true for true in classes if by_class.get(true, 1) != 1)
    return {(true, c): by_class[true] for true in weighted for c in classes if c != true} or None


def label_shares(
    member: Hypothesis, rows: AnyArray, true: AnyArray, weights: AnyArray, n_classes: int
) -> AnyArray:
    """Each label's share in each of a member's regions, from some encoded rows.

    A tree's regions are its leaves, which all have rows. Another member's region c is where it
    predicts label c, and if that has no rows, it gives that label everything.
    """
    regions = member._regions(rows)
    every = np.arange(regions.max() + n_classes)
    sums = np.zeros((len(every), n_classes))
    np.add.at(sums, (regions, true), weights)
    own = every % n_classes  # each region's predicted label
    own[regions] = member.predict_encoded(rows)
    # Neither a tie nor rounding may put another label ahead of the predicted one.
    sums[every, own] += 1e-12 * sums.max(1) * (sums.argmax(1) != own) + ~sums.any(1)
    return sums / sums.sum(1, keepdims=True)  # type: ignore[no-any-return]
