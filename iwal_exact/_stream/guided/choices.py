"""The columns of a stream's tables: what may be predicted on a row, and what its label may be."""

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._driver import Costs, Listed
from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray, require_memory

_FEW_LABELS = 16
_BYTES_PER_CHOICE = 2**21  # some twenty arrays, of some 10,000 rows


class Choices:
    """As a rule there is one for each label, and `codes` and `of` change nothing.

    A list of models may give far more answers in all, as free text, than on any one row. Under the
    0/1 loss only their equality matters. So an answer is then known by the first member that gives
    it. Two more choices stand for the answer of a model outside the list, and for any other label.

    Attributes
    ----------
    width : int
        How many there are.
    costs : ndarray
        At ``[true, predicted]``, in units of the largest.
    highs : ndarray
        At ``[backed, predicted]``, the most that the second can lead the first, whatever the label.
    """

    def __init__(self, H: HypothesisClass, costs: Costs):
        self.is_list = isinstance(H, Listed)
        width = len(H.labels)
        self._by_member = self.is_list and costs.plain and width > max(H.size + 2, _FEW_LABELS)
        self.width = width = H.size + 2 if self._by_member else width
        what = f"a guided stream with {width:,} possible labels"
        require_memory(_BYTES_PER_CHOICE * width, what, "use fewer classes or models")
        self.costs = 1 - np.eye(width) if costs.plain else costs.matrix / costs.largest
        self.highs = self.costs
        if not costs.plain:
            self.highs = np.array([(own[:, None] - self.costs).max(axis=0) for own in self.costs.T])

    def codes(self, encoded: AnyArray) -> AnyArray:
        """Encoded rows, on which a member predicts its choice."""
        if not self._by_member:
            return encoded
        firsts = [(encoded == answers[:, None]).argmax(axis=1) for answers in encoded.T]
        return np.stack(firsts, axis=1).astype(np.int32)

    def of(self, labels: AnyArray, encoded: AnyArray, said: AnyArray) -> IntArray:
        """The choice that each row's label index is, where the model has `said` something."""
        if self._by_member:
            labels = (np.column_stack([encoded, said, labels]) == labels[:, None]).argmax(axis=1)
        return labels.astype(int)

    def leads(self, true: AnyArray | int, backed: AnyArray) -> FloatArray:
        """On each row, the cost of the choice that is backed less that of each choice."""
        return self.costs[true, backed, None] - self.costs[true]

    def made(self, codes: AnyArray, settled: AnyArray) -> BoolArray:
        """For each row, its settled choice, or else those that some member may make."""
        is_made = ~self.ruled_out(settled)
        if self.is_list:
            is_offered = np.zeros_like(is_made)
            np.put_along_axis(is_offered, codes, True, axis=1)
            is_made &= is_offered | (settled >= 0)[:, None]
        return is_made

    def ruled_out(self, settled: AnyArray) -> BoolArray:
        """For each row, the choices other than the one that it is settled on, unless that is −1."""
        return (settled >= 0)[:, None] & (settled[:, None] != np.arange(self.width))  # type: ignore[no-any-return]
