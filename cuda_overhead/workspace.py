"""The folder that holds asv.conf.json, and where everything lies in it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import cbaseline
from cuda_overhead.errors import CannotMeasure
from cuda_overhead.files import HOST_ID

_SEEDS = ("asv.conf.json", "releases.jsonl", "benchmarks")


@dataclass(frozen=True)
class Workspace:
    root: Path
    benchmarks: Path
    pack: Path | None = None
    """A pack that was given as the repo, wherever it lies."""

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
    def twins(self) -> Path:
        return self.root / "cbaseline"

    @property
    def wheelhouse(self) -> Path:
        return self.pack or self.root / "wheelhouse"

    @property
    def measuring_lock(self) -> Path:
        """One for each host, because the nodes of a cluster share a workspace."""
        return self.generated / f"measuring-{HOST_ID}.lock"


def template() -> Path:
    """The files that ship beside the code: in the wheel, or in a checkout."""
    beside = Path(__file__).parents[1]
    packaged = beside / "cuda_overhead_template"
    return packaged if packaged.is_dir() else beside


def init(folder: Path) -> None:
    """Copy the suite, its twins, the ledger and a config into `folder`. Nothing is overwritten."""
    if taken := [name for name in (*_SEEDS, "cbaseline") if (folder / name).exists()]:
        raise CannotMeasure(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    twins = folder / "cbaseline"
    twins.mkdir(parents=True)
    for source in Path(cbaseline.__file__).parent.glob("*.c"):
        shutil.copyfile(source, twins / source.name)
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(template() / "benchmarks", folder / "benchmarks", ignore=ignore)
    for name in ("releases.jsonl", "asv.conf.json"):
        shutil.copyfile(template() / name, folder / name)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("/.asv/\n/wheelhouse/\n__pycache__/\n")
