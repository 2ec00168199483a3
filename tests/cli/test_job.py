import contextlib
import errno
import io
import itertools
import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from iwal_exact._pool.people import batch as sending
from tests.pool.jobs import new_pool

ROOT = Path(__file__).parents[2]
_rng = np.random.default_rng(0)
N = 200
TABLE = pd.DataFrame(
    {
        "case": [f"{row:04}" for row in range(N)],
        "age": _rng.integers(18, 80, N),
        "job": _rng.choice(["cook", "vet", "?"], N),
        "zip": _rng.choice(["01234", "90210"], N),
        "day": _rng.choice(["01/02/2024", "03/04/2024"], N),
        "story": [f"=case {row},\nand so on" for row in range(N)],
    }
)
TRUTH = pd.Series(np.where(TABLE.age > 45, "None", "yes"), TABLE.case)
START = "start cases.csv --job cases.iwal --classes None yes --id case --dates dmy --seed 0"
ASK, TELL = "ask cases.iwal 10 --output batch.csv", "tell cases.iwal batch.csv"
# The command, which dies with no clean-up once it has synced so many files.
DYING = """
import itertools, os, sys
from iwal_exact._cli import main
calls, sync = itertools.count(1), os.fsync
os.fsync = lambda file: os.kill(os.getpid(), 9) if next(calls) == int(sys.argv[1]) else sync(file)
main(sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    TABLE.to_csv("cases.csv", index=False)
    return folder


@pytest.fixture
def ok(call):
    def ok(line):
        status, out, err = call(*shlex.split(line))
        assert status == 0, err
        return out + err * (not line.startswith("export"))

    return ok


@pytest.fixture
def refused(call):
    def refused(line):
        before = {path: path.read_bytes() for path in Path().glob("*.*") if path.name[0] != "."}
        status, out, err = call(*shlex.split(line))
        assert (status, out) == (1, "")
        assert {path: path.read_bytes() for path in before} == before
        return err

    return refused


@pytest.fixture
def counts(report):
    return lambda job="cases.iwal": [report("status", job)[key] for key in ("labels", "pending")]


def read(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def fill(name="batch.csv", truth=TRUTH):
    sheet = read(name)
    sheet.assign(label=truth[sheet.id.str.lstrip("'")].to_numpy()).to_csv(name, index=False)
    return sheet


def exported(ok, form):
    return read(io.StringIO(ok(f"export cases.iwal --as {form}"))).set_index("id").iloc[:, 0]


def evaluated(ok, table):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("cases", database)
        query = f"SELECT {ok('export cases.iwal --as sql')} FROM cases"
        return [label for (label,) in database.execute(query)]


def test_a_whole_job_with_commands_killed_part_way(ok, report, counts):
    def killed(line, syncs):
        command = [sys.executable, "-c", DYING, str(syncs), *line.split()]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)})
        assert done.returncode in (-9, 9)

    ok(f"{START} --depth 2 --bins 64 --tolerance 0.1")
    assert report("status", "cases.iwal")["rule"] is None
    killed(ASK, 2)  # the draw is in the journal, and the sheet is not yet in place
    assert (counts(), os.path.exists("batch.csv")) == ([0, 10], False)
    assert "10 rows that an earlier ask had drawn" in ok(ASK)
    fill()
    killed(TELL, 1)
    ok(TELL)
    assert counts() == [10, 0]
    assert "Go on" in ok("status cases.iwal")
    while not (status := report("status", "cases.iwal"))["certified"]:
        ok("ask cases.iwal 30 --output batch.csv")
        fill()
        ok(TELL)
    assert status["labels"] < N
    assert "Stop. With 95% confidence" in ok("status cases.iwal")
    assert "no further row would help" in ok(ASK)
    assert read("batch.csv").empty

    labels, predictions = exported(ok, "labels"), exported(ok, "predictions")
    assert labels.to_dict() == TRUTH[labels.index].to_dict()
    assert len(labels) == status["labels"]
    error = (predictions != TRUTH).mean()
    assert status["error"]["low"] <= error <= min(status["error"]["high"], 0.1)
    assert evaluated(ok, TABLE) == predictions.tolist()
    assert "age" in str(json.loads(ok("export cases.iwal --as json")))
    assert not [name for name in os.listdir() if name.endswith(".tmp")]


@pytest.mark.parametrize("killed", [0, 1, 2], ids=["start", "ask", "tell"])
def test_a_kill_at_any_write_loses_nothing(killed, call, ok, counts, folder, monkeypatch):
    copies = []

    def copying(function):
        def copied(*arguments):
            copies.append(shutil.copytree(folder, folder.with_name(f"copy {len(copies)}")))
            return function(*arguments)

        return copied

    for step, line in enumerate([START, ASK, TELL]):
        with monkeypatch.context() as patch:
            for name in ("fsync", "replace") * (step == killed):
                patch.setattr(os, name, copying(getattr(os, name)))
            ok(line)
        if line == ASK:
            fill()
    labels = exported(ok, "labels").to_dict()
    assert copies
    for copy in copies:
        monkeypatch.chdir(copy)
        call(*START.split())
        if killed < 2:
            if not os.path.exists("batch.csv"):
                ok(ASK)
            fill()
        ok(TELL)
        assert (counts(), exported(ok, "labels").to_dict()) == ([10, 0], labels)


def test_a_failed_write_strands_no_rows(call, ok, refused, counts, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ok(START)
    for output in ("absent/batch.csv", "batch.txt", "cases.csv --overwrite"):
        refused(f"ask cases.iwal 10 --output {output}")
    assert counts() == [0, 0]
    with monkeypatch.context() as patch:
        patch.setattr(sending, "write_atomically", full)
        assert "batch.csv: No space" in call(*ASK.split())[2]
    ok(ASK)
    assert counts() == [0, 10]
    assert "10 earlier rows still pending" in ok("ask cases.iwal 5 --output second.csv")
    ok("ask cases.iwal --pending --output again.csv")
    assert read("again.csv").id.tolist() == [*read("batch.csv").id, *read("second.csv").id]
    fill()
    assert "10 labels that this job has not been told" in refused(ASK)
    ok(f"{ASK} --overwrite")
    assert counts() == [0, 25]


def test_the_sheet_shows_what_people_need_and_a_workbook_works_too(ok, counts):
    table = TABLE.assign(story=TABLE.story.str[1:])  # pandas would write formulas
    table.to_excel("cases.xlsx", index=False)
    ok(START.replace("cases.csv", "cases.xlsx"))
    ok("ask cases.iwal 5 --output batch.xlsx")
    sheet = pd.read_excel("batch.xlsx", dtype=object)
    assert list(sheet) == ["id", *TABLE, "label"]
    rows = table.set_index("case").loc[sheet.id]
    for name in ("age", "zip", "story"):
        assert sheet[name].map(str).tolist() == rows[name].map(str).tolist()
    sheet.assign(label="yes").to_excel("batch.xlsx")
    ok("tell cases.iwal batch.xlsx")
    assert counts() == [5, 0]


def test_corrections_and_bad_sheets(ok, refused, counts):
    ok(START)
    ok(ASK)
    fill()
    ok(START.replace("cases.iwal", "other.iwal").replace("--seed 0", "--seed 1"))
    assert "another job's sheet" in refused("tell other.iwal batch.csv")
    assert "10 new labels" in ok("tell other.iwal batch.csv --held --random")
    ok(TELL)
    sheet = read("batch.csv")[["id", "label"]]
    sheet.loc[1, "label"] = changed = "yes" if sheet.label[1] == "None" else "None"
    sheet.to_csv("batch.csv", index=False)
    assert f"\n  line 3: id {sheet.id[1][1:]!r}: it has the label" in refused(TELL)
    assert "pass --correct" in refused(TELL)
    assert "0 new labels and corrected 1" in ok(f"{TELL} --correct")
    assert exported(ok, "labels")[sheet.id[1][1:]] == changed
    sheet.to_csv("batch.csv", index=False, sep=":", header=["key", "answer"])
    assert "--separator" in refused(TELL)
    ok(f"{TELL} --separator : --id key --label answer")
    assert counts() == [10, 0]


@pytest.mark.parametrize("name", ["label", "Label ", "label_", "true label"])
def test_a_column_of_labels_is_no_feature_and_stays_off_the_sheet(name, ok, counts):
    labels = TRUTH.where(np.arange(N) < 40).to_numpy()
    TABLE.assign(**{name: labels}).to_csv("cases.csv", index=False)
    out = ok(START)
    assert "which looks like labels" in out
    assert "Stumps on 'age', 'job', 'zip', 'day'\n" in out
    ok(ASK)
    assert list(fill()) == ["id", *TABLE, "label"]
    ok(f"tell cases.iwal cases.csv --held --label '{name}'")
    assert exported(ok, "labels").to_dict() == TRUTH[:40].to_dict()
    ok(f"{START} --job held.iwal --label '{name}'")
    assert counts("held.iwal") == [40, 0]
    ok(f"{START} --job kept.iwal --keep '{name}'")
    ok("ask kept.iwal 10 --output kept.csv")
    assert len(fill("kept.csv").columns) == len(TABLE.columns) + 3
    ok("tell kept.iwal kept.csv")
    assert counts("kept.iwal") == [10, 0]


def test_a_job_follows_its_table(ok, refused, counts, folder, monkeypatch):
    ok(START)
    ok(ASK)
    fill()
    monkeypatch.chdir(folder.parent)
    folder.rename("moved")
    ok("tell moved/cases.iwal moved/batch.csv")
    os.rename("moved/cases.csv", "away.csv")
    assert "table is missing" in refused("status moved/cases.iwal")
    ok("update moved/cases.iwal away.csv --tolerance 0.05")
    TABLE.iloc[:, ::-1].to_csv("away.csv", index=False, sep=";")  # the same table
    os.mkdir("far")
    os.rename("moved", "far/off")
    assert counts("far/off/cases.iwal") == [10, 0]
    assert "the aim is 0.05" in ok("status far/off/cases.iwal")


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table[::-1],
        lambda table: table.assign(age=table.age + 0.5, job=table.job.str.upper()),
        lambda table: pd.concat([table[:3].assign(case=["a", "b", "c"]), table[50:]]),
    ],
)
def test_a_changed_table_is_refused_until_the_job_is_updated(change, ok, refused, report):
    ok(f"{START} --tolerance 0.05")
    ok("ask cases.iwal 30 --output batch.csv")
    fill()
    ok(TELL)
    labels, table = exported(ok, "labels").to_dict(), change(TABLE)
    table.to_csv("cases.csv", index=False)
    for line in (ASK, TELL, "status cases.iwal"):
        assert "has changed" in (message := refused(line))
        assert "iwal-exact update cases.iwal" in message
    if (table.age % 1).any():  # a mass edit looks like another table under the same ids
        assert "pass --same-ids" in refused("update cases.iwal")
        ok("update cases.iwal --same-ids")
    ok("update cases.iwal")
    assert exported(ok, "labels").to_dict() == labels
    assert report("status", "cases.iwal")["rows"] == len(table)
    ok("ask cases.iwal 5 --output batch.csv --overwrite")
    assert set(read("batch.csv").job) <= {"cook", "vet", ""}
    table.drop(columns="age").to_csv("cases.csv", index=False)
    assert "lacks the job's column 'age'" in refused("update cases.iwal")


def test_an_edit_that_looks_like_new_numbers_needs_the_users_word(ok, refused):
    ok(START)
    ok(ASK)
    fill()
    ok(TELL)
    labels = exported(ok, "labels").to_dict()
    TABLE.assign(age=TABLE.age + 1).to_csv("cases.csv", index=False)
    assert "--same-ids" in refused("update cases.iwal")
    ok("update cases.iwal --same-ids")
    assert exported(ok, "labels").to_dict() == labels


def test_truth_values_reach_a_database_as_such(ok):
    table = pd.DataFrame({"old": TABLE.age > 45, "label": (TABLE.age > 45).astype(int)})
    table.to_csv("cases.csv", index=False)
    ok("start cases.csv --job cases.iwal --classes 0 1 --label label")
    assert evaluated(ok, table) == table.label.tolist()


def test_without_ids_labels_follow_their_cells(ok, refused):
    ok(START.replace("--id case", "--ignore case"))
    ok(ASK)
    sheet = read("batch.csv")
    sheet.assign(label=TRUTH[sheet.case.str[1:]].to_numpy()).to_csv("batch.csv", index=False)
    table = TABLE[::-1].drop(int(sheet.id[0]))
    table.to_csv("cases.csv", index=False)
    assert "199 rows, not 200" in refused("status cases.iwal")
    ok("update cases.iwal")
    assert "passed over 1 label" in ok(TELL)  # the sheet has the old numbers
    labels = exported(ok, "labels")
    assert labels.tolist() == TRUTH[table.case.iloc[labels.index.astype(int)]].tolist()
    assert len(labels) == 9
    assert "1 label that this job has not been told" in refused(ASK)


@pytest.mark.parametrize("updated", [False, True])
def test_a_sheet_outlives_edits_to_the_table(updated, ok, refused):
    table = TABLE.assign(case="c" + TABLE.case)
    table.to_csv("cases.csv", index=False)
    ok(START)
    ok(ASK)
    fill(truth=TRUTH.add_prefix("c"))
    sheet = read("batch.csv")
    table["story"] = table.story.str.replace("=", "closed: ")
    table.loc[table.case == sheet.id[0], "age"] += updated
    table.to_csv("cases.csv", index=False)
    if updated:
        ok("update cases.iwal")
    for names, count in (["id", "case"], 3), (["age"], 10):
        apart = sheet.assign(**{name: sheet[name][::-1].to_numpy() for name in names})
        apart[:count].to_csv("apart.csv", index=False)
        assert "sorted in part" in refused("tell cases.iwal apart.csv")
    assert "Took 10 new labels" in ok(TELL)
    assert exported(ok, "labels").to_dict() == sheet.set_index("id").label.to_dict()


@pytest.mark.parametrize("classes", ["", "--classes None yes"])
def test_a_table_of_answers(classes, ok, report):
    wrong = np.where(TRUTH == "yes", "None", "yes")
    answers = pd.DataFrame({"id": TABLE.case, "label": TRUTH.to_numpy()})
    for name, share in {"small": 0.4, "large": 0.02}.items():
        answers[name] = np.where(np.random.default_rng(1).random(N) < share, wrong, TRUTH)
    answers.to_csv("cases.csv", index=False)
    out = ok(f"start cases.csv --job cases.iwal --models {classes} --tolerance 0.05 --seed 0")
    assert "Models: 'small', 'large'\n" in out
    for _ in itertools.takewhile(lambda _: "no rows" not in ok(ASK), range(9)):
        fill()
        ok(TELL)
    status = report("status", "cases.iwal")
    assert (status["certified"], status["rule"]) == (True, "candidate 1 (large)")
    assert exported(ok, "predictions").tolist() == answers.large.tolist()


def test_a_column_of_questions_is_not_blamed_as_a_model(ok, refused):
    answers = pd.DataFrame({"question": "Is " + TABLE.case, "a": TRUTH.array, "b": TRUTH.array})
    answers.to_csv("cases.csv", index=False)
    assert "--ignore it" in refused("start cases.csv --job cases.iwal --models")
    assert "Models: 'a', 'b'" in ok("start cases.csv --job cases.iwal --models --ignore question")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--id age", r"both have the id"),
        ("--id name", "is not a column"),
        ("--classes no,yes", "with spaces between"),
        ("--classes 1 01", "could not tell apart"),
        ("--tolerance 5", "0.01"),
        ("--models --depth 2", "--depth has no use"),
        ("--label job", "line 2: id '0000': unknown label"),
        ("--job absent/cases.iwal", "cannot be written"),
    ],
)
def test_a_bad_start_leaves_no_job(options, message, refused):
    assert message in refused(f"{START} {options}")
    assert os.listdir() == ["cases.csv"]


def test_what_is_not_a_new_job_or_has_no_rule(ok, refused):
    ok(START)
    assert "already exists" in refused(START)
    assert "already exists" in refused(f"{START} --job cases.csv")
    assert "no labels yet" in refused("export cases.iwal --as sql")
    assert ok("export cases.iwal --as labels") == "id,label\r\n"
    new_pool().save("python.iwal")
    assert "saved from Python" in refused("status python.iwal")
    assert "not an iwal-exact checkpoint" in refused("tell cases.csv cases.iwal")


def test_rows_that_cannot_be_judged_are_discarded(ok, refused, report):
    ok(f"{START} --tolerance 0.05")
    ok(ASK)
    labels = ["cannot tell", "blurred", "NA", "", *["yes"] * 6]
    read("batch.csv").assign(label=labels).to_csv("batch.csv", index=False)
    assert "'cannot tell'" in refused(TELL)
    assert "6 labels, 2 pending, 2 discarded" in ok(f"{TELL} --discard Blurred")
    assert "6 labels, 0 pending, 4 discarded" in ok(f"{TELL} --discard blurred --discard")
    status = report("status", "cases.iwal")
    assert (status["discarded"], "worst case" in status["verdict"]) == (4, True)


def test_a_word_for_missing_means_the_same_everywhere(ok, counts):
    truth = [f"w{row}" for row in range(N)]
    table = pd.DataFrame({"a": truth, "b": truth, "gold": "NA"})
    table.loc[:4, "gold"] = truth[:5]
    table.loc[5, "gold"] = "-999"
    table.loc[::9, "a"] = "NA"
    table.loc[::4, "b"] = table.b.str.replace("w", "x")
    table.to_csv("cases.csv", index=False)
    out = ok("start cases.csv --job cases.iwal --models --label gold --missing=-999")
    assert "read 'na' as no answer" in out
    assert counts() == [5, 0]
    ok(ASK)
    assert list(read("batch.csv")) == ["id", "label"]
    read("batch.csv").assign(label=["NA", "-999"] * 5).to_csv("batch.csv", index=False)
    assert "Took 0 new labels" in ok(TELL)
    assert "Took 5 new labels" in ok(f"{TELL} --not-missing NA")
    ok("ask cases.iwal --pending --show-answers --output shown.csv")
    assert list(read("shown.csv")) == ["id", "a", "b", "label"]


def test_a_job_remembers_its_worksheet(ok, refused, report):
    def save(**sheets):
        with pd.ExcelWriter("cases.xlsx") as book:
            for title, rows in sheets.items():
                TABLE.drop(columns="story")[:rows].to_excel(book, sheet_name=title, index=False)

    start = START.replace("cases.csv", "cases.xlsx")
    save(old=50, new=60)
    assert "--worksheet" in refused(start)
    ok(f"{start} --worksheet new")
    assert report("status", "cases.iwal")["rows"] == 60
    save(renamed=60)
    assert report("status", "cases.iwal")["rows"] == 60


def test_a_verdict_claims_only_what_is_proven(ok, report):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((600, 12))).add_prefix("x").assign(y=rng.integers(0, 2, 600))
    table.to_csv("cases.csv", index=False)
    start = "start cases.csv --classes 0 1 --label y --tolerance 0.01"
    ok(f"{start} --job easy.iwal --depth 1")
    verdict = report("status", "easy.iwal")["verdict"]
    assert "no rule of the class Trees(depth=1)" in verdict
    assert "against the labels given" in verdict
    ok(f"{start} --job hard.iwal --depth 6 --time-limit 0.001")
    status = report("status", "hard.iwal")
    assert (status["certified"], status["verdict"][:11]) == (False, "Not proven.")


@pytest.mark.parametrize("sheet", ["csv-out.csv", "xlsx-out.xlsx", "models-out.csv"])
def test_a_job_of_the_last_release_opens_and_takes_the_sheet_that_is_out(sheet, ok, counts):
    shutil.copytree(Path(__file__).with_name("8ff3b70"), ".", dirs_exist_ok=True)
    job = f"{sheet.partition('-')[0]}.iwal"
    assert counts(job) == [10, 4]
    assert "Took 4 new labels" in ok(f"tell {job} {sheet}")
    labels = read(io.StringIO(ok(f"export {job} --as labels"))).set_index("id").label
    truth = read("truth.csv").set_index("case").label
    assert (len(labels), labels.to_dict()) == (14, truth[labels.index].to_dict())
    ok(f"ask {job} 3 --output {sheet}")


def test_a_workbook_that_release_8ff3b70_misread_loses_no_label(ok, refused, report):
    # That release took 1.125 for 1125, and merged cells for blanks. Four of the rows are out.
    shutil.copytree(Path(__file__).with_name("misread"), ".", dirs_exist_ok=True)
    assert "misread it" in refused("status ids.iwal")
    ok("update ids.iwal --same-ids")
    ok("tell ids.iwal ids.csv")
    Path("labels.csv").write_text(ok("export ids.iwal --as labels"))
    ok("start cases.xlsx --job cases.iwal --classes no yes --id case")
    ok("tell cases.iwal labels.csv --held")
    assert exported(ok, "labels").to_dict() == read("ids.csv").set_index("id").label.to_dict()
    assert 1 < float(report("status", "cases.iwal")["rule"].split()[3]) < 11


@pytest.mark.parametrize("change", [{}, {"job": TABLE.job + " "}, {"day": TABLE.day}])
def test_a_table_may_be_saved_again_but_not_changed(change, ok, refused, report):
    table = TABLE.drop(columns="day").assign(**change)
    table.to_csv("cases.csv", index=False, sep=";")
    ok(f"{START} --tolerance 0.1")
    ok(ASK)
    fill()
    ok(TELL)
    first = report("status", "cases.iwal")
    table.to_csv("cases.csv", index=False)
    assert report("status", "cases.iwal") == first
    table.assign(zip="10001").to_csv("cases.csv", index=False, sep=";")
    assert "has changed" in refused("status cases.iwal")


def test_new_options_hold_for_the_same_file(ok):
    TABLE.drop(columns="day").to_csv("cases.csv", index=False)
    ok(START)
    assert "carried over" in ok("update cases.iwal --missing vet")
    ok("status cases.iwal")
