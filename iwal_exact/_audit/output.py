"""What the reports and the commands need to become text and JSON."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from hypothesis_classes._support import AnyArray

if TYPE_CHECKING:
    import pandas as pd

WORST_SHOWN = 5


def json_ready(value: Any, *, name_infinities: bool = False) -> Any:
    """Nested values as any JSON parser takes them: NaN is None, as are unnamed infinities."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value) if name_infinities and math.isinf(value) else None
    if isinstance(value, list | tuple):
        return [json_ready(item, name_infinities=name_infinities) for item in value]
    if isinstance(value, dict):
        return {str(k): json_ready(v, name_infinities=name_infinities) for k, v in value.items()}
    return value


class Report(ABC):
    """Totals, and an array for each of `_COLUMNS` with an entry per step."""

    _COLUMNS: ClassVar[tuple[str, ...]]

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The totals, by name."""

    def _columns(self) -> dict[str, AnyArray]:
        return {name: getattr(self, name) for name in self._COLUMNS}

    def to_frame(self) -> "pd.DataFrame":
        """The per-step arrays as columns, indexed by k."""
        import pandas as pd

        return pd.DataFrame(self._columns()).set_index("k")

    def to_json(self) -> str:
        """``{"summary": ..., "steps": {column: values}}``; NaN is null, infinities are strings."""
        report = {"summary": self.summary(), "steps": self._columns()}
        return json.dumps(json_ready(report, name_infinities=True), allow_nan=False)


def text_table(columns: Mapping[str, Sequence[Any]]) -> list[str]:
    """Lines of right-aligned columns under their headings."""
    import pandas as pd

    widths = [len(heading) + 2 for heading in columns]
    text = pd.DataFrame(columns).to_string(
        index=False, na_rep="-", float_format=" {:.5g}".format, col_space=widths, justify="right"
    )
    return text.splitlines()


def ratio_distance(ratio: Any) -> Any:
    """The factor by which each ratio is away from 1, in either direction."""
    with np.errstate(divide="ignore"):
        return np.maximum(ratio, 1 / ratio)
