"""One uniform draw per row, fixed by the seed and the row's number alone."""

import numpy as np

from hypothesis_classes._support import FloatArray

_BATCH = 256
_KEY = 0x4957414C  # "IWAL"


class Coins:
    """Coin k is the k-th value of ``default_rng(SeedSequence(seed, spawn_key=(key,))).random()``.

    The key keeps the coins independent of any data that a caller draws from the same seed. A job
    that began without the key goes on without it, so that its queries stay the same.
    """

    def __init__(self, seed: int, keyed: bool = True):
        self.keyed = keyed
        entropy = np.random.SeedSequence(seed, spawn_key=(_KEY,) if keyed else ())
        self._generator = np.random.PCG64(entropy)
        self._start = self._generator.state
        self._batch: tuple[int, list[float]] = (0, [])

    def span(self, first_k: int, count: int) -> FloatArray:
        """The coins of `count` rows from row `first_k` on."""
        self._generator.state = self._start
        self._generator.advance(first_k - 1)
        # The raw output is the only one that NumPy promises to keep.
        raw = self._generator.random_raw(count)
        raw >>= 11
        return raw.view(np.int64) * 2.0**-53  # type: ignore[return-value]

    def at(self, k: int) -> float:
        """The coin of row k."""
        first_k, coins = self._batch
        if not first_k <= k < first_k + len(coins):
            first_k, coins = self._batch = k, self.span(k, _BATCH).tolist()
        return coins[k - first_k]
