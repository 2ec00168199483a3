"""A linear rule in SQL: the same levels as `Lattice.encode`, and a sum that cannot overflow."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from .._core.sql import Case, SqlTable, double, joined
from .._support.types import BoolArray
from .lattice import Lattice


def _formula(lattice: Lattice, column: int, x: str) -> tuple[str, BoolArray]:
    """A level by arithmetic on floats, and the cuts on both sides of which it is right.

    It finds the nearest midpoint k between levels, then the side of it on which x lies. The
    midpoint is an exact float plus a tiny rest, nudged so that a tie goes to the even level. Both
    steps are monotone in x, so a level is right throughout if it is right at its two ends.
    """
    cuts, (low, high), step = lattice._cuts[column], lattice.ranges[column], lattice.step(column)
    size = max(abs(low), abs(high))
    if not 1e-250 < size < 1e300:
        return "NULL", np.zeros(len(cuts), np.bool_)
    unit, first = Fraction(4 * math.ulp(size)), Fraction(low) + step / 2
    start, stride = (float(round(exact / unit) * unit) for exact in (first, step))
    start_rest, stride_rest = float(first - Fraction(start)), float(step - Fraction(stride))
    origin, width = float(first), float(step)
    nudge = math.ldexp(unit, lattice.levels.bit_length() - 48)

    k, right = np.arange(len(cuts), dtype=np.float64), np.ones(len(cuts), np.bool_)
    rest = start_rest + k * stride_rest + (1 - k % 2 * 2) * nudge
    for cells, above in (cuts, False), (np.nextafter(cuts, np.inf), True):
        right &= np.abs((cells - origin) / width - k) < 0.25
        right &= (cells - (start + k * stride) > rest) == above

    near = f"round(({x} - {double(origin)}) / {double(width)})"
    exact = f"{double(start)} + {near} * {double(stride)}"
    tiny = f"{double(start_rest)} + {near} * {double(stride_rest)}"
    side = f"{x} - ({exact}) > {tiny} + (1 - {near} % 2 * 2) * {double(nudge)}"
    return f"CAST({near} AS BIGINT) + CAST({side} AS BIGINT)", right


def _level(lattice: Lattice, column: int, table: SqlTable) -> str:
    """A cell's level, or NULL if it is missing."""
    cell, cuts = table.cell(column), lattice._cuts[column].tolist()
    table.refuse(cell.not_a_number())
    x = cell.number(max(map(abs, lattice.ranges[column])))
    formula, right = _formula(lattice, column, x)
    branches = [(f"{x} <= {double(cuts[0])}", "0")]
    branches += [
        (f"{x} > {double(cuts[level - 1])} AND {x} <= {double(cuts[level])}", str(level))
        for level in (np.flatnonzero(~(right[:-1] & right[1:])) + 1).tolist()
    ]
    if len(branches) < len(cuts):
        branches.append((f"{x} <= {double(cuts[-1])}", formula))
    branches.append((f"{x} <= {double(math.inf)}", str(len(cuts))))
    return f"CAST({Case(branches).written('  ')} AS BIGINT)"


def exceeds(
    lattice: Lattice, columns: Sequence[int], weights: Sequence[int], cut: int, table: SqlTable
) -> str:
    """Whether the weighted sum of levels is above `cut`; NULL if a cell is missing."""
    levels = [_level(lattice, column, table) for column in columns]
    # Long weights are summed digit by digit, in a base that leaves room for the carry.
    bits = 61 - (len(columns) * lattice.levels).bit_length()
    numbers, total = [*map(int, weights), -int(cut) - 1], None
    while True:
        last = all(abs(number) <= 1 << bits for number in numbers)
        *digits, constant = numbers if last else (number % (1 << bits) for number in numbers)
        terms = [f"{digit} * {level}" for digit, level in zip(digits, levels, strict=True)]
        own = joined(" + ", [*terms, str(constant)])
        total = own if total is None else f"({total} >> {bits}) + {own}"
        if last:
            return f"{total} >= 0"
        numbers, total = [number >> bits for number in numbers], f"({total})"
