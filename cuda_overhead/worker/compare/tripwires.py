"""End this process as soon as it runs code that has changed.

The host learns from that which series a change can reach, at full speed and with no Valgrind. Any
other death also reads as "reached", which is the safe answer. A fresh interpreter runs this file by
its path, so it imports nothing of ours.
"""

import contextlib
import ctypes
import json
import mmap
import os
import platform
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

_TRAPS = {"x86_64": b"\xf4", "aarch64": bytes(4)}
"""An instruction that no user's process may execute."""
_TRIPPED = 86
_CODE = mmap.PROT_READ | mmap.PROT_EXEC


class Tripwires:
    """Every changed function is a tripwire from the moment that this is made."""

    def __init__(self, plan_file: str) -> None:
        """Set the traps that a JSON file describes.

        The file has addresses by the path of a compiled module, and lines by the path of a Python
        file. It also lists the files that may have changed throughout.
        """
        plan = json.loads(Path(plan_file).read_bytes())
        self._libc = ctypes.CDLL(None)
        self._libc.mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
        for number in (signal.SIGSEGV, signal.SIGILL):
            self._libc.signal(number, self._libc["_exit"])  # with no core dump and no kernel log
        for path, addresses in plan["modules"].items():
            self._set_traps(path, addresses)
        self._whole_files: list[str] = plan["whole_files"]
        self._code_ranges = [span for path in self._whole_files for span in _mapped_code(path)]
        watched = ((p, n) for p, n in plan["python"].items() if n or p in self._whole_files)
        self._lines = {path: set(lines) for path, lines in watched}
        self._takes_whole_files = False
        if self._lines:
            sys.settrace(self._on_call)
            threading.settrace(self._on_call)

    @contextlib.contextmanager
    def in_whole_files(self) -> Iterator[None]:
        """Meanwhile, all the code of a file that may have changed throughout is a tripwire."""
        self._protect(self._code_ranges, mmap.PROT_READ)
        self._takes_whole_files = True
        try:
            yield
        finally:
            self._takes_whole_files = False
            self._protect(self._code_ranges, _CODE)

    def _set_traps(self, path: str, addresses: list[int]) -> None:
        """Load the module, which Python will then find loaded, and overwrite those instructions."""
        handle = ctypes.CDLL(path)._handle
        loaded_at = ctypes.c_size_t.from_address(handle).value  # the first field of its link_map
        ranges, trap = list(_mapped_code(path)), _TRAPS[platform.machine()]
        self._protect(ranges, _CODE | mmap.PROT_WRITE)
        for address in addresses:
            ctypes.memmove(loaded_at + address, trap, len(trap))
        self._protect(ranges, _CODE)

    def _protect(self, ranges: list[tuple[int, int]], access: int) -> None:
        for start, size in ranges:
            if self._libc.mprotect(start, size, access):
                os._exit(_TRIPPED)

    def _on_call(self, frame: FrameType, *_: object) -> None:
        code = frame.f_code
        if (lines := self._lines.get(code.co_filename)) is not None:
            is_changed = code.co_firstlineno in lines and code.co_name != "<module>"
            if is_changed or (self._takes_whole_files and code.co_filename in self._whole_files):
                os._exit(_TRIPPED)


def _mapped_code(path: str) -> Iterator[tuple[int, int]]:
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        span, access, *_, file = os.fsdecode(line).split(maxsplit=5)
        if access == "r-xp" and file == os.path.realpath(path):
            start, stop = (int(end, 16) for end in span.split("-"))
            yield start, stop - start
