"""Giving stored cells their DataFrame's column types back."""

import importlib.util
import warnings
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

from .._support.types import AnyArray
from .cells import is_pandas

# A dtype as plain data: its name, or a categorical's categories and whether they are ordered.
ColumnType = str | tuple[tuple[Hashable, ...], bool]
ColumnTypes = tuple[ColumnType, ...] | None  # None for a table whose columns have no types

# The type of a named tuple's field. It names no dtype, and such rows reach a model as an array.
FIELD = "field"
_ARROW = "arrow:"
_UNFIT = (ImportError, TypeError, ValueError, OverflowError, NotImplementedError)


def column_type(dtype: Any) -> ColumnType:
    """A pandas dtype as plain data."""
    if is_pandas(dtype, "ArrowDtype"):  # pandas cannot read back the names of most of these
        import pyarrow as pa  # type: ignore[import-untyped,unused-ignore]

        serialized = pa.schema([("", dtype.pyarrow_dtype)]).serialize().to_pybytes()
        return f"{_ARROW}{serialized.hex()}"
    return (
        (tuple(dtype.categories), bool(dtype.ordered)) if dtype.name == "category" else str(dtype)
    )


def _dtypes(wanted: ColumnType) -> list[Any]:
    """The dtypes to try for a type that `column_type` gave, the best first."""
    import pandas as pd

    if isinstance(wanted, tuple):
        categories, ordered = wanted
        return [pd.CategoricalDtype(pd.Index(categories, tupleize_cols=False), ordered), "category"]
    if wanted.startswith(_ARROW) and importlib.util.find_spec("pyarrow"):
        import pyarrow as pa

        schema = pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(wanted.removeprefix(_ARROW))))
        return [pd.ArrowDtype(schema.types[0])]
    return [wanted]  # `astype` refuses a name of no dtype


def typed_series(cells: AnyArray, wanted: ColumnType | None) -> Any:
    """The cells as the wanted type if that changes none of them, else as the type they suggest."""
    import pandas as pd

    raw = pd.Series(cells, dtype=cells.dtype if cells.dtype.kind in "biufmM" else object)
    if str(raw.dtype) == wanted != "object":
        return raw
    present = raw.notna()
    if raw.dtype == object:
        raw = raw.where(present, None)
    for dtype in _dtypes(wanted) if wanted else ():
        with suppress(*_UNFIT), warnings.catch_warnings(action="ignore"):
            typed = raw.astype(dtype)
            if typed.notna().equals(present) and list(typed[present]) == list(raw[present]):
                return typed
    if not present.any():
        return raw.where(present)  # NaN, since scikit-learn's imputers take None for a category
    inferred = raw.where(present).infer_objects()
    rounded = inferred.dtype.kind == "f" and inferred[present].tolist() != raw[present].tolist()
    return raw if rounded else inferred


def joined_frame(columns: Sequence[Any], names: Sequence[Hashable], n_rows: int) -> Any:
    """A DataFrame of those columns, whose names may repeat."""
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(n_rows))
    return frame.set_axis(list(names), axis=1)


def typed_frame(
    cells: AnyArray, names: Sequence[Hashable], types: Sequence[ColumnType] | None
) -> Any:
    """A DataFrame of the cells, with the types that they came with where those are known."""
    import pandas as pd

    if cells.dtype != object and set(types or ()) <= {str(cells.dtype)}:
        return pd.DataFrame(cells, columns=list(names))
    columns = [typed_series(cells[:, j], types[j] if types else None) for j in range(len(names))]
    return joined_frame(columns, names, len(cells))
