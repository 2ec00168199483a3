"""The columns of other libraries' tables, behind one interface.

narwhals reads every library but pandas, whose frames may hold what narwhals has no type for
(any object, any name, a repeated name) and reach the caller's own models as they are.
"""

import sys
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._support.types import AnyArray
from .cells import beyond_floats, is_pandas, object_array, plain_array

Kind: TypeAlias = Literal["numbers", "dates", "text", "categories", "anything"]

_OBJECT = np.dtype(object)
_BUILT_IN = frozenset({np.ndarray, list, tuple, dict, range, float, int, str})
_SIGNS_OF_A_TABLE = ("__arrow_c_stream__", "__arrow_c_array__", "columns", "to_frame", "collect")


class Dictionary(NamedTuple):
    """A column as ``cells[codes]``, or as `cells` alone if `codes` is None."""

    cells: AnyArray
    codes: AnyArray | None = None

    @classmethod
    def of(cls, distinct: list[Any], codes: AnyArray) -> "Dictionary":
        """From the values that are present, where the code -1 marks a missing cell."""
        return cls(object_array([*distinct, None] if codes.min(initial=0) < 0 else distinct), codes)

    def spread(self, results: AnyArray) -> AnyArray:
        """One result per row, from one per entry of `cells`."""
        return results if self.codes is None else results.take(self.codes)


class TypedColumn:
    """One column of a table; in this base class, of an array."""

    def __init__(self, data: Any) -> None:
        self.data = data

    @property
    def kind(self) -> Kind:
        """What the column's type says about its cells."""
        code = self.data.dtype.kind
        if code in "biuf":
            return "numbers"
        return "dates" if code == "M" else "text" if code in "UST" else "anything"

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of `cells`."""
        return self.cells().dtype

    def cells(self) -> AnyArray:
        """The caller's own values."""
        cells: AnyArray = self.data
        return cells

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

    @property
    def dtype(self) -> np.dtype[Any]:
        return _numeric_or_object(self.data.dtype)

    def cells(self) -> AnyArray:
        if _is_nested(self.data.dtype):  # pandas would make floats of a list's integers
            return object_array(self.data.array.__arrow_array__().to_pylist())
        plain = self.dtype == self.data.dtype
        return np.asarray(self.data if plain else self.data.astype(object))

    def quantities(self) -> AnyArray:
        data = self.data
        if is_pandas(data.dtype, "DatetimeTZDtype"):
            data = data.dt.tz_convert(None)
        if isinstance(data.dtype, np.dtype) and data.dtype.kind in "biufM":
            return np.asarray(data)
        if self.kind == "numbers":
            floats: AnyArray = data.to_numpy(np.float64, na_value=np.nan)
            if not beyond_floats(floats):
                return floats
        return self.cells()

    def dictionary(self) -> Dictionary:
        # pandas would hash Python's strings only up to a NUL, and no quicker than a dict does.
        if self.kind == "anything" or getattr(self.data.dtype, "storage", None) == "python":
            return Dictionary(self.cells())
        codes, distinct = self.data.factorize()
        return Dictionary.of(distinct.tolist(), codes)


class _NarwhalsColumn(TypedColumn):
    def __init__(self, data: Any) -> None:
        # polars would take a name such as "^x$" or "*" for a pattern.
        super().__init__(data.alias("cells") if data.name[:1] in ("^", "*") else data)

    @property
    def kind(self) -> Kind:
        nw, dtype = _narwhals(), self.data.dtype
        if dtype in (nw.Int128, nw.UInt128):
            return "anything"
        if dtype.is_integer() or dtype in (nw.Float64, nw.Float32, nw.Boolean):
            return "numbers"
        if dtype in (nw.Date, nw.Datetime):
            return "dates"
        if dtype in (nw.Categorical, nw.Enum):
            return "categories"
        return "text" if dtype == nw.String else "anything"

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.kind != "numbers" or (not self.data.dtype.is_float() and self.data.null_count()):
            return _OBJECT
        return np.dtype(str(self.data.dtype).lower().removesuffix("ean"))

    def cells(self) -> AnyArray:
        if self.dtype != object:
            return np.asarray(self.data.to_numpy())
        # Not to_numpy: it rounds integers beside a null, and Arrow's fills a dictionary's nulls.
        return object_array(self.data.to_list())

    def quantities(self) -> AnyArray:
        if self.kind in ("numbers", "dates"):
            values = np.asarray(self.data.to_numpy())
            if not (values.dtype.kind == "f" and self.dtype == object and beyond_floats(values)):
                return values
        return self.cells()

    def dictionary(self) -> Dictionary:
        if self.kind not in ("text", "categories") or self.data.null_count() == len(self.data):
            return Dictionary(self.cells())
        distinct = [cell for cell in self.data.unique().to_list() if cell is not None]
        codes = self.data.replace_strict(
            distinct, list(range(len(distinct))), default=-1, return_dtype=_narwhals().Int64
        )
        return Dictionary.of(distinct, codes.to_numpy())


