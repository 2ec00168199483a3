import io
import pickle

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Candidates, Stumps
from iwal_exact import IWAL, ActiveLearner, Paced, PoolLearner, audit, audit_log
from iwal_exact.experiments import Learner
from iwal_exact.plots import (
    error_curves,
    label_growth,
    leaderboard,
    pool_history,
    query_probability,
)
from iwal_exact.problems import tree
from tests.experiments.test_experiments import PROBLEM, H, frame_table, run, stumps

Figure = pytest.importorskip("matplotlib.figure").Figure


def legend_of(figure):
    legend = figure.legends[0] if figure.legends else figure.axes[0].get_legend()
    return [text.get_text() for text in legend.get_texts()]


def shaded_in(ax):
    x, height = ax.collections[0].get_paths()[0].vertices.T
    return x[height == 1]


def test_error_curves_draw_means_with_standard_errors():
    results = run(seeds=3)
    figure = error_curves(results)
    (ax,) = figure.axes
    assert (ax.get_ylabel(), len(legend_of(figure))) == ("True error", 3)
    star, _, random, _, active = ax.lines
    as_many = results[(results.sampling == "passive_same") & (results.rows == results.rows.max())]
    np.testing.assert_allclose(star.get_xydata(), [as_many[["labels", "error"]].mean()])
    curves = {"passive_all": random, "active": active}
    for (sampling, line), band in zip(curves.items(), ax.collections, strict=True):
        points = results[results.sampling == sampling].groupby("rows")
        np.testing.assert_allclose(line.get_xydata(), points[["labels", "error"]].mean())
        top = (points.error.mean() + points.error.sem()).max()
        assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(top)


def test_an_excess_error_of_zero_stays_on_the_axis():
    results = run(rows=30_000)
    assert results.excess_error.iloc[-1] == 0
    (ax,) = error_curves(results, "excess_error").axes
    assert ax.get_ylim()[0] <= 0 < results.excess_error.mean() < ax.get_ylim()[1]


@pytest.mark.parametrize("draw", [error_curves, label_growth])
def test_inexact_learners_are_marked_and_names_stay_text(draw):
    inexact = type("Inexact", (Stumps,), {"exact": False})(H.grid, H.classes)
    learners = {"_$\\oops$": Learner(H), "greedy": Learner(inexact, budget=0)}
    figure = draw(run(learners, {"$\\bad$": PROBLEM, "other": PROBLEM}, seeds=1))
    figure.savefig(io.BytesIO(), dpi=20)
    assert {"_\\$\\oops\\$", "greedy (inexact)"} <= set(legend_of(figure))
    assert [ax.get_title() for ax in figure.axes] == ["\\$\\bad\\$", "other"]


@pytest.mark.parametrize("draw", [error_curves, label_growth])
def test_six_learners_with_one_curve_can_be_told_apart_in_grey(draw):
    one = run(seeds=1)
    results = pd.concat(one.assign(learner=name, exact=name < "c") for name in "abcdef")
    keys = draw(results).legends[0].legend_handles[:6]
    assert len({key.get_marker() for key in keys}) == len({key.get_color() for key in keys}) == 6
    assert len({str(key._unscaled_dash_pattern) for key in keys}) == 6
    assert {key.get_fillstyle() for key in keys} == {"none"}


@pytest.mark.parametrize(
    ("left_out", "points"),
    [(["passive_all"], [4, 4]), (["passive_all", "passive_same"], [4]), (["active"], [1, 4])],
)
def test_curves_that_are_left_out_leave_the_others_whole(left_out, points):
    figure = error_curves(run().query("sampling not in @left_out", local_dict=locals()))
    assert [n for line in figure.axes[0].lines if (n := len(line.get_xdata()))] == points
    assert len(legend_of(figure)) == len(points)


