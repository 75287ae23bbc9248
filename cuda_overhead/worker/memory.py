"""How much memory this process holds."""

import mmap
from pathlib import Path


def data_bytes() -> int:
    """Return the size of this process's writable memory, touched or not."""
    return int(Path("/proc/self/statm").read_bytes().split()[5]) * mmap.PAGESIZE
