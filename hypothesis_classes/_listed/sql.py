"""A model's answers in SQL, matched with the classes as `AnswerLabels` matches them.

SQL has no Unicode folding. So the usual forms of each class are listed, and Python's own matcher
says what each of them means.
"""

import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from .._core.sql import Case, Cell, among, double, joined, label_literals, text
from .._data.labels import UNKNOWN, Labels
from .._data.matching import SPREADSHEET_DIGITS, folded, spelling
from .answers import AnswerLabels, bare

_OPENING, _CLOSING, _SPACES = "([\"'*`", ")]\"'*`", "\t\n\r\xa0"


def _folded(cell: Cell) -> str:
    """The cell in lower case, with single spaces. Capitals are then free to serve as markers."""
    result = f"lower({cell.text})"
    for space in _SPACES:
        result = f"replace({result}, {text(space)}, ' ')"
    return f"trim(replace(replace(replace({result}, ' ', 'YZ'), 'ZY', ''), 'YZ', ' '))"


def _without_stop(written: str) -> str:
    return f"rtrim(replace({written} || 'Z', '.Z', ''), 'Z ')"


def _bare(cell: Cell, keys: Iterable[str]) -> str:
    """As `bare`, on folded text."""
    whole, opening, closing = _without_stop(_folded(cell)), text(_OPENING), text(_CLOSING)
    body = f"rtrim(ltrim({whole}, {opening}), {closing})"
    wrapped = [
        f"length({whole}) - length({trim}({whole}, {marks})) BETWEEN 1 AND 4"
        for trim, marks in (("ltrim", opening), ("rtrim", closing))
    ]
    marks = set("".join(keys)) & {*_OPENING, *_CLOSING, ","}
    wrapped += [f"instr({body}, {text(mark)}) = 0" for mark in sorted(marks)]
    inside = f"ltrim({_without_stop(body)})"
    return f"CASE WHEN {joined(' AND ', wrapped)} THEN {inside} ELSE {whole} END"


def _keys(value: Any) -> list[str]:
    """What `_folded` gives for the usual ways to write a value. SQLite lowers ASCII alone."""
    written = " ".join(str(value).split())
    forms = [written]
    if isinstance(key := spelling(value), Decimal) and abs(key.adjusted()) < SPREADSHEET_DIGITS:
        shortest = f"{key.normalize():f}"
        forms += [shortest, shortest + ("0" if "." in shortest else ".0")]
    if not written.isascii():
        composed = unicodedata.normalize("NFC", folded(written))
        forms += [composed, composed.upper(), composed.title(), composed.capitalize()]
        forms += [unicodedata.normalize("NFD", form) for form in forms]
    lowered = (each for f in forms for each in (f.lower(), f.encode().lower().decode()))
    return list(dict.fromkeys(lowered))


def _as_number(cell: Cell) -> str:
    """The number in a cell that holds only digits, a sign and a point; else NULL."""
    written = f"trim({cell.text})"
    unsigned = f"ltrim({written}, '+-')"
    plain = f"trim({unsigned}, '0123456789') IN ('', '.') AND {unsigned} NOT IN ('', '.')"
    one_sign = f"length({written}) - length({unsigned}) <= 1"
    return f"CASE WHEN {plain} AND {one_sign} THEN CAST({written} AS DOUBLE) END"


def _loosely(cell: Cell, labels: AnswerLabels, results: list[str], unmatched: str) -> Case:
    """The answer of a cell that is not exactly a class."""

    def result(index: int) -> str:
        return unmatched if index == UNKNOWN else results[index] if index < len(results) else "NULL"

    def unwrapped(key: str) -> int:
        if found := labels._bare_matcher.find(key, intact=True):
            return found[0] if len(found) == 1 else UNKNOWN
        return len(labels) - 1 if labels._stray_matcher.find(key, intact=True) else UNKNOWN

    answers = [*labels.named, *labels.strays]
    by_bare = {key: unwrapped(key) for answer in answers for key in _keys(bare(answer))}
    spelt = [spelling(bare(answer)) for answer in answers]
    numbers = [
        n for n in spelt if isinstance(n, Decimal) and abs(n.adjusted()) < SPREADSHEET_DIGITS
    ]
    numbers += [Decimal(word == "true") for word in spelt if word in ("true", "false")]
    # Forms that unwrapping would miss, or take for another class.
    special = [
        key for answer in answers if bare(answer) != folded(str(answer)) for key in _keys(answer)
    ]
    special += [f"{key})" for key in by_bare if len(key) == 1]
    special += [
        f"{n.normalize():,f}{stop}" for n in numbers if abs(n) >= 1000 for stop in ("", ".")
    ]
    by_form = {key: labels._find_answer(key) for key in special}
    by_number = {float(number): labels._find_answer(str(number)) for number in numbers}

    rule = Case([], unmatched)
    for subject, keys in (
        (_bare(cell, by_bare), {text(key): index for key, index in by_bare.items()}),
        (_as_number(cell), {double(key): index for key, index in by_number.items()}),
        (_folded(cell), {text(key): at for key, at in by_form.items() if at != by_bare.get(key)}),
    ):
        if keys:
            rule = Case([(key, result(index)) for key, index in keys.items()], rule, subject)
    return rule


def answer(cell: Cell, labels: Labels) -> Case:
    """The label that a model's cell means."""
    if not isinstance(labels, AnswerLabels):
        pairs = zip(labels.classes, label_literals(labels.classes), strict=True)
        return Case([(cell.equals_any([label], labels._indices), sql) for label, sql in pairs])
    words = [label for label in labels.named if isinstance(label, str)]
    all_words = len(words) == len(labels.named)
    results = label_literals(labels.named, beside_anything=not all_words)
    not_a_number = f"{cell.type} IN ('DOUBLE', 'FLOAT') AND {cell.text} LIKE '%nan'"
    branches = [(f"{cell.raw} IS NULL OR {not_a_number}", "NULL")]
    if words:
        for written in cell.text, f"trim({cell.text}, {text(' ' + _SPACES)})":
            branches.append((f'{written} COLLATE "binary" {among(words)}', written))
    branches += [
        (cell.equals_any([label], labels._indices), result)
        for label, result in zip(labels.named, results, strict=True)
        if not isinstance(label, str)
    ]
    branches.append((f"{_folded(cell)} = ''", "NULL"))
    return Case(branches, _loosely(cell, labels, results, cell.text if all_words else cell.raw))
