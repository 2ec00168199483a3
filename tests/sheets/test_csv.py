import csv
import gzip
import io
import math
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings, strategies as st

from iwal_exact._sheets import (
    CsvError,
    CsvSettings,
    TypedTable,
    csv_file as _csv_file,
    read_table,
    text as _text,
    write_csv,
)
from iwal_exact._sheets.numbers import parse_number


def gzipped(content):
    """With no timestamp, so that every pytest worker collects the same test names."""
    return gzip.compress(content, mtime=0)


CLEAN = """\
size,city,day,label
1250.5,Zürich,2024-01-31,yes
-0.25,Oslo,2024-02-01,no
,Zürich,2023-12-05,no
3,,,yes
7,Oslo,2024-03-04,
8,Oslo,2024-03-04,no
"""
FEATURES = pd.DataFrame(
    {
        "size": [1250.5, -0.25, math.nan, 3, 7, 8],
        "city": pd.Series(["Zürich", "Oslo", "Zürich", None, "Oslo", "Oslo"], dtype=object),
        "day": np.array(
            ["2024-01-31", "2024-02-01", "2023-12-05", "NaT", "2024-03-04", "2024-03-04"], "M8[us]"
        ),
    }
)
LABELS = ["yes", "no", "no", "yes", None, "no"]
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")


