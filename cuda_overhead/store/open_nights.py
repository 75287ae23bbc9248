"""The nights whose `asv run NEW` has started on a machine, and whose gate has given no verdict."""

from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.system.files import read_text, write_atomically


@dataclass(frozen=True)
class OpenNights:
    """A file beside the machine's records. Each line has the newest commit before such a night."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "open-nights.txt"

    def starts(self) -> list[str]:
        """Return the commits, oldest night first."""
        return read_text(self.path).split() if self.path.is_file() else []

    def open(self, start: str) -> None:
        starts = dict.fromkeys([*self.starts(), start])
        write_atomically(self.path, "".join(f"{commit}\n" for commit in starts))

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
