"""scikit-learn estimators for exact weighted ERM and for the active learner.

Importing this module needs the ``sklearn`` extra.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np

from hypothesis_classes import (
    Grid,
    Hypothesis,
    HypothesisClass,
    Solution,
    Trees,
    UnprovenError,
)
from hypothesis_classes._data import (
    Layout,
    Names,
    Rows,
    as_objects,
    plain,
    scale_weights,
    weight_sequence,
)
from hypothesis_classes._support import (
    AnyArray,
    Fields,
    one_per_row,
    real_number,
    require,
    warn,
    whole_number,
)

from ._stream.algorithm.pacing import Paced
from ._stream.algorithm.schedule import AnyRule
from ._stream.learner import DEFAULT_RULE, ActiveLearner
from ._support import seeds
from ._support.kinds import HALFSPACES, KINDS

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.utils.metaestimators import available_if  # noqa: E402
from sklearn.utils.validation import (  # noqa: E402
    check_array,
    check_is_fitted,
    check_random_state,
    validate_data,
)

from ._support.targets import (  # noqa: E402
    as_costs,
    as_value_error,
    checked_labels,
    class_weights,
    distinct,
    label_shares,
)

__all__ = ["ActiveClassifier", "ExactClassifier"]


@dataclass(eq=False, repr=False)
class _Parameters:
    """The constructor's arguments, which scikit-learn reads from its signature."""

    kind: str | Callable[[Grid, list[Any]], HypothesisClass] = "trees"
    _: KW_ONLY
    depth: int | None = None
    count: int | None = None
    max_tests: int | None = None
    length: int | None = None
    max_points: int | None = None
    solver: str | None = None
    time_limit: float | None = None
    bins: int | None = 32
    categorical: Iterable[Hashable] = ()
    binning: str = "balanced"
    grid: Grid | None = None
    class_weight: Mapping[Any, float] | str | None = None


