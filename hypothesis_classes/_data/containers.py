"""The columns and cells of the two forms in which a table is kept: an array or a DataFrame."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import nan
from typing import Any, Literal, NamedTuple

import numpy as np

from .._support.types import AnyArray
from .cells import beyond_floats, is_pandas, object_array

Kind = Literal["numbers", "dates", "text", "categories", "anything"]

_OBJECT = np.dtype(object)


class Dictionary(NamedTuple):
    """A column as ``cells[codes]``, or as `cells` alone if `codes` is None."""

    cells: AnyArray
    codes: AnyArray | None = None

    def spread(self, results: AnyArray) -> AnyArray:
        """One result per row, from one per entry of `cells`."""
        return results if self.codes is None else results.take(self.codes)


@dataclass
class TypedColumn:
    """One column of a table; in this base class, of an array."""

    data: Any

    @property
    def kind(self) -> Kind:
        """What the column's type says about its cells."""
        code = self.data.dtype.kind
        if code in "biuf":
            return "numbers"
        return "dates" if code == "M" else "text" if code in "UST" else "anything"

    def cells(self) -> AnyArray:
        """The caller's own values."""
        return np.asarray(self.data)

    def quantities(self) -> AnyArray:
        """The cells for comparing: numeric or datetime64 in UTC, wherever that is exact."""
        return self.cells()

    def dictionary(self) -> Dictionary:
        """The cells for looking up: each distinct one once, wherever finding those is quicker."""
        return Dictionary(self.cells())


class _PandasColumn(TypedColumn):
    @property
    def kind(self) -> Kind:
        dtype = self.data.dtype
        if dtype.name == "category":
            return "categories"
        return "text" if dtype.type is str else super().kind

    def cells(self) -> AnyArray:
        data = self.data
        if _is_nested(data.dtype):  # pandas would make floats of a list's integers
            return object_array(data.array.__arrow_array__().to_pylist())
        plain = _numeric_or_object(data.dtype) == data.dtype
        return np.asarray(data if plain else data.astype(object))

    def quantities(self) -> AnyArray:
        data = self.data
        if is_pandas(data.dtype, "DatetimeTZDtype"):
            data = data.dt.tz_convert(None)
        if isinstance(data.dtype, np.dtype) and data.dtype.kind in "biufM":
            return np.asarray(data)
        if self.kind == "numbers":
            floats: AnyArray = data.to_numpy(float, na_value=nan)
            if not beyond_floats(floats):
                return floats
        return self.cells()

    def dictionary(self) -> Dictionary:
        # pandas would hash Python's strings only up to a NUL, and no quicker than a dict does.
        if self.kind == "anything" or getattr(self.data.dtype, "storage", None) == "python":
            return Dictionary(self.cells())
        codes, distinct = self.data.factorize()
        missing = [None] if codes.min(initial=0) < 0 else []  # whose code is -1, the last place
        return Dictionary(object_array(distinct.tolist() + missing), codes)


def _is_nested(dtype: Any) -> bool:
    return bool(getattr(getattr(dtype, "pyarrow_dtype", None), "num_fields", 0))


def _numeric_or_object(dtype: Any) -> np.dtype[Any]:
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else _OBJECT


def typed_column(table: Any, index: int = 0) -> TypedColumn:
    """A Series itself, or one column of a table."""
    if isinstance(table, np.ndarray):
        return TypedColumn(table[:, index])
    return _PandasColumn(table.iloc[:, index] if table.ndim == 2 else table)


def typed_columns(table: Any) -> list[TypedColumn]:
    """Every column of a table."""
    if isinstance(table, np.ndarray):
        return list(map(TypedColumn, table.T))
    return [_PandasColumn(series) for _, series in table.items()]


def items_of(values: Any, what: str) -> list[Any]:
    """The items of a caller's sequence, where Arrow would give scalars of its own."""
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        raise TypeError(f"{what} must be a sequence, got {values!r}")
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)


def take_rows(table: Any, positions: Any) -> Any:
    """The rows at an array of positions, or at a slice."""
    return getattr(table, "iloc", table)[positions]


def slices(length: int, size: int) -> list[slice]:
    """Consecutive parts of a sequence, each of at most `size` items."""
    return [slice(start, start + size) for start in range(0, length, size)]


def private_copy(frame: Any) -> Any:
    """A DataFrame in memory of its own."""
    copy = frame.copy()
    copy.index = frame.index.copy(deep=True)
    # Arrow's buffers may be views of the caller's arrays. `copy` shares them, and a take does not.
    for position, dtype in enumerate(frame.dtypes):
        if is_pandas(dtype, "ArrowDtype"):
            copy.isetitem(position, frame.iloc[:, position].array.take(np.arange(len(frame))))
    return copy


def common_dtype(frame: Any) -> np.dtype[Any]:
    """A numeric type that holds every cell of a DataFrame unchanged, or else object."""
    dtypes = list(map(_numeric_or_object, frame.dtypes.tolist()))
    kinds = {dtype.kind for dtype in dtypes}
    if not (kinds <= set("iuf") or kinds == {"b"}):
        return _OBJECT
    common = np.result_type(*set(dtypes) or [float])
    for index, dtype in enumerate(dtypes):
        may_round = common.kind == "f" and dtype in (np.int64, np.uint64)
        if may_round and beyond_floats(typed_column(frame, index).cells()):
            return _OBJECT
    return common


def frame_values(frame: Any, dtype: np.dtype[Any]) -> AnyArray:
    """The cells of a DataFrame as one 2-D array."""
    if not dtype.hasobject:
        return frame.to_numpy(dtype)  # type: ignore[no-any-return]
    if any(map(_is_nested, frame.dtypes.tolist())):
        return np.stack([column.cells() for column in typed_columns(frame)], axis=1)
    return np.asarray(frame.astype(object))
