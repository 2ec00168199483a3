"""What release 2aa4d25 stored opens whole, and goes on as it would have there."""

import json
import pickle
import shutil

import pytest

from iwal_exact import ActiveLearner
from tests.fixtures import FIXTURES
from tests.released import CLASSES, LABELS, NUMBERS, TABLE, VOTES, advance
from tests.stream.released import ROWS, as_text, outcome

FOLDER = FIXTURES / "2aa4d25"
OUTCOMES = json.loads((FOLDER / "outcomes.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ROWS)
def test_a_job_resumes_with_the_same_queries(name, tmp_path):
    for suffix in (".iwal", ".iwal.journal"):
        shutil.copy(FOLDER / (name + suffix), tmp_path)
    path, (halfway, end) = tmp_path / f"{name}.iwal", OUTCOMES["jobs"][name]
    learner = ActiveLearner.load(path)
    assert outcome(learner) == halfway
    assert outcome(advance(learner, ROWS[name], 90), 0) == end
    learner.budget = learner.budget  # an entry, which takes the last imputed rows with it
    assert outcome(ActiveLearner.load(path)) == outcome(learner)
    assert path.read_bytes().startswith(b"iwal-exact checkpoint 5 ")


@pytest.mark.parametrize("name", ROWS)
def test_a_pickled_learner_goes_on_with_the_same_queries(name):
    learner, (halfway, end) = pickle.loads(unpickled("learners")[name]), OUTCOMES["jobs"][name]
    assert outcome(learner) == halfway
    assert outcome(advance(learner, ROWS[name], 90), 0) == end


def test_pickled_hypotheses_predict_as_they_did():
    rows = {**ROWS, "candidates": VOTES, "cp-sat": NUMBERS, "always": NUMBERS, "custom": NUMBERS}
    stored = unpickled("hypotheses")
    found = {name: str(h.predict(rows.get(name, TABLE)).tolist()) for name, h in stored.items()}
    assert found == OUTCOMES["hypotheses"]


def test_pickled_estimators_predict_and_go_on():
    stored = unpickled("estimators")
    assert {name: e.predict(TABLE).tolist() for name, e in stored.items()} == OUTCOMES["estimators"]
    assert stored["active"].partial_fit(TABLE[40:50], LABELS[40:50], CLASSES).learner_.n_seen == 50


def test_pickled_results_hold_what_they_did():
    for stored, (name, facts) in zip(unpickled("results"), OUTCOMES["results"], strict=True):
        assert type(stored).__name__ == name
        assert {field: as_text(getattr(stored, field)) for field in facts} == facts
        assert str(stored)
        assert repr(stored)
