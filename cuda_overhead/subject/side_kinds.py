"""The kinds of thing that one side of a comparison can be, and which kind a path is."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.subject import local, requirements
from cuda_overhead.subject.base import Build
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.requirements import Requirements
from cuda_overhead.subject.wheel_contents import WheelContents, outermost_packages
from cuda_overhead.system import CannotMeasure, Interpreter
from cuda_overhead.worker.packages import PACKAGES


@dataclass(frozen=True)
class Revision:
    commit: str


@dataclass(frozen=True)
class Worktree:
    commit: str
    """Only the subject knows it, so nothing is stored under it."""


@dataclass(frozen=True)
class Pins:
    releases: tuple[tuple[str, str], ...]
    """Each package, with the commit of its release in the release history."""

    @property
    def commits(self) -> list[str]:
        return [commit for _, commit in self.releases]


@dataclass(frozen=True)
class LibraryReleases:
    """Releases of any packages but cuda-python's, from the package index."""

    wheels: tuple[Wheel, ...]
    extras: tuple[str, ...]
    also_wanted: tuple[str, ...]
    """What the side asks of cuda-python."""


@dataclass(frozen=True)
class WheelFiles:
    path: Path


@dataclass(frozen=True)
class Installed:
    python: Path
    may_lack_bindings: bool = False
    """It then gets the newest release, which a worker needs for itself."""


Settled = Revision | Worktree | Pins | LibraryReleases | WheelFiles | Installed
Named = Settled | Requirements
"""What requirements come to depends on the Python. `Sides.settle` makes pins of them."""


def packages_named(side: Settled, build: Build | None, python: Interpreter) -> Collection[str]:
    """Return the packages that a side is about. It has the others only to keep those company."""
    match side:
        case Pins(releases):
            return [package for package, _ in releases]
        case LibraryReleases(wheels):
            return [wheel.package for wheel in wheels]
        case WheelFiles(path):
            return outermost_packages([*map(WheelContents, local.wheels_at(path, python))], python)
    return build.library.versions if build and build.library else PACKAGES


def refuse_url(name: str) -> None:
    """A URL may hold a token, so it goes no further: into no message, and to no other program."""
    if "://" in name and "\n" not in name:
        raise CannotMeasure(
            "A side cannot be a URL. Download the wheel or the file, and name that."
        )


def existing_path(name: str, typed_in: Path) -> Path | None:
    """It is not resolved: an environment's interpreter is a link to one that lacks its packages."""
    path = typed_in / os.path.expanduser(name)  # noqa: PTH111  (Path raises for an unknown user)
    return path if name and os.path.exists(path) else None  # noqa: PTH110  (and for a long text)


def at_path(path: Path) -> WheelFiles | Installed | None:
    """Return the side that an existing file or folder stands for, or None if it must be read."""
    if path.is_dir():
        is_environment = (path / "bin/python").exists() and not any(path.glob("*.whl"))
        return Installed(path / "bin/python") if is_environment else WheelFiles(path.resolve())
    if path.suffix == ".whl":
        return WheelFiles(path.resolve())
    is_program = path.is_file() and os.access(path, os.X_OK)
    return Installed(path) if is_program and path.suffix not in requirements.SUFFIXES else None
