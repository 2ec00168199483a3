import functools

import joblib
import numpy as np
import pandas as pd
import pytest
from tqdm import tqdm

from hypothesis_classes import Enumerated, Grid, Stumps
from hypothesis_classes._support.threads import thread_count
from iwal_exact import IWAL, ActiveLearner, Paced
from iwal_exact.experiments import Learner, Table, run_experiment, summarize
from iwal_exact.problems import threshold

PROBLEM = threshold(noise=0.1)
H = Stumps(PROBLEM.grid(256), PROBLEM.classes)


def stumps(X, classes):
    return Stumps(Grid.from_data(X), classes)


def frame_table():
    X, y = PROBLEM.sample(400, seed=9)
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.where(X[:, 0] > 0.5, "big", "small")})
    return Table(frame, np.array(["no", "yes"])[y])


def run(learners=None, settings=PROBLEM, **options):
    options = {"seeds": 2, "rows": 1000, "points": 4, "progress": False, **options}
    return run_experiment(learners or Learner(H), settings, **options)


def test_every_point_equals_a_direct_run():
    results = run(rows=40_000, seeds=[3], points=[7, 32_768, 35_000])
    assert results.rows.tolist() == [7, 32_768, 35_000, 40_000] * 3
    X, y = PROBLEM.sample(40_000, seed=3)
    for point in results.itertuples():
        learner = ActiveLearner(H, seed=3)
        learner.run(X[: point.rows], y[: point.rows])
        count = point.rows if point.sampling == "passive_all" else learner.n_labels
        passive = H.minimize(X[:count], y[:count]).hypothesis
        expected = learner.hypothesis if point.sampling == "active" else passive
        assert (point.labels, point.hypothesis) == (count, str(expected))
        assert (point.error, point.measure, point.exact) == (PROBLEM.error(expected), "true", True)
        assert point.excess_error == pytest.approx(point.error - 0.1)


def test_a_table_is_scored_on_rows_that_neither_the_grid_nor_the_learner_saw():
    table, seen = frame_table(), []

    def recording(X, classes):
        seen.append(X)
        return stumps(X, classes)

    results = run(Learner(recording, IWAL.certified), table, seeds=[4], points=1)
    X, y, X_test, y_test = table.split(4)
    assert seen[0].equals(X)
    assert sorted([*X.index, *X_test.index]) == list(range(400))
    assert not X.index.equals(table.split(5)[0].index)
    best = stumps(X, table.classes).minimize(X, y).hypothesis
    assert results.labels.tolist() == [300] * 3
    assert results.error.tolist() == [np.mean(best.predict(X_test) != y_test)] * 3
    assert results.excess_error.isna().all()


@pytest.mark.parametrize("budget", [0, 10, 50])
def test_a_spent_budget_holds_the_curve(budget):
    results = run(Learner(H, Paced(500, 1000), budget), points=[10, 500, 700])
    active, same = (results[results.sampling == name] for name in ("active", "passive_same"))
    assert active.labels.tolist() == same.labels.tolist()
    late = active[active.rows >= 500]
    assert len(late) == 6
    assert set(late.labels) == {budget}
    assert late.rows_seen.max() < 500


def test_a_class_off_the_grid_gets_a_test_error_and_inexact_ones_are_marked():
    listed = Enumerated([lambda X: (X[:, 0] > 0.5).astype(int)], [0, 1], rowwise=False)
    inexact = type("Inexact", (Stumps,), {"exact": False})(H.grid, H.classes)
    results = run({"listed": Learner(listed), "inexact": Learner(inexact)}).set_index("learner")
    assert set(results.measure["listed"]) == {"test"}
    assert results.error["listed"].tolist() == pytest.approx([0.2] * 24, abs=0.005)
    assert results.exact["listed"].all()
    assert not results.exact["inexact"].any()