def test_the_guide_has_the_slope_and_keeps_clear_of_the_curve():
    ax = Figure().add_subplot()
    assert label_growth(run(), {"setting": 0.75}, ax=ax) is ax.figure
    curve, _, guide = (np.log(line.get_xydata()) for line in ax.lines)
    assert np.polyfit(*guide.T, 1)[0] == pytest.approx(0.75)
    assert guide[-1, 0] == pytest.approx(curve[-1, 0])
    assert guide[-1, 1] < curve[-1, 1] - 0.5


@pytest.mark.parametrize("rule", [IWAL(8), Paced(1000, 4000)])
def test_probabilities_are_those_of_the_next_ask_and_change_nothing(rule):
    def trained():
        learner = ActiveLearner(H, rule, seed=0)
        learner.run(*PROBLEM.sample(3000))
        return learner

    learner, x = trained(), np.array([0.9, 0.1, 0.375])
    (line,) = query_probability(learner, x).axes[0].lines
    assert line.get_ydata().tolist() == [trained().ask([v]).probability for v in sorted(x)]
    more = PROBLEM.sample(500, seed=1)
    assert np.array_equal(learner.run(*more).queried, trained().run(*more).queried)


def test_the_region_is_where_the_probability_is_one():
    learner = ActiveLearner(H, IWAL(8), seed=0)
    learner.run(*PROBLEM.sample(5000))
    (ax,) = query_probability(learner, np.linspace(0, 1, 200)).axes
    x, chances = ax.lines[0].get_data()
    shaded = shaded_in(ax)
    assert 0 < shaded.min() < 0.375 < shaded.max() < 1
    assert np.array_equal((shaded.min() < x) & (x < shaded.max()), chances == 1)


def test_two_columns_give_a_map():
    problem = tree()
    learner = ActiveLearner(Stumps(problem.grid(16), problem.classes), seed=0)
    X, y = problem.sample(500)
    learner.run(X, y)
    ax = query_probability(learner, X).axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x0", "x1")
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 500
    assert query_probability(learner, X, "x1").axes[0].get_xlabel() == "x1"


def test_bad_arguments_are_named():
    table = frame_table()
    results = run(Learner(stumps), {"a": table, "b": table}, seeds=1)
    with pytest.raises(ValueError, match="test set"):
        error_curves(results, "excess_error")
    with pytest.raises(ValueError, match="2 settings"):
        error_curves(results, ax=Figure().add_subplot())
    with pytest.raises(ValueError, match="lacks the columns"):
        label_growth(pd.DataFrame({"rows": [1]}))
    with pytest.raises(ValueError, match="'kind' must hold numbers"):
        query_probability(ActiveLearner(stumps(table.X, table.classes)), table.X)


@pytest.mark.parametrize(("classes", "baselines"), [([H] * 3, 1), ([H, H, stumps], 2)])
def test_several_learners_share_their_baselines_and_two_keys(classes, baselines):
    learners = {f"c0 = {c0}": Learner(H, IWAL(c0)) for c0, H in enumerate(classes, 1)}
    figure = error_curves(run(learners))
    assert legend_of(figure) == [*learners, "random labelling, as many labels", "random labelling"]
    curves = [line for line in figure.axes[0].lines if len(line.get_xdata()) > 1]
    assert len(curves) == 3 + baselines


@pytest.mark.parametrize(("rows", "unpaced"), [(3000, False), (3999, True)])
def test_a_paced_picture_fills_its_scale_and_shows_the_region(rows, unpaced):
    learner = ActiveLearner(H, Paced(100, 4000), seed=0)
    learner.run(*PROBLEM.sample(rows))
    (ax,) = query_probability(learner, np.linspace(0, 1, 200)).axes
    chances = ax.lines[0].get_ydata()
    assert 3 * chances.min() < chances.max() < ax.get_ylim()[1] < 1.1 * chances.max()
    assert ("before pacing" in ax.get_ylabel()) == (chances.max() == 1) == unpaced
    shaded = shaded_in(ax)
    assert shaded.min() < 0.375 < shaded.max() < shaded.min() + 0.9


