"""Models that may give no answer, and true labels that no model gave."""

import pickle
import shutil

import numpy as np
import pytest

from hypothesis_classes import Candidates
from iwal_exact import ActiveCover, ActiveLearner, CheckpointError, OracularCAL, Passive
from tests.fixtures import FIXTURES
from tests.streams import state

H = Candidates(2, ["Paris", "Rome"], open_ended=True)
X = [["Paris", "Rome"], ["Rome", None]] * 4
Y = ["Oslo", "Rome", "Bern", "Paris", "Kyiv", "Lima", "Rome", "Riga"]


def labelled(path, y=Y, costs=None):
    """The job in the format-5 fixture. Its labels come by every way there is."""
    learner = ActiveLearner(H, Passive(), seed=0, costs=costs)
    learner.run(X[:2], y[:2])
    learner.save(path, journal=True)
    learner.run(X[2:4], np.array(y[2:4]))
    learner.run(X[4:5], lambda row: y[4])
    for row in range(5, 8):
        learner.ask(X[row], id=row)
    learner.tell(8, y[7])
    learner.tell_many({6: y[6], 5: y[5]}, by_id=True)
    return learner


@pytest.mark.parametrize("costs", [None, {("Paris", "Rome"): 3}])
def test_the_text_of_each_label_is_kept(tmp_path, costs):
    learner = labelled(tmp_path / "job", costs=costs)
    learner.save(tmp_path / "copy")
    copies = [ActiveLearner.load(tmp_path / name) for name in ("job", "copy")]
    for each in (learner, *copies, pickle.loads(pickle.dumps(learner))):
        assert each.sample.y.tolist() == each.sample.to_frame()["label"].tolist() == Y


@pytest.mark.parametrize("labels", [[" paris", "Oslo"], [" paris", "Oslo"].__getitem__])
def test_a_respelt_answer_is_that_answer(labels):
    learner = ActiveLearner(H, Passive())
    learner.run(X[:2], labels)
    assert learner.sample.y.tolist() == ["Paris", "Oslo"]


def test_labels_in_another_format_than_the_answers_are_refused():
    learner = ActiveLearner(H, Passive())
    with pytest.raises(ValueError, match="none of the 24 labels"):
        learner.run(X * 3, [0, 1] * 12)
    assert learner.n_seen == 0


def test_another_text_is_another_label(tmp_path):
    labelled(tmp_path / "job")
    labelled(tmp_path / "same").save(tmp_path / "job")
    with pytest.raises(CheckpointError, match="holds 1 label "):
        labelled(tmp_path / "other", ["Doha", *Y[1:]]).save(tmp_path / "job")


def test_format_5_still_opens(tmp_path):
    for suffix in (".iwal", ".iwal.journal"):
        shutil.copy(FIXTURES / f"format-5-stream{suffix}", tmp_path)
    loaded = ActiveLearner.load(tmp_path / "format-5-stream.iwal")
    assert (loaded.sample.y.tolist(), loaded.sample.id.tolist()) == (Y, [None] * 5 + [5, 6, 7])
    assert state(loaded)["hypothesis"] == labelled(tmp_path / "job").hypothesis


@pytest.mark.parametrize("rule", [OracularCAL(0.01), ActiveCover(0.01)])
@pytest.mark.parametrize("kind", ["blanks", "open_ended"])
def test_no_answer_is_never_imputed(rule, kind):
    rng = np.random.default_rng(0)
    y = rng.choice(["a", "b"], 400).astype(object)
    silent = (np.arange(400) >= 40) & (rng.random(400) < 0.6)
    votes = np.c_[np.where(silent, None, y), np.where(rng.random(400) < 0.25, "c", y)]
    learner = ActiveLearner(Candidates(2, ["a", "b", "c"], **{kind: True}), rule, seed=0)
    learner.run(votes, y)
    assert learner.sample.imputed.any()
    assert set(learner.sample.y) <= {"a", "b", "c"}
    assert learner.hypothesis.index == 1