def test_the_summary_pairs_seeds():
    results = run({"b": Learner(H), "a": Learner(H, IWAL(0.01))}, seeds=5, rows=200)
    summary = summarize(results)
    assert summary.index.tolist() == [("setting", "b"), ("setting", "a")]
    final = results.query("learner == 'a' and rows == 200")
    active, same = (final[final.sampling == name] for name in ("active", "passive_same"))
    gains = same.error.to_numpy() - active.error.to_numpy()
    assert summary.advantage.iloc[1] == pytest.approx(gains.mean())
    assert summary.advantage_se.iloc[1] == pytest.approx(gains.std(ddof=1) / 5**0.5)
    assert summary.labels.iloc[1] == active.labels.mean()
    with pytest.raises(ValueError, match="twice"):
        summarize(pd.concat([results, results]))


class Tiring:
    """A rule with state."""

    calls = 0

    def probability(self, gap, k):
        self.calls += 1
        return max(1 - self.calls / 200, 0.1)


def mixed_run(**options):
    learners = {"iwal": Learner(stumps), "own": Learner(stumps, Tiring())}
    return run(learners, {"problem": PROBLEM, "table": frame_table()}, **options)


def test_two_processes_give_identical_results_whatever_joblib_is_set_to():
    expected = mixed_run()
    for config in {}, {"backend": "multiprocessing"}, {"require": "sharedmem"}:
        with joblib.parallel_config(**config):
            pd.testing.assert_frame_equal(mixed_run(workers=2), expected, check_exact=True)


class OnOneThread:
    def probability(self, gap, k):
        assert thread_count() == 1
        return 1


def test_a_dask_cluster_gives_identical_results(tmp_path):
    # In 2024.8 a worker's HTTP server listened on every interface, whatever the host.
    distributed = pytest.importorskip("distributed", minversion="2026.11")
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        hosts = client.run(lambda dask_worker: dask_worker.http_server.address).values()
        assert {cluster.scheduler.http_server.address, *hosts} == {"127.0.0.1"}
        results = mixed_run(client=client)
        assert cluster.scheduler.n_tasks >= 8
        run(Learner(H, OnOneThread()), rows=10, client=client)
    pd.testing.assert_frame_equal(results, mixed_run(), check_exact=True)


def test_progress_counts_runs_and_moves_within_them(capsys, monkeypatch):
    bar = functools.partial(tqdm, mininterval=0)
    monkeypatch.setattr("hypothesis_classes._support.progress._bar_class", lambda _process: bar)
    monkeypatch.setattr("hypothesis_classes._support.progress.QUIET_SECONDS", 0)
    run(progress=True, points=[100])
    shown = capsys.readouterr().err
    assert all(text in shown for text in ("0/2", "10% of the next", "1/2", "2/2"))
    run()
    assert capsys.readouterr().err == ""


def test_a_failure_names_its_run():
    broken = type("Broken", (), {"probability": lambda self, gap, k: 2})()
    with pytest.raises(ValueError, match="not a probability") as caught:
        run({"mine": Learner(H, broken)}, {"noisy": PROBLEM}, seeds=[7])
    assert "'mine' on 'noisy' with seed 7" in caught.value.__notes__[-1]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: run(rows=None), "rows must be given"),
        (lambda: run(seeds=[1, 1]), "distinct"),
        (lambda: run(seeds=0), "seeds"),
        (lambda: run(points=[0]), "points"),
        (lambda: run(workers=0), "workers"),
        (lambda: run(workers=2, client=object()), "not both"),
        (lambda: run(settings={}), "settings is empty"),
        (lambda: run({"plain": H}), "must be a Learner"),
        (lambda: Learner(Stumps), "H must be"),
        (lambda: run(Learner(H, rule=0.1)), "rule must be"),
        (lambda: run(Learner(lambda X, classes: None)), "must return a hypothesis class"),
        (lambda: run(settings=frame_table()), "label that H lacks"),
        (lambda: Table([[1], [2]], [0, 1]), "none to test on"),
        (lambda: Table([[1], [2]], [0]), "1 labels"),
        (lambda: Table([[1], [2], [3]], [0, 1, None], 0.5), "row 2"),
    ],
)
def test_bad_arguments_are_named(action, message):
    with pytest.raises((TypeError, ValueError), match=message):
        action()
