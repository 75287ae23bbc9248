"""The folder that holds asv.conf.json, and where everything lies in it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Folders:
    root: Path
    benchmarks_folder: str = "benchmarks"
    pack: Path | None = None
    """A pack that was given as the repo, wherever it lies."""

    @property
    def benchmarks(self) -> Path:
        return (self.root / self.benchmarks_folder).resolve()

    @property
    def generated(self) -> Path:
        return self.root / ".asv"

    @property
    def cache(self) -> Path:
        return self.generated / "cache"

    @property
    def records(self) -> Path:
        return self.root / "results"

    @property
    def ledger(self) -> Path:
        return self.root / "releases.jsonl"

    @property
    def dependencies(self) -> Path:
        return self.root / "dependencies.txt"

    @property
    def twins(self) -> Path:
        return self.root / "cbaseline"

    @property
    def wheelhouse(self) -> Path:
        return self.pack or self.root / "wheelhouse"
