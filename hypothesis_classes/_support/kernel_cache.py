"""A disk cache that gives a kernel back only if none of our source has changed.

Numba's own, `cache=True`, looks at the kernel's file alone, so it keeps old callees and constants
from other files. It also numbers its files through an index, which a kill or a second process can
leave pointing at other code. This one has no index, and one checksum covers all of that.
"""

import pickle
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numba.cpython.hashing  # defines symbols that a kernel from the cache may need
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_VERSIONS = f"{sys.version} {llvmlite.__version__} {numba.__version__} {np.__version__}"


def _digest(content: bytes) -> bytes:
    return sha256(content).digest()


@cache
def _source_stamp(package: str) -> bytes:
    """A digest of a package's files, taken on import, as an upgrade may replace them later."""
    folders = getattr(sys.modules[package], "__path__", ())
    # Not hidden files: an editor's lock may be a link to nowhere.
    files = sorted(file for folder in folders for file in Path(folder).rglob("[!.]*.py"))
    if not files:
        raise RuntimeError("no package of source files, as in a zipped or frozen program")
    return _digest(b"".join(_digest(file.read_bytes()) for file in files))


class KernelCache(NullCache):  # type: ignore[misc]
    """One file for each signature and processor, in the folder that Numba would use.

    A file holds ``sha256(stamp + code)`` and then the code. One that is stale, damaged or half
    written fails that check, and is compiled again and replaced.

    Raises
    ------
    RuntimeError
        If the function cannot be cached, or there is no writable folder.
    """

    def __init__(self, function: Any):
        if "<" in function.__qualname__:
            raise RuntimeError("the name of a lambda or a closure does not identify its code")
        self._storage = CompileResultCacheImpl(function)
        packages = (module.partition(".")[0] for module in (__name__, function.__module__))
        self._stamp = _VERSIONS.encode() + b"".join(map(_source_stamp, packages))

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = _digest(f"{signature} {codegen.magic_tuple()}".encode())[:8].hex()
        name = f"{self._storage.filename_base}.{variant}.nbc"
        return Path(self._storage.locator.get_cache_path(), name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled function, or None."""
        with suppress(OSError):
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, code = stored[:32], stored[32:]
            if checksum == _digest(self._stamp + code):
                # Numba's cache would import all that compiling needs, which takes half a second.
                rtsys.initialize(context)
                return self._storage.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store a compiled function. A full disk only costs the next process a compilation."""
        if self._storage.check_cachable(compiled):
            code = dumps(self._storage.reduce(compiled))
            path = self._path(signature, compiled.codegen)
            with suppress(OSError):
                path.unlink(missing_ok=True)  # it may be another user's, or open in another process
                path.write_bytes(_digest(self._stamp + code) + code)
