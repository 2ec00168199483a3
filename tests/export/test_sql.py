import datetime as dt
import enum
import itertools
import math
import pickle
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
from tests.export.databases import check, label_or_none, sqlite_by_inserts, sqlite_from_pandas
from tests.export.members import CATEGORICAL, COLUMNS, random_case

pytestmark = pytest.mark.filterwarnings("ignore:column .* has categories such as")
ONE_ROW = pd.DataFrame({"a": [1]})


def stumps(grid, classes=(0, 1)):
    return [Stump(grid, Labels(classes), test, 1, 0) for test in range(len(grid))]


@pytest.mark.parametrize("seed", range(20))
def test_sql_agrees_with_every_member(seed, loaders):
    check(*random_case(seed), loaders)


@pytest.mark.parametrize("seed", range(20))
def test_json_gives_back_every_member(seed):
    members, _ = random_case(seed)
    for member in members:
        copy = Hypothesis.from_json(member.to_json())
        assert (copy, hash(copy), type(copy)) == (member, hash(member), type(member))
        assert (str(copy), copy.to_sql()) == (str(member), member.to_sql())


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_test_of_every_kind_of_column(kind, loaders):
    frame = COLUMNS[kind].to_frame("x")
    check(stumps(Grid.from_data(frame, None, categorical=[kind in CATEGORICAL])), frame, loaders)


@pytest.mark.parametrize("kind", ["small", "timestamps", "zoned", "dates", "times", "seconds"])
def test_any_column_as_categories(kind, loaders):
    frame = COLUMNS[kind].to_frame("x")
    check(stumps(Grid.from_data(frame, categorical=["x"])), frame, loaders)


def test_floats_are_read_back_exactly(load):
    rng = np.random.default_rng(0)
    floats = [x for (x,) in struct.iter_unpack("d", rng.bytes(8 * 150)) if x == x]
    floats += [12.106433, 0.95573854663426, 1e-18, 1e-19, 1e23, 5e-324]
    floats += [round(x, at % 17) for at, x in enumerate(rng.normal(0, 100, 150).tolist())]
    expressions = [f"CAST({double(x)} AS DOUBLE PRECISION)" for x in floats]
    found = load(ONE_ROW, expressions)
    assert [float(x) for (x,) in found] == floats


def test_dates_as_text_in_any_iso_form(load):
    clocks = ["00:00", "05:30:00", "23:59:59.9999999", "18:30:00.5", "00:00:00.000"]
    zones = ["", "Z", "+05:30", "-0530", "+14", "+00:00", "-23:59"]
    days = ["2023-12-30", "2023-12-31", "2024-01-01", "2024-01-02"]
    cells = days + list(map("".join, itertools.product(days, "T ", clocks, zones)))
    moments = [[dt.datetime.fromisoformat(cell)] for cell in cells]
    cuts = [dt.datetime(2023, 12, 31, 18, 30), dt.datetime(2024, 1, 1), dt.datetime.max]
    rules = stumps(Grid({"day": cuts}))
    found = load(pd.DataFrame({"day": cells}), [rule.to_sql() for rule in rules])
    assert found == [rule.predict(moments).tolist() for rule in rules]


DAY = dt.datetime(2024, 1, 1, 9)
ODD_CLOCKS = ["08:30 PM", "08:00:00 EST", "08:00:00,5-05:00", "8:00", "0800"]


