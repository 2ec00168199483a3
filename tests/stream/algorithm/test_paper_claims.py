"""Each test of the reproduction passes on the learner, and fails on its control or a fault."""

from math import log

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from examples.claims import (
    common,
    figures,
    growth,
    guarantees,
    many_classes,
    noise_band,
    one_point,
    paper_setting,
    unbiased,
)
from hypothesis_classes import Stumps
from iwal_exact import IWAL, ActiveLearner, Passive
from iwal_exact._stream.algorithm.step import UNIT
from iwal_exact._stream.algorithm.stream import Stream
from iwal_exact.problems import threshold
from iwal_exact.theory import consistency_bound


@pytest.fixture
def options(tmp_path):
    return common.Options(full=False, workers=1, output=tmp_path)


def test_intervals_are_students_at_bonferronis_level():
    values = np.random.default_rng(0).normal(size=(3, 5))
    runs = pd.DataFrame({"group": np.repeat([0, 1, 2], 5), "value": values.ravel()})
    expected = stats.ttest_1samp(values, 0, axis=1).confidence_interval(1 - common.LEVEL / 3)
    found = common.intervals(runs, ["group"], "value")
    np.testing.assert_allclose([found.low, found.high], expected)


@pytest.mark.parametrize(("broken", "passes"), [(0, True), (6, True), (7, False)])
def test_a_guarantee_may_break_as_often_as_chance_explains(broken, passes):
    # Of 40 streams at 5%, six or more break with chance 0.014, and seven or more with 0.0034.
    runs = pd.DataFrame({"problem": np.repeat(["a", "b"], 80), "seed": np.arange(160) % 40})
    verdict = common.few_break("", runs, (runs.problem == "b") & (runs.seed < broken))
    assert verdict.passes == passes


def test_the_report_says_what_failed_and_when_a_control_did_not():
    good, bad = common.Verdict("a", True, "x"), common.Verdict("b", False, "y")
    assert "- FAILS: b; y.\n- The control PASSES" in str(common.Test("", [bad], good))
    assert "- Passes: a; x.\n- The control fails" in str(common.Test("", [good], bad))


def test_following_a_stream_across_blocks_changes_no_count():
    problem, points = threshold(noise=0.1), [10, 2**15, 40_000]
    H = Stumps(problem.grid(64), problem.classes)
    queried = ActiveLearner(H, seed=1).run(*problem.sample(40_000, 1)).queried
    found = common.follow(problem, H, IWAL(), points, None, 1)
    assert [each["labels"] for each in found] == [queried[:point].sum() for point in points]


