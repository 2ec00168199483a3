"""Every kind of table gives the same answer at every entry point."""

import datetime as dt
import pickle
import subprocess
import sys
import warnings
from collections import namedtuple
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from hypothesis_classes import Candidates, Enumerated, Grid, Stumps
from hypothesis_classes._data.labels import is_column, label_sequence
from hypothesis_classes._data.rows import Layout
from iwal_exact import ActiveLearner, Passive, audit, audit_log
from iwal_exact.estimators import ActiveClassifier, ExactClassifier
from iwal_exact.experiments import Table

N = 40
DEBT = [float(row * 7 % 10 * 10) for row in range(N)]
AGE = [20 + row for row in range(N)]
JOB = [("cook", "vet", "pilot")[row % 3] for row in range(N)]
# The columns are in another order than the grid's.
DATA = {"debt": DEBT, "job": JOB, "age": AGE}
Y = ["yes" if age > 40 else "no" for age in AGE]
GRID = Grid({"age": [40], "debt": [40], "job": []}, categories={"job": ["cook", "vet"]})
H = Stumps(GRID, ["no", "yes"])
RULE = "if age <= 40 then 'no' else 'yes'"


def records(data):
    return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]


def structured(data):
    return np.rec.fromarrays(list(data.values()), names=list(data)).view(np.ndarray)


def chunked(data):
    table = pa.table(data)
    return pa.concat_tables([table[:1], table[1:]])


FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "Arrow": pa.table,
    "Arrow in chunks": chunked,
    "Arrow with views": lambda data: pa.table(pl.DataFrame(data)),
    "record batch": pa.record_batch,
    "batch reader": lambda data: pa.table(data).to_reader(),
    "structured": structured,
    "masked structured": lambda data: np.ma.array(structured(data)),
    "records": lambda data: list(structured(data)),
    "named tuples": lambda data: [namedtuple("Row", data)(**row) for row in records(data)],
}
TABLES = {
    **FRAMES,
    "dicts": records,
    "Series": lambda data: list(map(pd.Series, records(data))),
    "polars structs": lambda data: pl.DataFrame(data).to_struct(),
    "Arrow structs": lambda data: pa.array(records(data)),
}
COLUMNS = {
    "list": list,
    "pandas": lambda cells: pd.Series(pd.array(cells)),
    "pandas frame": lambda cells: pd.DataFrame({"y": pd.array(cells)}),
    "pandas categories": lambda cells: pd.Series(pd.array(cells)).astype("category"),
    "polars": pl.Series,
    "polars frame": lambda cells: pl.DataFrame({"y": cells}),
    "Arrow": pa.array,
    "Arrow in chunks": lambda cells: chunked({"y": cells})["y"],
    "Arrow dictionary": lambda cells: pa.array(cells).dictionary_encode(),
    "Arrow table": lambda cells: pa.table({"y": cells}),
    "masked": lambda cells: np.ma.array(
        [cells[0] if cell is None else cell for cell in cells], mask=[c is None for c in cells]
    ),
}


def each(forms):
    return pytest.mark.parametrize("form", forms.values(), ids=forms)


def streamed(X):
    learner = ActiveLearner(H, Passive(), seed=0)
    learner.run(X, Y)
    assert learner.sample.X.tolist() == list(map(list, zip(AGE, DEBT, JOB, strict=True)))
    return learner.hypothesis


def audited(X):
    found = []

    def oracle(X, y, weights, forbid):
        found.append(H.minimize(X, y, weights).hypothesis)
        return H.minimize(X, y, weights, forbid=forbid)

    assert audit(oracle, H, X, Y, Passive(), seed=0, steps=[N]).exact
    return found[0]


ENTRIES = {
    "minimize": lambda X: H.minimize(X, Y).hypothesis,
    "run": streamed,
    "audit": audited,
    "audit_log": lambda X: audit_log(H, X, Y, probability=[1] * N, rule=None).solution.hypothesis,
    "Table": lambda X: H.minimize(Table(X, Y).X, Y).hypothesis,
    "exact estimator": lambda X: ExactClassifier("stumps", grid=GRID).fit(X, Y).hypothesis_,
    "own grid": lambda X: ExactClassifier("stumps", bins=None).fit(X, Y).hypothesis_,
    "active estimator": lambda X: (
        ActiveClassifier("stumps", grid=GRID, rule=Passive()).fit(X, Y).hypothesis_
    ),
}