def rewritten(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "declared separator": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": rewritten(quoting=csv.QUOTE_ALL).replace(".", ","),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1250", "1.250"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1250", "1\xa0250"),
    "currency": CLEAN.replace("1250.5", "$1250.5").replace("-0.25", "($0.25)"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "UTF-16 big-endian without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzipped(CLEAN.encode()),
    "gzip of UTF-16": gzipped(CLEAN.encode("utf-16")),
    "stray NULs": CLEAN.replace("Oslo", "Oslo\0", 1) + "\0" * 50,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Survey, 2024\n\n" + CLEAN,
    "padded title": "Label,,,\n,,,\n" + CLEAN,
    "group names": "Input,Input,Input,Output\n" + CLEAN,
    "units": f"{HEADER}\n(kg),-,,\n{BODY}",
    "totals": CLEAN + "Total,,,\n",
    "empty rows": CLEAN.replace("\n", "\n \n,,,\n"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "extra separator in rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("3,,", f"{HEADER}\n3,,"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "padding": CLEAN.replace(",", " ,\xa0"),
    "padded quotes": rewritten(quoting=csv.QUOTE_ALL).replace(",", " , "),
    "label's case": CLEAN.replace("label", "LABEL "),
    "split accents": CLEAN.replace("ü", "u\u0308", 1),
    "one other spelling": CLEAN.replace("Oslo", "OSLO", 1).replace("no\n", "No.\n", 1),
    "NA": CLEAN.replace("\n,", "\nNA,").replace("3,,,", "3,n/a,NULL,").replace(",\n", ",?\n"),
    "dashes": CLEAN.replace("\n,", "\n-,").replace("3,,,", "3,,None,"),
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "row names without a heading": f"{HEADER}\n"
    + "".join(f"{i},{line}\n" for i, line in enumerate(BODY.splitlines(), 1)),
    "mixed dates": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1.2.2024"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        text = read_table(path, ["label"], CsvSettings(**options))
        table, label = TypedTable(text, CsvSettings(**options)), text.find("label", "--label")
        return table.labels(label).tolist(), table.features([label]), text.notes

    return read


def column(cells, separator=","):
    return f"x{separator}label\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)


def labelled(cells):
    return "x,label\n" + "".join(f"{i % 2},{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize("name", SAME_TABLE)
def test_each_way_of_saving_gives_the_clean_table(read, name):
    labels, features, _ = read(SAME_TABLE[name])
    assert labels == LABELS
    pd.testing.assert_frame_equal(features, FEATURES)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Windows-1252", "Windows-1252"),
        ("title", "took line 3 as the header"),
        ("units", "line 2"),
        ("totals", "line 8"),
        ("repeated header", "1 repeat"),
        ("one other spelling", "'OSLO' as 'Oslo'"),
        ("NA", "'n/a' as missing in 1 row"),
        ("row numbers", "'column 1', which looks like an id"),
    ],
)
def test_assumptions_are_reported(read, name, words):
    assert read(CLEAN)[2] == []
    assert any(words in note for note in read(SAME_TABLE[name])[2])


@pytest.mark.parametrize(
    ("content", "message", "option", "values"),
    [
        (column(["1,234", "950"]), "line 2.*1234 or 1.234", {"decimal": "."}, [1234, 950]),
        (column(["950", "1.234"], ";"), "line 3.*--decimal", {"decimal": ","}, [950, 1234]),
        (column(["950", "1.234"], "\t"), "--decimal", {"decimal": "."}, [950, 1.234]),
        (column([1, 2, "two"]), "line 4 has 'two'", {"missing": ("TWO",)}, [1, 2, math.nan]),
        (column([1, 2, "5+"]), "--categorical", {"categorical": ("X",)}, ["1", "2", "5+"]),
        (column(["kg", 1, 2]), "--skip-lines 2", {"skip_lines": ((2, 3),)}, [1, 2]),
        (column([1, 2]) + "End\n", "line 4 has 1 cell,", {"skip_lines": ((4, 5),)}, [1, 2]),
        (column(["01/02/2024"]), "02-01 or 2024-01-02", {"dates": "mdy"}, [datetime(2024, 1, 2)]),
        (column(["24-02-13"]), "--dates ymd", {"dates": "ymd"}, [datetime(2024, 2, 13)]),
        ("x:label\n1:a\n", "--separator", {"separator": ":"}, [1]),
        (column(["東、京"]).encode("sjis"), "--encoding", {"encoding": "sjis"}, ["東、京"]),
    ],
)
def test_an_option_settles_each_ambiguity(read, content, message, option, values):
    with pytest.raises(CsvError, match=message):
        read(content)
    np.testing.assert_equal(read(content, **option)[1]["x"].tolist(), values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,label\n", "no rows"),
        ("x,y\n1,a\n", "not a column; the columns are 'x', 'y'"),
        ("x,y\n1,label\n2,label\n", "not a column; the columns are 'x', 'y'"),
        ("1,2\n3,4\n", "lack a header"),
        ("x,label,label\n1,a,b\n", "more than one column"),
        ("x,label\n1,\n", "label column 'label' is empty"),
        ("x,label\n,a\n", "no column is left"),
        ("x,label\n1,a\n2,5,b\n3,a\n", "line 3 has 3 cells"),
        ('x,label\n"1\n",a\n2,"b\n3,a\n', "line 4 opens a quote that is never closed"),
        ('x,label\n1,"a\n2,b\n3,"a\n4,b\n', "line 2 opens a quote that runs over"),
        (column(["1.5", "2.5", "3,5"]), "line 4 has '3,5'"),
        (column(["$1", "$2", "€3"]), "line 4 has '€3'"),
        (column(["2024-01-01", "2024-02-30"]), "line 3 has '2024-02-30'"),
        (column(["2024-01-01", "2024-01-02 15:00 AM"]), "line 3 has"),
        ("x;y;z;label\n1.234;0,5;0.5;a\n", "use one decimal mark"),
        (column(["unknown"] * 20 + list(range(9))), "line 2 has 'unknown'"),
        (labelled([0, 1, 1, 0, "unsure"]), "line 6 has 'unsure'"),
        (labelled([f"row{i}" for i in range(30)]), "looks like an id"),
        (labelled([i % 12 + 0.5 for i in range(200)]), "a measurement"),
        (labelled([i % 60 for i in range(600)]), "a measurement"),
        (labelled(["a", "b", "None", "a"]), "--not-missing 'None' or --missing 'None'"),
        (gzipped(CLEAN.encode())[:-9], "cut off"),
        (b"PK\x03\x04\x14\0\0\0\x08\0", "workbook"),
        (b"\xef\xbb\xbf", "is empty"),
        ("x,label\n1,5,a\n1,7,b\n", "line 2 has 3 cells"),
        ("x,label\n" + "1," * 10**6, "characters in a line"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(CsvError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("cells", "options", "labels"),
    [
        (["1", "1.0", "0", "None"], {}, [1, 1, 0, None]),
        (["0.5", "1", "1"], {}, [0.5, 1.0, 1.0]),
        (["01", "1", "1"], {}, ["01", "1", "1"]),
        (["TRUE", "False", "true"], {}, ["true", "false", "true"]),
        (["+", "-", "-"], {}, ["+", "-", "-"]),
        (["Aa", "aa", "aa"], {}, ["Aa", "aa", "aa"]),
        (["Yes", "yes", "yes"], {"categorical": ("label",)}, ["Yes", "yes", "yes"]),
        (["EU", "NA", "none"], {"not_missing": ("NA", "none")}, ["EU", "NA", "none"]),
        (["label", "other", "label"], {}, ["label", "other", "label"]),
    ],
)
def test_labels(read, cells, options, labels):
    assert repr(read(labelled(cells), **options)[0]) == repr(labels)


def test_none_is_a_category_among_words(read):
    assert read(column(["none", "foul", "NA"]))[1]["x"].tolist() == ["none", "foul", None]


def test_a_number_can_stand_for_missing(read):
    values = read(column([-999, "", *range(0, 99, 3)]), missing=("-999",))[1]["x"].tolist()
    np.testing.assert_equal(values, [math.nan, math.nan, *range(0, 99, 3)])


def test_another_column_settles_the_decimal_mark(read):
    assert read("x;y;label\n1.234;0,5;a\n")[1]["x"].tolist() == [1234]
    assert read("x;y;label\n1.234;0.5;a\n")[1]["x"].tolist() == [1.234]


def test_ids_are_left_out_unless_kept(read):
    rows = "".join(f"{7 * i},person {i},{i},{i}.5,a\n" for i in range(30))
    text = "userId,name,n,grid,label\n" + rows
    _, features, notes = read(text)
    assert list(features) == ["n", "grid"]
    assert "'n' rises with the rows" in notes[-1]
    assert list(read(text, keep=("USERID",), ignore=("n",))[1]) == ["userId", "grid"]


def test_repeated_names_stay_apart(read):
    assert read("x,x,label\n1,2,a\n")[1].to_dict("list") == {"x": [1], "x (2)": [2]}


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("−2", -2), ("2-", -2), ("(2.5)", -2.5), ("１２", 12), ("7%", 0.07), ("-inf", -math.inf)],
        *[("1'234.5", 1234.5), ("1,23,456", 123456), (".5e1", 5), ("-$3", -3), ("3 €", 3)],
        *[(cell, None) for cell in ("1_0", "10²", "1,2", "0,123", "1.2.3", "e5", "(-2)", "$", ".")],
    ],
)
def test_spellings_of_numbers(cell, value):
    assert parse_number(cell, ".") == value


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(allow_nan=False))
def test_no_bit_of_a_number_is_lost(value):
    assert parse_number(repr(value), ".") == value
    assert parse_number(repr(value).replace(".", ","), ",") == value


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T15:04:00",
        "2024-01-31 17:04+02:00",
        "2024/1/31 15:04",
        "1/31/24 3:04 PM",
        "1/31/24 15:04:00.0 pm +00:00",
        "31.01.2024 15:04:00,000",
        "31-Jan-24 15:04",
        "January 31st, 2024 15:04",
        "2024-01-31 17:04:00+02",
        "31. jan. 2024, 3:04pm utc",
        "Wed, 31 Jan 2024 10:04:00 -0500",
    ],
)
def test_spellings_of_dates(read, cell):
    assert read(column([cell]))[1]["x"].tolist() == [datetime(2024, 1, 31, 15, 4)]


