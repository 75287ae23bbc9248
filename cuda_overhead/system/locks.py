"""Locks that name their holder. The kernel frees the lock of a process that has died."""

import contextlib
import os
import platform
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import filelock

from cuda_overhead.system.files import write_atomically
from cuda_overhead.system.text import say

QUIET_WAIT_S = 1.0


@contextlib.contextmanager
def held(path: Path) -> Iterator[None]:
    """Wait for the lock, saying who has it if that takes more than a moment."""
    path.parent.mkdir(parents=True, exist_ok=True)
    holder = path.with_suffix(".holder")
    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=QUIET_WAIT_S)
    except filelock.Timeout:
        name = holder.read_text("utf-8") if holder.is_file() else "another process"
        say(f"Waiting for {name} to finish.")
        lock.acquire()
    try:
        # Others can read this file, and any argument but the command's name may hold a secret.
        named = (word for word in sys.argv[1:2] if re.fullmatch("[a-z][a-z-]*", word))
        command = " ".join([Path(sys.argv[0]).name, *named])
        description = f"`{command}` (process {os.getpid()} on {platform.node()})"
        write_atomically(holder, description.encode(errors="replace").decode(), durable=False)
        yield
    finally:
        lock.release()
