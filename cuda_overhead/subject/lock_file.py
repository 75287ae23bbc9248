"""dependencies.txt: the versions that a library is measured with, wherever it allows them."""

from collections.abc import Mapping
from pathlib import Path

from cuda_overhead.subject import requirements
from cuda_overhead.system import read_text, say
from cuda_overhead.system.files import write_atomically

_HEADING = """\
# Every commit of the library is measured with these versions, unless it rules one out.
# Keep this file in git. To move to newer versions, change or delete their lines.
"""


class LockFile:
    def __init__(self, path: Path, *, may_grow: bool) -> None:
        self._path, self._may_grow = path, may_grow

    @property
    def versions(self) -> dict[str, str]:
        return requirements.pins_in(self._path) if self._path.is_file() else {}

    def add(self, chosen: Mapping[str, str]) -> bool:
        """Append the packages that the file lacks, and return whether there were any."""
        known = self.versions
        new = "".join(f"{name}=={chosen[name]}\n" for name in sorted(chosen) if name not in known)
        if not (new and self._may_grow):
            return False
        before = read_text(self._path).rstrip("\n") + "\n" if self._path.is_file() else _HEADING
        write_atomically(self._path, before + new)
        say(f"Noted the versions of the dependencies in {self._path.name}")
        return True