@pytest.mark.parametrize(
    ("module", "limit", "content"),
    [
        (_text, "MOST_BYTES", CLEAN * 10),
        (_text, "MOST_BYTES", gzipped(CLEAN.encode() * 10)),
        (_csv_file, "MOST_CELLS", CLEAN * 20),
        (_csv_file, "MOST_COLUMNS", "label" + ",x" * 500),
    ],
    ids=["bytes", "bytes inside gzip", "cells", "columns"],
)
def test_limits(read, monkeypatch, module, limit, content):
    monkeypatch.setattr(module, limit, 500)
    with pytest.raises(CsvError, match="limit"):
        read(content)


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_long_cell_is_read_and_the_csv_modules_limit_is_left_alone(quote):
    limit = csv.field_size_limit()
    text = f"a,b\n1,{quote}{'x' * 200_000}{quote}\n"
    page = _csv_file.csv_page(text.encode(), set(), CsvSettings(separator=","), None)
    assert (len(page.columns[1][1]), csv.field_size_limit()) == (200_000, limit)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*',;\t\n\r" .-1\0(é', "label", "x", "NA", "1/2/03", "total"])))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    for start in ("", "x,label\n1,a\n"):
        path.write_text(start + "".join(pieces), "utf-8")
        try:
            text = read_table(path, ["label"], CsvSettings())
            table, label = TypedTable(text, CsvSettings()), text.find("label", "--label")
            assert len(table.labels(label)) == len(table.features([label])) == len(text.lines)
        except CsvError:
            continue


