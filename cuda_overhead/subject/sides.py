"""What a user may name as one side of a comparison, and the build that it stands for."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from cuda_overhead.subject import local
from cuda_overhead.subject.base import WORKTREE, Build, Subject
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.revisions import Revisions, UnknownRevision
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter, git
from cuda_overhead.worker.loading import PACKAGES

_PIN = re.compile(r"([\w.-]+) *== *(\S+)")


@dataclass(frozen=True)
class Revision:
    commit: str


@dataclass(frozen=True)
class Worktree:
    commit: str
    """Only the subject knows it, so nothing is stored under it."""


@dataclass(frozen=True)
class Pin:
    package: str
    commit: str
    """Of its release, in the release history."""


@dataclass(frozen=True)
class Wheels:
    path: Path


@dataclass(frozen=True)
class Installed:
    python: Path


Named = Revision | Worktree | Pin | Wheels | Installed


@dataclass(frozen=True)
class Sides:
    subject: Subject
    ledger: Path
    store: WheelStore

    @property
    def releases(self) -> Releases:
        subject = self.subject
        return subject if isinstance(subject, Releases) else Releases(self.ledger, self.store)

    def resolve(self, name: str, typed_in: Path) -> Named:
        """The side that a name stands for. A revision wins over a path: ./NAME is the path."""
        name = name.strip()
        if commit := Revisions(self.subject).find(name):
            return Revision(commit)
        if name == WORKTREE:
            return Worktree(self.subject.worktree())
        # Not resolved: an environment's interpreter is a link to one that lacks its packages.
        path = typed_in / Path(name).expanduser()
        if name and path.exists():
            return _at(path)
        if pin := _PIN.fullmatch(name):
            package = canonicalize_name(pin[1])
            return Pin(package, self.releases.commit_of(package, pin[2]))
        if name.endswith(".whl") or name.startswith(("/", ".", "~")):
            raise CannotMeasure(f"{os.path.normpath(path)} does not exist.")
        if re.fullmatch(r"python[\d.]*t?", name) and (found := shutil.which(name)):
            return Installed(typed_in / found)
        raise UnknownRevision(name, self.subject)

    def build(self, side: Named, both: Sequence[Named], python: Interpreter) -> Build:
        match side:
            case Revision(commit) | Worktree(commit):
                return self.subject.build(commit, python)
            case Installed():
                return local.installed(python)
            case Wheels(path):
                own = [self.store.adopt(file) for file in local.wheels_at(path, python)]
            case Pin(package, commit):
                others = set(PACKAGES) - {package}
                own = [w for w in self.releases.parts(commit, python) if w.package not in others]
        wheels = {wheel.package: wheel for wheel in own}
        if not wheels.keys() >= set(PACKAGES):
            wheels = self._companions(both, python) | wheels
        return self.store.build(list(wheels.values()), python, released=False)

    def _companions(self, both: Sequence[Named], python: Interpreter) -> dict[str, Wheel]:
        """The wheels for the packages that a side lacks. They are the same on both sides."""

        def parts(subject: Subject, commit: str) -> dict[str, Wheel]:
            return {wheel.package: wheel for wheel in subject.parts(commit, python)}

        for side in both:
            if isinstance(side, Revision | Worktree):
                return parts(self.subject, side.commit)
        if not (pinned := [side.commit for side in both if isinstance(side, Pin)]):
            return parts(self.subject, Revisions(self.subject).commit("HEAD"))
        # A package runs on later releases of those below it, but not on earlier ones.
        releases = self.releases
        pinned = git.run(releases.repo, "rev-list", "--no-walk=sorted", *pinned).split()
        later, earlier = parts(releases, pinned[0]), parts(releases, pinned[-1])
        later.pop("cuda-core", None)
        return earlier | later


def _at(path: Path) -> Wheels | Installed:
    if path.is_dir():
        is_environment = (path / "bin/python").exists() and not any(path.glob("cuda_*.whl"))
        return Installed(path / "bin/python") if is_environment else Wheels(path.resolve())
    is_interpreter = path.suffix != ".whl" and os.access(path, os.X_OK)
    return Installed(path) if is_interpreter else Wheels(path.resolve())
