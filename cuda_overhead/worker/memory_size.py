"""How much memory this process holds."""

import functools
import mmap
import os


def data_bytes() -> int:
    """Return the size of this process's writable memory, touched or not."""
    return int(os.pread(_statm(os.getpid()), 200, 0).split()[5]) * mmap.PAGESIZE


@functools.cache
def _statm(pid: int) -> int:
    """A long loop asks thousands of times a second, so the file stays open."""
    return os.open(f"/proc/{pid}/statm", os.O_RDONLY)