@each(TABLES)
@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_columns_are_matched_by_name(form, entry):
    assert str(entry(form(DATA))) == RULE


@each(FRAMES)
@pytest.mark.parametrize("entry", [e for name, e in ENTRIES.items() if name != "own grid"])
def test_an_absent_column_is_refused(form, entry):
    with pytest.raises(ValueError, match=r"lack.*\['age'\]"):
        entry(form({"debt": DEBT, "job": JOB, "years": AGE}))


@each(TABLES)
def test_predictions_follow_the_names(form):
    rule = H.minimize(records(DATA), Y).hypothesis
    (listed,) = Enumerated([rule], H.classes)
    model = ExactClassifier("stumps", grid=GRID).fit(form(DATA), Y)
    for predictor in (rule, listed, model):
        assert predictor.predict(form(DATA)).tolist() == Y
    answers = form({"new": Y, "old": Y[::-1]})
    best = Candidates(2, H.classes, names=["old", "new"]).minimize(answers, Y).hypothesis
    assert str(best) == "candidate 1 (new)"
    assert best.predict(form({"new": Y, "old": Y[::-1]})).tolist() == Y


@each({name: form for name, form in TABLES.items() if "structs" not in name})
def test_one_row_is_matched_by_name(form):
    table = form({"debt": [10.0], "job": ["vet"], "age": [61]})
    learner = ActiveLearner(H, Passive())
    learner.ask(table[0] if isinstance(table, list | np.ndarray) else table)
    assert learner.pending_queries[0].x.tolist() == [61, 10, "vet"]


@each({**FRAMES, "Series": TABLES["Series"]})
def test_a_learner_without_names_remembers_the_first(form):
    learner = ActiveLearner(Stumps(Grid([[40], [40]]), H.classes), Passive())
    learner.run(form({"age": AGE, "debt": DEBT}), Y)
    for copy in (learner, pickle.loads(pickle.dumps(learner))):
        assert copy.predict(form({"debt": DEBT, "age": AGE})).tolist() == Y
        with pytest.raises(ValueError, match="debt"):
            copy.predict(form({"age": AGE, "debt": DEBT, "debts": DEBT}))


@each({name: FRAMES[name] for name in ("polars", "Arrow")})
def test_functions_get_the_cells_and_types_of_any_frame(form):
    table = form({"n": [2**60 + 1, None], "x": [None, 0.5]})
    functions = [lambda row: pd.isna(row["x"]) and row["n"] & 1, lambda X: X["x"].isna()]
    for function, rowwise in zip(functions, (True, False), strict=True):
        (member,) = Enumerated([function], [0, 1], rowwise=rowwise)
        assert member.predict(table).tolist() == [1, 0]


def test_functions_still_index_named_tuples_by_position():
    learner = ActiveLearner(Enumerated([lambda x: x[0] > 40], [False, True]), Passive())
    learner.run(FRAMES["named tuples"]({"age": AGE, "debt": DEBT}), [age > 40 for age in AGE])
    assert learner.predict(FRAMES["named tuples"]({"debt": [90], "age": [9]})).tolist() == [False]
    assert learner.estimate_error(lambda X: X[:, 0] > 40).value == 0


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_an_estimator_keeps_the_columns_of_its_fit():
    frame = pd.DataFrame(DATA)
    model = ExactClassifier("stumps", grid=GRID).fit(frame, Y)
    assert model.predict(frame.to_numpy()).tolist() == Y
    with pytest.raises(ValueError, match="same order"):
        model.predict(pa.table(dict(reversed(DATA.items()))))
    assert model.predict(records(dict(reversed(DATA.items())))).tolist() == Y
    nameless = ExactClassifier("stumps").fit(np.c_[AGE, DEBT], Y)
    with pytest.raises(ValueError, match="the columns have no names"):
        nameless.predict(records({"debt": DEBT, "age": AGE}))
    numbered = pd.DataFrame({7: AGE, 3: DEBT})
    model = ExactClassifier("stumps", grid=Grid([[40], [40]])).fit(numbered, Y)
    assert model.predict(numbered[[3, 7]]).tolist() == Y


@pytest.mark.parametrize("series", [lambda name, c: pd.Series(c, name=name), pl.Series])
def test_a_series_is_not_taken_for_another_column(series):
    grid = Grid({"age": [40]})
    for name in ("age", ""):
        assert grid.transform(series(name, [20, 60])).tolist() == [[True], [False]]
    with pytest.raises(ValueError, match=r"lacks the columns \['age'\]"):
        grid.transform(series("debt", [20, 60]))


