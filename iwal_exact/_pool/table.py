"""The pool's rows: as given, and as the class and its members see them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from hypothesis_classes import Enumerated, Hypothesis, HypothesisClass
from hypothesis_classes._data import Layout, collected, folded, is_missing, is_pandas
from hypothesis_classes._driver import Listed
from hypothesis_classes._support import (
    AnyArray,
    BoolArray,
    Codes,
    Fields,
    IntArray,
    require_memory,
)

from .._guides.tally import Distinct, columns_among
from .._guides.votes import Votes, listed_members, votes_of
from .._labels.marking import all_columns, marked
from .._storage.parts import Count, storable
from .digests import cell_digests, codes_digest, fingerprints
from .ids import RowIds

ELSE = -1  # among a row's choices: any label that no member gives it
# A round holds about this many bytes for each row and choice, in the guide's and the aim's arrays.
_BYTES_PER_CHOICE = 100
_FEW_LABELS = 16


class TableRecord(Struct):
    """What a job keeps of its table, which is not stored.

    Attributes
    ----------
    rows
        How many it has.
    names, cells, digests
        Of the columns that the class reads: the names as stored, a digest of all the cells, and a
        digest for each row.
    encoded
        A digest of the rows as the class encodes them.
    ids, id_column
        The ids, or None; and the name of the column that holds them, or None.
    fingerprints, fingerprinted
        A digest of each row's whole content, and the columns that it covers.
    """

    rows: Count
    names: Any
    cells: str
    encoded: str
    ids: Any
    id_column: Any
    digests: AnyArray | None
    fingerprints: AnyArray | None = None
    fingerprinted: list[str] = []

    @property
    def ids_only_count(self) -> bool:
        """Whether the ids are the positions, or any other run of consecutive numbers."""
        with suppress(OverflowError, TypeError, ValueError):
            return self.ids is None or bool(np.ptp(self.ids.astype(float)) == self.rows - 1)
        return False

    def id_of(self, row: int) -> Any:
        """The id of a row."""
        return row if self.ids is None else self.ids.item(row)


class PoolTable:
    """Every row of a pool, read once.

    Attributes
    ----------
    rows, whole : Rows
        The columns that the class reads, and all of them.
    names : tuple
        What X calls all of them, or else their positions.
    encoded : ndarray
    label_type : dtype
        The smallest that holds a label index.
    ids : RowIds
    fingerprinted : list of str
        The columns that a job's earlier fingerprints cover.
    """

    def __init__(self, H: HypothesisClass, X: Any, ids: Any):
        self.H = H
        self.is_list = isinstance(H, Listed)
        self.label_type = np.min_scalar_type(len(H.labels))
        X = collected(X)
        # Both are private copies, and one serves for both if the class reads every column.
        rows = self.rows = H._layout.read(X).frozen()
        whole = all_columns(Layout().read, X)
        whole = self.whole = rows if whole is None or whole.names == rows.names else whole.frozen()
        self.names = whole.names or tuple(range(whole.width))
        if not len(rows):
            raise ValueError("X has no rows")
        self.layout = H._layout.following(rows)
        index = X.index if is_pandas(X, "Series") else whole.index
        self.ids = RowIds(ids, whole, index)
        self.fingerprinted: list[str] = []

        parts = []
        for block in H._blocks(rows):
            parts.append(H._encode(block))
            size = len(rows) * parts[-1][:1].nbytes
            require_memory(size, f"encoding {len(rows):,} rows", "use fewer rows or columns")
        self.encoded = np.require(np.concatenate(parts), requirements="C")  # keeps a `TableArray`

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def named_columns(self) -> Fields:
        """All the columns, by name or else by position, whatever the case and padding."""
        found: Fields = {}
        for name, column in zip(self.names, self.whole.columns(), strict=True):
            key = folded(str(name))
            found[f"{key} {len(found)}" if key in found else key] = column
        return found

    @cached_property
    def record(self) -> TableRecord:
        """What a job keeps of the table.

        A fingerprint covers all columns but the ids. Columns that are added later stay out of it,
        so that they change no row.
        """
        ids = self.ids
        columns = {
            name: column
            for name, column in self.named_columns.items()
            if (ids.column is None or name != folded(str(ids.column))) and not ids.are_in(column)
        }
        has_earlier = self.fingerprinted and columns.keys() >= {*self.fingerprinted}
        covered = self.fingerprinted if has_earlier else list(columns)
        # The caller's own models may come to answer otherwise on the same cells.
        answers = self.encoded.T if isinstance(self.H, Enumerated) else ()
        cells, digests = cell_digests(self.rows, answers)
        return TableRecord(
            len(self),
            storable(self.rows.names),
            cells,
            codes_digest(self.encoded),
            ids.values,
            ids.column,
            digests,
            fingerprints(map(columns.get, covered), len(self)),
            covered,
        )

    def class_index(self, label: Any) -> int:
        """The index of one of the class's own labels."""
        if (index := self.H.labels.match(label)) >= len(self.H.classes):
            raise self.H.labels.unknown(label, "unknown label")
        return index

    def check_size(self) -> None:
        """Refuse now what would be too large once labels have been paid for."""
        width = self.choices.shape[1]
        pairs = 0 if self.is_list else 2 * width  # the guide's and the oracles' tables of labels
        require_memory(
            self.encoded.nbytes + _BYTES_PER_CHOICE * (len(self) + pairs) * width,
            f"a pool of {len(self):,} rows with {width:,} possible labels each",
            "use fewer rows or classes",
        )
        if not self.is_list:
            rows, _ = self.distinct
            self.H._check_size(len(rows), rows)

    @cached_property
    def distinct(self) -> Distinct:
        """The distinct encoded rows, and which of them each row is."""
        return Distinct.of(self.encoded)

    @cached_property
    def members(self) -> Sequence[Hypothesis]:
        """The members of a class that is small enough to compare them one by one."""
        return listed_members(self.H, len(self))

    @cached_property
    def votes(self) -> Votes:
        """What each of `members` says about each row."""
        return votes_of(self.H, self.encoded, self.members)

    @cached_property
    def choices(self) -> Codes:
        """For each row, the labels that guides and proofs tell apart: as a rule, all of them.

        Where models give many different answers they are the row's own, and then `ELSE`.
        """
        n_labels = len(self.H.labels)
        width = int(self.votes.counts.max()) + 1 if self.is_list else n_labels
        if n_labels <= max(_FEW_LABELS, width):
            return np.broadcast_to(np.arange(n_labels, dtype=np.int32), (len(self), n_labels))
        require_memory(4 * len(self) * width, "so many different answers", "use fewer models")
        choices = np.full((len(self), width), ELSE, np.int32)
        choices[np.arange(width) < self.votes.counts[:, None]] = self.votes.answers
        return choices

    @cached_property
    def possible(self) -> BoolArray:
        """For each label index, whether it can be the true one, as "no answer" cannot."""
        return np.array([not is_missing(label) for label in self.H.labels.classes])

    @property
    def has_all_choices(self) -> bool:
        """Whether a label's index is its column in `choices`."""
        return bool(self.choices[0, -1] != ELSE)

    def columns_of(self, labels: AnyArray) -> IntArray:
        """Where each row's label is among its choices."""
        return labels.astype(int) if self.has_all_choices else columns_among(self.choices, labels)

    @cached_property
    def group_columns(self) -> IntArray:
        """For each group of `votes`, where its answer is among its row's choices."""
        votes = self.votes
        own = np.arange(len(votes.row_of)) - votes.starts[votes.row_of]
        return votes.answers.astype(int) if self.has_all_choices else own

    def marks(self, labels: AnyArray) -> AnyArray:
        """For each row, 1 at the choice that is its label, or nowhere for a negative index."""
        is_label = self.columns_of(labels)[:, None] == np.arange(self.choices.shape[1])
        return (is_label & (labels >= 0)[:, None]).astype(np.float32)  # type: ignore[no-any-return]

    def predictions(self, member: Hypothesis) -> AnyArray:
        """A member's label index for each row."""
        return np.array(member.predict_encoded(self.encoded), self.label_type)

    def predictions_of(self, model: Any, name: str) -> AnyArray:
        """The same for a model, a function, a listed model's name or index, or predictions."""
        H = self.H
        model = H._resolve(model)
        if H._surely_holds(model):
            return self.predictions(model)
        self.ids.check_order(model, name)
        return np.array(marked(H, model, self.whole, name, self.ids.name), self.label_type)
