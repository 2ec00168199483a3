"""How a checkpoint holds the caller's values and class, and checks a class handed back."""

import re
from collections.abc import Mapping, Set
from hashlib import sha256
from inspect import signature
from typing import Annotated, Any, NotRequired, TypeAlias, TypedDict

from msgspec import Meta, convert

import hypothesis_classes
from hypothesis_classes import Grid, GridClass, Halfspaces, HypothesisClass, SolverClass, cpsat
from hypothesis_classes._data import (
    CategoryColumn,
    UnstorableError,
    ValueCodec,
    grid_form,
    grid_from_form,
)
from hypothesis_classes._driver import ANOTHER_ANSWER

from .files import CheckpointError, to_json

Value: TypeAlias = Any  # one of the caller's values, or an array, as `Codec` writes it
Count = Annotated[int, Meta(ge=0)]


class ClassForm(TypedDict):
    """What identifies a hypothesis class."""

    type: str
    labels: Value  # or how they print, if they cannot be stored
    size: str | None  # hexadecimal; None for a stand-in or a SolverClass
    columns: Value  # [width, names]
    # {"names", "columns": [{"thresholds", "dates"} or {"categories", "splits_on_missing"}]},
    # and "notes", if any column has one: each one's "clock" or "lone_with_missing".
    grid: Value
    settings: str | None  # how the arguments of those print
    arguments: Value  # those of a built-in class's constructor, less the grid; else None
    given: NotRequired[dict[str, str]]  # digests of the arguments of a caller's own class


class Codec(ValueCodec):
    """Writes and reads the values of a checkpoint or a journal."""

    refusal = (
        "a checkpoint cannot hold {}; use text, numbers or dates in rows, column names and ids, "
        "or pickle the learner"
    )


_PLAIN = Codec()
_IDENTIFYING = "type", "labels", "columns", "grid", "size", "settings"
# These are compared on their own, or change only how long a solve takes.
_NOT_SHAPING = {"classes", "labels", "grid", "progress", "solver", "time_limit"}


def codec_for(H: HypothesisClass) -> Codec:
    """A codec that knows the class's labels and categories."""
    columns = H.grid._columns if isinstance(H, GridClass) else ()
    categories = (v for c in columns if isinstance(c, CategoryColumn) for v in c.categories)
    return Codec([*H.classes, *categories], zones=True)


def storable(value: Any) -> Any:
    """A value's stored form, or None if it has none."""
    try:
        return _PLAIN.write(value)
    except UnstorableError:
        return None


def outline(value: Any) -> str:
    """How a value prints, less the addresses that differ between processes."""
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value)).split())


def _identity(form: ClassForm, part: str) -> Any:
    """A part as it is compared. A grid's notes change no test, and older files have none."""
    if part == "grid" and form["grid"] is not None:
        return [item for item in form["grid"]["dict"] if item[0] != "notes"]
    return form.get(part)


def _built_in_class(name: str) -> Any:
    found = getattr(hypothesis_classes, name, None) or getattr(cpsat, name, None)
    return found if isinstance(found, type) and issubclass(found, HypothesisClass) else None


def _digest(value: Any) -> str:
    if isinstance(value, Set):  # its order changes between processes
        value = sorted(map(_digest, value))
    form = storable(grid_form(value) if isinstance(value, Grid) else value)
    if form is None and isinstance(value, (list, tuple, Mapping)):
        form = list(map(_digest, value.items() if isinstance(value, Mapping) else value))
    return sha256(to_json(outline(value) if form is None else form)).hexdigest()[:16]


def _given(H: HypothesisClass) -> dict[str, str]:
    """A digest of each argument that shapes a caller's class.

    Where one is not kept under its own name, the class's public attributes stand in for it.
    """
    names = [name for name in signature(type(H)).parameters if name not in _NOT_SHAPING]
    kept = {n: getattr(H, a) for n in names for a in (f"_{n}", n) if hasattr(H, a)}
    if len(kept) < len(names):
        kept |= {n: v for n, v in vars(H).items() if n[0] != "_" and n not in _NOT_SHAPING}
    return {name: _digest(value) for name, value in kept.items()}