@pytest.mark.parametrize(
    ("trained_on", "cells"),
    [
        ([1.0, 5.0], ["E1", "12E", "1e5e3", "", "n/a", "12-15", "1.2.3", "5+", "--1", "1,5", DAY]),
        ([2**60, 2**61], ["E1", "1e18x"]),
        (pd.Categorical([10, 20]), ["E1", "10a"]),
        (["01", "02"], [1, 2, 1.5 - 0.5]),
        (["no", "yes"], [False, True]),
        ([False, True], ["N", "maybe", 2, 0.5, ""]),
        (pd.Categorical([False, True]), ["N", 2]),
        ([DAY, DAY.replace(hour=21)], [f"2024-01-01 {clock}" for clock in ODD_CLOCKS]),
        (
            [DAY, DAY.replace(hour=21)],
            ["1/2/2024", "2024-1-2", "yyyy-mm-dd", "0000-00-00", "", 20240101, 1.7e9],
        ),
        ([dt.time(9), dt.time(21)], [*ODD_CLOCKS, "45:10", "", 30, DAY]),
        (pd.to_timedelta([30, 60], "s"), [30, 30 * 10**9, "30 s", "0 days 00:00:30", "E1", ""]),
    ],
)
def test_a_cell_of_another_type_gets_no_label(trained_on, cells, load):
    (rule, *_) = stumps(Grid.from_data(pd.DataFrame({"x": trained_on})))
    assert [cell for cell in cells if label_or_none(load, rule, cell) is not None] == []


@pytest.mark.parametrize(
    ("trained_on", "cells"),
    [([False, True], ["FALSE", "TRUE"]), ([False, True], [0, 1]), (["10", "20"], [10, 20])],
)
def test_booleans_and_codes_as_a_loader_types_them(trained_on, cells, load):
    (rule, *_) = stumps(Grid.from_data(pd.DataFrame({"x": trained_on})))
    assert [label_or_none(load, rule, cell) for cell in cells] == [1, 0]


def test_categories_that_are_one_text_get_no_label(load):
    rule = stumps(Grid({"x": []}, categories={"x": [1, "1", "a"]}))[0]
    assert rule.predict([1, "1", "a"]).tolist() == [1, 0, 0]
    assert [label_or_none(load, rule, cell) for cell in (1, "1", "a")] == [None, None, 0]


def test_a_boolean_that_the_grid_has_not_seen_fails_its_test(loaders):
    grid = Grid({"x": []}, categories={"x": [True]})
    check(stumps(grid), pd.DataFrame({"x": [True, False]}), loaders)


def test_plain_numbers_are_no_thresholds_for_durations():
    frame = pd.DataFrame({"wait": pd.to_timedelta([10, 90], "s")})
    H = Stumps(Grid({"wait": [30]}), [0, 1])
    with pytest.raises(ValueError, match="'wait' holds durations"):
        H.minimize(frame, [0, 1])
    with pytest.raises(ValueError, match="'wait' holds durations"):
        Grid.from_data(pd.DataFrame({"wait": [1, 2]})).transform(frame)
    assert pickle.loads(pickle.dumps(H)).minimize(frame, [0, 1]).loss == 0  # as it was stored
    assert Stumps(Grid({"wait": [dt.timedelta(seconds=30)]}), [0, 1]).minimize(frame, [0, 1])


def test_three_tests_take_under_600_characters():
    grid = Grid({"capital-gain": [5013], "education-num": [12], "hours-per-week": [40]})
    rule = Tree(grid, Labels(["<=50K", ">50K"]), Split(1, Split(0, 0, 1), Split(2, 0, 1)))
    assert len(rule.to_sql()) < 600


@pytest.mark.parametrize("classes", [["none", 1], [2**60 + 1, 0.5], [0.1, -math.inf]])
def test_labels_of_no_one_type_become_text(classes, load):
    (rule,) = stumps(Grid({"a": [1]}), classes)
    assert load(pd.DataFrame({"a": [2, 1]}), [rule.to_sql()]) == [list(map(str, classes))]


def test_a_deep_tree_fits_sqlites_parser(load):
    frame = COLUMNS["zoned"].to_frame("x")
    grid, node = Grid.from_data(frame), 0
    for level in range(30):
        node = Split(level % len(grid), node, level % 2)
    check([Tree(grid, Labels([0, 1]), node)], frame, [load])


def test_a_column_that_ignores_case_does_not_change_the_rule():
    (rule,) = stumps(Grid({"x": []}, categories={"x": ["a"]}))
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            "CREATE TABLE t (x TEXT COLLATE NOCASE); INSERT INTO t VALUES ('a'), ('A')"
        )
        assert db.execute(f"SELECT {rule.to_sql()} FROM t").fetchall() == [(1,), (0,)]


