"""Checking a caller's answers against the pending queries, before anything changes."""

from collections.abc import Iterable
from typing import Any

from hypothesis_classes._support import whole_number

from .algorithm.stream import Stream


def pending_k(stream: Stream, k: Any) -> int:
    """Return `k` if that query is pending, and otherwise say why it is not."""
    number = whole_number("k", k, 1)
    if number in stream.pending:
        return number
    if number > stream.n_seen:
        reason = f"only {stream.n_seen} rows have been seen"
    elif number in stream.discarded:
        reason = "it was discarded"
    else:
        reason = "it has its label already, or was never queried"
    raise ValueError(f"row k={number} is not pending: {reason}")


def _k_for_id(stream: Stream, id: Any) -> int:
    ks = stream.pending.with_id(id)
    if not ks:
        raise ValueError(f"no pending query has the id {id!r}")
    if len(ks) > 1:
        raise ValueError(f"the queries {ks} share the id {id!r}; answer them by k")
    return ks[0]


def checked_answers(stream: Stream, answers: Any, by_id: bool) -> list[tuple[int, int]]:
    """Pairs of a pending k and a label index."""
    items = answers.items() if hasattr(answers, "items") else answers
    pairs = list(items) if isinstance(items, Iterable) else [items]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TypeError("labels must be a mapping from k to label, or pairs (k, label)")
    checked: dict[int, int] = {}
    for key, label in pairs:
        k = _k_for_id(stream, key) if by_id else pending_k(stream, key)
        if k in checked:
            raise ValueError(f"row k={k} is answered twice")
        checked[k] = stream.H.labels.index(label, f"unknown label for row k={k}")
    return list(checked.items())
