"""Learning from a whole unlabelled table, in batches. This goes beyond the paper."""

from .learner import PoolLearner
from .people.batch import PoolBatch

__all__ = ["PoolBatch", "PoolLearner"]
