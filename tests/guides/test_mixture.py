"""The guide for a table, and its experts."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from hypothesis_classes import Grid, Stumps, Trees
from iwal_exact import ActiveLearner, Guided, PoolLearner
from iwal_exact._guides import experts, forest
from iwal_exact._guides.experts import Known, View
from iwal_exact._guides.features import Binned
from iwal_exact._guides.logistic import posterior_mode
from iwal_exact._guides.regression import Regression
from tests.pool.aims.test_learn import GRID, NOISY, ROWS
from tests.pool.jobs import N, X, Y, new_pool


def view_of(pool):
    table = pool._job.table
    return View(table.whole, table.distinct, pool._job.guide._binned)


def test_no_expert_sees_a_rows_own_label(monkeypatch):
    """On pure noise each would otherwise be right far more often than half the time."""
    monkeypatch.setattr(forest, "_ROWS_IN_CACHE", 70)
    pool = new_pool()
    noise = np.random.default_rng(0).integers(2, size=N).astype(np.int32)
    known, guide = Known(np.arange(N), noise, np.ones(N)), pool._job.guide
    numbers = PoolLearner(
        Stumps(Grid([[0.5]]), [0, 1]), np.arange(N), guide=ExtraTreesClassifier(3)
    )
    opinions = [expert(view_of(pool), known, 0) for expert in guide.experts]
    opinions.append(numbers._job.guide.experts[0](view_of(numbers), known, 0))
    opinions.append(experts.frequencies(2, view_of(pool), known))
    opinions.append(experts.own_minimisers(pool.H, pool._job.costs, view_of(pool), known))
    for opinion in opinions:
        assert np.mean(opinion.shares.argmax(axis=1) == noise) < 0.58


@pytest.mark.parametrize("guide", ["auto", None])
def test_a_new_row_is_predicted_as_an_unlabelled_one_is_in_any_company(guide):
    job = new_pool(guide=guide)._job
    table = job.table
    known = Known(np.arange(60), table.H.labels.encode(Y)[:60], np.ones(60))
    guidance = job.guide(table.distinct, known, 0)
    together = guidance.predict(table.rows, table.encoded)
    assert np.array_equal(together[0][60:], guidance.probabilities[60:])
    assert np.array_equal(together[1][60:], guidance.calibrated[60:])
    for row in range(60, 100):
        alone = guidance.predict(table.rows.take([row]), table.encoded[[row]])
        assert np.array_equal(alone[1][0], together[1][row])


def test_the_left_out_logits_are_close_to_those_of_refitting():
    codes = np.random.default_rng(0).integers(9, size=(12, 80)).astype(np.uint16)
    labels = (codes[0] + codes[1] > 8).astype(np.int32)
    rows = np.arange(80)
    view = View(rows, None, Binned(codes, np.ones(12, bool)))

    def chances(some):
        known = Known(some, labels[some], np.ones(len(some)))
        return Regression(2, view.binned)(view, known, 0).shares[:, 1]

    left_out = chances(rows)
    refitted = [chances(np.delete(rows, row))[row] for row in rows]
    assert np.abs(left_out - refitted).max() < 0.05


def test_newtons_method_finds_the_mode_that_scikit_learn_does():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 4))
    labels = (rows[:, :3] + rng.gumbel(size=(200, 3))).argmax(axis=1)
    design = np.einsum("ck,rj->rckj", np.eye(3), rows).reshape(200, 3, 12)
    found, hessian = posterior_mode(design, labels, np.zeros(12), np.full(12, 2.0))
    error = found - LogisticRegression(C=0.5, fit_intercept=False).fit(rows, labels).coef_.ravel()
    assert error @ hessian @ error < 0.03


def test_a_callers_guide_does_not_get_the_callers_seed():
    seeds = []

    class Spy(DummyClassifier):
        def fit(self, X, y):
            seeds.append(self.random_state)
            return super().fit(X, y)

    pool = new_pool(guide=Spy(), seed=7)
    seeds.clear()
    pool.run(Y, 20)
    assert seeds
    assert not {7, None} & set(seeds)


def test_the_guide_reads_text_dates_and_gaps():
    codes, ordered = view_of(new_pool()).binned
    assert ordered.tolist() == [True, False, True]
    assert (codes[0] == codes[0].max()).tolist() == X.age.isna().tolist()
    assert (np.diff(codes[2][np.argsort(X.day)].astype(int)) >= 0).all()


@pytest.mark.parametrize(
    "guide", [LogisticRegression(), KNeighborsClassifier(25), ExtraTreesClassifier(3)]
)
def test_a_callers_guide_is_seeded_and_left_unfitted(guide):
    names = np.array(["c", "a", "b"])
    pools = [PoolLearner(Trees(GRID, names), ROWS, seed=4, guide=guide) for _ in range(2)]
    for pool in pools:
        pool.run(names[NOISY], 20)
    assert pools[0].sample.k.tolist() == pools[1].sample.k.tolist()
    assert not hasattr(guide, "classes_")


def test_every_block_of_a_large_pool_is_predicted(monkeypatch):
    monkeypatch.setattr(forest, "_ROWS_IN_CACHE", 70)
    labels = (X.age > 45).to_numpy(np.int32)
    known = Known(np.arange(0, N, 2), labels[::2], np.ones(N // 2))
    votes = forest.random_forest(2, view_of(new_pool()), known, 0).shares
    assert np.mean(votes.argmax(axis=1) == labels) > 0.9
    assert votes[1::2].sum(axis=1) == pytest.approx(80, abs=0.01)


class Fragile(DummyClassifier):
    most = 8

    def fit(self, X, y):
        if len(y) > self.most:
            raise RuntimeError("too many")
        return super().fit(X, y)


class Broken(Fragile):
    most = 0


def test_a_guide_that_fails_later_is_left_out_with_one_warning():
    pool = new_pool(guide=Fragile())
    with pytest.warns(UserWarning, match="left out whenever it fails: too many") as caught:
        pool.run(Y, 30)
    assert (pool.n_labels, len(caught)) == (30, 1)


def guided_stream(guide):
    return ActiveLearner(Trees(GRID, [False, True]), Guided(0.5, guide), seed=0)


def test_a_stream_refuses_a_guide_that_never_fits_before_any_label():
    learner = guided_stream(Broken())
    with pytest.raises(ValueError, match=r"guide cannot be fitted.*too many"):
        learner.run(ROWS, ROWS[:, 0] > 1)
    assert learner.n_seen == learner.n_labels == 0


def test_a_stream_of_single_rows_warns_of_its_guide_once():
    learner = guided_stream(Broken())
    with pytest.warns(UserWarning, match="too many") as caught:
        results = [learner.run(row, row[:, 0] > 1) for row in ROWS[:80, None]]
    assert sum(result.queried.sum() for result in results) > 20
    assert len(caught) == 1


def test_a_guide_learns_the_callers_own_float_labels():
    guide = LogisticRegression(class_weight={-1.0: 1, 1.0: 5})
    pool = PoolLearner(Trees(GRID, [-1.0, 1.0]), ROWS, seed=0, guide=guide)
    pool.run(np.where(ROWS[:, 0] > 1, 1.0, -1.0), 30)
    assert pool.predict([[0, 0], [3, 0]]).tolist() == [-1, 1]
