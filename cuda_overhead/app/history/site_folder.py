"""Replace a published site: only one that we made, and only with a complete one."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path

from cuda_overhead.model.folders import Folders
from cuda_overhead.system import CannotMeasure, scratch_folder

MANIFEST = ".cuda-overhead-site"
_ADDED_BY_GH_PAGES = ".nojekyll"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def check_replaceable(target: Path, folders: Folders) -> None:
    remedy = "Publish to .asv/html, or name a new folder with -o."
    for source in folders.root / "html", folders.records, folders.benchmarks, folders.root / ".git":
        if target.is_relative_to(source.resolve()):
            raise CannotMeasure(f"Refusing to publish into {source}, a source folder. {remedy}")
    if not target.exists():
        return
    if not target.is_dir():
        raise CannotMeasure(f"Refusing to replace {target}, which is a file. {remedy}")
    manifest = target / MANIFEST
    listed = manifest.read_text("utf-8").split("\n") if manifest.is_file() else []
    ours = {MANIFEST, _ADDED_BY_GH_PAGES, *listed} if listed else ()
    if foreign := next((name for name in _files(target) if name not in ours), None):
        raise CannotMeasure(
            f"Refusing to replace {target}: it holds {foreign}, which `asv publish` did not "
            f"make. {remedy}"
        )


@contextlib.contextmanager
def replacing(target: Path, folders: Folders) -> Iterator[Path]:
    """Yield the path at which to make a new site, which then replaces `target`."""
    with scratch_folder(target.parent) as scratch:
        new = scratch / "site"
        yield new
        (new / MANIFEST).write_text("\n".join(sorted(_files(new))), "utf-8")
        check_replaceable(target, folders)
        if not target.exists():
            new.rename(target)
        elif not _exchange(new, target):
            target.rename(scratch / "old")
            new.rename(target)


def _files(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        for name in (*files, *(name for name in folders if Path(parent, name).is_symlink())):
            yield os.path.relpath(Path(parent, name), folder)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, if the file system can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    paths = _AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second)
    return bool(rename and rename(*paths, _RENAME_EXCHANGE) == 0)