MOMENT = dt.datetime(2024, 3, 30, 12, tzinfo=dt.timezone(dt.timedelta(hours=2)))
TYPED = {
    "integers": [3, 1, 2],
    "huge integers": [2**60 + 1, 2**60, 2**61],
    "floats": [0.5, float("nan"), -1.0],
    "Booleans": [True, False, True],
    "text": ["a\0b", "a\0c", ""],
    "days": [dt.date(2024, 1, day) for day in (3, 1, 2)],
    "zoned": [MOMENT + dt.timedelta(hours=hours) for hours in (1, 0, 2)],
    "durations": [dt.timedelta(hours=hours) for hours in (1, 0, 2)],
    "decimals": [Decimal("19.99"), Decimal("20.00"), Decimal("0.10")],
}
TYPED_FRAMES = {
    "pandas": lambda data: pd.DataFrame({name: pd.array(cells) for name, cells in data.items()}),
    "pandas on Arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    **{name: FRAMES[name] for name in ("polars", "Arrow in chunks", "Arrow with views")},
}


@each(TYPED_FRAMES)
@pytest.mark.parametrize("missing", [[], [None]])
@pytest.mark.parametrize("cells", TYPED.values(), ids=TYPED)
def test_whole_columns_encode_as_their_cells_do(form, cells, missing):
    data = {"x": (cells + missing) * 8}
    data["size"] = [0.5] * len(data["x"])
    for categorical in ([], ["x"]):
        grid = Grid.from_data(records(data), categorical=categorical)
        assert Grid.from_data(form(data), categorical=categorical) == grid
        expected = grid.transform(records(data))
        assert (grid.transform(form(data)) == expected).all()
        rows = grid._layout.read(form(data))
        assert (grid.transform(rows.take([2, 0]).values()) == expected[[2, 0]]).all()
        assert (grid.transform(rows.as_given()) == expected).all()


@pytest.mark.parametrize(
    "table",
    [
        lambda cells: pd.DataFrame({"x": pd.Categorical(cells, ["z", "b", "a"])}),
        lambda cells: pl.DataFrame({"x": pl.Series(cells, dtype=pl.Categorical)}),
        lambda cells: pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(["z", "b", "a"]))}),
        lambda cells: pa.table(pl.DataFrame({"x": pl.Series(cells, dtype=pl.Categorical)})),
        lambda cells: pa.table(
            {
                "x": pa.chunked_array(
                    [pa.array(c).dictionary_encode() for c in (cells[:2], cells[2:])]
                )
            }
        ),
    ],
)
def test_categories_are_read_by_value(table):
    cells = ["b", None, "a"] * 8
    grid = Grid.from_data(table(cells))
    assert grid == Grid({"x": []}, categories={"x": ["a", "b", None]})
    expected = [[cell == "a", cell == "b", cell is not None] for cell in cells]
    assert grid.transform(table(cells)).tolist() == expected


@pytest.mark.parametrize("cells", TYPED.values(), ids=TYPED)
def test_one_row_encodes_as_it_does_among_many(cells):
    extra = {"size": [0.5, 2**53 + 1, None, -np.inf], "job": ["a", None, "b", "c"]}
    rows = records({"x": [*cells, None], **extra})
    for known in (rows, rows[:3], rows[1:]):
        for categorical in ([], ["x"]):
            grid = Grid.from_data(known, None, categorical=categorical)
            assert [grid.transform([row])[0].tolist() for row in rows] == grid.transform(
                rows
            ).tolist()


def test_an_arrow_dictionary_of_numbers_holds_categories():
    table = pa.table({"zip": pa.array([20, None, 10] * 8).dictionary_encode()})
    grid = Grid.from_data(table)
    assert grid == Grid({"zip": []}, categories={"zip": [10, 20, None]})
    assert grid.transform(table)[:3, :2].tolist() == [[0, 1], [0, 0], [1, 0]]


@each({name: FRAMES[name] for name in ("pandas", "polars", "Arrow")})
def test_all_parts_of_a_table_have_one_type(form):
    rows = Layout().read(form({"n": [1, 2**60 + 1], "x": [0.5, 1.5]}))
    assert [rows.take(some).values().dtype for some in ([0], [1], np.arange(0))] == [object] * 3
    assert rows.values().tolist() == [[1, 0.5], [2**60 + 1, 1.5]]
    assert Layout().read(form({"n": [1], "x": [0.5]})).values().dtype == np.float64


