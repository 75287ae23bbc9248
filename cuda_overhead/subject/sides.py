"""What a user may name as one side of a comparison, and the build that it stands for."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from cuda_overhead.subject import local, pins
from cuda_overhead.subject.base import WORKTREE, Build, Subject
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.revisions import Revisions, UnknownRevision
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter, git
from cuda_overhead.worker.loading import PACKAGES

_PIN = re.compile(r"([\w.-]+)==(\S+)")
_OTHER_SIDES = "HEAD is the newest, and a side may also be a pin such as cuda-core==1.3.1."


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
class Wheels:
    path: Path


@dataclass(frozen=True)
class Installed:
    python: Path


Named = Revision | Worktree | Pins | Wheels | Installed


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
        """Return the side that a name stands for. A revision wins, so write a path as ./NAME."""
        name = name.strip()
        if commit := Revisions(self.subject).find(name):
            return Revision(commit)
        if name == WORKTREE:
            return Worktree(self.subject.worktree())
        # Not resolved: an environment's interpreter is a link to one that lacks its packages.
        path = typed_in / Path(name).expanduser()
        if name and path.exists():
            return at_path(path)
        if "==" in name:
            return self._pins(name)
        if name.endswith(".whl") or name.startswith(("/", ".", "~")):
            raise CannotMeasure(f"{os.path.normpath(path)} does not exist.")
        if re.fullmatch(r"python[\d.]*t?", name) and (found := shutil.which(name)):
            return Installed(typed_in / found)
        raise UnknownRevision(name, self.subject, _OTHER_SIDES)

    def build(self, side: Named, both: Sequence[Named], python: Interpreter) -> Build:
        match side:
            case Revision(commit) | Worktree(commit):
                return self.subject.build(commit, python)
            case Installed():
                return local.installed(python)
            case Wheels(path):
                own = [self.store.adopt(file) for file in local.wheels_at(path, python)]
            case Pins(releases):
                own = [
                    wheel
                    for package, commit in releases
                    for wheel in self.releases.parts(commit, python)
                    if wheel.package == package or wheel.package not in PACKAGES
                ]
        wheels = {wheel.package: wheel for wheel in own}
        if not wheels.keys() >= set(PACKAGES):
            wheels = self._companions(both, python) | wheels
        build = self.store.build(list(wheels.values()), python, released=False)
        if isinstance(side, Pins) and len(side.releases) > 1:
            pins.require_compatible(build, dict(side.releases), python, self.store)
        return build

    def _pins(self, text: str) -> Pins:
        releases: dict[str, str] = {}
        for part in filter(None, re.split(r"[\s,]+", re.sub(r"\s*==\s*", "==", text))):
            if not (pin := _PIN.fullmatch(part)):
                raise CannotMeasure(f"{part!r} is no pin. Write each as PACKAGE==VERSION.")
            package = canonicalize_name(pin[1])
            commit = self.releases.commit_of(package, pin[2])
            if releases.setdefault(package, commit) != commit:
                raise CannotMeasure(f"{text} pins {package} twice. A side has one version of it.")
        return Pins(tuple(sorted(releases.items())))

    def _companions(self, both: Sequence[Named], python: Interpreter) -> dict[str, Wheel]:
        """Return wheels for the packages that a side lacks. They are the same on both sides."""

        def parts(subject: Subject, commit: str) -> dict[str, Wheel]:
            return {wheel.package: wheel for wheel in subject.parts(commit, python)}

        for side in both:
            if isinstance(side, Revision | Worktree):
                return parts(self.subject, side.commit)
        if not (pinned := [c for side in both if isinstance(side, Pins) for c in side.commits]):
            return parts(self.subject, Revisions(self.subject).commit("HEAD"))
        # A package runs on later releases of those below it, but not on earlier ones.
        releases = self.releases
        pinned = git.run(releases.repo, "rev-list", "--no-walk=sorted", *pinned).split()
        later, earlier = parts(releases, pinned[0]), parts(releases, pinned[-1])
        later.pop("cuda-core", None)
        return earlier | later


def at_path(path: Path) -> Wheels | Installed:
    """Return the side that an existing file or folder stands for."""
    if path.is_dir():
        is_environment = (path / "bin/python").exists() and not any(path.glob("cuda_*.whl"))
        return Installed(path / "bin/python") if is_environment else Wheels(path.resolve())
    is_interpreter = path.suffix != ".whl" and os.access(path, os.X_OK)
    return Installed(path) if is_interpreter else Wheels(path.resolve())
