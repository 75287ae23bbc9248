"""See when the GIL is released. The host preloads cbaseline/gil/watch.c into an audit's worker."""

import contextlib
import ctypes
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from cuda_overhead.worker import speed

LIBRARY = "libcuda_overhead_gil.so"
WATCHED_CALLS = 3
_TALLY_SLOTS = 1024


class _Tallied(ctypes.Structure):
    _fields_ = (("symbol", ctypes.c_char_p), ("calls", ctypes.c_long))


class GilWatch:
    def __init__(self) -> None:
        self.library = ctypes.PyDLL(LIBRARY)  # unlike a CDLL's, its calls keep the GIL
        self.library.releases.restype = ctypes.c_long
        self._is_tallying = ctypes.c_int.in_dll(self.library, "is_tallying")
        self._tally = (_Tallied * _TALLY_SLOTS).in_dll(self.library, "tally")

    @contextlib.contextmanager
    def tallying(self) -> Iterator[None]:
        """Tally the calls of the null driver and of the compilers meanwhile."""
        self._is_tallying.value = 1
        try:
            yield
        finally:
            self._is_tallying.value = 0

    def take_tally(self) -> list[tuple[str, int]]:
        """Return each symbol with its calls, and start anew. A symbol may come twice."""
        used = itertools.takewhile(lambda slot: slot.symbol, self._tally)
        found = [(slot.symbol.decode(), slot.calls) for slot in used]
        ctypes.memset(self._tally, 0, ctypes.sizeof(self._tally))
        return found

    def point(self, name: str, callback: Any) -> None:
        """Set a function pointer of the library."""
        address = ctypes.cast(callback, ctypes.c_void_p).value
        ctypes.c_void_p.in_dll(self.library, name).value = address

    def releases(self, call: Callable[[], None], calls: int) -> int | None:
        """Return how often one call releases the GIL, or None if there is no GIL.

        Turn the driver's hook off first, since a callback from C would add releases of its own.
        """
        if not (speed.has_gil() and self.library.find_gil()):
            return None
        counts = []
        for _ in range(min(calls, WATCHED_CALLS)):
            before = self.library.releases()
            call()
            counts.append(self.library.releases() - before)
        return int(min(counts))  # another thread of the process can force a release at any time
