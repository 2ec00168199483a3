"""Planning an experiment, and gathering its results."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from hypothesis_classes._data import Labels
from hypothesis_classes._driver import CostMapping, Costs
from hypothesis_classes._support import Fields, ProgressBar, showing_progress, whole_number

from ..problems import Problem
from ._learners import Learner
from ._settings import SeededSetting, Setting, Table
from ._store import load, result_paths, save
from ._trial import FIELDS, Trial, TrialName
from ._workers import run_trials

if TYPE_CHECKING:
    import pandas as pd

_FIRST_POINT = 10
_MOST_POINTS = _MOST_SEEDS = 10**6


def _named(items: Any, argument: str, kinds: tuple[type, ...], name: str) -> Fields:
    named = dict(items) if isinstance(items, Mapping) else {name: items}
    if not named:
        raise ValueError(f"{argument} is empty")
    for key, item in named.items():
        if not isinstance(key, str):
            raise TypeError(f"the names in {argument} must be strings, got {key!r}")
        if not isinstance(item, kinds):
            wanted = " or ".join(kind.__name__ for kind in kinds)
            raise TypeError(
                f"{argument} must be a {wanted}, or a mapping from names to them; "
                f"got {type(item).__name__}"
            )
    return named


def _seed_list(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(whole_number("seeds", seeds, 1, _MOST_SEEDS)))
    listed = [whole_number("each of seeds", seed, 0) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"seeds must be one or more distinct seeds, got {listed}")
    return listed


def _stream_length(name: str, setting: Setting, rows: int | None) -> int:
    if isinstance(setting, Table):
        return min(setting.stream_rows, rows or setting.stream_rows)
    if rows is None:
        raise ValueError(f"rows must be given, since the setting {name!r} is an endless stream")
    return rows


def _points(points: int | list[int], rows: int) -> tuple[int, ...]:
    """After how many rows to measure, in order. The last is the end of the stream."""
    if isinstance(points, int):
        points = list(map(round, np.geomspace(rows, min(_FIRST_POINT, rows), points)))
    return tuple(sorted({min(point, rows) for point in (*points, rows)}))


def _costs_by_setting(costs: Any, settings: Mapping[str, Setting]) -> Any:
    if not (isinstance(costs, Mapping) and all(isinstance(key, str) for key in costs)):
        return dict.fromkeys(settings, costs)
    if unknown := [name for name in costs if name not in settings]:
        raise ValueError(
            "each key of costs must be a pair (true label, predicted label), or else a setting's "
            f"name; got {unknown[0]!r}"
        )
    return costs


def run_experiment(
    learners: Learner | Mapping[str, Learner],
    settings: Setting | Mapping[str, Setting],
    *,
    seeds: int | Iterable[int] = 10,
    rows: int | None = None,
    points: int | Iterable[int] = 20,
    costs: CostMapping | Mapping[str, CostMapping] | None = None,
    workers: int = 1,
    client: Any = None,
    folder: str | PathLike[str] | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """Run every learner on every setting with every seed, beside random labelling.

    A seed fixes the stream and the coins, so all learners share both. Its rows, test rows, split
    and coins are independent of one another, and of ``default_rng(seed)``. The result does not
    depend on `workers`, `client` or `folder`.

    Parameters
    ----------
    learners : Learner, or a mapping from a name to each
    settings : Problem or Table, or a mapping from a name to each
    seeds : int or sequence of int, default 10
        A number n stands for the seeds 0 to n − 1.
    rows : int, optional
        The length of the stream. A `Problem` needs it; a `Table` streams at most this many.
    points : int or sequence of int, default 20
        After how many rows to measure, or a number of such points to spread on a log scale from
        10 rows. The end of the stream is always one. A pool holds all the rows from the start,
        so at each point it has spent that share of its budget.
    costs : ``{(true, predicted): cost}``, or a mapping from a setting's name to one, optional
        What the learners and both baselines minimise, and what is measured.
    workers : int, default 1
        Processes to run in, through joblib; -1 for one per core.
    client : dask.distributed.Client, optional
        Run on its cluster instead, one thread to a run. Its workers must have this package.
    folder : path, optional
        Keep each finished run here, and reuse those whose data, class, query rule, strategy,
        budget, costs, seed and points are unchanged. A run is one JSON file, named by a digest of
        those and of the package's version. Your own code counts by its content and the values that
        it names, and an installed library by its version. So use a new folder when something
        changes that your code reads from a file, or imports inside a function.
    progress : bool, default True
        Show a progress bar if the runs are slow.

    Returns
    -------
    DataFrame
        One row per point of each curve, with these columns.

        - ``setting``, ``learner``, ``seed``.
        - ``sampling``: ``"active"`` for the learner itself; ``"passive_same"`` for its class on a
          random sample of exactly as many labels; ``"passive_all"`` for its class on every label.
        - ``rows``: the point of the stream. ``rows_seen``: the rows read by then, which is fewer
          for ``"passive_same"`` and once a budget is spent, and all for a pool. ``labels``: the
          labels used.
        - ``error``, and ``measure``: ``"true"`` for the closed form of a hypothesis on a grid in
          a `Problem`, else ``"test"`` for the held-out part (of a `Problem`, 100,000 fresh rows).
          With `costs`, the mean cost of a row, and ``"true cost"`` or ``"test cost"``.
        - ``excess_error``: the true error less the Bayes error; NaN on a held-out part.
        - ``exact``: whether the hypothesis is an exact minimiser, and not that of a stand-in or a
          strategy's own model. ``hypothesis``: the hypothesis as text.

    Examples
    --------
    >>> from hypothesis_classes import Stumps
    >>> from iwal_exact.problems import threshold
    >>> problem = threshold(noise=0.1)
    >>> learner = Learner(Stumps(problem.grid(8), problem.classes))
    >>> results = run_experiment(learner, problem, seeds=1, rows=1000, points=1, progress=False)
    >>> results.sampling.tolist()
    ['active', 'passive_same', 'passive_all']
    >>> results.hypothesis[0]
    'if x <= 0.375 then 0 else 1'
    """
    import pandas as pd

    learners = _named(learners, "learners", (Learner,), "learner")
    settings = _named(settings, "settings", (Problem, Table), "setting")
    seeds = _seed_list(seeds)
    rows = None if rows is None else whole_number("rows", rows, 1)
    if isinstance(points, Iterable):
        points = [whole_number("each of points", point, 1) for point in points]
    else:
        points = whole_number("points", points, 1, _MOST_POINTS)
    if whole_number("workers", workers, -1) == 0:
        raise ValueError("workers must be at least 1, or -1 for one per core; got 0")
    if client is not None and workers != 1:
        raise ValueError("give workers or client, not both")
    costs_by_setting = _costs_by_setting(costs, settings)

    trials = []
    for setting_name, setting in settings.items():
        stops = _points(points, _stream_length(setting_name, setting, rows))
        its_costs = Costs(Labels(setting.classes), costs_by_setting.get(setting_name)).given
        for seed in seeds:
            source = SeededSetting(setting, seed, stops[-1])
            classes: dict[int, Any] = {}
            for learner_name, learner in learners.items():
                H, rule = learner._made_for(source, classes)
                name = TrialName(setting_name, learner_name, seed)
                trials.append(Trial(name, learner, H, rule, stops, its_costs))

    paths = {} if folder is None else result_paths(folder, trials, settings)
    results = load(paths)
    left = [trial for trial in trials if trial.name not in results]
    with showing_progress(progress), ProgressBar(len(trials), "run", len(results)) as bar:
        finished = run_trials(
            left,
            settings,
            workers,
            client,
            lambda share: bar.set_status(f"{share:.0%} of the next"),
        )
        with closing(finished):
            for name, curves in finished:
                results[name] = curves
                if paths:
                    save(paths[name], curves)
                bar.update()
    records = [[*trial.name, *point] for trial in trials for point in results[trial.name]]
    return pd.DataFrame(records, columns=[*TrialName._fields, *FIELDS])
