"""Matching what people type, and what spreadsheets give back."""

import datetime as dt
import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from hypothesis_classes._data import (
    Labels,
    Layout,
    Matcher,
    keeps_long_numbers,
    spelling,
)
from iwal_exact._sheets.round_trip import same_cell

DAY, LONG = dt.date(2024, 3, 1), 7_300_000_000_000_000
ALIKE = [
    ["New York", " new\u00a0 york\r\n", "\ufeffNEW\tYO\u200bRK", "Ｎｅｗ Ｙｏｒｋ"],
    ["café", "CAFE\u0301"],
    ["cafe"],
    [7, "007", 7.0, "7.0", "+7", "0.7e1", np.int8(7), Decimal("7.00"), "７"],
    [0.1, np.float32(0.1), ".10"],
    [True, "TRUE", np.True_],
    [1, "1"],
    [DAY, pd.Timestamp(DAY), np.datetime64("2024-03"), "2024-03-01T00:00:00.000", "2024/3/1"],
    [pd.Timestamp("2024-03-01 01:00", tz="Europe/Oslo"), "2024-03-01T00:00Z"],
    [dt.datetime(2024, 3, 1, 0, 0, 0, 500000), "2024-03-01 00:00:00.5"],
    [dt.time(9, 30), "9:30"],
    [dt.timedelta(hours=1), np.timedelta64(60, "m"), "0 days 01:00:00"],
    [None, np.nan, " "],
    *([text] for text in ["x²", "x2", "10²", "102", "1_02", "1½", "11/2", "nan", "2024-13-01"]),
]


def test_forms_of_one_value_share_a_spelling_and_no_others_do():
    keys = [set(map(spelling, forms)) for forms in ALIKE]
    assert [len(each) for each in keys] == [1] * len(ALIKE)
    assert len(set().union(*keys)) == len(ALIKE)


def test_hostile_text_is_only_unknown():
    marks = "a" + "\u0315\u0300" * 100_000
    for text in "1e999999999", "1e" + "9" * 99, "9" * 200_000 + "x", "9" * 200_000, marks:
        assert Matcher([1, 2]).find(text) == Matcher(["a", 2]).find(text) == []
        assert not same_cell(1.5, text)
        assert not same_cell(text, "b")


@pytest.mark.parametrize(
    ("values", "cell", "found"),
    [
        (["7", "007"], "007", [1]),
        (["7", "007"], 7, [0, 1]),
        (["a", "A"], "A ", [0, 1]),
        (["a", "a"], "a", [0, 1]),
        ([0, 1], True, []),
        ([0, 1], "1.0", [1]),
        ([LONG + 20, LONG + 21], LONG + 21, [1]),
        ([LONG + 20, LONG + 29], LONG + 20, [0, 1]),
        ([LONG + 20, LONG + 15], str(LONG + 20), [0, 1]),
        ([-LONG - 20, -LONG - 29], -LONG - 20, [0, 1]),
        ([LONG + 20, LONG + 14, LONG + 30], LONG + 20, [0]),
        ([LONG + 21], LONG + 20, []),
        ([2**53, 2**53 + 1], float(2**53), [0, 1]),
        ([123457000000, 123456789012], "1.23457E+11", [0, 1]),
    ],
)
def test_a_cell_finds_every_value_that_it_may_mean(values, cell, found):
    assert Matcher(values).find(cell) == found


def test_a_refusal_names_its_cause():
    matcher = Matcher(["7", "007", LONG + 20, LONG + 21])
    for cell, cause in (7, "'7' or '007'"), (8, "id 8 is unknown"), (LONG + 20, "last digits"):
        with pytest.raises(ValueError, match=cause):
            matcher.index(cell, "id")
    assert matcher.index(LONG + 20, "id", keeps_long_numbers([LONG + 20, LONG + 21])) == 2
    assert not keeps_long_numbers([5, LONG + 20, float(LONG + 21)])


def test_typed_labels():
    labels = Labels(["false", "true"])
    assert [labels.match(cell) for cell in (" True", False, 1.0)] == [1, 0, 1]
    assert b"Matcher" not in pickle.dumps(labels)
    for classes, cell, cause in (["ab", "AB"], "Ab", "may mean"), (["true", "x"], 1, "not one of"):
        with pytest.raises(ValueError, match=cause):
            Labels(classes).match(cell)


@pytest.mark.parametrize(
    ("original", "kept", "others"),
    [
        (0.123456, [0.12, "0,123", "12.3%", np.float32(0.123456), None], [0.13, "cat", 1, "0,2"]),
        (1.3210486e-20, [1.3210499999999999e-20], [1.33e-20]),
        (1234, ["1,234", "1.234,00", "$1,234.00", "####"], [1235, 1230, "12,35"]),
        (LONG + 29, [LONG + 20, "7.3E+15"], [LONG + 1029]),
        (DAY, ["3/1/24", "01.03.2024", "1 mars 2024", 45352], ["2024-03-02", "3/2/24", "cat"]),
        (dt.datetime(2024, 3, 1, 9, 30, 12), [DAY, "2024-03-01 09:30"], ["2024-03-01 10:30"]),
        ("None", [np.nan], ["Mild"]),
        (None, ["", "NaN"], [3, "a"]),
        ("SEPT2", [dt.datetime(2024, 9, 2), "2-Sep"], ["BRCA1"]),
        ("=1+1", [2, "'=1+1"], ["=1+2"]),
        ("007", [7, "'007"], [8]),
        (1587.94, ["1\xa0587,94", "1\u202f587,94"], ["1\xa0578,94"]),
        (True, [1.0, "WAHR"], [False, 0]),
        ("ab " * 20000, [("ab " * 20000)[:32767]], ["ab"]),
        ([1, 2], ["[1 2]"], []),
        ("case-1", ["Case-1 "], ["case-2", 1]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_cell_is_another_only_if_no_round_trip_explains_it(original, kept, others):
    assert [cell for cell in kept if not same_cell(original, cell)] == []
    assert [cell for cell in others if same_cell(original, cell)] == []


def test_every_cell_survives_a_csv_file():
    rng = np.random.default_rng(0)
    floats = rng.normal(size=200) * 10.0 ** rng.integers(-30, 30, 200)
    times = pd.to_datetime(rng.integers(0, 10**18, 200), utc=True)
    frame = pd.DataFrame({"a": floats, "b": floats.astype("float32"), "c": times})
    for float_format in None, "%.6g", "%.2f":
        back = pd.read_csv(io.StringIO(frame.to_csv(index=False, float_format=float_format)))
        for name in frame:
            pairs = zip(frame[name], back[name], strict=True)
            assert [pair for pair in pairs if not same_cell(*pair)] == []


@pytest.mark.parametrize(
    "holder",
    [
        lambda cells: cells[:, None],
        lambda cells: pd.DataFrame({"x": cells}, copy=False),
        lambda cells: pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(cells))}),
        lambda cells: pl.DataFrame({"x": cells}),
        lambda cells: pa.table({"x": cells}),
    ],
)
@pytest.mark.parametrize("n_rows", [1, 50])
def test_frozen_rows_do_not_follow_the_callers_buffer(holder, n_rows):
    cells = np.arange(n_rows)
    rows = Layout().read(holder(cells)).frozen()
    cells[:] = -1
    assert rows.values().ravel().tolist() == list(range(n_rows))
