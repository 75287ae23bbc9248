"""Note which environment variables an audit's worker reads, from Python or from C.

A stored count is used again only while those variables keep their values.
"""

import ctypes
import os
from typing import Any

from cuda_overhead.worker.work import gil

_read_by_python = set[str]()


def start_noting() -> None:
    """Call it before the packages under test are imported."""

    class Noting(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: Any) -> Any:
            _read_by_python.add(os.fsdecode(name))
            return super().__getitem__(name)

    os.environ.__class__ = os.environb.__class__ = Noting


def read_so_far() -> list[str]:
    names = ctypes.PyDLL(gil.LIBRARY).variables_read
    names.restype = ctypes.c_char_p
    return sorted(_read_by_python.union(os.fsdecode(names()).split()))
