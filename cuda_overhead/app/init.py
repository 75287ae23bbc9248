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
_ALWAYS = ("__init__", "reference")


def files(*, bare: bool) -> list[Path]:
    """Return the files that a new workspace gets."""
    suite = [*TEMPLATE.glob("benchmarks/*.*"), *_BESIDE.glob("cbaseline/*.c")]
    if bare:
        suite = [file for file in suite if file.stem in _ALWAYS] + [*TEMPLATE.glob("bare/*.*")]
    return sorted([*suite, *(TEMPLATE / name for name in _FILES)])


def create(folder: Path, *, bare: bool = False) -> None:
    """Copy the suite, its twins, the ledger and a config into `folder`. Nothing is overwritten."""
    if taken := [name for name in (*_FILES, "benchmarks", "cbaseline") if (folder / name).exists()]:
        raise CannotMeasure(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    for file in files(bare=bare):
        inner = "cbaseline" if file.suffix == ".c" else "benchmarks"
        (place := folder if file.name in _FILES else folder / inner).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copyfile(file, place / file.name)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("/.asv/\n/wheelhouse/\n__pycache__/\n")
