"""How much memory this process holds."""

import functools
import mmap
import os


def data_bytes() -> int:
    """Return the size of this process's writable memory, touched or not."""
    return int(os.pread(_statm(os.getpid()), 200, 0).split()[5]) * mmap.PAGESIZE


@functools.cache
def _statm(pid: int) -> int:
    """Open the kernel's file on memory once, since a long loop reads it very often."""
    return os.open(f"/proc/{pid}/statm", os.O_RDONLY)
