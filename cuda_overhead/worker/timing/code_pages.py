"""Give a timed worker its own copy of the machine code under test.

Every process maps a file's code from the same physical pages, for as long as the kernel caches the
file. An unlucky set of pages has made one call 9% slower in every process of a build, which no
number of pairs would show. With a copy in each worker, that luck is noise like any other.
"""

import ctypes
import mmap
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from cuda_overhead.worker import loading

_CODE = mmap.PROT_READ | mmap.PROT_EXEC


def copy_code() -> None:
    """Write to each page of the code, which copies it. Where that is forbidden, it stays shared."""
    protect = ctypes.CDLL(None).mprotect
    protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    for start, size in _mapped_code():
        if protect(start, size, _CODE | mmap.PROT_WRITE) == 0:
            code = memoryview((ctypes.c_ubyte * size).from_address(start)).cast("B")
            code[:: mmap.PAGESIZE] = bytes(code[:: mmap.PAGESIZE])
            protect(start, size, _CODE)


def _mapped_code() -> Iterator[tuple[int, int]]:
    modules = [module for name, module in sys.modules.items() if loading.is_under_test(name)]
    files = {os.path.realpath(file) for m in modules if (file := getattr(m, "__file__", None))}
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        span, access, *_, file = os.fsdecode(line).split(maxsplit=5)
        if access == "r-xp" and file in files:
            start, stop = (int(end, 16) for end in span.split("-"))
            yield start, stop - start