def test_sqlite_gives_no_label_for_an_absent_column_or_an_unreadable_cell():
    day = dt.date(2024, 1, 1)
    grid = Grid({"n": [1], 3: [1], "day": [day], "job": []}, categories={"job": ["cook"]})
    expressions = [rule.to_sql() for rule in stumps(grid)]
    assert sqlite_from_pandas(ONE_ROW, expressions) == [[None]] * 4
    cells = {"n": ["", "0.5"], 3: ["n/a", "3"], "day": ["1/2/2024", str(day)], "job": ["cook", ""]}
    found = sqlite_from_pandas(pd.DataFrame(cells), expressions)
    assert found == [[None, 1], [None, 0], [None, 1], [1, 0]]


def test_sqlite_reads_numbers_in_a_column_of_text():
    (rule,) = stumps(Grid({"n": [1]}))
    cells = pd.DataFrame({"n": ["-1.5", "+2", "1e-3", "1.0E+3", " 1", "10"]})
    assert sqlite_by_inserts(cells, [rule.to_sql()]) == [[1, 0, 1, 0, 1, 0]]


def test_columns_without_names_and_with_other_names(loaders):
    frame = pd.DataFrame([[0, 5], [5, 0]])
    rules = stumps(Grid([[1], [1]]))
    check(rules, frame, loaders)
    renamed = [rules[1].to_sql(["p", "q"]), rules[1].to_sql({1: "p"})]
    assert loaders[0](frame.set_axis(["p", "q"], axis=1), renamed) == [[0, 1], [1, 0]]


