"""The release history: a subject whose commits pin published wheels."""

import hashlib
from pathlib import Path
from types import MappingProxyType

from packaging.version import Version

from cuda_overhead.subject import ledger, libraries
from cuda_overhead.subject.base import LATEST, BrokenCommit, Build, Subject
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.releases import history
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter, WheelTags, git


class Releases(Subject):
    name = "releases"
    aliases = MappingProxyType({LATEST: history.MAIN})

    def __init__(self, ledger_path: Path, store: WheelStore) -> None:
        releases = ledger.read(ledger_path)
        if not releases:
            raise CannotMeasure(f"{ledger_path} is empty. Run `cuda-overhead update-releases`.")
        commits = history.plan(releases)
        self._store, self._commits = store, commits
        self._releases = {(release.package, release.version): release for release in releases}
        self.repo = history.generate(commits, store.cache)
        self.branches = list(dict.fromkeys(commit.branch for commit in commits))
        newest = {c.release.package: c.tag for c in commits if c.branch == history.MAIN}
        self.revision_help = (
            f"The release history has the branches {', '.join(self.branches)}, and a tag for each "
            f"line of {ledger_path.name}, such as {' or '.join(newest.values())}. "
            "`cuda-overhead update-releases` adds newer ones."
        )

    def versions(self, package: str) -> list[str]:
        """Return the versions of a package's releases, newest first."""
        own = (version for name, version in self._releases if name == package)
        return sorted(own, key=Version, reverse=True)

    def has_wheel(self, package: str, version: str, target: WheelTags) -> bool:
        return self._releases[package, version].wheel_for(target) is not None

    def commit_of(self, package: str, version: str) -> str:
        """Return the commit that brought a release."""
        release = self._releases[package, version]
        tag = next(commit.tag for commit in self._commits if commit.release == release)
        return git.run(self.repo, "rev-parse", f"refs/tags/{tag}^{{commit}}").strip()

    def pins(self, commit: str) -> dict[str, str]:
        return history.pins_of(self.repo, commit)

    def wheels(self, commit: str, target: WheelTags) -> list[Wheel]:
        pins = self.pins(commit)
        wheels = []
        for package, version in pins.items():
            wheel = self._releases[package, version].wheel_for(target)
            if wheel is None:
                raise BrokenCommit(
                    f"{package} {version} has no wheel for Python {target.python}. "
                    "Python 3.11 and 3.12 cover every release."
                )
            wheels.append(wheel)
        if pins.get("cuda-core") == "0.1.1":  # it reads this distribution's metadata
            wheels.append(libraries.pinned("cuda-python", target))
        return wheels

    def identity(self, commit: str, python: Interpreter) -> str:
        hashes = sorted(wheel.sha256 for wheel in self.parts(commit, python))
        return hashlib.sha256(" ".join(hashes).encode()).hexdigest()[:20]

    def parts(self, commit: str, python: Interpreter) -> list[Wheel]:
        return self.wheels(commit, python.wheels)

    def build(self, commit: str, python: Interpreter) -> Build:
        return self._store.build(self.parts(commit, python), python)

    def mismatch(self, commit: str, installed: dict[str, str]) -> str | None:
        pins = self.pins(commit)
        differences = [
            f"it pins {name} {pins.get(name, 'not at all')}, but {installed.get(name, 'none')} "
            "is installed"
            for name in sorted(pins | installed)
            if pins.get(name) != installed.get(name)
        ]
        return "; ".join(differences) or None
