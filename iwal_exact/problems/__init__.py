"""Generated problems whose true errors are known in closed form."""

from ._problem import Problem
from ._standard import band, interval, stripes, threshold, tree

__all__ = ["Problem", "band", "interval", "stripes", "threshold", "tree"]
