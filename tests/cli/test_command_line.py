import io
import itertools
import os
import shlex
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Grid, Stumps, UnprovenError
from iwal_exact import IWAL, ActiveLearner, Guided, Paced, PoolLearner, problems
from iwal_exact._cli import COMMANDS, comparison as _comparison
from iwal_exact.experiments import Table

COMMAND = [sys.executable, "-m", "iwal_exact"]
ROOT = Path(__file__).parents[2]
QUICK_DEMO = ["demo", "--rows", "500", "--seeds", "2"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(18, 80, 800), "job": rng.choice(["a", "b"], 800)})
    return table.assign(label=np.where((table.age > 40) ^ (rng.random(800) < 0.1), "yes", "no"))


@pytest.fixture
def run(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("table.csv", index=False)
    return ["run", "table.csv", "--label", "LABEL", "--seeds", "1"]


@pytest.fixture
def failing_work(monkeypatch):
    def fail_with(error):
        def fail(*_arguments, **_options):
            raise error

        monkeypatch.setattr(_comparison, "run_experiment", fail)

    return fail_with


@pytest.mark.parametrize(
    ("options", "rule", "budget"),
    [
        ([], IWAL(), None),
        (["--c0", "0.02", "--floor", "0.1"], IWAL(c0=0.02, floor=0.1), None),
        (["--labels", "60"], Paced(60, 400), 60),
    ],
)
def test_run_reports_what_the_library_does(report, run, frame, options, rule, budget):
    result = report(*run, "--seed", "3", "--bins", "8", "--held-out", "0.5", *options)
    X, y, X_test, y_test = Table(frame[["age", "job"]], frame.label, 0.5).split(3)
    H = Stumps(Grid.from_data(X, 8, binning="balanced"), ["no", "yes"])
    learner = ActiveLearner(H, rule, 3, budget)
    learner.run(X, y)
    n = learner.n_labels
    for sampling, labels, hypothesis in (
        ("active", n, learner.hypothesis),
        ("passive_same", n, H.minimize(X[:n], y[:n]).hypothesis),
        ("passive_all", 400, H.minimize(X, y).hypothesis),
    ):
        error = np.mean(hypothesis.predict(X_test) != y_test)
        expected = {"seed": 3, "labels": labels, "error": error, "hypothesis": str(hypothesis)}
        assert result[sampling]["runs"] == [expected]
        assert result[sampling]["standard_error"] is None


def test_demo_averages_the_true_excess_error_over_seeds(report, call):
    result = report("demo", "--rows", "3000", "--seeds", "4", "--seed", "10")
    assert result["seeds"] == [10, 11, 12, 13]
    assert result["best_hypothesis"] == "if x <= 0.375 then 0 else 1"
    errors = []
    for each in result["passive_same"]["runs"]:
        errors.append(0.8 * abs(float(each["hypothesis"].split()[3]) - 0.375))
        assert each["excess_error"] == pytest.approx(errors[-1])
    assert result["passive_same"]["excess_error"] == pytest.approx(np.mean(errors))
    assert result["passive_same"]["standard_error"] == pytest.approx(np.std(errors, ddof=1) / 2)
    assert result["active"]["labels"] == result["passive_same"]["labels"] < 1500
    _, text, _ = call("demo", "--rows", "3000", "--seeds", "4", "--seed", "10")
    line = next(line for line in text.splitlines() if line.startswith("    random labelling"))
    assert "nothing is proven yet" in text
    assert "it is proven with 95%" in call("demo", "--rows", "10000", "--seeds", "1")[1]
    assert float(line.split()[-3].rstrip("%")) == pytest.approx(100 * np.mean(errors), rel=0.05)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_its_help(call, name):
    status, text, _ = call(name.removeprefix("job."), "--help")
    assert not status
    assert sys.modules[f"iwal_exact._cli.{name}"].__doc__.strip() in text


@pytest.mark.parametrize("name", ["interval", "tree"])
def test_each_demo_class_holds_its_true_rule(report, name):
    result = report("demo", "--problem", name, "--rows", "100", "--seeds", "1")
    cuts = [cut for column in getattr(problems, name)().cuts for cut in column]
    assert all(str(cut) in result["best_hypothesis"] for cut in cuts)


@pytest.mark.parametrize(
    ("options", "described"),
    [
        ("--depth 2", "Trees(depth=2)"),
        ("--class intervals --count 2", "Intervals(count=2)"),
        ("--class boxes --max-tests 2 --solver cp-sat", "Boxes(max_tests=2)"),
        ("--class rule-lists --length 1 --solver cp-sat", "RuleLists(length=1)"),
        (
            "--class scorecards --max-tests 2 --max-points 1 --solver cp-sat --time-limit 600",
            "Scorecards(max_tests=2, max_points=1)",
        ),
    ],
)
def test_every_class_runs(report, run, options, described):
    result = report(*run, "--bins", "3", "--rows", "40", *options.split())
    assert (result["hypothesis_class"], result["rows"]) == (described, 40)
    assert result["active"]["error"] < 0.3


def test_rows_without_a_label_are_counted_and_change_nothing(report, call, run):
    clean = report(*run)
    with open("table.csv", "a") as file:
        file.write("30,a,\n31,b,NA\n")
    result = report(*run)
    assert (result["unlabelled_rows"], result["active"]) == (2, clean["active"])
    _, out, err = call(*run)
    assert "2 without a label" in out
    assert "'NA' as missing" in err


def test_the_order_of_columns_changes_nothing(report, run, frame):
    twins = frame.assign(years=frame.age)
    twins.to_csv("table.csv", index=False)
    first = report(*run)
    twins.iloc[:, ::-1].to_csv("table.csv", index=False)
    assert report(*run) == first


def test_one_long_label_does_not_widen_every_row(report, run, frame):
    report(*run)
    frame.assign(label=frame.label.mask(frame.index == 0, "z" * 20_000)).to_csv(
        "table.csv", index=False
    )
    tracemalloc.start()
    try:
        report(*run, "--missing", "no")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10**7


def test_standard_input(report, run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("table.csv").read_bytes())))
    assert report("run", "-", *run[2:]) == report(*run)


