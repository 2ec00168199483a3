"""A proof goes on across kills and restarts. ``python -m`` of this module writes a fixture."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from hypothesis_classes import Candidates, Grid, Stumps
from iwal_exact import ActiveLearner, CheckpointError, Guided
from iwal_exact._stream.guided import betting
from tests.fixtures import FIXTURES
from tests.stream.guided.sources import CLASSES, STUMPS, cut_at, rows, standing

X, Y = rows(4000)
MEMBER = STUMPS.minimize(X, cut_at(0.75)(X)).hypothesis


def new_learner(model=None, tolerance=0.03):
    learner = ActiveLearner(STUMPS, Guided(0.15), seed=0, confidence=0.9)
    learner.prove(tolerance, model)
    return learner


def go_on(learner, stop):
    """Each label comes five rows late."""
    for row in range(learner.n_seen, stop):
        learner.ask(X[row])
        learner.tell_many({k: Y[k - 1] for k in learner.pending if k <= row - 4})


@pytest.mark.parametrize("model", [None, MEMBER, cut_at(0.5)], ids=["own", "member", "function"])
def test_kills_change_nothing(model, tmp_path):
    path = tmp_path / "job"
    steady, killed = new_learner(model), new_learner(model)
    killed.save(path, journal=True)
    for stop in range(47, 520, 47):
        go_on(steady, stop)
        go_on(killed, stop)
        killed = ActiveLearner.load(path, model=model if model is not MEMBER else None)
        # Another row may come in the place of one that is lost, so a bet loses none.
        assert killed.n_seen == stop or not steady._stream.record.epochs[-1].stake
        go_on(killed, stop)
        assert standing(killed) == standing(steady)
        if stop % 3 == 0:
            killed.save(path if stop % 2 else tmp_path / "copy")
    assert steady._stream.record.epochs == killed._stream.record.epochs
    assert steady.refuted if model is MEMBER else steady.proven_tolerance < 0.1


def test_a_failed_label_and_a_pickle_change_nothing():
    steady, broken = new_learner(), new_learner()
    steady.run(X, Y)
    calls = []

    def label(row, start):
        calls.append(row)
        if len(calls) % 25 == 0:
            raise ConnectionError
        return Y[start + row]

    while not broken.certified:
        start = broken.n_seen
        try:
            broken.run(X[start:], lambda row, start=start: label(row, start))
        except ConnectionError:
            broken = pickle.loads(pickle.dumps(broken))
    assert len(calls) > 50
    assert standing(broken) == standing(steady)


def test_the_callers_own_code_is_asked_for_again(tmp_path):
    path = tmp_path / "job"
    rule = Guided(0.15, LogisticRegression())
    learner = ActiveLearner(STUMPS, rule, seed=0)
    learner.prove(0.01, cut_at(0.5))
    learner.run(X[:300], Y[:300])
    learner.save(path)
    with pytest.raises(CheckpointError, match="pass it again"):
        ActiveLearner.load(path)
    with pytest.raises(CheckpointError, match="model is not"):
        ActiveLearner.load(path, rule=rule, model=cut_at(0.6))
    loaded = ActiveLearner.load(path, rule=rule)
    with pytest.raises(ValueError, match="model="):
        loaded.ask(X[300])
    loaded.prove(0.01, cut_at(0.5))
    for each in learner, loaded:
        each.run(X[300:500], Y[300:500])
    assert standing(loaded) == standing(learner)


def test_a_model_that_reads_other_columns_is_known_by_its_fingerprint(tmp_path):
    path = tmp_path / "job"
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    model, other = (LogisticRegression().fit(table[:n], Y[:n]) for n in (100, 10))
    learner = ActiveLearner(Stumps(Grid({"b": [0.5]}), CLASSES), Guided(0.15), seed=0)
    learner.prove(0.02, model)
    learner.run(table[100:400], Y[100:400])
    learner.save(path)
    with pytest.raises(CheckpointError, match="model is not"):
        ActiveLearner.load(path, model=other)
    loaded = ActiveLearner.load(path, model=pickle.loads(pickle.dumps(model)))
    loaded.prove(0.02, model)
    for each in learner, loaded:
        each.run(table[400:600], Y[400:600])
    assert standing(loaded) == standing(learner)
    ActiveLearner.load(path, model=other, verify=False).save(path, overwrite=True)
    assert ActiveLearner.load(path)._stream.record.aim != learner._stream.record.aim


def test_a_proof_after_another_rule_has_the_same_guide_before_and_after_a_restart():
    learner = ActiveLearner(STUMPS, seed=0)
    learner.run(X[:300], Y[:300])
    learner.prove(0.03)
    restarted = pickle.loads(pickle.dumps(learner))
    for each in learner, restarted:
        each.run(X[300:700], Y[300:700])
    assert standing(restarted) == standing(learner)


def test_a_listed_model_and_a_late_start_are_journalled(tmp_path):
    votes = np.column_stack([cut_at(t)(X) for t in (0.5, 0.8, 0.3)])
    learner = ActiveLearner(Candidates(3, CLASSES), seed=0)
    learner.save(tmp_path / "job", journal=True)
    learner.run(votes[:50], Y[:50])
    learner.prove(0.05, 1)
    loaded = ActiveLearner.load(tmp_path / "job")
    loaded.run(votes[50:], Y[50:])
    assert loaded.refuted
    assert ActiveLearner.load(tmp_path / "job").refuted


def test_disorder_outlasts_a_restart(tmp_path):
    learner = new_learner(tolerance=0.1)
    learner.save(tmp_path / "job", journal=True)
    order = np.r_[:3000, 3000 + np.argsort(X[3000:, 0])]
    learner.budget = 150
    with pytest.warns(UserWarning, match="random order"):
        learner.run(X[order], Y[order])
    assert learner._steering.proof.is_won
    assert not ActiveLearner.load(tmp_path / "job").certified


def test_a_damaged_journal_keeps_the_labels_and_starts_the_proof_again(tmp_path):
    path, journal = tmp_path / "job", tmp_path / "job.journal"
    learner = new_learner(tolerance=0.1)
    learner.save(path, journal=True)
    learner.run(X, Y)
    lines = journal.read_bytes().splitlines(keepends=True)
    lines[-3] = b"0" + lines[-3]
    journal.write_bytes(b"".join(lines))
    with pytest.warns(UserWarning, match="lacks some entries"):
        loaded = ActiveLearner.load(path, verify=False)
    assert (learner.certified, loaded.certified) == (True, False)
    assert loaded.n_labels >= learner.n_labels - 1
    loaded.run(X[loaded.n_seen :], Y[loaded.n_seen :])
    assert ActiveLearner.load(path).certified


def test_an_epoch_that_would_now_be_planned_otherwise_ends_there(tmp_path, monkeypatch):
    learner = new_learner(tolerance=0.015)
    go_on(learner, 300)
    learner.save(tmp_path / "job", journal=True)
    last = learner._stream.record.epochs[-1]
    assert last.stake
    assert last.stop > 300
    monkeypatch.setattr(betting, "_MOST_STAKE", last.stake / 2)
    go_on(ActiveLearner.load(tmp_path / "job"), 302)
    epochs = ActiveLearner.load(tmp_path / "job")._stream.record.epochs
    assert [(e.stop == 300, e.stake) for e in epochs[-2:]] == [
        (True, last.stake),
        (False, last.stake / 2),
    ]


def facts(learner):
    counts = [learner.n_seen, learner.n_labels, list(learner.pending), learner.confidence]
    return [*counts, round(learner.proven_tolerance, 4), str(learner.hypothesis)]


@pytest.mark.parametrize("name", ["own", "model"])
def test_a_half_proven_stream_of_format_7_opens_whole(name, tmp_path):
    for file in FIXTURES.glob(f"format-7-{name}.iwal*"):
        shutil.copy(file, tmp_path)
    pickled = pickle.loads((FIXTURES / f"format-7-{name}.pickle").read_bytes())
    expected = json.loads((FIXTURES / f"format-7-{name}.json").read_text())
    for learner in ActiveLearner.load(tmp_path / f"format-7-{name}.iwal"), pickled:
        assert facts(learner) == expected
        assert not learner.certified
        assert learner.proven_tolerance < 0.2
        learner.tell_many({k: Y[k - 1] for k in learner.pending})
        learner.run(X[learner.n_seen :], Y[learner.n_seen :])
        assert learner.certified


def test_a_stream_of_format_8_opens_whole():
    learner = ActiveLearner.load(FIXTURES / "format-8-stream.iwal", model=cut_at(0.5))
    assert facts(learner) == json.loads((FIXTURES / "format-8-stream.json").read_text())
    assert len(learner._stream.record.aim.fingerprint) == 64
    learner.tell_many({k: Y[k - 1] for k in learner.pending})
    learner.run(X[learner.n_seen :], Y[learner.n_seen :])
    assert learner.certified


if __name__ == "__main__":
    path = Path(sys.argv[1], "format-8-stream.iwal")
    learner = new_learner(cut_at(0.5), 0.02)
    go_on(learner, 330)
    learner.save(path)
    path.with_suffix(".json").write_text(json.dumps(facts(learner)))
