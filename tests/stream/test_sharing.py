"""One learner and many callers: threads, its own labelling function, and Ctrl-C."""

import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hypothesis_classes import Boxes, Grid, Stumps, Trees
from iwal_exact import IWAL, ActiveLearner, Passive
from iwal_exact._stream.algorithm.coins import Coins
from tests.streams import noisy_stream, state

H, X, y = noisy_stream(1200)
GRID = Grid([[0.25, 0.5, 0.75]] * 3)


@pytest.fixture
def quick_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.usefixtures("quick_switches")
@pytest.mark.parametrize("H", [H, Trees(GRID, [0, 1], 3), Boxes(GRID, [0, 1], 2)], ids=repr)
def test_threads_keep_every_label_on_its_row_and_every_optimum_right(H, tmp_path):
    learner, done = ActiveLearner(H, IWAL(0.3), seed=0), threading.Event()

    def ask(rows):
        for row in rows:
            if learner.ask(X[row], id=row).query:
                learner.tell_many({row: y[row]}, by_id=True)

    def run(rows):
        for part in np.array_split(rows, 10):
            learner.run(X[part], y[part] if part[0] % 8 < 4 else y[part].__getitem__, ids=part)

    def read():
        while not done.is_set():
            copy = pickle.loads(pickle.dumps(learner))
            assert copy.n_labels == len(copy.sample)
            learner.predict(X[:3])
            learner.save(tmp_path / "job")

    with ThreadPoolExecutor(5) as threads:
        reader = threads.submit(read)
        jobs = [threads.submit((ask, run)[i % 2], range(i, len(X), 4)) for i in range(4)]
        try:
            for job in jobs:
                job.result()
        finally:
            done.set()
        reader.result()
    sample = learner.sample
    rows = sample.id.astype(int)
    assert (learner.n_seen, len(set(sample.k))) == (len(X), learner.n_labels)
    assert (sample.X.tolist(), sample.y.tolist()) == (X[rows].tolist(), y[rows].tolist())
    assert learner.hypothesis == H.minimize(sample.X, sample.y, sample.weight).hypothesis


def test_a_labelling_function_may_read_its_learner_from_any_thread(tmp_path):
    learner, plain = ActiveLearner(H, seed=0), ActiveLearner(H, seed=0)

    def look():
        learner.save(tmp_path / "job")
        return learner.predict(X[:1]), len(learner.sample)

    def labels(row):
        assert look()[1] == threads.submit(look).result(30)[1] == learner.n_labels
        return y[row]

    with ThreadPoolExecutor(1) as threads:
        learner.run(X[:20], labels)
    plain.run(X[:20], y[:20])
    assert state(learner) == state(plain)


@pytest.mark.parametrize("call", [lambda it: it.ask(X[0]), lambda it: it.run(X[:1], y[:1])])
def test_a_labelling_function_cannot_take_another_row(call):
    learner = ActiveLearner(H, seed=0)
    with pytest.raises(RuntimeError, match="cannot call ask, run or prove"):
        learner.run(X, lambda row: call(learner))
    assert learner.n_seen == 0
    call(learner)
    assert learner.n_seen == 1


def test_ctrl_c_at_any_moment_after_a_label_is_returned_keeps_it():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    for delay in range(60):
        learner, countdown = ActiveLearner(H, Passive(), seed=0), iter(range(delay + 1))

        def interrupt_later(frame, event, _value, countdown=countdown, delay=delay):
            if frame.f_code.co_name != "labels" and next(countdown, None) == delay:
                signal.raise_signal(signal.SIGINT)

        def labels(row, watch=interrupt_later):
            sys.setprofile(watch)
            return y[row]

        try:
            with pytest.raises(KeyboardInterrupt):
                learner.run(X[:1], labels)
        finally:
            sys.setprofile(None)
        assert (learner.n_seen, learner.sample.y.tolist()) == (1, [y[0]]), delay
    signal.signal(signal.SIGINT, previous)


def test_a_labelling_functions_stop_iteration_passes_through():
    learner, labels = ActiveLearner(H, Passive(), seed=0), iter([0, 1])
    with pytest.raises(StopIteration):
        learner.run(X, lambda _row: next(labels))
    assert learner.n_labels == 2


def test_answering_by_id_looks_at_each_id_a_fixed_number_of_times():
    class Id(int):
        hashes = 0

        def __hash__(self):
            Id.hashes += 1
            return int(self)

    learner = ActiveLearner(Stumps(GRID, [0, 1]), Passive(), seed=0)
    for row in range(300):
        learner.ask(X[row], id=Id(row))
    for row in range(300):
        learner.tell_many({row: y[row]}, by_id=True)
        learner.ask(X[row], id=Id(300 + row))
    assert learner.sample.y.tolist() == y[:300].tolist()
    assert Id.hashes < 10 * 600


@pytest.mark.parametrize("key", [(0x4957414C,), ()])
def test_coins_are_the_raw_outputs(key):
    raw = np.random.PCG64(np.random.SeedSequence(5, spawn_key=key)).random_raw(600).tolist()
    coins = Coins(5, keyed=bool(key)).span(3, 590)
    assert coins.tolist() == [(word >> 11) / 2**53 for word in raw[2:592]]


def test_the_rows_asked_about_have_nothing_to_do_with_data_from_the_same_seed():
    noise = np.random.default_rng(7).random(5000)
    X = np.zeros((5000, 1))
    learner = ActiveLearner(Stumps(Grid({0: [0.5]}), [False, True]), Passive(0.1), seed=7)
    learner.run(X, noise < 0.1)
    assert 0.05 < learner.sample.y.mean() < 0.15