def test_names_cannot_act_on_the_terminal(call, run, frame):
    frame.rename(columns={"age": "\x1b[2Jage\nin\u202e years"}).to_csv("table.csv", index=False)
    assert r"if \x1b[2Jage in\u202e years <= " in call(*run)[1]


def test_plot_and_curves_leave_the_report_unchanged(report, run):
    result = report(*run, "--plot", "curves.png", "--output", "curves.csv")
    assert result == report(*run)
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    curve = pd.read_csv("curves.csv").query("sampling == 'active'")
    assert (len(curve), curve.labels.iloc[-1]) == (20, result["active"]["labels"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--label absent", "'age', 'job', 'label'"),
        ("--label age", "a measurement"),
        ("--ignore age --ignore job", "no column is left"),
        ("--missing yes", "holds only 'no'"),
        ("--held-out 0.0001", "none to test on"),
        ("--held-out 1", "below 1"),
        ("--c0 nan", "--c0"),
        ("--bins 1", "--bins"),
        ("--skip-lines 5-2", "--skip-lines"),
        ("--encoding klingon", "--encoding"),
        ("--labels 601", "600 rows"),
        ("--labels 5 --c0 1", "--c0 cannot"),
        ("--class boxes --depth 2", "--depth needs --class trees"),
        ("--plot absent/curves.png", "cannot be written"),
        ("--plot curves.txt", ".png"),
        ("--output .", "cannot be written"),
        ("--output ./table.csv", "overwrite the input"),
    ],
)
def test_mistakes_are_found_before_the_work(call, run, failing_work, options, words):
    failing_work(AssertionError("the work started"))
    status, out, err = call(*run, *options.split())
    errors = [line for line in err.splitlines() if "note:" not in line]
    assert (status in (1, 2), out, len(errors)) == (True, "", 1)
    assert words in errors[0]


def advised(error):
    """Each option that an error advises, as a shell would pass it."""
    words = shlex.split(error.partition("pass ")[2].partition(" (it starts")[0])
    return [list(group) for is_or, group in itertools.groupby(words, "or".__eq__) if not is_or]


