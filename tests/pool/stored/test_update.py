"""A job follows its table when that changes."""

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Candidates
from iwal_exact import CheckpointError, PoolLearner
from tests.pool.jobs import IDS, H, X, Y

TABLE, TRUTH = X.assign(case=IDS), pd.Series(Y, IDS)


@pytest.fixture(params=["in place", "on loading"])
def carry(request, tmp_path):
    def carried(pool, table, **options):
        pool.save(tmp_path / "job", journal=True, overwrite=True)
        if request.param == "in place":
            pool.update(table, **options)
        else:
            with pytest.raises(CheckpointError, match="X is not the checkpoint's table"):
                PoolLearner.load(tmp_path / "job", table)
            pool = PoolLearner.load(tmp_path / "job", table, update=True, **options)
        pool.discard([])
        assert PoolLearner.load(tmp_path / "job", table).labels.equals(pool.labels)
        return pool

    return carried


def started(table=TABLE, **options):
    pool = PoolLearner(H, table, ids="case", seed=0, **options)
    pool.run(TRUTH, 60, by_id=True)
    pool.discard(pool.ask(4).rows[:1])
    return pool


def test_another_order_changes_nothing_else(carry):
    pool = started(tolerance=0.1)
    model = {"model": lambda X: np.where(X.age > 50, "yes", "no")}
    labels, waiting, history = pool.labels, pool.pending_batch.ids.tolist(), pool.history
    before = pool.estimate_error(**model)
    pool = carry(pool, TABLE.sample(frac=1, random_state=0))
    assert pool.labels.sort_index().equals(labels)
    assert pool.pending_batch.ids.tolist() == waiting
    assert pool.history["proven_tolerance"][:-1].equals(history["proven_tolerance"][:-1])
    after = pool.estimate_error(**model)
    assert [after.low, after.high] == pytest.approx([before.low, before.high])
    pool.run(TRUTH, by_id=True)
    assert pool.certified


def test_every_label_follows_its_id_and_proofs_start_again(carry):
    pool = started(TABLE[:200], tolerance=0.2)
    pool.run(TRUTH, by_id=True)
    labels, changed = pool.labels, TABLE[50:][::-1]
    assert pool.certified
    with pytest.warns(UserWarning, match="carried over.*it lacks.*start again"):
        pool = carry(pool, changed)
    assert (pool.labels.sort_index().equals(labels), pool.certified) == (True, False)
    assert pool.sample.y.tolist() == TRUTH[changed.case.iloc[pool.sample.k - 1]].tolist()
    assert pool.estimate_error(pool.hypothesis).high > 0.7
    with pytest.warns(UserWarning, match=f"^{len(labels)} labels were carried over"):
        pool = carry(pool, TABLE)
    pool.run(TRUTH, by_id=True)
    assert pool.certified


@pytest.mark.filterwarnings("ignore:.*carried over")
def test_pending_rows_stay_pending_and_a_changed_cell_is_a_change(carry):
    pool = started()
    waiting = sorted(pool.pending_batch.ids)
    pool = carry(pool, TABLE.assign(age=TABLE.age + (TABLE.index == 3)))
    assert (sorted(pool.pending_batch.ids), set(pool.sample.weight)) == (waiting, {1})


@pytest.mark.filterwarnings("ignore:.*carried over")
def test_new_rows_may_bring_new_answers(carry):
    table = pd.DataFrame({"a": ["x", "y", "z"], "b": ["p", "q", "Oslo"]})
    pool = PoolLearner(Candidates.from_predictions(table[:2]), table[:2], ids=[7, 8])
    pool.add_labels({7: "x", 8: "Oslo"}, by_id=True)
    assert carry(pool, table, ids=[7, 8, 9]).labels.to_dict() == {7: "x", 8: "Oslo"}


def test_rows_that_were_numbered_anew_are_refused(tmp_path):
    pool, shuffled = started(), X.sample(frac=1, random_state=0).assign(case=IDS)
    pool.save(tmp_path / "job")
    with pytest.raises(ValueError, match="numbered anew"):
        pool.update(shuffled)
    with pytest.raises(ValueError, match="numbered anew"):
        PoolLearner.load(tmp_path / "job", shuffled, update=True)
    with pytest.raises(ValueError, match="numbered anew"):
        pool.update(X.drop(290).assign(case=IDS[:-1]))
    numbers = X.select_dtypes("number").columns
    others = X.assign(**{name: X[name] + 1000 for name in numbers})
    with pytest.raises(ValueError, match="numbered anew"):  # new rows took all the old ids
        pool.update(pd.concat([others.assign(case=IDS), TABLE.assign(case="x" + TABLE.case)]))


def test_what_cannot_be_followed_is_refused():
    with pytest.raises(ValueError, match="the job has no ids"):
        PoolLearner(H, X).update(X[1:])
    with pytest.raises(ValueError, match="give the new table's as ids="):
        PoolLearner(H, X, ids=IDS).update(X[1:])
    pool = started()
    with pytest.raises(ValueError, match="none of the ids"):
        pool.update(TABLE.assign(case="x" + TABLE.case))
    with pytest.raises(RuntimeError, match="while run is labelling"):
        pool.run(lambda _: pool.update(TABLE[1:]), 70)
    assert pool.n_labels == 60
