"""The folder into which one Callgrind writes its dumps and its log."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.analysis.work import callgrind
from cuda_overhead.system import CannotMeasure


@dataclass(frozen=True)
class CallgrindFiles:
    """Whatever is taken is deleted, so that the next request starts with nothing."""

    folder: Path

    @property
    def options(self) -> tuple[str, str]:
        """The options that have Valgrind write here."""
        escaped = str(self.folder).replace("%", "%%")
        return f"--callgrind-out-file={escaped}/dump", f"--log-file={escaped}/log"

    def take_log(self) -> str:
        """Return what Valgrind has logged since this was last called."""
        with contextlib.suppress(FileNotFoundError), (self.folder / "log").open("r+b") as log:
            text = os.fsdecode(log.read().lstrip(b"\0"))  # Valgrind writes on where it was
            log.truncate(0)
            return text
        return ""

    def take_dump(self, pattern: str = "dump.*") -> str:
        return self.take_dumps(1, pattern)[0]

    def take_dumps(self, count: int, pattern: str = "dump.*") -> list[str]:
        """Return the newest dumps. An older one is of a warm-up."""
        dumps = sorted(self.folder.glob(pattern), key=lambda path: int(path.suffix[1:]))
        texts = [dump.read_text("utf-8", "surrogateescape") for dump in dumps[-count:]]
        if len(texts) < count or not all(map(callgrind.is_whole, texts)):
            raise CannotMeasure(f"Callgrind wrote no count into {self.folder}. Is that disk full?")
        self.drop_dumps()
        return texts

    def drop_dumps(self) -> None:
        for dump in self.folder.glob("dump.*"):
            dump.unlink()