@pytest.mark.parametrize(
    ("name", "row", "n_options"),
    [
        ("x", '"14\n\n20",no', 4),
        ("x", '"a\tb\r\nc",no', 4),
        ("it's $x", "don't know,no", 4),
        ("-x", "-n/k,no", 4),
        ("x", "a\\b " + "long " * 20 + ",no", 4),
        ("x", "a\x07,no", 3),
        ("x,x", "two,2,no", 4),
        ("x", "7,--", 2),
        ("x", "7,None", 2),
        ("x", '"7\n\n"', 1),
        ("x", '"1,234",no', 2),
    ],
)
def test_every_advised_option_works(call, run, failing_work, name, row, n_options):
    failing_work(MemoryError())
    width = name.count(",") + 1
    rows = [f"{i % 3}," + f"{i % 7}," * width + ("yes" if i % 2 else "no") for i in range(40)]
    Path("table.csv").write_text("\n".join([f"z,{name},label", *rows[:9], f"1,{row}", *rows[9:]]))
    options = advised(call(*run)[2].splitlines()[-1])
    assert len(options) == n_options
    for option in options:
        assert "out of memory" in call(*run, *option)[2], "the file was not read"


def test_a_word_among_numeric_labels_is_not_to_be_ignored(call, run, frame):
    frame.assign(label=["unsure", *[0, 1] * 399, 0]).to_csv("table.csv", index=False)
    options = advised(call(*run)[2])
    assert [option[0] for option in options] == ["--missing", "--skip-lines", "--categorical"]
    assert [call(*run, *option)[0] for option in options] == [0, 0, 0]


@pytest.mark.parametrize(
    ("column", "flags"),
    [
        ("age", ["--missing", "--categorical", "--ignore"]),
        ("label", ["--categorical"]),
        ("probability", []),
        ("queried", []),
    ],
)
def test_the_advice_on_a_log_keeps_every_row(call, run, frame, column, flags):
    log = frame.assign(k=frame.index, probability=1, queried=1, label=frame.index % 2)
    log[column] = ["unsure", *log[column][1:]]
    log.to_csv("log.csv", index=False)
    status, _, err = call("audit", "log.csv")
    assert (status, [option[0] for option in advised(err)]) == (1, flags)
    assert all(call("audit", "log.csv", *option)[0] == 0 for option in advised(err))


@pytest.mark.parametrize("option", ["--label", "--bins", "--ignore", "--skip-lines", "--encoding"])
def test_two_dashes_are_a_value_like_any_other(call, run, option):
    status, _, err = call(*run, f"{option}=--")
    assert (status in (1, 2), err.count("\n")) == (True, 1)


def test_a_missing_file_is_named(call, tmp_path):
    status, _, err = call("run", str(tmp_path / "absent.csv"), "--label", "y")
    assert status == 1
    assert "absent.csv: No such file" in err


def test_a_missing_extra_is_named_before_the_work(call, run, failing_work, monkeypatch):
    failing_work(AssertionError("the work started"))
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "plot extra" in call(*run, "--plot", "curves.png")[2]


