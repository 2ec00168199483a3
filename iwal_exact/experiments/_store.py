"""Finished trials on disk, one small JSON file each."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile

from .._storage.files import write_atomically
from .._support.fingerprint import fingerprint
from ._settings import Setting
from ._trial import FIELDS, Curves, Trial, TrialName

# Part of every key. Raise it whenever a seed comes to give other rows or coins, so that a folder
# never mixes the two kinds of trial. Those of the first kind had no such part.
_SEEDING = 2


def _checksum(path: Path, curves: Curves) -> str:
    return sha256(json.dumps([path.stem, FIELDS, curves]).encode()).hexdigest()


def result_paths(
    folder: str | PathLike[str], trials: Iterable[Trial], settings: Mapping[str, Setting]
) -> dict[TrialName, Path]:
    """Each trial's file, named by the fingerprint of all its inputs but their names."""
    if os.path.isfile(folder):
        raise ValueError(f"folder must be a folder, but {folder} is a file")
    os.makedirs(folder, exist_ok=True)
    TemporaryFile(dir=folder).close()  # fail before any work, not after it
    digests: dict[int, str] = {}  # by id, since many trials share one table or class

    def digest(value: object, what: str) -> str:
        if id(value) not in digests:
            digests[id(value)] = fingerprint(value, what)
        return digests[id(value)]

    paths = {}
    for trial in trials:
        setting, learner, seed = trial.name
        inputs = (
            digest(settings[setting], f"the setting {setting!r}"),
            digest(trial.H, f"the class of {learner!r}"),
            digest(trial.rule, f"the rule of {learner!r}"),
            digest(trial.learner.guide, f"the guide of {learner!r}"),
            digest(trial.costs, "costs"),
            trial.learner.pool,
            trial.learner.H is None,
            trial.learner.budget,
            trial.points,
            seed,
            _SEEDING,
        )
        paths[trial.name] = Path(folder, f"{fingerprint(inputs, 'a run')}.json")
    return paths


def load(paths: Mapping[TrialName, Path]) -> dict[TrialName, Curves]:
    """The finished trials. One that is absent or damaged is left out, to be run again."""
    finished = {}
    for name, path in paths.items():
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            kept = json.loads(path.read_bytes())
            if kept["checksum"] == _checksum(path, kept["curves"]):
                finished[name] = kept["curves"]
    return finished


def save(path: Path, curves: Curves) -> None:
    """Keep a trial, so that a kill leaves all of it or none."""
    kept = {"fields": FIELDS, "curves": curves, "checksum": _checksum(path, curves)}
    write_atomically(path, json.dumps(kept).encode())