@pytest.mark.parametrize("text", ["a\n```\nb\n```", "Dear all\nred, green, blue\nthanks"])
def test_a_cell_of_several_lines_is_kept_whole(text, tmp_path):
    frame = pd.DataFrame({"n": [1, 2], "text": [text, "x"], "label": "a"})
    frame.to_csv(tmp_path / "t.csv", index=False)
    table = read_table(tmp_path / "t.csv", ["label"], CsvSettings())
    assert list(table.cells("text")) == [text, "x"]


def test_written_text_cannot_run_as_a_formula(tmp_path):
    texts = ["=1+1", "+1", "-1+1", "@A1", " \t=1", "＝1", "a;=1", "a=b", None]
    write_csv(tmp_path / "out.csv", pd.DataFrame({"=name": texts, "n": -0.1}))
    with open(tmp_path / "out.csv", encoding="utf-8", newline="") as file:
        text, numbers = zip(*csv.reader(file), strict=True)
    assert text == ("'=name", "'=1+1", "'+1", "'-1+1", "'@A1", " \t'=1", "'＝1", "a;'=1", "a=b", "")
    assert set(numbers[1:]) == {"-0.1"}


def test_two_spellings_of_a_number_are_never_merged_silently(read):
    versions = labelled(["1.1", "1.10", "1.2"])
    with pytest.raises(CsvError, match=r"'1\.1' and '1\.10', which could be one class or two"):
        read(versions)
    labels, _, whole = read(labelled(["1", "1.0", "2"]))
    assert labels == [1, 1, 2]
    assert all("as one number" in notes[0] for notes in (whole, read(column(["1", "01"]))[2]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("word", ["€ x", "é", "São Paulo", "12°C", "it’s", "Ø", "a – b"])
def test_a_short_file_keeps_its_one_accent(read, word, encoding):
    """A detector could take "BM" for the start of a bitmap."""
    assert read(f"BMI,label\n{word},a\n".encode(encoding))[1]["BMI"].tolist() == [word]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("Survey, 2024\nx\tlabel\nMay, or so\ta\nJune, or so\tb\n", ["May, or so", "June, or so"]),
        ("Label, by town\nx;label\nAb;a\nCd;b\nAb;a\n", ["Ab", "Cd", "Ab"]),
        ("x,label\na;b;c,a\nd;e;f,b\n", ["a;b;c", "d;e;f"]),
        ("x label\n1.5 a\n2.5 b\n", [1.5, 2.5]),
    ],
)
def test_other_marks_are_not_taken_for_the_separator(read, text, cells):
    assert read(text)[1]["x"].tolist() == cells


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("row_name", ['"{}"', '"Fiat {}"', '"1.{}"', "{}"])
def test_the_row_names_of_r_write_table_are_left_out(read, separator, row_name):
    rows = [[row_name.format(i + 1), str(i % 3), '"New York, NY"', '"a"'] for i in range(9)]
    lines = map(separator.join, [['"x"', '"city"', '"label"'], *rows])
    labels, features, notes = read("\n".join(lines))
    assert labels == ["a"] * 9
    assert features.to_dict("list") == {"x": [0, 1, 2] * 3, "city": ["New York, NY"] * 9}
    assert "left out column 'row.names'" in notes[0]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("x,label", "{}.25,no,ann"),
        ("x,label", "{}0,no,ann"),
        ("id,label", "{},no,ann"),
        ("name,label", "person {},no,ann"),
        ('"x","label"', '"{}.25","no","ann"'),
        ('"x","label"', '{}.25,"no","ann"'),
    ],
)
def test_an_unnamed_last_column_does_not_shift_the_names(read, header, row):
    body = "".join(f"\n{row.format(i)}" for i in range(1, 9))
    with pytest.raises(CsvError, match=r"line 2 has 3 cells.*add the missing name"):
        read(header + body)
    assert read(f"{header},by{body}")[0] == ["no"] * 8
    assert read(f"rownames,{header}{body}")[0] == ["ann"] * 8


