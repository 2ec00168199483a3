"""What the reports and the commands need to become text and JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hypothesis_classes._support import AnyArray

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


def report_json(summary: dict[str, Any], steps: dict[str, AnyArray]) -> str:
    """A report as JSON, in which NaN is null and the infinities are strings."""
    report = json_ready({"summary": summary, "steps": steps}, name_infinities=True)
    return json.dumps(report, allow_nan=False)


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