class _GridClassifier(_Parameters, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What both estimators share: checking input, building the class, and predicting."""

    hypothesis_: Hypothesis
    hypothesis_class_: HypothesisClass
    # scikit-learn remembers only names that are strings.
    _names: Names | None = None
    _kinds = KINDS

    def __setstate__(self, state: Fields) -> None:
        # A stored estimator without this parameter binned by quantile.
        super().__setstate__({"binning": "quantile"} | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.string = inputs.categorical = self.kind != "halfspaces"
        tags.classifier_tags.multi_class = self.kind not in ("scorecards", "halfspaces")
        # Some kinds predict at most two labels. And under lopsided class weights an exact minimiser
        # still gives a pure leaf to a light class, which scikit-learn's own trees avoid only when
        # its check sets their min_weight_fraction_leaf.
        tags.classifier_tags.poor_score = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "hypothesis_")

    @as_value_error()
    def _checked_rows(self, X: Any, reset: bool) -> Rows:
        """The rows with the columns of the fit, which scikit-learn records and checks."""
        names = None if reset else getattr(self, "feature_names_in_", self._names)
        fitted = Layout() if names is None else Layout(len(names), tuple(names), closed=True)
        reader = Layout()
        if not reset and isinstance(X, (list, tuple)) and X and hasattr(X[0], "keys"):
            # The keys of dicts have no order for scikit-learn to check.
            reader = self.hypothesis_class_._layout if names is None else fitted
        rows = reader.read(X)
        if rows.flat or not (len(rows) and rows.width):
            # scikit-learn refuses these shapes, in the words that its users know.
            check_array(np.asarray(rows), dtype=None, ensure_all_finite=False)
        if self.kind == "halfspaces":  # only finite numbers, again in scikit-learn's words
            check_array(np.asarray(rows))
        if reset:
            self._names = rows.names
            self.n_features_in_ = rows.width
            if rows.names is None:
                return rows  # scikit-learn's search for names would take a sixth of a small fit
        header = rows.part(0, 0).as_table()
        validate_data(self, header, reset=reset, skip_check_array=True)
        return fitted.read(rows.source if rows.names is None else rows)

    def _checked(self, X: Any, y: Any, reset: bool) -> tuple[Rows, AnyArray]:
        if reset:
            self.__dict__.pop("hypothesis_", None)  # a failed fit must not leave the old answer
            self.__dict__.pop("feature_names_in_", None)
        labels = checked_labels(y)
        rows = self._checked_rows(X, reset)
        one_per_row(labels, rows)
        return rows, labels

    def _class_weights(self, classes: AnyArray, y: AnyArray, weights: Any) -> dict[Any, Any]:
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes.tolist()}; two or more are needed")
        return class_weights(self.class_weight, as_objects(classes).tolist(), y, weights)

    @as_value_error()
    def _hypothesis_class(self, X: Any, classes: AnyArray) -> HypothesisClass:
        kind = self.kind
        if not callable(kind) and kind not in list(self._kinds):
            raise ValueError(
                f"kind must be one of {list(self._kinds)} or a function of (grid, classes), "
                f"got {kind!r}"
            )
        if kind in ("scorecards", "halfspaces") and len(classes) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(classes)} classes"
            )
        labels = as_objects(classes).tolist()
        grid = X if kind == "halfspaces" else self.grid  # they are built on the rows instead
        if grid is None:
            grid = Grid.from_data(X, self.bins, categorical=self.categorical, binning=self.binning)
        if callable(kind):
            H = kind(grid, labels)
            if not isinstance(H, HypothesisClass):
                raise TypeError(f"the function in kind must return a hypothesis class, got {H!r}")
            return H
        return self._kinds[kind].build(grid, labels, vars(self))

    def predict(self, X: Any) -> AnyArray:
        """Predict with `hypothesis_`.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        check_is_fitted(self)
        rows = self._checked_rows(X, reset=False)
        predictions = self.hypothesis_class_._predict(self.hypothesis_, rows)
        return np.asarray(predictions, self.classes_.dtype)


@dataclass(eq=False, repr=False, kw_only=True)
class ExactClassifier(_GridClassifier):
    """The hypothesis of a finite class with the least weighted number of training mistakes.

    Columns may hold numbers, text, dates and missing values, but X cannot be sparse. As elsewhere
    in scikit-learn, `predict` needs the columns of the fit, in the same order.

    Parameters
    ----------
    kind : str or callable, default "trees"
        The hypothesis class. Each kind takes these further parameters:

        - "trees": `depth`, `leaf_cost`, `threshold`, `time_limit`
        - "stumps": none
        - "intervals": `count`
        - "boxes": `max_tests`, `solver`, `time_limit`
        - "rule-lists": `length`, `solver`, `time_limit`
        - "scorecards": `max_tests`, `max_points`, `solver`, `time_limit`
        - "halfspaces": `max_columns`, `levels`, `time_limit`. It has no grid, and needs finite
          numbers. To use every column, give their number.
        - a function from ``(grid, classes)`` to a class: `leaf_cost`, if it returns `Trees`
    depth, threshold, count, max_tests, length, max_points, max_columns, levels, solver : optional
        The arguments of that class, by default its own. A kind ignores, with a warning, any
        parameter that it does not take, so a search over several kinds still runs.
    leaf_cost : float, default 0
        For trees: the share of the total weight that one more leaf must save, like ``ccp_alpha``.
        The total counts `class_weight` too.
    time_limit : float, optional
        Seconds for the search, after which the fit takes the best hypothesis found, with a
        ``ConvergenceWarning``. Stumps and intervals need none.
    bins : int or None, default 32
    categorical : sequence, optional
    binning : {"balanced", "quantile"}, default "balanced"
        As in `Grid.from_data`, which is given the rows of positive weight. It ignores their
        weights, so a weight of 2 and a repeated row are sure to give the same fit only with
        ``bins=None`` or a fixed `grid`.
    grid : Grid, optional
        Fixed tests to use instead.
    class_weight : dict or "balanced", optional
        What a mistake on a row of each class costs, times its `sample_weight`; 1 for a class left
        out. "balanced" gives every class the same total weight. An exact tree gives a pure leaf to
        a class however light it is, so both estimators carry scikit-learn's ``poor_score`` tag.

    Attributes
    ----------
    hypothesis_ : Hypothesis
        The minimiser, or the best that the time limit allowed. It can be printed.
    loss_ : Fraction
        Its weighted mistakes, without any `leaf_cost`.
    optimal_ : bool
        Whether it is proven to be a minimiser.
    lower_bound_ : Fraction
        No hypothesis has a lower loss; with a `leaf_cost`, no tree with at most as many leaves.
    slack_ : Fraction
        ``loss_ - lower_bound_``. For a minimiser, it is as in `Solution`.
    hypothesis_class_ : HypothesisClass
    classes_ : ndarray of shape (classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (columns,)
        Only after fitting a DataFrame whose column names are all strings.

    Examples
    --------
    >>> model = ExactClassifier("stumps").fit([[1], [2], [3]], ["no", "no", "yes"])
    >>> print(model.hypothesis_)
    if x[0] <= 2 then 'no' else 'yes'
    """

    leaf_cost: float = 0
    threshold: str | None = None
    max_columns: int | None = None
    levels: int | None = None

    _kinds = KINDS | {"halfspaces": HALFSPACES}

    def __setstate__(self, state: Fields) -> None:
        if "loss_" in state:  # a stored fit without this was always proven
            state.setdefault("optimal_", True)
        super().__setstate__(state)

    @property
    def lower_bound_(self) -> Fraction:
        """No hypothesis has a lower loss; with a `leaf_cost`, none with at most as many leaves."""
        return max(self.loss_ - self.slack_, Fraction(0))

    def _warn_of_unused(self, H: HypothesisClass) -> None:
        """Name what the kind does not take. An error would end a search over several kinds."""
        used = ["kind", "class_weight"]
        if not callable(self.kind):
            used += self._kinds[self.kind].arguments
        if self.kind != "halfspaces":
            used += "bins", "categorical", "binning", "grid"
        if isinstance(H, Trees):
            used.append("leaf_cost")
        for name in ExactClassifier.__dataclass_fields__:
            value = getattr(self, name)
            if name not in used and not np.array_equal(value, getattr(ExactClassifier, name)):
                warn(f"{name}={value!r} is ignored: kind={self.kind!r} does not take it")

    def _solution(self, H: HypothesisClass, *sample: Any, **options: Any) -> Solution:
        """The minimiser, or the best member found, with its proven slack. Sets `optimal_`."""
        self.optimal_ = True
        try:
            return H.minimize(*sample, **options)  # type: ignore[return-value]
        except UnprovenError as error:
            if error.best is None or error.loss is None:
                raise
            slack = error.loss - error.lower_bound
            # A member that meets the bound is a minimiser, if perhaps not the first. But with a
            # cost of leaves, the bound says nothing of larger trees.
            if slack or "leaf_cost" in options:
                self.optimal_ = False
                warn(f"{error}; the best member found is fitted", ConvergenceWarning)
            return Solution(error.best, error.loss, slack)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the minimiser.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
            Finite, not negative and not all zero.

        Returns
        -------
        self
        """
        X, y = self._checked(X, y, reset=True)
        weights = np.ones(len(y), np.int64)
        if sample_weight is not None:
            with as_value_error():
                weights = weight_sequence(sample_weight, len(y))
        counted = weights > 0
        if not counted.any():
            raise ValueError("sample_weight must not be all zero")
        self.classes_ = classes = distinct(y)
        by_class = self._class_weights(classes, y, weights)
        if not all(by_class.values()):
            counted &= [by_class[label] > 0 for label in as_objects(y)]
        if not counted.any():
            raise ValueError("sample_weight times class_weight must not be all zero")
        present = classes
        if not counted.all():
            X = X.take(np.flatnonzero(counted))
            y = y[counted]
            weights = weights[counted]
            present = distinct(y)  # a label seen only at weight 0 could otherwise win a tie
        H = self._hypothesis_class(X, present if len(present) > 1 else classes)
        self._warn_of_unused(H)
        labels = H.classes
        true = H.labels.encode(y)
        of_rows = scale_weights(weights, len(y))
        of_classes = scale_weights([by_class.get(label, 1) for label in labels], len(labels))
        options: Fields = {"costs": as_costs(by_class, labels)}
        with as_value_error():
            # A cost of 0 is not passed, since a subclass's `minimize` may not take one.
            if isinstance(H, Trees) and real_number("leaf_cost", self.leaf_cost, zero=True):
                # The total weight in `minimize` leaves out the classes' weights. So multiply by
                # their weighted mean, and exactly, since rounding would decide ties.
                exact = of_rows.numerators.astype(object)
                mean = Fraction(exact @ of_classes.numerators[true], exact.sum())
                mean *= of_classes.common_unit
                options["leaf_cost"] = Fraction(plain(self.leaf_cost)) * mean
        found = self._solution(H, X, y, weights, **options)
        self.hypothesis_class_ = H
        self.loss_ = found.loss
        self.slack_ = found.slack
        # Scaled weights are under 2⁶², so their products fit in floats whatever was given.
        masses = 1.0 * of_rows.integers * of_classes.integers[true]
        shares = label_shares(found.hypothesis, H.encode(X), true, masses, len(labels))
        # H may lack a class that has no weight, so map its columns to those of `classes_`.
        self._shares = shares @ [[own == c for c in as_objects(classes)] for own in labels]
        self.hypothesis_ = found.hypothesis
        return self

    def _has_shares(self) -> bool:
        if self.__sklearn_is_fitted__() and not hasattr(self, "_shares"):
            raise AttributeError(
                "this estimator was stored by a release without predict_proba: fit it again"
            )
        return True

    @available_if(_has_shares)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> AnyArray:
        """Each class's share of the training weight in a row's leaf.

        For a kind other than trees, the *leaf* is all rows that get the same prediction. Weights
        count `class_weight`. The leaves were chosen on those same rows, so small ones are too sure.

        An estimator that was pickled without these shares has no such method until it is refitted.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        check_is_fitted(self)
        rows = self.hypothesis_class_.encode(self._checked_rows(X, reset=False))
        return self._shares[self.hypothesis_._regions(rows)]  # type: ignore[no-any-return]


@dataclass(eq=False, repr=False, kw_only=True)
class ActiveClassifier(_GridClassifier):
    """The active learner, streamed over a labelled table to see what it would ask and learn.

    Apart from listing the classes, and counting them for ``class_weight="balanced"``, it uses a
    row's label only if it asks for it.

    Parameters
    ----------
    kind, depth, count, max_tests, length, max_points, solver, time_limit
    bins, categorical, binning, grid
        As in `ExactClassifier`, except that there are no halfspaces.
    class_weight : dict or "balanced", optional
        As in `ExactClassifier`; it steers the queries too. `partial_fit` needs a dict.
    rule : IWAL, Guided, Passive, Paced or any query rule, optional
        By default ``IWAL()``; or, in `fit` with a `budget`, `Paced` over the rows given.
    budget : int, optional
        The most labels to ask for. `partial_fit` warns once it is spent.
    shuffle : bool, default True
        Whether `fit` shuffles the rows. The algorithm assumes a random order.
    random_state : int, RandomState or None
        Fixes the order and the coins. An int is the learner's seed.

    Attributes
    ----------
    hypothesis_ : Hypothesis
    learner_ : ActiveLearner
    n_labels_ : int
        The labels asked for so far. It leaves out the held-out labels that a search scores on.
    queried_ : ndarray of bool, of shape (rows,)
        Which rows of the last call, in the order given, were asked about.
    hypothesis_class_, classes_, n_features_in_, feature_names_in_
        As in `ExactClassifier`.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((5000, 2))
    >>> model = ActiveClassifier("stumps", budget=100, random_state=0).fit(X, X[:, 0] > 0.5)
    >>> model.n_labels_ <= 100
    True
    """

    rule: AnyRule | None = None
    budget: int | None = None
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = None

    def _start(self, X: Any, y: AnyArray, classes: AnyArray, default_rule: AnyRule) -> None:
        by_class = self._class_weights(classes, y, None)
        seed = self.random_state
        if not isinstance(seed, (int, np.integer)):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.classes_ = classes
        self.hypothesis_class_ = H = self._hypothesis_class(X, classes)
        rule = default_rule if self.rule is None else self.rule
        self.learner_ = ActiveLearner(
            H, rule, seed, self.budget, costs=as_costs(by_class, H.classes)
        )

    def _stream(self, X: Rows, y: AnyArray, order: AnyArray) -> int:
        """Run the learner on the rows in that order. Returns how many the budget left unseen."""
        learner = self.learner_
        result = learner.run(X.take(order), y[order])
        self.queried_ = np.zeros(len(y), bool)
        self.queried_[order[: result.n_rows]] = result.queried
        self.n_labels_ = learner.n_labels
        self.hypothesis_ = learner.hypothesis
        return len(y) - result.n_rows

    def fit(self, X: Any, y: Any) -> Self:
        """Start a new stream over the rows.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
        y : array of shape (rows,)

        Returns
        -------
        self
        """
        X, y = self._checked(X, y, reset=True)
        rule: AnyRule = DEFAULT_RULE
        if self.budget is not None:
            rule = Paced(min(whole_number("budget", self.budget, 1), len(y)), len(y))
        self._start(X, y, distinct(y), rule)
        order = np.arange(len(y))
        if self.shuffle:
            seeds.generator(self.learner_.seed, seeds.ESTIMATOR_SHUFFLE).shuffle(order)
        self._stream(X, y, order)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Continue the stream over the rows, in the order given.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, columns)
            Without a `grid`, the rows of the first call fix the tests.
        y : array of shape (rows,)
        classes : array of shape (classes,)
            Every label that can occur; needed on the first call.

        Returns
        -------
        self
        """
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        if first and isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all of y, so partial_fit takes only a dict"
            )
        if classes is not None:
            classes = distinct(checked_labels(classes, "classes"))
            if not (first or np.array_equal(classes, self.classes_)):
                raise ValueError(f"classes differs from the first call's, {self.classes_.tolist()}")
        X, y = self._checked(X, y, reset=first)
        if first:
            self._start(X, y, classes, DEFAULT_RULE)
        self.hypothesis_class_.labels.encode(y)  # refuses unknown labels before any row is used
        self.learner_.budget = self.budget
        if unseen := self._stream(X, y, np.arange(len(y))):
            warn(f"the budget is spent, so {unseen} rows were not used")
        return self
