"""One linear threshold rule."""

from dataclasses import dataclass, field
from decimal import Context, Decimal
from fractions import Fraction
from math import inf
from typing import Any, Self

import numpy as np

from .._core.document import Field, values
from .._core.hypothesis import Hypothesis
from .._core.sql import Sql, SqlTable, label_literals
from .._data.labels import Labels
from .._data.names import printed
from .._data.rows import Layout
from .._support.types import AnyArray, Fields
from .geometry import products
from .lattice import MOST_LEVELS, Lattice
from .sql import exceeds


@dataclass(frozen=True)
class Halfspace(Hypothesis):
    """The second label where the levels of `columns`, times `weights`, sum to more than `cut`."""

    _json_kind = "halfspace"

    lattice: Lattice = field(repr=False)
    labels: Labels = field(repr=False)
    columns: tuple[int, ...]
    weights: tuple[int, ...]
    cut: int

    def predict(self, X: Any) -> AnyArray:
        """Predict a label for each row of an array, a DataFrame or a list of rows."""
        blocks = self.lattice.layout.read(X).blocks(len(self.lattice.ranges))
        return self._predict_blocks(map(self.lattice.encode, blocks), self.labels)

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return np.asarray(products(rows[:, self.columns], self.weights) > self.cut, np.intp)

    def predict_row(self, row: AnyArray) -> int:
        terms = zip(self.columns, self.weights, strict=True)
        return int(sum(weight * row.item(column) for column, weight in terms) > self.cut)

    def _sql_layout(self) -> Layout:
        return self.lattice.layout

    def _sql(self, table: SqlTable) -> Sql:
        labels = label_literals(self.labels.classes)
        if not self.columns:
            return labels[self.cut < 0]
        above = exceeds(self.lattice, self.columns, self.weights, self.cut, table)
        return f"CASE CAST({above} AS INTEGER) WHEN 1 THEN {labels[1]} WHEN 0 THEN {labels[0]} END"

    def _json_content(self) -> Fields:
        return {
            "classes": values(self.labels.classes),
            "rule": {"columns": self.columns, "weights": self.weights, "cut": self.cut},
            "names": values(self.lattice.names),
            "ranges": self.lattice.ranges,
            "levels": self.lattice.levels,
        }

    @classmethod
    def _from_document(cls, document: Field) -> Self:
        def read_range(ends: Field) -> tuple[float, float]:
            low, high = ends.each(Field.number, 2)
            ends.require(-inf < low <= high < inf, "finite and in order")
            return low, high

        ranges = document["ranges"].each(read_range)
        rule = document["rule"]
        levels = document["levels"].whole(2, MOST_LEVELS)
        labels = document["classes"].labels()
        document["classes"].require(len(labels) == 2, "two labels")
        lattice = Lattice(ranges, levels, document["names"].names(len(ranges)))
        columns = rule["columns"].each(lambda column: column.index(ranges))
        usable = len(set(columns).intersection(lattice.varying)) == len(columns)
        rule["columns"].require(usable, "distinct columns whose ends differ")
        weights = rule["weights"].each(Field.whole, len(columns))
        rule["weights"].require(all(weights), "free of zeros")
        return cls(lattice, labels, columns, weights, rule["cut"].whole())

    def _in_own_units(self) -> list[Decimal]:
        """Coefficients, the first of them 1, and a threshold, in digits enough for every level."""
        lattice = self.lattice
        slopes = [w / lattice.step(c) for c, w in zip(self.columns, self.weights, strict=True)]
        ranges = [tuple(map(Fraction, lattice.ranges[column])) for column in self.columns]
        lows = sum(slope * low for slope, (low, _) in zip(slopes, ranges, strict=True))
        exact = [term / slopes[0] for term in (*slopes, self.cut + Fraction(1, 2) + lows)]
        # Sums of levels are whole, so every point is half a unit or more from the boundary.
        room = abs(Fraction(1, 4) / slopes[0])
        digits = 3
        while True:
            context = Context(digits)
            shown = [context.divide(term.numerator, term.denominator) for term in exact]
            errors = [Fraction(near) - term for near, term in zip(shown, exact, strict=True)]
            # The boundary shifts most at the corner where every term errs in one direction.
            ends = [(e * low, e * high) for e, (low, high) in zip(errors, ranges, strict=False)]
            if all(abs(sum(map(pick, ends)) - errors[-1]) < room for pick in (min, max)):
                return [context.normalize(near) for near in shown]
            digits += 1

    def __str__(self) -> str:
        if not self.columns:
            return f"always {self.labels.classes[self.cut < 0]!r}"
        _, *coefficients, threshold = self._in_own_units()
        total = printed(self.lattice.names, self.columns[0])
        for column, coefficient in zip(self.columns[1:], coefficients, strict=True):
            factor = "" if coefficient.copy_abs() == 1 else f"{_text(coefficient.copy_abs())} * "
            total += (
                f" {'+' if coefficient > 0 else '-'} {factor}{printed(self.lattice.names, column)}"
            )
        below, above = self.labels.classes[:: 1 if self.weights[0] > 0 else -1]
        return f"if {total} > {_text(threshold)} then {above!r} else {below!r}"


def _text(number: Decimal) -> str:
    return format(number, "f" if -5 < number.adjusted() < 16 else "e")
