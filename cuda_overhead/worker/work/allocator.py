"""Ask cbaseline/counter/allocator.c what was allocated. The host preloads it."""

import ctypes
import functools

LIBRARY = "libcuda_overhead_allocator.so"


@functools.cache
def library() -> ctypes.PyDLL:
    """Return the library, whose `begin` and `end` mark the part to be asked about."""
    return ctypes.PyDLL(LIBRARY)


def allocated() -> tuple[int, int]:
    """Return the number of allocations between the last two marks, and their bytes."""
    names = "allocations", "allocated_bytes"
    allocations, size = (ctypes.c_size_t.in_dll(library(), name).value for name in names)
    return allocations, size
