"""Tell whose code a file is: a package's, the user's own, or what serves any caller."""

import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePath
from urllib.parse import urlparse
from urllib.request import url2pathname

import cuda_overhead.worker
from cuda_overhead.model.causes.stacks import OWN_CODE
from cuda_overhead.worker.packages import is_shared

_INSTALL_FOLDERS = ("site-packages", "dist-packages")
HARNESS = Path(cuda_overhead.worker.__file__).parent
_NAMED_BY_A_HASH = re.compile(r"[a-z0-9]{32,}")
"""As compilers such as torch's name the modules that they generate."""


class CodeOwners:
    def __init__(self, users_folder: Path, editable: Mapping[str, str]) -> None:
        """`editable` is as an Interpreter has it.

        Such a package counts as the user's own code if they work inside its project.
        """
        self.users_folder = users_folder
        projects = (Path(url2pathname(urlparse(url).path)) for url in editable.values())
        self._editable = [each for each in projects if not users_folder.is_relative_to(each)]

    def of(self, path: Path, *, is_python: bool) -> tuple[str, str | None]:
        """Return the name by which to show a file, and its owner as a StackFrame has it."""
        if path.is_relative_to(HARNESS):
            return path.name, None
        for folder in path.parents:
            inside = path.relative_to(folder)
            if folder.name in _INSTALL_FOLDERS or inside.parts[0] in _installed_in(folder):
                return str(inside), _import_name(folder, inside)
            if folder in self._editable:
                return _in_editable(path)
            if folder.name.startswith("python3") and (folder / "os.py").is_file():
                return str(inside), None
        if not is_python or _NAMED_BY_A_HASH.fullmatch(path.stem):
            return path.name, None
        is_near = path.is_relative_to(self.users_folder)
        return str(path.relative_to(self.users_folder) if is_near else path), OWN_CODE


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """Return the names in the folder that its packages' metadata lists."""
    records = (record.read_bytes() for record in folder.glob("*.dist-info/RECORD"))
    return {os.fsdecode(name) for text in records for name in re.findall(rb"(?m)^[^/,\n]+", text)}


def _import_name(root: Path, inside: PurePath) -> str:
    """A namespace such as `cuda` is shared by several packages, so the name goes one level on."""
    top, *below = inside.parts
    name = top.partition(".")[0]  # also of the folder NAME.libs, with a wheel's C libraries
    is_namespace = is_shared(name) or not (root / top / "__init__.py").exists()
    if is_namespace and below[1:] and (root / top / below[0] / "__init__.py").exists():
        return f"{name}.{below[0]}"
    return name


def _in_editable(path: Path) -> tuple[str, str]:
    packages = (folder for folder in path.parents if (folder / "__init__.py").exists())
    top = min(packages, key=lambda folder: len(folder.parts), default=path)
    root = top.parents[1] if is_shared(top.parent.name) else top.parent
    return str(inside := path.relative_to(root)), _import_name(root, inside)
