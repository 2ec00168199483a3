"""Giving stored cells their DataFrame's column types back."""

import contextlib
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

from .._support.types import AnyArray
from .cells import is_missing, is_pandas, plain
from .containers import TypedColumn, typed_columns

# A dtype as plain data: its name, or a categorical's categories and whether they are ordered.
ColumnType: TypeAlias = str | tuple[tuple[Hashable, ...], bool]

# Names of no dtype, so the cells decide. Rows of named tuples' fields reach a model as an array.
INFERRED, FIELD = "inferred", "field"
_ARROW = "arrow:"
_UNFIT = (TypeError, ValueError, OverflowError, NotImplementedError)


def _nearest_type(column: TypedColumn) -> ColumnType:
    """The pandas type for a column of another library."""
    if column.kind == "categories":
        listed = getattr(column.data.dtype, "categories", None)
        return "category" if listed is None else (tuple(listed), True)
    if zone := getattr(column.data.dtype, "time_zone", None):
        return f"datetime64[{'ns' if column.data.dtype.time_unit == 'ns' else 'us'}, {zone}]"
    return INFERRED if column.dtype == object else str(column.dtype)


def column_types(frame: Any) -> tuple[ColumnType, ...]:
    """The types of a frame's columns."""
    if not is_pandas(frame, "DataFrame"):
        return tuple(map(_nearest_type, typed_columns(frame)))
    return tuple(map(_pandas_type, frame.dtypes))


def _pandas_type(dtype: Any) -> ColumnType:
    if is_pandas(dtype, "ArrowDtype"):  # pandas cannot read back the names of most of these
        import pyarrow as pa  # type: ignore[import-untyped,unused-ignore]

        return _ARROW + str(pa.schema([("", dtype.pyarrow_dtype)]).serialize().to_pybytes().hex())
    return (
        (tuple(dtype.categories), bool(dtype.ordered)) if dtype.name == "category" else str(dtype)
    )


def _arrow_column(cells: AnyArray, schema: str) -> Any:
    """The cells as the Arrow type in a serialised schema; None if that would change one."""
    import pandas as pd

    with contextlib.suppress(ImportError, *_UNFIT):
        import pyarrow as pa

        kind = pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(schema))).types[0]
        items = [None if is_missing(cell) else plain(cell) for cell in cells]
        if pa.types.is_dictionary(kind):
            array = pa.array(items, kind.value_type).dictionary_encode().cast(kind)
        else:
            array = pa.array(items, kind)
        # Arrow would round a later row's 1.5 to fit a column of integers.
        if pa.types.is_nested(kind) or array.to_pylist() == items:
            return pd.Series(pd.arrays.ArrowExtensionArray(array))
    return None


def _typed_column(cells: AnyArray, wanted: ColumnType | None) -> Any:
    """The cells as the wanted type if that changes none of them, else as the type they suggest."""
    import pandas as pd

    if isinstance(wanted, str) and wanted.startswith(_ARROW):
        if (column := _arrow_column(cells, wanted.removeprefix(_ARROW))) is not None:
            return column
        wanted = None
    raw = pd.Series(cells, dtype=cells.dtype if cells.dtype.kind in "biufmM" else object)
    if str(raw.dtype) == wanted != "object":
        return raw
    present = raw.notna()
    if raw.dtype == object:
        raw = raw.where(present, None)
    dtypes: list[Any] = [] if wanted in (None, INFERRED, FIELD) else [wanted]
    if isinstance(wanted, tuple):
        dtypes = [pd.CategoricalDtype(pd.Index(wanted[0], tupleize_cols=False), wanted[1])]
        dtypes.append("category")
    for dtype in dtypes:
        with (
            contextlib.suppress(ImportError, *_UNFIT),
            warnings.catch_warnings(action="ignore"),
        ):
            typed = raw.astype(dtype)
            if typed.notna().equals(present) and list(typed[present]) == list(raw[present]):
                return typed
    if not present.any():
        return raw
    inferred = raw.where(present).infer_objects()
    rounded = inferred.dtype.kind == "f" and inferred[present].tolist() != raw[present].tolist()
    return raw if rounded else inferred


def _joined(columns: Sequence[Any], names: Sequence[Hashable], n_rows: int) -> Any:
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(n_rows))
    return frame.set_axis(list(names), axis=1)


def as_pandas(frame: Any) -> Any:
    """An opened frame as a DataFrame. Its own ``to_pandas`` needs Arrow, and rounds integers."""
    if is_pandas(frame, "DataFrame"):
        return frame
    columns = [_typed_column(c.cells(), _nearest_type(c)) for c in typed_columns(frame)]
    return _joined(columns, frame.columns, len(frame))


def with_names(frame: Any, names: Sequence[Hashable]) -> Any:
    """An opened frame whose columns have those names."""
    if tuple(frame.columns) == tuple(names):
        return frame
    return as_pandas(frame).set_axis(list(names), axis=1)


def typed_frame(
    cells: AnyArray, names: Sequence[Hashable], types: Sequence[ColumnType] | None
) -> Any:
    """A DataFrame of the cells, with the types that they came with where those are known."""
    import pandas as pd

    if cells.dtype != object and set(types or ()) <= {str(cells.dtype)}:
        return pd.DataFrame(cells, columns=list(names))
    columns = [_typed_column(cells[:, j], types[j] if types else None) for j in range(len(names))]
    return _joined(columns, names, len(cells))