@each({name: FRAMES[name] for name in ("pandas", "polars", "Arrow")})
def test_a_bad_cell_in_a_later_block_is_found_before_any_row_is_used(form):
    learner = ActiveLearner(Stumps(Grid({"age": [40]}), [0, 1]))
    with pytest.raises(ValueError, match="row 40000 has 'old'"):
        learner.run(form({"age": [None] * 40_000 + ["old"]}), np.zeros(40_001, int))
    assert learner.n_seen == 0


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize(
    ("known", "other", "given"),
    [
        ("10", "20", 10),
        ("007", "008", 7.0),
        (10, 20, "10"),
        ("TRUE", "FALSE", True),
        ("2024-02-29", "2024-03-01", dt.date(2024, 2, 29)),
    ],
)
@each({name: TABLES[name] for name in ("pandas", "polars", "dicts")})
def test_a_category_that_comes_back_as_another_type_is_itself(form, known, other, given, rows):
    grid = Grid({"zip": []}, categories={"zip": [other, known]})
    with warnings.catch_warnings(action="error"):
        found = grid.transform(form({"zip": [given, None] * rows}))
        assert found.tolist() == [[False, True], [False, False]] * rows
        assert grid.transform(form({"zip": [given]})).tolist() == [[False, True]]
        assert not grid.transform(form({"zip": [known * 3, None] * rows})).any()


@pytest.mark.parametrize("given", [11, b"10"])
def test_cells_of_another_type_that_match_nothing_are_not_silently_unseen(given):
    grid = Grid({"zip": []}, categories={"zip": ["10"]})
    with pytest.warns(UserWarning, match=f"'zip'.*type {type(given).__name__} that match none"):
        assert not grid.transform([[given]]).any()


def test_a_job_with_a_number_that_may_be_two_categories_still_opens(tmp_path):
    grid = Grid({"zip": []}, categories={"zip": ["1", "7", "007"]})
    learner = ActiveLearner(Stumps(grid, [0, 1]), seed=0)
    with pytest.warns(UserWarning, match="'zip'.*or several"):
        learner.run(pd.DataFrame({"zip": [7, 1]}), [0, 1])
    learner.save(tmp_path / "job")
    with pytest.warns(UserWarning, match="count as unseen"):
        assert ActiveLearner.load(tmp_path / "job").sample.y.tolist() == [0, 1]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame([[1, 2]], columns=["age", "age"]),
        [pd.Series([1, 2], ["age", "age"])],
        pa.table([[1], [2]], names=["age", "age"]),
    ],
)
def test_a_repeated_name_is_refused(table):
    with pytest.raises(ValueError, match="'age'"):
        Grid({"age": [1]}).transform(table)


def test_masked_cells_are_missing():
    X = np.ma.masked_equal([[1.0], [2.0], [8.0], [9.0], [-999.0], [-999.0]], -999)
    y = [0, 0, 1, 1, 1, 1]
    for table in (X, list(X), X.view([("x", float)])[:, 0]):
        model = ExactClassifier("stumps").fit(table, y)
        assert (model.loss_, model.predict(table).tolist()) == (0, y)
    days = np.ma.array(np.array(["2024-01-01", "2024-01-02"], "M8[ns]"), mask=[False, True])
    assert Grid([[dt.date(2025, 1, 1)]]).transform(days).tolist() == [[True], [False]]


@pytest.mark.parametrize("entry", [*ENTRIES.values(), ActiveLearner(H).ask])
def test_sparse_matrices_are_refused(entry):
    with pytest.raises(TypeError, match="sparse"):
        entry(sparse.csr_array(np.eye(N, 3)))


