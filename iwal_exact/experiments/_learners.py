"""The description of a learner, from which each run makes its own."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import Labels
from hypothesis_classes._support import whole_number

from .._guides.classifier import checked_guide
from .._stream.algorithm.schedule import AnyRule, Schedule, is_rule
from .._stream.learner import DEFAULT_RULE
from ..approximate import Online
from ..approximate._online import is_online
from ._settings import SeededSetting
from ._strategies import Strategy


def _queries(value: Any) -> bool:
    """Whether it is a strategy of scikit-activeml or a sampler of river."""
    return hasattr(value, "query") or hasattr(value, "query_one")


@dataclass(frozen=True)
class Learner:
    """What to run in an experiment.

    Parameters
    ----------
    H : HypothesisClass, ``f(X, classes) -> HypothesisClass``, or a model that `Online` takes
        A function is called once per setting and seed, with the stream's unlabelled rows (of a
        `Problem`, the first 100,000), so that a grid never sees a held-out row. With a `strategy`,
        H is fitted to the labels that it chose, each with the weight 1; or leave H out, and the
        strategy's own model is scored, and marked inexact.
    rule : a query rule, or ``f(H) -> rule`` such as `IWAL.certified`, default IWAL()
    budget : int, optional
        The most labels to ask for.
    pool : bool, default False
        Run a `PoolLearner` on all the stream's rows at once. It takes no `rule`.
    guide : optional
        As for `PoolLearner`.
    strategy : optional
        What chooses the queries in place of a `rule`: a pool or stream strategy of
        scikit-activeml, a sampler of ``river.active``, or a function (see the notes).
    model : classifier of scikit-learn, scikit-activeml or river, optional
        What the strategy consults. It is fitted to the labels so far before each batch.
    batch_size : int, or a function of the number of labels so far; default 1
        How many labels the strategy is asked for at once in a pool, or how many rows it is shown
        at once in a stream.
    warm_up : int, default 10
        With a model or a sampler, so many random rows are labelled first, and more until two
        labels differ. They count towards the budget. With fewer labels than that, a model that
        has ``fit`` is scored as the commonest label.

    Notes
    -----
    A function given as `strategy` names the arguments that it wants:

    - ``X``, ``y``: in a pool, all the rows, and their labels with NaN where none was asked for.
      In a stream, the labelled rows so far. A label is given as its index in the setting's
      ``classes``, and the model learns those indices too.
    - ``candidates``: the next rows of a stream. A function that needs it runs on a stream, and
      any other on a pool.
    - ``model``, ``rng`` (a NumPy generator made from the run's seed), and in a pool ``batch_size``.

    On a stream it returns True or False for each candidate. In a pool it may instead return
    positions in ``X``, and the pool ends when it returns none. Rows past the budget are not
    labelled.

    Each run has its own untrained copy of the strategy and the model, in which any
    ``random_state`` or ``seed`` that is None is set from the run's seed. A stream strategy of
    scikit-activeml with no ``budget`` or budget manager of its own gets the share of the stream
    that `budget` is. That library reads only numbers, while river gets each row as a dict, text
    included; so does a function whose model is river's. Neither a strategy nor its model is told
    an experiment's costs. When the model is scored, it is fitted to the labelled rows alone.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> def unsure(candidates, model):
    ...     return model.predict_proba(candidates).max(axis=1) < 0.7
    >>> learner = Learner(strategy=unsure, model=GaussianNB(), budget=100)
    """

    H: Any = None
    rule: AnyRule | Callable[[HypothesisClass], AnyRule] = DEFAULT_RULE
    budget: int | None = None
    _: KW_ONLY
    pool: bool = False
    guide: Any = "auto"
    strategy: Any = None
    model: Any = None
    batch_size: int | Callable[[int], int] = 1
    warm_up: int = 10

    def __post_init__(self) -> None:
        H = self.H
        strategy = self.strategy
        model = self.model
        usable = strategy if H is None else isinstance(H, HypothesisClass)
        if isinstance(H, type) or not (usable or callable(H) or is_online(H)):
            raise TypeError(
                "H must be a hypothesis class, such as Stumps(grid, classes), or a function "
                f"f(X, classes) that makes one; got {H!r}. A strategy's classifier is model=..."
            )
        if self.budget is not None:
            object.__setattr__(self, "budget", whole_number("budget", self.budget, 0))
        if not isinstance(self.pool, bool):
            raise TypeError(f"pool must be True or False, got {self.pool!r}")
        if (self.pool or strategy) and self.rule != DEFAULT_RULE:
            raise ValueError("a pool or a strategy takes no rule; give its labels as budget=...")
        if checked_guide(self.guide) != "auto" and (strategy or not self.pool):
            raise ValueError(
                "only a pool of ours takes a guide: pass pool=True, or rule=Guided(guide=...), or "
                "give a strategy its model=..."
            )
        if strategy is None:
            if (model, self.batch_size, self.warm_up) != (None, 1, 10) or _queries(self.rule):
                raise ValueError(
                    "give an outside strategy as strategy=...; model, batch_size and warm_up are "
                    "for one"
                )
        elif isinstance(strategy, type) or not (callable(strategy) or _queries(strategy)):
            raise TypeError(
                "strategy must be a strategy of scikit-activeml, such as UncertaintySampling(), a "
                f"sampler of river.active, or a function; got {strategy!r}"
            )
        learns = model is None or hasattr(model, "fit") or hasattr(model, "learn_one")
        if isinstance(model, type) or not learns:
            raise TypeError(f"model must be a classifier with fit or learn_one, got {model!r}")
        whole_number("warm_up", self.warm_up, 0)

    def _made_for(
        self, source: SeededSetting, classes: dict[int, HypothesisClass]
    ) -> tuple[HypothesisClass, Any]:
        """One run's class, and its rule or `Strategy`. Learners with one H share its `classes`."""
        labels = Labels(source.setting.classes)
        strategy = None if self.strategy is None else Strategy(self, labels, source.seed)
        if strategy and self.H is None:
            return strategy.H, strategy
        if id(self.H) not in classes:
            classes[id(self.H)] = self._class_for(source)
        H = classes[id(self.H)]
        return H, strategy or self._rule_for(H)

    def _class_for(self, source: SeededSetting) -> HypothesisClass:
        H = self.H
        classes = source.setting.classes
        if is_online(H):
            H = Online(H, classes)
        elif not isinstance(H, HypothesisClass):
            H = H(source.unlabelled(), classes)
        if not isinstance(H, HypothesisClass):
            raise TypeError(f"the function given as H must return a hypothesis class, got {H!r}")
        for label in classes:
            H.labels.index(label, "the setting has a label that H lacks")
        return H

    def _rule_for(self, H: HypothesisClass) -> Any:
        if self.pool and not H.exact:
            raise TypeError(f"a pool needs an exact class, got {H!r}")
        rule = self.rule
        if callable(rule) and not is_rule(rule) and not isinstance(rule, type):
            rule = rule(H)
        return Schedule(rule).rule  # which refuses what is no rule