def labelled_pool(budget=60, **options):
    X, y = PROBLEM.sample(500)
    pool = PoolLearner(H, X, seed=0, **options)
    pool.run(y, budget)
    return pool


def test_a_pools_chances_leave_out_the_rows_asked_and_change_nothing():
    pool = labelled_pool()
    (ax,) = query_probability(pool).axes
    x, chances = ax.lines[0].get_data()
    assert (len(x), len(ax.collections[0].get_segments())) == (440, 60)
    assert chances.mean() == pytest.approx(1)
    assert abs(np.average(x, weights=chances**4) - 0.375) < 0.1
    assert pool.ask(9).rows.tolist() == labelled_pool().ask(9).rows.tolist()
    assert len(query_probability(labelled_pool(500), np.eye(500)[:, :2]).axes) == 2
    with pytest.raises(ValueError, match="the pool has 500"):
        query_probability(pool, [0.5])


def test_a_pools_history_is_drawn_with_each_new_rule():
    pool = labelled_pool(costs={(1, 0): 3})
    history, (ax,) = pool.history, pool_history(pool).axes
    np.testing.assert_allclose(ax.lines[0].get_xydata(), history[["labels", "error"]])
    assert ax.get_ylabel() == "Estimated cost per row"
    (ax,) = pool_history(history[:4].assign(rule=list("aaba"))).axes
    assert ax.lines[1].get_xdata().tolist() == history.labels[[0, 2, 3]].tolist()
    with pytest.raises(ValueError, match="no labels yet"):
        pool_history(labelled_pool(0))


def test_curves_take_pools_and_costs():
    results = run(Learner(H, budget=20, pool=True), seeds=1, costs={(1, 0): 3})
    assert error_curves(results, "excess_error").axes[0].get_ylabel() == "True excess cost per row"
    assert legend_of(label_growth(results)) == ["learner", "every row labelled"]


def proven_pool():
    truth = np.arange(600) % 2
    answers = pd.DataFrame({"good": truth, "bad": truth ^ (np.arange(600) % 10 < 3)})
    pool = PoolLearner(Candidates.from_predictions(answers), answers, seed=0, tolerance=0.01)
    pool.run(truth)
    return pool


def test_a_history_shows_what_decides_stopping():
    pool = proven_pool()
    pool.measure("bad", width=0.01)
    pool.run(np.arange(600) % 2, pool.n_labels + 60)
    history, (proof, figure) = pool.history, pool_history(pool).axes
    assert proof.lines[0].get_ydata().tolist() == history["proven_tolerance"].tolist()
    assert figure.lines[0].get_ydata()[-1] == history["width"].iloc[-1] > 0.01
    assert figure.lines[2].get_xydata()[-1].tolist() == [pool.n_labels + pool.labels_needed, 0.01]


def test_the_legend_does_not_put_a_model_far_behind_within_the_tolerance():
    pool = proven_pool()
    assert pool.leaderboard().gap.max() > 0.2
    assert [entry.replace("\n", " ") for entry in legend_of(leaderboard(pool))] == [
        "beaten: not the best, or best by no more than the tolerance",
        "leader",
        "ahead by the tolerance",
    ]


def test_every_figure_can_show_itself_in_a_notebook():
    (X, y), results, pool = PROBLEM.sample(20), run(seeds=1), proven_pool()
    figures = [
        error_curves(results),
        label_growth(results),
        leaderboard(pool),
        pool_history(pool),
        query_probability(ActiveLearner(H), X),
        audit(H.minimize, H, X, y, steps=2).plot(),
        pickle.loads(pickle.dumps(audit_log(H, X, y, weight=np.ones(20), rule=None).plot())),
    ]
    for figure in figures:
        assert isinstance(figure, Figure)
        assert figure._repr_png_().startswith(b"\x89PNG")
