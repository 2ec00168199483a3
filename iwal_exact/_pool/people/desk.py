"""What sheets need of a pool: its ids, and which of its columns they show under which names.

X may have an ``id`` or a ``label`` of its own. In a frame, ours then gains underscores. In a file,
ours keeps its name, since that is where people type, and X's gains " (table)".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hypothesis_classes import Candidates
from hypothesis_classes._data import Matcher, folded, is_blank
from hypothesis_classes._support import AnyArray, IntArray

from ..._sheets import Keys
from ..ledger import Answers, Ledger
from ..table import PoolTable

_ROWS_COMPARED = 1000  # besides a sheet's own, to see whether a column repeats a model


@dataclass
class Desk:
    """Where sheets go out and answers come in.

    Attributes
    ----------
    hints
        A label index for each row, or a row of probabilities.
    take
        Records checked answers. Its flag says that held labels are a random sample.
    """

    table: PoolTable
    ledger: Ledger
    hints: AnyArray | None
    take: Callable[[Answers, bool], None]

    @cached_property
    def id_keys(self) -> Keys:
        """How ids stand in a sheet."""
        return Keys(self.ids.values)

    @cached_property
    def ids(self) -> Matcher:
        """The id of each row, and then those that an update took away from rows that were out."""
        present = self.table.ids.matcher.values
        return Matcher([*present, *self.ledger.former_ids.keys() - present])

    def unused(self, name: str) -> str:
        """The name, with underscores added until X has no column that it may mean."""
        return self.unused(f"{name}_") if Matcher(self.table.names).find(name) else name

    def file_names(self) -> dict[int, str]:
        """By position in X, the name of each column in a file."""
        names = {}
        for place, name in enumerate(self.table.names):
            word = folded(str(name))
            if word.rstrip("_") not in ("id", "label"):
                names[place] = str(name)
            elif word != "id" or name != self.table.ids.column:
                names[place] = self.unused(f"{name} (table)")
        return names

    def giveaways(self, rows: IntArray) -> set[int]:
        """The columns of X that show the hints, or the answers of a model that is being judged.

        A labeller who leans on a model's answers makes that model look better than it is, and no
        proof or interval can tell. Such columns are known by their cells, whatever their names.
        """
        import pandas as pd

        table = self.table
        rows = np.append(rows, np.arange(0, len(table), 1 + len(table) // _ROWS_COMPARED))
        guesses = [aim.model[rows] for aim in self.ledger.aims if aim.model is not None]
        if table.is_list:
            encoded = table.encoded[rows]
            guesses += [member.predict_encoded(encoded) for member in table.members]
        chances = np.empty((len(rows), 0))
        if self.hints is not None:
            hinted = self.hints[rows]
            if hinted.ndim > 1:
                chances = hinted
                hinted = chances.argmax(axis=1)
            guesses.append(hinted)

        if not guesses:
            return set()

        def gives_away(cells: AnyArray, is_read: bool) -> bool:
            if is_read and isinstance(table.H, Candidates):
                return True
            numbers = pd.to_numeric(cells.astype(object), errors="coerce")
            if not is_read and all((numbers >= 0) & (numbers <= 1)):
                # A probability: in its order, a model's answer changes just once.
                order = numbers.argsort()
                if any(np.count_nonzero(np.diff(guess[order])) == 1 for guess in guesses):
                    return True
                if np.isclose(chances.T, numbers).all(axis=1).any():
                    return True
            return any(
                all(
                    is_blank(cell) or label in table.H.labels.meanings(cell)
                    for cell, label in zip(cells, guess, strict=True)
                )
                for guess in guesses
            )

        read = set(table.rows.names or table.names)
        return {
            place
            for place, column in enumerate(table.whole.take(rows).columns())
            if gives_away(column.cells(), table.names[place] in read)
        }
