"""What the reports and the commands need to become text and JSON."""

import json
from collections.abc import Callable, Mapping
from math import sqrt
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from hypothesis_classes._support import AnyArray, BoolArray, Fields, FloatArray

if TYPE_CHECKING:
    import pandas as pd

_WORST_SHOWN = 5
# The sum of weights is too far from the rows seen if it is off by this factor, or by both this
# share and this many of its own standard errors.
_WORST_FACTOR = 2
_WORST_SHARE = 0.1
_WORST_ERRORS = 4


def json_ready(value: Any, *, name_infinities: bool = False) -> Any:
    """Nested values as any JSON parser takes them: NaN is None, as are unnamed infinities."""
    text = json.dumps(value, default=lambda array: array.tolist())
    return json.loads(
        text, parse_constant=lambda name: name if name_infinities and name != "NaN" else None
    )


class Report:
    """Totals from `summary`, and an array for each of `_COLUMNS` with an entry per step."""

    _COLUMNS: ClassVar[tuple[str, ...]]
    summary: Callable[..., Fields]

    def _columns(self) -> dict[str, AnyArray]:
        return {name: getattr(self, name) for name in self._COLUMNS}

    def to_frame(self) -> "pd.DataFrame":
        """The per-step arrays as columns, indexed by k."""
        import pandas as pd

        return pd.DataFrame(self._columns()).set_index("k")

    def to_json(self) -> str:
        """``{"summary": ..., "steps": {column: values}}``; NaN is null, infinities are strings."""
        report = {"summary": self.summary(), "steps": self._columns()}
        return json.dumps(json_ready(report, name_infinities=True))


def sums_to_rows(weights: FloatArray, n_rows: int) -> bool:
    """Whether importance weights sum to about the rows seen, as valid ones do on average."""
    share = float(weights.sum()) / n_rows
    standard_error = sqrt(weights @ (weights - 1)) / n_rows
    allowed = max(_WORST_SHARE, _WORST_ERRORS * standard_error)
    return 1 / _WORST_FACTOR <= share <= _WORST_FACTOR and abs(share - 1) <= allowed


def standard(class_name: str) -> str:
    """The line that says what a verdict rests on."""
    return f"Class: {class_name}. Losses are against the labels given."


def worst_steps(columns: Mapping[str, AnyArray], faulty: BoolArray, *badness: FloatArray) -> str:
    """A table of a few faulty steps, worst first. The last measure of `badness` counts most."""
    import pandas as pd

    order = np.lexsort(np.negative(badness))
    worst = pd.DataFrame(columns).iloc[order[faulty[order]][:_WORST_SHOWN]]
    widths = [len(heading) + 2 for heading in columns]
    return "Worst steps:\n" + worst.to_string(
        index=False, na_rep="-", float_format=" {:.5g}".format, col_space=widths, justify="right"
    )


@np.errstate(divide="ignore", invalid="ignore")
def ratio(theirs: FloatArray, exact: FloatArray) -> FloatArray:
    """One array over another, where 0 / 0 and ∞ / ∞ are 1."""
    return np.where(theirs == exact, 1, theirs / exact)


@np.errstate(divide="ignore")
def factor_from_one(ratios: FloatArray) -> FloatArray:
    """The factor by which each ratio is away from 1, in either direction."""
    return np.maximum(ratios, 1 / ratios)
