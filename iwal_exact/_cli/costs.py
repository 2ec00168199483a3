"""The ``--cost`` option."""

import sys
from argparse import Action, ArgumentError, Namespace
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from hypothesis_classes._data import Labels
from hypothesis_classes._support import Fields

from .._sheets.settings import shown
from .options import Option

PairCosts = dict[tuple[Any, Any], Decimal]


class _AddCost(Action):
    def __call__(self, _parser: Any, namespace: Any, values: Any, _option: Any = None) -> None:
        true, predicted, text = values
        with suppress(InvalidOperation):  # which comparing a NaN raises too
            cost = Decimal(text)  # so that 0.1 is exactly a tenth
            if cost == 0 or sys.float_info.min <= cost <= sys.float_info.max:
                namespace.costs = [*namespace.costs, (true, predicted, cost)]
                return
        raise ArgumentError(self, f"{text!r} is not a number from 0 up")


COST = Option(
    "--cost",
    "what it costs to predict PREDICTED on a row labelled TRUE; may be repeated (default 1 for a "
    "mistake). Every error is then a mean cost per row",
    dest="costs",
    nargs=3,
    metavar=("TRUE", "PREDICTED", "COST"),
    action=_AddCost,
    default=[],
)


def chosen_costs(args: Namespace, classes: Sequence[Any]) -> PairCosts | None:
    """The costs as the library takes them."""
    costs: PairCosts = {}
    for true, predicted, cost in args.costs:
        i, j = (Labels(classes).match(text, "--cost") for text in (true, predicted))
        if costs.setdefault((classes[i], classes[j]), cost) != cost:
            raise ValueError(f"--cost {shown(true)} {shown(predicted)} is given two costs")
    return costs or None


def cost_records(costs: PairCosts | None) -> Fields:
    """The costs for a JSON report, which has no such key without them."""
    pairs = (costs or {}).items()
    records = [{"true": true, "predicted": guess, "cost": float(c)} for (true, guess), c in pairs]
    return {"costs": records} if records else {}


def cost_lines(report: Fields) -> list[str]:
    """A report's costs in words, if it has any."""
    parts = [
        f"{each['cost']:g} for predicting {each['predicted']!r} on {each['true']!r}"
        for each in report.get("costs", ())
    ]
    return [f"Costs: {', '.join(parts)}; any other mistake costs 1"] if parts else []
