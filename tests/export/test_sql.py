import datetime as dt
import enum
import itertools
import math
import sqlite3
import struct
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Candidates, Enumerated, Grid, Halfspaces, Hypothesis, Stumps
from hypothesis_classes._core.sql import SqlTable, double
from hypothesis_classes._data import Labels
from hypothesis_classes._linear.lattice import Lattice
from hypothesis_classes._linear.member import Halfspace
from hypothesis_classes._linear.sql import _level
from hypothesis_classes._one_column.stumps import Stump
from hypothesis_classes._trees.tree import Split, Tree
from iwal_exact.approximate import CustomOracle
from tests.export.databases import (
    LOADERS,
    check,
    duckdb_from_pandas,
    sqlite_by_inserts,
    sqlite_from_pandas,
)
from tests.export.members import CATEGORICAL, COLUMNS, random_case

pytestmark = pytest.mark.filterwarnings("ignore:column .* has categories such as")
BOTH = sqlite_from_pandas, duckdb_from_pandas
ONE_ROW = pd.DataFrame({"a": [1]})


def stumps(grid, classes=(0, 1)):
    return [Stump(grid, Labels(classes), test, 1, 0) for test in range(len(grid))]


@pytest.mark.parametrize("seed", range(20))
def test_sql_and_json_agree_with_every_member(seed):
    members, frame = random_case(seed)
    check(members, frame)
    for member in members:
        copy = Hypothesis.from_json(member.to_json())
        assert (copy, hash(copy), type(copy)) == (member, hash(member), type(member))
        assert (str(copy), copy.to_sql()) == (str(member), member.to_sql())


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_test_of_every_kind_of_column(kind):
    frame = COLUMNS[kind].to_frame("x")
    check(stumps(Grid.from_data(frame, None, categorical=[kind in CATEGORICAL])), frame)


@pytest.mark.parametrize("kind", ["floats", "timestamps", "zoned", "dates", "times", "seconds"])
def test_any_column_as_categories(kind):
    frame = COLUMNS[kind].to_frame("x")
    loaders = BOTH if kind == "seconds" else LOADERS
    check(stumps(Grid.from_data(frame, categorical=["x"])), frame, loaders)


@pytest.mark.parametrize("load", BOTH)
def test_floats_are_read_back_exactly(load):
    rng = np.random.default_rng(0)
    floats = [x for (x,) in struct.iter_unpack("d", rng.bytes(8 * 150)) if x == x]
    floats += [12.106433, 0.95573854663426, 1e-18, 1e-19, 1e23, 5e-324, -math.inf]
    floats += [round(x, at % 17) for at, x in enumerate(rng.normal(0, 100, 150).tolist())]
    assert load(ONE_ROW, list(map(double, floats))) == [[x] for x in floats]


@pytest.mark.parametrize("load", BOTH)
def test_dates_as_text_in_any_iso_form(load):
    clocks = ["00:00", "05:30:00", "23:59:59.9999999", "18:30:00.5", "00:00:00.000"]
    zones = ["", "Z", "+05:30", "-0530", "+14", " +00:00", "-23:59"]
    days = ["2023-12-30", "2023-12-31", "2024-01-01", "2024-01-02"]
    cells = days + list(map("".join, itertools.product(days, "T ", clocks, zones)))
    moments = [[dt.datetime.fromisoformat(cell.replace(" +", "+"))] for cell in cells]
    cuts = [dt.datetime(2023, 12, 31, 18, 30), dt.datetime(2024, 1, 1), dt.datetime.max]
    rules = stumps(Grid({"day": cuts}))
    found = load(pd.DataFrame({"day": cells}), [rule.to_sql() for rule in rules])
    assert found == [rule.predict(moments).tolist() for rule in rules]


def test_nanoseconds_of_a_duration_count_in_sqlite():
    frame = pd.DataFrame({"x": pd.to_timedelta([-1, 1, 1500, 10**9, 10**9 + 7, None], "ns")})
    check(stumps(Grid.from_data(frame)), frame, [sqlite_from_pandas])


def test_a_deep_tree_fits_sqlites_parser():
    frame = COLUMNS["zoned"].to_frame("x")
    grid, node = Grid.from_data(frame), 0
    for level in range(30):
        node = Split(level % len(grid), node, level % 2)
    check([Tree(grid, Labels([0, 1]), node)], frame, BOTH)


def test_a_number_and_its_text_are_two_categories_where_the_table_keeps_types():
    frame = pd.DataFrame({"x": [1, "1", 2, "2", 3, "3", "a\0b", "a"]})
    grid = Grid({"x": []}, categories={"x": [1, "1", 2, "3", "a\0b", None]})
    check(stumps(grid), frame, [sqlite_by_inserts])


