"""How a checkpoint names its rule, and how it checks one handed back."""

import dataclasses
from typing import Any

from .._storage.files import CheckpointError
from .algorithm.active_cover import ActiveCover
from .algorithm.oracular import OracularCAL
from .algorithm.pacing import Paced
from .algorithm.rules import IWAL, Passive
from .algorithm.schedule import AnyRule
from .schema import RuleForm

_RULES: dict[str, Any] = {
    rule.__name__: rule for rule in (IWAL, Paced, Passive, OracularCAL, ActiveCover)
}


def describe_rule(rule: Any) -> RuleForm:
    """A rule's name; with `arguments` unless it is the caller's own."""
    name = type(rule).__name__
    built_in = _RULES.get(name) is type(rule)
    return {"type": name, "arguments": dataclasses.asdict(rule) if built_in else None}


def rebuild_rule(saved: RuleForm, given: AnyRule | None, verify: bool) -> AnyRule:
    """The checkpoint's rule: rebuilt, or the caller's if it fits."""
    if given is not None:
        if verify and describe_rule(given) != saved:
            arguments = saved["arguments"] or ""
            raise CheckpointError(f"rule is not the checkpoint's {saved['type']} {arguments}")
        return given
    if saved["arguments"] is None:
        raise CheckpointError(
            f"the checkpoint's rule, a {saved['type']}, is your own code, which a checkpoint "
            "does not store: pass it again, as load(path, rule=...)"
        )
    rebuilt: AnyRule = _RULES[saved["type"]](**saved["arguments"])
    return rebuilt
