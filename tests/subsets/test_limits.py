"""A time limit holds wherever it falls, and a hopeless model is refused before it is built."""

import contextlib
import itertools
import threading

import numpy as np
import pytest

from examples.new_formulation import Checklists
from hypothesis_classes import Boxes, ClassTooLargeError, Grid, RuleLists, Scorecards, UnprovenError
from hypothesis_classes._engine import portfolio, question
from hypothesis_classes._subsets import base
from hypothesis_classes.cpsat import TreeFormulation, _formulation, _model

BITS = Grid([[0]] * 3)
X, Y = list(itertools.product((0, 1), repeat=3)), [0, 1, 1, 0, 1, 1, 0, 0]
WEIGHTS = [3, 1, 4, 1, 5, 9, 2, 6]


@pytest.fixture
def ticking(monkeypatch):
    """A clock on which each look takes a second."""
    ticks = itertools.count()
    monkeypatch.setattr(question, "running_time", lambda: next(ticks))
    monkeypatch.setattr(_model, "_GRACE_SECONDS", 10**6)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {"solver": "cp-sat"}) for kind in (Boxes, RuleLists, Scorecards)),
        (Scorecards, {"solver": "search"}),
        (TreeFormulation, {}),
        (Checklists, {}),
    ],
)
def test_a_deadline_at_any_point_gives_the_optimum_or_true_bounds(kind, options, ticking):
    expected, stops = kind(BITS, [0, 1], **options).minimize(X, Y, WEIGHTS), []
    for limit in sorted({int(1.3**power) for power in range(40)}):
        try:
            solution = kind(BITS, [0, 1], time_limit=limit, **options).minimize(X, Y, WEIGHTS)
            break
        except UnprovenError as error:
            stops.append(error)
    assert stops
    assert solution == expected
    for stop in stops:
        assert stop.lower_bound <= expected.loss
        assert stop.best is None or stop.loss == np.dot(stop.best.predict(X) != Y, WEIGHTS)


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda H: H.minimize(X, Y), UnprovenError),
        (list, UnprovenError),
        (lambda H: H.size, ClassTooLargeError),
    ],
)
def test_the_limit_stops_a_callers_own_loop(use, error, ticking):
    made = []

    class Long(Checklists):
        def variables(self, model):
            made.extend(model.new_bool_var("") for _ in range(1000))
            return super().variables(model)

    with pytest.raises(error, match="time limit"):
        use(Long(BITS, [0, 1], time_limit=50))
    assert 0 < len(made) <= 50


def test_a_model_left_unfinished_is_never_solved(ticking):
    class Careless(Checklists):
        def predicts(self, model, variables, passed, label):
            with contextlib.suppress(Exception):
                for _ in range(1000):
                    model.add(variables["count"] >= 1)
            return True

    with pytest.raises(UnprovenError):
        Careless(BITS, [0, 1], time_limit=500).minimize(X[:1], Y[:1])


def test_a_solver_that_ignores_its_limit_is_not_awaited(monkeypatch):
    released, returned = threading.Event(), threading.Event()

    def stuck(*_):
        released.wait(20)
        returned.set()

    monkeypatch.setattr(_model.cp_model.CpSolver, "solve", stuck)
    with pytest.raises(UnprovenError, match="time limit"):
        Boxes(BITS, [0, 1], solver="cp-sat", time_limit=0.2).minimize(X, Y)
    assert not returned.is_set()
    released.set()
    for thread in threading.enumerate():
        if thread.name.startswith("cp-sat"):
            thread.join()


@pytest.mark.parametrize("kind", [Boxes, RuleLists, Scorecards, TreeFormulation])
def test_a_hopeless_class_is_refused_when_it_is_made(kind, monkeypatch):
    grid = Grid([range(100_000)])
    monkeypatch.setattr(_formulation, "_MOST_PARTS", 300_000)
    with pytest.raises(ClassTooLargeError, match=r"100,000 tests.*fewer bins"):
        kind(grid, [0, 1], time_limit=1)
    assert Boxes(grid, [0, 1], 1).minimize([[5], [9]], [0, 1]).loss == 0  # needs no model


@pytest.mark.parametrize("kind", [Boxes, RuleLists, Scorecards, TreeFormulation])
def test_the_stated_size_of_a_model_is_near_its_real_size(kind):
    H = kind(Grid([range(200)]), [0, 1])
    proto = _model.Model(H, question.Deadline(None)).model.proto
    parts = H._parts_per_test * len(H.grid)
    assert parts == pytest.approx(len(proto.variables) + len(proto.constraints), 0.1)


def test_too_many_rows_for_a_model_are_refused_or_left_to_the_search(monkeypatch):
    grid, rows = Grid([range(500)]), np.arange(500)[:, None]
    monkeypatch.setenv("IWAL_EXACT_MEMORY_GB", "0.001")
    H = Boxes(grid, [0, 1], 1, solver="cp-sat")
    with pytest.raises(ClassTooLargeError, match=r"CP-SAT model.*rows"):
        H.minimize(rows, rows[:, 0] > 70)
    monkeypatch.setattr(base.SearchPlan, "sweep_seconds", 100)
    monkeypatch.setattr(portfolio, "_FIRST_TRY_SECONDS", 0)
    assert Boxes(grid, [0, 1], 1).minimize(rows, rows[:, 0] > 70).loss == 0