def _narwhals() -> Any:
    import narwhals.stable.v2 as nw  # a tenth of a second, which arrays and lists need not pay

    return nw


def _is_nested(dtype: Any) -> bool:
    return bool(getattr(getattr(dtype, "pyarrow_dtype", None), "num_fields", 0))


def _numeric_or_object(dtype: Any) -> np.dtype[Any]:
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else _OBJECT


def _usable_arrow(value: Any) -> Any:
    """Arrow data as a table or a chunked column, in types that Arrow can take rows from."""
    pa = sys.modules["pyarrow"]

    def usable(kind: Any) -> Any:
        if pa.types.is_dictionary(kind):
            return pa.dictionary(kind.index_type, usable(kind.value_type), kind.ordered)
        return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(
            str(kind), kind
        )

    if isinstance(value, pa.Array):
        value = pa.chunked_array([value])
    elif isinstance(value, pa.RecordBatch | pa.RecordBatchReader):
        value = pa.table(value)
    if isinstance(value, pa.Table):
        return pa.table(list(map(_usable_arrow, value.columns)), names=value.column_names)
    if isinstance(value, pa.ChunkedArray) and usable(value.type) != value.type:
        return value.cast(usable(value.type))
    return value


def _usable_pandas(value: Any) -> Any:
    """A frame or a Series whose Arrow columns are of types that Arrow can take rows from."""
    if "pyarrow" not in sys.modules:
        return value
    if is_frame(value):
        for position, dtype in enumerate(value.dtypes.tolist()):
            if "_view" in str(getattr(dtype, "pyarrow_dtype", "")):
                value = value.copy(deep=False)
                value.isetitem(position, _usable_pandas(value.iloc[:, position]).array)
    elif "_view" in str(getattr(value.dtype, "pyarrow_dtype", "")):
        cells = type(value.array)(_usable_arrow(value.array.__arrow_array__()))
        return type(value)(cells, value.index, name=value.name)
    return value


def _from_pandas_types(table: Any) -> Any:
    """An Arrow table as a DataFrame, if it holds pandas' own intervals or periods."""
    own = ["extension<pandas." in str(kind) for kind in table.schema.types]
    if not any(own):
        return table
    import pandas as pd

    def column(cells: Any, of_pandas: bool) -> Any:
        if not of_pandas:
            return pd.arrays.ArrowExtensionArray(cells)
        if hasattr(cells.type, "value_type"):
            whole = cells.combine_chunks()
            categories = whole.type.value_type.to_pandas_dtype().__from_arrow__(whole.dictionary)
            return pd.Categorical.from_codes(whole.indices.fill_null(-1).to_numpy(), categories)
        return cells.to_pandas()

    columns = dict(enumerate(map(column, table.columns, own)))
    return pd.DataFrame(columns).set_axis(table.column_names, axis=1)


def _through_narwhals(value: Any) -> Any:
    nw = _narwhals()
    if any(kind.__module__.startswith("pyarrow") for kind in type(value).__mro__):
        value = _usable_arrow(value)
        if isinstance(value, sys.modules["pyarrow"].Table):
            value = _from_pandas_types(value)
    found = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(found, nw.LazyFrame):
        found = found.collect()
    if isinstance(found, nw.DataFrame | nw.Series):
        return found.to_pandas() if found.implementation.is_pandas_like() else found
    if hasattr(value, "columns") and np.ndim(value) == 2 and hasattr(value, "__array__"):
        import pandas as pd

        return pd.DataFrame(np.asarray(value), columns=list(value.columns))
    return None


