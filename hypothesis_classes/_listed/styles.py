"""Finding models that give the same answer in different styles, as "$106" and "106".

A label can match only one style, so the other would count as a mistake. Yet "106%" and "106", or
"1,500" and "1.500", may really differ. So such answers are never merged: the table is refused.
"""

import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from functools import cache, lru_cache, partial
from itertools import combinations, product, starmap
from typing import Any, NamedTuple
from unicodedata import category

import numpy as np

from .._data.matching import folded
from .._data.names import quoted
from .._data.rows import Rows

REWRITE = "write every model's answers in one way, and blank those that are no answer"
MARKS = ""  # the difference that spaces, punctuation, a currency sign or a lone unit make
_ROWS_EXAMINED = 2000
_MOST_RESTYLED = 0.005  # the share of the rows that is put down to chance
_FEW_CLASSES = 50
_RIVALS = 3  # each answer is compared with so many of its row's commonest


def _pattern(point: str, separator: str) -> re.Pattern[str]:
    """Finds a number's sign, whole part and fraction; digits within a word; or a word or symbol."""
    in_thousands = rf"[1-9]\d{{0,2}}(?:[{separator} '_]\d{{3}})+(?!\d)"
    whole = rf"{in_thousands}|\d+|(?<!\.)(?=\.\d)"  # it is empty in .5
    number = rf"(?<![\w)])(-?)({whole})(?:[{point}](\d+))?"
    # Punctuation and accents are no symbols; nor is the hyphen in co-op, or the mark in o'clock.
    symbol = r"""[^\w\s.,;:!?。、…"'\u0300-\u036f-]|(?<![^\W\d_])-|'(?!\w)"""
    return re.compile(rf"{number}|(\d+)|([^\W\d_]+|{symbol})")


# A number may be written with a decimal point, or with a decimal comma.
_PATTERNS = _pattern(".", ","), _pattern(",", ".")


class _Reading(NamedTuple):
    """An answer's numbers, and its other words and symbols. Spaces and punctuation are left out."""

    numbers: list[Decimal]
    words: list[str]
    is_quantity: bool  # a lone number that comes first, but for a currency sign


def _is_currency(word: str) -> bool:
    return category(word[0]) == "Sc"


def _read(text: str, pattern: re.Pattern[str]) -> _Reading:
    numbers: list[Decimal] = []
    words = []
    is_quantity = False
    for sign, whole, fraction, digits, word in pattern.findall(text):
        if word:
            words.append(word)
        else:
            is_quantity = not numbers and all(map(_is_currency, words))
            numbers.append(Decimal(sign + re.sub(r"\D", "", whole + digits) + f".{fraction}0"))
    return _Reading(numbers, words, is_quantity)


@lru_cache(4096)
def _readings(answer: str) -> list[_Reading]:
    text = re.sub(r"^-([^\w\s.])", r"\1-", folded(answer))  # the sign of -$5 is the number's
    return [_read(text, pattern) for pattern in _PATTERNS]


def _difference(first: _Reading, second: _Reading, free_text: bool) -> set[str]:
    """The words by which two answers differ in style; none if they differ in substance."""
    if first.numbers != second.numbers:
        return set()
    if "".join(first.words) == "".join(second.words):
        return {MARKS}
    only_first = Counter(first.words) - Counter(second.words)
    only_second = Counter(second.words) - Counter(first.words)
    extra = {*only_first, *only_second}
    both_have_words = first.words and second.words
    if only_first and only_second:
        # Two units may be one, as "$" and "dollars" are. Two currency signs are not.
        is_style = first.is_quantity and second.is_quantity and not all(map(_is_currency, extra))
    elif len(first.numbers) == 1 and not both_have_words:
        return {MARKS}  # a bare number, and that with a unit
    else:  # one answer adds to the other, but x+1 is not x-1
        is_style = bool(first.numbers or both_have_words) and extra != {"+"}
    return extra if free_text and is_style else set()


def differences(first: Any, second: Any, free_text: bool = False) -> set[str]:
    """Each way in which two answers may differ only in style, whichever their decimal marks.

    That is `MARKS`, or in `free_text` also a word that only one of them has.
    """
    pairs = product(_readings(str(first)), _readings(str(second)))
    return {each for pair in pairs for each in _difference(*pair, free_text)}


def refuse_mixed_styles(rows: Rows, class_of: Mapping[Any, Any], free_text: bool) -> None:
    """Refuse a table in which answers to the same row often differ only in style.

    `class_of` has every cell that is not blank. In `free_text`, a word that is added to many
    answers is a style too; in a closed set it makes another class, as in "not spam".
    """
    distinct = set(class_of.values())
    compare = cache(partial(differences, free_text=free_text))
    # Only text has styles, and a few classes are quicker to compare than the rows.
    pairs = combinations(distinct, 2)
    may_mix = len(distinct) > _FEW_CLASSES or any(starmap(compare, pairs))
    if not (may_mix and any(isinstance(answer, str) for answer in distinct)):
        return
    sample = np.random.default_rng(0).permutation(len(rows))[:_ROWS_EXAMINED]
    columns = [column.cells()[sample] for column in rows.columns()]
    counts: Counter[str] = Counter()
    for row, *cells in zip(sample, *columns, strict=True):
        answers = list(map(class_of.get, cells))
        given = [answer for answer, _ in Counter(answers).most_common() if answer is not None]
        found = {
            difference: (rival, answer)
            for rank, rival in enumerate(given[:_RIVALS])
            for answer in given[rank + 1 :]
            for difference in compare(rival, answer)
        }
        for difference, pair in found.items():
            counts[difference] += 1
            # An added word is a style only if it recurs.
            if counts[difference] > max(
                _MOST_RESTYLED * len(sample), 0 if difference == MARKS else 2
            ):
                both = (
                    f"{each!r} in column {quoted(rows.names, answers.index(each))}" for each in pair
                )
                raise ValueError(
                    f"row {row} has {' and '.join(both)}, which may be one answer written in two "
                    f"ways, so that a right one would count as wrong: {REWRITE}; or if they "
                    "really differ, pass classes= that lists every answer and label"
                )