def test_a_column_that_ignores_case_does_not_change_the_rule():
    (rule,) = stumps(Grid({"x": []}, categories={"x": ["a"]}))
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            "CREATE TABLE t (x TEXT COLLATE NOCASE); INSERT INTO t VALUES ('a'), ('A')"
        )
        assert db.execute(f"SELECT {rule.to_sql()} FROM t").fetchall() == [(1,), (0,)]


def test_sqlite_gives_no_label_for_an_absent_column_or_an_unreadable_cell():
    day = dt.date(2024, 1, 1)
    grid = Grid({"n": [1], 3: [1], "day": [day], "job": []}, categories={"job": ["job"]})
    expressions = [rule.to_sql() for rule in stumps(grid)]
    assert sqlite_from_pandas(ONE_ROW, expressions) == [[None]] * 4
    cells = {"n": ["", "0.5"], 3: ["n/a", "3"], "day": ["1/2/2024", str(day)], "job": ["job", ""]}
    found = sqlite_from_pandas(pd.DataFrame(cells), expressions)
    assert found == [[None, 1], [None, 0], [None, 1], [1, 0]]


def test_sqlite_gives_no_label_for_a_range_a_date_or_a_version_among_numbers():
    (rule,) = stumps(Grid({"n": [1]}))
    cells = ["12-15", "2024-01-01", "1.2.3", "5+", "--1", "-1.5", "+2", "1e-3", "1.0E+3"]
    found = sqlite_from_pandas(pd.DataFrame({"n": cells}), [rule.to_sql()])
    assert found == [[None] * 5 + [1, 0, 1, 0]]


def test_columns_without_names_and_with_other_names():
    frame = pd.DataFrame([[0, 5], [5, 0]])
    rules = stumps(Grid([[1], [1]]))
    check(rules, frame)
    renamed = [rules[1].to_sql(["p", "q"]), rules[1].to_sql({1: "p"})]
    assert duckdb_from_pandas(frame.set_axis(["p", "q"], axis=1), renamed) == [[0, 1], [1, 0]]