def test_text_cells_come_as_written_with_their_lines(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text('Label;by Friday;;\n\nID;note;Label;\n007;"a\nb";None;\n\n1.10;;NA;\n')
    text = read_table(path, ["id", "label"], CsvSettings())
    cells = {name: list(text.cells(name)) for name in text.names}
    assert cells == {"ID": ["007", "1.10"], "note": ["a\nb", ""], "Label": ["None", "NA"]}
    assert list(text.lines) == [4, 7]


def test_a_name_that_fits_two_columns_is_refused(read):
    with pytest.raises(CsvError, match="more than one column"):
        read("x,Label,LABEL\n1,a,b\n")
    assert read("x,Label,label\n1,a,b\n")[0] == ["b"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_the_file_is_kept(read, encoding):
    assert read(labelled(["a" * 99] * 3000 + ["é"]).encode(encoding))[0][-1] == "é"


@pytest.mark.parametrize("form", ["%H:%M %p", "%H:%M:%S%p", "%I:%M %p"])
def test_every_hour_is_read_with_am_or_pm(read, form):
    times = [datetime(2024, 1, 31, hour, 4) for hour in range(24)]
    assert read(column(t.strftime(f"%m/%d/%Y {form}") for t in times))[1]["x"].tolist() == times


@pytest.mark.parametrize(
    "name",
    ["rownames", "Row.names", "rowname", "...1", "Unnamed: 0.1", "__index_level_0__", "row_nr"],
)
def test_columns_of_row_names_are_left_out_unless_kept(read, name):
    text = f"{name},x,label\n" + "".join(f"{i * 7 % 300},{i % 2},a\n" for i in range(300))
    assert list(read(text)[1]) == ["x"]
    assert list(read(text, keep=(name,))[1]) == [name, "x"]


@pytest.mark.parametrize("rows", [30, 300])
def test_row_numbers_with_gaps_are_reported_under_any_name(read, rows):
    assert "'x' rises with the rows" in read(column(3 * i + i % 2 for i in range(rows)))[2][0]


def test_no_bit_of_a_long_column_is_lost(read):
    rng = np.random.default_rng(0)
    numbers = (rng.random(5000) * 10.0 ** rng.integers(-300, 300, 5000)).tolist()
    assert read(column(map(repr, numbers)))[1]["x"].tolist() == numbers


@pytest.mark.parametrize("cell", ["May", "3:04", "1.2.10", "2024-1", "marketing 2024"])
def test_near_dates_are_categories(read, cell):
    assert read(column([cell]))[1]["x"].tolist() == [cell]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*',,,\n\n\r" aé#\t\\', "\r\n", '""', "\n" * 40, ",1" * 30])),
    st.booleans(),
)
@example(["\r,"], False)
def test_a_page_has_the_cells_and_lines_of_the_csv_module(pieces, padded):
    text = "".join(pieces) or "\n"
    try:
        page = _csv_file.csv_page(
            text.encode(), set(), CsvSettings(separator=",", padded=padded), None
        )
    except CsvError:
        assert '"' in text
        return
    reader = csv.reader(io.StringIO(text, newline=""), skipinitialspace=not padded)
    expected = [(cells or [""], reader.line_num + 1) for cells in reader]
    rows = zip(zip(*page.columns, strict=True), page.lengths, page.lines[1:], strict=True)
    assert [(list(cells[: length or 1]), line) for cells, length, line in rows] == expected


