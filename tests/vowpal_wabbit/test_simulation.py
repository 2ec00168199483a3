import numpy as np
import pandas as pd
import pytest
import vowpalwabbit

from iwal_exact import audit_log
from iwal_exact.vowpal_wabbit import simulate
from tests.oracles import H, problem

X, y = problem(1500, noise=0.02)


def test_the_log_holds_the_weights_that_it_trained_with():
    run = simulate(X, y, [0, 1], seed=1)
    assert 20 < run.n_labels < 1200
    assert run.weight.sum() == pytest.approx(run._workspace.get_weighted_examples(), 1e-4)
    assert run.y.tolist() == np.where(run.queried, y, None).tolist()
    assert (run.predict(X) == y).mean() > 0.85
    assert run.weight.tolist() == simulate(X, y, [0, 1], seed=1).weight.tolist()
    assert "--random_seed=1" in run.arguments
    assert "inexact" in str(run)
    report = audit_log(H, X, run.y, weight=run.weight, rule=None)
    assert (report.n_labels, report.weight_sum) == (run.n_labels, run.weight.sum())


def test_text_is_never_parsed():
    texts = np.where(y[:200], "a |b:9\n-1 c", "a |b:9")
    frame = pd.DataFrame({"x |y": texts, "gaps": np.where(X[:200, 1] > 0.5, 1, np.nan)})
    run = simulate(frame, np.where(y[:200], "u", "v"), ["u", "v"], arguments="-l 1 --l2=1e-9 -q xx")
    assert (run.predict(frame[["gaps", "x |y"]]) == "u").tolist() == (y[:200] == 1).tolist()
    assert run.arguments[-3:] == ("--learning_rate=1", "--l2=1e-9", "--quadratic=xx")


@pytest.fixture
def started(monkeypatch):
    """Stands in for Vowpal Wabbit, so that a broken guard could start nothing."""
    commands = []
    monkeypatch.setattr(vowpalwabbit, "Workspace", lambda arg_list: commands.append(arg_list))
    return commands


@pytest.mark.parametrize(
    "arguments",
    [
        "--daemon",
        "--port=1",
        "--no_daemon=false",
        "--l2 --daemon",
        "--l2 '0 --daemon'",
        "-f a",
        "a",
    ],
)
def test_options_that_could_listen_or_open_files_are_refused(started, arguments):
    with pytest.raises(ValueError, match="arguments: "):
        simulate(X[:0], [], [0, 1], arguments=arguments)
    assert not started


@pytest.mark.parametrize("arguments", [(), "--sgd", ["--no_daemon", "--l1", 0.1]])
def test_it_is_never_a_daemon(started, arguments):
    simulate(X[:0], [], [0, 1], arguments=arguments)
    assert started[0].count("--no_daemon") == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": [0, 1, 2]}, "two labels"),
        ({"y": [0]}, "1 labels"),
        ({"X": [[0], [1e39]]}, "row 1, column 0"),
        ({"X": np.zeros((2, 1), "datetime64[D]")}, "date"),
        ({"mellowness": 0}, "mellowness"),
        ({"arguments": "--loss_function unheard_of"}, "unheard_of"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        simulate(**{"X": [[0], [1]], "y": [0, 1], "classes": [0, 1]} | change)


@pytest.mark.parametrize(
    ("arguments", "safe", "overflowing"),
    [("", 1e16, [3e18, 1e20, 1e39]), ("-q xx", 1e8, [2e9, 1e10]), ("--cubic xxx", 1e5, [1e7])],
)
def test_features_are_learned_as_at_any_scale_or_refused(arguments, safe, overflowing):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y, options = X[:, 0] > 0, {"mellowness": 1, "arguments": arguments}
    assert (simulate(X * safe, y, [False, True], **options).predict(X * safe) != y).mean() < 0.05
    for scale in overflowing:
        with pytest.raises(ValueError, match="overflow"):
            simulate(X * scale, y, [False, True], **options)


@pytest.mark.parametrize(
    "bounds", [(-2, None), (None, 2), (0, 1), (-1, 0), (1, 2), (1, -1), (-1, 1e-60), ("nan", 1)]
)
def test_clipping_that_shuts_out_a_label_is_refused(bounds, started):
    options = zip(("min", "max"), bounds, strict=True)
    arguments = [f"--{end}_prediction={bound}" for end, bound in options if bound is not None]
    with pytest.raises(ValueError, match="give both --min_prediction"):
        simulate(X, y, [0, 1], arguments=arguments)
    assert not started


def test_clipping_on_both_sides_learns():
    run = simulate(X, y, [0, 1], seed=1, arguments="--min_prediction -2 --max_prediction 2")
    assert (run.predict(X) == y).mean() > 0.8
