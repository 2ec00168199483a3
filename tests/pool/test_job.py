"""The job as people do it: batches, spreadsheets, held labels and second thoughts."""

import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from hypothesis_classes import Candidates, ClassTooLargeError, Grid, Stumps
from iwal_exact import PoolLearner
from tests.pool.jobs import IDS, H, N, X, Y, new_pool, state


def test_no_row_is_asked_twice_and_answers_come_in_any_pieces():
    pool, twin = new_pool(), new_pool()
    first, second = pool.ask(20).rows, pool.ask(10).rows
    assert pool.pending == (*first, *second)
    assert len(set(pool.pending)) == 30
    for row in pool.pending[::-1]:
        pool.tell(row, Y[row])
        assert pool.hypothesis is not None  # looking changes nothing
    rows = np.append(twin.ask(20).rows, twin.ask(10).rows)
    twin.tell(rows, Y[rows])
    assert state(pool) == state(twin)
    assert pool.ask(N).rows.tolist() == twin.ask(N).rows.tolist()
    assert len(pool.pending) == N - 30


def test_run_reads_only_what_it_asks_and_takes_more_budget():
    pool, twin, read = new_pool(), new_pool(), []
    for budget in (25, 25, 40):
        pool.run(lambda row: read.append(row) or Y[row], budget)
        twin.run(Y, budget)
    assert sorted(read) == (pool.sample.k - 1).tolist()
    assert (len(read), state(pool)) == (40, state(twin))
    assert pool.history["labels"].tolist() == [6, 12, 18, 24, 25, 31, 37, 40]
    assert pool.history["rule"].iloc[-1] == str(pool.hypothesis)


def test_a_run_that_fails_keeps_its_labels_and_goes_on_identically():
    pool, twin = new_pool(), new_pool()

    def labels(row):
        if pool.n_labels == 9:
            raise KeyboardInterrupt
        return Y[row]

    with pytest.raises(KeyboardInterrupt):
        pool.run(labels, 30)
    assert (pool.n_labels, len(pool.pending)) == (9, 3)
    for each in (pool, twin):
        each.run(Y, 30)
    assert state(pool) == state(twin)


def test_a_sheet_comes_back_respelled_and_with_blanks():
    table = X.assign(note="x", id=1)
    pool = PoolLearner(H, table, seed=0, ids=IDS)
    batch = pool.ask(5)
    sheet, rows = batch.to_frame(), batch.rows
    assert list(sheet.columns) == ["id_", "age", "job", "day", "note", "id", "label"]
    assert sheet["id_"].tolist() == [IDS[row] for row in rows]
    sheet["label"] = ["Yes ", None, "no", " ", "NO"]
    text = sheet[::-1].to_csv(index=False) + ",,,,,,\n"
    for read in (pd.read_csv(io.StringIO(text)), pl.read_csv(io.StringIO(text))):
        pool.tell_frame(read)
        assert pool.pending == (rows[1], rows[3])
    sample = pool.sample
    assert dict(zip(sample.k - 1, sample.y, strict=True)) == dict(
        zip(rows[::2], ["yes", "no", "no"], strict=True)
    )
    pool.tell_frame(pool.pending_batch.to_frame().assign(label="no").set_index("id_"))
    assert (pool.pending, pool.n_labels) == ((), 5)


def test_one_error_names_every_bad_cell_by_id():
    pool = new_pool(ids=[f"r{row}" for row in range(N)])
    a, b, c, d = pool.ask(4).ids
    pool.tell_frame([{"id": a, "label": "no"}])
    cells = [(a, "yes"), (b, "maybe"), (c, "no"), (c, "yes"), ("zz", "no"), (None, "no"), (d, "no")]
    with pytest.raises(ValueError, match="5 bad answers") as caught:
        pool.tell_frame(pd.DataFrame(cells, columns=["id", "label"]))
    for part in (
        f"it has the label 'no'; to change that, correct({a!r}, 'yes', by_id=True)",
        f"id {b!r} (position {b[1:]}): unknown label: 'maybe'",
        f"{c[1:]}): it is given two",
        "zz",
    ):
        assert part in str(caught.value)
    assert (pool.n_labels, len(pool.pending)) == (1, 3)


def test_ids_that_a_spreadsheet_has_merged_are_refused():
    pool = PoolLearner(Stumps(Grid([[0]]), [0, 1]), [0, 1, 2], ids=["07", "007", 10**17 + 1])
    pool.ask(3)
    for id, words in ((7, "ambiguous"), (1e17, "lost its last digits")):
        with pytest.raises(ValueError, match=words):
            pool.tell_frame([{"id": id, "label": 1}])
    pool.tell_frame([{"id": "007", "label": 1.0}])
    assert pool.sample.k.tolist() == [2]


