"""Checking a caller's answers against the pending queries, before anything changes."""

from collections.abc import Iterable
from typing import Any

from hypothesis_classes._data import Matcher, plain
from hypothesis_classes._support import whole_number

from .algorithm.keys import lookup_key
from .algorithm.stream import Reply, Stream


def checked_reply(stream: Stream, reply: Reply) -> Reply:
    """The reply, if its query is pending or it repeats a call that failed."""
    k, label, given = reply
    if k in stream.pending:
        return reply
    earlier = stream.unacknowledged.get(k)
    given = plain(given)
    if earlier and earlier.labels[0] == label and stream.other_labels.get(k, given) == given:
        return reply
    if k > stream.n_seen:
        reason = f"only {stream.n_seen} rows have been seen"
    elif k in stream.discarded:
        reason = "it was discarded"
    else:
        reason = "it has its label already, or was never queried"
    raise ValueError(f"row k={k} is not pending: {reason}")


def _id_matcher(stream: Stream) -> Matcher:
    """Every id that a query has had, lest a closed query's be taken for a pending one like it."""
    ids = stream.queries().ids
    every = [*(() if ids is None else ids), *stream.discarded_ids]
    return Matcher({lookup_key(id): id for id in every if id is not None}.values())


def _k_for_id(stream: Stream, id: Any) -> int:
    ks = stream.with_id(id)
    maybe_rounded = isinstance(id, float) and abs(id) >= 2**53
    if (maybe_rounded or not ks) and stream.store is not None:
        matcher = stream.id_matchers.latest(stream.n_asked, _id_matcher, stream)
        if matcher.find(id):
            ks = stream.with_id(matcher.values[matcher.index(id, "the id")])
    if not ks:
        raise ValueError(f"no pending query has the id {id!r}")
    if len(ks) > 1:
        raise ValueError(f"the queries {ks} share the id {id!r}; answer them by k")
    return ks[0]


def checked_answers(stream: Stream, answers: Any, by_id: bool) -> list[Reply]:
    """The replies in a mapping or in pairs, keyed by k or by id."""
    items = answers.items() if hasattr(answers, "items") else answers
    pairs = list(items) if isinstance(items, Iterable) else [items]
    if not all(isinstance(pair, (tuple, list)) and len(pair) == 2 for pair in pairs):
        raise TypeError("labels must be a mapping from k to label, or pairs (k, label)")
    replies = {}
    for key, label in pairs:
        k = _k_for_id(stream, key) if by_id else whole_number("k", key, 1)
        row = f"the id {key!r}" if by_id else f"row k={k}"
        if k in replies:
            raise ValueError(f"{row} is answered twice")
        index = stream.H.labels.match(label, f"unknown label for {row}")
        replies[k] = checked_reply(stream, Reply(k, index, label))
    return list(replies.values())