def near_every_cut(lattice, column):
    low, step = Fraction(lattice.ranges[column][0]), lattice.step(column)
    levels = [*range(0, lattice.levels - 1, 1 + lattice.levels // 300)]
    middles = np.array([float(low + step * level + step / 2) for level in levels])
    ends = [*lattice.ranges[column], -math.inf, math.inf, 0.0, 5e-324]
    return np.concatenate([middles, *(np.nextafter(middles, to) for to in (-np.inf, np.inf)), ends])


@pytest.mark.parametrize("levels", [2, 3, 256, 2**16])
@pytest.mark.parametrize("ends", [(0.0, 255.0), (-1.0, 1.0), (-0.3, 17.1), (1e15, 1.1e17)])
def test_a_halfspace_rounds_as_predict_does(ends, levels):
    check_levels(Lattice((ends,), levels, ("x",)))


@pytest.mark.parametrize("ends", [(-1.7e308, 1.7e308), (0.0, 1e-322), (1.0, 1 + 2**-50)])
def test_a_halfspace_on_an_extreme_range(ends):
    check_levels(Lattice((ends,), 16, ("x",)))


def check_levels(lattice):
    expression = _level(lattice, 0, SqlTable(1, ("x",), None))
    assert len(expression) < 30_000
    cells = near_every_cut(lattice, 0)
    whole = cells[np.abs(cells) < 2**62].astype(np.int64)
    for column in cells, np.concatenate([whole - 1, whole + 1]):
        frame = pd.DataFrame({"x": column})
        wanted = lattice.encode(lattice.layout.read(frame))[:, 0].tolist()
        assert [load(frame, [expression]) for load in BOTH] == [[wanted]] * 2


@pytest.mark.parametrize(("width", "bits"), [(1, 3), (3, 20), (3, 55), (4, 64), (40, 130)])
def test_a_halfspace_with_weights_of_any_size(width, bits):
    rng = np.random.default_rng(bits)
    frame = pd.DataFrame(rng.integers(0, 256, (30, width)))
    weights = [int.from_bytes(rng.bytes(17), signed=True) >> 136 - bits | 1 for _ in range(width)]
    scores = [sum(map(int.__mul__, row, weights)) for row in frame.to_numpy().tolist()]
    lattice, labels = Lattice(((0.0, 255.0),) * width, 256, None), Labels(["no", "yes"])
    for cut in scores[0], scores[0] - 1:
        rule = Halfspace(lattice, labels, tuple(range(width)), tuple(weights), cut)
        assert (rule.predict(frame) == "yes").tolist() == [score > cut for score in scores]
        check([rule], frame, BOTH)
        assert Hypothesis.from_json(rule.to_json()) == rule
        assert str(rule).startswith("if x[0]")


def test_a_halfspace_has_no_label_for_a_missing_cell():
    frame = pd.DataFrame({"a": [0.0, 1.0, 2.0, 3.0], "b": [True, False, False, True]})
    H = Halfspaces.from_data(frame, ["no", "yes"])
    rule = H.minimize(frame, ["no", "no", "yes", "yes"]).hypothesis
    check([rule, *itertools.islice(H, 2)], frame)
    for load in LOADERS:
        assert load(frame.assign(a=np.nan), [rule.to_sql()]) == [[None] * 4]


@pytest.mark.parametrize("classes", [["it's", "b"], [0, 1], [False, True], [0.5, 2], ["a", 2]])
def test_candidates(classes):
    frame = pd.DataFrame({"m 1": classes * 2, "m'2": classes[::-1] * 2})
    for blanks in False, True:
        members = list(Candidates(2, classes, names=frame.columns, blanks=blanks))
        check(members, frame)
        assert [Hypothesis.from_json(member.to_json()) for member in members] == members


@pytest.mark.parametrize(
    ("classes", "cells"),
    [
        (["A", "B", "New York"], ["new\t york.", "a)", "(a", "a..", "((((((a))))))", "(b.)."]),
        (["A", "A*", "f(x)", "0, 1", "(c)"], ["a*", "F(X).", "(0, 1)", "c", "[c]", "*a*"]),
        (["ab", "AB", "Été"], ["Ab", " AB", "ÉTÉ", "été.", "e\u0301te\u0301"]),
        ([7, 1000, 2.5], ["007", "7.0", "(7)", "1,000", "+2.50", "8", "1-2", "--7", "."]),
        (["7", "x"], ["7.00", "07", "7.", "X"]),
        ([False, True], ["TRUE", "false.", "1", "0.0", "2"]),
    ],
)
def test_a_models_answers_are_matched_as_predict_matches_them(classes, cells):
    forms = [form.format(each) for each in classes for form in ("{}", " {} ", "**{}**", "{}.")]
    frame = pd.DataFrame({"m": [*cells, *forms, None, "", " \n", "No idea.", "something else"]})
    for open_ended in False, True:
        (member,) = Candidates(1, classes, names="m", strays=["no idea"], open_ended=open_ended)
        check([member], frame)
        assert Hypothesis.from_json(member.to_json()).to_sql() == member.to_sql()


def test_numeric_answers_with_gaps():
    frame = pd.DataFrame({"m": [0, 1, None, 7, 2.5]})
    check(list(Candidates(1, [0, 1], names="m", blanks=True)), frame)


@dataclass(frozen=True)
class Contrary(Stump):
    def predict_encoded(self, rows):
        return 1 - super().predict_encoded(rows)


@pytest.mark.parametrize("method", ["to_sql", "to_json"])
def test_code_cannot_leave_python(method):
    H = Stumps(Grid([[1]]), [0, 1])
    for member in (
        Enumerated([lambda x: 0], [0, 1])[0],
        CustomOracle(H.minimize, [0, 1])([[0], [2]], [0, 1]),
        Contrary(H.grid, H.labels, 0, 0, 1),
    ):
        with pytest.raises(TypeError, match="running Python code"):
            getattr(member, method)()


Colour = enum.Enum("Colour", "RED BLUE")


@pytest.mark.parametrize(
    ("grid", "classes", "columns", "message"),
    [
        (Grid({"a": [1], "A": []}), [0, 1], None, r"cannot tell the columns \['a', 'A'\]"),
        (Grid({"": [1]}), [0, 1], None, "empty column name"),
        (Grid([[1]]), ["a\0", "b"], None, "has a NUL"),
        (Grid([[1]]), list(Colour), None, "label <Colour.RED: 1>"),
        (Grid([[1]]), [2**70, str(2**70)], None, "the same text"),
        (Grid([[]], categories={0: [(1, 2)]}), [0, 1], None, r"category \(1, 2\)"),
        (Grid([[1]]), [0, 1], ["a", "b"], "must hold 1 names"),
        (Grid([[1]]), [0, 1], "a", "sequence or a mapping"),
        (Grid([[1]]), [0, 1], {"b": "c"}, "'b', which does not exist"),
        (Grid([[1]]), [0, 1], [3], "as text"),
    ],
)
def test_what_sql_cannot_say_is_refused(grid, classes, columns, message):
    with pytest.raises((TypeError, ValueError), match=message):
        stumps(grid, classes)[0].to_sql(columns)