def test_held_labels_are_learned_from_and_never_asked():
    pool = new_pool()
    pool.add_labels(range(N), np.where(np.arange(N) < 200, Y, None))
    assert (pool.n_labels, set(pool.sample.weight)) == (200, {1})
    assert np.mean(pool.predict(X) != Y) < 0.12
    assert sorted(pool.ask(N).rows) == list(range(200, N))


def test_a_correction_leaves_no_trace_of_the_mistake():
    pool, twin = new_pool(), new_pool()
    rows = pool.ask(20).rows
    pool.tell(rows, ["yes"] * 20)
    assert str(pool.hypothesis) == "always 'yes'"
    pool.correct(rows, Y[rows])
    twin.tell(twin.ask(20).rows, Y[rows])
    assert state(pool) == state(twin)


def test_a_discarded_row_is_not_asked_again_but_may_be_told():
    pool = new_pool()
    row = pool.ask(1).rows[0]
    pool.discard(row)
    pool.run(Y)
    assert pool.n_labels == N - 1
    pool.tell(row, Y[row])
    assert pool.hypothesis == H.minimize(X, Y).hypothesis


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda pool, row: pool.tell([row, row + 1], ["no", "no"]), "never asked about"),
        (lambda pool, row: pool.tell([row], ["Yep"]), "not one of classes"),
        (lambda pool, row: pool.tell([row], []), "0 entries for 1 rows"),
        (lambda pool, row: pool.tell([-1], ["no"]), "positions 0 to 299"),
        (lambda pool, row: pool.tell([True], ["no"]), "must be positions"),
        (lambda pool, row: pool.correct(row, "no"), "no label to correct"),
        (lambda pool, row: pool.discard([row, row + 1]), "not pending"),
        (lambda pool, row: pool.tell_frame(X), "no column 'id'"),
        (lambda pool, row: pool.run(Y[:9]), "9 entries"),
        (lambda pool, row: pool.ask(-1), "n must be at least 0"),
        (lambda pool, row: new_pool(ids=[1] * N), "rows 0 and 1 have 1"),
        (lambda pool, row: new_pool(ids="key"), "'key', which X does not have"),
        (lambda pool, row: PoolLearner(H, X[:0]), "no rows"),
    ],
)
def test_bad_calls_change_nothing(call, words):
    pool = new_pool()
    row = int(pool.ask(1).rows[0])
    with pytest.raises((ValueError, TypeError), match=words):
        call(pool, row)
    assert (pool.n_labels, pool.pending) == (0, (row,))


def test_a_batch_shows_its_text_as_text():
    rows = pd.DataFrame({"word": ["<b>", "$1 or $2"]})
    batch = PoolLearner(Stumps(Grid.from_data(rows), [0, 1]), rows, ids="word").ask(2)
    assert "&lt;b&gt;" in batch._repr_html_()
    assert "<code>$</code>1 or <code>$</code>2" in batch._repr_html_()
    assert sorted(batch.ids) == ["$1 or $2", "<b>"]


def test_threads_never_share_a_row():
    pool = new_pool(guide=None)

    def work(_):
        rows = pool.ask(5).rows
        pool.tell(rows, Y[rows])
        pool.predict(X[:2])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(40)))
    assert (pool.n_labels, pool.sample.y.tolist()) == (200, Y[pool.sample.k - 1].tolist())


def test_a_series_of_labels_indexed_by_the_rows_in_another_order_is_refused():
    pool = new_pool()
    rows = pool.ask(9).rows
    labels = pd.Series(Y[rows], rows).sort_index()
    with pytest.raises(ValueError, match="another order"):
        pool.tell(rows, labels)
    pool.tell(labels.index, labels)
    assert pool.sample.y.tolist() == Y[pool.sample.k - 1].tolist()


def test_a_sheet_is_read_from_its_own_column_whatever_x_has_lost(tmp_path):
    pool = PoolLearner(H, X.assign(label="no"), seed=0)
    sheet = pool.ask(3).to_frame()
    pool.save(tmp_path / "job")
    with pytest.warns(UserWarning, match="'label_' is blank"):
        pool.tell_frame(sheet)
    loaded = PoolLearner.load(tmp_path / "job", X)
    loaded.tell_frame(sheet.assign(label_="yes"))
    assert loaded.sample.y.tolist() == ["yes"] * 3