@each(COLUMNS)
@pytest.mark.parametrize("pair", [(False, True), (2**60, 2**60 + 1), ("a", "b"), (1.0, 2.0)])
def test_labels_keep_their_type_and_none_is_no_class(form, pair):
    X, y = [[0], [1], [2], [3]], [pair[0], pair[0], pair[1], pair[1]]
    assert is_column(form(y))
    with warnings.catch_warnings(action="ignore"):  # of a column vector
        found = ExactClassifier("stumps").fit(X, form(y)).predict(X).tolist()
        with pytest.raises(ValueError, match="no label at row 3"):
            ExactClassifier("stumps").fit(X, form([*y[:3], None]))
    assert (found, type(found[0])) == (y, type(pair[0]))
    assert list(map(repr, Table(X, form(y)).classes)) == list(map(repr, pair))
    assert Stumps(Grid([[1]]), pair).minimize(X, form(y)).loss == 0
    with pytest.raises(ValueError, match="at row 3"):
        Table(X, form([*y[:3], None]))
    assert label_sequence(form([*y[:3], None]))[:3].tolist() == y[:3]


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize("y", [[1, 1, "a"], [(1, 2), (1, 2), (3, 4)], TYPED["days"][:1] * 2 + [7]])
def test_an_estimator_takes_the_labels_that_a_class_does(y):
    assert ExactClassifier("stumps").fit([[0], [1], [2]], y).predict([[0], [1], [2]]).tolist() == y


@pytest.mark.parametrize("box", [list, tuple, np.array])
def test_an_estimator_flattens_labels_that_come_one_to_a_row(box):
    with pytest.warns(match="column-vector"):
        model = ExactClassifier("stumps").fit([[0], [1]], [box([4]), box([5])])
    assert model.predict([[0], [1]]).tolist() == [4, 5]


@pytest.mark.parametrize("unit", ["D", "us", "ns"])
@pytest.mark.parametrize(
    "estimator", [ExactClassifier("stumps"), ActiveClassifier("stumps", rule=Passive())]
)
def test_dates_as_labels_stay_dates(estimator, unit):
    y = np.array(["2024-01-01", "2025-01-01"], f"M8[{unit}]")
    found = estimator.fit([[0], [1]], y).predict([[0], [1]])
    assert (found.dtype, found.tolist()) == (y.dtype, y.tolist())


def test_nan_among_text_labels_is_refused():
    with pytest.raises(ValueError, match="y has no label at row 1"):
        ExactClassifier().fit([[0], [1], [2]], ["a", float("nan"), "b"])
    with pytest.raises(ValueError, match="classes has no label at row 2"):
        ActiveClassifier().partial_fit([[0], [1]], ["a", "b"], ["a", "b", float("nan")])


@each(COLUMNS)
def test_weights_stay_exact_and_none_is_refused(form):
    X, y, weights = [[0], [0], [0]], [0, 1, 1], [2**60 + 2, 2**60, 1]
    assert Stumps(Grid([[1]]), [0, 1]).minimize(X, y, form(weights)).loss == 2**60 + 1
    assert ExactClassifier("stumps").fit(X, y, form(weights)).loss_ == 2**60 + 1
    with pytest.raises(ValueError, match="row 1"):
        ExactClassifier("stumps").fit(X, y, form([1, None, 1]))


@each(COLUMNS)
def test_ids_keep_their_values(form):
    learner, ids = ActiveLearner(Stumps(Grid([[0]]), [0, 1]), Passive()), [2**60 + 1, 2**60]
    learner.run([[0], [1]], [0, 1], ids=form(ids))
    assert learner.sample.id.tolist() == ids


def test_an_arrow_array_lists_classes_names_and_thresholds():
    grid = Grid([pa.array([1, 2])], names=pa.array(["age"]))
    assert grid == Grid({"age": [1, 2]})
    assert Stumps(grid, pa.array(["no", "yes"])).classes == ("no", "yes")


def test_predictions_follow_an_index_of_k():
    learner = ActiveLearner(H, Passive())
    learner.run(records(DATA), Y)
    backwards = learner.sample.to_frame()["label"].iloc[::-1]
    assert learner.estimate_error(backwards).value == 0
    assert learner.estimate_error(backwards.to_frame()).value == 0
    assert learner.estimate_error(backwards.reset_index(drop=True)).value == 38 / N
    with pytest.raises(ValueError, match="name the index 'k'"):
        learner.estimate_error(backwards.rename_axis(None))
    with pytest.raises(ValueError, match="not by the k of the sample"):
        learner.estimate_error(backwards.set_axis(backwards.index + 1))


def test_reading_arrays_and_dicts_imports_no_table_library():
    program = (
        "import sys, iwal_exact, hypothesis_classes as h;"
        "h.Grid.from_data([{'a': 1}, {'a': 2}]); h.Grid.from_data([[1], [2]]);"
        "print(sorted({'narwhals', 'pandas', 'polars', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