@pytest.mark.parametrize("separator", ["¦", "   "])
def test_separators_that_pandas_does_not_take(read, separator):
    text = "x,label\n1,a\n\n2,b\n".replace(",", separator)
    labels, features, _ = read(text, separator=separator[0])
    assert (labels, features["x"].tolist()) == (["a", "b"], [1, 2])


@pytest.mark.parametrize(
    "footer",
    [
        "Total,9,\n\nFilters applied to the year\n",
        "Total,9,\nAverage,3,\n",
        "Source: the census,,\n",
        "\nFigures are provisional\nand may change\n",
        "* provisional figures\n",
    ],
)
def test_a_footer_is_no_data(read, footer):
    labels, features, notes = read("town,x,label\n" + "Oslo,1,a\nRome,2,b\n" * 2 + footer)
    assert (labels, features["town"].tolist()) == (list("abab"), ["Oslo", "Rome"] * 2)
    assert "totals or footnotes from line" in notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "town,x,label\nOslo,1,a\nRome,2,b\nOslo,1,a\nNew York,,\n",
        "town,x,label\nOslo,1,a\n\nRome,2,b\n\nOslo,1,a\n\nNew York,,\n",
        "town,x,label\nTotal,1,a\nRome,2,b\nOslo,1,a\nTotal,2,\n",
        "text,label\nsome words,a\nmore words,\nmore words,\nNote: words,\n",
    ],
)
def test_a_last_row_of_data_is_no_footer(read, text):
    assert len(read(text)[0]) == 4


@pytest.mark.parametrize("names", [["x"], ["x", "y", "z"]])
@pytest.mark.parametrize("levels", [2, 3])
def test_the_header_is_found_above_an_unnamed_index(tmp_path, names, levels):
    index = pd.MultiIndex.from_product([["a", "b"]] * levels)
    pd.DataFrame(1.5, index, names).to_csv(tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv", [], CsvSettings())
    assert (table.names[levels:], len(table.rows)) == (names, len(index))


@pytest.mark.parametrize("name", ["x", "2024"])
def test_codes_keep_their_zeros_to_the_end_of_a_long_file(tmp_path, name):
    (tmp_path / "t.csv").write_text(f"{name},label\n" + "007,TRUE\n" * 600_000)
    table = read_table(tmp_path / "t.csv", ["label"], CsvSettings())
    assert [set(table.cells(name)) for name in table.names] == [{"007"}, {"TRUE"}]


@pytest.mark.parametrize("last", ["7", "é" * 4, "1234567890", "12345678901", "x" + "é" * 40])
def test_a_late_long_cell_among_short_distinct_ones_is_whole(tmp_path, last):
    cells = [*map(str, range(1500)), last]
    (path := tmp_path / "long.csv").write_text(
        "first,label\n" + "".join(f"{cell},a\n" for cell in cells), "utf-8"
    )
    assert read_table(path, ["label"], CsvSettings()).cells("first").tolist() == cells


def test_long_runs_of_marks_are_sorted_in_pieces_and_lose_nothing():
    rule = "\u2500" * 100
    assert _text.clean(f" e\u0301{rule}e\u0301") == f"\u00e9{rule}\u00e9"
    # Sorting the whole run, which takes quadratic time, would put every grave accent first.
    piece = "\u0300" * 15 + "\u0315" * 15
    assert _text.clean("x" + "\u0315\u0300" * 45) == "x" + piece * 3