def test_only_the_weighted_estimates_are_unbiased(options):
    runs = unbiased.measure(options, unbiased.RULES, seeds=40)
    assert unbiased.judge(runs, "weighted").passes
    assert not unbiased.judge(runs, "unweighted").passes

    # The bars are the test's own intervals.
    figure = unbiased._figure(runs)
    bars = np.array(figure.axes[0].collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(bars, 100 * unbiased.bias(runs, "weighted")[["low", "high"]])


def test_a_figure_is_saved_as_two_vector_files_that_do_not_vary(tmp_path):
    saved = []
    for _ in range(2):
        figure, ax = figures.panels(1, 1, (1, 1))
        ax.set_axis_off()
        ax.plot([0, 1], "o")
        figures.save(figure, tmp_path / "figure")
        saved.append([path.read_bytes() for path in sorted(tmp_path.iterdir())])
    assert [content[:4] for content in saved[0]] == [b"%PDF", b"<?xm"]
    assert saved[0] == saved[1]


def test_weights_of_one_are_caught(options, monkeypatch):
    real = Stream.labelled

    def unweighted(*arguments):
        rows = real(*arguments)
        return rows._replace(weights=rows.k * 0 + UNIT)

    monkeypatch.setattr(Stream, "labelled", unweighted)
    runs = unbiased.measure(options, {"default": IWAL()}, seeds=20)
    assert not unbiased.judge(runs, "weighted").passes


def test_the_certified_learner_keeps_both_guarantees_and_the_controls_do_not(options):
    runs = guarantees.measure(options, {"fading": guarantees.FADING}, seeds=2)
    assert guarantees.tally(runs)["With P < 1/2 somewhere while h_n ≠ h*"] == 2
    assert runs.disputed.min() >= 0.5
    assert (runs.excess <= runs.bound).all()
    assert guarantees.judge_probability("", runs).passes
    assert guarantees.judge_consistency("", runs).passes
    assert not guarantees.judge_probability("", guarantees.reckless(options, 2)).passes
    assert not guarantees.judge_consistency("", guarantees.misled(options, 2)).passes


def test_three_labels_are_learned_unless_two_are_merged(options):
    runs = many_classes.measure(options, many_classes.STAIRS, many_classes.STAIRS_CLASS, 400_000, 2)
    assert runs.labels.iloc[-1] < 400_000
    assert runs.excess.iloc[-1] < 1e-3
    assert guarantees.judge_consistency("", runs.assign(problem="stairs")).passes
    assert not guarantees.judge_consistency("", many_classes.merged(options, 400_000, 2)).passes


@pytest.mark.parametrize(("rule", "passes"), [(IWAL(8), True), (Passive(0.01), False)])
def test_labels_grow_at_the_theorys_rate_and_random_ones_do_not(options, rule, passes):
    problems = {"α = 0.5": growth.PROBLEMS["α = 0.5"]}
    found = growth.exponents(growth.measure(options, rule, problems, 10**6, seeds=6))
    assert growth.judge_sublinear("", found).passes == passes
    assert growth.judge_rate("", found).passes == passes


@pytest.mark.parametrize(
    ("make", "rule", "passes"),
    [
        (noise_band.in_a_band, IWAL(), True),
        (noise_band.spread_evenly, IWAL(8), False),
        (noise_band.in_a_band, Passive(0.2), False),  # level, but not in proportion
    ],
)
def test_the_share_levels_off_only_in_a_band(options, make, rule, passes):
    runs = noise_band.measure(options, make, rule, 200_000, seeds=5)
    assert sorted(set(runs.bound)) == pytest.approx([0.2, 0.4, 0.8])
    assert noise_band.judge("", runs).passes == passes


def test_c0_of_8_beats_random_labels_on_a_long_stream_and_random_queries_do_not(options):
    for rule, passes in (paper_setting.RULE, True), (Passive(0.27), False):
        runs = paper_setting.on_a_long_stream(options, rule, seeds=30)
        assert paper_setting.judge("", runs).passes == passes


def test_the_theorems_rows_are_the_fewest_that_give_one_point():
    rows = one_point.theorem_rows(300)
    assert consistency_bound(rows + 1, 300) <= 0.01 < consistency_bound(rows, 300)


def test_the_bet_on_every_row_is_the_largest_sum_of_any_hypothesis():
    problem = threshold(noise=0.2)
    H, (X, y) = Stumps(problem.grid(8), problem.classes), problem.sample(200)
    for h in list(H)[::5]:
        leads = np.array([1 * (g.predict(X) == y) - (h.predict(X) == y) for g in H])
        expected = min(
            (log(20) - np.log(1 - stake * leads).sum(axis=1).min()) / (stake * 200)
            for stake in one_point.STAKES
        )
        assert one_point.bet_bound(H, h, X, y) == pytest.approx(expected)


def test_a_proof_is_right_and_saves_labels_and_the_controls_are_not(options):
    name = "threshold, 10% noise"
    runs = one_point.measure(options, {name: one_point.SETTINGS[name]}, seeds=9)
    assert one_point.judge_excess("", runs, "excess").passes
    assert not one_point.judge_excess("", runs, "hasty_excess").passes
    assert one_point.judge_saving("", runs, "labels").passes
    assert not one_point.judge_saving("", runs, "other_stream").passes
    assert not one_point.judge_saving("", runs.assign(labels=np.inf), "labels").passes
