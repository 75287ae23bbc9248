"""Name the files and variables that a count was made with, so that a change to any is noticed."""

import contextlib
import functools
import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import cuda_overhead
from cuda_overhead.analysis.work.opened_files import OpenedFiles
from cuda_overhead.measure.worker import WorkerCommand

Inputs = dict[str, int | None]
"""By a name such as `workspace:data/shapes.txt`: a checksum, or None for what is not there."""
_KERNELS_OWN = ("/proc/", "/sys/", "/dev/")
_LARGEST_READ_BYTES = 2**28
"""A larger file is known by its size and its time of change."""


class InputReader:
    """Reads the inputs of one build's workers as they are now, each only once."""

    def __init__(self, command: WorkerCommand) -> None:
        # These two are named relatively, so that a cache serves a workspace that has moved.
        self._roots = {
            "environment": command.python.parents[1],
            "workspace": Path.cwd(),
            "": Path("/"),
        }
        spec = command.spec
        keyed = [command.cache, spec.benchmarks, spec.build, *cuda_overhead.__path__]
        self._keyed = {
            Path(each) for path in filter(None, keyed) for each in (path, os.path.realpath(path))
        }
        """What lies in these folders is part of a count's key, and no input."""
        self._on_the_way = {p for own in (*self._keyed, *self._roots.values()) for p in own.parents}
        self._state = functools.cache(self._state_of)

    def of_files(self, opened: OpenedFiles) -> Inputs:
        names = (
            self._name(Path(os.path.normpath(p)), is_open) for p, is_open in opened.paths.items()
        )
        return {name: self._state(name) for name in sorted(filter(None, names))}

    def of_variables(self, names: Iterable[str]) -> Inputs:
        return {name: self._state(name) for name in sorted(f"variable:{each}" for each in names)}

    def are_unchanged(self, inputs: Mapping[str, int | None]) -> bool:
        return all(self._state(name) == state for name, state in inputs.items())

    def _name(self, path: Path, is_opened: bool) -> str | None:
        """A folder's name ends in a slash if it was opened, because then its entries matter."""
        is_kernels = str(path).startswith(_KERNELS_OWN) and not path.is_relative_to("/dev/shm")
        is_derived = "__pycache__" in path.parts or path.name == "pyvenv.cfg"
        if is_kernels or is_derived or not self._keyed.isdisjoint((path, *path.parents)):
            return None
        if path in self._on_the_way and not is_opened:
            return None
        label, root = next((k, v) for k, v in self._roots.items() if path.is_relative_to(v))
        return f"{label}:{path.relative_to(root)}{'/' * (is_opened and path.is_dir())}"

    def _state_of(self, name: str) -> int | None:
        label, _, rest = name.partition(":")
        if label == "variable":
            value = os.environb.get(os.fsencode(rest))
            return None if value is None else zlib.crc32(value)
        with contextlib.suppress(OSError):
            path = self._roots[label] / rest
            if rest.endswith("/"):
                entries = sorted(each.name for each in path.iterdir() if each.name != "__pycache__")
                return zlib.crc32(os.fsencode("/".join(entries)))
            return checksum(path)
        return None


def checksum(path: Path) -> int:
    """Return a number that changes with a file's content. What is no plain file is never read."""
    found = path.stat()
    if not path.is_file():
        return 0
    if found.st_size > _LARGEST_READ_BYTES:
        return zlib.crc32(repr((found.st_size, found.st_mtime_ns)).encode())
    return zlib.crc32(path.read_bytes())
