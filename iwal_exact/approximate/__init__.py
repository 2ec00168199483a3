"""Inexact stand-ins for a hypothesis class.

Each can drive an `ActiveLearner`, whose results are then marked inexact, and each can be passed
to `audit` as its oracle. Where one fails to disagree with itself, or finds a challenger better
than its own best, the gap counts as 0, so the row is queried.
"""

from ._base import Approximate
from ._custom import CustomOracle
from ._online import Online
from ._refit import ForcedRefit
from ._relabel import RelabelledTree

__all__ = ["Approximate", "CustomOracle", "ForcedRefit", "Online", "RelabelledTree"]
