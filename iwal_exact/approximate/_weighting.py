"""Whether a scikit-learn classifier heeds weights, and by which argument."""

import inspect
import warnings
from typing import Any

import numpy as np

from hypothesis_classes._support import AnyArray, require

_PROBE_ROWS = 20
_OUTPUTS = ("predict", "predict_proba", "decision_function")


def _routed() -> bool:
    return bool(require("sklearn", "sklearn").get_config()["enable_metadata_routing"])


def _refusal(estimator: Any, reason: str) -> TypeError:
    name = type(estimator).__name__
    return TypeError(f"estimator must take sample_weight, but {name}.fit {reason}")


def _classifier(estimator: Any) -> Any:
    """The last step, through any pipelines."""
    return _classifier(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def weight_keyword(estimator: Any) -> str:
    """The argument of ``fit`` that reaches the classifier, through any pipelines."""
    if not hasattr(estimator, "steps"):
        return "sample_weight"
    name, last = estimator.steps[-1]
    if not _routed():
        return f"{name}__{weight_keyword(last)}"
    # A pipeline is content if any step asks for the weights, and then fits the rest without.
    routing = require("sklearn.utils.metadata_routing", "sklearn")
    classifier = _classifier(estimator)
    if not routing.get_routing_for_object(classifier).consumes("fit", ["sample_weight"]):
        raise _refusal(classifier, "does not request it: use set_fit_request(sample_weight=True)")
    return "sample_weight"


def _probe(classifier: Any, labels: AnyArray, heavy: int) -> list[AnyArray]:
    """What it says after seeing each row with both labels, one of them far heavier."""
    X = np.repeat(np.random.default_rng(0).random((_PROBE_ROWS, 2)), 2, axis=0)
    which = np.arange(len(X)) % 2
    model = require("sklearn.base", "sklearn").clone(classifier)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, labels[which], sample_weight=np.where(which == heavy, 1000.0, 1.0))
        return [getattr(model, output)(X) for output in _OUTPUTS if hasattr(model, output)]


def check_weighting(estimator: Any, labels: AnyArray) -> None:
    """Refuse an estimator that would ignore weights, or fail on them at its first fit."""
    classifier = _classifier(estimator)
    parameters = inspect.signature(classifier.fit).parameters
    named = "sample_weight" in parameters
    if not (named or any(p.kind is p.VAR_KEYWORD for p in parameters.values())):
        raise _refusal(classifier, "does not")
    weight_keyword(estimator)
    if _routed() and classifier is not estimator:
        routing = require("sklearn.utils.metadata_routing", "sklearn")
        try:
            routing.process_routing(estimator, "fit", sample_weight=np.ones(1))
        except ValueError as error:  # an earlier step has not said whether it wants them
            raise _refusal(estimator, f"refuses it: {error}") from error
    if named:
        return
    # **kwargs may be passed on, refused or dropped, and only a fit tells which.
    try:
        first, second = (_probe(classifier, labels, heavy) for heavy in (0, 1))
    except Exception as error:
        if "sample_weight" in str(error):
            raise _refusal(classifier, f"refuses it: {error}") from error
        return  # it needs the caller's own columns, so the probe shows nothing
    if all(map(np.array_equal, first, second)):
        raise _refusal(classifier, "ignores it")
