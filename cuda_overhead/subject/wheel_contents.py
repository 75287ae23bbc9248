"""Read from a wheel what it requires, and by which names it is imported."""

import importlib.metadata
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.subject.wheels import name_in_site_packages
from cuda_overhead.system import CannotMeasure, Interpreter

_NOT_THE_LIBRARY = ("test", "tests")
"""Some wheels ship such a package by mistake. It must not hide the user's own."""


class WheelContents:
    def __init__(self, file: Path) -> None:
        package, version, _, _ = parse_wheel_filename(file.name)
        self.package, self.version = str(package), str(version)
        try:
            with zipfile.ZipFile(file) as archive:
                names = archive.namelist()
                about = next(n for n in names if re.fullmatch(r"[^/]+\.dist-info/METADATA", n))
                folder = zipfile.Path(archive, about.removesuffix("METADATA"))
                metadata = importlib.metadata.PathDistribution(folder).metadata  # type: ignore[arg-type,unused-ignore]
            self._needs = list(map(Requirement, metadata.get_all("Requires-Dist") or ()))
        except (zipfile.BadZipFile, StopIteration):
            raise CannotMeasure(f"{file.name} is damaged: it has no metadata.") from None
        except InvalidRequirement:
            raise BrokenCommit(f"{file.name} has a requirement that pip cannot read.") from None
        self.files = set(map(name_in_site_packages, names))
        self.extras = set(map(canonicalize_name, metadata.get_all("Provides-Extra") or ()))

    def needs(self, extras: Collection[str], python: Interpreter) -> Iterator[Requirement]:
        """Yield the requirements that hold in this Python, with no markers."""
        version = python.full_version.rstrip("t")
        here = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
        for need in self._needs:
            marker = need.marker
            if not marker or any(marker.evaluate(here | {"extra": each}) for each in ("", *extras)):
                plain = Requirement(str(need))
                plain.name, plain.marker = canonicalize_name(need.name), None
                yield plain

    def extra_for(self, cuda_major: int) -> list[str]:
        """Return the extra that brings what the package needs of that CUDA, if it has one."""
        return [name for name in (f"cu{cuda_major}", f"cuda{cuda_major}") if name in self.extras][
            :1
        ]

    @property
    def modules(self) -> list[str]:
        """The outermost packages and modules. A namespace that others share is looked into."""
        paths = (PurePosixPath(name) for name in self.files if name.endswith((".py", ".so")))
        found = {self._outermost(path) for path in paths}
        named = (parts for parts in found if all(map(str.isidentifier, parts)))
        return sorted(".".join(parts) for parts in named if parts[0] not in _NOT_THE_LIBRARY)

    def _outermost(self, path: PurePosixPath) -> tuple[str, ...]:
        for folder in reversed(path.parents[:-1]):
            if f"{folder}/__init__.py" in self.files:
                return folder.parts
        return (
            *path.parent.parts,
            re.sub(r"(\.cpython-[\w-]+|\.abi3t?)?\.(py|so)$", "", path.name),
        )


def outermost_packages(wheels: Sequence[WheelContents], python: Interpreter) -> list[str]:
    """Return the packages that none of the other wheels requires."""
    required = {
        need.name
        for wheel in wheels
        for need in wheel.needs(wheel.extras, python)
        if need.name != wheel.package
    }
    packages = [wheel.package for wheel in wheels]
    return [package for package in packages if package not in required] or packages
