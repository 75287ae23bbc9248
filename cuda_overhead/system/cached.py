"""Folders that are made once and then only read. One that has been damaged is made again."""

import atexit
import contextlib
import json
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

from cuda_overhead.system.errors import CannotMeasure, warn
from cuda_overhead.system.files import scratch_folder, write_atomically

CONTENTS = ".cuda-overhead-contents"
"""In each cached folder: the size, modification time and checksum of each of its first files."""
_SHARED_MEMORY = Path("/dev/shm")

Fill = Callable[[Path], object]
"""Puts the files into a new, empty folder."""


def cached_folder(path: Path, fill: Fill) -> Path:
    """Return `path`, after making it with `fill` if it is missing or damaged."""
    if is_intact(path):
        return path
    if (path / CONTENTS).exists():
        warn(f"{path} is damaged, and is made again.")
    with scratch_folder(path.parent) as scratch:
        (new := scratch / "new").mkdir()
        fill(new)
        write_atomically(new / CONTENTS, json.dumps(_contents(new)), durable=False)
        if not is_intact(path):
            with contextlib.suppress(FileNotFoundError):
                path.rename(scratch / "damaged")
        try:
            new.rename(path)
        except OSError:
            if not path.is_dir():  # otherwise another process has made the same thing
                raise
    return path


def cached_or_temporary_folder(path: Path, fill: Fill) -> Path:
    """Like `cached_folder`, for a folder that commands need even when they only read.

    On a full or read-only disk, it gives a temporary folder.
    """
    with contextlib.suppress(OSError, CannotMeasure):  # the second is a child's, such as git's
        return cached_folder(path, fill)
    return temporary_folder(fill)


def temporary_folder(fill: Fill) -> Path:
    """Make a folder that lasts as long as this process. It is in memory, as /tmp may be full."""
    in_memory = _SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else None
    folder = Path(tempfile.mkdtemp(prefix="cuda-overhead-", dir=in_memory))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    fill(folder)
    return folder


def is_intact(folder: Path) -> bool:
    """Return whether every file that the folder was made with is as it was then.

    Only a file with a new modification time is read, as all are once after the cache was copied.
    """
    try:
        listed = json.loads((folder / CONTENTS).read_bytes())
        touched = {}
        for name, (size, modified_ns, checksum) in listed.items():
            now = os.stat(f"{folder}/{name}")  # noqa: PTH116  (Path would triple the time)
            if (now.st_size, now.st_mtime_ns) != (size, modified_ns):
                if now.st_size != size or _checksum(folder / name) != checksum:
                    return False
                touched[name] = size, now.st_mtime_ns, checksum
    except (OSError, ValueError):
        return False
    if touched:
        with contextlib.suppress(OSError):
            write_atomically(folder / CONTENTS, json.dumps(listed | touched), durable=False)
    return True


def _contents(folder: Path) -> dict[str, tuple[int, int, int]]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return {
        str(path.relative_to(folder)): (found.st_size, found.st_mtime_ns, _checksum(path))
        for path in paths
        if stat.S_ISREG((found := path.lstat()).st_mode) and path.name != CONTENTS
    }


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