def _labels_form(H: HypothesisClass) -> Any:
    """A class's labels as they are stored, or how they print if they cannot be."""
    return storable(H.classes) or outline(H.classes)


def stored_labels(saved: ClassForm, H: HypothesisClass) -> list[Any]:
    """The value of each label index of a stored job, read with the help of our own class."""
    if saved["labels"] == _labels_form(H):
        return [*H.classes, ANOTHER_ANSWER]
    if isinstance(saved["labels"], str):
        raise CheckpointError(f"its labels are {saved['labels']}")
    return [*_PLAIN.read(saved["labels"]), ANOTHER_ANSWER]


def describe_class(H: HypothesisClass) -> ClassForm:
    """What identifies a class; with `arguments` unless it holds the caller's code or types."""
    name = type(H).__name__
    arguments = H._arguments()
    arguments.pop("grid", None)
    grid = None
    if isinstance(own_grid := getattr(H, "grid", None), Grid):
        notes = [column.notes() for column in own_grid._columns]
        grid = storable(grid_form(own_grid) | ({"notes": notes} if any(notes) else {}))
    built_in = _built_in_class(name) is type(H)
    rebuildable = built_in and (grid or not isinstance(H, GridClass))
    is_counted = H.exact and not isinstance(H, SolverClass)
    form: ClassForm = {
        "type": name,
        "labels": _labels_form(H),
        "size": hex(H.size) if is_counted else None,
        "columns": storable([H._layout.width, H._layout.names]),
        "grid": grid,
        "settings": None if is_counted else outline(arguments),
        "arguments": storable(arguments) if rebuildable else None,
    }
    if H.exact and not built_in and (given := _given(H)):
        form["given"] = given
    return form


def class_differences(saved: ClassForm, given: HypothesisClass, verify: bool) -> list[str]:
    """The parts in which a class differs from the checkpoint's."""
    offered = describe_class(given)
    compared = _IDENTIFYING if verify else ("labels", "columns")
    differing = [part for part in compared if _identity(offered, part) != _identity(saved, part)]
    if verify:
        digests = offered.get("given", {})
        differing += [
            name for name, old in saved.get("given", {}).items() if digests.get(name) != old
        ]
        if saved["grid"] is None and saved["arguments"] and offered["arguments"]:
            old, new = (dict(form["arguments"]["dict"]) for form in (saved, offered))
            differing += [
                name for name in old if name not in _NOT_SHAPING and new.get(name) != old[name]
            ]
    return differing


def rebuild_class(saved: ClassForm, given: HypothesisClass | None, verify: bool) -> HypothesisClass:
    """The checkpoint's class: rebuilt, or the caller's if it fits."""
    saved = convert(saved, ClassForm)
    if given is not None:
        if parts := class_differences(saved, given, verify):
            raise CheckpointError(
                f"H is not the checkpoint's {saved['type']}: they differ in {parts[0]}"
            )
        return given
    if saved["arguments"] is None:
        raise CheckpointError(
            f"the checkpoint's {saved['type']} holds your own code or types, which a checkpoint "
            "does not store: pass it again, as load(path, H=...)"
        )
    arguments = _PLAIN.read(saved["arguments"])
    if saved["grid"] is not None:
        grid = _PLAIN.read(saved["grid"])
        convert(grid["names"], tuple[Any, ...] | None)
        arguments["grid"] = grid_from_form(grid, grid.get("notes"))
    rebuilt: HypothesisClass = _built_in_class(saved["type"])(**arguments)
    if isinstance(rebuilt, Halfspaces):
        rebuilt._refuses_times = False  # earlier releases took durations as seconds
    return rebuilt
