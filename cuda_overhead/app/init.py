"""Make a workspace."""

import shutil
from pathlib import Path

import cbaseline
from cuda_overhead.system import CannotMeasure

_BESIDE = Path(cbaseline.__file__).parents[1]
_PACKAGED = _BESIDE / "cuda_overhead_template"
TEMPLATE = _PACKAGED if _PACKAGED.is_dir() else _BESIDE
"""The files that ship beside the code: in the wheel, or in a checkout."""
_FILES = ("asv.conf.json", "releases.jsonl")


def create(folder: Path) -> None:
    """Copy the suite, its twins, the ledger and a config into `folder`. Nothing is overwritten."""
    if taken := [name for name in (*_FILES, "benchmarks", "cbaseline") if (folder / name).exists()]:
        raise CannotMeasure(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    (folder / "cbaseline").mkdir(parents=True)
    for source in _BESIDE.glob("cbaseline/*.c"):
        shutil.copyfile(source, folder / "cbaseline" / source.name)
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(TEMPLATE / "benchmarks", folder / "benchmarks", ignore=ignore)
    for name in _FILES:
        shutil.copyfile(TEMPLATE / name, folder / name)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("/.asv/\n/wheelhouse/\n__pycache__/\n")
