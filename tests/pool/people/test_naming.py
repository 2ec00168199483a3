"""A row's names, and arguments that say which one they use."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Grid, Stumps
from iwal_exact import PoolLearner

N = 40
TABLE = pd.DataFrame({"record": np.arange(N) + 1, "a": np.arange(N) % 2 + np.arange(N) / 1000})
Y = np.where(TABLE.a >= 1, "yes", "no")
H = Stumps(Grid({"a": [0.5]}), ["no", "yes"])
SHUFFLED = TABLE.assign(y=Y).sample(frac=1, random_state=0)


def new_pool(table=TABLE, **options):
    return PoolLearner(H, table, seed=0, guide=None, **options)


def through_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


def test_every_change_works_by_id():
    pool = new_pool(ids="record")
    a, b, c, d = pool.ask(4).ids.tolist()
    held = min(set(TABLE.record) - {a, b, c, d})
    pool.tell([a, str(b)], ["no", " YES"], by_id=True)
    pool.tell(pd.Series({c: "no"}), by_id=True)
    pool.add_labels({held: "yes"}, by_id=True)
    pool.correct(a, "yes", by_id=True)
    pool.retract(b, by_id=True)
    pool.discard(d, by_id=True)
    assert pool.labels.to_dict() == {a: "yes", c: "no", held: "yes"}
    assert (pool.labels.index.name, pool.pending_batch.ids.tolist()) == ("record", [b])


@pytest.mark.parametrize(
    "source",
    [
        lambda truth: {"labels": truth.to_dict()},
        lambda truth: {"labels": truth[::-1], "by_id": True},
        lambda truth: {"labels": truth.get, "by_id": True},
    ],
)
def test_run_takes_labels_by_id(source):
    pool, truth = new_pool(ids="record"), pd.Series(Y, TABLE.record)
    pool.run(**source(truth), budget=15)
    assert pool.labels.tolist() == truth[pool.labels.index].tolist()


def test_text_can_only_be_ids():
    pool = new_pool(ids=[f"case {row}" for row in range(N)])
    batch = pool.ask(5)
    pool.tell(batch.ids, Y[batch.rows])
    assert pool.sample.y.tolist() == Y[pool.sample.k - 1].tolist()


@pytest.mark.parametrize("ids", [None, "record"])
@pytest.mark.parametrize(
    "slip",
    [
        lambda pool, row: pool.tell(row, "no" if Y[row] == "yes" else "yes"),
        lambda pool, row: pool.correct(row, None),
        lambda pool, row: pool.tell(int(np.argmax(pool._job.ledger.unasked)), "no"),
    ],
)
def test_the_call_that_an_error_advises_reaches_the_row_that_it_names(ids, slip):
    pool = new_pool(ids=ids)
    pool.run(Y, 5)
    before = dict(zip(pool.sample.k - 1, pool.sample.y, strict=True))
    with pytest.raises(ValueError, match="1 bad answer") as caught:
        slip(pool, next(iter(before)))
    row, call = re.search(r"position (\d+).* (\w+\(.*\))", str(caught.value)).groups()
    eval(f"pool.{call}")
    after = dict(zip(pool.sample.k - 1, pool.sample.y, strict=True))
    assert {key for key, _ in before.items() ^ after.items()} == {int(row)}


@pytest.mark.parametrize(
    ("table", "ids", "call"),
    [
        (TABLE, "record", lambda pool, _: pool.add_labels(TABLE.record[:9], Y[:9])),
        (TABLE, "record", lambda pool, b: pool.tell(b.to_frame()["id"][:9], Y[b.rows[:9]])),
        (TABLE, "record", lambda pool, b: pool.discard(b.ids[-3:].tolist())),
        (TABLE, "record", lambda pool, _: pool.tell(pd.Series(Y, TABLE.record)[:9])),
        (TABLE, "record", lambda pool, _: pool.run(pd.Series(Y, TABLE.record)[::-1])),
        (TABLE, None, lambda pool, _: pool.tell(pd.Index([1, 2], name="k"), ["no", "no"])),
        (TABLE, None, lambda pool, _: pool.run(SHUFFLED.y)),
        (TABLE, None, lambda pool, _: pool.estimate_error(SHUFFLED.y)),
        (TABLE, None, lambda pool, _: new_pool(ids=SHUFFLED.record)),
        (SHUFFLED, None, lambda pool, b: pool.tell(b.rows, SHUFFLED.y[b.rows])),
        (SHUFFLED, None, lambda pool, _: pool.add_labels(SHUFFLED.index[:9], Y[:9])),
        (SHUFFLED, None, lambda pool, _: pool.add_labels(SHUFFLED.y[:9])),
        (SHUFFLED, None, lambda pool, _: pool.run(pd.Series(Y))),
        (SHUFFLED, None, lambda pool, _: pool.run(SHUFFLED.y.to_dict())),
        (SHUFFLED, None, lambda pool, _: pool.run(SHUFFLED.y, by_id=True)),
        (SHUFFLED, None, lambda pool, _: pool.tell(SHUFFLED.y[:9], by_id=True)),
        (SHUFFLED, SHUFFLED.index, lambda pool, _: pool.tell(SHUFFLED.y[:9].to_dict())),
        (TABLE, "record", lambda pool, _: pool.run(dict(enumerate(["no"] * 50)))),
        (TABLE, "record", lambda pool, _: pool.tell({0: "no", 6: "yes"})),
        (TABLE, "record", lambda pool, _: pool.tell(pd.Series({5: "no", 9: "yes"}))),
        (TABLE, "record", lambda pool, _: pool.tell({5: "no", 6: "yes"})),
        (TABLE, "record", lambda pool, b: pool.tell(np.sort(b.ids)[:2], ["no", "yes"])),
    ],
)
def test_an_argument_that_contradicts_its_use_as_positions_is_refused(table, ids, call):
    pool = new_pool(table, ids=ids)
    batch = pool.ask(N)
    with pytest.raises(ValueError, match=r"by_id=|index"):
        call(pool, batch)
    assert (pool.n_labels, len(pool.pending)) == (0, N)


def test_an_index_that_agrees_is_taken():
    pool = new_pool(SHUFFLED)
    rows = pool.ask(9).rows
    pool.tell(rows[:4], SHUFFLED.y.iloc[rows[:4]])
    sheet = pool.pending_batch.to_frame()[1:]
    pool.tell(sheet["id"], sheet["y"])
    pool.run(SHUFFLED.y, 20)
    assert pool.labels.tolist() == SHUFFLED.y.iloc[pool.sample.to_frame()["id"]].tolist()


def test_a_sheet_with_another_rows_cells_is_refused():
    pool = new_pool()
    sheet = pool.ask(6).to_frame().assign(label="no")
    sorted_in_part = sheet.assign(id=np.roll(sheet["id"], 1))
    with pytest.raises(ValueError, match=r"(?s)6 bad answers.*its 'record' is"):
        pool.tell_frame(through_csv(sorted_in_part))
    pool.tell_frame(through_csv(sheet.round(2).rename(columns=str.upper)))
    assert pool.n_labels == 6


def test_a_class_that_pandas_reads_as_missing_is_not_taken_for_a_blank():
    pool = PoolLearner(Stumps(H.grid, ["Mild", "None"]), TABLE, seed=0)
    text = pool.ask(3).to_frame().assign(label=["Mild", "None", ""]).to_csv()
    with pytest.raises(ValueError, match="reads the label 'None' as missing"):
        pool.tell_frame(pd.read_csv(io.StringIO(text)))
    pool.tell_frame(pd.read_csv(io.StringIO(text), keep_default_na=False))
    assert (sorted(pool.labels), len(pool.pending)) == (["Mild", "None"], 1)


def test_an_id_that_lost_digits_labels_no_neighbour():
    first = 7_300_000_000_000_000
    pool = new_pool(TABLE[["a"]], ids=range(first, first + N))
    pool.ask(N)
    with pytest.raises(ValueError, match="lost its last digits"):
        pool.tell_frame([{"id": first + 20, "label": "no"}])
    pool.tell_frame([{"id": first + 20, "label": "no"}, {"id": first + 21, "label": None}])
    assert pool.labels.to_dict() == {first + 20: "no"}
