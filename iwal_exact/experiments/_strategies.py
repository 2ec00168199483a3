"""Outside ways of choosing queries: scikit-activeml's, river's, and a caller's own.

They share one protocol, which is scikit-activeml's. A strategy is a function that names the
arguments that it wants, and returns the rows whose labels it asks for. `Strategy.choose` is the
one loop that calls it. Neither library is imported unless one of its objects is given.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from inspect import signature
from threading import RLock
from typing import Any

import numpy as np

from hypothesis_classes._data import Labels, take_rows
from hypothesis_classes._support import AnyArray, Codes, Fields, FloatArray, IntArray, whole_number

from .._support import seeds
from ..approximate import Approximate, ForcedRefit, Online
from ..approximate._base import Columns
from ..approximate._estimators import features
from ..approximate._online_models import untrained_copy

# The names by which a strategy may ask for the model. All but the first are scikit-activeml's.
_MODEL = ("model", "clf", "ensemble", "estimator", "discriminator")
_DATA = ("X", "y", "candidates", "batch_size", "rng")
_GLOBAL_GENERATOR = RLock()  # the threads of a Dask worker share it


def _is_river(model: Any) -> bool:
    return hasattr(model, "learn_one")


def _river_query(candidates: AnyArray, model: Any) -> list[bool]:
    """A sampler of river as a strategy. It wraps its classifier, so it is also the model."""
    return [model.query_one(row)[1] for row in candidates]


def _call(function: Any, given: Fields) -> Any:
    """Call a function with those of the given arguments that it names."""
    return function(**{name: given[name] for name in signature(function).parameters & given.keys()})


def _for_activeml(X: Any, model: Any, classes: tuple[Any, ...]) -> tuple[FloatArray, Any]:
    """The rows and the model in the forms that scikit-activeml takes."""
    from skactiveml.classifier import SklearnClassifier

    try:
        X = np.asarray_chkfinite(X, float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "scikit-activeml reads only numbers, with none missing, and takes no model of river. "
            "Encode the table first, for example with pandas.get_dummies and fillna"
        ) from error
    if model is None or hasattr(model, "missing_label"):
        return X, model
    return X, SklearnClassifier(model, classes=range(len(classes)))


def _activeml_query(strategy: Any, given: Fields) -> Any:
    """Ask a strategy of scikit-activeml. One for a stream must then be told what it chose."""
    rows, utilities = _call(strategy.query, given | {"return_utilities": True})
    if hasattr(strategy, "update"):
        told = {"queried_indices": rows, "budget_manager_param_dict": {"utilities": utilities}}
        _call(strategy.update, given | told)
    return rows


def _rows_in(answer: Any, offered: IntArray, by_position: bool) -> list[int]:
    """Those of the offered rows that a strategy's answer names.

    A function on a stream may not give positions, since its 0 could as well mean False.
    """
    named = np.ravel(answer)
    if not len(named):
        return []
    with suppress(IndexError, TypeError):
        if named.dtype == bool or (by_position and named.min() >= 0):
            return offered[named].tolist()  # type: ignore[no-any-return]
    raise ValueError(
        f"the strategy must return True or False for each of the {len(offered)} rows on offer or, "
        f"in a pool, positions among them; got {answer!r}"
    )


def _use_indices(labels: Labels, own: Fields) -> None:
    """Set a part of a strategy or a model, given by its attributes, to work on label indices."""
    if "missing_label" in own:
        own["missing_label"] = np.nan
        if "classes" in own:
            given = labels.classes if own["classes"] is None else own["classes"]
            own["classes"] = list(map(labels.index, given))
    if isinstance(weights := own.get("class_weight"), dict):
        own["class_weight"] = {labels.index(label): weight for label, weight in weights.items()}


@contextmanager
def _numpy_seeded(rng: np.random.Generator) -> Iterator[None]:
    """Seed NumPy's global generator for a while: strategies that cluster the rows draw from it."""
    with _GLOBAL_GENERATOR:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(rng.integers(2**31))  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002


def _teach(model: Any, X: Any, y: AnyArray, n_learned: int | None = None) -> None:
    """Fit a model to all these rows. One of river needs only those that it has not learned."""
    if _is_river(model):
        for row, label in zip(X[n_learned:], y[n_learned:].tolist(), strict=True):
            model.learn_one(row, label)
        return
    model.fit(X, y)
    # scikit-activeml's wrapper turns any failure into a warning, and then guesses.
    if not getattr(model, "is_fitted_", True):
        _teach(model.estimator, X, y)


