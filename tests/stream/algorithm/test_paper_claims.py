"""Quick versions of the paper's claims, each also run with a fault planted in the learner."""

import numpy as np
import pytest

from examples.claims import guarantees, many_classes, unbiased
from examples.claims.common import Options, standing
from iwal_exact import IWAL
from iwal_exact._stream.algorithm.rules import rule_constants
from iwal_exact._stream.algorithm.step import UNIT
from iwal_exact._stream.algorithm.stream import Stream
from iwal_exact._stream.run import LabelSource


@pytest.fixture
def options(tmp_path):
    return Options(full=False, workers=1, output=tmp_path)


def plant(monkeypatch, owner, name, change):
    """Pass what a method returns through `change`."""
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: change(real(*arguments)))


def test_weighted_estimates_are_unbiased(options):
    table = unbiased.measure(options, unbiased.RULES, seeds=80)
    assert unbiased.holds(table)
    assert table["Standard error"].max() < 0.015


@pytest.mark.parametrize("name", ["c0 = 0.1", "own rule"])
def test_weights_of_one_are_caught(options, monkeypatch, name):
    plant(monkeypatch, Stream, "labelled", lambda rows: rows._replace(weights=rows.k * 0 + UNIT))
    assert unbiased.measure(options, {name: unbiased.RULES[name]}, seeds=20).z.abs().min() > 10


def promises(options, rows=guarantees.ROWS):
    problem = guarantees.PROBLEMS["threshold, α = 0.5"]
    return guarantees.tally(guarantees.measure(options, problem, rows, seeds=2))


def test_the_certified_learner_keeps_both_promises(options):
    found = promises(options)
    assert found["Of those, with h_n ≠ h*"] == 2
    assert found["Seeds breaking P ≥ 1/2"] == found["Seeds breaking the bound"] == 0


def test_lost_constants_are_caught(options, monkeypatch):
    monkeypatch.setattr(IWAL, "_constants", lambda rule: rule_constants(0.001, 1, 1, 0, 1))
    assert promises(options, rows=20_000)["Seeds breaking P ≥ 1/2"] == 2


def test_swapped_labels_break_the_consistency_bound(options, monkeypatch):
    plant(monkeypatch, LabelSource, "at_hand", lambda labels: 1 - labels)
    assert promises(options, rows=200_000)["Seeds breaking the bound"] == 2


def three_classes(options):
    problem, H = many_classes.STAIRS, many_classes.STAIRS_CLASS
    return many_classes.tally(many_classes.measure(options, problem, H, 600_000, seeds=2))


def test_three_classes_are_learned_consistently(options):
    found = three_classes(options)
    assert found["Labels"] < found["Rows"]
    assert found["Seeds breaking the bound"] == 0
    assert found["Above h*: active"] < 1e-3


def test_a_learner_that_knows_two_classes_is_caught(options, monkeypatch):
    plant(monkeypatch, LabelSource, "at_hand", lambda labels: np.minimum(labels, 1))
    assert three_classes(options)["Seeds breaking the bound"] == 2


def test_a_win_or_loss_needs_two_standard_errors():
    cases = [(0.3, 0.1), (-0.3, 0.1), (0.15, 0.1), (0, 0), (-0.3, np.nan)]
    assert [standing(*case) for case in cases] == ["win", "loss", "tie", "tie", "tie"]
