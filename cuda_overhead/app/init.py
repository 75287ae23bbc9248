"""Make a workspace."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import cbaseline
from cuda_overhead.subject.checkout import user_repo
from cuda_overhead.system import CannotMeasure, Json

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


def create(folder: Path, *, bare: bool = False, settings: Json | None = None) -> None:
    """Copy the suite, its twins, the ledger and a config into `folder`. Nothing is overwritten."""
    copy_into(folder, files(bare=bare), settings or {})


def for_repo(folder: Path, repo: Path | None) -> Json:
    """Return the settings that make a repo the subject. A workspace in it can move with it."""
    if not repo:
        return {}
    top, folder = user_repo.at_path(repo), folder.resolve()
    is_inside = folder.is_relative_to(top)
    return {
        "repo": os.path.relpath(repo.resolve(), folder) if is_inside else str(repo),
        "branches": user_repo.branches(top)[:1],
    }


def copy_into(folder: Path, copied: Sequence[Path], settings: Json) -> None:
    """`settings` take the place of those in the config."""
    if taken := [name for name in (*_FILES, "benchmarks", "cbaseline") if (folder / name).exists()]:
        raise CannotMeasure(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    for file in copied:
        inner = "cbaseline" if file.suffix == ".c" else "benchmarks"
        (place := folder if file.name in _FILES else folder / inner).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copyfile(file, place / file.name)
    if settings:
        config = folder / _FILES[0]
        config.write_text(json.dumps(json.loads(config.read_bytes()) | settings, indent=4) + "\n")
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("/.asv/\n/wheelhouse/\n__pycache__/\n")