class _OwnModel(ForcedRefit):
    """A strategy's classifier as a stand-in that is only scored, so it need not take weights."""

    _own_labels = False

    def __init__(self, estimator: Any, classes: Iterable[Any], warm_up: int):
        Approximate.__init__(self, classes)
        self.estimator = estimator
        self.warm_up = warm_up

    def _fit(self, columns: Columns, rows: AnyArray, labels: Codes, _weights: Any) -> Any:
        from sklearn.dummy import DummyClassifier

        model = DummyClassifier() if len(labels) < self.warm_up else deepcopy(self.estimator)
        _teach(model, features(columns, rows), labels)
        return model


class Strategy:
    """One run's checked copy of a strategy and its model. `Learner` describes the arguments.

    Attributes
    ----------
    H : HypothesisClass
        Its own model as a stand-in, to be scored if the learner has no class.
    pool : bool
        Whether it sees all the rows at once. A strategy for a stream needs ``candidates``.
    """

    def __init__(self, learner: Any, labels: Labels, seed: int):
        self.rng = rng = seeds.generator(seed, seeds.STRATEGY)
        self.batch_size = learner.batch_size
        self.warm_up = learner.warm_up
        amend = partial(_use_indices, labels)
        chooser = untrained_copy(learner.strategy, rng, amend)
        model = untrained_copy(learner.model, rng, amend)
        if hasattr(chooser, "query_one"):
            if model is not None:
                raise ValueError("a sampler of river has its own classifier: leave out model")
            model = chooser
            chooser = _river_query
        self.parts = chooser, model
        self.H: Any = (
            Online(model, labels.classes)
            if _is_river(model)
            else _OwnModel(model, labels.classes, learner.warm_up)
        )

        query = getattr(chooser, "query", chooser)
        needed = {
            name
            for name, each in signature(query).parameters.items()
            if each.default is each.empty and each.kind < each.VAR_KEYWORD
        }
        if unknown := needed - {*_DATA, *_MODEL}:
            raise TypeError(
                f"strategy needs the argument {min(unknown)!r}, but can be given only "
                f"{', '.join(_DATA)} and model"
            )
        if model is None and (learner.H is None or needed & {*_MODEL}):
            raise ValueError(
                "give a classifier as model=..., for the strategy to consult or, without H, to be "
                "scored"
            )
        self.pool = "candidates" not in needed
        if learner.pool and not self.pool:
            raise ValueError("this strategy is for a stream: leave out pool=True")

    def choose(self, X: Any, y: AnyArray, budget: int, on_progress: Any) -> list[int]:
        """The positions of the rows that it asks about, in order."""
        (chooser, model), rng = deepcopy((self.parts, self.rng))
        H = self.H
        cells = H.encode(X)
        columns = Columns(None, cells.layout)
        X = np.array(H._api.rows(columns, cells)) if _is_river(model) else features(columns, cells)
        y = H.labels.encode(y)
        ask: Any = _call
        if hasattr(chooser, "query"):
            ask = _activeml_query
            X, model = _for_activeml(X, model, H.classes)
            # On a stream its budget is a share of the rows, which would default to a tenth.
            if getattr(chooser, "budget", 1) is None and not vars(chooser).get("budget_manager"):
                chooser.budget = budget / len(y)

        # The rows are in random order, so the first ones are a random sample.
        until_two_labels = np.append(y != y[0], True).argmax() + 1
        n_seen = 0 if model is None else min(max(self.warm_up, until_two_labels), budget)
        chosen = dict.fromkeys(range(n_seen))  # an ordered set
        n_learned = None
        given = {"rng": rng, **dict.fromkeys(_MODEL, model)}
        with _numpy_seeded(rng):
            while len(chosen) < budget and n_seen < len(y):
                if n_learned != len(chosen):
                    labelled = np.fromiter(chosen, int)
                    given |= {"X": take_rows(X, labelled), "y": y[labelled]}
                    if model is not None:
                        _teach(model, given["X"], given["y"], n_learned)
                    n_learned = len(chosen)
                size = self.batch_size(n_learned) if callable(self.batch_size) else self.batch_size
                size = whole_number("batch_size", size, 1)
                if self.pool:
                    offered = np.arange(len(y))
                    told = np.full(len(y), np.nan)
                    told[labelled] = y[labelled]
                    given |= {"X": X, "y": told, "batch_size": min(size, budget - len(chosen))}
                else:
                    offered = np.arange(n_seen, min(n_seen + size, len(y)))
                    given["candidates"] = take_rows(X, offered)
                    n_seen += size
                rows = _rows_in(ask(chooser, given), offered, self.pool or ask is _activeml_query)
                if self.pool and not rows:
                    break
                # On ties, some strategies of scikit-activeml name a row twice in a batch.
                chosen |= dict.fromkeys(rows if self.pool else sorted(rows))
                if rows and len(chosen) == n_learned:
                    raise ValueError("the strategy asked only for rows that already have a label")
                on_progress(len(chosen) / budget)
        return list(chosen)[:budget]
