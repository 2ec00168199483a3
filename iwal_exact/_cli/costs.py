"""The ``--cost`` option."""

import argparse
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from .._sheets.settings import listed, shown
from .._sheets.text import folded

Prices = dict[tuple[Any, Any], Decimal]


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


class _AddCost(argparse.Action):
    def __call__(
        self, _parser: Any, namespace: Any, values: Any, _option: str | None = None
    ) -> None:
        true, predicted, text = values
        cost = _number(text)  # a decimal, so that 0.1 is exactly a tenth
        if cost is None or not (cost == 0 or sys.float_info.min <= cost <= sys.float_info.max):
            raise argparse.ArgumentError(self, f"{text!r} is not a number from 0 up")
        namespace.costs = [*namespace.costs, (true, predicted, cost)]


def add_cost_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--cost``."""
    parser.add_argument(
        "--cost",
        dest="costs",
        nargs=3,
        metavar=("TRUE", "PREDICTED", "COST"),
        action=_AddCost,
        default=[],
        help="what it costs to predict PREDICTED on a row labelled TRUE; may be repeated "
        "(default 1 for a mistake)",
    )


def _label(text: str, classes: Sequence[Any]) -> Any:
    """The class that the text names: as written, as the same word, or as the same number."""
    readings: tuple[Callable[[str], Any], ...] = str, lambda t: folded(t).rstrip("."), _number
    for read in readings:
        matches = [label for label in classes if read(str(label)) == read(text)]
        if len(matches) == 1 and read(text) is not None:
            return matches[0]
    raise ValueError(
        f"--cost names {shown(text)}, which is not one of the labels: {listed(map(str, classes))}"
    )


def chosen_costs(args: argparse.Namespace, classes: Sequence[Any]) -> Prices | None:
    """The costs as the library takes them."""
    costs: Prices = {}
    for true, predicted, cost in args.costs:
        if costs.setdefault((_label(true, classes), _label(predicted, classes)), cost) != cost:
            raise ValueError(f"--cost {shown(true)} {shown(predicted)} is given two costs")
    return costs or None


def cost_records(costs: Prices | None) -> dict[str, Any]:
    """The costs for a JSON report, which has no such key without them."""
    pairs = (costs or {}).items()
    records = [{"true": true, "predicted": guess, "cost": float(c)} for (true, guess), c in pairs]
    return {"costs": records} if records else {}


def cost_lines(report: dict[str, Any]) -> list[str]:
    """A report's costs in words, if it has any."""
    parts = [
        f"{each['cost']:g} for predicting {each['predicted']!r} on {each['true']!r}"
        for each in report.get("costs", ())
    ]
    return [f"Costs: {', '.join(parts)}; any other mistake costs 1"] if parts else []