@pytest.mark.parametrize(
    ("error", "words"),
    [(UnprovenError("no proof", None, None, 3), "--time-limit"), (MemoryError(), "out of memory")],
)
def test_failed_work_is_one_line(call, failing_work, error, words):
    failing_work(error)
    status, out, err = call(*QUICK_DEMO)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert words in err


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    done = subprocess.run(
        [*COMMAND, *QUICK_DEMO], stdout=writer, stderr=subprocess.PIPE, cwd=ROOT, env=buffered
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_is_one_line(tmp_path):
    os.mkfifo(tmp_path / "rows")
    arguments = [*COMMAND, "run", tmp_path / "rows", "--label", "y"]
    with (
        subprocess.Popen(
            arguments,
            stderr=subprocess.PIPE,
            cwd=ROOT,
            # A test run in the background would otherwise pass on an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open(tmp_path / "rows", "w") as rows,  # returns once the command has opened the other end
    ):
        process.send_signal(signal.SIGINT)
        rows.close()
        assert (process.stderr.read(), process.wait()) == (b"iwal-exact: interrupted\n", 130)


@pytest.mark.parametrize(("options", "budget"), [(["--labels", "40"], 40), (["--rows", "90"], 23)])
def test_a_pool_is_the_librarys(run, report, frame, options, budget):
    found = report(*run, "--pool", *options)
    X, y, _, _ = Table(frame[["age", "job"]], frame.label).split(0)
    X, y = X[: found["rows"]], y[: found["rows"]]
    pool = PoolLearner(Stumps(Grid.from_data(X, binning="balanced"), ["no", "yes"]), X, seed=0)
    pool.run(y, budget)
    assert found["active"]["runs"][0]["hypothesis"] == str(pool.hypothesis)
    assert found["active"]["labels"] == found["passive_same"]["labels"] == budget


@pytest.mark.parametrize(("options", "budget"), [([], None), (["--labels", "60"], 60)])
def test_a_guided_stream_is_the_librarys(run, report, frame, options, budget):
    found = report(*run, "--guided", *options)
    X, y, _, _ = Table(frame[["age", "job"]], frame.label).split(0)
    H = Stumps(Grid.from_data(X, binning="balanced"), ["no", "yes"])
    learner = ActiveLearner(H, Guided(budget / len(y) if budget else 0.04), 0, budget)
    learner.run(X, y)
    assert found["query_rule"] == repr(learner.rule)
    assert found["active"]["runs"][0]["hypothesis"] == str(learner.hypothesis)
    assert found["active"]["runs"][0]["labels"] == learner.n_labels


def test_binning_is_balanced_by_default(run, report, frame):
    frame.assign(age=(frame.age - 70).clip(lower=0)).to_csv("table.csv", index=False)
    choices = ["--binning", "quantile"], [], ["--pool"], ["--pool", "--binning", "quantile"]
    tests = [report(*run, "--bins", "8", "--labels", "6", *each)["tests"] for each in choices]
    assert tests[0] == tests[3] < tests[1] == tests[2] == 9


def test_costs_steer_the_run_and_are_reported(run, report, call, frame):
    found = report(*run, "--cost", " YES", "no", "20", "--cost", "no", "yes", "0.5")
    X, y, X_test, y_test = Table(frame[["age", "job"]], frame.label).split(0)
    costs = {("yes", "no"): 20, ("no", "yes"): 0.5}
    learner = ActiveLearner(
        Stumps(Grid.from_data(X, binning="balanced"), ["no", "yes"]), seed=0, costs=costs
    )
    learner.run(X, y)
    paid = [costs.get(pair, 0) for pair in zip(y_test, learner.predict(X_test), strict=True)]
    assert (found["active"]["labels"], found["active"]["error"]) == (
        learner.n_labels,
        np.mean(paid),
    )
    assert found["costs"][0] == {"true": "yes", "predicted": "no", "cost": 20}
    _, out, _ = call(*QUICK_DEMO, "--cost", "1.0", "0", "20")
    assert all(words in out for words in ("20 for predicting 0 on 1", "excess cost", "always 1"))


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--cost yes maybe 2", 1, "--cost: 'maybe'"),
        ("--cost yes no 2 --cost YES no 3", 1, "two costs"),
        ("--cost yes no 0 --cost no yes 0", 1, "all 0"),
        ("--cost yes no nan", 2, "not a number"),
        ("--cost yes no -1", 2, "not a number"),
        ("--cost yes no 1e999999999", 2, "not a number"),
        ("--cost yes no", 2, "3 arguments"),
        ("--pool --c0 1", 1, "--c0 is idle"),
        ("--pool --guided", 1, "--guided is idle"),
        ("--guided --c0 1", 1, "--guided sets the rule"),
        ("--pool --labels 601", 1, "pool's 600 rows"),
    ],
)
def test_bad_costs_and_pools_are_named(run, call, options, status, words):
    found, _, err = call(*run, *options.split())
    assert (found, words in err) == (status, True)


def test_a_log_made_under_costs_is_exact_only_with_them(run, report, frame):
    X = frame[["age", "job"]]
    H = Stumps(Grid.from_data(X, 8, binning="balanced"), ["no", "yes"])
    steps = ActiveLearner(H, seed=0, costs={("yes", "no"): 4}).run(X, frame.label, trace=True)
    log = frame.assign(label=frame.label.where(steps.queried), probability=steps.probability)
    log.to_csv("log.csv", index=False)
    audit = "audit", "log.csv", "--bins", "8", "--binning", "balanced"
    assert report(*audit, "--cost", "yes", "no", "4")["exact"]
    assert not report(*audit)["exact"]
