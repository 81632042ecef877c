"""How loops are compiled. Importing this loads numba, so do that only when such a loop is needed."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching


class _Nowhere:
    """Numba's last place to keep a function's code, where no folder can be written to. Saving there fails."""

    @classmethod
    def from_function(cls, *_: object) -> "_Nowhere":
        return cls()

    def ensure_cache_path(self) -> None:
        raise PermissionError

    def get_cache_path(self) -> str:
        return os.devnull

    def get_source_stamp(self) -> None:
        return None

    def get_disambiguator(self) -> str:
        return ""


def make_cache_optional() -> None:
    """Numba's cache only saves time, yet a full or read-only disk makes it raise. Call this before librosa loads.

    Numba has no setting for that, and librosa asks for a cache itself, so this changes numba for the whole process.
    """
    if _Nowhere not in caching.CacheImpl._locator_classes:
        caching.CacheImpl._locator_classes.append(_Nowhere)  # type: ignore[arg-type]
        cache: Any = caching.Cache
        cache._guard_against_spurious_io_errors = lambda _: suppress(OSError)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled on its first call, and kept on disk if that can be done. Threads can run it at once."""
    make_cache_optional()
    return numba.njit(function, cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
