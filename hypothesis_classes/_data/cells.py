"""Single cells, and arrays that hold them unchanged."""

import sys
from collections.abc import Sequence
from decimal import Decimal
from operator import attrgetter
from typing import Any

import numpy as np

from .._support.types import AnyArray

_REALS = int, float, np.integer, np.floating


def is_pandas(value: object, kind: str) -> bool:
    """Whether `value` is a pandas object of that kind, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, attrgetter(kind)(pandas))


def plain(value: Any) -> Any:
    """Unwrap a NumPy scalar, so that it prints and stores like the Python value."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS":
        return value.item()
    return value


def is_missing(value: Any) -> bool:
    """Whether a cell is None, NaN, NaT, masked or pandas' NA."""
    if isinstance(value, (float, np.floating, np.datetime64, np.timedelta64)):
        return bool(value != value)
    if isinstance(value, Decimal):
        return value.is_nan()
    if isinstance(value, np.ndarray):
        return value is np.ma.masked
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def is_blank(cell: Any) -> bool:
    """Whether a cell is missing, or text with nothing in it."""
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def object_array(items: Sequence[Any]) -> AnyArray:
    """A 1-D array of the items themselves, even if they are tuples."""
    return np.fromiter(items, object, len(items))


def cell_list(cells: AnyArray) -> list[Any]:
    """The cells of a column; ``tolist`` alone would turn nanosecond dates into integers."""
    return list(cells) if cells.dtype.kind in "mM" else cells.tolist()


def as_objects(array: AnyArray) -> AnyArray:
    """A copy as objects; ``astype`` alone would turn nanosecond dates into integers."""
    if array.dtype.kind in "mM":
        return object_array(list(array.flat)).reshape(array.shape)
    return array.astype(object)


def plain_array(values: Any) -> AnyArray:
    """An ndarray of anything array-like, with None for masked cells."""
    array = np.asarray(values)
    if hasattr(values, "filled") and np.ma.is_masked(values):
        array = as_objects(array)
        array[np.ma.getmaskarray(values)] = None
    return array


def read_only(array: AnyArray) -> AnyArray:
    """A contiguous read-only view, so that a kernel compiles for one kind of array."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def beyond_floats(values: AnyArray) -> bool:
    """Whether a finite value is so large that an integer may have been rounded to it."""
    sizes = abs(values)
    return bool(np.isfinite(sizes[sizes >= 2**53]).any())


def cell_array(cells: Sequence[Any]) -> AnyArray:
    """Cells as a 1-D array: numeric if that loses nothing, else of objects."""
    kinds = set(map(type, cells))
    if kinds == {bool} or (bool not in kinds and all(issubclass(kind, _REALS) for kind in kinds)):
        numeric = np.array(cells)
        mixed = numeric.dtype.kind == "f" and kinds != {float}
        if numeric.dtype.kind in "biuf" and not (mixed and beyond_floats(numeric)):
            return numeric
    if type(np.ma.masked) in kinds:
        cells = [None if cell is np.ma.masked else cell for cell in cells]
    return object_array(cells)
