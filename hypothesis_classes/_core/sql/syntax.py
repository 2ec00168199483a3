"""Literals, names and CASE."""

import datetime as dt
import math
import uuid
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

# SQLite would take TRUE or FALSE for a column of that name.
NEVER = "1 = 0"
_INDENT = "  "
_SHIFT, _GROUP = 62, 32


class Case(NamedTuple):
    """The result of the first condition that holds, or that equals `subject`; else `default`."""

    branches: Sequence[tuple[str, "Case | str"]]
    default: "Case | str" = "NULL"
    subject: str = ""

    def written(self, indent: str = "") -> str:
        """The expression, with a line for each branch."""
        branches, default, inner = list(self.branches), self.default, indent + _INDENT
        # SQLite's parser has a small stack, so nest only where that is needed.
        while isinstance(default, Case) and not (default.subject or self.subject):
            branches, default = [*branches, *default.branches], default.default

        def result(value: Case | str, at: str) -> str:
            return value.written(at) if isinstance(value, Case) else value

        if not branches:
            return result(default, indent)
        lines = [f"CASE {self.subject}".rstrip()]
        lines += [f"{inner}WHEN {when} THEN {result(then, inner)}" for when, then in branches]
        if default != "NULL":
            lines.append(f"{inner}ELSE {result(default, inner)}")
        return "\n".join([*lines, f"{indent}END"])


def negation(condition: str) -> str:
    """True where a condition is false or NULL."""
    return f"NOT coalesce({condition}, {NEVER})"


def joined(operator: str, terms: Sequence[str]) -> str:
    """Terms under one associative operator, grouped to stay within limits on depth."""
    while len(terms) > 1:
        groups = (terms[start : start + _GROUP] for start in range(0, len(terms), _GROUP))
        terms = [f"({operator.join(group)})" for group in groups]
    return terms[0]


def _quoted(value: str, mark: str) -> str:
    value = str.__str__(value)  # an enum of strings prints its name
    if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in value):
        raise ValueError(f"SQL cannot hold {value!r}, which has a NUL or is not valid Unicode")
    return mark + value.replace(mark, 2 * mark) + mark


def text(value: str) -> str:
    """A string literal."""
    return _quoted(value, "'")


def among(values: Iterable[str]) -> str:
    """The test that a string is one of these."""
    return f"IN ({', '.join(map(text, values))})"


def identifier(name: str) -> str:
    """A column's name."""
    if not name:
        raise ValueError("SQL has no empty column name: give another, as to_sql(columns=...)")
    return _quoted(name, '"')


def double(value: float) -> str:
    """An expression whose value is exactly this float.

    SQLite misreads the last bit of some decimals, such as 12.106433, and DuckDB reads those with no
    exponent as DECIMAL. Both read whole numbers exactly, and round a division correctly.
    """
    if math.isinf(value):
        return "9e999" if value > 0 else "-9e999"
    if value.is_integer() and abs(value) <= 2**53:
        return f"{int(value)}e0"
    shortest = Decimal(repr(value))
    places = -int(shortest.as_tuple().exponent)
    if 0 < places <= 18 and abs(digits := int(Fraction(shortest) * 10**places)) <= 2**53:
        return f"({digits} / 1e{places})"
    fraction, exponent = math.frexp(value)
    digits, exponent = int(fraction * 2**53), exponent - 53
    zeros = (digits & -digits).bit_length() - 1
    digits, exponent = digits >> zeros, exponent + zeros
    whole, rest = divmod(abs(exponent), _SHIFT)
    factors = [f"CAST({digits} AS DOUBLE)", *[str(2**_SHIFT)] * whole, str(2**rest)]
    return f"({(' * ' if exponent > 0 else ' / ').join(factors)})"


def _label(value: Any) -> tuple[str, type]:
    """A label's literal, and its type in SQL."""
    if isinstance(value, bool):
        return f"CAST({int(value)} AS BOOLEAN)", bool
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return f"({int(value)})" if value < 0 else str(int(value)), int
    if isinstance(value, float):
        literal = double(float(value))
        return f"({literal})" if literal[0] == "-" else literal, float
    if isinstance(value, bytes):
        return f"x'{value.hex()}'", bytes
    if isinstance(value, str):
        return text(value), str
    if isinstance(value, int | Decimal | Fraction | dt.date | dt.time | np.datetime64 | uuid.UUID):
        return text(str(value)), str  # SQLite has no such type
    raise TypeError(
        f"the label {value!r}, of type {type(value).__name__}, has no form in SQL: "
        "use text, numbers or Booleans as classes"
    )


def label_literals(classes: Sequence[Any], beside_anything: bool = False) -> list[str]:
    """Labels as the results of one CASE, which may have results of any other type too."""
    literals, kinds = zip(*map(_label, classes), strict=True)
    if len(set(literals)) < len(literals):
        raise ValueError(f"two of the labels {list(classes)} would be the same text in SQL")
    if len(set(kinds)) == 1 and not beside_anything:
        return list(literals)
    # DuckDB gives a CASE one type, and VARIANT holds any. To SQLite it is a numeric type.
    return [
        literal if kind in (str, bytes) else f"CAST({literal} AS VARIANT)"
        for literal, kind in zip(literals, kinds, strict=True)
    ]
