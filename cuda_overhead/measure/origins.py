"""Where the processes that run a user's code took cuda-python from, and whether that is right."""

import importlib.metadata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.worker.packages import LOADER


@dataclass(frozen=True, order=True)
class PackageOrigin:
    package: str
    folder: Path
    """The package's own, such as …/cuda/bindings, with its links resolved."""

    @classmethod
    def within(cls, build: Path, package: str) -> "PackageOrigin":
        return cls(package, (build / package.replace("-", "/")).resolve())

    @property
    def version(self) -> str | None:
        """The version in the metadata beside it, which a source folder lacks."""
        beside = [str(self.folder.parents[1])]
        found = importlib.metadata.distributions(name=self.package, path=beside)
        return next((each.version for each in found), None)

    def __str__(self) -> str:
        return " ".join(filter(None, [self.package, self.version, "from", str(self.folder)]))


def strays(seen: Iterable[PackageOrigin], own: Collection[PackageOrigin]) -> list[PackageOrigin]:
    """Return what was imported from elsewhere than the side's own folders.

    The oldest releases have no loader, so a library may bring one.
    """
    has_loader = any(origin.package == LOADER for origin in own)
    return sorted(o for o in seen if o not in own and (has_loader or o.package != LOADER))