def near_every_cut(lattice, column):
    low, step = Fraction(lattice.ranges[column][0]), lattice.step(column)
    levels = [*range(0, lattice.levels - 1, 1 + lattice.levels // 300)]
    middles = np.array([float(low + step * level + step / 2) for level in levels])
    ends = [*lattice.ranges[column], -math.inf, math.inf, 0.0, 5e-324]
    return np.concatenate([middles, *(np.nextafter(middles, to) for to in (-np.inf, np.inf)), ends])


@pytest.mark.parametrize("levels", [2, 3, 256, 2**16])
@pytest.mark.parametrize("ends", [(0.0, 255.0), (-1.0, 1.0), (-0.3, 17.1), (1e13, 1.1e15)])
def test_a_halfspace_rounds_as_predict_does(ends, levels, load):
    check_levels(Lattice((ends,), levels, ("x",)), load)


@pytest.mark.parametrize(
    "ends", [(1e15, 1.1e17), (-1.7e308, 1.7e308), (0.0, 1e-322), (1.0, 1 + 2**-50)]
)
def test_a_halfspace_on_an_extreme_range(ends, load):
    check_levels(Lattice((ends,), 16, ("x",)), load)


def check_levels(lattice, load):
    expression = _level(lattice, 0, SqlTable.named(lattice.layout, None))
    assert len(expression) < 30_000
    cells = near_every_cut(lattice, 0)
    whole = cells[np.abs(cells) < 2**62].astype(np.int64)
    for column in cells, np.concatenate([whole - 1, whole + 1]):
        frame = pd.DataFrame({"x": column})
        wanted = lattice.encode(lattice.layout.read(frame))[:, 0].tolist()
        assert load(frame, [expression]) == [wanted]


@pytest.mark.parametrize(("width", "bits"), [(1, 3), (3, 20), (3, 55), (4, 64), (40, 130)])
def test_a_halfspace_with_weights_of_any_size(width, bits, load):
    rng = np.random.default_rng(bits)
    frame = pd.DataFrame(rng.integers(0, 256, (30, width)))
    weights = [int.from_bytes(rng.bytes(17), signed=True) >> 136 - bits | 1 for _ in range(width)]
    scores = [sum(map(int.__mul__, row, weights)) for row in frame.to_numpy().tolist()]
    lattice, labels = Lattice(((0.0, 255.0),) * width, 256, None), Labels(["no", "yes"])
    for cut in scores[0], scores[0] - 1:
        rule = Halfspace(lattice, labels, tuple(range(width)), tuple(weights), cut)
        assert (rule.predict(frame) == "yes").tolist() == [score > cut for score in scores]
        check([rule], frame, [load])
        assert Hypothesis.from_json(rule.to_json()) == rule
        assert str(rule).startswith("if x[0]")


def test_a_halfspace_has_no_label_for_a_missing_cell(loaders):
    frame = pd.DataFrame({"a": [0.0, 1.0, 2.0, 3.0], "b": [1, 0, 0, 1]})
    H = Halfspaces.from_data(frame, ["no", "yes"])
    rule = H.minimize(frame, ["no", "no", "yes", "yes"]).hypothesis
    check([rule, *itertools.islice(H, 2)], frame, loaders)
    for load in loaders:
        assert load(frame.assign(a=np.nan), [rule.to_sql()]) == [[None] * 4]


@pytest.mark.parametrize("classes", [["it's", "b"], [0, 1], [False, True], [0.5, 2]])
def test_candidates(classes, loaders):
    frame = pd.DataFrame({"m 1": classes * 2, "m'2": classes[::-1] * 2})
    for blanks in False, True:
        members = list(Candidates(2, classes, names=frame.columns, blanks=blanks))
        check(members, frame, loaders)
        assert [Hypothesis.from_json(member.to_json()) for member in members] == members


@pytest.mark.parametrize(
    ("classes", "rare"),
    [
        (["A", "B", "New York"], ["new\t york.", "a)", "(a", "a..", "((((((a))))))", "(b.)."]),
        (["A", "A*", "f(x)", "0, 1", "(c)"], ["a*", "F(X).", "(0, 1)", "c", "[c]", "*a*"]),
        (["ab", "AB", "Été"], ["Ab", " AB", "ÉTÉ", "été.", "e\u0301te\u0301"]),
        ([7, 1000, 2.5], ["007", "7.0", "(7)", "1,000", "+2.50", "8", "1-2", "--7", "."]),
        (["7", "x"], ["7.00", "07", "7.", "X"]),
        ([False, True], ["TRUE", "false.", "1", "0.0", "2"]),
    ],
)
def test_a_models_answer_is_its_class_or_null(classes, rare, load):
    (member,) = Candidates(1, classes, names="m", strays=["no idea"])
    check([member], pd.DataFrame({"m": [*map(str, classes), None, "", "No idea."]}), [load])
    frame = pd.DataFrame({"m": rare})
    (found,) = load(frame, [member.to_sql()])
    for label, wanted in zip(found, member.predict(frame), strict=True):
        assert label is None or (label == wanted and label in classes)


@pytest.mark.parametrize("open_ended", [False, True])
def test_the_usual_ways_to_write_an_answer(open_ended, load):
    (member,) = Candidates(1, ["A", "New York"], names="m", strays=["?"], open_ended=open_ended)
    cells = [" a ", "A.", "(a)", "**NEW YORK**", None, "", " ", "?", *["Rome"] * open_ended]
    check([member], pd.DataFrame({"m": cells}), [load])


def test_numeric_answers_with_gaps(loaders):
    frame = pd.DataFrame({"m": [0, 1, None, 7, 2.5]})
    check(list(Candidates(1, [0, 1], names="m", open_ended=True)), frame, loaders)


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
        (Grid([[1]]), [0, 1], "a", "columns must be a sequence"),
        (Grid([[1]]), [0, 1], {"b": "c"}, "'b', which does not exist"),
        (Grid([[1]]), [0, 1], [3], "as text"),
    ],
)
def test_what_sql_cannot_say_is_refused(grid, classes, columns, message):
    with pytest.raises((TypeError, ValueError), match=message):
        stumps(grid, classes)[0].to_sql(columns)
