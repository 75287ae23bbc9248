"""A list of commits that one command leaves for the next, in a file beside a machine's records."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.system.files import read_text, write_atomically


@dataclass(frozen=True)
class CommitList:
    """The file has a hash on each line. An empty list has no file."""

    path: Path

    def read(self) -> list[str]:
        return read_text(self.path).split() if self.path.is_file() else []

    def write(self, commits: Iterable[str]) -> None:
        if text := "".join(f"{commit}\n" for commit in dict.fromkeys(commits)):
            write_atomically(self.path, text)
        else:
            self.path.unlink(missing_ok=True)
