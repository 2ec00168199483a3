"""What releases 2aa4d25 and 8ff3b70 stored opens whole, and goes on as it would have there."""

import json
import pickle
import shutil

import pytest

from iwal_exact import ActiveLearner
from tests.fixtures import FIXTURES
from tests.released import CLASSES, LABELS, NUMBERS, TABLE, VOTES, advance
from tests.stream.released import ROWS, as_text, outcome

pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")


@pytest.fixture(params=["2aa4d25", "8ff3b70"])
def folder(request):
    return FIXTURES / request.param


@pytest.fixture
def outcomes(folder):
    return json.loads((folder / "outcomes.json").read_text())


def unpickled(folder, name):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ROWS)
def test_a_job_resumes_with_the_same_queries(folder, outcomes, name, tmp_path):
    for suffix in (".iwal", ".iwal.journal"):
        shutil.copy(folder / (name + suffix), tmp_path)
    path, (halfway, end) = tmp_path / f"{name}.iwal", outcomes["jobs"][name]
    ActiveLearner.load(path).save(path)  # today's format keeps the job's own coins
    learner = ActiveLearner.load(path)
    assert outcome(learner) == halfway
    assert outcome(advance(learner, ROWS[name], 90), 0) == end
    learner.budget = learner.budget  # an entry, which takes the last imputed rows with it
    assert outcome(ActiveLearner.load(path)) == outcome(learner)
    assert path.read_bytes().startswith(b"iwal-exact checkpoint 8 ")


@pytest.mark.parametrize("name", ROWS)
def test_a_pickled_learner_goes_on_with_the_same_queries(folder, outcomes, name):
    learner = pickle.loads(unpickled(folder, "learners")[name])
    learner = pickle.loads(pickle.dumps(learner))
    halfway, end = outcomes["jobs"][name]
    assert outcome(learner) == halfway
    assert outcome(advance(learner, ROWS[name], 90), 0) == end


def test_pickled_hypotheses_predict_as_they_did(folder, outcomes):
    rows = {**ROWS, "candidates": VOTES, "cp-sat": NUMBERS, "always": NUMBERS, "custom": NUMBERS}
    stored = unpickled(folder, "hypotheses")
    found = {name: str(h.predict(rows.get(name, TABLE)).tolist()) for name, h in stored.items()}
    assert found == outcomes["hypotheses"]


def test_pickled_estimators_predict_and_go_on(folder, outcomes):
    stored = unpickled(folder, "estimators")
    assert {name: e.predict(TABLE).tolist() for name, e in stored.items()} == outcomes["estimators"]
    assert stored["active"].partial_fit(TABLE[40:50], LABELS[40:50], CLASSES).learner_.n_seen == 50


def test_pickled_results_hold_what_they_did(folder, outcomes):
    for stored, (name, facts) in zip(
        unpickled(folder, "results"), outcomes["results"], strict=True
    ):
        assert type(stored).__name__ == name
        assert {field: as_text(getattr(stored, field)) for field in facts} == facts
        assert str(stored)
        assert repr(stored)