def opened(value: Any) -> Any:
    """A table or a column as a pandas or narwhals object; None for anything else.

    A lazy frame is collected, and the fields of a structured array become columns.
    """
    if isinstance(value, np.ndarray | np.void):
        if value.dtype.names is None or value.ndim > 1:
            return None
        import pandas as pd

        records = np.atleast_1d(value)
        fields = {name: plain_array(records[name]) for name in value.dtype.names}
        for name, cells in fields.items():
            if cells.ndim != 1:
                raise ValueError(f"the field {name!r} holds an array in each row, not one value")
        return pd.DataFrame({name: pd.Series(c, dtype=_kept(c)) for name, c in fields.items()})
    kind = type(value)
    if kind in _BUILT_IN:
        return None
    if is_pandas(value, "DataFrame") or is_pandas(value, "Series"):
        return _usable_pandas(value)
    if any(hasattr(kind, sign) for sign in _SIGNS_OF_A_TABLE):
        return _through_narwhals(value)
    return None


def _kept(cells: AnyArray) -> Any:
    return None if cells.dtype.kind in "biufmMU" else object


def is_frame(container: Any) -> bool:
    """Whether what `opened` gave is a table, not a single column."""
    return len(container.shape) == 2


def typed_column(container: Any, index: int = 0) -> TypedColumn:
    """A column of a 2-D array, or of what `opened` gave."""
    if isinstance(container, np.ndarray):
        return TypedColumn(container[:, index])
    if is_pandas(container, "DataFrame"):
        return _PandasColumn(container.iloc[:, index])
    if is_pandas(container, "Series"):
        return _PandasColumn(container)
    if is_frame(container):
        container = container.get_column(container.columns[index])
    return _NarwhalsColumn(container)


def typed_columns(table: Any) -> list[TypedColumn]:
    """Every column of a 2-D array or an opened frame."""
    if isinstance(table, np.ndarray):
        return list(map(TypedColumn, table.T))
    if is_pandas(table, "DataFrame"):
        return [_PandasColumn(series) for _, series in table.items()]
    return list(map(_NarwhalsColumn, table.iter_columns()))


def items_of(values: Iterable[Any]) -> list[Any]:
    """The items of a sequence as Python's values, where Arrow would give scalars of its own."""
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)


def take_rows(table: Any, positions: Any) -> Any:
    """The rows of an array or an opened frame at an array of positions, or at a slice."""
    return table.iloc[positions] if is_pandas(table, "DataFrame") else table[positions]


def size_in_bytes(table: Any) -> int:
    """What a copy of an array or an opened frame takes, where objects are shared."""
    if isinstance(table, np.ndarray):
        return table.nbytes
    if is_pandas(table, "DataFrame"):
        return int(table.memory_usage().sum())
    return int(table.estimated_size())


def private_copy(table: Any) -> Any:
    """An array or an opened frame in memory of its own."""
    if isinstance(table, np.ndarray):
        return np.array(table)
    # Arrow's buffers may be views of the caller's arrays. `copy` shares them, and a take does not.
    every_row = np.arange(len(table))
    if not is_pandas(table, "DataFrame"):
        return table[every_row] if len(table) else table
    copy = table.copy()
    copy.index = table.index.copy(deep=True)
    for position, dtype in enumerate(table.dtypes):
        if is_pandas(dtype, "ArrowDtype"):
            copy.isetitem(position, table.iloc[:, position].array.take(every_row))
    return copy


def common_dtype(frame: Any) -> np.dtype[Any]:
    """A numeric type that holds every cell of a frame unchanged, or else object."""
    if is_pandas(frame, "DataFrame"):
        dtypes = list(map(_numeric_or_object, frame.dtypes.tolist()))
    else:
        dtypes = [column.dtype for column in typed_columns(frame)]
    kinds = {dtype.kind for dtype in dtypes}
    if not (kinds <= set("iuf") or kinds == {"b"}):
        return _OBJECT
    common = np.result_type(*set(dtypes) or [np.float64])
    for index, dtype in enumerate(dtypes):
        if common.kind == "f" and dtype.kind in "iu" and dtype.itemsize == 8:
            cells = typed_column(frame, index).cells()
            if max(int(cells.max(initial=0)), -int(cells.min(initial=0))) >= 2**53:
                return _OBJECT
    return common


def frame_values(frame: Any, dtype: np.dtype[Any]) -> AnyArray:
    """The cells of a frame as one 2-D array."""
    pandas = is_pandas(frame, "DataFrame")
    if pandas and not (dtype.hasobject and any(map(_is_nested, frame.dtypes.tolist()))):
        return np.asarray((frame.astype(object) if dtype.hasobject else frame).to_numpy(dtype))
    values = np.empty(frame.shape, dtype)
    for index, column in enumerate(typed_columns(frame)):
        listed = dtype.hasobject and not pandas
        values[:, index] = object_array(column.data.to_list()) if listed else column.cells()
    return values
