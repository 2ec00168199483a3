"""One uniform draw per row, fixed by the seed and the row's number alone."""

import numpy as np

from hypothesis_classes._support import FloatArray

_BATCH = 256


class Coins:
    """Coin k is the k-th raw output of ``PCG64(seed)``, shifted right by 11, over 2**53."""

    def __init__(self, seed: int) -> None:
        self._generator = np.random.PCG64(seed)
        self._start = self._generator.state
        self._batch: tuple[int, list[float]] = (0, [])

    def span(self, first_k: int, count: int) -> FloatArray:
        """The coins of `count` rows from row `first_k` on."""
        self._generator.state = self._start
        self._generator.advance(first_k - 1)
        # The raw output is the only one that NumPy promises to keep.
        raw = self._generator.random_raw(count)
        raw >>= np.uint64(11)
        return np.asarray(raw.view(np.int64) * 2.0**-53, np.float64)

    def at(self, k: int) -> float:
        """The coin of row k."""
        first_k, coins = self._batch
        if not first_k <= k < first_k + len(coins):
            first_k, coins = self._batch = k, self.span(k, _BATCH).tolist()
        return coins[k - first_k]
