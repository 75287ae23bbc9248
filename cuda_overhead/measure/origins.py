"""Where the processes that run a user's code took its packages from, and whether that is right."""

import importlib.metadata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.subject.base import Build
from cuda_overhead.worker.packages import CUDA_MODULES, only_loads_libraries


@dataclass(frozen=True, order=True)
class PackageOrigin:
    package: str
    folder: Path
    """The package's own, such as …/cuda/bindings, with its links resolved."""

    @property
    def version(self) -> str | None:
        """The version in the metadata beside it, which a source folder lacks."""
        beside = list(map(str, self.folder.parents[:2]))
        found = importlib.metadata.distributions(name=self.package, path=beside)
        return next((each.version for each in found), None)

    def __str__(self) -> str:
        return " ".join(filter(None, [self.package, self.version, "from", str(self.folder)]))


def within(build: Build) -> set[PackageOrigin]:
    """Return the folders of the build from which its packages must come."""
    assert build.folder
    return {
        PackageOrigin(package, (build.folder / module.replace(".", "/")).resolve())
        for module, package in {**CUDA_MODULES, **build.under_test}.items()
        if package in build.packages
    }


def strays(seen: Iterable[PackageOrigin], own: Collection[PackageOrigin]) -> list[PackageOrigin]:
    """Return what was imported from elsewhere than the side's own folders.

    The oldest releases have no loader, so a library may bring one.
    """
    packages = {origin.package for origin in own}
    elsewhere = (origin for origin in seen if origin not in own)
    return sorted(
        o for o in elsewhere if o.package in packages or not only_loads_libraries(o.package)
    )
