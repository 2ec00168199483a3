"""A Numba target of our own, which makes the CPU target's code with less work.

Nothing here changes how Numba compiles anybody else's functions.
"""

from .target import Kernel, Step

__all__ = ["Kernel", "Step"]