def test_free_text_is_matched_as_typed_and_kept(tmp_path):
    votes = pd.DataFrame({"a": ["paris", "rome", "x"], "b": ["u", "v", "y"]})
    pool = PoolLearner(Candidates.from_predictions(votes), votes, seed=0)
    pool.save(tmp_path / "job", journal=True)
    sheet = pool.ask(3).to_frame().sort_values("id")
    pool.tell_frame(sheet.assign(label=["Paris ", "Oslo", 5]))
    with pytest.raises(ValueError, match="it has the label 'Oslo'"):
        pool.tell(1, "Bergen")
    pool.correct(2, "Turku")
    for each in pool, PoolLearner.load(tmp_path / "job", votes), pickle.loads(pickle.dumps(pool)):
        assert each.sample.y.tolist() == each.labels.tolist() == ["paris", "Oslo", "Turku"]


def test_asking_does_not_move_the_working_weights():
    pool = new_pool()
    pool.run(Y, 100)
    pool.run(Y, 101)
    before = pool._job.ledger.known().weights
    pool.ask(8)
    assert pool._job.ledger.known().weights.tolist() == before.tolist()


def test_run_says_why_it_stopped():
    pool = new_pool(costs={("yes", "no"): 2})
    result = pool.run(Y, 20)
    assert (result.stopped, result.reason) == (True, "the budget was spent")
    assert np.flatnonzero(result.queried).tolist() == pool.sample.id.tolist()
    assert (pool.run(Y).stopped, pool.costs) == (False, {("yes", "no"): 2})


def test_run_keeps_a_label_that_was_told_meanwhile():
    pool = new_pool()
    with pytest.raises(ValueError, match="it has the label 'yes'"):
        pool.run(lambda row: pool.tell(row, "yes") or "no", 1)
    assert pool.labels.tolist() == ["yes"]


@pytest.mark.parametrize("make", [np.array, pd.DataFrame, lambda a: a.tolist()])
def test_the_rows_cannot_change_under_it(make):
    rows = make(np.arange(40.0).reshape(20, 2))
    pool = PoolLearner(Stumps(Grid([[9], [9]]), [0, 1]), rows, seed=0)
    if isinstance(rows, pd.DataFrame):
        rows.iloc[:] = rows.to_numpy()[::-1].copy()
    else:
        rows[:] = rows[::-1]
    sheet = pool.ask(5).to_frame()
    assert (sheet[0] == 2 * sheet["id"]).all()


def test_a_table_is_read_once():
    class Shifting:
        reads = 0

        def __iter__(self):
            self.reads += 1
            return iter(X.to_dict("records"))

    rows = Shifting()
    PoolLearner(H, rows, seed=0).ask(3).to_frame()
    assert rows.reads == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"costs": {("yes", "no"): 1e18}}, "at most 10,000,000 times the least"),
        ({"costs": {("yes", "no"): 1e160, ("no", "yes"): 1e160}}, "rescale"),
        ({"guide": LogisticRegression()}, "guide cannot be fitted"),
    ],
)
def test_what_would_fail_later_is_refused_before_any_label(arguments, words):
    with pytest.raises(ValueError, match=words):
        new_pool(**arguments)


def test_a_guide_that_would_not_be_used_is_refused():
    with pytest.raises(ValueError, match="guide would not be used"):
        PoolLearner(Candidates(2, [0, 1]), [[0, 1]], guide=LogisticRegression())


def test_a_pool_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setenv("IWAL_EXACT_MEMORY_GB", "0.01")
    with pytest.raises(ClassTooLargeError, match="5,000 rows with 30 possible labels"):
        PoolLearner(Stumps(Grid([[0]]), range(30)), np.arange(5000))
    with pytest.raises(ClassTooLargeError, match="encoding 5,000 rows"):
        PoolLearner(Candidates(900, [0, 1]), np.zeros((5000, 900), np.int8))


def test_a_cheap_mistake_counts_beside_a_very_dear_one():
    rows = np.arange(200)
    pool = PoolLearner(Stumps(Grid([rows]), [0, 1]), rows, seed=0, costs={(1, 0): 10**7})
    pool.add_labels(rows[:-1], rows[:-1] >= 180)
    assert pool.predict(rows).tolist() == (rows >= 180).tolist()


def test_a_warning_points_at_the_callers_line(tmp_path):
    X = pd.DataFrame({"case": list("abcd"), "x": range(4)})
    pool = PoolLearner(Stumps(Grid({"x": [1]}), [0, 1]), X, ids="case", seed=0)
    pool.ask(2).write(tmp_path / "batch.csv")
    with pytest.warns(UserWarning, match="is blank|carried over") as caught:
        _ = pool.tell_file(tmp_path / "batch.csv"), pool.update(X[:3])
    assert [each.filename for each in caught] == [__file__] * 2
